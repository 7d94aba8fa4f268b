//! One process at a time writes to a store, and one at a time has sled open.
//!
//! Mostly that is the same process. But a writer [lends](super::loan) sled to a reader that asks for it.

use std::fs::{File, TryLockError};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, Instant};

use crate::disk;
use crate::error::{At, Error, ErrorKind, Result};
use crate::event::Events;

/// Shorter waits than this are not worth a message.
const QUIET_WAIT: Duration = Duration::from_millis(700);
/// A reader waits this long for a short command to end, before it asks to borrow.
const PATIENCE: Duration = Duration::from_millis(100);
const RETRY: Duration = Duration::from_millis(5);

pub(super) const WRITER: &str = "lock";
const OPENER: &str = "open.lock";
/// Each reader that wants to borrow holds it shared.
const WAITERS: &str = "wait.lock";

/// A file that is only there to be locked. The operating system releases it when a process dies.
#[derive(Clone)]
pub(super) struct LockFile {
    /// `None` where a read-only folder has no such file, so that nobody can be holding it.
    file: Option<Arc<File>>,
    path: PathBuf,
}

fn open_for_writing(path: &Path) -> std::io::Result<File> {
    disk::private_file().write(true).create(true).truncate(false).open(path)
}

impl LockFile {
    fn open(folder: &Path, name: &str) -> Result<Self> {
        let path = folder.join(name);
        let file = match open_for_writing(&path).or_else(|_| File::open(&path)) {
            Err(cause) if cause.kind() == std::io::ErrorKind::NotFound => None,
            other => Some(Arc::new(other.at("open", &path)?)),
        };
        Ok(Self { file, path })
    }

    fn attempt(&self, lock: fn(&File) -> Result<(), TryLockError>) -> Result<bool> {
        match self.file.as_deref().map_or(Ok(()), lock) {
            Ok(()) => Ok(true),
            Err(TryLockError::WouldBlock) => Ok(false),
            Err(TryLockError::Error(cause)) => Err(cause).at("lock", &self.path),
        }
    }

    pub fn try_take(&self) -> Result<bool> {
        self.attempt(File::try_lock)
    }

    pub fn release(&self) -> Result<()> {
        self.file.as_deref().map_or(Ok(()), File::unlock).at("unlock", &self.path)
    }

    pub fn is_held_by_another(&self) -> Result<bool> {
        if self.try_take()? { self.release().map(|()| false) } else { Ok(true) }
    }
}

/// One wait for a folder, however many locks that takes.
struct Wait<'a> {
    folder: &'a Path,
    limit: Duration,
    events: &'a Events,
    started: Instant,
    is_announced: bool,
}

impl<'a> Wait<'a> {
    fn new(folder: &'a Path, limit: Duration, events: &'a Events) -> Self {
        Self { folder, limit, events, started: Instant::now(), is_announced: false }
    }

    /// Sleeps before the next attempt, or fails once the time is up.
    fn pause(&mut self) -> Result<()> {
        let (folder, seconds) = (self.folder.display(), self.limit.as_secs());
        if self.started.elapsed() >= self.limit {
            return Err(Error::new(
                ErrorKind::Busy,
                format!("another process still holds {folder} after {seconds} s"),
            )
            .with_hint("let it finish, or wait longer with `store.wait_seconds` in stillhouse.toml"));
        }
        if !self.is_announced && self.started.elapsed() >= QUIET_WAIT {
            self.events
                .notice(format!("waiting up to {seconds} s for another process that is using {folder}"));
            self.is_announced = true;
        }
        self.events.go_on()?;
        std::thread::sleep(RETRY);
        Ok(())
    }

    fn take(&mut self, name: &str) -> Result<LockFile> {
        let file = LockFile::open(self.folder, name)?;
        while !file.try_take()? {
            self.pause()?;
        }
        Ok(file)
    }
}

/// Held until dropped.
pub(crate) struct Lock {
    /// Declared first, so that the next writer finds it free.
    pub(super) opener: LockFile,
    /// `None` for a reader that has borrowed.
    writer: Option<LockFile>,
    pub(super) folder: PathBuf,
}

impl Lock {
    /// Fails where the folder `place`, or the files in it, can only be read.
    pub(super) fn check_writable(place: &Path) -> Result<()> {
        tempfile::tempfile_in(place)
            .and_then(|_| open_for_writing(&place.join(WRITER)))
            .map(drop)
            .at("write to", place)
    }

    /// Locks `place`, a folder, whether or not that can be written.
    pub fn acquire(place: &Path, limit: Duration, events: &Events) -> Result<Self> {
        let mut wait = Wait::new(place, limit, events);
        let writer = Some(wait.take(WRITER)?);
        Ok(Self { opener: wait.take(OPENER)?, writer, folder: place.to_owned() })
    }

    /// As [`Lock::acquire`] where nobody else writes. Otherwise it borrows.
    pub(super) fn acquire_to_read(place: &Path, limit: Duration, events: &Events) -> Result<Self> {
        let mut wait = Wait::new(place, limit.max(QUIET_WAIT), events);
        let [writer, opener, waiters] = [WRITER, OPENER, WAITERS].map(|name| LockFile::open(place, name));
        let (writer, opener, waiters) = (writer?, opener?, waiters?);
        let mut has_asked = false;
        loop {
            if writer.try_take()? {
                drop(waiters);
                return Ok(Self {
                    opener: wait.take(OPENER)?,
                    writer: Some(writer),
                    folder: place.to_owned(),
                });
            }
            if wait.started.elapsed() >= PATIENCE {
                has_asked = has_asked || waiters.attempt(File::try_lock_shared)?;
                if opener.try_take()? {
                    return Ok(Self { opener, writer: None, folder: place.to_owned() });
                }
            }
            wait.pause()?;
        }
    }

    pub(super) fn is_borrowed(&self) -> bool {
        self.writer.is_none()
    }

    pub(super) fn waiters(&self) -> Result<LockFile> {
        LockFile::open(&self.folder, WAITERS)
    }
}
