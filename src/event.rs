//! What long work tells its caller while it runs. The library never prints.

use std::sync::Arc;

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

/// Where events go.
#[derive(Clone, Default)]
pub(crate) struct Events(Option<Arc<dyn Fn(Event) + Send + Sync>>);

impl Events {
    pub fn new(listener: impl Fn(Event) + Send + Sync + 'static) -> Self {
        Self(Some(Arc::new(listener)))
    }

    fn send(&self, event: Event) {
        if let Some(listener) = &self.0 {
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
