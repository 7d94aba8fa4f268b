//! Finds episodes, patterns and layer lines by meaning and by words.

mod day_index;
mod find;
mod options;
mod query;

pub(crate) use find::{prepare, search};
pub use options::{Hit, HitKind, SearchOptions};
