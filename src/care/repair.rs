//! Rebuilds a damaged store from what is sound in its log, its ledger and the log files.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::time::Duration;

use serde::Serialize;

use super::gaps::Gaps;
use super::verify;
use crate::distill::runs::run::{Run, Runs};
use crate::engine::flow::Checkpoint;
use crate::engine::flow::pieces::{Piece, Pieces};
use crate::engine::record::{Body, Id, Item, Record, Ref};
use crate::engine::store::{Salvage, Store};
use crate::error::{ErrorKind, Result};
use crate::gate::access::Access;
use crate::gate::decision::Decision;
use crate::gate::purge::receipt::Receipts;
use crate::gate::queue::Offer;
use crate::gate::summaries::Summaries;
use crate::home::documents::Document;
use crate::home::settings::Settings;
use crate::home::{self, Home};
use crate::source::catalog::{Catalog, FileEntry, Sighting};
use crate::source::ingest::Intake;
use crate::source::project::Whereabouts;
use crate::source::terms::Terms;
use crate::source::turns::{Rereading, Turns};
use crate::source::versions::ReaderVersions;
use crate::source::{Episode, Keep};
use crate::text::phrasing::counted;

/// Kinds that list other records in their bodies, and so cannot be trusted once any record is gone.
const LISTS: [&str; 6] = ["inputs", "step", "checkpoint", "roster", Piece::KIND, Pieces::KIND];

/// What a repair did.
#[derive(Clone, Debug, Default, Serialize)]
#[non_exhaustive]
pub struct Repaired {
    /// What was wrong; `None` where the store was sound and nothing was done.
    pub damage: Option<String>,
    /// The folder that holds the damaged store.
    pub kept: Option<String>,
    /// Whether the whole event log was readable, so that earlier runs and heads still hold.
    pub log_was_whole: bool,
    /// The root of the home's run now.
    pub root: Option<Id>,
    /// What could not be brought back.
    pub lost: Vec<String>,
}

/// Whether `record` is of no use without a parent that is not `present`, or can be computed again.
fn is_unusable(record: &Record, present: &HashSet<Id>) -> bool {
    let needed = if record.is::<Decision>() || record.is::<Run>() {
        &record.parents[..record.parents.len().min(1)]
    } else if record.is::<Offer>() || !record.irreplaceable && !record.is::<Sighting>() {
        &record.parents[..]
    } else {
        &[]
    };
    needed.iter().any(|parent| !present.contains(parent))
}

/// The ids of the records that the new store is to have, and how many sound records there were in all.
fn survivors(salvage: &Salvage, lost: &mut Vec<String>) -> Result<(HashSet<Id>, u64)> {
    let mut present = HashSet::new();
    let mut sound = 0;
    salvage.scan(|record| {
        sound += 1;
        if salvage.is_whole || !LISTS.contains(&record.kind.as_str()) {
            present.insert(record.id);
        }
        Ok(())
    })?;
    let mut before = usize::MAX;
    while !salvage.is_whole && present.len() < before {
        before = present.len();
        salvage.scan(|record| {
            if is_unusable(record, &present) && present.remove(&record.id) && record.irreplaceable {
                lost.push(format!(
                    "{} {}, which needs a record that is gone",
                    record.kind,
                    record.id.short()
                ));
            }
            Ok(())
        })?;
    }
    Ok((present, sound))
}

/// What the slots are rebuilt from.
#[derive(Default)]
struct Inventory {
    summaries: Summaries,
    receipts: Receipts,
    runs: Vec<Item<Run>>,
    checkpoints: HashSet<Id>,
    episodes: Vec<(crate::time::Time, Ref<Episode>)>,
    catalog: Catalog,
    turns: Turns,
    /// Parents that did not survive.
    missing: BTreeSet<Id>,
}

