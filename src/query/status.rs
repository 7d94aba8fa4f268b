//! What a home holds, and what waits for a decision.

use std::collections::BTreeMap;

use serde::Serialize;

use crate::distill::runs::run::Runs;
use crate::distill::{Class, tally};
use crate::engine::record::{Id, Item};
use crate::error::Result;
use crate::gate::queue::Queue;
use crate::gate::retracted::Retracted;
use crate::gate::shared::waiting::{self, Named};
use crate::home::documents::{Document, FileVersions};
use crate::home::knowledge_index::{self, KnowledgeIndex};
use crate::home::prompt::LayerTexts;
use crate::home::provenance::files;
use crate::home::provenance::records::Place;
use crate::home::{Home, generated, knowledge_file};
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
    /// The distinct approvers who have signed it.
    pub signatures: usize,
    /// How many it takes; 0 without a list of approvers, or where it changes no layer.
    pub needed: usize,
}

pub(crate) fn pending(home: &Home) -> Result<Vec<Pending>> {
    let now = Time::now();
    let history = home.history()?;
    let mut pending = Vec::new();
    for named in waiting::all(home, &history)? {
        let count = named.count(&history);
        let Named { id, listing: Some(listing), stale, .. } = named else { continue };
        let waiting_seconds = now.seconds_since(listing.offered);
        pending.push(Pending {
            id,
            command: listing.command.name(),
            title: listing.title,
            offered: listing.offered.to_string(),
            waiting_seconds,
            stale,
            signatures: count.signers.len(),
            needed: count.needed,
        });
    }
    Ok(pending)
}

/// Warns where the home has files that Stillhouse wrote in another copy of it, and nothing that tells their past.
pub(crate) fn warn_of_unaccounted(home: &Home) -> Result<()> {
    if files::exists(&home.root) {
        return Ok(());
    }
    let store = &home.store;
    let is_unaccounted = |file: &Item<Document>| {
        file.lines.iter().all(|line| !line.author.passes_gate())
            && generated::is_drafted(&file.path, file.text())
    };
    let mut file = store
        .slot::<FileVersions>()?
        .layers(store)?
        .into_iter()
        .find(is_unaccounted)
        .map(|it| it.path.clone());
    if file.is_none() && store.slot::<Queue>()?.decisions.is_empty() {
        let places = KnowledgeIndex::read(home).map_or(Vec::new(), |index| index.places);
        file = places.iter().any(|row| row.version.is_some()).then(|| knowledge_file::FILE.to_owned());
    }
    file.iter().for_each(|file| {
        home.events.warn(format!("{}; {}", generated::unaccounted(file), generated::NEXT_STEP))
    });
    Ok(())
}

pub(crate) fn requests(root: &std::path::Path) -> Result<Vec<String>> {
    let paths = mailbox::unanswered(&root.join(crate::home::REQUESTS))?;
    Ok(paths.iter().map(|path| path.display().to_string()).collect())
}

/// Not among them: what the approvers have taken as it stands, and a file that only another branch has.
fn edited_by_hand(home: &Home, texts: &LayerTexts) -> Result<Vec<String>> {
    let mut paths = home.store.slot::<FileVersions>()?.edited_by_hand();
    let (history, layers) = (home.history()?, texts.by_path());
    let is_settled = |path: &String| {
        let digest = layers.get(path).map(|text| files::digest(text));
        (history.policy().has_list() || digest.is_none() && !history.changes.is_empty())
            && Place::of(path).is_some_and(|place| history.approves(place, digest))
    };
    paths.retain(|path| !is_settled(path));
    Ok(paths)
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
        edited_by_hand: edited_by_hand(home, &texts)?,
        requests: requests(&home.root)?,
    })
}
