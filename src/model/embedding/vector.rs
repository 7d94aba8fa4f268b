//! Vectors of int8 and their cosine, in integer arithmetic, so that every processor agrees.

use std::sync::OnceLock;

use serde::{Deserialize, Serialize};

use crate::engine::record::Body;

/// A cosine, or another score from -1 to 1, in ten-thousandths.
pub(crate) type Similarity = i32;
pub(crate) const ONE: Similarity = 10_000;

pub(crate) fn to_similarity(fraction: f64) -> Similarity {
    (fraction * f64::from(ONE)).round() as Similarity
}

pub(crate) fn to_fraction(similarity: Similarity) -> f64 {
    f64::from(similarity) / f64::from(ONE)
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
    /// Scales the largest component to 127. `None` unless there are components, and all are numbers.
    pub(crate) fn quantize(floats: &[f32]) -> Option<Self> {
        let largest = floats.iter().fold(f32::MIN_POSITIVE, |largest, x| largest.max(x.abs()));
        let components = floats.iter().map(|x| (x / largest * 127.0).round() as i8 as u8).collect();
        (!floats.is_empty() && floats.iter().all(|x| x.is_finite())).then(|| Self::from_bytes(components))
    }

    pub(crate) fn from_bytes(components: Vec<u8>) -> Self {
        Self { components, vector: OnceLock::new() }
    }

    pub(crate) fn vector(&self) -> &Vector {
        self.vector.get_or_init(|| Vector::from_bytes(&self.components))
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
    /// From -127 to 127, so that each can be negated.
    pub(super) components: Vec<i8>,
    /// 2^30 divided by the length.
    pub(super) inverse_length: i64,
}

impl Vector {
    pub fn new(mut components: Vec<i8>) -> Self {
        components.iter_mut().for_each(|x| *x = (*x).max(-127));
        let square = i64::from(dot(&components, &components));
        Self { inverse_length: (1i64 << 40).checked_div((square << 20).isqrt()).unwrap_or(0), components }
    }

    /// The direction of the sum of `vectors`, each taken at unit length.
    pub fn mean<'a>(vectors: impl Iterator<Item = &'a Self>) -> Self {
        let mut sums: Vec<i32> = Vec::new();
        for vector in vectors {
            // Narrow numbers make the loop SIMD. A unit is 2^16, so a sum has room for 2^15 vectors at the least.
            let scale = i32::from((vector.inverse_length >> 14).min(i16::MAX.into()) as i16);
            sums.resize(sums.len().max(vector.components.len()), 0);
            sums.iter_mut()
                .zip(&vector.components)
                .for_each(|(sum, x)| *sum = sum.wrapping_add(i32::from(*x) * scale));
        }
        let largest = sums.iter().fold(1, |largest, sum| sum.unsigned_abs().max(largest));
        let factor = (127 << 32) / i64::from(largest);
        Self::new(sums.iter().map(|sum| ((i64::from(*sum) * factor + (1 << 31)) >> 32) as i8).collect())
    }

    pub fn as_bytes(&self) -> &[u8] {
        bytemuck::cast_slice(&self.components)
    }

    pub fn from_bytes(bytes: &[u8]) -> Self {
        Self::new(bytes.iter().map(|byte| *byte as i8).collect())
    }

    /// 0 for vectors of different widths.
    pub fn cosine(&self, other: &Self) -> Similarity {
        if self.components.len() != other.components.len() {
            return 0;
        }
        cosine(dot(&self.components, &other.components), self.inverse_length, other.inverse_length)
    }

    /// The dot product of the unit vector with `weights`.
    pub fn project(&self, weights: &[i32]) -> i64 {
        let dot: i64 = self.components.iter().zip(weights).map(|(x, w)| i64::from(*x) * i64::from(*w)).sum();
        ((i128::from(dot) * i128::from(self.inverse_length)) >> 30) as i64
    }
}

fn dot(a: &[i8], b: &[i8]) -> i32 {
    #[inline(always)]
    fn plain(a: &[i8], b: &[i8]) -> i32 {
        a.iter().zip(b).fold(0, |sum, (a, b)| sum.wrapping_add(i32::from(*a) * i32::from(*b)))
    }
    #[cfg(target_arch = "x86_64")]
    if is_x86_feature_detected!("avx2") {
        #[target_feature(enable = "avx2")]
        fn wide(a: &[i8], b: &[i8]) -> i32 {
            plain(a, b)
        }
        // SAFETY: the processor has AVX2.
        return unsafe { wide(a, b) };
    }
    plain(a, b)
}

pub(super) fn cosine(dot: i32, inverse_a: i64, inverse_b: i64) -> Similarity {
    ((((i64::from(dot) * inverse_a * inverse_b) >> 30) * i64::from(ONE) + (1 << 29)) >> 30) as Similarity
}
