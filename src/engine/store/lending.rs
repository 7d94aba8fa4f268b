//! The thread that grants a [`Loan`] while the writer is busy elsewhere. The writer's other threads then wait at their
//! next use of the store.

use std::sync::{Arc, Mutex, PoisonError};
use std::thread::JoinHandle;
use std::time::Duration;

use crossbeam_channel::{Receiver, RecvTimeoutError, Sender};

use super::loan::Loan;
use super::state::State;

const WATCH_INTERVAL: Duration = Duration::from_millis(20);

/// Lends until it is dropped.
pub(super) struct Lender {
    stop: Option<Sender<()>>,
    thread: Option<JoinHandle<()>>,
}

fn watch(state: &Mutex<State>, loan: &Loan, stop: &Receiver<()>) {
    while stop.recv_timeout(WATCH_INTERVAL) == Err(RecvTimeoutError::Timeout) {
        if loan.is_wanted() {
            let mut state = state.lock().unwrap_or_else(PoisonError::into_inner);
            if state.failure.is_none() {
                state.failure = state.log.lend_if_wanted().err();
            }
        }
    }
}

impl Lender {
    /// Without a thread to spare there is none, and readers get in only at a commit.
    pub fn start(state: Arc<Mutex<State>>, loan: Loan) -> Option<Self> {
        let (stop, stopped) = crossbeam_channel::bounded(0);
        let thread = std::thread::Builder::new().spawn(move || watch(&state, &loan, &stopped)).ok()?;
        Some(Self { stop: Some(stop), thread: Some(thread) })
    }
}

impl Drop for Lender {
    fn drop(&mut self) {
        self.stop = None;
        let _ = self.thread.take().map(JoinHandle::join);
    }
}
