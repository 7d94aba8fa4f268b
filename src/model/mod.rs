//! The embedding model, the runtime that executes it, how both get onto the machine, and the chat client.

mod cache;
pub(crate) mod chat;
mod embedder;
mod hub;
pub(crate) mod runtime;
mod vector;

pub(crate) use cache::Cache;
pub(crate) use embedder::Embedder;
pub(crate) use hub::{ModelFiles, ModelId};
pub use vector::Embedding;
pub(crate) use vector::{Matrix, ONE, Similarity, Vector, to_similarity};
