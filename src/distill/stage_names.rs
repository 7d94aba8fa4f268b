//! The names under which runs store the outputs that other code reads back. They never change.

pub(crate) const PASSAGES: &str = "passages";
pub(crate) const VERDICTS: &str = "classify";
pub(crate) const PATTERNS: &str = "dedup";
pub(crate) const TALLIES: &str = "tally";
