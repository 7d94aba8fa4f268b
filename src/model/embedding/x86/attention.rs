//! Self-attention within one text, a head and three queries at a time.

use std::arch::asm;
use std::arch::x86_64::*;

use bytemuck::{cast_slice, cast_slice_mut};

use super::floats::{exp2, highest, total};
use super::registers::{LANES, room};
use crate::model::embedding::export::{HEAD_WIDTH, HEADS};

/// With four registers of sums for each, these fill the registers.
const QUERIES: usize = 3;

/// One head's part of a token; or one component of as many keys, or as many scores.
type Block = [__m256; HEAD_WIDTH / LANES];

#[derive(Default)]
pub(super) struct Attention {
    /// For each block of tokens, each component of their keys.
    keys: Vec<Block>,
    values: Vec<Block>,
    scores: [Vec<Block>; QUERIES],
}

impl Attention {
    /// `projected` holds each token's queries, keys and values.
    #[target_feature(enable = "avx2,fma")]
    pub fn apply(&mut self, projected: &[__m256], mixed: &mut [__m256]) {
        let projected: &[[[Block; HEADS]; 3]] = cast_slice(projected);
        let mixed: &mut [[Block; HEADS]] = cast_slice_mut(mixed);
        let count = projected.len();
        let blocks = projected.len().div_ceil(HEAD_WIDTH);
        let keys = room(&mut self.keys, blocks * HEAD_WIDTH);
        let values = room(&mut self.values, count);
        let mut scores = self.scores.each_mut().map(|scores| room(scores, blocks));
        for head in 0..HEADS {
            for first in (0..count).step_by(LANES) {
                let tokens: [&Block; LANES] =
                    std::array::from_fn(|at| &projected[(first + at).min(count - 1)][1][head]);
                let keys = &mut keys[first / HEAD_WIDTH * HEAD_WIDTH..][..HEAD_WIDTH];
                for (part, keys) in keys.as_chunks_mut::<LANES>().0.iter_mut().enumerate() {
                    for (key, lanes) in keys.iter_mut().zip(transpose(tokens.map(|token| token[part]))) {
                        key[first % HEAD_WIDTH / LANES] = lanes;
                    }
                }
            }
            values.iter_mut().zip(projected).for_each(|(value, token)| *value = token[2][head]);
            for first in (0..count).step_by(QUERIES) {
                let queries =
                    std::array::from_fn(|at| cast_slice(&projected[(first + at).min(count - 1)][0][head]));
                for (block, keys) in keys.chunks(HEAD_WIDTH).enumerate() {
                    let found = weighted_sums(queries, keys);
                    scores.iter_mut().zip(found).for_each(|(scores, found)| scores[block] = found);
                }
                let totals = scores.each_mut().map(|scores| exponentiate(scores.as_flattened_mut(), count));
                let sums = weighted_sums(scores.each_ref().map(|scores| cast_slice(scores)), values);
                for ((token, sums), total) in mixed[first..].iter_mut().zip(sums).zip(totals) {
                    let inverse = _mm256_set1_ps(1.0 / total);
                    token[head] = sums.map(|sum| _mm256_mul_ps(sum, inverse));
                }
            }
        }
    }
}

#[inline]
#[target_feature(enable = "avx2")]
fn transpose([a, b, c, d, e, f, g, h]: [__m256; LANES]) -> [__m256; LANES] {
    let pairs = |x, y| (_mm256_unpacklo_ps(x, y), _mm256_unpackhi_ps(x, y));
    let fours = |a, b, c, d| {
        let (low_ac, high_ac) = pairs(a, c);
        let (low_bd, high_bd) = pairs(b, d);
        let (first, second) = pairs(low_ac, low_bd);
        let (third, fourth) = pairs(high_ac, high_bd);
        [first, second, third, fourth]
    };
    let upper = fours(a, b, c, d);
    let lower = fours(e, f, g, h);
    std::array::from_fn(|at| match at {
        0..4 => _mm256_permute2f128_ps::<0x20>(upper[at], lower[at]),
        _ => _mm256_permute2f128_ps::<0x31>(upper[at - 4], lower[at - 4]),
    })
}

