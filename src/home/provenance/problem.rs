//! One finding of `check`.

use serde::Serialize;

/// A place that is not as enough people approved it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Problem {
    /// Relative to the home.
    pub path: String,
    /// The first line that differs, counted from 1. It is 1 for a file as a whole.
    pub line: usize,
    /// What is wrong, and what to do.
    pub reason: String,
}

impl Problem {
    pub(crate) fn new(path: &str, line: usize, reason: impl Into<String>) -> Self {
        Self { path: path.to_owned(), line, reason: reason.into() }
    }
}
