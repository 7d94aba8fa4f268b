//! Making a home.

pub(crate) mod finding;
pub(crate) mod start;
