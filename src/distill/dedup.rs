//! Gathers passages that say the same thing into patterns, and keeps contradictions apart.

use std::cell::{LazyCell, OnceCell};
use std::cmp::Reverse;
use std::collections::{BTreeMap, HashSet};

use super::chat::Asker;
use super::chat::settle::{self, Relation};
use super::classify::{Class, Verdict};
use super::corrections::{Corrections, Kinship, MAX_WORDINGS};
use super::passages::Passage;
use super::pattern::Pattern;
use super::text::conflict::{Difference, Wording, difference};
use super::text::language;
use crate::error::Result;
use crate::flow::{Fold, Model, Recorded, Spec, Table};
use crate::model::{Embedding, Matrix, ONE, Similarity, Vector};
use crate::record::{Id, Item};
use crate::source::Origin;
use crate::time::Day;

/// How many of the nearest rows are compared word by word.
const SHORTLIST: usize = 6;
/// Texts matched by spelling must be nearly the same.
const SPELLING_THRESHOLD: Similarity = 8200;
const SPELLING_CONFLICT: Similarity = 6000;
/// A difference between texts further apart than this is two subjects, not a conflict.
const CONFLICT_COSINE: Similarity = 7500;
const CONFLICT_OVERLAP: usize = 60;
/// Short statements on one subject embed close whatever they say of it. From the first of these lengths,
/// in content words, down to the second, the threshold moves this many percent of the way towards 1.
const SHORT_WORDS: (usize, usize) = (13, 8);
const SHORT_MARGIN: usize = 30;
/// A cosine this near to the bar is unsure.
const UNSURE_COSINE: Similarity = 200;
const MAX_RECENT: usize = 50;

pub(crate) type Evidence = (Item<Passage>, Item<Recorded<Embedding>>, Item<Verdict>);

pub(crate) struct Dedup {
    pub threshold: Similarity,
    pub min_support: u32,
    pub working_set: usize,
    /// Settles unsure pairs.
    pub chat: Option<Asker>,
}

/// The rows that a passage may match: one category, read by the model or by spelling.
#[derive(Default)]
struct Pool {
    vectors: Matrix,
    rows: Vec<(Id, OnceCell<Wording>)>,
}

#[derive(Default)]
pub(crate) struct Index {
    pools: BTreeMap<(Class, bool), Pool>,
    corrections: Corrections,
    candidates: usize,
    day: Day,
    texts_today: HashSet<(Id, Option<Id>)>,
    pairs_asked_today: u32,
    episode: Id,
    /// Rows that the current episode has supported.
    supported: HashSet<Id>,
}

#[derive(Default)]
struct Placement {
    /// The row that the passage supports.
    matched: Option<Id>,
    /// Nearer rows that it contradicts.
    conflicts: Vec<(Id, Difference)>,
    /// The nearest row of which the rules are unsure.
    unsure: Option<Id>,
}

impl Placement {
    /// Between two corrections, their stances decide.
    fn defer_to(&mut self, Kinship { same, opposed }: Kinship) {
        self.matched = same.or(self.matched.filter(|row| !opposed.contains(row)));
        self.conflicts.retain(|(row, _)| !opposed.contains(row));
        self.conflicts.extend(opposed.into_iter().map(|row| (row, Difference::Negation)));
    }
}

impl Index {
    fn add(&mut self, pattern: &Pattern, vector: &Vector) {
        let pool = self.pools.entry((pattern.category, pattern.unreadable)).or_default();
        pool.vectors.push(vector);
        pool.rows.push((pattern.key, OnceCell::new()));
        self.candidates += usize::from(pattern.established.is_none());
    }
}

pub(crate) fn vector(text: &str, embedding: &Embedding, unreadable: bool) -> Vector {
    if unreadable { language::spelling_vector(text) } else { embedding.vector().clone() }
}

impl Dedup {
    pub fn threshold_for(&self, a: &Wording, b: &Wording) -> Similarity {
        let (long, short) = SHORT_WORDS;
        let shortness = long - a.content_words().min(b.content_words()).clamp(short, long);
        self.threshold
            + (ONE - self.threshold) * (SHORT_MARGIN * shortness / (long - short)) as Similarity / 100
    }

