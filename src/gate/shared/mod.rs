//! The gate in a home that shares its provenance: proposals that travel through git, and the signatures that they collect.
//!
//! What colleagues have put into the folder is read from there each time and never copied into the store, so that it comes
//! and goes with the branch, and a purge reaches every clone.

pub(super) mod effects;
pub(crate) mod evidence;
pub(crate) mod publish;
pub(super) mod revert;
pub(super) mod signing;
pub(crate) mod waiting;
