//! The embedding model, the runtime that executes it, how both get onto the machine, and the chat client.

mod backoff;
pub(crate) mod chat;
pub(crate) mod downloads;
pub(crate) mod embedding;

pub(crate) use downloads::cache::Cache;
pub(crate) use downloads::model_files::{ModelFiles, ModelId, Supplied};
pub(crate) use embedding::embedder::{Embedder, Order};
pub(crate) use embedding::matrix::{Matrix, Near};
pub use embedding::vector::Embedding;
pub(crate) use embedding::vector::{ONE, Similarity, Vector, to_fraction, to_similarity};
