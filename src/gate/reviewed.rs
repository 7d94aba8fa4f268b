//! A proposal as a review shows it.

use serde::Serialize;
use similar::ChangeTag;

use super::purge::copies::OtherCopy;
use crate::distill::runs::compare::Weakened;
use crate::engine::record::Id;
use crate::home::documents::Author;
use crate::home::layers::Layer;
use crate::home::provenance::change::hashed_name;
use crate::source::citation::Source;
use crate::source::locate::Location;
use crate::text::phrasing::{said_in, said_in_change};

/// What has become of a proposal.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum ProposalState {
    /// It waits.
    Pending,
    /// It was written.
    Approved,
    /// It was turned down.
    Rejected,
    /// A later proposal took its place.
    Superseded,
}

/// What a proposal does to a pattern, a file or a line.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Change {
    /// It is new.
    Added,
    /// It is replaced.
    Updated,
    /// It goes.
    Removed,
    /// It stays.
    Unchanged,
}

impl Change {
    pub(crate) fn of(tag: ChangeTag) -> Self {
        match tag {
            ChangeTag::Insert => Self::Added,
            ChangeTag::Delete => Self::Removed,
            ChangeTag::Equal => Self::Unchanged,
        }
    }

    pub(super) fn between(before: bool, after: bool) -> Self {
        match (before, after) {
            (false, _) => Self::Added,
            (true, true) => Self::Updated,
            (true, false) => Self::Removed,
        }
    }
}

/// A proposal, with all that is needed to judge it.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Review {
    /// The proposal.
    pub id: Id,
    /// What it is called in the queue.
    pub title: String,
    /// What has become of it.
    pub state: ProposalState,
    /// Why it can no longer be approved.
    pub stale: Option<String>,
    /// Rows of `knowledge.json`: new ones first, best first. Of a long list, those that matter most and then each group.
    pub patterns: Vec<PatternChange>,
    /// Layer files and settings.
    pub files: Vec<FileChange>,
    /// How many episodes it would forget.
    pub forgets: usize,
    /// The first few of those, or all for a purge.
    pub episodes: Vec<Forgotten>,
    /// How many forgotten episodes it would take in again.
    pub restores: usize,
    /// Whether it would erase their text too.
    pub purge: bool,
    /// For a purge that waits: the places that it leaves alone, although they have some of the text.
    pub copies: Vec<OtherCopy>,
    /// Approved lines that would lose evidence.
    pub weakened: Vec<Weakened>,
    /// An estimate of the prompt's size now.
    pub prompt_tokens_before: u64,
    /// The same after approval.
    pub prompt_tokens_after: u64,
    /// Lines that may loosen a clause of the constitution, that some agents refuse to load, or whose source was taken back.
    pub warnings: Vec<String>,
    /// Whether it only quotes a habit, so that the operator had best type the rule while approving.
    pub asks_for_rule: bool,
    /// Once it is shared: the hash of the statement that is signed. After `sha256:`, it names this text and no other.
    pub statement: Option<Id>,
    /// The distinct approvers who have signed it.
    pub signers: Vec<String>,
    /// How many those are.
    pub signatures: usize,
    /// How many it takes; 0 without a list of approvers, or where it changes no layer.
    pub needed: usize,
}

impl Review {
    /// The name under which a decision is sure to be about what this review shows.
    pub(crate) fn name(&self) -> String {
        self.statement.map_or_else(|| self.id.short(), hashed_name)
    }
}

/// A row of `knowledge.json` in a proposal.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct PatternChange {
    /// The pattern's key.
    pub id: Id,
    /// What happens to the row.
    pub change: Change,
    /// What it says.
    pub text: String,
    /// What it says now, where it would take on another wording.
    pub text_before: Option<String>,
    /// Its category; another tool's row may have any.
    pub category: String,
    /// Where the history has several projects: those in which the operator asked for it.
    pub projects: Vec<String>,
    /// The episodes that would support it.
    pub support: u32,
    /// Those that the row states now.
    pub support_before: u32,
    /// How many of the episodes that would support it say it. The others share its subject.
    pub said: u32,
    /// The same for the row as it is now.
    pub said_before: u32,
    /// In a long list, what it has in common with the rows beside it; `None` for those that lead.
    pub group: Option<String>,
    /// From 0.10 to 1.00.
    pub importance: f64,
    /// The earlier patterns that it contradicts.
    pub conflicts: Vec<String>,
}

impl PatternChange {
    /// "said in 2→3, same subject in 5".
    pub(crate) fn count(&self) -> String {
        match self.change {
            Change::Added => said_in(self.said, self.support),
            Change::Removed => said_in(self.said_before, self.support_before),
            _ => said_in_change((self.said_before, self.support_before), (self.said, self.support)),
        }
    }
}

/// A file in a proposal.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct FileChange {
    /// Relative to the home.
    pub path: String,
    /// What happens to it.
    pub change: Change,
    /// Its new text; `None` where it is deleted. Of a file of the user's own, only the lines that change.
    pub text: Option<String>,
    /// The diff.
    pub lines: Vec<DiffLine>,
    /// The file of its layer that is most like it.
    pub nearest: Option<Nearest>,
}

impl FileChange {
    /// Whether it is a layer file, which the operator may edit while approving.
    pub(crate) fn is_layer(&self) -> bool {
        Layer::of(&self.path).is_some()
    }
}

/// A line of a file's diff.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct DiffLine {
    /// What happens to it.
    pub change: Change,
    /// In the new text; `None` for a removed line.
    pub line: Option<usize>,
    /// Without its line end.
    pub text: String,
    /// Who wrote it; `None` for a removed line.
    pub author: Option<Author>,
    /// Distinct episodes behind it.
    pub support: usize,
    /// How many of those say the line. The others share its subject.
    pub said: usize,
    /// The best of them.
    pub evidence: Vec<Source>,
    /// Lines of the layers and of the user's own files that say otherwise, as `FILE:LINE text`, and earlier words of the operator's that it reverses.
    pub conflicts: Vec<String>,
    /// Whether it may loosen its clause of the constitution.
    pub loosens: bool,
}

impl DiffLine {
    pub(super) fn bare(change: Change, line: Option<usize>, text: &str) -> Self {
        let (text, evidence, conflicts) = (text.to_owned(), Vec::new(), Vec::new());
        Self { change, line, text, author: None, support: 0, said: 0, evidence, conflicts, loosens: false }
    }
}

/// An episode that a proposal would forget.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Forgotten {
    /// The episode.
    pub id: Id,
    /// Where it stands.
    #[serde(flatten)]
    pub location: Location,
    /// Empty where it was named for a purge, since its text is not to be spread further.
    pub excerpt: String,
    /// Whether only an earlier reading of the turn is erased, and it stays as it is read today.
    pub stays: bool,
}

/// An existing file that resembles a proposed one.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Nearest {
    /// Relative to the home.
    pub path: String,
    /// The share of their words that the two have in common.
    pub similarity: f64,
}
