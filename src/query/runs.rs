//! The runs that a home has, and what their stages made.

use crate::distill::graph::{Extension, Recipe};
use crate::distill::runs::compare::{self, Diff};
use crate::distill::runs::run::{Run, Runs};
use crate::engine::flow::{Recorder, StageInfo};
use crate::engine::record::{Body, Id, Item};
use crate::engine::store::Store;
use crate::error::{Error, Result};
use crate::home::Home;
use crate::text::phrasing::counted;
use crate::time::Day;

/// A run, in brief.
pub(crate) struct RunBrief {
    pub id: Id,
    pub root: Id,
    pub episodes: u64,
    pub last_day: Day,
    pub is_trial: bool,
}

impl RunBrief {
    pub fn of(run: &Item<Run>) -> Self {
        Self {
            id: run.id(),
            root: run.root,
            episodes: run.episodes,
            last_day: run.today(),
            is_trial: run.trial,
        }
    }
}

/// A run as one step in the home's history.
pub(crate) struct NamedRun {
    pub run: RunBrief,
    /// What made it, and what sets it apart from the home's run before it: "Trial with dedup.threshold = 0.7".
    pub name: String,
}

fn name(store: &Store, run: &Run, earlier: Option<&Run>, was_approved: bool) -> Result<String> {
    let mut name = match (run.trial, was_approved) {
        (true, _) => "Trial",
        (false, true) => "Approved trial",
        (false, false) => "Distill",
    }
    .to_owned();
    let Some(earlier) = earlier else { return Ok(name) };
    let mut changes = Vec::new();
    if earlier.recipe != run.recipe {
        let before = compare::settings_of(&*store.get(earlier.recipe)?);
        let mut after = compare::settings_of(&*store.get(run.recipe)?);
        after.retain(|setting, value| before.get(setting) != Some(value));
        changes.extend(after.iter().map(|(setting, value)| format!("{setting} = {value}")));
    }
    if run.episodes != earlier.episodes {
        let direction = if run.episodes > earlier.episodes { "more" } else { "fewer" };
        changes.push(counted(run.episodes.abs_diff(earlier.episodes), &format!("{direction} episode")));
    }
    if !changes.is_empty() {
        name = format!("{name} with {}", changes.join(", "));
    }
    Ok(name)
}

/// At most `limit` runs, newest first. A trial that was approved is there once, as the home's own.
pub(crate) fn newest(store: &Store, limit: usize) -> Result<Vec<NamedRun>> {
    let all = store.slot::<Runs>()?.0;
    let ids = Vec::from_iter(all.iter().rev().take(limit).map(|(run, _)| run.id()));
    let runs = store.get_all::<Run>(&ids)?;
    let has_twin = |run: &Run| {
        runs.iter().any(|twin| twin.trial != run.trial && (twin.recipe, twin.last) == (run.recipe, run.last))
    };
    let mut named = Vec::new();
    for (at, run) in runs.iter().enumerate() {
        let earlier = runs[at + 1..].iter().find(|earlier| !earlier.trial).map(|earlier| &**earlier);
        if !run.trial || !has_twin(run) {
            let is_after_trial = runs[at + 1..].iter().any(|trial| trial.trial && trial.last == run.last);
            named.push(NamedRun { run: RunBrief::of(run), name: name(store, run, earlier, is_after_trial)? });
        }
    }
    Ok(named)
}

/// Each run is named by the start of its id, and is by default the latest.
pub(crate) fn diff(store: &Store, before: Option<&str>, after: Option<&str>) -> Result<Diff> {
    compare::diff(store, &Runs::named(store, before)?, &Runs::named(store, after)?)
}

/// What the map or fold named `stage` made in the latest run, day after day.
pub(crate) fn outputs<T: Body>(store: &Store, stage: &str) -> Result<Vec<Item<T>>> {
    let run = Runs::named(store, None)?;
    if store.get(run.recipe)?.all_stages().iter().all(|known| known.spec.name != stage) {
        return Err(Error::not_found(format!("the latest run has no stage `{stage}`"))
            .with_hint("add it with `with_stages`, then distill"));
    }
    let checkpoints = run.chain(store)?.into_iter().chain(run.reading(store)?);
    Ok(checkpoints.map(|day| day.outputs(store, stage)).collect::<Result<Vec<_>>>()?.concat())
}

/// The stages of the distill graph under the home's settings.
pub(crate) fn stages(home: &Home, extensions: &[Extension]) -> Result<Vec<StageInfo>> {
    let recipe = Recipe::prepare(home, &home.settings, &home.store.slot()?, &Recorder::new(&home.store))?;
    home.store.commit()?;
    recipe.stages_today(&recipe.models(home, true), extensions)
}
