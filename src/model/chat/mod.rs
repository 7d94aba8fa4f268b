//! The chat model that the user has configured: on a server, behind a program, or answering files.

pub(crate) mod agent;
pub(crate) mod client;
mod dialect;
pub(crate) mod mailbox;
pub(crate) mod message;
mod program;
pub(crate) mod reply;
mod server;
pub(crate) mod settings;
#[cfg(test)]
mod tests;

pub use client::ChatUsage;
pub(crate) use client::{Caller, Chat};
pub(crate) use message::{Reply, Request, tokens_at_most};
pub(crate) use settings::{ChatSettings, Use};
