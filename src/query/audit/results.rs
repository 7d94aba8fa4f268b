//! What an audit gives.

use serde::Serialize;

use super::skills::AuditedSkill;
use super::verdict::RuleVerdict;
use crate::engine::record::Id;
use crate::model::chat::ChatUsage;
use crate::query::uptake::Uptake;
use crate::rulebook::since::DatedBy;
use crate::source::citation::Link;
use crate::time::Day;

/// Whether the rules have worked.
#[derive(Clone, Debug, Default, Serialize)]
#[non_exhaustive]
pub struct Audit {
    /// Every line of the layers and of the user's own files. Those that are still being corrected come first.
    pub rules: Vec<AuditedRule>,
    /// The conversations in which the operator has typed anything.
    pub conversations: u64,
    /// An estimate of what the audited files take in the prompt.
    pub tokens: u64,
    /// Lines that say the same.
    pub duplicates: Vec<RulePair>,
    /// Lines that cannot both be followed.
    pub contradictions: Vec<RulePair>,
    /// Each skill as a whole, those that were taken up first.
    pub skills: Vec<AuditedSkill>,
    /// What went to the chat model, where there is one.
    pub chat: Option<ChatUsage>,
    /// The paths of the requests that wait for a reply. Until then, their matches are code's alone.
    pub requests: Vec<String>,
    /// Why each call of the chat model that failed did. Its matches are code's alone.
    pub failures: Vec<String>,
}

/// A line that tells the agent something.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct RuleLine {
    /// Its file, relative to the home when inside it.
    pub path: String,
    /// Its first line there, counted from 1.
    pub line: usize,
    /// What it says, without marks.
    pub text: String,
}

/// Two lines.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct RulePair {
    /// The one that comes first in the prompt.
    pub first: RuleLine,
    /// The other.
    pub second: RuleLine,
}

/// A line in an audit. The counts are of conversations.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct AuditedRule {
    /// Its file, relative to the home when inside it.
    pub path: String,
    /// Its first line there, counted from 1.
    pub line: usize,
    /// What it says, without marks.
    pub text: String,
    /// Its layer; `None` in a file of the user's own.
    pub layer: Option<String>,
    /// From when it has been in force. A line without a date counts as always there.
    pub since: Option<Day>,
    /// What that date comes from.
    pub dated_by: Option<DatedBy>,
    /// Those in which the operator asked for it before then.
    pub before: u64,
    /// Those in which they have asked for it since.
    pub after: u64,
    /// All before then.
    pub conversations_before: u64,
    /// All since.
    pub conversations_after: u64,
    /// `before` for each hundred; `None` where there are none.
    pub before_per_100: Option<f64>,
    /// The same for `after`.
    pub after_per_100: Option<f64>,
    /// The latest few requests, newest first and one for each conversation.
    pub quotations: Vec<Quotation>,
    /// Whether a chat model has checked the requests that were inferred.
    pub confirmed: bool,
    /// An estimate of what it takes in the prompt.
    pub tokens: u64,
    /// What the counts tell.
    pub verdict: RuleVerdict,
    /// For a line of a layer: how often the agent's own text has carried it.
    pub uptake: Option<Uptake>,
    /// The day of each request that is counted, and whether the rule was in force by then. Oldest first.
    #[serde(skip)]
    pub(crate) asked_on: Vec<(Day, bool)>,
}

/// Words in which the operator asked for a rule.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Quotation {
    /// The episode.
    pub id: Id,
    /// Its timestamp as its log wrote it.
    pub ts: String,
    /// Its day.
    pub date: Day,
    /// Its file.
    pub path: String,
    /// Its line there.
    pub line: u64,
    /// The sentence, without emphasis marks.
    pub quote: String,
    /// Whether the rule's own evidence has it, or it only says the like.
    pub link: Link,
    /// Whether the rule was in force by then.
    pub in_force: bool,
}

/// The rules, with no more than the operator's corrections of them.
#[derive(Default)]
pub(crate) struct Corrections {
    /// Those that are still being corrected come first.
    pub rules: Vec<AuditedRule>,
    /// The day on which each conversation began, in order.
    pub conversations: Vec<Day>,
}
