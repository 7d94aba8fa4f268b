//! The approved layers, written in the forms that other agents read.
//!
//! An export carries all that is needed to check and trace it: a hash of the layer file behind each part, and
//! a digest by which a hand edit shows. So it can be moved or committed, and the store keeps only its path.

pub(crate) mod block;
mod bullet;
pub(crate) mod change;
mod conflict;
pub(crate) mod conformity;
mod inert;
mod reach;
pub(crate) mod refresh;
pub(crate) mod skills;
pub(crate) mod targets;
mod write;

pub(crate) use targets::is_markdown;
pub use write::ExportOptions;
pub(crate) use write::{clean_after_purge, export, noting_outdated, written_at};
