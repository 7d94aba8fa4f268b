//! Copies the values in use into fresh sled files, since sled gives back little of what it has replaced.
//!
//! Every value stays byte for byte, and so do the ledger, `HEAD` and the generation.

use super::db::{Batch, Db};
use super::log::{self, COMPACTED, REPLACED, SLED};
use super::open::Store;
use crate::disk;
use crate::error::{At, ErrorKind, Result};

/// What sled's files took after the last compaction.
const RESULT_HINT: &str = "compacted";
/// A store up to this size is copied in a moment, so it is kept tighter.
const SMALL_BYTES: u64 = 16 << 20;
const BATCH_BYTES: u64 = 8 << 20;

impl Store {
    /// The bytes in use, if the files take so much more that a copy is worth its time. Between two copies the files
    /// grow by a quarter, so all copying takes a bounded multiple of the time that the writes took.
    fn worth_copying(&self) -> Result<Option<u64>> {
        let last: u64 = self.hint(RESULT_HINT).unwrap_or(0);
        let state = self.sound_state()?;
        let (live, taken) = (state.log.live_bytes()?, state.log.db.bytes_on_disk());
        let allowed = if live <= SMALL_BYTES { live + live / 2 } else { 3 * live };
        Ok((taken > allowed.max(last + last / 4)).then_some(live))
    }

    /// It takes the state for one value at a time, so readers can borrow meanwhile.
    pub(super) fn compact(&mut self) -> Result<()> {
        let (folder, keys) = {
            let state = self.sound_state()?;
            (state.log.folder(), state.log.keys())
        };
        let [sled, compacted, replaced] = [SLED, COMPACTED, REPLACED].map(|name| folder.join(name));
        let mut copy = Db::open(&compacted)?;
        let mut batch = Batch::default();
        for key in keys {
            batch.insert(&key, &self.sound_state()?.log.db.require(&key)?);
            if batch.bytes >= BATCH_BYTES {
                copy.apply(std::mem::take(&mut batch))?;
            }
        }
        copy.apply(batch)?;
        copy.close()?;
        disk::list(&compacted)?.iter().chain([&compacted]).try_for_each(|path| disk::sync(path))?;

        let mut state = self.sound_state()?;
        let mut swap = || {
            state.log.db.close()?;
            std::fs::rename(&sled, &replaced).at("rename", &sled)?;
            log::finish_compaction(&folder)?;
            state.log.db.reopen()
        };
        swap().inspect_err(|error| state.failure = Some(error.clone()))?;
        let taken = state.log.db.bytes_on_disk();
        drop(state);
        self.leave_hint(RESULT_HINT, &taken);
        Ok(())
    }

    /// Only after a commit. The work is kept by then, so a failure is no more than a warning.
    pub fn compact_if_wasteful(&mut self) {
        let mut state = self.state();
        if !std::mem::take(&mut state.has_committed) || state.provisional || state.failure.is_some() {
            return;
        }
        let folder = state.log.folder();
        drop(state);
        let outcome = self.worth_copying().and_then(|live| match live {
            Some(live) if log::require_space(&folder, live).is_ok() => self.compact(),
            _ => Ok(()),
        });
        let cleaned = self.sound_state().and_then(|state| state.log.remove_leftovers());
        if let Err(error) = outcome.and(cleaned)
            && error.kind() != ErrorKind::Interrupted
        {
            self.events.warn(format!("the store was not compacted: {}", error.with_next_step()));
        }
    }
}
