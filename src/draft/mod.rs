//! Drafts of skills, rules, the identity and amendments, from approved inputs only.
//!
//! Code selects and groups the evidence into a brief, a [`writer::Writer`] words it, and code lays the
//! result out as a file in which each line carries its sources.

mod amendment;
pub(crate) mod chat_writer;
pub(crate) mod command;
mod declines;
mod group;
mod identity;
mod instructions;
mod judged;
mod layout;
pub(crate) mod lessons;
pub(crate) mod plan;
pub(crate) mod propose;
mod quotable;
mod role;
mod rules;
mod skills;
mod sourced;
mod subject;
pub(crate) mod title;
pub(crate) mod writer;

pub use plan::SetAside;
pub use propose::{DraftKind, DraftOptions, Drafted};
