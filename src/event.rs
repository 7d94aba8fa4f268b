//! What long work tells its caller while it runs. The library never prints.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use crate::error::{Error, ErrorKind, Result};

/// Something that a person waiting for a command would want to know.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Event {
    /// A task has advanced. `done` reaches `total` when it ends.
    #[non_exhaustive]
    Progress {
        /// A stage's name, or a few words for other work.
        task: String,
        /// Units finished.
        done: u64,
        /// Units in all.
        total: u64,
    },
    /// Something worth knowing that needs no action.
    Notice(String),
    /// Something that the user should look at.
    Warning(String),
}

/// Where events go, and how the caller says stop.
#[derive(Clone, Default)]
pub(crate) struct Events {
    pub listener: Option<Arc<dyn Fn(Event) + Send + Sync>>,
    pub stop: Arc<AtomicBool>,
}

impl Events {
    pub fn new(listener: impl Fn(Event) + Send + Sync + 'static) -> Self {
        Self { listener: Some(Arc::new(listener)), ..Self::default() }
    }

    /// Fails once the caller has asked to stop.
    pub fn go_on(&self) -> Result<()> {
        if self.stop.load(Ordering::Relaxed) {
            return Err(Error::new(ErrorKind::Interrupted, "stopped on request")
                .with_hint("finished work is kept; call again to resume"));
        }
        Ok(())
    }

    fn send(&self, event: Event) {
        if let Some(listener) = &self.listener {
            listener(event);
        }
    }

    pub fn progress(&self, task: &str, done: u64, total: u64) {
        self.send(Event::Progress { task: task.to_owned(), done, total });
    }

    pub fn notice(&self, message: impl Into<String>) {
        self.send(Event::Notice(message.into()));
    }

    pub fn warn(&self, message: impl Into<String>) {
        self.send(Event::Warning(message.into()));
    }
}
