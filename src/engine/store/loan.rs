//! Lets readers in during a long write.
//!
//! sled admits one process. So the writer closes it for a reader that asks, and opens it again once that has left.

use std::time::{Duration, Instant};

use super::db::Db;
use super::lock::{Lock, LockFile};
use crate::error::Result;
use crate::event::Events;

const RETRY: Duration = Duration::from_millis(2);
/// For so long, readers that keep coming are served in a row. Then the writer takes its turn among them.
const OPEN_HOUSE: Duration = Duration::from_secs(1);

/// What a writer needs in order to lend.
#[derive(Clone)]
pub(super) struct Loan {
    opener: LockFile,
    waiters: LockFile,
    events: Events,
}

impl Loan {
    pub fn of(lock: &Lock, events: &Events) -> Result<Self> {
        Ok(Self { opener: lock.opener.clone(), waiters: lock.waiters()?, events: events.clone() })
    }

    pub fn is_wanted(&self) -> bool {
        self.waiters.is_held_by_another().unwrap_or(false)
    }

    /// `db` must hold no more than was acknowledged, or the reader would take it for a commit to finish.
    pub fn grant_if_wanted(&self, db: &mut Db) -> Result<()> {
        if !self.is_wanted() {
            return Ok(());
        }
        db.close()?;
        self.opener.release()?;
        let started = Instant::now();
        while started.elapsed() < OPEN_HOUSE && self.is_wanted() || !self.opener.try_take()? {
            self.events.go_on()?;
            std::thread::sleep(RETRY);
        }
        db.reopen()
    }
}
