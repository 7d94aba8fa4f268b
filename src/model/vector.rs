//! Vectors of int8 and their cosine, in integer arithmetic, so that every processor agrees.

use std::sync::OnceLock;

use serde::{Deserialize, Serialize};

use crate::record::Body;

/// A cosine, or another score from -1 to 1, in ten-thousandths.
pub(crate) type Similarity = i32;
pub(crate) const ONE: Similarity = 10_000;

pub(crate) fn to_similarity(fraction: f64) -> Similarity {
    (fraction * f64::from(ONE)).round() as Similarity
}

/// A text's direction in the embedding model's space.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Embedding {
    #[serde(with = "serde_bytes")]
    components: Vec<u8>,
    #[serde(skip)]
    vector: OnceLock<Vector>,
}

impl Body for Embedding {
    const KIND: &'static str = "embedding";
}

impl Embedding {
    /// Scales the largest component to 127.
    pub(crate) fn quantize(floats: &[f32]) -> Self {
        let largest = floats.iter().fold(f32::MIN_POSITIVE, |largest, x| largest.max(x.abs()));
        Self {
            components: floats.iter().map(|x| (x / largest * 127.0).round() as i8 as u8).collect(),
            vector: OnceLock::new(),
        }
    }

    pub(crate) fn vector(&self) -> &Vector {
        self.vector.get_or_init(|| Vector::new(self.components.iter().map(|byte| *byte as i8).collect()))
    }

    /// The vector's components.
    pub fn components(&self) -> &[i8] {
        &self.vector().components
    }

    /// The cosine with `other`, in ten-thousandths. It is the same on every machine.
    pub fn cosine(&self, other: &Self) -> i32 {
        self.vector().cosine(other.vector())
    }
}

#[derive(Clone, Debug)]
pub(crate) struct Vector {
    components: Vec<i8>,
    /// 2^30 divided by the length.
    inverse_length: i64,
}

impl Vector {
    pub fn new(components: Vec<i8>) -> Self {
        let square: i64 = components.iter().map(|x| i64::from(*x).pow(2)).sum();
        Self { inverse_length: (1i64 << 40).checked_div((square << 20).isqrt()).unwrap_or(0), components }
    }

    pub fn cosine(&self, other: &Self) -> Similarity {
        let mut dot = [0];
        if self.components.len() == other.components.len() {
            dots(&self.widened(), &other.components, &mut dot);
        }
        cosine(dot[0], self.inverse_length, other.inverse_length)
    }

    /// The dot product of the unit vector with `weights`.
    pub fn project(&self, weights: &[i32]) -> i64 {
        let dot: i64 = self.components.iter().zip(weights).map(|(x, w)| i64::from(*x) * i64::from(*w)).sum();
        ((i128::from(dot) * i128::from(self.inverse_length)) >> 30) as i64
    }

    fn widened(&self) -> Vec<i16> {
        self.components.iter().map(|x| i16::from(*x)).collect()
    }
}

fn cosine(dot: i32, inverse_a: i64, inverse_b: i64) -> Similarity {
    ((((i64::from(dot) * inverse_a * inverse_b) >> 30) * i64::from(ONE) + (1 << 29)) >> 30) as Similarity
}

/// The dot product of `query` with each row, by the widest instructions that the processor has.
#[multiversion::multiversion(targets("x86_64+avx2", "aarch64+neon"))]
fn dots(query: &[i16], rows: &[i8], products: &mut [i32]) {
    for (row, product) in rows.chunks_exact(query.len().max(1)).zip(products) {
        *product = query
            .iter()
            .zip(row)
            .fold(0i32, |sum, (q, x)| sum.wrapping_add(i32::from(*q).wrapping_mul(i32::from(*x))));
    }
}

/// Vectors of one width, side by side in memory.
#[derive(Default)]
pub(crate) struct Matrix {
    components: Vec<i8>,
    inverse_lengths: Vec<i64>,
}

impl Matrix {
    pub fn push(&mut self, vector: &Vector) {
        self.components.extend(&vector.components);
        self.inverse_lengths.push(vector.inverse_length);
    }

    /// Moves the last row into the place of `row`.
    pub fn swap_remove(&mut self, row: usize) {
        let width = self.components.len() / self.inverse_lengths.len();
        let last = self.components.len() - width;
        self.components.copy_within(last.., row * width);
        self.components.truncate(last);
        self.inverse_lengths.swap_remove(row);
    }

    /// Every row at least `floor` close to `query`, with its cosine.
    pub fn near(&self, query: &Vector, floor: Similarity) -> Vec<(usize, Similarity)> {
        let mut products = vec![0; self.inverse_lengths.len()];
        dots(&query.widened(), &self.components, &mut products);
        let cosines = products
            .iter()
            .zip(&self.inverse_lengths)
            .map(|(dot, inverse)| cosine(*dot, query.inverse_length, *inverse));
        cosines.enumerate().filter(|(_, cosine)| *cosine >= floor).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn integer_cosine_agrees_with_the_plain_formula() {
        for seed in 0..200 {
            let mut random = fastrand::Rng::with_seed(seed);
            let width = random.usize(1..1100);
            let a: Vec<i8> = (0..width).map(|_| random.i8(-127..)).collect();
            let b: Vec<i8> = a.iter().map(|x| x.saturating_add(random.i8(-60..60))).collect();
            let dot =
                |p: &[i8], q: &[i8]| p.iter().zip(q).map(|(p, q)| f64::from(*p) * f64::from(*q)).sum::<f64>();
            let expected = to_similarity(dot(&a, &b) / (dot(&a, &a) * dot(&b, &b)).sqrt());

            let (a, b, mut matrix) = (Vector::new(a), Vector::new(b), Matrix::default());
            [&a, &a, &b].into_iter().for_each(|vector| matrix.push(vector));
            matrix.swap_remove(0);
            assert_eq!(matrix.near(&a, -ONE), [(0, a.cosine(&b)), (1, ONE)], "seed {seed}");
            assert!((a.cosine(&b) - expected).abs() <= 1, "seed {seed}");
        }
    }
}
