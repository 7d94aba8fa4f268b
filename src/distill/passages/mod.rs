//! Finds the statements in an episode that are worth embedding.

pub(crate) mod commentary;
pub(crate) mod noise;
pub(crate) mod outside;
pub(crate) mod passage;
pub(crate) mod stage;
pub(crate) mod standalone;
#[cfg(test)]
mod tests;
pub(crate) mod twins;
pub(crate) mod typed;