impl Inventory {
    fn of(salvage: &Salvage, present: &HashSet<Id>) -> Result<Self> {
        let mut all = Self::default();
        let mut conversations = HashSet::new();
        salvage.scan(|record| {
            if !present.contains(&record.id) {
                return Ok(());
            }
            all.missing.extend(record.parents.iter().filter(|parent| !present.contains(parent)));
            all.summaries.note(record)?;
            all.receipts.note(record)?;
            if record.is::<Rereading>() {
                all.turns.note(&*record.decode()?);
            }
            // An approval is unfinished for as long as nothing but its own documents follows it.
            let unfinished = &mut all.summaries.queue.unfinished;
            match record.body {
                Some(_) if record.is::<Episode>() => {
                    let episode = record.decode::<Episode>()?;
                    all.episodes.push((episode.time(), Ref::assume(record.id)));
                    // Its file may be gone, and then nothing else tells its project.
                    if episode.conversation().is_some_and(|name| conversations.insert(name.to_owned())) {
                        all.catalog.formats.extend(episode.value_at("format"));
                        let folder = episode.value_at("folder").unwrap_or_default();
                        all.catalog.note_opening(&Whereabouts::in_folder(&folder));
                    }
                }
                Some(_) if record.is::<Sighting>() => {
                    let sighting = record.decode::<Sighting>()?;
                    all.catalog.files.insert(
                        sighting.path.clone(),
                        FileEntry {
                            terms: sighting.terms.clone(),
                            readers: sighting.readers.clone(),
                            ..FileEntry::default()
                        },
                    );
                }
                Some(_) if record.is::<Decision>() => {
                    *unfinished = record.decode::<Decision>()?.applied.map(|_| Ref::assume(record.id))
                }
                _ if record.is::<Document>()
                    && unfinished.is_some_and(|decision| record.parents.contains(&decision.id())) => {}
                _ if record.irreplaceable => *unfinished = None,
                _ => {}
            }
            if record.is::<Run>() {
                all.runs.push(record.decode()?);
            } else if record.is::<Checkpoint>() {
                all.checkpoints.insert(record.id);
            }
            Ok(())
        })?;
        Ok(all)
    }

    /// Fills the slots of `store`. A purged episode gets its stub back, so that its log cannot restore it.
    fn install(mut self, store: &Store, is_whole: bool) -> Result<()> {
        let mut retracted =
            BTreeMap::from_iter(self.turns.superseded().map(|episode| (episode.id, episode.time)));
        for (day, episodes) in &self.summaries.queue.retracted {
            retracted.extend(episodes.iter().map(|episode| (*episode, day.start())));
            retracted.extend(
                episodes
                    .iter()
                    .flat_map(|episode| self.turns.relatives(*episode))
                    .map(|other| (other.id, other.time)),
            );
        }
        for (episode, time) in retracted {
            if self.receipts.erased(episode) {
                store.insert(Record {
                    id: episode,
                    kind: Episode::KIND.to_owned(),
                    parents: Vec::new(),
                    tags: Vec::new(),
                    irreplaceable: false,
                    redacted: false,
                    body: None,
                })?;
                self.episodes.push((time, Ref::assume(episode)));
            }
        }
        let listed: HashSet<Id> = self.episodes.iter().map(|(_, episode)| episode.id()).collect();
        let superseded: Vec<_> =
            self.turns.superseded().filter(|episode| listed.contains(&episode.id)).collect();
        // Any of them may be from the first readers.
        self.catalog.add(store, self.episodes, &ReaderVersions::default())?;
        self.catalog.revise(store, &superseded, &[])?;
        let mut runs = Runs::default();
        // An earlier repair may have kept a run's record and lost its checkpoints.
        let is_held =
            |run: &&Item<Run>| is_whole && run.last.is_none_or(|last| self.checkpoints.contains(&last.id()));
        self.runs.iter().filter(is_held).for_each(|run| runs.note(run));
        store.set_slot(&self.catalog)?;
        store.set_slot(&runs)?;
        store.set_slot(&self.summaries.file_versions)?;
        store.set_slot(&self.summaries.queue)
    }
}

