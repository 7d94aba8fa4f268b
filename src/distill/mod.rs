//! From episodes to patterns: the stages, the graph that joins them, and its runs.

pub(crate) mod chat;
pub(crate) mod classify;
pub(crate) mod compare;
mod corrections;
pub(crate) mod dedup;
mod echo;
pub(crate) mod feed;
pub(crate) mod filter;
pub(crate) mod head;
pub(crate) mod knowledge;
mod outside;
pub(crate) mod passages;
pub(crate) mod pattern;
pub(crate) mod pipeline;
pub(crate) mod replay;
pub(crate) mod run;
mod shortlist;
pub(crate) mod spread;
pub(crate) mod tally;
pub(crate) mod text;

pub use classify::{Class, Verdict};
pub use passages::Passage;
pub use pattern::{Pattern, PatternBrief};
pub use pipeline::Streams;
pub use replay::Replay;
pub use tally::DayTally;
