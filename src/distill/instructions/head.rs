//! Tells what kind of thing the operator has said: a logistic regression over a sentence's embedding and words.

use serde::{Deserialize, Serialize};

use crate::engine::record::{Body, Id};
use crate::model::{Embedding, ONE, Similarity};
use crate::text::heads::softmax::{self, SCALE};

/// The labels of the examples. `models/instruction-examples/README.md` defines them.
pub(super) const LABELS: [&str; 8] =
    ["rule", "habit", "step", "temporary", "lifted", "task", "routine", "pasted"];
/// The length of a [`softmax::row`].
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

impl InstructionHead {
    pub fn chances(&self, text: &str, embedding: &Embedding) -> Chances {
        let rows = self.sparse.as_chunks::<ROW_BYTES>().0;
        let find = |feature: &u32| {
            rows.binary_search_by_key(feature, |row| u32::from_le_bytes(row.as_chunks().0[0]))
        };
        let mut logits = [0; LABELS.len()];
        for (feature, value) in softmax::features(text) {
            let Ok(at) = find(&feature) else { continue };
            for (logit, weight) in logits.iter_mut().zip(rows[at][4..].as_chunks().0) {
                *logit += value * i64::from(i16::from_le_bytes(*weight));
            }
        }
        for (logit, (bias, weights)) in logits.iter_mut().zip(&self.dense) {
            *logit = *logit / SCALE + i64::from(*bias) + embedding.vector().project(weights);
        }
        let [rule, habit, step, temporary, lifted, .., pasted] = softmax::chances(logits);
        Chances { rule, habit: habit + step, temporary, lifted, pasted }
    }
}
