//! The runs that a home has, and what their stages made.

use crate::distill::graph::{Extension, Recipe};
use crate::distill::runs::compare::{self, Diff};
use crate::distill::runs::run::{Run, Runs};
use crate::engine::flow::{Recorder, StageInfo};
use crate::engine::record::{Body, Id, Item};
use crate::engine::store::Store;
use crate::error::{Error, Result};
use crate::home::Home;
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

/// The `limit` newest runs, newest first.
pub(crate) fn newest(store: &Store, limit: usize) -> Result<Vec<RunBrief>> {
    let runs = store.slot::<Runs>()?.0.into_iter().rev().take(limit);
    runs.map(|(run, _)| Ok(RunBrief::of(&store.get(run)?))).collect()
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
