//! What every kind of draft works with, and what it hands back.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Mutex;

use serde::Serialize;

use super::declines::Declines;
use super::lessons::{Lesson, Library};
use super::writer::Writer;
use crate::engine::record::{Id, Item};
use crate::error::Result;
use crate::gate::proposal::{Evidence, Proposal};
use crate::gate::queue::Queue;
use crate::home::Home;
use crate::home::documents::{Document, FileVersions};
use crate::home::layers::Layer;
use crate::model::chat::Use;

/// The fewest patterns, or skills, that a draft can be drawn from.
pub(crate) const MIN_INPUTS: usize = 3;
pub(super) const WRITTEN: &str = "written in your own files";
pub(super) const TURNED_DOWN: &str =
    "what could be proposed was turned down, or ranks below what was, and waits for new evidence";

/// A lesson that no draft was made of.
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
    /// For the layer that is being drafted.
    pub declines: Declines,
    /// The lessons that a person has written down already, by key, each with the place.
    pub written: BTreeMap<Id, String>,
    /// The lessons that code has made no draft of for that reason.
    pub set_aside: Mutex<Vec<SetAside>>,
}

impl Drafting<'_> {
    /// The keys of the patterns behind `files`.
    pub(super) fn cited_by(&self, files: &[Item<Document>]) -> Result<BTreeSet<Id>> {
        self.queue.keys_of_lines(&self.home.store, files.iter().flat_map(|file| &file.lines))
    }

    /// Those of `lessons` that do not stand in `layer`. Each idea is to have one place in the prompt.
    pub(super) fn outside(&self, layer: Layer, mut lessons: Vec<Lesson>) -> Result<Vec<Lesson>> {
        let placed = self.cited_by(&self.file_versions.layer(&self.home.store, layer)?)?;
        lessons.retain(|lesson| !placed.contains(&lesson.key));
        Ok(lessons)
    }

    /// The note for a layer whose evidence makes no draft, given what it `lacks`.
    pub(super) fn nothing_to_quote(&self, lacks: &str) -> String {
        if self.declines.held_back() > 0 {
            return TURNED_DOWN.to_owned();
        }
        let way = if self.home.settings.chat_for(Use::Draft).is_some() {
            "add \"extract\" to chat.stages to have the chat model read the history for such lessons"
        } else {
            "a chat model can find and word such lessons; `stillhouse init --chat NAME` sets one up"
        };
        format!("{lacks}. `stillhouse distill` brings in more patterns, and {way}")
    }
}

/// A draft whose evidence is chosen and whose words are not yet written.
pub(crate) struct Candidate<'a> {
    pub(super) weight: f64,
    pub(super) evidence: Evidence,
    /// The operator asked for it, so it is not passed over because something else was turned down.
    pub(super) from_operator: bool,
    pub(super) write: Box<dyn FnOnce() -> Written + 'a>,
}

/// A proposal and its title; `None` where the writer gave nothing.
pub(crate) type Written = Result<Option<(Proposal, String)>>;

/// The candidates, or what is missing for there to be any.
pub(crate) type Planned<'a> = Result<Result<Vec<Candidate<'a>>, String>>;
