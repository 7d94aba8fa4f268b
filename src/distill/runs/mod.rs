//! Runs of the distill graph: making, keeping, replaying and comparing them.

pub(crate) mod compare;
pub(crate) mod feed;
pub(crate) mod filter;
pub(crate) mod remote_embed;
pub(crate) mod replay;
pub(crate) mod run;
pub(crate) mod runner;
pub(crate) mod succession;
