//! The `provenance` folder, which is committed: the decisions behind the layers, and the signatures on them.
//!
//! Anyone who can open a pull request can write into it. So a file there counts only as far as signatures vouch for it,
//! and one that cannot be read is a problem for `check` to name, and stops no other command.

pub(crate) mod change;
pub(crate) mod comparison;
pub(crate) mod files;
pub(crate) mod history;
pub(crate) mod policy;
pub(crate) mod problem;
pub(crate) mod records;
pub(crate) mod signature;
