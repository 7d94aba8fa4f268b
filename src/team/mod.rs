//! A home that several people share through git: `share` fills the `provenance` folder, and `check` holds the files to it.

mod base;
pub(crate) mod check;
mod citing;
pub(crate) mod share;
