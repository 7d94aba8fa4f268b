//! From episodes to patterns: the stages, the graph that joins them, and its runs.

pub(crate) mod chat;
pub(crate) mod classify;
pub(crate) mod dedup;
pub(crate) mod embeddings;
pub(crate) mod entry;
pub(crate) mod graph;
pub(crate) mod instructions;
mod kinds;
pub(crate) mod logic;
pub(crate) mod passages;
pub(crate) mod reading;
pub(crate) mod runs;
pub(crate) mod stage_names;
pub(crate) mod tally;

pub use classify::verdict::{Class, Verdict};
pub use dedup::pattern::{Pattern, PatternBrief};
pub use graph::Streams;
pub use passages::passage::Passage;
pub use runs::replay::Replay;
pub use tally::DayTally;
