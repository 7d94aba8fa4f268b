//! Tells what kind of thing the operator has said: a logistic regression over a sentence's embedding and words.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use crate::engine::record::{Body, Id};
use crate::model::{Embedding, ONE, Similarity};
use crate::text::words::{stem, words};

/// The labels of the examples. `models/instruction-examples/README.md` defines them.
pub(super) const LABELS: [&str; 8] =
    ["rule", "habit", "step", "temporary", "lifted", "task", "routine", "pasted"];
/// Weights and logits are stored in thousandths.
pub(super) const SCALE: i64 = 1000;
/// The value of a sentence's first word, and of its first two. "Never" says as much before twenty words as before three.
const OPENING: i64 = 350;
/// A feature's hash, and then its weight for each label, all little-endian.
const ROW_BYTES: usize = 4 + 2 * LABELS.len();

/// How likely a sentence is to be each kind of thing, in ten-thousandths. The rest is the chance that it is a
/// request for one task, or a routine order.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Chances {
    /// It lays down how things are to be done from now on.
    pub rule: Similarity,
    /// It asks, complains or reminds in a way that shows an expectation.
    pub habit: Similarity,
    /// It holds only for the time being.
    pub temporary: Similarity,
    /// It takes an earlier instruction back.
    pub lifted: Similarity,
    /// A program or another person wrote it.
    pub pasted: Similarity,
}

impl Chances {
    /// That it stands for something which the operator wants every time.
    pub fn standing(&self) -> Similarity {
        self.rule + self.habit
    }

    /// Doubts each sentence of a turn as far as the rest of the turn looks pasted.
    pub fn weigh_together(turn: &mut [Self]) {
        let count = turn.len() as i64;
        let pasted: i64 = turn.iter().map(|chances| i64::from(chances.pasted)).sum();
        for chances in turn {
            let trust = ONE - ((pasted - i64::from(chances.pasted)) / count) as Similarity;
            chances.rule = chances.rule * trust / ONE;
            chances.habit = chances.habit * trust / ONE;
        }
    }
}

/// What step 0 records of a sentence that may be part of an instruction.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Heard {
    pub chances: Chances,
    /// `None` where the log names none.
    pub conversation: Option<String>,
    /// The head's [`InstructionHead::usual_cosine`].
    pub usual_cosine: Similarity,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct InstructionHead {
    /// Of the examples that it was fitted to.
    pub(super) examples: Id,
    /// For each label: its bias, and its weights on the unit embedding.
    pub(super) dense: Vec<(i32, Vec<i32>)>,
    /// Rows of [`ROW_BYTES`], sorted by hash.
    #[serde(with = "serde_bytes")]
    pub(super) sparse: Vec<u8>,
    /// The mean cosine between the examples: what any two remarks to an agent have in common.
    pub usual_cosine: Similarity,
}

impl Body for InstructionHead {
    const KIND: &'static str = "instruction-head";
}

/// The hashes of a sentence's stems, pairs of stems, length, mood and opening, each with its value in thousandths.
pub(super) fn features(text: &str) -> BTreeMap<u32, i64> {
    let hash = |name: String| u32::from_le_bytes(blake3::hash(name.as_bytes()).as_bytes().as_chunks().0[0]);
    let mut stems = vec!["^".into()];
    stems.extend(words(text).iter().map(|word| stem(word)));
    let mut names = BTreeSet::from([format!("#{}", stems.len().ilog2())]);
    names.extend(text.contains(['?', '？']).then(|| "?".to_owned()));
    names.extend(stems.windows(2).flat_map(|pair| [pair[1].to_string(), pair.join(" ")]));
    // These form a unit vector, so that a long sentence is not judged more surely for its length.
    let share = (SCALE * SCALE / names.len() as i64).isqrt();
    let openings =
        (2..=stems.len().min(3)).map(|end| (hash(format!("^{}", stems[..end].join(" "))), OPENING));
    names.into_iter().map(|name| (hash(name), share)).chain(openings).collect()
}

/// The bytes of [`InstructionHead::sparse`] for one feature.
pub(super) fn row(feature: u32, weights: [i16; LABELS.len()]) -> impl Iterator<Item = u8> {
    feature.to_le_bytes().into_iter().chain(weights.into_iter().flat_map(i16::to_le_bytes))
}

/// About a million times e to the power of minus `gap` thousandths, without floating point.
fn falling(gap: i64) -> i64 {
    const HALVING: i64 = 693;
    ((2 * HALVING - gap % HALVING) * 1_000_000 / (2 * HALVING)) >> (gap / HALVING).min(62)
}

impl InstructionHead {
    pub fn chances(&self, text: &str, embedding: &Embedding) -> Chances {
        let rows = self.sparse.as_chunks::<ROW_BYTES>().0;
        let find = |feature: &u32| {
            rows.binary_search_by_key(feature, |row| u32::from_le_bytes(row.as_chunks().0[0]))
        };
        let mut logits = [0; LABELS.len()];
        for (feature, value) in features(text) {
            let Ok(at) = find(&feature) else { continue };
            for (logit, weight) in logits.iter_mut().zip(rows[at][4..].as_chunks().0) {
                *logit += value * i64::from(i16::from_le_bytes(*weight));
            }
        }
        for (logit, (bias, weights)) in logits.iter_mut().zip(&self.dense) {
            *logit = *logit / SCALE + i64::from(*bias) + embedding.vector().project(weights);
        }
        let highest = logits.into_iter().max().unwrap_or(0);
        let odds = logits.map(|logit| falling(highest - logit));
        let total: i64 = odds.iter().sum();
        let [rule, habit, step, temporary, lifted, .., pasted] =
            odds.map(|odds| (odds * i64::from(ONE) / total) as Similarity);
        Chances { rule, habit: habit + step, temporary, lifted, pasted }
    }
}
