//! The model's functions of floats, eight at a time.

use std::arch::x86_64::*;

use bytemuck::{must_cast, pod_collect_to_vec};

use super::registers::{LANES, WIDTH};
use crate::model::embedding::export::{NORM_EPSILON, NormWeights};

const fn splat(value: f32) -> __m256 {
    must_cast([value; LANES])
}

/// By Horner's rule, from the highest power down.
macro_rules! polynomial {
    ($x:ident: $first:expr $(, $next:expr)*) => {{
        let sum = const { splat($first) };
        $(let sum = _mm256_fmadd_ps(sum, $x, const { splat($next) });)*
        sum
    }};
}

/// Combines the eight lanes.
macro_rules! across {
    ($combine:ident, $lanes:ident) => {{
        let four = $combine(_mm256_castps256_ps128($lanes), _mm256_extractf128_ps::<1>($lanes));
        let two = $combine(four, _mm_movehl_ps(four, four));
        _mm_cvtss_f32($combine(two, _mm_movehdup_ps(two)))
    }};
}

#[inline]
#[target_feature(enable = "avx2")]
pub(super) fn highest(lanes: __m256) -> f32 {
    across!(_mm_max_ps, lanes)
}

#[inline]
#[target_feature(enable = "avx2")]
pub(super) fn total(lanes: __m256) -> f32 {
    across!(_mm_add_ps, lanes)
}

/// `x` times the normal distribution's share below `x`, which is a minimax polynomial from -4 to 4. The error is
/// far below the step of the byte that the result becomes.
#[inline]
#[target_feature(enable = "avx2,fma")]
pub(super) fn gelu(x: __m256) -> __m256 {
    let raised = _mm256_max_ps(x, const { splat(-4.0) });
    let bounded = _mm256_min_ps(raised, const { splat(4.0) });
    let square = _mm256_mul_ps(bounded, bounded);
    let slope = polynomial!(square:
        -4.830_321_7e-10, 5.340_116_6e-8, -2.384_213e-6, 5.839_109e-5, -8.900_796_5e-4, 9.068_212_5e-3,
        -6.511_657e-2, 0.398_219_02
    );
    _mm256_mul_ps(raised, _mm256_fmadd_ps(slope, bounded, const { splat(0.5) }))
}

/// Two to the power of `x`, which must not be above zero.
#[inline]
#[target_feature(enable = "avx2,fma")]
pub(super) fn exp2(x: __m256) -> __m256 {
    // Any lower, and products with the result could be subnormal, which is slow.
    let x = _mm256_max_ps(x, const { splat(-64.0) });
    let whole = _mm256_cvtps_epi32(x);
    let rest = _mm256_sub_ps(x, _mm256_cvtepi32_ps(whole));
    let power = polynomial!(rest: 1.333_355_8e-3, 9.618_129e-3, 5.550_411e-2, 0.240_226_5, std::f32::consts::LN_2, 1.0);
    _mm256_castsi256_ps(_mm256_add_epi32(_mm256_castps_si256(power), _mm256_slli_epi32::<23>(whole)))
}

pub(super) struct Norm {
    gains: Vec<__m256>,
    biases: Vec<__m256>,
}

impl Norm {
    pub fn new(weights: &NormWeights) -> Self {
        Self { gains: pod_collect_to_vec(&weights.gains), biases: pod_collect_to_vec(&weights.biases) }
    }

    #[target_feature(enable = "avx2,fma")]
    pub fn apply(&self, states: &mut [__m256]) {
        let count = (WIDTH * LANES) as f32;
        let gains = &self.gains[..WIDTH];
        let biases = &self.biases[..WIDTH];
        for state in states.as_chunks_mut::<WIDTH>().0 {
            let mut sum = _mm256_setzero_ps();
            let mut squares = _mm256_setzero_ps();
            for &[a, b] in state.as_chunks().0 {
                sum = _mm256_add_ps(sum, _mm256_add_ps(a, b));
                squares = _mm256_add_ps(squares, _mm256_fmadd_ps(a, a, _mm256_mul_ps(b, b)));
            }
            // The mean is small beside the spread, so the difference loses no precision.
            let mean = total(sum) / count;
            let inverse = 1.0 / ((total(squares) / count - mean * mean).max(0.0) + NORM_EPSILON).sqrt();
            let factor = _mm256_set1_ps(inverse);
            let shift = _mm256_set1_ps(-mean * inverse);
            for at in 0..WIDTH {
                state[at] = _mm256_fmadd_ps(_mm256_fmadd_ps(state[at], factor, shift), gains[at], biases[at]);
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_polynomials_are_close_to_their_functions() {
        if !(is_x86_feature_detected!("avx2") && is_x86_feature_detected!("fma")) {
            return;
        }
        let step = 0.001;
        let mut share = 0.0;
        for x in (-12_000..12_000).map(|at| f64::from(at) * step) {
            let middle = x - step / 2.0;
            share += step * (-middle * middle / 2.0).exp() / std::f64::consts::TAU.sqrt();
            // SAFETY: the instructions were found above.
            let [activated, power] = unsafe {
                [gelu(splat(x as f32)), exp2(splat(-x.abs() as f32))].map(|lanes| f64::from(highest(lanes)))
            };
            assert!((activated - x * share).abs() < 2e-4, "gelu({x}) is {activated}");
            assert!((power / (-x.abs()).exp2() - 1.0).abs() < 1e-5, "exp2(-|{x}|) is {power}");
        }
    }
}
