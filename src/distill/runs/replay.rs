//! Derives a run's root again from its episodes and what it recorded, and says how each stage was checked.

use serde::Serialize;

use super::run::{Runs, established};
use super::runner::Runner;
use crate::distill::dedup::pattern::PatternBrief;
use crate::distill::reading::graph::{self as reading, Picked};
use crate::distill::stage_names::PATTERNS;
use crate::engine::flow::{Calls, Recorded, Recording, Replayed};
use crate::engine::record::Id;
use crate::error::{Error, ErrorKind, Result};
use crate::model::{Embedding, ONE, to_fraction};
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
    /// The release that made the run.
    pub release: String,
    /// The stages that were computed again.
    pub recomputed: Vec<String>,
    /// The stages whose outputs were taken from the record, with their hashes and links checked. This program
    /// has another version of each or none, or could not compute its inputs.
    pub from_record: Vec<String>,
    /// Those of the run's stages that this program does not have at all, such as another program's custom ones.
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
    Ok(Drift { compared: calls.recomputed.len() as u64, changed, lowest_cosine: to_fraction(lowest) })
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
    /// Gives no match unless every stage was computed again.
    pub strict: bool,
}

pub(crate) fn replay(runner: &Runner, options: &ReplayOptions) -> Result<Replay> {
    let store = &runner.home.store;
    let run = Runs::named(store, options.run.as_deref())?;
    let ReplayOptions { until, recompute, strict, .. } = *options;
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
    let models = recipe.models(runner.home, true);
    // A request spans many days, so a replay of some of them has no reading to check.
    let reading = run.reading(store)?.filter(|_| until.is_none());
    let stages = if reading.is_some() { recipe.all_stages() } else { recipe.declared().stages };
    let names: Vec<String> = stages.into_iter().map(|stage| stage.spec.name).collect();
    let today = recipe.stages_today(&models, runner.extensions)?;
    let is_unknown = |name: &&String| today.iter().all(|stage| stage.spec.name != **name);
    let mut replay = Replay {
        run: run.id(),
        root: expected,
        expected,
        matches: false,
        model_calls: 0,
        days: chain.len() as u64,
        mismatch: None,
        release: recipe.release().to_owned(),
        recomputed: Vec::new(),
        from_record: Vec::new(),
        unchecked_stages: names.iter().filter(is_unknown).cloned().collect(),
        drift: None,
        knowledge: None,
    };
    let model = || recompute.then(|| "embedder".to_owned());
    let both = || -> Result<Replayed> {
        let recording = Recording { graph: recipe.declared(), chain: &chain, failed: &run.failed };
        let mut replayed =
            runner.engine().replay(&recipe.graph(&models, runner.extensions)?, recording, model())?;
        if let (Some(stored), Some(then), Some(graph)) =
            (&reading, &recipe.reading, recipe.reading_graph(&models))
        {
            let recording =
                Recording { graph: then.clone(), chain: std::slice::from_ref(stored), failed: &run.failed };
            let read = runner.engine().replay(&graph, recording, model())?;
            let is_of_these_days = stored.inputs(store)? == Picked::of(store, &chain)?.ids;
            let foreign =
                (!is_of_these_days).then(|| (stored.partition.clone(), then.stages[0].spec.name.clone()));
            replayed.root = reading::root(replayed.root, read.root);
            replayed.divergence = replayed.divergence.or(foreign).or(read.divergence);
            replayed.from_record.extend(read.from_record);
            replayed.calls.add(read.calls);
        }
        Ok(replayed)
    };
    let replayed = match both() {
        Err(error) if error.kind() == ErrorKind::NotFound => {
            replay.mismatch = Some(format!("this run can no longer be replayed: {error}"));
            return Ok(replay);
        }
        other => other?,
    };
    replay.root = replayed.root;
    replay.model_calls = replayed.calls.made.values().sum();
    replay.drift = recompute.then(|| drift(&replayed.calls)).transpose()?;
    (replay.from_record, replay.recomputed) =
        names.into_iter().partition(|name| replayed.from_record.contains(name));
    replay.mismatch = if let Some((day, stage)) = replayed.divergence {
        Some(format!("stage `{stage}` first gives something else on {day}"))
    } else if replayed.root != expected {
        Some("the roots differ".to_owned())
    } else if strict && !replay.from_record.is_empty() {
        Some(format!(
            "the root holds, but a strict replay computes every stage again, which only the program that made the run can do (Stillhouse {})",
            replay.release
        ))
    } else {
        None
    };
    replay.matches = replay.mismatch.is_none();
    if let (Some(today), Some(last)) = (until, chain.last()) {
        let table = if run.reading.is_some() { run.table(store)? } else { last.table(store, PATTERNS)? };
        let mut patterns = established(store, &table)?;
        patterns.retain(|pattern| pattern.established <= Some(today));
        patterns.sort_by(|a, b| b.rank(today).total_cmp(&a.rank(today)));
        replay.knowledge = Some(patterns.iter().map(|pattern| PatternBrief::of(pattern)).collect());
    }
    Ok(replay)
}