    /// Where the passage belongs, by its cosines and its words.
    fn place(
        &self,
        table: &Table<Pattern>,
        pool: &Pool,
        text: &str,
        vector: &Vector,
        unreadable: bool,
    ) -> Placement {
        let reach = if self.chat.is_some() { UNSURE_COSINE } else { 0 };
        let mut near =
            pool.vectors.near(vector, if unreadable { SPELLING_CONFLICT } else { self.threshold - reach });
        near.sort_by_key(|(row, cosine)| (Reverse(*cosine), pool.rows[*row].0));
        let (wording, mut placement) = (LazyCell::new(|| Wording::new(text)), Placement::default());
        for (row, cosine) in near.into_iter().take(SHORTLIST) {
            let (key, cached) = &pool.rows[row];
            let other =
                cached.get_or_init(|| Wording::new(table.get(*key).map_or("", |pattern| &pattern.text)));
            let needed = if unreadable {
                SPELLING_THRESHOLD.max(self.threshold)
            } else {
                self.threshold_for(&wording, other)
            };
            let head_on = cosine >= CONFLICT_COSINE || wording.overlap(other) >= CONFLICT_OVERLAP;
            if cosine < needed - reach && !head_on {
                continue;
            }
            let difference = difference(&wording, other, cosine);
            // One word for another may be a synonym, which the rules cannot always tell.
            let is_unsure = difference.map_or((cosine - needed).abs() <= UNSURE_COSINE, |found| {
                found == Difference::Name && head_on
            });
            placement.unsure = placement.unsure.or(is_unsure.then_some(*key));
            match difference {
                Some(difference) if head_on => placement.conflicts.push((*key, difference)),
                None if cosine >= needed => return Placement { matched: Some(*key), ..placement },
                _ => {}
            }
        }
        placement
    }

    /// Lets the chat model decide the unsure row, while the day's allowance of calls lasts.
    fn settle(
        &self,
        table: &mut Table<Pattern>,
        index: &mut Index,
        text: &str,
        placement: &mut Placement,
    ) -> Result<()> {
        let asker =
            self.chat.as_ref().filter(|asker| index.pairs_asked_today < asker.chat.settings.pairs_per_day);
        let Some((asker, key)) = asker.zip(placement.unsure) else { return Ok(()) };
        index.pairs_asked_today += 1;
        let other = table.get(key).map(|pattern| pattern.text.clone()).unwrap_or_default();
        if let Some(relation) = settle::relate(asker, table, [&other, text])? {
            placement.conflicts.retain(|(row, _)| *row != key);
            placement.conflicts.extend((relation == Relation::Conflict).then_some((key, Difference::Judged)));
            placement.matched = if relation == Relation::Same {
                Some(key)
            } else {
                placement.matched.filter(|row| *row != key)
            };
        }
        Ok(())
    }

    /// Drops the candidates that have waited longest, in bulk so that the cost per passage stays small.
    fn trim(&self, table: &mut Table<Pattern>, index: &mut Index) {
        let candidates = table.rows().filter(|(_, row)| row.established.is_none());
        let mut waiting: Vec<_> = candidates.map(|(key, row)| (row.last, key)).collect();
        waiting.sort();
        index.candidates = self.working_set - self.working_set / 8;
        waiting[..waiting.len().saturating_sub(index.candidates)]
            .iter()
            .for_each(|(_, key)| table.remove(*key));
        index.corrections.retain(|key| table.get(key).is_some());
        for pool in index.pools.values_mut() {
            for row in (0..pool.rows.len()).rev() {
                if table.get(pool.rows[row].0).is_none() {
                    pool.rows.swap_remove(row);
                    pool.vectors.swap_remove(row);
                }
            }
        }
    }
}

impl Fold for Dedup {
    type Input = Evidence;
    type Row = Pattern;
    type Index = Index;

    fn spec(&self) -> Spec {
        let spec = self.chat.as_ref().map_or(Spec::new("dedup", 1), |asker| {
            asker
                .spec("dedup")
                .with("chat", asker.chat.spec().fingerprint())
                .with("pairs_per_day", asker.chat.settings.pairs_per_day)
        });
        spec.with("threshold", self.threshold)
            .with("min_support", self.min_support)
            .with("working_set", self.working_set)
    }

