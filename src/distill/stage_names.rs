//! The names under which runs store the outputs that other code reads back. They never change.

pub(crate) const PASSAGES: &str = "passages";
pub(crate) const VERDICTS: &str = "classify";
pub(crate) const PATTERNS: &str = "dedup";
pub(crate) const TALLIES: &str = "tally";
/// The patterns of a run in which a chat model read the history, and the passages that they cite.
pub(crate) const READ_PATTERNS: &str = "knowledge";
pub(crate) const QUOTATIONS: &str = "quotations";
/// The passages that a chat model worded, in runs of the first release.
pub(crate) const WORDED_PASSAGES: &str = "lessons";
pub(crate) const TURNS: &str = "typed-turns";
pub(crate) const STATEMENTS: &str = "statements";
