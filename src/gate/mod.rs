//! Proposals and decisions. Only this module writes to `knowledge.json` and the layers.

pub(crate) mod access;
pub(crate) mod amend;
pub(crate) mod archive;
mod carry_over;
pub(crate) mod decide;
pub(crate) mod decided;
pub(crate) mod decision;
mod footing;
mod grouping;
pub(crate) mod knowledge;
mod leave_out;
pub(crate) mod loosening;
pub(crate) mod outcome;
pub(crate) mod proposal;
pub(crate) mod propose;
pub(crate) mod purge;
pub(crate) mod queue;
pub(crate) mod readmit;
pub(crate) mod retracted;
pub(crate) mod review;
pub(crate) mod reviewed;
pub(crate) mod shared;
pub(crate) mod splice;
pub(crate) mod staleness;
pub(crate) mod summaries;
pub(crate) mod undo;
pub(crate) mod unsent;
pub(crate) mod write;

pub use decided::Decided;
pub use decision::{Approval, Channel, Rejection};
