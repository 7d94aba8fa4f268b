//! The record of a run, and the list of all runs.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::num::NonZeroUsize;

use serde::{Deserialize, Serialize};

use crate::distill::chat::settle;
use crate::distill::classify::verdict::Verdict;
use crate::distill::dedup::pattern::{Outline, Pattern};
use crate::distill::graph::Recipe;
use crate::distill::reading::graph::CHECKS;
use crate::distill::stage_names::{PATTERNS, READ_PATTERNS, TALLIES, VERDICTS};
use crate::distill::tally::{self, DayTally};
use crate::engine::flow::Checkpoint;
use crate::engine::record::{Body, Id, Item, Prefix, Ref};
use crate::engine::store::{Slot, Store};
use crate::error::{Error, Result};
use crate::time::Day;

const TALLIES_HINT: &str = "tallies";
const OUTLINES_HINT: &str = "outlines";

/// The result of one recipe on one set of episodes. The same work gives the same id.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Run {
    pub recipe: Ref<Recipe>,
    pub root: Id,
    /// The days taken in.
    pub days: BTreeSet<Day>,
    pub episodes: u64,
    pub last: Option<Ref<Checkpoint>>,
    /// Model calls that failed, and whose inputs the run therefore lacks.
    pub failed: Vec<Id>,
    /// Made by `reprocess`: it shows what would be, and the home does not follow it.
    pub trial: bool,
    /// How many episodes better readers had superseded by then.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub superseded: Option<NonZeroUsize>,
    /// Where the second graph ended, if a chat model read the history. The run's patterns are then those of that graph.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub reading: Option<Ref<Checkpoint>>,
}

impl Body for Run {
    const KIND: &'static str = "run";
    const IRREPLACEABLE: bool = true;
}

impl Run {
    pub fn chain(&self, store: &Store) -> Result<Vec<Item<Checkpoint>>> {
        Checkpoint::chain(store, self.last)
    }

    pub fn tallies(&self, store: &Store) -> Result<Vec<DayTally>> {
        let mut days = tallies(store, self.last)?;
        if self.reading.is_some() {
            tally::recount(&mut days, &self.patterns(store)?);
        }
        Ok(days)
    }

    /// Where the second graph ended, if there was one.
    pub fn reading(&self, store: &Store) -> Result<Option<Item<Checkpoint>>> {
        self.reading.map(|reading| store.get(reading)).transpose()
    }

    /// Claims of the chat model that failed their checks: in the reading, and from the day at position `first` on.
    pub(super) fn dropped_claims(&self, store: &Store, first: usize) -> Result<u64> {
        let mut dropped = 0;
        for checkpoint in self.chain(store)?.iter().skip(first).chain(&self.reading(store)?) {
            for stage in CHECKS.into_iter().chain([settle::CHECKED]) {
                for id in checkpoint.output_ids(store, stage)? {
                    let checked = store.record(id)?.tree()?;
                    dropped += checked.and_then(|checked| checked.to_json()["dropped"].as_u64()).unwrap_or(0);
                }
            }
        }
        Ok(dropped)
    }

    /// The latest version of each pattern and candidate, by key.
    pub fn table(&self, store: &Store) -> Result<BTreeMap<Id, Id>> {
        match (self.reading, self.last) {
            (Some(reading), _) => store.get(reading)?.table(store, READ_PATTERNS),
            (None, Some(last)) => store.get(last)?.table(store, PATTERNS),
            (None, None) => Ok(BTreeMap::new()),
        }
    }

    /// The patterns, in the order of their founding.
    pub fn patterns(&self, store: &Store) -> Result<Vec<Item<Pattern>>> {
        established(store, &self.table(store)?)
    }

    /// The patterns in outline, in the order of their founding. Only versions that the last call did not meet are read.
    pub fn outlines(&self, store: &Store) -> Result<Vec<Outline>> {
        let mut known: HashMap<Id, Option<Outline>> = store.hint(OUTLINES_HINT).unwrap_or_default();
        let versions: HashSet<Id> = self.table(store)?.into_values().collect();
        known.retain(|version, _| versions.contains(version));
        let unknown: Vec<Id> = versions.into_iter().filter(|version| !known.contains_key(version)).collect();
        if !unknown.is_empty() {
            let rows = store.get_all_intact::<Pattern>(&unknown)?;
            known.extend(unknown.into_iter().zip(rows.iter().map(|row| Outline::of(row.as_ref()?))));
            store.leave_hint(OUTLINES_HINT, &known);
        }
        let mut outlines: Vec<Outline> = known.into_values().flatten().collect();
        outlines.sort_unstable_by_key(|outline| (outline.first, outline.key));
        Ok(outlines)
    }

