//! Whether each rule has worked: how often the operator asked for it before it was in force, and since.

mod confirm;
mod counts;
pub(crate) mod results;
pub(crate) mod run;
pub(crate) mod skills;
pub(crate) mod verdict;
