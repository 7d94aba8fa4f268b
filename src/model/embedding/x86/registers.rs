//! How the kernels lay their buffers out in vector registers.

use bytemuck::Zeroable;

use crate::model::embedding::export::{HEAD_WIDTH, HEADS};

pub(crate) const LANES: usize = 8;
/// Of a token's state, in registers.
pub(crate) const WIDTH: usize = HEADS * HEAD_WIDTH / LANES;

/// The start of `buffer`, with whatever it held before.
pub(crate) fn room<T: Zeroable + Copy>(buffer: &mut Vec<T>, length: usize) -> &mut [T] {
    if buffer.len() < length {
        buffer.resize(length, T::zeroed());
    }
    &mut buffer[..length]
}
