//! sled behind guards; the only module that names it.
//!
//! sled can return wrong bytes, panic on a damaged file and acknowledge what is not yet on the disk.
//! Here every value carries a checksum, a panic becomes an error, and a write is synced.

use std::cell::Cell;
use std::collections::BTreeSet;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use crate::disk;
use crate::engine::record::Id;
use crate::error::{At, Error, ErrorKind, Result};

const CHECKSUM_BYTES: usize = 16;
/// sled holds several times this in memory.
const CACHE_BYTES: u64 = 12 << 20;
/// sled takes a snapshot only when it opens, and then reads all that was written since the last one.
/// So a long run opens it again now and then, or the next small command would pay.
const REOPEN_BYTES: u64 = 96 << 20;
/// sled's own lock outlives the last handle by a moment.
const LOCK_WAIT: Duration = Duration::from_secs(10);
/// sled splits a page that has more.
const PAGE_KEYS: usize = 16;
/// A disk takes little longer over several syncs than over one.
const SYNCS_AT_ONCE: usize = 8;

pub(super) struct Db {
    /// `None` while it is closed.
    tree: Option<sled::Db>,
    written_since_open: u64,
    folder: PathBuf,
    synced_blobs: BTreeSet<PathBuf>,
}

/// Changes that are applied together or not at all.
#[derive(Default)]
pub(super) struct Batch {
    changes: sled::Batch,
    inserted: BTreeSet<Vec<u8>>,
    pub bytes: u64,
}

impl Batch {
    pub fn insert(&mut self, key: &[u8], value: &[u8]) {
        self.bytes += value.len() as u64;
        self.inserted.insert(key.to_vec());
        self.changes.insert(key, [&checksum(key, value), value].concat());
    }

    pub fn remove(&mut self, key: &[u8]) {
        self.changes.remove(key);
    }
}

fn checksum(key: &[u8], value: &[u8]) -> Vec<u8> {
    Id::derive("value", &[key, value]).as_bytes()[..CHECKSUM_BYTES].to_vec()
}

/// Enters each of `keys` that is new with an empty value, in order.
///
/// sled writes a page again, with all its values, whenever it splits that page or has changed it ten times. Large values under
/// new keys would so be written about four times. This way the pages split while they are tiny, into pages of eight keys, and
/// each value is written once. After a crash the empty values are under keys that nothing names.
fn make_room(tree: &sled::Db, keys: &BTreeSet<Vec<u8>>) -> sled::Result<()> {
    keys.iter()
        .filter(|_| keys.len() > PAGE_KEYS)
        .try_for_each(|key| tree.compare_and_swap(key, None::<&[u8]>, Some(&[][..])).map(drop))
}

impl Db {
    /// The caller holds the store's lock.
    pub fn open(folder: &Path) -> Result<Self> {
        for path in disk::list(folder)? {
            // Left by a process that died while opening; sled refuses to start beside one.
            if path.extension().is_some_and(|extension| extension == "generating") {
                std::fs::remove_file(&path).at("remove", &path)?;
            }
        }
        let config = || sled::Config::new().path(folder).cache_capacity(CACHE_BYTES).flush_every_ms(None);
        let deadline = Instant::now() + LOCK_WAIT;
        let tree = guarded(folder, || {
            loop {
                match config().open() {
                    Err(sled::Error::Io(cause))
                        if cause.to_string().contains("could not acquire lock")
                            && Instant::now() < deadline =>
                    {
                        std::thread::sleep(Duration::from_millis(2));
                    }
                    other => return other,
                }
            }
        })?;
        let synced_blobs = disk::list(&folder.join("blobs"))?.into_iter().collect();
        Ok(Self { tree: Some(tree), written_since_open: 0, folder: folder.to_owned(), synced_blobs })
    }

    /// Returns once sled's own threads have let go of the files too. Until then they may yet delete one by its path.
    pub fn close(&mut self) -> Result<()> {
        self.tree = None;
        let path = self.folder.join("db");
        let file = std::fs::File::open(&path).at("open", &path)?;
        let deadline = Instant::now() + LOCK_WAIT;
        while file.try_lock().is_err() {
            if Instant::now() > deadline {
                return Err(std::io::Error::from(std::io::ErrorKind::TimedOut)).at("close", &path);
            }
            std::thread::sleep(Duration::from_millis(1));
        }
        Ok(())
    }