/// A softmax of the first `count` scores but for its division. Gives the divisor.
#[inline]
#[target_feature(enable = "avx2,fma")]
fn exponentiate(scores: &mut [__m256], count: usize) -> f32 {
    let scores = &mut scores[..count.div_ceil(LANES)];
    let Some(last) = scores.last_mut() else { return 1.0 };
    let used = _mm256_set1_epi32(((count - 1) % LANES + 1) as i32);
    let is_used = _mm256_castsi256_ps(_mm256_cmpgt_epi32(used, _mm256_setr_epi32(0, 1, 2, 3, 4, 5, 6, 7)));
    *last = _mm256_blendv_ps(_mm256_set1_ps(f32::NEG_INFINITY), *last, is_used);
    let top = _mm256_set1_ps(highest(scores.iter().fold(scores[0], |top, score| _mm256_max_ps(top, *score))));
    let factor = _mm256_set1_ps(std::f32::consts::LOG2_E / (HEAD_WIDTH as f32).sqrt());
    let mut sum = _mm256_setzero_ps();
    for score in scores {
        *score = exp2(_mm256_mul_ps(_mm256_sub_ps(*score, top), factor));
        sum = _mm256_add_ps(sum, *score);
    }
    total(sum)
}

/// The sum of `blocks` under each list of weights. It is assembly for the reason that the integer products are.
#[rustfmt::skip]
#[inline]
#[target_feature(enable = "avx2,fma")]
fn weighted_sums([first, second, third]: [&[f32]; QUERIES], blocks: &[Block]) -> [Block; QUERIES] {
    let count = blocks.len();
    assert!(count > 0 && first.len() >= count && second.len() >= count && third.len() >= count);
    let mut sums = [[_mm256_setzero_ps(); _]; QUERIES];
    macro_rules! add {
        ($part:literal: $a:literal $b:literal $c:literal) => { concat!(
            "vmovaps {block}, [{blocks} + 32 * ", $part, "]\n",
            "vfmadd231ps {", $a, "}, {block}, {a}\n",
            "vfmadd231ps {", $b, "}, {block}, {b}\n",
            "vfmadd231ps {", $c, "}, {block}, {c}",
        ) };
    }
    // SAFETY: it reads `count` blocks, and as many weights from each list.
    unsafe {
        asm!(
            "2:",
            "vbroadcastss {a}, dword ptr [{first} + 4 * {at}]",
            "vbroadcastss {b}, dword ptr [{second} + 4 * {at}]",
            "vbroadcastss {c}, dword ptr [{third} + 4 * {at}]",
            add!(0: 0 4 8), add!(1: 1 5 9), add!(2: 2 6 10), add!(3: 3 7 11),
            "add {blocks}, 128",
            "inc {at}",
            "cmp {at}, {count}",
            "jb 2b",
            inout(ymm_reg) sums[0][0], inout(ymm_reg) sums[0][1], inout(ymm_reg) sums[0][2], inout(ymm_reg) sums[0][3],
            inout(ymm_reg) sums[1][0], inout(ymm_reg) sums[1][1], inout(ymm_reg) sums[1][2], inout(ymm_reg) sums[1][3],
            inout(ymm_reg) sums[2][0], inout(ymm_reg) sums[2][1], inout(ymm_reg) sums[2][2], inout(ymm_reg) sums[2][3],
            a = out(ymm_reg) _, b = out(ymm_reg) _, c = out(ymm_reg) _, block = out(ymm_reg) _,
            first = in(reg) first.as_ptr(), second = in(reg) second.as_ptr(), third = in(reg) third.as_ptr(),
            blocks = inout(reg) blocks.as_ptr() => _,
            at = inout(reg) 0usize => _,
            count = in(reg) count,
            options(nostack, readonly),
        );
    }
    sums
}
