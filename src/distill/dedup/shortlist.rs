//! Finds the rows near a passage, at a cost that does not grow with the number of patterns.
//!
//! Every candidate and the most recently supported patterns are *active*, and each is compared. Any other
//! pattern is *dormant*, and is compared only where it shares rare words with the passage. Which is which
//! depends on the table at the start of the day alone.

use std::cmp::Reverse;
use std::sync::OnceLock;

use foldhash::{HashMap, HashMapExt};
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::pattern::Pattern;
use crate::distill::classify::verdict::Class;
use crate::engine::record::Id;
use crate::model::{Matrix, Near, Similarity, Vector};
use crate::text::conflict::Wording;
use crate::text::word_list::Word;
use crate::text::words::{FUNCTION, words};
use crate::time::Time;

/// For one passage: the most entries of the word index that are read, and the most dormant patterns that are compared.
const MAX_POSTINGS: usize = 768;
const MAX_WOKEN: usize = 32;
/// A shared word scores this and its rarity, and a pattern needs twice this: two words, or one that few others have.
const WORD_SCORE: u32 = 7;
/// Words are cut to this length, which joins most of their inflections.
const WORD_BYTES: usize = 6;
const QUERIES_PER_JOB: usize = 32;

/// What dedup needs of a row without reading it.
#[derive(Serialize, Deserialize)]
pub(super) struct Entry {
    pub key: Id,
    pub category: Class,
    unreadable: bool,
    last: Time,
    /// Its words, once it is a pattern.
    terms: Option<Vec<u64>>,
    #[serde(with = "packed")]
    vector: Vector,
    #[serde(skip)]
    is_active: bool,
    #[serde(skip)]
    pub wording: OnceLock<Box<Wording>>,
}

pub(super) mod packed {
    use super::Vector;

    pub fn serialize<S: serde::Serializer>(vector: &Vector, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_bytes(vector.as_bytes())
    }

    pub fn deserialize<'de, D: serde::Deserializer<'de>>(deserializer: D) -> Result<Vector, D::Error> {
        serde_bytes::deserialize(deserializer).map(Vector::from_bytes)
    }
}

/// Each content word's first bytes as a number, sorted and each once.
fn terms(text: &str) -> Vec<u64> {
    let term = |word: &Word| word.bytes().take(WORD_BYTES).fold(0, |term, byte| term << 8 | u64::from(byte));
    let mut terms: Vec<u64> = words(text).iter().filter(|word| !FUNCTION.has(word)).map(term).collect();
    terms.sort_unstable();
    terms.dedup();
    terms
}

/// The active rows that are read by the model, or those read by spelling.
#[derive(Default)]
struct Pool {
    vectors: Matrix,
    keys: Vec<Id>,
}

/// Keys, each with its cosine.
type Found = Vec<(Id, Similarity)>;

/// What is known of a passage before its turn.
#[derive(Default)]
struct Foreseen {
    /// The near rows among those that there were then.
    rows: Found,
    /// The near passages among the next ones, by the keys that they would found.
    passages: Found,
    /// Taken apart where there is any row to compare its words with.
    wording: Option<Wording>,
}

#[derive(Default)]
pub(super) struct Shortlist {
    entries: HashMap<Id, Entry>,
    pools: [Pool; 2],
    /// The patterns that had each word at the start of the day, as positions in `indexed`.
    by_term: HashMap<u64, Vec<u32>>,
    indexed: Vec<Id>,
    /// Patterns that are not in the word index yet. It is made only once some are dormant.
    unindexed: Vec<Id>,
    /// Rows outside the pools that have been restored or supported since the start of the day.
    risen: Vec<Id>,
    has_dormant: bool,
    pub candidates: usize,
    /// By the key that a passage would found.
    foreseen: HashMap<Id, Foreseen>,
}

impl Shortlist {
    pub fn entries(&self) -> Vec<&Entry> {
        self.entries.values().collect()
    }

    /// The row is not compared before the next [`Self::start_day`].
    pub fn restore(&mut self, entry: Entry) {
        if entry.terms.is_some() {
            self.unindexed.push(entry.key);
        }
        if !entry.is_active {
            self.risen.push(entry.key);
        }
        self.candidates += usize::from(entry.terms.is_none());
        self.entries.insert(entry.key, entry);
    }

