//! Lets readers in during a long write.
//!
//! sled admits one process. So a thread of the writer's watches for readers, closes sled between two commits, and opens
//! it again once they have left. Meanwhile the writer's other threads wait at their next use of the store.

use std::sync::{Arc, Mutex, PoisonError};
use std::thread::JoinHandle;
use std::time::{Duration, Instant};

use crossbeam_channel::{Receiver, RecvTimeoutError, Sender};

use super::lock::{Lock, LockFile};
use super::state::State;
use crate::error::Result;
use crate::event::Events;

const WATCH_INTERVAL: Duration = Duration::from_millis(20);
const RETRY: Duration = Duration::from_millis(2);
/// For so long, readers that keep coming are served in a row. Then the writer takes its turn among them.
const OPEN_HOUSE: Duration = Duration::from_secs(1);

/// Lends until it is dropped.
pub(super) struct Lender {
    stop: Option<Sender<()>>,
    thread: Option<JoinHandle<()>>,
}

struct Watch {
    opener: LockFile,
    waiters: LockFile,
    events: Events,
    stop: Receiver<()>,
}

impl Watch {
    /// False once the lender is dropped.
    fn sleep(&self, time: Duration) -> bool {
        self.stop.recv_timeout(time) == Err(RecvTimeoutError::Timeout)
    }

    fn lend(&self, state: &mut State) -> Result<()> {
        state.log.db.close()?;
        self.opener.release()?;
        let started = Instant::now();
        while started.elapsed() < OPEN_HOUSE && self.waiters.is_held_by_another()?
            || !self.opener.try_take()?
        {
            self.events.go_on()?;
            std::thread::sleep(RETRY);
        }
        state.log.db.reopen()
    }

    fn run(&self, state: &Mutex<State>) {
        while self.sleep(WATCH_INTERVAL) {
            if !self.waiters.is_held_by_another().unwrap_or(false) {
                continue;
            }
            let mut state = state.lock().unwrap_or_else(PoisonError::into_inner);
            // After a failed write sled may hold more than was acknowledged, and a reader would finish that commit.
            if !state.provisional && state.failure.is_none() {
                state.failure = self.lend(&mut state).err();
            }
        }
    }
}

impl Lender {
    /// Without a thread to spare there is none, and readers wait.
    pub fn start(state: &Arc<Mutex<State>>, lock: &Lock, events: &Events) -> Option<Self> {
        let (stop, stopped) = crossbeam_channel::bounded(0);
        let watch = Watch {
            opener: lock.opener.clone(),
            waiters: lock.waiters().ok()?,
            events: events.clone(),
            stop: stopped,
        };
        let state = Arc::clone(state);
        let thread = std::thread::Builder::new().spawn(move || watch.run(&state)).ok()?;
        Some(Self { stop: Some(stop), thread: Some(thread) })
    }
}

impl Drop for Lender {
    fn drop(&mut self) {
        self.stop = None;
        let _ = self.thread.take().map(JoinHandle::join);
    }
}
