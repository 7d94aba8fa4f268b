//! Drafts of skills, rules, the identity and amendments, from approved inputs and from the operator's own words.
//!
//! Code selects and groups the evidence into a brief, a [`writer::Writer`] words it, and code lays the
//! result out as a file in which each line carries its sources.

mod amendment;
pub(crate) mod chat_writer;
pub(crate) mod command;
mod declines;
pub(crate) mod dictated;
mod group;
mod identity;
mod instructions;
mod judged;
mod layout;
pub(crate) mod lessons;
pub(crate) mod plan;
pub(crate) mod propose;
mod quotable;
pub(crate) mod revise;
mod role;
mod rules;
mod skills;
mod sourced;
mod subject;
pub(crate) mod title;
pub(crate) mod writer;

pub use plan::SetAside;
pub use propose::{DraftKind, DraftOptions, Drafted};
