//! The one error type: what went wrong, of which kind, and what to do next.

use std::panic::AssertUnwindSafe;
use std::path::Path;
use std::sync::Arc;

/// The result of anything in this crate that can fail.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// What sort of failure an [`Error`] is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ErrorKind {
    /// An argument, setting or file is not acceptable.
    Invalid,
    /// What was asked for does not exist, or an earlier step has not been taken.
    NotFound,
    /// A proposal no longer fits the home.
    Stale,
    /// Another process holds the store.
    Busy,
    /// The operating system refused a read or a write.
    Io,
    /// A model could not be fetched, loaded or reached.
    Model,
    /// The store is not as it was written.
    Damaged,
    /// The store was written by a later version.
    Unsupported,
    /// The caller asked to stop.
    Interrupted,
    /// A stage of yours failed. [`std::error::Error::source`] gives its own error.
    Stage,
}

/// A failure, with its cause and place in the message and the next step in the hint.
#[derive(Clone, Debug)]
pub struct Error {
    kind: ErrorKind,
    message: String,
    hint: Option<String>,
    /// The wrapper keeps this type unwind safe, which it was before it had a cause.
    cause: Option<Arc<AssertUnwindSafe<StageError>>>,
}

/// Whatever a stage fails with. `?` makes one from any error, and `.into()` from a string.
pub type StageError = Box<dyn std::error::Error + Send + Sync>;

impl std::fmt::Display for Error {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.write_str(&self.message)
    }
}

impl std::error::Error for Error {
    fn source(&self) -> Option<&(dyn std::error::Error + 'static)> {
        self.cause.as_ref().map(|cause| &*cause.0 as _)
    }
}

impl Error {
    /// An error without a hint.
    pub fn new(kind: ErrorKind, message: impl Into<String>) -> Self {
        Self { kind, message: message.into(), hint: None, cause: None }
    }

    /// Sets the next step for the user.
    #[must_use]
    pub fn with_hint(mut self, hint: impl Into<String>) -> Self {
        self.hint = Some(hint.into());
        self
    }

    /// What sort of failure this is.
    pub fn kind(&self) -> ErrorKind {
        self.kind
    }

    /// The next step for the user, where one is known.
    pub fn hint(&self) -> Option<&str> {
        self.hint.as_deref()
    }

    /// The message and the hint in one sentence, for a front that has no place for a hint.
    pub(crate) fn with_next_step(&self) -> String {
        self.hint.as_ref().map_or_else(|| self.message.clone(), |hint| format!("{}; {hint}", self.message))
    }

    /// `place` names the stage and its input. A fault of the store that the stage only passed on stays what it is.
    pub(crate) fn of_stage(place: &str, cause: StageError) -> Self {
        if let Some(own) = cause.downcast_ref::<Self>() {
            return own.clone();
        }
        let error = Self::new(ErrorKind::Stage, format!("{place} failed: {cause}"))
            .with_hint("finished work is kept; mend the stage and run again");
        Self { cause: Some(Arc::new(AssertUnwindSafe(cause))), ..error }
    }

    pub(crate) fn invalid(message: impl Into<String>) -> Self {
        Self::new(ErrorKind::Invalid, message)
    }

    pub(crate) fn not_found(message: impl Into<String>) -> Self {
        Self::new(ErrorKind::NotFound, message)
    }

    pub(crate) fn model(message: impl Into<String>) -> Self {
        Self::new(ErrorKind::Model, message)
    }

    pub(crate) fn damaged(cause: impl std::fmt::Display) -> Self {
        Self::new(ErrorKind::Damaged, format!("the store is damaged: {cause}"))
            .with_hint("run `stillhouse repair`; it keeps a copy of the damaged store")
    }
}

/// Names the action and the file behind an I/O error.
pub(crate) trait At<T> {
    fn at(self, action: &str, path: &Path) -> Result<T>;
}

impl<T> At<T> for std::io::Result<T> {
    fn at(self, action: &str, path: &Path) -> Result<T> {
        self.map_err(|cause| {
            let hint = match cause.kind() {
                std::io::ErrorKind::StorageFull | std::io::ErrorKind::QuotaExceeded => {
                    "free some disk space and run the command again"
                }
                _ => "check the path and its permissions, then run the command again",
            };
            Error::new(ErrorKind::Io, format!("cannot {action} {}: {cause}", path.display())).with_hint(hint)
        })
    }
}
