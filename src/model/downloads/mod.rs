//! How the embedding model and ONNX Runtime get onto the machine.

pub(crate) mod cache;
pub(crate) mod hub;
pub(crate) mod runtime;
