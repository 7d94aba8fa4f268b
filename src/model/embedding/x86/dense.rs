//! A dense layer with int8 weights.
//!
//! Each token's inputs are quantized to their own range. The export takes one range for the whole text, which
//! is coarser and no faster.

use std::arch::x86_64::*;

use bytemuck::{Zeroable, cast, pod_collect_to_vec};

use super::floats::{gelu, highest};
use super::registers::{LANES, room};
use super::tile::{Kernels, Row, STRIPS, Sums, TOKENS};
use crate::model::embedding::dots::Slab;
use crate::model::embedding::export::DenseWeights;

/// Of a panel, in registers.
const PANEL_WIDTH: usize = 2 * STRIPS;

pub(super) struct Dense {
    panels: Vec<Slab>,
    /// The slabs in a strip.
    depth: usize,
    /// Of each column's weights.
    totals: Vec<__m256>,
    scales: Vec<__m256>,
    biases: Vec<__m256>,
}

/// A text's inputs to one layer.
#[derive(Default)]
pub(super) struct Quantized {
    rows: Vec<Row>,
    /// Each token's scale, and its byte for zero.
    ranges: Vec<[__m256; 2]>,
}

/// What becomes of the result.
#[derive(Clone, Copy)]
pub(super) enum Finish {
    Store,
    Gelu,
    /// It is added to what the output holds.
    Add,
}

impl Dense {
    /// The height must be a multiple of 32, and the width of 64.
    #[target_feature(enable = "avx2")]
    pub fn new(weights: &DenseWeights) -> Self {
        let strips = weights.scales.len() / 16;
        let depth = weights.matrix.len() / (strips * size_of::<Slab>());
        let (parts, _) = weights.matrix.as_chunks::<16>();
        let mut panels = Vec::with_capacity(strips * depth);
        let mut totals = Vec::new();
        for strip in 0..strips {
            let mut total = [_mm256_setzero_si256(); 2];
            for step in 0..depth {
                let part = |input: usize| cast(parts[(4 * step + input) * strips + strip]);
                let slab = interleave([part(0), part(1), part(2), part(3)]);
                for half in 0..2 {
                    let pairs = _mm256_maddubs_epi16(_mm256_set1_epi8(1), slab[half]);
                    total[half] =
                        _mm256_add_epi32(total[half], _mm256_madd_epi16(pairs, _mm256_set1_epi16(1)));
                }
                panels.push(Slab(cast(slab)));
            }
            totals.extend(total.map(|total| _mm256_cvtepi32_ps(total)));
        }
        let [scales, biases] = [&weights.scales, &weights.biases].map(|floats| pod_collect_to_vec(floats));
        Self { panels, depth, totals, scales, biases }
    }

    /// Of a token's output, in registers.
    pub fn width(&self) -> usize {
        self.scales.len()
    }

    #[target_feature(enable = "avx2,fma")]
    pub fn apply(
        &self,
        input: &[__m256],
        finish: Finish,
        output: &mut [__m256],
        quantized: &mut Quantized,
        kernels: &Kernels,
    ) {
        let width = self.width();
        let mut sums = Sums::zeroed();
        let count = output.len() / width;
        let rows = room(&mut quantized.rows, count);
        let ranges = room(&mut quantized.ranges, count);
        for (at, token) in input.chunks_exact(4 * self.depth / LANES).enumerate() {
            ranges[at] = quantize(token, &mut rows[at]);
        }
        for (first, panel) in (0..).step_by(PANEL_WIDTH).zip(self.panels.chunks(STRIPS * self.depth)) {
            let [totals, scales, biases] =
                [&self.totals, &self.scales, &self.biases].map(|all| &all[first..][..PANEL_WIDTH]);
            // The weights are too many for the core's own caches, so each tile fetches a strip of the next panel.
            let mut ahead = panel.as_ptr_range().end;
            for (start, tile) in (0..).step_by(TOKENS).zip(rows.chunks(TOKENS)) {
                kernels.multiply(tile, panel, ahead, &mut sums);
                ahead = ahead.wrapping_add(self.depth);
                for (token, sums) in (start..count).zip(&sums) {
                    let [scale, zero] = ranges[token];
                    let output = &mut output[token * width + first..][..PANEL_WIDTH];
                    for at in 0..PANEL_WIDTH {
                        let product = _mm256_fnmadd_ps(zero, totals[at], _mm256_cvtepi32_ps(sums[at]));
                        let result = _mm256_fmadd_ps(_mm256_mul_ps(product, scale), scales[at], biases[at]);
                        output[at] = match finish {
                            Finish::Store => result,
                            Finish::Gelu => gelu(result),
                            Finish::Add => _mm256_add_ps(result, output[at]),
                        };
                    }
                }
            }
        }
    }
}

/// Sixteen columns of four inputs, as four inputs of each column.
#[target_feature(enable = "avx2")]
fn interleave([a, b, c, d]: [__m128i; 4]) -> [__m256i; 2] {
    let fours = |ab, cd| _mm256_setr_m128i(_mm_unpacklo_epi16(ab, cd), _mm_unpackhi_epi16(ab, cd));
    [
        fours(_mm_unpacklo_epi8(a, b), _mm_unpacklo_epi8(c, d)),
        fours(_mm_unpackhi_epi8(a, b), _mm_unpackhi_epi8(c, d)),
    ]
}

/// Spreads the range of the token's values, and zero, over a byte. Gives the scale and the byte for zero.
#[inline]
#[target_feature(enable = "avx2,fma")]
fn quantize(token: &[__m256], row: &mut Row) -> [__m256; 2] {
    let fours = token.as_chunks().0;
    let mut low = _mm256_setzero_ps();
    let mut high = _mm256_setzero_ps();
    for &[a, b, c, d] in fours {
        low = _mm256_min_ps(low, _mm256_min_ps(_mm256_min_ps(a, b), _mm256_min_ps(c, d)));
        high = _mm256_max_ps(high, _mm256_max_ps(_mm256_max_ps(a, b), _mm256_max_ps(c, d)));
    }
    let below = highest(_mm256_sub_ps(_mm256_setzero_ps(), low));
    let scale = ((highest(high) + below) / 255.0).max(f32::MIN_POSITIVE);
    let inverse = _mm256_set1_ps(1.0 / scale);
    let zero = _mm256_set1_ps((below / scale).round_ties_even());
    let round = |values| _mm256_cvtps_epi32(_mm256_fmadd_ps(values, inverse, zero));
    let in_order = _mm256_setr_epi32(0, 4, 1, 5, 2, 6, 3, 7);
    for (bytes, &[a, b, c, d]) in row.iter_mut().zip(fours) {
        let ab = _mm256_packs_epi32(round(a), round(b));
        let cd = _mm256_packs_epi32(round(c), round(d));
        *bytes = _mm256_permutevar8x32_epi32(_mm256_packus_epi16(ab, cd), in_order);
    }
    [_mm256_set1_ps(scale), zero]
}
