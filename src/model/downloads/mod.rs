//! How the embedding model and ONNX Runtime get onto the machine.

pub(crate) mod cache;
mod hub;
pub(crate) mod model_files;
pub(crate) mod runtime;
mod wheel;
