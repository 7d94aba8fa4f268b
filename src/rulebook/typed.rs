//! Every sentence that the operator has typed, whether or not a run has taken it in.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use crate::distill::embeddings::Embeddings;
use crate::distill::passages::stage::{self, Passages};
use crate::engine::flow::Map;
use crate::engine::record::{Id, Item};
use crate::engine::store::Store;
use crate::error::Result;
use crate::gate::retracted::Retracted;
use crate::model::Embedding;
use crate::source::catalog::Catalog;
use crate::source::{Episode, Origin};
use crate::text::credentials;
use crate::time::{Day, Time};

const TURNS_HINT: &str = "typed";
/// A person may well type one correction the same way twice, but not this many words of a turn.
const TEMPLATE_WORDS: usize = 30;
/// A longer turn that has a rule's words in it has most likely pasted its file.
const QUOTING_TURN_BYTES: usize = 600;

/// What is needed of an episode of the operator's.
#[derive(Serialize, Deserialize)]
pub(crate) struct Turn {
    pub id: Id,
    pub time: Time,
    pub ts: String,
    pub conversation: String,
    /// Its whole text, where that is short and quotes something. No sentence is taken from a quotation.
    pub quoting: Option<String>,
    /// Without what was pasted.
    pub sentences: Vec<Sentence>,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct Sentence {
    /// Without emphasis marks.
    pub text: String,
    /// Letter for letter.
    pub quote: String,
    /// Of its opening, as a run embeds it.
    pub embedding: Embedding,
}

impl Turn {
    fn of(episode: &Item<Episode>, embeddings: &Embeddings) -> Result<Self> {
        let mut sentences = Vec::new();
        for passage in stage::judge(episode, None).into_iter().filter_map(|judged| judged.outcome.ok()) {
            let embedding = Embedding::clone(&*embeddings.of(&passage.embedded_text())?);
            sentences.push(Sentence {
                quote: passage.quote(episode).to_owned(),
                text: passage.text,
                embedding,
            });
        }
        let text = episode.spoken().next().map(|field| field.text.as_str());
        let quoting = text.filter(|text| text.len() <= QUOTING_TURN_BYTES && text.contains(['"', '“', '>']));
        Ok(Self {
            id: episode.id(),
            time: episode.time(),
            ts: episode.ts().to_owned(),
            conversation: episode.conversation_or_id(),
            quoting: quoting.map(|text| credentials::mask(text).into_owned()),
            sentences,
        })
    }
}

/// The operator's turns that are not forgotten, in order of time. Only the days that have changed are read.
pub(crate) fn turns(store: &Store, embeddings: &Embeddings) -> Result<Vec<Arc<Turn>>> {
    let catalog: Catalog = store.slot()?;
    let logic = Passages { narration: false }.spec().fingerprint();
    let state_of = |day: &Day| {
        let entry = catalog.days.get(day)?;
        Some(Id::of_ids(
            "day",
            [&entry.digest, &entry.revision.unwrap_or_default(), &logic, &embeddings.model.digest],
        ))
    };
    let mut known: BTreeMap<Day, (Option<Id>, Vec<Arc<Turn>>)> = store.hint(TURNS_HINT).unwrap_or_default();
    known.retain(|day, (state, _)| state_of(day) == *state);
    let unread: Vec<&Day> = catalog.days.keys().filter(|day| !known.contains_key(day)).collect();
    if !unread.is_empty() {
        let read = unread.into_par_iter().map(|day| {
            let episodes = catalog.read_day(store, *day)?;
            let theirs = episodes.par_iter().filter(|episode| episode.origin() == Origin::Operator);
            let turns = theirs.map(|episode| Turn::of(episode, embeddings).map(Arc::new));
            Ok((*day, (state_of(day), turns.collect::<Result<_>>()?)))
        });
        known.extend(read.collect::<Result<Vec<_>>>()?);
        store.leave_hint(TURNS_HINT, &known);
    }
    let retracted = Retracted::load(store)?;
    let all = known.into_values().flat_map(|(_, turns)| turns);
    Ok(all.filter(|turn| !retracted.contains(turn.time.day(), turn.id)).collect())
}

/// The sentences of `turns`, without the later uses of a template.
pub(super) fn sentences(turns: &[Arc<Turn>]) -> Vec<(&Arc<Turn>, &Sentence)> {
    let mut first_said_in = HashMap::new();
    let mut sentences = Vec::new();
    for turn in turns {
        for sentence in &turn.sentences {
            first_said_in.entry(&sentence.text).or_insert(&turn.conversation);
        }
        let is_repeated = |sentence: &&Sentence| *first_said_in[&sentence.text] != turn.conversation;
        let repeated = turn.sentences.iter().filter(is_repeated);
        let lengths: Vec<usize> = repeated.map(|sentence| sentence.text.split_whitespace().count()).collect();
        let is_template = lengths.len() > 1 && lengths.iter().sum::<usize>() >= TEMPLATE_WORDS;
        let kept = turn.sentences.iter().filter(|sentence| !is_template || !is_repeated(sentence));
        sentences.extend(kept.map(|sentence| (turn, sentence)));
    }
    sentences
}
