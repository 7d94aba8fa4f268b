//! Reading logs and transcripts into the store.

pub(crate) mod append;
pub(crate) mod catalog;
pub(crate) mod citation;
mod database;
pub(crate) mod discover;
mod episode;
pub(crate) mod files;
mod folder_names;
mod heirs;
pub(crate) mod ingest;
pub(crate) mod json;
pub(crate) mod locate;
pub(crate) mod project;
pub(crate) mod projects;
pub(crate) mod quote;
mod read_ahead;
pub(crate) mod reader;
mod reread;
pub(crate) mod scan;
mod selection;
mod surroundings;
mod survey;
pub(crate) mod terms;
#[cfg(test)]
mod tests;
mod transcript;
pub(crate) mod turns;
pub(crate) mod versions;

pub(crate) use episode::TURN;
pub use episode::{Episode, Field, Origin};
pub use ingest::{IngestOptions, Ingested, Skipped};
pub(crate) use transcript::keep::{Keep, SEARCHED_BYTES};
pub(crate) use transcript::turn::parts;
