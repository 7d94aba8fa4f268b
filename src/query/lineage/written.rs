//! Guesses at the moments behind a line that a person wrote, or that another tool did.

use std::collections::HashMap;

use super::infer::Sleuth;
use crate::distill::dedup::telling::{self, Telling};
use crate::distill::embeddings::Embeddings;
use crate::engine::record::{Item, Ref};
use crate::error::{ErrorKind, Result};
use crate::home::Home;
use crate::home::documents::FileVersions;
use crate::model::{Similarity, to_similarity};
use crate::rulebook::remarks::Remarks;
use crate::rulebook::since::{self, Since};
use crate::rulebook::{quoting, typed};
use crate::source::quote::best_quote;
use crate::source::{Episode, Origin};
use crate::time::Time;

const GUESSES: usize = 3;
/// A guess below this share of the best one is not worth showing.
const RUNNER_UP: f64 = 0.75;

/// An episode that the line at `step` of a trace may come from.
pub(super) struct Guess {
    pub step: usize,
    pub episode: Item<Episode>,
    pub quote: String,
    pub origin: Origin,
    pub score: Similarity,
    pub says: bool,
}

/// A line without stored links, and when it was written if that is known.
struct Unlinked {
    step: usize,
    text: String,
    written: Option<Time>,
}

impl Unlinked {
    fn guess(&self, episode: &Item<Episode>, (quote, origin): (&str, Origin), score: Similarity) -> Guess {
        let says = telling::count_saying(&self.text, &[Telling::new(quote, None)]) > 0;
        Guess { step: self.step, episode: episode.clone(), quote: quote.to_owned(), origin, score, says }
    }
}

/// Collects the unlinked lines of a trace, so that the history is read once for all of them.
pub(super) struct Guesser<'a> {
    home: &'a Home,
    lines: Vec<Unlinked>,
    /// For each layer file that has been asked about, the dates of its lines by their words.
    dates: HashMap<String, HashMap<String, Since>>,
}

impl<'a> Guesser<'a> {
    pub fn new(home: &'a Home) -> Self {
        Self { home, lines: Vec::new(), dates: HashMap::new() }
    }

    /// The date of the line `words` of the layer file at `path`, if it still stands there.
    pub fn date_of(&mut self, path: &str, words: &str) -> Result<Option<Since>> {
        if !self.dates.contains_key(path) {
            let document = self.home.store.slot::<FileVersions>()?.read(&self.home.store, path)?;
            let dates =
                document.map_or(Ok(HashMap::new()), |document| since::by_line(self.home, document))?;
            self.dates.insert(path.to_owned(), dates);
        }
        Ok(self.dates[path].get(words).copied())
    }

    pub fn add(&mut self, step: usize, text: String, since: Option<Since>) {
        self.lines.push(Unlinked { step, text, written: since.map(|since| since.time) });
    }

    /// The likeliest sources of the lines added so far: what the operator typed, or else what the agent logged.
    /// An episode that is later than its line, or that quotes it, is none.
    pub fn finish(&mut self, sleuth: &mut Sleuth) -> Result<Vec<Guess>> {
        let mut lines = std::mem::take(&mut self.lines);
        if lines.is_empty() {
            return Ok(Vec::new());
        }
        let (mut guesses, by_words_only) = match among_remarks(self.home, &lines) {
            Err(error) if error.kind() == ErrorKind::Model => {
                self.home.events.warn(format!("guessing by words only: {error}"));
                (Vec::new(), true)
            }
            other => (other?, false),
        };
        lines.retain(|line| guesses.iter().all(|guess| guess.step != line.step));
        for line @ Unlinked { text, written, .. } in &lines {
            // In a transcript, the agent and its tools repeat what the instruction files say.
            let may_be_source = |episode: &Episode| {
                (!episode.is_from_transcript() || by_words_only && episode.origin() == Origin::Operator)
                    && written.is_none_or(|written| episode.time() <= written)
                    && !quoting::quotes(episode, text, written.is_some())
            };
            for (episode, score) in sleuth.likeliest(text, None, &may_be_source)? {
                guesses.push(line.guess(&episode, best_quote(&episode, text), score));
            }
        }
        Ok(guesses)
    }
}

/// What the operator typed that is like any of `lines`.
fn among_remarks(home: &Home, lines: &[Unlinked]) -> Result<Vec<Guess>> {
    let embeddings = Embeddings::new(home)?;
    let turns = typed::turns(&home.store, &embeddings)?;
    if turns.is_empty() {
        return Ok(Vec::new());
    }
    let remarks = Remarks::of(&turns, &embeddings)?;
    let mut guesses = Vec::new();
    for line in lines {
        let matches = remarks.sources(&home.store, &line.text, line.written)?;
        for found in matches.iter().take(GUESSES).filter(|found| found.score >= matches[0].score * RUNNER_UP)
        {
            let remark = &remarks.all[found.remark];
            let episode = home.store.get(Ref::assume(remark.turn.id))?;
            guesses.push(line.guess(
                &episode,
                (&remark.sentence.quote, Origin::Operator),
                to_similarity(found.score),
            ));
        }
    }
    home.store.commit_if_writable()?;
    Ok(guesses)
}
