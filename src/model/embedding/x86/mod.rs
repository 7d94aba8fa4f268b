//! The default model's layers for x86-64 with AVX2 and FMA, shaped for one short text at a time.
//!
//! The integer products are exact, and the float arithmetic is the same instructions in the same order on every
//! such processor. So a text should have one vector on all of them, which the pins of the `embed` stage in
//! `fixtures/pins.txt` check wherever the tests run.

mod attention;
mod dense;
mod floats;
pub(crate) mod registers;
mod tile;

use std::arch::x86_64::__m256;
use std::sync::Arc;

use bytemuck::{Zeroable, cast_slice, cast_slice_mut};

use super::encoder::{Encoder, Pass};
use super::export::{Export, LAYERS};
use attention::Attention;
use dense::{Dense, Finish, Quantized};
use floats::Norm;
use registers::{LANES, WIDTH, room};
use tile::Kernels;

struct Layer {
    projections: Dense,
    attended: Dense,
    attended_norm: Norm,
    widening: Dense,
    narrowing: Dense,
    output_norm: Norm,
}

/// One exists only where the processor has AVX2 and FMA.
pub(super) struct Layers {
    first_norm: Norm,
    layers: Vec<Layer>,
    kernels: Kernels,
}

#[derive(Default)]
struct Buffers {
    state: Vec<__m256>,
    wide: Vec<__m256>,
    mixed: Vec<__m256>,
    quantized: Quantized,
    attention: Attention,
}

impl Layers {
    pub fn new(export: &Export) -> Option<Self> {
        let kernels = Kernels::available().pop().filter(|_| is_x86_feature_detected!("fma"))?;
        let layer = |at| {
            let weights = export.layer(at)?;
            // SAFETY: there are no kernels without AVX2.
            let pack = |weights| unsafe { Dense::new(weights) };
            Some(Layer {
                projections: pack(&weights.projections),
                attended: pack(&weights.attended),
                attended_norm: Norm::new(&weights.attended_norm),
                widening: pack(&weights.widening),
                narrowing: pack(&weights.narrowing),
                output_norm: Norm::new(&weights.output_norm),
            })
        };
        let layers = (0..LAYERS).map(layer).collect::<Option<_>>()?;
        Some(Self { first_norm: Norm::new(&export.norm("embeddings")?), layers, kernels })
    }

    #[target_feature(enable = "avx2,fma")]
    fn encode(&self, tokens: &[f32], states: &mut [f32], buffers: &mut Buffers) {
        let Buffers { state, wide, mixed, quantized, attention } = buffers;
        state.resize(tokens.len() / LANES, __m256::zeroed());
        cast_slice_mut(state).copy_from_slice(tokens);
        let count = state.len() / WIDTH;
        let mut apply = |dense: &Dense, input: &[__m256], finish, output: &mut [__m256]| {
            dense.apply(input, finish, output, quantized, &self.kernels);
        };
        self.first_norm.apply(state);
        for layer in &self.layers {
            let projected = room(wide, count * layer.projections.width());
            apply(&layer.projections, state, Finish::Store, projected);
            let mixed = room(mixed, state.len());
            attention.apply(projected, mixed);
            apply(&layer.attended, mixed, Finish::Add, state);
            layer.attended_norm.apply(state);
            let widened = room(wide, count * layer.widening.width());
            apply(&layer.widening, state, Finish::Gelu, widened);
            apply(&layer.narrowing, widened, Finish::Add, state);
            layer.output_norm.apply(state);
        }
        states.copy_from_slice(cast_slice(state));
    }
}

impl Encoder for Layers {
    fn pass(self: Arc<Self>) -> Pass {
        let mut buffers = Buffers::default();
        // SAFETY: `new` found the instructions.
        Box::new(move |tokens, states| unsafe { self.encode(tokens, states, &mut buffers) })
    }
}
