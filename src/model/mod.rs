//! The embedding model, the runtime that executes it, how both get onto the machine, and the chat client.

mod cache;
pub(crate) mod chat;
mod dots;
mod embedder;
mod export;
mod fused;
mod hub;
mod matrix;
mod onnx;
mod operator;
pub(crate) mod runtime;
mod vector;
#[cfg(target_arch = "x86_64")]
mod x86;

pub(crate) use cache::Cache;
pub(crate) use embedder::{Embedder, Order};
pub(crate) use hub::{ModelFiles, ModelId, Supplied};
pub(crate) use matrix::{Matrix, Near};
pub use vector::Embedding;
pub(crate) use vector::{ONE, Similarity, Vector, to_similarity};
