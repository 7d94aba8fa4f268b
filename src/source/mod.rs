//! Reading logs into the store.

pub(crate) mod catalog;
mod episode;
pub(crate) mod ingest;
mod json;
pub(crate) mod locate;
pub(crate) mod scan;
#[cfg(test)]
mod tests;
pub(crate) mod timestamp;

pub use episode::{Episode, Field, Origin};
pub use ingest::{Ingested, Skipped};
