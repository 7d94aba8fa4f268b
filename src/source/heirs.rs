//! Tells, by their words, which new episodes are the same turn as an outdated one.

use std::collections::{BTreeMap, BTreeSet};

use super::episode::Episode;
use super::turns::Dated;
use crate::engine::record::{Id, Record};
use crate::error::Result;
use crate::text::word_list::Word;
use crate::text::words::words;
use crate::time::Time;

/// An episode that an earlier reader gave and today's does not.
pub(super) struct Outdated {
    pub episode: Dated,
    /// `None` once purged.
    pub text: Option<Text>,
    /// Its line, if that is known to be still in the file.
    pub line: Option<u64>,
    /// The episodes that may be the same turn: by their line, their time or a mark.
    pub near: BTreeSet<usize>,
}

/// An episode of the new reading.
pub(super) struct Found<'a> {
    pub line: u64,
    pub time: Time,
    pub record: &'a Record,
    pub text: Text,
    /// Whether it is not among the store's current episodes.
    pub is_fresh: bool,
}

pub(super) struct Text {
    whole: String,
    words: BTreeSet<Word>,
}

impl Text {
    pub fn of(record: &Record) -> Result<Self> {
        let whole = record.decode::<Episode>()?.texts().collect::<Vec<_>>().join("\n");
        Ok(Self { words: words(&whole).into_iter().collect(), whole })
    }

    fn shared(&self, other: &Self) -> usize {
        self.words.intersection(&other.words).count()
    }

    /// In thousandths of all their words. `None` unless half of the shorter one's words are in the other.
    fn likeness(&self, other: &Self) -> Option<usize> {
        let shared = self.shared(other);
        let is_like = shared > 0 && 2 * shared >= self.words.len().min(other.words.len());
        is_like.then(|| 1000 * shared / (self.words.len() + other.words.len() - shared))
    }

    fn is_part_of(&self, other: &Self) -> bool {
        !self.words.is_empty() && 4 * self.shared(other) >= 3 * self.words.len()
    }
}

/// For each of `outdated`, the positions of its heirs in `found`.
pub(super) fn heirs(outdated: &[Outdated], found: &[Found]) -> Vec<Vec<usize>> {
    let closest = |old: &Outdated| {
        let text = old.text.as_ref()?;
        let rank = |at: &usize| {
            let new = &found[*at];
            let is_exact = new.text.whole == text.whole;
            let likeness = if is_exact { 0 } else { text.likeness(&new.text).filter(|_| new.is_fresh)? };
            Some((is_exact, Some(new.line) == old.line, likeness, new.time == old.episode.time, *at))
        };
        old.near.iter().filter_map(rank).max().map(|(.., at)| at)
    };
    let closest: Vec<Option<usize>> = outdated.iter().map(closest).collect();
    let claims: BTreeMap<Id, &Text> = closest
        .iter()
        .zip(outdated)
        .filter_map(|(at, old)| Some((found[(*at)?].record.id, old.text.as_ref()?)))
        .collect();
    let all = |(old, closest): (&Outdated, Option<usize>)| {
        let is_heir = |at: &&usize| {
            let new = &found[**at];
            let claim = claims.get(&new.record.id);
            match (&old.text, closest) {
                _ if !new.is_fresh || Some(new.line) != old.line => false,
                // The purged words are not known, so any words that no other turn accounts for may be them.
                (None, _) => claim.is_none_or(|claim| !new.text.words.is_subset(&claim.words)),
                (Some(text), Some(_)) => claim.is_none() && new.text.is_part_of(text),
                (Some(_), None) => claim.is_none(),
            }
        };
        closest.into_iter().chain(old.near.iter().filter(is_heir).copied()).collect()
    };
    outdated.iter().zip(closest).map(all).collect()
}