    pub fn reopen(&mut self) -> Result<()> {
        self.tree = None;
        *self = Self::open(&self.folder)?;
        Ok(())
    }

    /// What its files take, of which much may be waste.
    pub fn bytes_on_disk(&self) -> u64 {
        let files = self.synced_blobs.iter().cloned().chain([self.folder.join("db")]);
        files.filter_map(|file| file.metadata().ok()).map(|file| file.len()).sum()
    }

    fn tree(&self) -> Result<&sled::Db> {
        self.tree.as_ref().ok_or_else(|| {
            Error::new(ErrorKind::Io, "the event log is closed").with_hint("run the command again")
        })
    }

    pub fn get(&self, key: &[u8]) -> Result<Option<Vec<u8>>> {
        let tree = self.tree()?;
        let Some(stored) = guarded(&self.folder, || tree.get(key))? else { return Ok(None) };
        match stored.split_at_checked(CHECKSUM_BYTES) {
            Some((sum, value)) if sum == checksum(key, value) => Ok(Some(value.to_vec())),
            _ => Err(Error::damaged(format!("the value under key {} fails its checksum", hex::encode(key)))),
        }
    }

    /// A value that the store's own bookkeeping says is there.
    pub fn require(&self, key: &[u8]) -> Result<Vec<u8>> {
        self.get(key)?
            .ok_or_else(|| Error::damaged(format!("the value under key {} is missing", hex::encode(key))))
    }

    /// Returns once the batch is on the disk.
    pub fn apply(&mut self, batch: Batch) -> Result<()> {
        if self.written_since_open > REOPEN_BYTES {
            self.reopen()?;
        }
        self.written_since_open += batch.bytes;
        let tree = self.tree()?;
        guarded(&self.folder, || {
            make_room(tree, &batch.inserted)?;
            tree.apply_batch(batch.changes)?;
            tree.flush()
        })?;
        // sled moves any large page to a file of its own, and syncs neither that nor its main file.
        let blobs = self.folder.join("blobs");
        let present: BTreeSet<_> = disk::list(&blobs)?.into_iter().collect();
        let unsynced: Vec<_> = present.difference(&self.synced_blobs).collect();
        let sync = |blobs: &[&PathBuf]| {
            blobs.iter().try_for_each(|blob| {
                disk::sync(blob).or_else(|error| if blob.exists() { Err(error) } else { Ok(()) })
            })
        };
        std::thread::scope(|scope| {
            let shares = unsynced.chunks(unsynced.len().div_ceil(SYNCS_AT_ONCE).max(1));
            let threads: Vec<_> = shares.map(|share| scope.spawn(|| sync(share))).collect();
            threads
                .into_iter()
                .try_for_each(|thread| thread.join().unwrap_or_else(|panic| resume_unwind(panic)))
        })?;
        if present != self.synced_blobs {
            disk::sync(&blobs)?;
        }
        self.synced_blobs = present;
        disk::sync(&self.folder.join("db"))
    }
}

thread_local! {
    static IN_ENGINE: Cell<bool> = const { Cell::new(false) };
}

/// For a panic hook: whether this is a panic of sled's, which is reported as damage.
pub(crate) fn is_engine_panic(panic: &std::panic::PanicHookInfo) -> bool {
    IN_ENGINE.get() || panic.location().is_some_and(|place| place.file().contains("sled-"))
}

fn guarded<T>(folder: &Path, call: impl FnOnce() -> sled::Result<T>) -> Result<T> {
    use std::io::ErrorKind::{InvalidData, InvalidInput, NotFound, UnexpectedEof};
    IN_ENGINE.set(true);
    let outcome = catch_unwind(AssertUnwindSafe(call));
    IN_ENGINE.set(false);
    match outcome {
        Ok(Ok(value)) => Ok(value),
        Ok(Err(sled::Error::Io(cause)))
            if !matches!(cause.kind(), InvalidData | InvalidInput | NotFound | UnexpectedEof) =>
        {
            Err(cause).at("use the event log in", folder)
        }
        Ok(Err(cause)) => Err(Error::damaged(format!("the event log cannot be read ({cause})"))),
        Err(_) => Err(Error::damaged("the event log cannot be read (the storage engine gave up on it)")),
    }
}
