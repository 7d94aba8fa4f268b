//! How learning is going: saturation, sameness, and the gate's throughput.

use std::collections::BTreeMap;

use serde::Serialize;

use super::findings::{self, Finding, Week};
use super::status::{self, Pending};
use crate::distill::runs::run::Runs;
use crate::distill::{Class, DayTally, tally};
use crate::engine::record::Id;
use crate::error::Result;
use crate::gate::decided;
use crate::gate::decision::Command;
use crate::gate::queue::Queue;
use crate::home::Home;
use crate::model::{Matrix, ONE, to_fraction};

/// Sameness is measured on this many of the newest patterns.
const SAMENESS_SAMPLE: usize = 500;

#[derive(Serialize)]
pub(crate) struct Report {
    pub run: Id,
    /// Whether knowledge has saturated.
    pub saturated: Finding,
    /// Whether approval is the bottleneck.
    pub bottleneck: Finding,
    pub weeks: Vec<Week>,
    pub days: Vec<DayTally>,
    pub classes: BTreeMap<Class, u64>,
    pub patterns: BTreeMap<Class, u64>,
    pub dedup: DedupRate,
    /// The mean cosine between two patterns; `None` with fewer than two.
    pub sameness: Option<f64>,
    /// The same for the older half of them alone, to show a trend.
    pub sameness_earlier: Option<f64>,
    /// By command.
    pub adoption: BTreeMap<String, Adoption>,
    /// The share of decisions that were approvals.
    pub adoption_rate: Option<f64>,
    pub median_wait_seconds: Option<i64>,
    pub longest_wait_seconds: Option<i64>,
    pub pending: Vec<Pending>,
    /// Drafts that were ready behind the queue when it was last filled.
    pub held_drafts: u64,
}

#[derive(Serialize)]
pub(crate) struct DedupRate {
    pub threshold: f64,
    pub merged: u64,
    pub founded: u64,
    pub conflicts: u64,
    pub echoes: u64,
    /// The share of passages that joined an existing row.
    pub rate: Option<f64>,
}

#[derive(Default, Serialize)]
pub(crate) struct Adoption {
    pub approved: u64,
    pub rejected: u64,
}

fn share(part: f64, whole: f64) -> Option<f64> {
    (whole > 0.0).then(|| (part / whole * 1000.0).round() / 1000.0)
}

/// Of the run that `name` begins the id of, or else of the home's own.
pub(crate) fn report(home: &Home, name: Option<&str>) -> Result<Report> {
    let store = &home.store;
    let own = if name.is_none() { Runs::current(store)? } else { None };
    let run = own.map_or_else(|| Runs::named(store, name), Ok)?;
    let days = run.tallies(store)?;
    let patterns = run.patterns(store)?;
    let decisions = decided::all(home)?;

    let sample = &patterns[patterns.len().saturating_sub(SAMENESS_SAMPLE)..];
    let mut matrix = Matrix::default();
    let mut total = 0.0;
    let mut sameness = Vec::new();
    for (earlier, pattern) in sample.iter().enumerate() {
        let embedding = store.get(pattern.embedding)?;
        total += matrix
            .near(embedding.vector(), -2 * ONE)
            .iter()
            .map(|(_, cosine)| to_fraction(*cosine))
            .sum::<f64>();
        matrix.push(embedding.vector());
        sameness.push(share(total, (earlier * (earlier + 1) / 2) as f64));
    }

    let mut adoption = BTreeMap::<String, Adoption>::new();
    for decision in &decisions {
        let counts = adoption.entry(decision.command.clone()).or_default();
        *if decision.approved { &mut counts.approved } else { &mut counts.rejected } += 1;
    }
    let mut waits: Vec<i64> = decisions.iter().map(|decision| decision.waited_seconds).collect();
    waits.sort_unstable();
    let sum = |count: fn(&DayTally) -> u64| days.iter().map(count).sum::<u64>();
    let merged = sum(|day| day.merged);
    let founded = sum(|day| day.founded);
    let queue: Queue = store.slot()?;
    let held_drafts = queue.held_drafts();
    let mut unapproved = 0;
    for listing in queue.pending.iter().filter(|listing| listing.command == Command::Distill) {
        unapproved +=
            store.get(listing.proposal)?.changes().iter().filter(|row| row.before.is_none()).count() as u64;
    }
    let pending = status::pending(home)?;
    let weeks = findings::weeks(&days);
    Ok(Report {
        run: run.id(),
        saturated: findings::saturation(&weeks),
        bottleneck: findings::bottleneck(&pending, held_drafts, unapproved, &decisions),
        weeks,
        held_drafts,
        classes: tally::classes(&days),
        patterns: tally::patterns(&days),
        dedup: DedupRate {
            threshold: store.get(run.recipe)?.settings.dedup.threshold,
            merged,
            founded,
            conflicts: sum(|day| day.conflicts),
            echoes: sum(|day| day.echoes),
            rate: share(merged as f64, (merged + founded) as f64),
        },
        sameness: sameness.last().copied().flatten(),
        sameness_earlier: sameness.get(sameness.len() / 2).copied().flatten(),
        adoption,
        adoption_rate: share(
            decisions.iter().filter(|decision| decision.approved).count() as f64,
            decisions.len() as f64,
        ),
        median_wait_seconds: waits.get(waits.len() / 2).copied(),
        longest_wait_seconds: waits.last().copied(),
        pending,
        days,
    })
}