    pub fn add(&mut self, row: &Pattern, vector: Vector, wording: Option<Wording>) {
        let pool = &mut self.pools[usize::from(row.unreadable)];
        pool.vectors.push(&vector);
        pool.keys.push(row.key);
        let terms = row.established.map(|_| terms(row.founding().0));
        let wording = wording.map_or_else(OnceLock::new, |wording| Box::new(wording).into());
        self.restore(Entry {
            key: row.key,
            category: row.category,
            unreadable: row.unreadable,
            last: row.last,
            terms,
            vector,
            is_active: true,
            wording,
        });
    }

    /// Notes that `row` has gained support.
    pub fn update(&mut self, row: &Pattern) {
        let Some(entry) = self.entries.get_mut(&row.key) else { return };
        entry.last = row.last;
        if !entry.is_active {
            self.risen.push(row.key);
        }
        if entry.terms.is_none() && row.established.is_some() {
            entry.terms = Some(terms(row.founding().0));
            self.unindexed.push(row.key);
            self.candidates -= 1;
        }
    }

    /// Drops the candidates that have waited longest, and gives their keys.
    pub fn keep_candidates(&mut self, count: usize) -> Vec<Id> {
        let active = self.pools.iter().flat_map(|pool| &pool.keys).map(|key| &self.entries[key]);
        let mut waiting: Vec<_> =
            active.filter(|entry| entry.terms.is_none()).map(|entry| (entry.last, entry.key)).collect();
        let surplus = waiting.len().saturating_sub(count);
        if surplus < waiting.len() {
            waiting.select_nth_unstable(surplus);
        }
        waiting.truncate(surplus);
        self.candidates -= waiting.len();
        waiting.iter().for_each(|(_, key)| drop(self.entries.remove(key)));
        self.drop_inactive();
        waiting.into_iter().map(|(_, key)| key).collect()
    }

    fn drop_inactive(&mut self) {
        for pool in &mut self.pools {
            for row in (0..pool.keys.len()).rev() {
                if self.entries.get(&pool.keys[row]).is_none_or(|entry| !entry.is_active) {
                    pool.keys.swap_remove(row);
                    pool.vectors.swap_remove(row);
                }
            }
        }
    }

    /// Makes the `active` patterns with the latest support active, and the others dormant.
    pub fn start_day(&mut self, active: usize) {
        // No other dormant pattern can have overtaken an active one.
        self.risen.sort_unstable();
        self.risen.dedup();
        let contenders: Vec<Id> =
            self.pools.iter().flat_map(|pool| &pool.keys).copied().chain(self.risen.drain(..)).collect();
        let entries = contenders.iter().filter_map(|key| self.entries.get(key));
        let mut patterns: Vec<_> =
            entries.filter(|entry| entry.terms.is_some()).map(|entry| (entry.last, entry.key)).collect();
        let newest_dormant =
            patterns.len().checked_sub(active + 1).map(|at| *patterns.select_nth_unstable(at).1);
        self.has_dormant = self.entries.len() - self.candidates > active;
        for key in contenders {
            let Some(entry) = self.entries.get_mut(&key) else { continue };
            let is_active = entry.terms.is_none() || Some((entry.last, entry.key)) > newest_dormant;
            if !std::mem::replace(&mut entry.is_active, is_active) && is_active {
                let pool = &mut self.pools[usize::from(entry.unreadable)];
                pool.vectors.push(&entry.vector);
                pool.keys.push(entry.key);
            }
        }
        if self.has_dormant {
            self.drop_inactive();
            for key in std::mem::take(&mut self.unindexed) {
                self.entries[&key]
                    .terms
                    .iter()
                    .flatten()
                    .for_each(|term| self.by_term.entry(*term).or_default().push(self.indexed.len() as u32));
                self.indexed.push(key);
            }
        }
    }

