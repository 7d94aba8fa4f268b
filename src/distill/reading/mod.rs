//! A chat model reads the history, and its lessons take the place of dedup's patterns.
//!
//! The distill graph picks what is to be read, day by day: [`turns`] and [`shortlist`]. A request spans many days, so
//! the rest is a second graph, [`graph`], which runs once over all that was picked.

mod batch;
pub(crate) mod graph;
mod knowledge;
mod lesson;
mod merge;
pub(crate) mod shortlist;
pub(crate) mod turns;
pub(crate) mod utterance;
