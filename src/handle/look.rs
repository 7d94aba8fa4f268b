//! What a home holds: its status, its episodes and single records.

use std::collections::{BTreeMap, HashMap};

use serde::Serialize;
use serde_json::Value;

use super::Stillhouse;
use crate::distill::runs::run::{Run, Runs};
use crate::distill::{Class, tally};
use crate::engine::record::Id;
use crate::engine::store::Store;
use crate::error::{Error, Result};
use crate::gate::desk::Desk;
use crate::home::documents::Shelf;
use crate::home::knowledge_index::{self, KnowledgeIndex};
use crate::home::layers::Layer;
use crate::home::prompt::LayerTexts;
use crate::home::{Home, knowledge_file};
use crate::model::ONE;
use crate::query::lineage::reference::{self, Target};
use crate::source::Episode;
use crate::source::catalog::Catalog;
use crate::source::locate::{Location, Locator};
use crate::text::phrasing::abridge;
use crate::time::{Day, Time};

const RECENT_RUNS: usize = 5;
const EXCERPT_CHARS: usize = 100;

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

#[derive(Serialize)]
pub(crate) struct Shown {
    pub id: Id,
    pub kind: String,
    /// `None` once purged.
    pub body: Option<Value>,
    pub parents: Vec<Id>,
    pub children: Vec<Related>,
    /// For an episode.
    pub locations: Vec<Location>,
}

#[derive(Serialize)]
pub(crate) struct Related {
    pub id: Id,
    pub kind: String,
}

pub(crate) fn pending(store: &Store) -> Result<Vec<Pending>> {
    let (shelf, now, mut pending) = (store.slot::<Shelf>()?, Time::now(), Vec::new());
    for listing in store.slot::<Desk>()?.pending {
        let stale = store.get(listing.proposal)?.staleness(&shelf);
        let (id, waiting_seconds) = (listing.proposal.id(), now.seconds_since(listing.offered));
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

/// The layers and knowledge whose latest version did not pass the gate.
pub(super) fn edited_by_hand(shelf: &Shelf) -> Vec<String> {
    let gated =
        shelf.paths.iter().filter(|(path, _)| Layer::of(path).is_some() || *path == knowledge_file::FILE);
    gated
        .filter(|(_, versions)| versions.last().is_some_and(|version| version.by_hand))
        .map(|(path, _)| path.clone())
        .collect()
}

pub(crate) fn excerpt(episode: &Episode) -> String {
    let text = episode.spoken().next().map_or(episode.title(), |field| &field.text);
    let start = crate::text::credentials::mask(&text[..text.floor_char_boundary(8 * EXCERPT_CHARS)]);
    abridge(&start.split_whitespace().collect::<Vec<_>>().join(" "), EXCERPT_CHARS)
}

pub(crate) fn status(home: &Home) -> Result<Status> {
    let (store, catalog, run) = (&home.store, home.store.slot::<Catalog>()?, Runs::current(&home.store)?);
    let days = run.as_ref().map_or(Ok(Vec::new()), |run| run.tallies(store))?;
    let (texts, mut layers) = (LayerTexts::read(store)?, BTreeMap::new());
    texts.files().for_each(|(layer, ..)| *layers.entry(layer.name().to_owned()).or_default() += 1);
    let rows = knowledge_index::summary(home)
        .map_or_else(|| KnowledgeIndex::read(home).map(|index| index.places.len()), |file| Ok(file.rows));
    let rows = rows.inspect_err(|error| home.events.warn(error.to_string()));
    let forgotten = store.slot::<Desk>()?.retracted.values().map(|episodes| episodes.len() as u64).sum();
    Ok(Status {
        home: home.root.display().to_string(),
        episodes: catalog.episodes(),
        first_day: catalog.days.keys().next().copied(),
        last_day: catalog.days.keys().next_back().copied(),
        days: catalog.days.len(),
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
        pending: pending(store)?,
        edited_by_hand: edited_by_hand(&store.slot()?),
    })
}

impl Stillhouse {
    /// What the home holds, what waits for a decision, and what was edited by hand.
    pub fn status(&self) -> Result<Status> {
        status(&self.enter()?)
    }

    pub(crate) fn pending(&self) -> Result<Vec<Pending>> {
        pending(&self.enter()?.store)
    }

    /// The stored episodes with their verdicts, in order of time.
    pub fn episodes(&self, filter: &EpisodesOptions) -> Result<Vec<EpisodeRow>> {
        let store = &self.enter()?.store;
        let run = filter
            .run
            .as_deref()
            .map_or_else(|| Runs::latest(store), |name| Runs::named(store, Some(name)).map(Some))?;
        let chain = run.map_or(Ok(Vec::new()), |run| run.chain(store))?;
        let checkpoints: HashMap<_, _> = chain.iter().map(|day| (day.partition.as_str(), day)).collect();
        let (catalog, desk, mut rows) = (store.slot::<Catalog>()?, store.slot::<Desk>()?, Vec::new());
        for day in catalog.days.keys().filter(|day| day.is_within(filter.since, filter.until)) {
            let verdicts = checkpoints
                .get(day.to_string().as_str())
                .map_or(Ok(BTreeMap::new()), |checkpoint| Run::verdicts(store, checkpoint))?;
            for (_, episode) in catalog.roster(store, *day)? {
                let verdict = verdicts.get(&episode.id());
                let class = verdict.map(|verdict| verdict.class);
                if let (true, Some(episode)) = (
                    (filter.class.is_none() || filter.class == class)
                        && (verdict.is_some() || !desk.is_retracted(*day, episode.id())),
                    store.get_intact(episode)?,
                ) {
                    rows.push(EpisodeRow {
                        id: episode.id(),
                        ts: episode.ts().to_owned(),
                        class,
                        reason: verdict.map(|verdict| verdict.reason.clone()),
                        score: verdict.map(|verdict| f64::from(verdict.score) / f64::from(ONE)),
                        kind: episode.kind().to_owned(),
                        excerpt: excerpt(&episode),
                    });
                }
            }
        }
        Ok(rows)
    }

    pub(crate) fn show(&self, name: &str) -> Result<Shown> {
        let home = self.enter()?;
        let record = match reference::resolve(&home, name)? {
            Target::Record(record) => record,
            Target::Layer(document, _) => home.store.record(document.id())?,
            Target::Rows(_) => {
                return Err(Error::invalid("knowledge.json holds many records")
                    .with_hint("give the id under a row's `provenance`"));
            }
        };
        let (mut body, mut locations) = (record.tree()?.map(|tree| tree.to_json()), Vec::new());
        if record.body.is_some() && record.is::<Episode>() {
            body = serde_json::from_str(record.decode::<Episode>()?.json()).ok();
            locations = Locator::new(&home)?.all(record.id)?;
        } else if record.body.is_some() && record.is::<crate::distill::Pattern>() {
            body = serde_json::to_value(&*record.decode::<crate::distill::Pattern>()?).ok();
        } else if record.body.is_some() && record.is::<crate::gate::decision::Decision>() {
            body = serde_json::to_value(crate::gate::Decided::of(&record.decode()?)).ok();
        }
        let children = home
            .store
            .children(record.id)?
            .into_iter()
            .map(|child| Related { id: child.id, kind: child.kind })
            .collect();
        Ok(Shown { id: record.id, kind: record.kind, body, parents: record.parents, children, locations })
    }
}
