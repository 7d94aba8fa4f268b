//! A chat model on a server that the user has configured.

pub(crate) mod client;
pub(crate) mod message;
pub(crate) mod reply;
mod server;
pub(crate) mod settings;
#[cfg(test)]
mod tests;

pub(crate) use client::Chat;
pub use client::ChatUsage;
pub(crate) use message::{Reply, Request, tokens_at_most};
pub(crate) use settings::{ChatSettings, Use};