/// Reads every file that the store has seen, as it was read before, and the usual places.
fn read_again(home: &Home, pool: &rayon::ThreadPool) -> Result<()> {
    let mut intake = Intake::new(home, pool, Keep::under(&home.settings))?;
    for (path, entry) in home.store.slot::<Catalog>()?.files {
        let path = home.root.join(path);
        if path.is_file() {
            intake.place(&path, &entry.terms)?;
        }
    }
    intake.usual_places(&Terms::default())?;
    intake.finish().map(drop)
}

/// A sound store is left as it is.
pub(crate) fn repair(access: &Access) -> Result<Repaired> {
    let damage = match access.enter().and_then(|home| verify::verify(&home.store, None)) {
        Ok(_) => return Ok(Repaired { log_was_whole: true, ..Repaired::default() }),
        Err(error) if error.kind() == ErrorKind::Damaged => error.to_string(),
        Err(error) => return Err(error),
    };
    let settings = Settings::read(&access.root)?;
    let salvage = Salvage::begin(
        &access.store_folder(),
        Duration::from_secs(settings.store.wait_seconds),
        &access.events,
    )?;
    let mut lost = Vec::new();
    let is_whole = salvage.is_whole;
    let kept = home::shown_path(&access.root, &salvage.kept);
    let (present, sound) = survivors(&salvage, &mut lost)?;
    let unread = salvage.acknowledged.saturating_sub(sound);
    let mut inventory = Inventory::of(&salvage, &present)?;
    let missing = std::mem::take(&mut inventory.missing);
    let last_run = inventory.runs.iter().rfind(|run| !run.trial).cloned();
    let earlier_runs = inventory.runs.len();

    let store = salvage.into_store(move |record| present.contains(&record.id))?;
    inventory.install(&store, is_whole)?;
    if !is_whole {
        store.put(Gaps { missing: missing.clone() }, Vec::new())?;
    }
    let mut home = Home::with_store(&access.root, settings, store, &access.events);
    home.embedder = access.embedder.clone();
    if !is_whole {
        access.with_runner(&home, |runner| read_again(&home, runner.pool))?;
        last_run.iter().try_for_each(|old| run_again(access, &home, old, &mut lost))?;
    }
    // Only now, so that a repair which is killed leaves the damaged store, and not a sound and empty one.
    home.store.take_over()?;
    let home = access.settle(home)?;
    if !is_whole {
        let gone = missing
            .iter()
            .filter_map(|id| home.store.contains(*id).map(|held| (!held).then_some(id)).transpose())
            .collect::<Result<Vec<_>>>()?;
        if !gone.is_empty() {
            lost.push(format!(
                "{} that others name, such as {}; traces through them end early",
                counted(gone.len(), "record"),
                gone[0].short()
            ));
        }
        if earlier_runs > 0 {
            lost.push(format!(
                "the checkpoints of {}, which can no longer be replayed or compared",
                counted(earlier_runs, "earlier run")
            ));
        }
        lost.push(format!(
            "the log's old chain, with {} unreadable: heads that `verify` printed before no longer check",
            counted(unread, "record")
        ));
    }
    let root = Runs::current(&home.store)?.map(|run| run.root);
    Ok(Repaired { damage: Some(damage), kept: Some(kept), log_was_whole: is_whole, root, lost })
}

/// Redoes the home's last run. The store is worth having without it, so a model that fails is only listed.
fn run_again(access: &Access, home: &Home, old: &Run, lost: &mut Vec<String>) -> Result<()> {
    let new = match access.run_like(home, old) {
        Ok(finished) if finished.is_whole => finished.run,
        Err(error) if error.kind() == ErrorKind::Interrupted => return Err(error),
        other => {
            let cause = other.map_or_else(
                |error| error.to_string(),
                |_| "the chat model has yet to read the history".into(),
            );
            lost.push(format!("the last run ({cause}); `stillhouse distill` computes it again"));
            return Ok(());
        }
    };
    if new.episodes < old.episodes {
        lost.push(format!("{} whose log files are gone", counted(old.episodes - new.episodes, "episode")));
    }
    if new.root != old.root {
        lost.push(format!(
            "the root {}: the episodes or settings differ now, or embeddings were made again on another processor",
            old.root.short()
        ));
    }
    Ok(())
}
