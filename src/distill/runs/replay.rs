//! Computes a run again from its episodes and recorded model outputs, and compares the roots.

use serde::Serialize;

use super::run::{Runs, established};
use super::runner::Runner;
use crate::distill::dedup::pattern::PatternBrief;
use crate::distill::stage_names::PATTERNS;
use crate::engine::flow::{Calls, Recorded, StageInfo};
use crate::engine::record::Id;
use crate::error::{Error, ErrorKind, Result};
use crate::model::{Embedding, ONE};
use crate::time::Day;

/// What a replay found.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Replay {
    /// The run.
    pub run: Id,
    /// The root that the replay computed; the stored one where it could compute none.
    pub root: Id,
    /// The root that the run stored.
    pub expected: Id,
    /// Whether every stage gave what it gave in the run.
    pub matches: bool,
    /// Zero, unless the embeddings were recomputed.
    pub model_calls: u64,
    /// Days replayed.
    pub days: u64,
    /// Why there is no match, where there is none.
    pub mismatch: Option<String>,
    /// Custom stages of the run that this program does not have, and so did not check.
    pub unchecked_stages: Vec<String>,
    /// Where the embeddings were recomputed: how far they moved.
    pub drift: Option<Drift>,
    /// Where it stopped at a given day: the patterns as they stood then, best first.
    pub knowledge: Option<Vec<PatternBrief>>,
}

/// How fresh embeddings compare with the recorded ones.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Drift {
    /// Embeddings computed again.
    pub compared: u64,
    /// Those that differ in any component.
    pub changed: u64,
    /// The lowest cosine between a fresh embedding and its recording.
    pub lowest_cosine: f64,
}

fn drift(calls: &Calls) -> Result<Drift> {
    let mut changed = 0;
    let mut lowest = ONE;
    for (old, new) in calls.recomputed.values().filter(|(old, new)| old.id != new.id) {
        changed += 1;
        if old.is::<Embedding>() {
            lowest = lowest.min(
                old.decode::<Recorded<Embedding>>()?.cosine(&new.decode::<Recorded<Embedding>>()?.to_owned()),
            );
        }
    }
    Ok(Drift {
        compared: calls.recomputed.len() as u64,
        changed,
        lowest_cosine: f64::from(lowest) / f64::from(ONE),
    })
}

/// What to replay, and how.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct ReplayOptions {
    /// A run's id or a prefix of it; by default the latest run.
    pub run: Option<String>,
    /// Stops after this day.
    pub until: Option<Day>,
    /// Runs the embedding model too, and reports drift.
    pub recompute: bool,
}

pub(crate) fn replay(runner: &Runner, options: &ReplayOptions) -> Result<Replay> {
    let store = &runner.home.store;
    let run = Runs::named(store, options.run.as_deref())?;
    let ReplayOptions { until, recompute, .. } = *options;
    let mut chain = run.chain(store)?;
    if let Some(until) = until.map(|day| day.to_string()) {
        chain.retain(|day| day.partition <= until);
        if chain.is_empty() {
            return Err(Error::not_found(format!("run {} has no day up to {until}", run.id().short()))
                .with_hint("`stillhouse report` lists its days"));
        }
    }
    let expected = if until.is_some() { chain.last().map_or(run.root, |last| last.root) } else { run.root };
    let recipe = store.get(run.recipe)?;
    let graph = recipe.graph(&recipe.models(runner.home, true), runner.extensions)?;
    let built_in = recipe.graph(&recipe.models(runner.home, true), &[])?.stages();
    let ours = graph.stages();
    let find = |stages: &[StageInfo], name: &str| {
        stages.iter().find(|stage| stage.spec.name == name).map(|stage| stage.spec.clone())
    };
    let mut replay = Replay {
        run: run.id(),
        root: expected,
        expected,
        matches: false,
        model_calls: 0,
        days: chain.len() as u64,
        mismatch: None,
        unchecked_stages: recipe
            .stages
            .iter()
            .map(|stage| stage.spec.name.clone())
            .filter(|name| find(&ours, name).is_none())
            .collect(),
        drift: None,
        knowledge: None,
    };

    let change = |stage: &StageInfo| match (find(&recipe.stages, &stage.spec.name), &stage.spec) {
        (Some(old), new) if old.version != new.version => Some(format!(
            "stage `{}` was version {} and is now version {}",
            new.name, old.version, new.version
        )),
        (Some(old), new) if old != *new => Some(format!("stage `{}` has other settings now", new.name)),
        (None, new) if find(&built_in, &new.name).is_some() => {
            Some(format!("stage `{}` did not exist then", new.name))
        }
        _ => None,
    };
    let changes: Vec<_> = ours.iter().filter_map(change).collect();
    if !changes.is_empty() {
        let mut checked = 0;
        for day in &chain {
            for stage in &recipe.stages {
                let outputs = day.output_ids(store, &stage.spec.name)?;
                outputs.iter().try_for_each(|id| store.record(*id).map(drop))?;
                checked += outputs.len();
            }
        }
        replay.mismatch = Some(format!(
            "{}, so the run cannot be computed again; its {checked} stored records match their hashes",
            changes.join("; ")
        ));
        return Ok(replay);
    }

    let replayed =
        match runner.engine().replay(&graph, &chain, &run.failed, recompute.then(|| "embedder".to_owned())) {
            Err(error) if error.kind() == ErrorKind::NotFound => {
                replay.mismatch = Some(format!("this run can no longer be replayed: {error}"));
                return Ok(replay);
            }
            other => other?,
        };
    replay.root = replayed.root;
    replay.model_calls = replayed.calls.made.values().sum();
    replay.drift = recompute.then(|| drift(&replayed.calls)).transpose()?;
    replay.mismatch = match replayed.divergence {
        Some((day, stage)) => Some(format!("stage `{stage}` first gives something else on {day}")),
        None => (replayed.root != expected).then(|| "the roots differ".to_owned()),
    };
    replay.matches = replay.mismatch.is_none();
    if let (Some(today), Some(last)) = (until, chain.last()) {
        let mut patterns = established(store, &last.table(store, PATTERNS)?)?;
        patterns.sort_by(|a, b| b.rank(today).total_cmp(&a.rank(today)));
        replay.knowledge = Some(patterns.iter().map(|pattern| PatternBrief::of(pattern)).collect());
    }
    Ok(replay)
}