    /// The verdict on each episode of `day`, by episode.
    pub fn verdicts(store: &Store, day: &Checkpoint) -> Result<BTreeMap<Id, Item<Verdict>>> {
        let verdicts = day.outputs::<Verdict>(store, VERDICTS)?;
        Ok(verdicts.into_iter().filter_map(|verdict| Some((*verdict.parents().first()?, verdict))).collect())
    }

    /// "Now" for this run.
    pub fn today(&self) -> Day {
        self.days.last().copied().unwrap_or_default()
    }
}

/// Walks back only as far as a checkpoint that the last call met too.
fn tallies(store: &Store, last: Option<Ref<Checkpoint>>) -> Result<Vec<DayTally>> {
    let mut days: Vec<(Id, Vec<DayTally>)> = store.hint(TALLIES_HINT).unwrap_or_default();
    let known: HashMap<Id, usize> =
        days.iter().zip(1..).map(|((checkpoint, _), length)| (*checkpoint, length)).collect();
    let mut later = Vec::new();
    let mut next = last;
    while let Some(day) =
        next.filter(|day| !known.contains_key(&day.id())).map(|day| store.get(day)).transpose()?
    {
        let tallies = day.outputs::<DayTally>(store, TALLIES)?;
        later.push((day.id(), tallies.iter().map(|tally| DayTally::clone(tally)).collect()));
        next = day.previous;
    }
    days.truncate(next.map_or(0, |day| known[&day.id()]));
    if !later.is_empty() {
        days.extend(later.into_iter().rev());
        store.leave_hint(TALLIES_HINT, &days);
    }
    Ok(days.into_iter().flat_map(|(_, tallies)| tallies).collect())
}

pub(crate) fn established(store: &Store, table: &BTreeMap<Id, Id>) -> Result<Vec<Item<Pattern>>> {
    let mut patterns: Vec<Item<Pattern>> =
        store.get_all_intact(&Vec::from_iter(table.values().copied()))?.into_iter().flatten().collect();
    patterns.retain(|pattern| pattern.established.is_some());
    patterns.sort_by_key(|pattern| (pattern.first, pattern.key));
    Ok(patterns)
}

/// Every run, the one made most recently last, each with whether it is a trial.
#[derive(Debug, Default, Serialize, Deserialize)]
pub(crate) struct Runs(pub Vec<(Ref<Run>, bool)>);

impl Slot for Runs {
    const NAME: &'static str = "runs";
}

impl Runs {
    pub fn note(&mut self, run: &Item<Run>) {
        self.0.retain(|(known, _)| *known != run.to_ref());
        self.0.push((run.to_ref(), run.trial));
    }

    /// `None` where a repair has kept the run's record, but not the checkpoints that it consists of.
    pub fn held(store: &Store, run: Option<Ref<Run>>) -> Result<Option<Item<Run>>> {
        let runs: Self = store.slot()?;
        run.filter(|run| runs.0.iter().any(|(held, _)| held == run)).map(|run| store.get(run)).transpose()
    }

    /// Makes a trial the home's own run, unless the home has taken in other days since.
    pub fn adopt(store: &Store, trial: &Item<Run>) -> Result<()> {
        if Self::current(store)?.is_none_or(|current| current.days.is_subset(&trial.days)) {
            let mut runs: Self = store.slot()?;
            runs.note(&store.put(Run { trial: false, ..Run::clone(trial) }, trial.parents().to_vec())?);
            store.set_slot(&runs)?;
        }
        Ok(())
    }

    /// The latest run of the home's own recipe.
    pub fn current(store: &Store) -> Result<Option<Item<Run>>> {
        store.slot::<Self>()?.0.iter().rfind(|(_, trial)| !trial).map(|(run, _)| store.get(*run)).transpose()
    }

    pub fn latest(store: &Store) -> Result<Option<Item<Run>>> {
        store.slot::<Self>()?.0.last().map(|(run, _)| store.get(*run)).transpose()
    }

    /// The run that `name` begins the id of, or the latest.
    pub fn named(store: &Store, name: Option<&str>) -> Result<Item<Run>> {
        let Some(name) = name else {
            return Self::latest(store)?.ok_or_else(|| {
                Error::not_found("nothing has been distilled yet").with_hint("run `stillhouse distill`")
            });
        };
        let runs = store.slot::<Self>()?.0;
        store.get(Ref::assume(Prefix::pick(
            name,
            "run",
            runs.iter().map(|(run, _)| run.id()),
            "`stillhouse status` lists the latest runs",
        )?))
    }
}
