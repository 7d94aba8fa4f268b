//! Places each passage: it supports the nearest row that says the same, or founds a candidate.

use std::cell::OnceCell;
use std::collections::HashSet;

use super::election;
use super::evidence::Evidence;
use super::index::Index;
use super::instructions::Instructions;
use super::pattern::{MAX_RECENT, Pattern};
use super::shortlist::Entry;
use super::spelling::vector;
use crate::distill::chat::asker::Asker;
use crate::distill::chat::settle::{self, Relation};
use crate::distill::classify::verdict::{Class, Fate};
use crate::distill::logic;
use crate::distill::stage_names::PATTERNS;
use crate::engine::flow::{Fold, Model, Recorded, Spec, Table};
use crate::engine::record::{Id, codec};
use crate::error::Result;
use crate::model::{Embedding, ONE, Similarity};
use crate::source::Origin;
use crate::source::projects::Projects;
use crate::text::conflict::{Difference, Wording, difference};
use crate::text::heads::sentence;
use crate::text::lists;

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

pub(crate) struct Dedup {
    pub threshold: Similarity,
    pub min_support: u32,
    pub min_confidence: Similarity,
    pub working_set: usize,
    pub active_patterns: usize,
    /// Settles unsure pairs.
    pub chat: Option<Asker>,
    pub projects: Projects,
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

impl Dedup {
    pub fn threshold_for(&self, a: &Wording, b: &Wording) -> Similarity {
        let (long, short) = SHORT_WORDS;
        let shortness = long - a.content_words().min(b.content_words()).clamp(short, long);
        self.threshold
            + (ONE - self.threshold) * (SHORT_MARGIN * shortness / (long - short)) as Similarity / 100
    }

    /// How far from the threshold a chat model is asked.
    fn reach(&self) -> Similarity {
        if self.chat.is_some() { UNSURE_COSINE } else { 0 }
    }

    /// Where the passage belongs among the `near` rows of `category`, by their cosines and their words.
    fn place<'a>(
        &self,
        table: &Table<Pattern>,
        near: &[(&Entry, Similarity)],
        category: Class,
        wording: &impl Fn() -> &'a Wording,
        unreadable: bool,
    ) -> Result<Placement> {
        let reach = self.reach();
        let mut placement = Placement::default();
        for &(Entry { key, wording: cached, .. }, cosine) in
            near.iter().filter(|(entry, _)| entry.category == category).take(SHORTLIST)
        {
            let wording = wording();
            let other = match cached.get() {
                Some(other) => other,
                None => table.get(*key).map(|row| {
                    cached.get_or_init(|| Wording::new(row.map_or("", |row| row.founding().0)).into())
                })?,
            };
            let needed = if unreadable {
                SPELLING_THRESHOLD.max(self.threshold)
            } else {
                self.threshold_for(wording, other)
            };
            let head_on = cosine >= CONFLICT_COSINE || wording.overlap(other) >= CONFLICT_OVERLAP;
            if cosine < needed - reach && !head_on {
                continue;
            }
            let difference = difference(wording, other, cosine);
            // One word for another may be a synonym, which the rules cannot always tell.
            let is_unsure = difference.map_or((cosine - needed).abs() <= UNSURE_COSINE, |found| {
                found == Difference::Name && head_on
            });
            placement.unsure = placement.unsure.or(is_unsure.then_some(*key));
            match difference {
                Some(difference) if head_on => placement.conflicts.push((*key, difference)),
                None if cosine >= needed => return Ok(Placement { matched: Some(*key), ..placement }),
                _ => {}
            }
        }
        Ok(placement)
    }

