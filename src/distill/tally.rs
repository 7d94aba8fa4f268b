//! Counts what each day brought, so that a summary need not read the day again.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use super::classify::verdict::{Class, Dismissal, Verdict};
use super::dedup::pattern::{Instruction, Pattern};
use crate::engine::flow::{Map, Spec, named_input};
use crate::engine::record::{Body, Id, Item};
use crate::text::timestamp;
use crate::time::Day;

/// A day with more episodes is counted in shares.
const LONG_DAY: usize = 16_384;
/// Ids are uniform, so with up to this many on average no share is without a verdict, which tells it its date.
const SHARE: usize = 1024;

/// One day of a run, in numbers.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct DayTally {
    /// The day.
    pub date: Day,
    /// Its episodes.
    pub episodes: u64,
    /// Its episodes by class.
    pub classes: BTreeMap<Class, u64>,
    /// Patterns that reached enough support on this day.
    pub new_patterns: u64,
    /// How many of those are constitutional.
    pub new_constitutional: u64,
    /// Earlier patterns that gained support.
    pub reinforced: u64,
    /// Statements that stand alone.
    pub passages: u64,
    /// Passages that only repeated a layer.
    pub echoes: u64,
    /// Passages that supported an existing pattern or candidate.
    pub merged: u64,
    /// Passages that started a candidate.
    pub founded: u64,
    /// How many of those contradict an earlier row.
    pub conflicts: u64,
    /// Passages in a language that the embedding model does not know.
    pub unreadable: u64,
    /// Instructions of the operator's that were patterns until this day.
    #[serde(default)]
    pub withdrawn: u64,
}

impl Body for DayTally {
    const KIND: &'static str = "tally";
}

/// Episodes by class over `days`, with every class named.
pub(crate) fn classes(days: &[DayTally]) -> BTreeMap<Class, u64> {
    Class::ALL
        .into_iter()
        .map(|class| (class, days.iter().filter_map(|day| day.classes.get(&class)).sum()))
        .collect()
}

/// Patterns by category after `days`.
pub(crate) fn patterns(days: &[DayTally]) -> BTreeMap<Class, u64> {
    let constitutional = days.iter().map(|day| day.new_constitutional).sum();
    let all: u64 = days.iter().map(|day| day.new_patterns).sum();
    let withdrawn: u64 = days.iter().map(|day| day.withdrawn).sum();
    BTreeMap::from([
        (Class::Uncategorized, all - constitutional - withdrawn),
        (Class::Constitutional, constitutional),
    ])
}

/// Counts `patterns`, which a chat model has read, in place of dedup's.
pub(crate) fn recount(days: &mut [DayTally], patterns: &[Item<Pattern>]) {
    let mut reinforced = BTreeMap::<Day, u64>::new();
    for pattern in patterns {
        let times = pattern.recent.iter().filter_map(|ts| timestamp::parse(&ts.as_str().into()).ok());
        let later: BTreeSet<Day> =
            times.map(|time| time.day()).filter(|day| Some(*day) > pattern.established).collect();
        later.into_iter().for_each(|day| *reinforced.entry(day).or_default() += 1);
    }
    for day in days {
        let new: Vec<_> = patterns.iter().filter(|pattern| pattern.established == Some(day.date)).collect();
        day.new_patterns = new.len() as u64;
        day.new_constitutional = count(new, |pattern| pattern.category == Class::Constitutional);
        day.reinforced = reinforced.get(&day.date).copied().unwrap_or(0);
        day.withdrawn = 0;
    }
}

/// The tally of a day, from those of its shares.
pub(crate) fn sum(shares: &[Item<DayTally>]) -> Option<DayTally> {
    let total = |field: fn(&DayTally) -> u64| shares.iter().map(|share| field(share)).sum();
    let of_class = |class| shares.iter().filter_map(|share| share.classes.get(&class)).sum();
    Some(DayTally {
        date: shares.first()?.date,
        episodes: total(|share| share.episodes),
        classes: Class::ALL.into_iter().map(|class| (class, of_class(class))).collect(),
        new_patterns: total(|share| share.new_patterns),
        new_constitutional: total(|share| share.new_constitutional),
        reinforced: total(|share| share.reinforced),
        passages: total(|share| share.passages),
        echoes: total(|share| share.echoes),
        merged: total(|share| share.merged),
        founded: total(|share| share.founded),
        conflicts: total(|share| share.conflicts),
        unreadable: total(|share| share.unreadable),
        withdrawn: total(|share| share.withdrawn),
    })
}

/// A tally names all that it counts. So a very long day is counted in shares, of which one more episode changes few.
pub(crate) fn shares(verdicts: &[Item<Verdict>], rows: &[Item<Pattern>]) -> Vec<DayOutputs> {
    let count =
        if verdicts.len() <= LONG_DAY { 1 } else { verdicts.len().div_ceil(SHARE).next_power_of_two() };
    let mut shares = vec![DayOutputs { verdicts: Vec::new(), rows: Vec::new() }; count];
    let place = |id: Id| (id.leading_bits() % count as u64) as usize;
    verdicts.iter().for_each(|verdict| shares[place(verdict.id())].verdicts.push(verdict.clone()));
    rows.iter().for_each(|row| shares[place(row.key)].rows.push(row.clone()));
    shares
}

/// All that one day has brought, or a share of that.
#[derive(Clone)]
pub(crate) struct DayOutputs {
    pub verdicts: Vec<Item<Verdict>>,
    /// The patterns and candidates that it added or supported.
    pub rows: Vec<Item<Pattern>>,
}

named_input!(DayOutputs { verdicts, rows });

pub(crate) struct Tally;

fn count<T>(items: impl IntoIterator<Item = T>, test: impl Fn(&T) -> bool) -> u64 {
    items.into_iter().filter(test).count() as u64
}

impl Map for Tally {
    type Input = DayOutputs;
    type Output = DayTally;

    fn spec(&self) -> Spec {
        Spec::new("tally", 2)
    }

    fn apply(&self, DayOutputs { verdicts, rows }: &DayOutputs) -> Vec<DayTally> {
        let Some(date) = verdicts.first().map(|verdict| verdict.time.day()) else { return Vec::new() };
        let fates = || verdicts.iter().flat_map(|verdict| verdict.passages.values());
        let founded = count(rows, |row| row.support == row.gained);
        vec![DayTally {
            date,
            episodes: verdicts.len() as u64,
            classes: Class::ALL
                .into_iter()
                .map(|class| (class, count(verdicts, |verdict| verdict.class == class)))
                .collect(),
            new_patterns: count(rows, |row| row.established == Some(date)),
            new_constitutional: count(rows, |row| {
                row.established == Some(date) && row.category == Class::Constitutional
            }),
            reinforced: count(rows, |row| row.established.is_some_and(|day| day < date)),
            passages: fates().count() as u64,
            echoes: count(fates(), |fate| fate.category == Err(Dismissal::Echo)),
            merged: rows.iter().map(|row| u64::from(row.gained)).sum::<u64>() - founded,
            founded,
            conflicts: count(rows, |row| row.support == row.gained && !row.conflicts.is_empty()),
            unreadable: count(fates(), |fate| fate.unreadable),
            withdrawn: count(rows, |row| row.instruction == Some(Instruction::Withdrawn)),
        }]
    }
}
