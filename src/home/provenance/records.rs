//! What the files of a change hold. `docs/teams.md` describes them, and they are promised as the store is.

use serde::{Deserialize, Serialize};

use super::files;
use super::policy::Quorum;
use crate::engine::record::Id;
use crate::home::documents::Author;
use crate::home::layers::Layer;
use crate::text::phrasing;
use crate::time::Time;

pub(crate) const FORMAT: u32 = 1;
/// Stands where a purge has taken words out.
pub(crate) const STRUCK: &str = "[purged]";

/// What people sign. Its hash is the change's id.
///
/// It names text by hash alone, file names too, so that a purge can strike words from the folder and leave every
/// signature valid.
#[derive(Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Statement {
    pub format: u32,
    /// Drawn at random with the folder, so that a signature is worth nothing in another home.
    pub home: Id,
    #[serde(serialize_with = "Time::write_exactly", deserialize_with = "Time::read_exactly")]
    pub proposed: Time,
    /// Its id in the store that proposed it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub proposal: Option<Id>,
    /// The changes and proposals that it is an edit of. They no longer wait.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub replaces: Vec<Id>,
    pub files: Vec<Effect>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub policy: Option<NewPolicy>,
}

/// A layer file, as a statement names it. The layer is part of the name, since it decides the quorum.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Place(pub(super) Layer, Id);

impl Place {
    pub fn of(path: &str) -> Option<Self> {
        Some(Self(Layer::of(path)?, files::hash(path)))
    }
}

/// What a change does to one layer file.
#[derive(Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Effect {
    pub layer: Layer,
    pub path: Id,
    /// `None` where there is no such file.
    pub before: Option<Id>,
    pub after: Option<Id>,
    /// The changes that wrote the file last. A text can recur and a change cannot, so no signature fits twice.
    pub follows: Vec<Id>,
}

impl Effect {
    pub fn new(Place(layer, path): Place, before: Option<Id>, after: Option<Id>, follows: Vec<Id>) -> Self {
        Self { layer, path, before, after, follows }
    }

    pub fn place(&self) -> Place {
        Place(self.layer, self.path)
    }
}

/// Another list of approvers, or other numbers.
#[derive(Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct NewPolicy {
    pub approvers: Vec<String>,
    pub approvals: Quorum,
    /// The change that set those before it.
    pub follows: Option<Id>,
    /// The approvals that stay valid, since they are judged by the list before it. A time would not do: whoever signs can
    /// claim any.
    pub settles: Vec<Id>,
}

/// A change in words. Its paths and texts count only where they have the statement's hashes.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Details {
    pub title: String,
    pub command: String,
    pub files: Vec<DetailedFile>,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct DetailedFile {
    pub path: String,
    /// It goes into the `.archive` folder beside it.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub archived: bool,
    pub lines: Vec<DetailedLine>,
}

impl DetailedFile {
    pub fn text(&self) -> String {
        phrasing::ended(self.lines.iter().map(|line| line.text.as_str()))
    }
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct DetailedLine {
    pub text: String,
    pub author: Author,
    /// The earlier approval that brought it in.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub decision: Option<Id>,
    /// What it cites in the store that drafted it.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub patterns: Vec<Id>,
    /// The hashes of the lines whose evidence it rests on: its own, and those that it was made from.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub evidence: Vec<Id>,
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Outcome {
    Approved,
    Rejected,
    /// The files stood so while there was no list, and nobody decided on them.
    Recorded,
    /// A signature that was not yet the last came with a reason.
    Signed,
}

/// Somebody's own account of what they did with a change. Only the signatures beside it prove anything.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct Note {
    pub id: Id,
    pub outcome: Outcome,
    pub who: String,
    #[serde(serialize_with = "Time::write_exactly", deserialize_with = "Time::read_exactly")]
    pub time: Time,
    pub channel: String,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub amended: bool,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
}