    fn index(&self, table: &Table<Pattern>) -> Result<Index> {
        let mut index = Index::default();
        for (_, pattern) in table.rows() {
            let embedding = table.fetch::<Recorded<Embedding>>(pattern.embedding.id())?;
            index.add(pattern, &vector(&pattern.text, &embedding, pattern.unreadable));
            for (passage, embedding) in &pattern.wordings {
                let embedding = table.fetch::<Recorded<Embedding>>(embedding.id())?;
                index.corrections.add(
                    pattern.key,
                    &table.fetch::<Passage>(passage.id())?.text,
                    embedding.vector(),
                );
            }
        }
        Ok(index)
    }

    fn step(
        &self,
        table: &mut Table<Pattern>,
        index: &mut Index,
        (passage, embedding, verdict): &Evidence,
    ) -> Result<()> {
        let Some((fate, Ok(category))) =
            verdict.passages.get(&passage.id()).map(|fate| (fate, fate.category))
        else {
            return Ok(());
        };
        let (day, own_key) = (verdict.time.day(), Pattern::key_of(&passage.text));
        if std::mem::replace(&mut index.day, day) != day {
            index.texts_today.clear();
            index.pairs_asked_today = 0;
        }
        if std::mem::replace(&mut index.episode, verdict.id()) != verdict.id() {
            index.supported = HashSet::new();
        }
        if !index.texts_today.insert((own_key, passage.worded_from)) {
            return Ok(());
        }

        let vector = vector(&passage.text, embedding, fate.unreadable);
        let mut placement = match index.pools.get(&(category, fate.unreadable)) {
            Some(pool) if table.get(own_key).is_none() => {
                self.place(table, pool, &passage.text, &vector, fate.unreadable)
            }
            _ => Placement::default(),
        };
        self.settle(table, index, &passage.text, &mut placement)?;
        let is_operators = passage.origin == Origin::Operator;
        if is_operators && !fate.unreadable && table.get(own_key).is_none() {
            placement.defer_to(index.corrections.kinship(&passage.text, &vector, self.threshold));
        }
        let Placement { matched, mut conflicts, .. } = placement;
        if matched.is_none() && table.get(own_key).is_none() {
            // A pattern is supported only within its category, but it can be contradicted from any.
            let others = index
                .pools
                .iter()
                .filter(|((class, unreadable), _)| *class != category && *unreadable == fate.unreadable);
            others.for_each(|(_, pool)| {
                conflicts.extend(self.place(table, pool, &passage.text, &vector, fate.unreadable).conflicts)
            });
        }
        let key = matched.unwrap_or(own_key);
        if !index.supported.insert(key) {
            return Ok(());
        }
        let mut pattern = table.get(key).cloned().unwrap_or_else(|| {
            let founded = Pattern {
                key,
                text: passage.text.clone(),
                category,
                support: 0,
                days: 0,
                established: None,
                operator_support: 0,
                wordings: Vec::new(),
                gained: 0,
                first: verdict.time,
                last: verdict.time,
                recent: Vec::new(),
                embedding: embedding.to_ref(),
                worded: passage.is_worded(),
                unreadable: fate.unreadable,
                conflicts,
            };
            index.add(&founded, &vector);
            founded
        });
        if pattern.support == 0 || pattern.last.day() != day {
            (pattern.days, pattern.gained) = (pattern.days + 1, 0);
        }
        (pattern.support, pattern.gained, pattern.last) =
            (pattern.support + 1, pattern.gained + 1, verdict.time);
        pattern.operator_support += u32::from(is_operators);
        if is_operators && !fate.unreadable && pattern.wordings.len() < MAX_WORDINGS {
            pattern.wordings.push((passage.to_ref(), embedding.to_ref()));
            index.corrections.add(key, &passage.text, &vector);
        }
        pattern.recent.push(verdict.ts.clone());
        pattern.recent.drain(..pattern.recent.len().saturating_sub(MAX_RECENT));
        // Ethical moments are rare, so one is enough.
        if pattern.established.is_none()
            && (pattern.support >= self.min_support || pattern.category == Class::Constitutional)
        {
            pattern.established = Some(day);
            index.candidates -= 1;
        }
        table.put(key, pattern);
        if index.candidates > self.working_set {
            self.trim(table, index);
        }
        Ok(())
    }
}
