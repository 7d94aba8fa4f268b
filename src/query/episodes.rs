//! The stored episodes, with their verdicts.

use std::collections::{BTreeMap, HashMap};

use serde::Serialize;

use crate::distill::Class;
use crate::distill::runs::run::{Run, Runs};
use crate::engine::record::Id;
use crate::engine::store::Store;
use crate::error::Result;
use crate::gate::retracted::Retracted;
use crate::model::to_fraction;
use crate::source::catalog::Catalog;
use crate::time::Day;

/// Which episodes to list.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct EpisodesOptions {
    /// The run whose verdicts to give; by default the latest.
    pub run: Option<String>,
    /// Only this class.
    pub class: Option<Class>,
    /// No day before this.
    pub since: Option<Day>,
    /// No day after this.
    pub until: Option<Day>,
}

/// An episode in a list. Its class, reason and score are `None` until it is distilled.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct EpisodeRow {
    /// The episode.
    pub id: Id,
    /// Its timestamp as its log wrote it.
    pub ts: String,
    /// Its class.
    pub class: Option<Class>,
    /// Why, in words.
    pub reason: Option<String>,
    /// From 0 to 1; higher is more constitutional.
    pub score: Option<f64>,
    /// Its `type`.
    #[serde(rename = "type")]
    pub kind: String,
    /// The start of its text.
    pub excerpt: String,
}

/// In order of time.
pub(crate) fn list(store: &Store, filter: &EpisodesOptions) -> Result<Vec<EpisodeRow>> {
    let run = filter
        .run
        .as_deref()
        .map_or_else(|| Runs::latest(store), |name| Runs::named(store, Some(name)).map(Some))?;
    let chain = run.map_or(Ok(Vec::new()), |run| run.chain(store))?;
    let checkpoints: HashMap<_, _> = chain.iter().map(|day| (day.partition.as_str(), day)).collect();
    let catalog = store.slot::<Catalog>()?;
    let retracted = Retracted::load(store)?;
    let mut rows = Vec::new();
    for day in catalog.days.keys().filter(|day| day.is_within(filter.since, filter.until)) {
        let verdicts = checkpoints
            .get(day.to_string().as_str())
            .map_or(Ok(BTreeMap::new()), |checkpoint| Run::verdicts(store, checkpoint))?;
        for (_, episode) in catalog.episode_ids(store, *day)? {
            let verdict = verdicts.get(&episode.id());
            let class = verdict.map(|verdict| verdict.class);
            if let (true, Some(episode)) = (
                (filter.class.is_none() || filter.class == class)
                    && (verdict.is_some() || !retracted.contains(*day, episode.id())),
                store.get_intact(episode)?,
            ) {
                rows.push(EpisodeRow {
                    id: episode.id(),
                    ts: episode.ts().to_owned(),
                    class,
                    reason: verdict.map(|verdict| verdict.reason.clone()),
                    score: verdict.map(|verdict| to_fraction(verdict.score)),
                    kind: episode.kind().to_owned(),
                    excerpt: episode.excerpt(),
                });
            }
        }
    }
    Ok(rows)
}
