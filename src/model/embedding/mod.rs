//! The embedding model, and arithmetic on its vectors.

pub(crate) mod dots;
pub(crate) mod embedder;
pub(crate) mod encoder;
pub(crate) mod export;
pub(crate) mod fused;
pub(crate) mod matrix;
pub(crate) mod onnx;
pub(crate) mod operator;
pub(crate) mod pooling;
pub(crate) mod vector;
#[cfg(target_arch = "x86_64")]
pub(crate) mod x86;
