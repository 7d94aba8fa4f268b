//! The record of a decision, and of the place in the queue that it was about.

use std::collections::BTreeMap;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::proposal::{Evidence, Proposal};
use super::splice::Spliced;
use crate::distill::runs::feed::Excluded;
use crate::distill::runs::run::Run;
use crate::engine::record::{Body, Id, Item, Ref};
use crate::home::provenance::change::Change;
use crate::home::provenance::history::History;
use crate::home::provenance::records::{Note, Outcome};
use crate::time::Time;

/// The scope of what concerns `knowledge.json`; a layer's scope is its name.
pub(crate) const KNOWLEDGE: &str = "knowledge";

/// The commands that propose.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Command {
    Distill,
    Insight,
    RulesDistill,
    DistillIdentity,
    AmendConstitution,
    Revert,
    Retire,
    Reprocess,
    Forget,
    AddRule,
    Reword,
    Merge,
    Share,
}

impl Command {
    pub fn name(self) -> String {
        crate::text::phrasing::variant_name(&self)
    }

    /// What a later release has added counts as an edit by hand.
    pub fn named(name: &str) -> Self {
        serde_json::from_value(name.into()).unwrap_or(Self::Share)
    }

    pub fn writes_knowledge(self) -> bool {
        matches!(self, Self::Distill | Self::Reprocess | Self::Forget)
    }

    /// Whether a person asked for this very change. Other commands state all that they would propose,
    /// so each call replaces what the last one left waiting.
    pub fn is_request(self) -> bool {
        self.takes_away() || matches!(self, Self::AddRule | Self::Reword | Self::Share)
    }

    /// Whether a person asked for it in order to be rid of the lines and rows that it removes.
    pub fn takes_away(self) -> bool {
        matches!(self, Self::Revert | Self::Retire | Self::Reprocess | Self::Forget | Self::Merge)
    }
}

/// A proposal in the queue.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Listing {
    pub proposal: Ref<Proposal>,
    pub command: Command,
    pub title: String,
    pub offered: Time,
    /// The trial run that shows its effect, and that becomes the home's own on approval.
    pub run: Option<Ref<Run>>,
}

/// Evidence that a person has seen and did not want.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Declined {
    pub scope: String,
    pub evidence: Evidence,
}

/// How a decision reached the gate.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Channel {
    /// From a terminal.
    Terminal,
    /// From a program, or a command whose input or output is not a terminal.
    #[default]
    Script,
    /// From the review desk in a browser.
    Web,
}

impl Channel {
    pub(crate) fn name(self) -> String {
        crate::text::phrasing::variant_name(&self)
    }
}

/// The name of whoever runs this program, by their own word.
pub(crate) fn account() -> String {
    let account = ["USER", "LOGNAME", "USERNAME"]
        .into_iter()
        .find_map(|name| std::env::var(name).ok().filter(|who| !who.is_empty()));
    account
        .or_else(|| dirs::home_dir().map(|home| crate::disk::file_name(&home)))
        .unwrap_or_else(|| "unknown".to_owned())
}

/// The terms of an approval. The default takes the proposal as it is.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Approval {
    /// Why.
    pub reason: Option<String>,
    /// Patterns, by id, and lines, as `FILE:LINE`, to leave out. They are not proposed again.
    /// `FILE:-LINE` keeps a line of the file as it is now, which the proposal would remove.
    pub except: Vec<String>,
    /// The operator's own text for proposed files, by path. A line of `except` that it still has is left out of it.
    pub edits: BTreeMap<String, String>,
    /// The operator's own wording of a proposed rule. It takes the place of the text, and keeps the evidence.
    pub rule: Option<String>,
    /// The SSH key to sign with: a private key's file, or the public one of a key that `ssh-agent` holds.
    pub key: Option<PathBuf>,
}

impl Approval {
    pub(crate) fn changes_the_proposal(&self) -> bool {
        !self.except.is_empty() || !self.edits.is_empty() || self.rule.is_some()
    }
}

/// The terms of a rejection.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Rejection {
    /// Why.
    pub reason: Option<String>,
    /// The SSH key to sign with, as for an [`Approval`].
    pub key: Option<PathBuf>,
}

/// What the `provenance` folder had of a proposal when it was decided.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Sharing {
    pub change: Id,
    /// The id under which it waited.
    pub proposal: Id,
    pub signers: Vec<String>,
    pub needed: usize,
}

impl Sharing {
    pub fn of(history: &History, change: &Change) -> Self {
        let count = history.count(change);
        Self { change: change.id, proposal: change.proposal(), signers: count.signers, needed: count.needed }
    }

    pub fn is_enough(&self) -> bool {
        self.signers.len() >= self.needed
    }
}

/// Its parents are the proposal, what was written in its place if that differs, and the last decision.
#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct Decision {
    pub listing: Listing,
    /// `None` for a rejection.
    pub applied: Option<Ref<Proposal>>,
    pub who: String,
    pub time: Time,
    pub reason: Option<String>,
    pub channel: Channel,
    pub left_out: Vec<Id>,
    /// Marks of earlier decisions' `left_out`, which no longer hold.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub readmitted: Vec<Id>,
    pub declined: Vec<Declined>,
    pub retracted: Excluded,
    pub restored: Excluded,
    pub changes_recipe: bool,
    /// The key before and the key after, of each row that the approval gave another.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub refounded: Vec<(Id, Id)>,
    /// The user's own files that it changes.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub spliced: Vec<Spliced>,
    /// It approved a purge, which withdraws all that waits.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub purged: bool,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub shared: Option<Sharing>,
}

impl Decision {
    fn is_amended(&self) -> bool {
        self.applied.is_some_and(|applied| applied != self.listing.proposal)
    }

    /// As the `provenance` folder has it.
    pub fn note(decision: &Item<Self>) -> Note {
        Note {
            id: decision.id(),
            outcome: if decision.applied.is_some() { Outcome::Approved } else { Outcome::Rejected },
            who: decision.who.clone(),
            time: decision.time,
            channel: decision.channel.name(),
            amended: decision.is_amended(),
            reason: decision.reason.clone(),
        }
    }
}

impl Body for Decision {
    const KIND: &'static str = "decision";
    const IRREPLACEABLE: bool = true;
}
