//! What a set of kernels for the default model's layers must offer.

use std::sync::Arc;

/// Turns the looked-up vectors of a text's tokens into their final states.
pub(super) type Pass = Box<dyn FnMut(&[f32], &mut [f32]) + Send>;

/// Weights that all sessions share.
pub(super) trait Encoder: Send + Sync {
    /// With buffers of its own, which it keeps from text to text.
    fn pass(self: Arc<Self>) -> Pass;
}
