//! The committed part of a store: segments, their index, slots, and the ledger beside them.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::cache::Cache;
use super::db::{Batch, Db};
use super::head::Head;
use super::index::{self, Pages, Role, Table};
use super::ledger;
use super::loan::Loan;
use super::segment::{self, Segment, Tip};
use crate::engine::record::codec;
use crate::error::{At, Error, ErrorKind, Result};

const MANIFEST_KEY: &[u8] = b"manifest";
/// How many segments have been weighed, and their bytes. An earlier release has appended without weighing.
const WEIGHT_KEY: &[u8] = b"weight";
/// The folder of sled's files, and those of a compaction: the copy that it makes, and what that has replaced.
pub(super) const SLED: &str = "log";
pub(super) const COMPACTED: &str = "log.new";
pub(super) const REPLACED: &str = "log.old";

/// sled can hang or tear a batch on a full disk, so a write needs this much room beyond its own size.
const SPARE_BYTES: u64 = 8 << 20;

/// Says what else is in sled. It is rewritten in the batch of every commit.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(super) struct Manifest {
    commits: u64,
    pub tip: Tip,
    pub tables: Vec<Table>,
    /// The commit that last wrote each slot.
    pub slots: BTreeMap<String, u64>,
}

pub(super) struct Log {
    store: PathBuf,
    pub db: Db,
    pub head: Head,
    pub manifest: Manifest,
    /// `None` for a generation that was begun in this process, in which a reader has no business yet.
    pub loan: Option<Loan>,
    segments: Cache<u32, Arc<Segment>>,
    pages: Pages,
}

fn slot_key(name: &str, commit: u64) -> Vec<u8> {
    [b"v", name.as_bytes(), &commit.to_be_bytes()].concat()
}

fn weighed(segment: Segment) -> (Arc<Segment>, usize) {
    let size = segment.records.iter().map(segment::weight).sum();
    (Arc::new(segment), size)
}

pub(super) fn require_space(store: &Path, bytes: u64) -> Result<()> {
    let free = fs4::available_space(store).at("measure the free space at", store)?;
    let needed = 2 * bytes + SPARE_BYTES;
    if free >= needed {
        return Ok(());
    }
    let message = format!(
        "the disk that holds {} is full: {} MiB free, {} MiB needed",
        store.display(),
        free >> 20,
        needed >> 20
    );
    Err(Error::new(ErrorKind::Io, message)
        .with_hint("free some disk space and run the command again; nothing was lost"))
}

/// Finishes a compaction that was killed between its two renames. Its copy was whole before the first.
pub(super) fn finish_compaction(generation: &Path) -> Result<()> {
    let [sled, compacted, replaced] = [SLED, COMPACTED, REPLACED].map(|name| generation.join(name));
    if !sled.exists() && compacted.is_dir() && replaced.is_dir() {
        std::fs::rename(&compacted, &sled).at("rename", &compacted)?;
        crate::disk::sync(generation)?;
    }
    Ok(())
}

impl Log {
    /// Opens the generation that `head` names, and finishes a commit that was interrupted.
    pub fn open(store: &Path, head: Head) -> Result<Self> {
        let folder = head.folder(store);
        finish_compaction(&folder)?;
        let ledger_bytes = std::fs::metadata(folder.join(ledger::FILE)).map_or(0, |file| file.len());
        if ledger_bytes < head.ledger_bytes {
            return Err(Error::damaged("the ledger is shorter than what was acknowledged"));
        }
        if head.commits > 0 && !folder.join(SLED).join("db").is_file() {
            return Err(Error::damaged("the event log's file is missing"));
        }
        if head.commits == 0 {
            // Nothing was acknowledged, and sled may have died halfway through creating itself.
            crate::disk::remove_folder(&folder)?;
        }
        require_space(store, 0)?;
        let db = Db::open(&folder.join(SLED))?;
        let manifest: Manifest =
            db.get(MANIFEST_KEY)?.map_or(Ok(Manifest::default()), |bytes| codec::unpack(&bytes))?;
        if manifest.commits < head.commits {
            let has = manifest.commits;
            let needs = head.commits;
            return Err(Error::damaged(format!(
                "the event log holds {has} of the {needs} commits that were acknowledged"
            )));
        }
        let mut log = Self {
            store: store.to_owned(),
            db,
            head,
            manifest,
            loan: None,
            segments: Cache::new(32 << 20),
            pages: Pages::new(),
        };
        let mut tip = head.tip;
        let mut lines = Vec::new();
        for number in tip.segments..log.manifest.tip.segments {
            let segment = log.segment(number)?;
            tip.advance(&segment);
            ledger::render(&segment, &tip, &mut lines)?;
        }
        if tip != log.manifest.tip {
            return Err(Error::damaged("the event log does not lead to the acknowledged head"));
        }
        if log.manifest.commits > head.commits {
            log.db.apply(Batch::default())?;
            log.append_ledger(&lines)?;
            log.acknowledge()?;
        }
        Ok(log)
    }

    /// Starts the generation after this one. It becomes the store's when it is acknowledged.
    pub fn successor(&self) -> Result<Self> {
        Self::open(&self.store, Head { generation: self.head.generation + 1, ..Head::default() })
    }

    /// Removes what a new generation or a compaction has replaced, and any that was never finished.
    pub fn remove_leftovers(&self) -> Result<()> {
        let is_other = |path: &PathBuf| {
            crate::disk::file_name(path).starts_with("gen-") && *path != self.head.folder(&self.store)
        };
        crate::disk::list(&self.store)?
            .into_iter()
            .filter(is_other)
            .chain([COMPACTED, REPLACED].map(|name| self.folder().join(name)))
            .try_for_each(|path| crate::disk::remove_folder(&path))
    }

