//! An episode as it is cited in support of a line or a pattern.

use std::collections::HashSet;

use serde::{Deserialize, Serialize};

use super::Origin;
use super::locate::SourceState;
use crate::engine::record::Id;

/// How sure the way from a line to an episode is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Link {
    /// A stored link.
    Recorded,
    /// A guess from the likeness of the words.
    Inferred,
}

/// An episode at the end of a trace.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Source {
    /// The episode.
    pub id: Id,
    /// Its timestamp as its log wrote it.
    pub ts: String,
    /// Its file, relative to the home when inside it.
    pub path: String,
    /// Its line there.
    pub line: u64,
    /// Whether it still stands there.
    pub source: SourceState,
    /// Whether a decision has since retracted it, so that it no longer counts.
    pub forgotten: bool,
    /// The span that was learned from, letter for letter but for any credential. Empty where a colleague has not shared it.
    pub quote: String,
    /// Whether the quote states the line or the pattern that was asked about. Otherwise it only shares its subject.
    pub says: bool,
    /// Whose words the quote is.
    pub origin: Origin,
    /// Whether the link is stored or guessed.
    pub link: Link,
    /// How close the quote is to what it supports, up to 1.
    pub score: f64,
    /// The start of the outside text that the episode answers.
    pub context: Option<String>,
    /// For the operator's words in a conversation: the start of what the agent had just said or done.
    pub prompted_by: Option<String>,
    /// The index of the step that leads here.
    pub step: usize,
}

impl Source {
    /// How many distinct episodes of `sources` say what they are cited for, and how many there are in all.
    pub(crate) fn said_and_support<'a>(
        sources: impl IntoIterator<Item = &'a Self> + Clone,
    ) -> (usize, usize) {
        let count = |only_saying: bool| {
            let counted = sources.clone().into_iter().filter(|source| source.says || !only_saying);
            counted.map(|source| source.id).collect::<HashSet<_>>().len()
        };
        (count(true), count(false))
    }
}
