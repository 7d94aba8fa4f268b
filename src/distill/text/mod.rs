//! Rules about text that need no model. They are part of the stages' logic: changing one means raising
//! the version of each stage that uses it.

pub(crate) mod commentary;
pub(crate) mod conflict;
pub(crate) mod correction;
pub(crate) mod credentials;
pub(crate) mod language;
pub(crate) mod noise;
mod opposites;
pub(crate) mod sentences;
pub(crate) mod stance;
pub(crate) mod standalone;
#[cfg(test)]
mod tests;
pub(crate) mod words;
