//! Proposals and decisions. Only this module writes to `knowledge.json` and the layers.

pub(crate) mod amend;
pub(crate) mod decide;
pub(crate) mod desk;
pub(crate) mod proposal;
pub(crate) mod purge;
mod scrub;
pub(crate) mod summaries;
pub(crate) mod undo;
pub(crate) mod write;

pub use decide::{Approval, Channel, Decided};
