//! Counts what each day brought, so that a summary need not read the day again.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use super::classify::verdict::{Class, Dismissal, Verdict};
use super::dedup::pattern::{Instruction, Pattern};
use super::stage_names::TALLIES;
use crate::engine::flow::{Map, Spec, named_input};
use crate::engine::record::{Body, Id, Item};
use crate::text::timestamp;
use crate::time::Day;

/// How many verdicts or rows a share has on average.
const SHARE: u64 = 16;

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

/// Some of a day's verdicts or some of its rows.
#[derive(Clone)]
pub(crate) struct Share {
    /// The day's first verdict, which tells the date.
    first: Item<Verdict>,
    verdicts: Vec<Item<Verdict>>,
    /// Patterns and candidates that the day added or supported.
    rows: Vec<Item<Pattern>>,
}

named_input!(Share { first, verdicts, rows });

/// A record names all that it counts, and is written again when any of that changes. So a day is counted in shares.
/// Their ends go by content, so that one more episode changes few of them.
pub(crate) fn shares(verdicts: &[Item<Verdict>], rows: &[Item<Pattern>]) -> Vec<Share> {
    let Some(first) = verdicts.first() else { return Vec::new() };
    let ends_share = |id: Id| id.leading_bits().is_multiple_of(SHARE);
    let share = |verdicts: &[_], rows: &[_]| Share {
        first: first.clone(),
        verdicts: verdicts.into(),
        rows: rows.into(),
    };
    let of_verdicts =
        verdicts.split_inclusive(|verdict| ends_share(verdict.id())).map(|part| share(part, &[]));
    let of_rows = rows.split_inclusive(|row| ends_share(row.key)).map(|part| share(&[], part));
    of_verdicts.chain(of_rows).collect()
}

#[derive(Serialize, Deserialize)]
pub(crate) struct ShareTally(DayTally);

impl Body for ShareTally {
    const KIND: &'static str = "stillhouse.share-tally";
}

pub(crate) struct CountShare;

fn count<T>(items: impl IntoIterator<Item = T>, test: impl Fn(&T) -> bool) -> u64 {
    items.into_iter().filter(test).count() as u64
}

impl Map for CountShare {
    type Input = Share;
    type Output = ShareTally;

    fn spec(&self) -> Spec {
        Spec::new("share-tally", 1)
    }

    fn apply(&self, Share { first, verdicts, rows }: &Share) -> Vec<ShareTally> {
        let date = first.time.day();
        let fates = || verdicts.iter().flat_map(|verdict| verdict.passages.values());
        let is_new = |row: &Pattern| row.gained > 0 && row.support == row.gained;
        let founded = count(rows, |row| is_new(row));
        vec![ShareTally(DayTally {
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
            conflicts: count(rows, |row| is_new(row) && !row.conflicts.is_empty()),
            unreadable: count(fates(), |fate| fate.unreadable),
            withdrawn: count(rows, |row| row.instruction == Some(Instruction::Withdrawn)),
        })]
    }
}

/// Adds up the shares of a day.
pub(crate) struct Tally;

impl Map for Tally {
    type Input = Vec<Item<ShareTally>>;
    type Output = DayTally;

    fn spec(&self) -> Spec {
        Spec::new(TALLIES, 3)
    }

    fn apply(&self, shares: &Self::Input) -> Vec<DayTally> {
        let Some(first) = shares.first() else { return Vec::new() };
        let total = |field: fn(&DayTally) -> u64| shares.iter().map(|share| field(&share.0)).sum();
        let of_class = |class| shares.iter().filter_map(|share| share.0.classes.get(&class)).sum();
        vec![DayTally {
            date: first.0.date,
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
        }]
    }
}
