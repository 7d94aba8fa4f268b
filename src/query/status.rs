//! What a home holds, and what waits for a decision.

use std::collections::BTreeMap;

use serde::Serialize;

use crate::distill::runs::run::Runs;
use crate::distill::{Class, tally};
use crate::engine::record::Id;
use crate::error::Result;
use crate::gate::queue::Queue;
use crate::gate::retracted::Retracted;
use crate::gate::staleness;
use crate::home::Home;
use crate::home::documents::FileVersions;
use crate::home::knowledge_index::{self, KnowledgeIndex};
use crate::home::prompt::LayerTexts;
use crate::model::chat::mailbox;
use crate::source::catalog::Catalog;
use crate::time::{Day, Time};

const RECENT_RUNS: usize = 5;

/// What a home holds.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Status {
    /// Its absolute path.
    pub home: String,
    /// Episodes in the store.
    pub episodes: u64,
    /// The day of the earliest.
    pub first_day: Option<Day>,
    /// The day of the latest.
    pub last_day: Option<Day>,
    /// Days that have any.
    pub days: usize,
    /// Stored episodes that the latest distill did not take in.
    pub undistilled: u64,
    /// Episodes that a decision has retracted.
    pub forgotten: u64,
    /// The latest run of the home's own recipe.
    pub run: Option<Id>,
    /// Its root.
    pub root: Option<Id>,
    /// The latest few, newest first.
    pub runs: Vec<Id>,
    /// Its episodes by class.
    pub classes: BTreeMap<Class, u64>,
    /// Its patterns by category.
    pub patterns: BTreeMap<Class, u64>,
    /// Rows in `knowledge.json`; `None` where it cannot be read.
    pub knowledge_rows: Option<usize>,
    /// Files by layer.
    pub layers: BTreeMap<String, usize>,
    /// An estimate of the prompt's size.
    pub prompt_tokens: u64,
    /// The proposals that wait; those of one command are best first.
    pub pending: Vec<Pending>,
    /// Files whose latest version did not pass the gate.
    pub edited_by_hand: Vec<String>,
    /// The paths of the requests for a chat model that wait for a reply.
    pub requests: Vec<String>,
}

/// A proposal that waits for a decision.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Pending {
    /// The proposal.
    pub id: Id,
    /// The command that proposed it.
    pub command: String,
    /// What it is called in the queue.
    pub title: String,
    /// When, in ISO 8601.
    pub offered: String,
    /// How long ago that is.
    pub waiting_seconds: i64,
    /// Why it can no longer be approved.
    pub stale: Option<String>,
}

pub(crate) fn pending(home: &Home) -> Result<Vec<Pending>> {
    let store = &home.store;
    let file_versions = store.slot::<FileVersions>()?;
    let now = Time::now();
    let mut pending = Vec::new();
    for listing in store.slot::<Queue>()?.pending {
        let stale = staleness::of(home, &file_versions, &*store.get(listing.proposal)?);
        let id = listing.proposal.id();
        let waiting_seconds = now.seconds_since(listing.offered);
        pending.push(Pending {
            id,
            command: listing.command.name(),
            title: listing.title,
            offered: listing.offered.to_string(),
            waiting_seconds,
            stale,
        });
    }
    Ok(pending)
}

pub(crate) fn requests(root: &std::path::Path) -> Result<Vec<String>> {
    let paths = mailbox::unanswered(&root.join(crate::home::REQUESTS))?;
    Ok(paths.iter().map(|path| path.display().to_string()).collect())
}

pub(crate) fn status(home: &Home) -> Result<Status> {
    let store = &home.store;
    let catalog = home.store.slot::<Catalog>()?;
    let run = Runs::current(&home.store)?;
    let days = run.as_ref().map_or(Ok(Vec::new()), |run| run.tallies(store))?;
    let texts = LayerTexts::read(store)?;
    let mut layers = BTreeMap::new();
    texts.files().for_each(|(layer, ..)| *layers.entry(layer.name().to_owned()).or_default() += 1);
    let rows = knowledge_index::summary(home)
        .map_or_else(|| KnowledgeIndex::read(home).map(|index| index.places.len()), |file| Ok(file.rows));
    let rows = rows.inspect_err(|error| home.events.warn(error.to_string()));
    let forgotten =
        Retracted::load(store)?.into_current().values().map(|episodes| episodes.len() as u64).sum();
    Ok(Status {
        home: home.root.display().to_string(),
        episodes: catalog.episodes(),
        first_day: catalog.days.keys().next().copied(),
        last_day: catalog.days.keys().next_back().copied(),
        days: catalog.days.values().filter(|day| day.episodes > 0).count(),
        forgotten,
        undistilled: catalog
            .episodes()
            .saturating_sub(forgotten + days.iter().map(|day| day.episodes).sum::<u64>()),
        run: run.as_ref().map(|run| run.id()),
        root: run.as_ref().map(|run| run.root),
        runs: store.slot::<Runs>()?.0.iter().rev().take(RECENT_RUNS).map(|(run, _)| run.id()).collect(),
        classes: tally::classes(&days),
        patterns: tally::patterns(&days),
        knowledge_rows: rows.ok(),
        layers,
        prompt_tokens: texts.prompt().tokens,
        pending: pending(home)?,
        edited_by_hand: store.slot::<FileVersions>()?.edited_by_hand(),
        requests: requests(&home.root)?,
    })
}
