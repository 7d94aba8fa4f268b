//! The commands that run the distill graph and put what follows from the run in the queue.

pub(crate) mod distill;
pub(crate) mod forget;
pub(crate) mod reprocess;
pub(crate) mod upgrade;
