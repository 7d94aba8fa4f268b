//! The append-only, hash-chained log of records, with links that can be followed both ways.

mod bulk;
mod cache;
mod compact;
mod db;
mod head;
pub(crate) mod hints;
mod index;
pub(crate) mod ledger;
mod lending;
mod loan;
mod lock;
mod log;
mod open;
pub(crate) mod pending;
mod rewrite;
mod salvage;
mod segment;
mod state;
#[cfg(test)]
mod tests;
mod verify;

pub(crate) use cache::Cache;
#[cfg(feature = "cli")]
pub(crate) use db::is_engine_panic;
pub(crate) use head::FORMAT;
pub(crate) use lock::Lock;
pub(crate) use open::{Slot, Store};
pub(crate) use rewrite::Closing;
pub(crate) use salvage::Salvage;
