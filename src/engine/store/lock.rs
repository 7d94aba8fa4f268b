//! One process at a time uses a store; the others wait.

use std::fs::{File, TryLockError};
use std::path::Path;
use std::time::{Duration, Instant};

use crate::disk;
use crate::error::{At, Error, ErrorKind, Result};
use crate::event::Events;

/// Shorter waits than this are not worth a message.
const QUIET_WAIT: Duration = Duration::from_millis(300);

/// Held until dropped. The operating system releases it when a process dies.
pub(crate) struct Lock {
    _file: File,
}

impl Lock {
    pub fn acquire(path: &Path, limit: Duration, events: &Events) -> Result<Self> {
        let file =
            disk::private_file().write(true).create(true).truncate(false).open(path).at("open", path)?;
        let folder = path.parent().unwrap_or(path).display();
        let started = Instant::now();
        let mut announced = false;
        loop {
            match file.try_lock() {
                Ok(()) => return Ok(Self { _file: file }),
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