    /// Lets the chat model decide the unsure row, while the day's allowance of calls lasts.
    fn settle(
        &self,
        table: &mut Table<Pattern>,
        asked_today: &mut u32,
        text: &str,
        placement: &mut Placement,
    ) -> Result<()> {
        let asker = self.chat.as_ref().filter(|asker| *asked_today < asker.chat.settings.pairs_per_day);
        let Some((asker, key)) = asker.zip(placement.unsure) else { return Ok(()) };
        *asked_today += 1;
        let other = table.get(key)?.map(|pattern| pattern.founding().0.to_owned()).unwrap_or_default();
        if let Some(relation) = settle::relate(asker, table, [&other, text])? {
            placement.conflicts.retain(|(row, _)| *row != key);
            if relation == Relation::Conflict {
                placement.conflicts.push((key, Difference::Judged));
            }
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
        index
            .rows
            .keep_candidates(self.working_set - self.working_set / 8)
            .into_iter()
            .for_each(|key| table.remove(key));
    }
}

/// The passage's fate and category, if it is evidence.
fn fate(Evidence { passage, verdict, .. }: &Evidence) -> Option<(&Fate, Class)> {
    verdict.passages.get(&passage.id()).and_then(|fate| Some((fate, fate.category.ok()?)))
}

impl Fold for Dedup {
    type Input = Evidence;
    type Row = Pattern;
    type Index = Index;

    fn spec(&self) -> Spec {
        let files = &[
            lists::ABBREVIATIONS,
            lists::CONFLICT,
            lists::FOREIGN,
            lists::FUNCTION,
            lists::LANGUAGES,
            lists::OPPOSITES,
            lists::STANCE,
            lists::STANDALONE,
            lists::WORDING,
        ];
        let mut spec = logic::with_lists(Spec::new(PATTERNS, 3), files).with("head", sentence::digest());
        if let Some(asker) = &self.chat {
            spec = asker
                .with_prompt(spec)
                .with("chat", asker.chat.spec().fingerprint())
                .with("pairs_per_day", asker.chat.settings.pairs_per_day);
        }
        self.projects
            .in_spec(spec)
            .with("threshold", self.threshold)
            .with("min_support", self.min_support)
            .with("min_confidence", self.min_confidence)
            .with("working_set", self.working_set)
            .with("active_patterns", self.active_patterns)
    }

    fn index(&self, table: &Table<Pattern>) -> Result<Index> {
        let mut index = Index::default();
        let (instructions, rows): (Vec<_>, Vec<_>) =
            table.rows()?.into_iter().partition(|(_, row)| row.instruction.is_some());
        instructions.into_iter().for_each(|(_, row)| index.instructions.restore(row));
        let embeddings =
            table.fetch_all::<Recorded<Embedding>>(rows.iter().map(|(_, row)| row.founding().1.id()))?;
        for ((_, pattern), embedding) in rows.into_iter().zip(embeddings) {
            index.rows.add(pattern, vector(pattern.founding().0, &embedding, pattern.unreadable), None);
        }
        Ok(index)
    }

    fn save_index(&self, index: &Index) -> Option<Vec<u8>> {
        codec::pack(&(index.rows.entries(), &index.instructions)).ok()
    }

    fn restore_index(&self, saved: &[u8]) -> Option<Index> {
        let (entries, instructions): (Vec<Entry>, Instructions) = codec::unpack(saved).ok()?;
        let mut index = Index { instructions, ..Index::default() };
        entries.into_iter().for_each(|entry| index.rows.restore(entry));
        Some(index)
    }

    fn look_ahead(&self, index: &mut Index, inputs: &[Evidence]) {
        let day = inputs.first().map(|input| input.verdict.time.day());
        if std::mem::replace(&mut index.day, day) != day {
            index.texts_today.clear();
            index.pairs_asked_today = 0;
            index.rows.start_day(self.active_patterns);
        }
        let is_compared = |(fate, _): (&Fate, Class)| !fate.unreadable && fate.heard.is_none();
        let readable = inputs.iter().filter(|input| fate(input).is_some_and(is_compared));
        let passages: Vec<_> = readable
            .map(|Evidence { passage, embedding, .. }| {
                (Pattern::key_of(&passage.text), passage.text.as_str(), embedding.vector())
            })
            .collect();
        index.rows.foresee(&passages, self.threshold - self.reach());
    }

