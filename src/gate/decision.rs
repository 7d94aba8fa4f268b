//! The record of a decision, and of the place in the queue that it was about.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::proposal::{Evidence, Proposal};
use super::splice::Spliced;
use crate::distill::runs::feed::Excluded;
use crate::distill::runs::run::Run;
use crate::engine::record::{Body, Id, Item, Ref};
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
}

impl Command {
    pub fn name(self) -> String {
        crate::text::phrasing::variant_name(&self)
    }

    pub fn writes_knowledge(self) -> bool {
        matches!(self, Self::Distill | Self::Reprocess | Self::Forget)
    }

    /// Whether a person asked for this very change. Other commands state all that they would propose,
    /// so each call replaces what the last one left waiting.
    pub fn is_request(self) -> bool {
        self.takes_away() || matches!(self, Self::AddRule | Self::Reword)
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

/// The terms of an approval. The default takes the proposal as it is.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Approval {
    /// Why.
    pub reason: Option<String>,
    /// Patterns, by id, and lines, as `FILE:LINE`, to leave out. They are not proposed again.
    pub except: Vec<String>,
    /// The operator's own text for proposed files, by path.
    pub edits: BTreeMap<String, String>,
    /// The operator's own wording of a proposed rule. It takes the place of the text, and keeps the evidence.
    pub rule: Option<String>,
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
}

impl Body for Decision {
    const KIND: &'static str = "decision";
    const IRREPLACEABLE: bool = true;
}

/// A decision, as results show it.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Decided {
    /// The decision's id.
    pub id: Id,
    /// The proposal that it is about.
    pub proposal: Id,
    /// Whether that was approved.
    pub approved: bool,
    /// Whether the operator changed it or left something out.
    pub amended: bool,
    /// The command that proposed it.
    pub command: String,
    /// What it was called in the queue.
    pub title: String,
    /// The account that decided.
    pub who: String,
    /// When, in ISO 8601.
    pub time: String,
    /// Why, if a reason was given.
    pub reason: Option<String>,
    /// How.
    pub channel: Channel,
    /// How long the proposal had waited.
    pub waited_seconds: i64,
    /// After a purge: each log line, as `FILE:LINE`, that still holds the text and is yours to clean.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub to_clean: Vec<String>,
}

impl Decided {
    pub(crate) fn of(decision: &Item<Decision>) -> Self {
        let Decision { listing, applied, who, time, reason, channel, .. } = &**decision;
        Self {
            id: decision.id(),
            proposal: listing.proposal.id(),
            approved: applied.is_some(),
            amended: applied.is_some_and(|applied| applied != listing.proposal),
            command: listing.command.name(),
            title: listing.title.clone(),
            who: who.clone(),
            time: time.to_string(),
            reason: reason.clone(),
            channel: *channel,
            waited_seconds: time.seconds_since(listing.offered),
            to_clean: Vec::new(),
        }
    }
}
