//! Gets what is sound out of a damaged store, and starts a new generation from it.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::time::Duration;

use super::db::Db;
use super::head::Head;
use super::ledger;
use super::lock::Lock;
use super::log::Log;
use super::open::Store;
use super::segment::{Segment, Tip};
use crate::disk;
use crate::engine::record::{Id, Record};
use crate::error::{At, ErrorKind, Result};
use crate::event::Events;

pub(super) const KEPT_PREFIX: &str = "damaged-";
/// How far past the last known segment to look for more.
const LOOKAHEAD: u32 = 64;

/// The sound parts of a store, under its lock.
pub(crate) struct Salvage {
    lock: Lock,
    store: PathBuf,
    generation: u32,
    /// Where the damaged store has been copied to.
    pub kept: PathBuf,
    segments: Vec<Segment>,
    /// Whether the segments are the whole log, so that the chain and every link still hold.
    pub is_whole: bool,
    ledger: Vec<Record>,
    /// Records that were acknowledged, as far as that is known.
    pub acknowledged: u64,
}

/// Every segment that can be read, from scratch copies: sled's recovery overwrites what it cannot use.
fn read_segments(store: &Path, log: &Path, expected: u32) -> Result<BTreeMap<u32, Segment>> {
    let mut segments = BTreeMap::new();
    // A damaged snapshot or configuration blocks sled, and it can do without both.
    for without_helpers in [false, true] {
        let scratch = store.join("salvage");
        disk::remove_folder(&scratch)?;
        disk::copy_folder(log, &scratch)?;
        for path in disk::list(&scratch)?
            .into_iter()
            .filter(|path| without_helpers && !["db", "blobs"].contains(&disk::file_name(path).as_str()))
        {
            std::fs::remove_file(&path).at("remove", &path)?;
        }
        if let Ok(db) = Db::open(&scratch) {
            let mut number = 0;
            let mut end = expected + LOOKAHEAD;
            while number < end {
                let read = db.require(&Segment::key(number)).and_then(|bytes| Segment::from_bytes(&bytes));
                if let Some(segment) =
                    read.ok().filter(|segment| segment.records.iter().all(|record| record.check().is_ok()))
                {
                    segments.insert(number, segment);
                    end = end.max(number + LOOKAHEAD);
                }
                number += 1;
            }
        }
        disk::remove_folder(&scratch)?;
    }
    Ok(segments)
}

impl Salvage {
    pub fn begin(store: &Path, wait: Duration, events: &Events) -> Result<Self> {
        Lock::check_writable(store)?;
        let lock = Lock::acquire(store, wait, events)?;
        let head = Head::read(store)
            .or_else(|error| if error.kind() == ErrorKind::Damaged { Ok(None) } else { Err(error) })?;
        let numbered = |prefix: &str| -> Result<Vec<u32>> {
            Ok(disk::list(store)?
                .iter()
                .filter_map(|path| disk::file_name(path).strip_prefix(prefix)?.parse().ok())
                .collect())
        };
        // Of two generations without a HEAD, the older is whole: a newer one may never have been finished.
        let source = head.unwrap_or(Head {
            generation: numbered("gen-")?.into_iter().min().unwrap_or(1),
            ..Head::default()
        });
        let folder = source.folder(store);
        let kept =
            store.join(format!("{KEPT_PREFIX}{}", 1 + numbered(KEPT_PREFIX)?.into_iter().max().unwrap_or(0)));
        disk::copy_folder(&folder, &source.folder(&kept))?;
        disk::read_optional(&Head::path(store))?
            .map_or(Ok(()), |bytes| disk::replace(&Head::path(&kept), &bytes))?;

        let (ledger, last_tip) =
            ledger::salvage(&disk::read_optional(&folder.join(ledger::FILE))?.unwrap_or_default());
        let expected = head.map(|head| head.tip).or(last_tip);
        let found = read_segments(store, &folder.join("log"), expected.map_or(0, |tip| tip.segments))?;
        let mut tip = Tip::default();
        let mut reaches = expected.is_none_or(|expected| expected.segments == 0);
        for segment in found.values() {
            tip.advance(segment);
            reaches |= Some(tip) == expected;
        }
        let in_log: HashSet<Id> =
            found.values().flat_map(|segment| &segment.records).map(|record| record.id).collect();
        let is_whole = reaches
            && found.keys().copied().eq(0..tip.segments)
            && found.values().next_back().is_none_or(|last| last.ends_commit)
            && ledger.iter().all(|record| in_log.contains(&record.id));
        let acknowledged = expected.map_or(tip.records, |tip| tip.records);
        Ok(Self {
            lock,
            store: store.to_owned(),
            generation: source.generation,
            kept,
            segments: found.into_values().collect(),
            is_whole,
            ledger,
            acknowledged,
        })
    }

    /// Every sound record. Those that only the ledger still has stand in their place among the others.
    pub fn records(&self) -> Vec<Record> {
        let from_log = || self.segments.iter().flat_map(|segment| &segment.records);
        let in_log: HashSet<Id> = from_log().map(|record| record.id).collect();
        let places: HashMap<Id, usize> =
            self.ledger.iter().enumerate().map(|(at, record)| (record.id, at)).collect();
        let only_in_ledger = |range: std::ops::Range<usize>| {
            self.ledger[range].iter().filter(|record| !in_log.contains(&record.id)).cloned()
        };
        let mut records = Vec::new();
        let mut next = 0;
        for record in from_log() {
            if let Some(at) = places.get(&record.id).filter(|at| **at >= next) {
                records.extend(only_in_ledger(next..*at));
                next = at + 1;
            }
            records.push(record.clone());
        }
        records.extend(only_in_ledger(next..self.ledger.len()));
        records
    }

    /// A store with the whole log as it was, or else with `records`. It replaces the damaged one only
    /// when [`Store::take_over`] is called.
    pub fn into_store(self, records: Vec<Record>) -> Result<Store> {
        let mut log = Log::open(&self.store, Head { generation: self.generation + 1, ..Head::default() })?;
        let segments = if self.is_whole { self.segments } else { Segment::pack(records) };
        segments
            .chunks(super::rewrite::SEGMENTS_PER_COMMIT)
            .try_for_each(|commit| log.append(commit, &BTreeMap::new()))?;
        let store = Store::over(log, self.lock, Events::default());
        store.state().provisional = true;
        Ok(store)
    }
}

impl Store {
    /// Makes the generation that [`Salvage::into_store`] or [`Store::rewrite`] has begun the real one.
    pub fn take_over(&self) -> Result<()> {
        let mut state = self.state();
        state.commit()?;
        state.provisional = false;
        state.log.acknowledge()?;
        state.log.remove_other_generations()
    }

    /// Deletes the copies that repairs have kept in `store`.
    pub fn remove_kept_copies(store: &Path) -> Result<()> {
        let is_copy = |path: &PathBuf| {
            disk::file_name(path).starts_with(KEPT_PREFIX) || disk::file_name(path) == "salvage"
        };
        disk::list(store)?.into_iter().filter(is_copy).try_for_each(|path| disk::remove_folder(&path))
    }
}
