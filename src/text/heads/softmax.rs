//! Logistic regression over words, with several labels. Only the fitting uses floating point.

use std::collections::BTreeMap;

use crate::text::words::{stem, words};

/// Weights, values and logits are stored in thousandths.
pub(crate) const SCALE: i64 = 1000;
/// Chances are in ten-thousandths.
pub(crate) const CERTAIN: i32 = 10_000;
/// The value of a sentence's first word, and of its first two. "Never" says as much before twenty words as before three.
pub(super) const OPENING: i64 = 350;

const EPOCHS: usize = 20;
const FIRST_RATE: f32 = 0.3;
/// The weights shrink once for this many examples, since that touches them all.
const BATCH: usize = 256;

pub(super) fn hash(feature: &str) -> u32 {
    u32::from_le_bytes(blake3::hash(feature.as_bytes()).as_bytes().as_chunks().0[0])
}

/// Hashes, each with its value in thousandths.
pub(crate) type Features = Vec<(u32, i64)>;

/// Those of a sentence's stems, pairs of stems, length, mood and opening, in order.
pub(crate) fn features(text: &str) -> Features {
    let mut stems = vec!["^".into()];
    stems.extend(words(text).iter().map(|word| stem(word)));
    let mut hashes = Vec::with_capacity(2 * stems.len());
    hashes.push(hash(&format!("#{}", stems.len().ilog2())));
    hashes.extend(text.contains(['?', '？']).then(|| hash("?")));
    // Every sentence of a history comes through here, so one buffer serves all its pairs.
    let mut pair = String::new();
    for [first, second] in stems.array_windows() {
        pair.clear();
        pair.extend([first, " ", second]);
        hashes.extend([hash(second), hash(&pair)]);
    }
    hashes.sort_unstable();
    hashes.dedup();
    // These form a unit vector, so that a long sentence is not judged more surely for its length.
    let share = (SCALE * SCALE / hashes.len() as i64).isqrt();
    let openings =
        (2..=stems.len().min(3)).map(|end| (hash(&format!("^{}", stems[..end].join(" "))), OPENING));
    let mut features: Features = hashes.into_iter().map(|hash| (hash, share)).chain(openings).collect();
    features.sort();
    features
}

/// The features that more than one example has, in order. Any other would only learn its example by heart.
pub(crate) fn recurring(examples: &[Features]) -> Vec<u32> {
    let mut uses = BTreeMap::<u32, usize>::new();
    examples.iter().flatten().for_each(|(feature, _)| *uses.entry(*feature).or_default() += 1);
    uses.into_iter().filter(|(_, uses)| *uses > 1).map(|(feature, _)| feature).collect()
}

/// A feature's hash, and then its weight for each label, all little-endian.
pub(crate) fn row<const N: usize>(feature: u32, weights: [i16; N]) -> impl Iterator<Item = u8> {
    feature.to_le_bytes().into_iter().chain(weights.into_iter().flat_map(i16::to_le_bytes))
}

/// About a million times e to the power of minus `gap` thousandths, without floating point.
fn falling(gap: i64) -> i64 {
    const HALVING: i64 = 693;
    ((2 * HALVING - gap % HALVING) * 1_000_000 / (2 * HALVING)) >> (gap / HALVING).min(62)
}

pub(crate) fn chances<const N: usize>(logits: [i64; N]) -> [i32; N] {
    let highest = logits.into_iter().max().unwrap_or(0);
    let odds = logits.map(|logit| falling(highest - logit));
    let total: i64 = odds.iter().sum();
    odds.map(|odds| (odds * i64::from(CERTAIN) / total) as i32)
}

/// Stochastic gradient descent on a softmax. An example is a label, and values by the row of their weights.
pub(crate) fn fit<const N: usize>(
    examples: &[(usize, Vec<(usize, f32)>)],
    rows: usize,
) -> ([f32; N], Vec<[f32; N]>) {
    let mut biases = [0.0; N];
    let mut weights = vec![[0.0; N]; rows];
    let add = |sum: &mut [f32; N], factor: f32, other: &[f32; N]| {
        sum.iter_mut().zip(other).for_each(|(sum, other)| *sum += factor * other);
    };
    for epoch in 0..EPOCHS {
        let rate = FIRST_RATE * (EPOCHS - epoch) as f32 / EPOCHS as f32;
        for batch in examples.chunks(BATCH) {
            for (label, values) in batch {
                let mut logits = biases;
                values.iter().for_each(|(row, value)| add(&mut logits, *value, &weights[*row]));
                let highest = logits.into_iter().fold(f32::MIN, f32::max);
                let odds = logits.map(|logit| (logit - highest).exp());
                let total: f32 = odds.iter().sum();
                let errors: [f32; N] = std::array::from_fn(|at| f32::from(at == *label) - odds[at] / total);
                values.iter().for_each(|(row, value)| add(&mut weights[*row], rate * value, &errors));
                add(&mut biases, rate, &errors);
            }
            let kept = 1.0 - rate * batch.len() as f32 / examples.len() as f32;
            weights.as_flattened_mut().iter_mut().for_each(|weight| *weight *= kept);
        }
    }
    (biases, weights)
}
