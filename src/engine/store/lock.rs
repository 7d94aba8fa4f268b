//! One process at a time uses a store; the others wait.

use std::fs::{File, TryLockError};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use crate::disk;
use crate::error::{At, Error, ErrorKind, Result};
use crate::event::Events;

/// Shorter waits than this are not worth a message.
const QUIET_WAIT: Duration = Duration::from_millis(300);

/// Held until dropped. The operating system releases it when a process dies.
pub(crate) struct Lock {
    /// `None` where a read-only folder has no lock file, so that nobody can be writing there.
    _file: Option<File>,
    pub(super) folder: PathBuf,
}

const FILE: &str = "lock";

fn open_for_writing(path: &Path) -> std::io::Result<File> {
    disk::private_file().write(true).create(true).truncate(false).open(path)
}

impl Lock {
    /// Fails where the folder `place`, or the files in it, can only be read.
    pub(super) fn check_writable(place: &Path) -> Result<()> {
        tempfile::tempfile_in(place)
            .and_then(|_| open_for_writing(&place.join(FILE)))
            .map(drop)
            .at("write to", place)
    }

    /// Locks `place`, a folder, whether or not that can be written.
    pub fn acquire(place: &Path, limit: Duration, events: &Events) -> Result<Self> {
        let path = &place.join(FILE);
        let held = |file| Ok(Self { _file: file, folder: place.to_owned() });
        let file = match open_for_writing(path).or_else(|_| File::open(path)) {
            Err(cause) if cause.kind() == std::io::ErrorKind::NotFound => return held(None),
            other => other.at("open", path)?,
        };
        let folder = place.display();
        let started = Instant::now();
        let mut announced = false;
        loop {
            match file.try_lock() {
                Ok(()) => return held(Some(file)),
                Err(TryLockError::Error(cause)) => return Err(cause).at("lock", path),
                Err(TryLockError::WouldBlock) if started.elapsed() >= limit => {
                    let message = format!("another process still holds {folder} after {} s", limit.as_secs());
                    return Err(Error::new(ErrorKind::Busy, message).with_hint(
                        "let it finish, or wait longer with `store.wait_seconds` in stillhouse.toml",
                    ));
                }
                Err(TryLockError::WouldBlock) => {}
            }
            if !announced && started.elapsed() >= QUIET_WAIT {
                events.notice(format!(
                    "waiting up to {} s for another process that is using {folder}",
                    limit.as_secs()
                ));
                announced = true;
            }
            events.go_on()?;
            std::thread::sleep(Duration::from_millis(10));
        }
    }
}
