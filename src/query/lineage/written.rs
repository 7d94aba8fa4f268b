//! Guesses at the moments behind a line that a person wrote, or that another tool did.

use std::collections::HashMap;

use super::infer::Sleuth;
use crate::distill::embeddings::Embeddings;
use crate::engine::record::{Item, Ref};
use crate::error::{ErrorKind, Result};
use crate::home::Home;
use crate::model::{Similarity, to_similarity};
use crate::rulebook::remarks::{Match, Remarks};
use crate::rulebook::{quoting, typed};
use crate::source::quote::best_quote;
use crate::source::{Episode, Origin};
use crate::time::Time;

const GUESSES: usize = 3;
/// A guess below this share of the best one is not worth showing.
const RUNNER_UP: f64 = 0.75;

pub(super) struct Guess {
    pub episode: Item<Episode>,
    pub quote: String,
    pub origin: Origin,
    pub score: Similarity,
}

/// A line without stored links, and when it was written if that is known.
pub(super) struct Unlinked {
    pub text: String,
    pub written: Option<Time>,
}

/// What the operator typed that is like each of `lines`.
fn among_remarks(home: &Home, lines: &[Unlinked]) -> Result<HashMap<usize, Vec<Guess>>> {
    let embeddings = Embeddings::new(home)?;
    let turns = typed::turns(&home.store, &embeddings)?;
    if turns.is_empty() {
        return Ok(HashMap::new());
    }
    let remarks = Remarks::of(&turns, &embeddings)?;
    let mut guesses = HashMap::new();
    for (at, line) in lines.iter().enumerate() {
        let matches = remarks.sources(&home.store, &line.text, line.written)?;
        let Some(floor) = matches.first().map(|best| best.score * RUNNER_UP) else { continue };
        let guess = |found: &Match| {
            let remark = &remarks.all[found.remark];
            Ok(Guess {
                episode: home.store.get(Ref::assume(remark.turn.id))?,
                quote: remark.sentence.quote.clone(),
                origin: Origin::Operator,
                score: to_similarity(found.score),
            })
        };
        guesses.insert(
            at,
            matches
                .iter()
                .take(GUESSES)
                .filter(|found| found.score >= floor)
                .map(guess)
                .collect::<Result<_>>()?,
        );
    }
    home.store.commit_if_writable()?;
    Ok(guesses)
}

/// For each of `lines`, the likeliest sources: what the operator typed, or else what the agent logged.
/// An episode that is later than the line, or that quotes it, is none.
pub(super) fn guesses(home: &Home, sleuth: &mut Sleuth, lines: &[Unlinked]) -> Result<Vec<Vec<Guess>>> {
    if lines.is_empty() {
        return Ok(Vec::new());
    }
    let mut typed = match among_remarks(home, lines) {
        Err(error) if error.kind() == ErrorKind::Model => {
            home.events.warn(format!("guessing by words only: {error}"));
            None
        }
        other => Some(other?),
    };
    let by_words_only = typed.is_none();
    let mut all = Vec::new();
    for (at, Unlinked { text, written }) in lines.iter().enumerate() {
        if let Some(guesses) = typed.as_mut().and_then(|typed| typed.remove(&at)) {
            all.push(guesses);
            continue;
        }
        // In a transcript, the agent and its tools repeat what the instruction files say.
        let may_be_source = |episode: &Episode| {
            (!episode.is_from_transcript() || by_words_only && episode.origin() == Origin::Operator)
                && written.is_none_or(|written| episode.time() <= written)
                && !quoting::quotes(episode, text, written.is_some())
        };
        let found = sleuth.likeliest(text, None, &may_be_source)?;
        let guess = |(episode, score): (Item<Episode>, Similarity)| {
            let (quote, origin) = best_quote(&episode, text);
            Guess { quote: quote.to_owned(), origin, score, episode: episode.clone() }
        };
        all.push(found.into_iter().map(guess).collect());
    }
    Ok(all)
}