    /// Compares the next passages that the model can read, each given by the key that it would found, with the
    /// active rows and with one another. Until the next call, only they found rows among those.
    pub fn foresee(&mut self, passages: &[(Id, &str, &Vector)], floor: Similarity) {
        let pool = &self.pools[0];
        let mut upcoming = Matrix::default();
        passages.iter().for_each(|(.., vector)| upcoming.push(vector));
        let compare = |group: &[(Id, &str, &Vector)]| {
            let vectors: Vec<_> = group.iter().map(|(.., vector)| *vector).collect();
            let found =
                pool.vectors.near_each(&vectors, floor).into_iter().zip(upcoming.near_each(&vectors, floor));
            let foreseen = |((key, text, vector), (rows, others)): (&(Id, &str, &Vector), (Near, Near))| {
                let rows = self.with_dormant(pool, rows, text, vector, floor);
                let wording = (!rows.is_empty()).then(|| Wording::new(text));
                (
                    *key,
                    Foreseen {
                        rows,
                        wording,
                        passages: others
                            .into_iter()
                            .map(|(other, cosine)| (passages[other].0, cosine))
                            .collect(),
                    },
                )
            };
            group.iter().zip(found).map(foreseen).collect::<Vec<_>>()
        };
        self.foreseen = passages.par_chunks(QUERIES_PER_JOB).flat_map_iter(compare).collect();
    }

    pub fn take_wording(&mut self, key: Id) -> Option<Wording> {
        self.foreseen.get_mut(&key)?.wording.take()
    }

    /// The rows at least `floor` close to the passage that would found `key`, nearest first.
    pub fn near(
        &self,
        key: Id,
        text: &str,
        vector: &Vector,
        unreadable: bool,
        floor: Similarity,
    ) -> Vec<(&Entry, Similarity)> {
        let pool = &self.pools[usize::from(unreadable)];
        let mut found: Found = match self.foreseen.get(&key).filter(|_| !unreadable) {
            Some(Foreseen { rows, passages, .. }) => {
                let founded = passages
                    .iter()
                    .filter(|(key, _)| self.entries.get(key).is_some_and(|entry| entry.is_active));
                rows.iter().chain(founded).copied().collect()
            }
            None => self.with_dormant(pool, pool.vectors.near(vector, floor), text, vector, floor),
        };
        found.retain(|(key, _)| self.entries.get(key).is_some_and(|entry| entry.unreadable == unreadable));
        found.sort_unstable_by_key(|(key, cosine)| (-cosine, *key));
        found.dedup();
        found.into_iter().map(|(key, cosine)| (&self.entries[&key], cosine)).collect()
    }

    /// The `active` rows of `pool`, and the near ones among the dormant patterns that share most rare words with `text`.
    fn with_dormant(
        &self,
        pool: &Pool,
        active: Near,
        text: &str,
        vector: &Vector,
        floor: Similarity,
    ) -> Found {
        let terms = if self.has_dormant { terms(text) } else { Vec::new() };
        let mut lists: Vec<&Vec<u32>> = terms.iter().filter_map(|term| self.by_term.get(term)).collect();
        // Whole lists only, and ties by key, so that the order in which patterns were indexed does not matter.
        lists.sort_by_key(|list| list.len());
        let mut room = MAX_POSTINGS;
        let mut scores = HashMap::<u32, u32>::with_capacity(if lists.is_empty() { 0 } else { MAX_POSTINGS });
        for list in lists
            .into_iter()
            .take_while(|list| room.checked_sub(list.len()).map(|left| room = left).is_some())
        {
            list.iter().for_each(|pattern| {
                *scores.entry(*pattern).or_default() += WORD_SCORE + (MAX_POSTINGS / list.len()).ilog2()
            });
        }
        let mut ranked: Vec<_> = scores
            .into_iter()
            .filter(|(_, score)| *score >= 2 * WORD_SCORE)
            .map(|(pattern, score)| (Reverse(score), &self.indexed[pattern as usize]))
            .collect();
        if ranked.len() > MAX_WOKEN {
            ranked.select_nth_unstable(MAX_WOKEN);
        }
        // Looked up first and compared afterwards, so that their reads from memory overlap.
        let woken = ranked.iter().take(MAX_WOKEN).map(|(_, key)| &self.entries[*key]);
        let woken: Vec<&Entry> = woken.filter(|entry| !entry.is_active).collect();
        let dormant = woken
            .iter()
            .map(|entry| (entry.key, entry.vector.cosine(vector)))
            .filter(|(_, cosine)| *cosine >= floor);
        active.into_iter().map(|(row, cosine)| (pool.keys[row], cosine)).chain(dormant).collect()
    }
}
