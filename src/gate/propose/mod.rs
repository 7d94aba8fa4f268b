//! The commands that run the distill graph and put what follows from the run in the queue.

mod credentials;
pub(crate) mod distill;
pub(crate) mod forget;
mod holders;
pub(crate) mod reprocess;
pub(crate) mod upgrade;
