//! The kinds of record that a home keeps for itself.

use std::any::TypeId;

use super::classify::verdict::Verdict;
use super::dedup::pattern::Pattern;
use super::passages::passage::Passage;
use crate::engine::flow::Reserved;

/// `verify`, `repair`, a purge or a trace would take a custom stage's record of such a kind for one of ours. Our other kinds
/// are only ever read by id, so a custom stage that shares one does no harm, and stays allowed.
const KINDS: [&str; 25] = [
    "checkpoint",
    "compass",
    "decision",
    "document",
    "episode",
    "exports",
    "gaps",
    "head",
    "imported",
    "inputs",
    "instruction-head",
    "offer",
    "passage",
    "pattern",
    "proposal",
    "receipt",
    "recipe",
    "reply",
    "rereading",
    "roster",
    "run",
    "sighting",
    "step",
    "tally",
    "verdict",
];

/// A stage may pass on copies of the records that it is given to read.
pub(super) const OF_A_HOME: Reserved = Reserved(|kind, body| {
    (KINDS.contains(&kind) || kind.starts_with(Reserved::OWN_PREFIX))
        && ![TypeId::of::<Passage>(), TypeId::of::<Verdict>(), TypeId::of::<Pattern>()].contains(&body)
});
