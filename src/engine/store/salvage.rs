//! Gets what is sound out of a damaged store, and starts a new generation from it.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::fs::File;
use std::io::{Read, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};
use std::time::Duration;

use super::db::Db;
use super::head::Head;
use super::ledger;
use super::lock::Lock;
use super::log::{self, Log};
use super::open::{COMMIT_BYTES, Store};
use super::rewrite::SEGMENTS_PER_COMMIT;
use super::segment::{self, Segment, Tip};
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
    segments: Spool,
    /// Whether the segments are the whole log, so that the chain and every link still hold.
    pub is_whole: bool,
    ledger: Vec<Record>,
    only_in_ledger: HashSet<Id>,
    /// Records that were acknowledged, as far as that is known.
    pub acknowledged: u64,
}

/// Packed segments in a file without a name, so that only one at a time is in memory.
struct Spool {
    folder: PathBuf,
    file: File,
    /// Where each starts, and its length, by its number.
    places: BTreeMap<u32, (u64, usize)>,
}

impl Spool {
    fn new(folder: &Path) -> Result<Self> {
        let file = tempfile::tempfile_in(folder).at("write to", folder)?;
        Ok(Self { folder: folder.to_owned(), file, places: BTreeMap::new() })
    }

    fn add(&mut self, number: u32, packed: &[u8]) -> Result<()> {
        let start =
            self.file.seek(SeekFrom::End(0)).and_then(|start| self.file.write_all(packed).map(|()| start));
        self.places.insert(number, (start.at("write to", &self.folder)?, packed.len()));
        Ok(())
    }

    fn all(&self) -> impl Iterator<Item = Result<Segment>> {
        self.places.values().map(|(start, length)| {
            let (mut file, mut packed) = (&self.file, vec![0; *length]);
            file.seek(SeekFrom::Start(*start))
                .and_then(|_| file.read_exact(&mut packed))
                .at("read in", &self.folder)?;
            Segment::from_bytes(&packed)
        })
    }
}

/// Every segment that can be read, from scratch copies: sled's recovery overwrites what it cannot use.
fn read_segments(store: &Path, log: &Path, expected: u32) -> Result<Spool> {
    let mut segments = Spool::new(store)?;
    let is_sound = |packed: &Vec<u8>| {
        Segment::from_bytes(packed)
            .is_ok_and(|segment| segment.records.iter().all(|record| record.check().is_ok()))
    };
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
                if !segments.places.contains_key(&number)
                    && let Some(packed) = db.require(&Segment::key(number)).ok().filter(is_sound)
                {
                    segments.add(number, &packed)?;
                }
                if segments.places.contains_key(&number) {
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
        log::finish_compaction(&folder)?;
        let kept =
            store.join(format!("{KEPT_PREFIX}{}", 1 + numbered(KEPT_PREFIX)?.into_iter().max().unwrap_or(0)));
        disk::copy_folder(&folder, &source.folder(&kept))?;
        disk::read_optional(&Head::path(store))?
            .map_or(Ok(()), |bytes| disk::replace(&Head::path(&kept), &bytes))?;

        let (ledger, last_tip) =
            ledger::salvage(&disk::read_optional(&folder.join(ledger::FILE))?.unwrap_or_default());
        let expected = head.map(|head| head.tip).or(last_tip);
        let found = read_segments(store, &folder.join(log::SLED), expected.map_or(0, |tip| tip.segments))?;
        let mut tip = Tip::default();
        let mut reaches = expected.is_none_or(|expected| expected.segments == 0);
        let mut only_in_ledger: HashSet<Id> = ledger.iter().map(|record| record.id).collect();
        let mut ends_commit = true;
        for segment in found.all() {
            let segment = segment?;
            tip.advance(&segment);
            reaches |= Some(tip) == expected;
            ends_commit = segment.ends_commit;
            segment.records.iter().for_each(|record| _ = only_in_ledger.remove(&record.id));
        }
        let is_whole = reaches
            && found.places.keys().copied().eq(0..tip.segments)
            && ends_commit
            && only_in_ledger.is_empty();
        let acknowledged = expected.map_or(tip.records, |tip| tip.records);
        Ok(Self {
            lock,
            store: store.to_owned(),
            generation: source.generation,
            kept,
            segments: found,
            only_in_ledger,
            is_whole,
            ledger,
            acknowledged,
        })
    }

    /// Calls `visit` with every sound record. Those that only the ledger still has stand in their place among the others.
    pub fn scan(&self, mut visit: impl FnMut(&Record) -> Result<()>) -> Result<()> {
        let places: HashMap<Id, usize> =
            self.ledger.iter().enumerate().map(|(at, record)| (record.id, at)).collect();
        let missed = |range: std::ops::Range<usize>| {
            self.ledger[range].iter().filter(|record| self.only_in_ledger.contains(&record.id))
        };
        let mut next = 0;
        for segment in self.segments.all() {
            for record in &segment?.records {
                if let Some(at) = places.get(&record.id).filter(|at| **at >= next) {
                    missed(next..*at).try_for_each(&mut visit)?;
                    next = at + 1;
                }
                visit(record)?;
            }
        }
        missed(next..self.ledger.len()).try_for_each(visit)
    }

    /// A store with the whole log as it was, or else with the records that `is_kept`. It replaces the damaged one only
    /// when [`Store::take_over`] is called.
    pub fn into_store(self, is_kept: impl Fn(&Record) -> bool) -> Result<Store> {
        let mut log = Log::open(&self.store, Head { generation: self.generation + 1, ..Head::default() })?;
        let mut append = |segments: &[Segment]| log.append(segments, &BTreeMap::new());
        if self.is_whole {
            let mut segments = self.segments.all().peekable();
            while segments.peek().is_some() {
                append(&segments.by_ref().take(SEGMENTS_PER_COMMIT).collect::<Result<Vec<_>>>()?)?;
            }
        } else {
            let mut waiting = Vec::new();
            let mut bytes = 0;
            self.scan(|record| {
                if is_kept(record) {
                    bytes += segment::weight(record);
                    waiting.push(record.clone());
                }
                if bytes >= COMMIT_BYTES {
                    bytes = 0;
                    append(&Segment::pack(std::mem::take(&mut waiting)))?;
                }
                Ok(())
            })?;
            append(&Segment::pack(waiting))?;
        }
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
        state.log.remove_leftovers()
    }

    /// Deletes the copies that repairs have kept in `store`.
    pub fn remove_kept_copies(store: &Path) -> Result<()> {
        let is_copy = |path: &PathBuf| {
            disk::file_name(path).starts_with(KEPT_PREFIX) || disk::file_name(path) == "salvage"
        };
        disk::list(store)?.into_iter().filter(is_copy).try_for_each(|path| disk::remove_folder(&path))
    }
}
