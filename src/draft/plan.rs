//! What every kind of draft works with, and what it hands back.

use serde::Serialize;

use super::lessons::Library;
use super::writer::Writer;
use crate::error::Result;
use crate::gate::proposal::{Evidence, Proposal};
use crate::gate::queue::Queue;
use crate::home::Home;
use crate::home::documents::FileVersions;

/// The fewest patterns, or skills, that a draft can be drawn from.
pub(crate) const MIN_INPUTS: usize = 3;

/// A lesson that a chat model has weighed, and that no draft was made of.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct SetAside {
    /// The lesson.
    pub text: String,
    /// Why, in a few words.
    pub reason: &'static str,
}

/// What every kind of draft works with.
pub(crate) struct Drafting<'a> {
    pub home: &'a Home,
    pub library: Library<'a>,
    pub writer: &'a dyn Writer,
    pub file_versions: FileVersions,
    pub queue: Queue,
}

/// A draft whose evidence is chosen and whose words are not yet written.
pub(crate) struct Candidate<'a> {
    pub(super) weight: f64,
    pub(super) evidence: Evidence,

    pub(super) write: Box<dyn FnOnce() -> Written + 'a>,
}

/// A proposal and its title; `None` where the writer gave nothing.
pub(crate) type Written = Result<Option<(Proposal, String)>>;

/// The candidates, or what is missing for there to be any.
pub(crate) type Planned<'a> = Result<Result<Vec<Candidate<'a>>, String>>;
