//! The record of one numbered text in a request.

use std::ops::Range;

use serde::{Deserialize, Serialize};

use crate::distill::chat::asker::LINE_TOKENS;
use crate::distill::classify::verdict::Class;
use crate::distill::passages::passage::Place;
use crate::distill::stage_names::{STATEMENTS, TURNS};
use crate::engine::flow::{Checkpoint, Load, named_input};
use crate::engine::record::{Body, Id, Item};
use crate::engine::store::Store;
use crate::error::Result;
use crate::model::chat::tokens_at_most;
use crate::source::{Episode, Origin};

/// Stands where pasted text was left out.
const GAP: &str = "[pasted]";

/// A sentence as the model sees it, and where it stands in its episode.
#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Sentence {
    pub field: String,
    pub span: Range<usize>,
    /// On one line, with credentials masked.
    pub text: String,
    pub follows_gap: bool,
}

/// A turn that the operator typed, or a statement of the agent's. Its first parent is its episode.
#[derive(Serialize, Deserialize)]
pub(crate) struct Utterance {
    pub(super) speaker: Origin,
    /// What had just happened, in a line.
    pub(super) occasion: Option<String>,
    /// By step 0. The operator's turns are not classed.
    pub(super) category: Class,
    pub(super) sentences: Vec<Sentence>,
}

impl Body for Utterance {
    const KIND: &'static str = "utterance";
}

impl Utterance {
    /// The text that is sent, and the bytes that each sentence takes in it.
    fn laid_out(&self) -> (String, Vec<Range<usize>>) {
        let mut text = String::new();
        let mut places = Vec::new();
        for sentence in &self.sentences {
            if sentence.follows_gap {
                text.extend([GAP, " "]);
            }
            places.push(text.len()..text.len() + sentence.text.len());
            text.extend([&sentence.text, " "]);
        }
        text.pop();
        (text, places)
    }

    /// Where each sentence stands in its episode.
    pub(crate) fn places(&self) -> impl Iterator<Item = Place<'_>> {
        self.sentences.iter().map(|sentence| (sentence.field.as_str(), &sentence.span))
    }

    pub(super) fn text(&self) -> String {
        self.laid_out().0
    }

    pub(super) fn tokens(&self) -> usize {
        let occasion = self.occasion.as_deref().map_or(0, |line| tokens_at_most(line) + 1);
        tokens_at_most(&self.text()) + LINE_TOKENS + occasion
    }

    /// The sentences that `quote` is taken from, as one, if it stands in the text letter for letter. They end before
    /// any gap, so that pasted text never comes to be quoted as the speaker's.
    pub(super) fn quoted_by(&self, quote: &str) -> Option<Sentence> {
        let (text, places) = self.laid_out();
        let start = text.find(quote)?;
        let is_touched =
            |(place, _): &(&Range<usize>, _)| place.start < start + quote.len() && start < place.end;
        let mut touched = places.iter().zip(&self.sentences).filter(is_touched).map(|(_, sentence)| sentence);
        let mut whole = touched.next()?.clone();
        let field = whole.field.clone();
        for next in touched.take_while(|next| !next.follows_gap && next.field == field) {
            whole.span.end = next.span.end;
            whole.text.extend([" ", &next.text]);
        }
        Some(whole)
    }
}

/// All that was picked from `day` for the model to read.
pub(crate) fn picked_on(store: &Store, day: &Checkpoint) -> Result<Vec<Item<Utterance>>> {
    Ok([day.outputs(store, TURNS)?, day.outputs(store, STATEMENTS)?].concat())
}

/// One input of the reading graph.
#[derive(Clone)]
pub(crate) struct Spoken {
    pub episode: Item<Episode>,
    pub utterance: Item<Utterance>,
}

named_input!(Spoken { episode, utterance });

impl Load for Spoken {
    type Memory = ();

    fn load(store: &Store, ids: &[Id], (): &mut ()) -> Result<Vec<Self>> {
        let (episodes, utterances): (Vec<Id>, Vec<Id>) =
            ids.as_chunks().0.iter().map(|[a, b]| (*a, *b)).unzip();
        let pairs = store.get_all(&episodes)?.into_iter().zip(store.get_all(&utterances)?);
        Ok(pairs.map(|(episode, utterance)| Self { episode, utterance }).collect())
    }
}