    fn step(
        &self,
        table: &mut Table<Pattern>,
        index: &mut Index,
        input @ Evidence { passage, embedding, verdict }: &Evidence,
    ) -> Result<()> {
        let Some((fate, category)) = fate(input) else { return Ok(()) };
        let day = verdict.time.day();
        let own_key = Pattern::key_of(&passage.text);
        if std::mem::replace(&mut index.episode, verdict.id()) != verdict.id() {
            index.supported = HashSet::new();
        }
        let is_in_conversation = fate.heard.as_ref().is_some_and(|heard| heard.conversation.is_some());
        if !is_in_conversation && !index.texts_today.insert((own_key, passage.worded_from)) {
            return Ok(());
        }
        if fate.heard.is_some() {
            index.instructions.hear(table, input);
            return Ok(());
        }

        let vector = vector(&passage.text, embedding, fate.unreadable);
        let is_known = table.contains(own_key);
        let floor = if fate.unreadable { SPELLING_CONFLICT } else { self.threshold - self.reach() };
        let wording = index.rows.take_wording(own_key).map_or_else(OnceCell::new, OnceCell::from);
        let worded = || wording.get_or_init(|| Wording::new(&passage.text));
        let near = if is_known {
            Vec::new()
        } else {
            index.rows.near(own_key, &passage.text, &vector, fate.unreadable, floor)
        };

        let mut placement = self.place(table, &near, category, &worded, fate.unreadable)?;
        self.settle(table, &mut index.pairs_asked_today, &passage.text, &mut placement)?;
        let Placement { matched, mut conflicts, .. } = placement;
        // A pattern is supported only within its category, but it can be contradicted from any.
        for other in Class::ALL.into_iter().filter(|other| matched.is_none() && *other != category) {
            conflicts.extend(self.place(table, &near, other, &worded, fate.unreadable)?.conflicts);
        }
        let key = matched.unwrap_or(own_key);
        if !index.supported.insert(key) {
            return Ok(());
        }
        let mut pattern = table.get(key)?.cloned().unwrap_or_else(|| {
            let founded = Pattern {
                key,
                text: passage.text.clone(),
                category,
                support: 0,
                said: Some(1),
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
                instruction: None,
                founder: None,
                rivals: Vec::new(),
                projects: Vec::new(),
            };
            index.rows.add(&founded, vector, wording.into_inner());
            founded
        });
        if pattern.support == 0 {
            // A candidate of this key may have been dropped earlier today.
            index.joined.remove(&key);
        } else {
            index.joined.entry(key).or_default().push(input.clone());
        }
        if pattern.support == 0 || pattern.last.day() != day {
            pattern.days += 1;
            pattern.gained = 0;
        }
        pattern.support += 1;
        pattern.gained += 1;
        pattern.last = verdict.time;
        pattern.operator_support += u32::from(passage.origin == Origin::Operator);
        pattern.recent.push(verdict.ts.clone());
        pattern.recent.drain(..pattern.recent.len().saturating_sub(MAX_RECENT));
        // Ethical moments are rare, so one is enough.
        if pattern.established.is_none()
            && (pattern.support >= self.min_support || pattern.category == Class::Constitutional)
        {
            pattern.established = Some(day);
        }
        index.rows.update(&pattern);
        table.put(key, pattern);
        if index.rows.candidates > self.working_set {
            self.trim(table, index);
        }
        Ok(())
    }

    fn end_partition(&self, table: &mut Table<Pattern>, index: &mut Index) -> Result<()> {
        election::end_day(table, std::mem::take(&mut index.joined), &mut index.recent)?;
        index.instructions.end_day(table, self.min_confidence, self.working_set, &self.projects)
    }
}