    pub fn lend_if_wanted(&mut self) -> Result<()> {
        self.loan.as_ref().map_or(Ok(()), |loan| loan.grant_if_wanted(&mut self.db))
    }

    pub fn folder(&self) -> PathBuf {
        self.head.folder(&self.store)
    }

    pub fn ledger_path(&self) -> PathBuf {
        self.folder().join(ledger::FILE)
    }

    pub fn segment(&mut self, number: u32) -> Result<Arc<Segment>> {
        let load = || Segment::from_bytes(&self.db.require(&Segment::key(number))?).map(weighed);
        self.segments.get(number, load).cloned()
    }

    /// The bytes of a segment that is not in the cache, for the caller to unpack at leisure and [`Self::keep`].
    pub fn packed_segment(&self, number: u32) -> Result<Option<Vec<u8>>> {
        (!self.segments.has(&number)).then(|| self.db.require(&Segment::key(number))).transpose()
    }

    pub fn keep(&mut self, number: u32, segment: Segment) -> Result<Arc<Segment>> {
        self.segments.get(number, || Ok(weighed(segment))).cloned()
    }

    pub fn forget_segments(&mut self) {
        self.segments.clear();
    }

    pub fn segments_with(&mut self, role: Role, leading_bits: (u64, u64)) -> Result<Vec<u32>> {
        self.pages.segments(&self.db, &self.manifest.tables, role, leading_bits)
    }

    pub fn slot(&self, name: &str) -> Result<Option<Vec<u8>>> {
        let read = |commit: &u64| segment::decompress(&self.db.require(&slot_key(name, *commit))?);
        self.manifest.slots.get(name).map(read).transpose()
    }

    fn segment_bytes(&self) -> Result<u64> {
        let (weighed, bytes) = self.db.get(WEIGHT_KEY)?.map_or(Ok((0, 0)), |value| codec::unpack(&value))?;
        (weighed..self.manifest.tip.segments).try_fold(bytes, |bytes: u64, number| {
            Ok(bytes + self.db.require(&Segment::key(number))?.len() as u64)
        })
    }

    /// About what the values in use take.
    pub fn live_bytes(&self) -> Result<u64> {
        let mut bytes = self.segment_bytes()? + self.manifest.tables.iter().map(Table::bytes).sum::<u64>();
        for (name, commit) in &self.manifest.slots {
            bytes += self.db.require(&slot_key(name, *commit))?.len() as u64;
        }
        Ok(bytes)
    }

    /// Every key in use after a commit of this release, in order.
    pub fn keys(&self) -> Vec<Vec<u8>> {
        let Manifest { tip, tables, slots, .. } = &self.manifest;
        let mut keys = vec![MANIFEST_KEY.to_vec(), WEIGHT_KEY.to_vec()];
        keys.extend((0..tip.segments).map(Segment::key).chain(tables.iter().flat_map(Table::keys)));
        keys.extend(slots.iter().map(|(name, commit)| slot_key(name, *commit)));
        keys.sort();
        keys
    }

    /// Writes one commit to sled and the ledger. It counts as done once acknowledged.
    pub fn append(&mut self, segments: &[Segment], slots: &BTreeMap<String, Vec<u8>>) -> Result<()> {
        let mut next = self.manifest.clone();
        next.commits += 1;
        let mut batch = Batch::default();
        let mut postings = Vec::new();
        let mut lines = Vec::new();
        for (segment, bytes) in segments.iter().zip(Segment::all_to_bytes(segments)?) {
            batch.insert(&Segment::key(next.tip.segments), &bytes);
            postings.extend(index::postings(next.tip.segments, segment));
            next.tip.advance(segment);
            ledger::render(segment, &next.tip, &mut lines)?;
        }
        // A large commit takes too long for a reader to wait for all of it.
        self.lend_if_wanted()?;
        batch.insert(WEIGHT_KEY, &codec::pack(&(next.tip.segments, self.segment_bytes()? + batch.bytes))?);
        if !postings.is_empty() {
            index::add(&self.db, &mut batch, &mut next.tables, next.commits, postings)?;
        }
        for (name, value) in slots {
            batch.insert(&slot_key(name, next.commits), &segment::compress(value)?);
            if let Some(old) = next.slots.insert(name.clone(), next.commits) {
                batch.remove(&slot_key(name, old));
            }
        }
        batch.insert(MANIFEST_KEY, &codec::pack(&next)?);
        require_space(&self.store, batch.bytes + lines.len() as u64)?;
        self.lend_if_wanted()?;
        self.db.apply(batch)?;
        self.manifest = next;
        self.append_ledger(&lines)
    }

    fn append_ledger(&mut self, lines: &[u8]) -> Result<()> {
        if !lines.is_empty() {
            ledger::write_at(&self.ledger_path(), self.head.ledger_bytes, lines)?;
        }
        if self.head.commits == 0 {
            let folder = self.head.folder(&self.store);
            crate::disk::sync(&folder.join(SLED))?;
            crate::disk::sync(&folder)?;
        }
        let ledger_bytes = self.head.ledger_bytes + lines.len() as u64;
        self.head =
            Head { commits: self.manifest.commits, tip: self.manifest.tip, ledger_bytes, ..self.head };
        Ok(())
    }

    pub fn acknowledge(&self) -> Result<()> {
        self.head.write(&self.store)
    }
}
