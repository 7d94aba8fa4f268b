//! The rows that the operator has supported, among which their next correction is placed by its stance.

use std::cmp::Reverse;
use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use crate::engine::record::Id;
use crate::model::{Matrix, Similarity, Vector};
use crate::text::conflict::{Difference, Wording, difference};
use crate::text::stance::{Agreement, Stance};

/// A pattern is matched by this many of the operator's wordings of it, the first ones.
pub(super) const MAX_WORDINGS: usize = 4;
/// Opposed stances this close are about the same matter.
const CONFLICT_COSINE: Similarity = 6000;

const WIDEST_ALLOWANCE: Similarity = 2500;

/// How far below the threshold two corrections may lie and still be one.
fn allowance(agreement: Agreement) -> Option<Similarity> {
    match agreement {
        Agreement::None => None,
        Agreement::Little => Some(-1300),
        Agreement::Some => Some(-600),
        Agreement::Much => Some(1000),
        Agreement::Whole => Some(WIDEST_ALLOWANCE),
    }
}

#[derive(Default)]
pub(super) struct Corrections {
    vectors: Matrix,
    rows: Vec<(Saved, Stance, Wording)>,
}

/// A wording of the row under `key`.
#[derive(Serialize, Deserialize)]
pub(super) struct Saved {
    pub key: Id,
    pub text: String,
    #[serde(with = "super::shortlist::packed")]
    pub vector: Vector,
}

#[derive(Default)]
pub(super) struct Kinship {
    /// The row that says the same, most surely.
    pub same: Option<Id>,
    /// Other rows that say the same.
    pub to_merge: BTreeSet<Id>,
    /// Close rows that ask for what it turns down, or the reverse.
    pub opposed: Vec<Id>,
}

impl Corrections {
    pub fn add(&mut self, key: Id, text: &str, vector: &Vector) {
        self.vectors.push(vector);
        self.rows.push((
            Saved { key, text: text.to_owned(), vector: vector.clone() },
            Stance::of(text),
            Wording::new(text),
        ));
    }

    pub fn saved(&self) -> Vec<&Saved> {
        self.rows.iter().map(|(saved, ..)| saved).collect()
    }

    pub fn retain(&mut self, keep: impl Fn(Id) -> bool) {
        for row in (0..self.rows.len()).rev() {
            if !keep(self.rows[row].0.key) {
                self.rows.swap_remove(row);
                self.vectors.swap_remove(row);
            }
        }
    }

    pub fn kinship(&self, text: &str, vector: &Vector, threshold: Similarity) -> Kinship {
        let stance = Stance::of(text);
        let wording = Wording::new(text);
        let mut opposed = Vec::new();
        let mut same = Vec::new();
        for (row, cosine) in self.vectors.near(vector, threshold - WIDEST_ALLOWANCE) {
            let (Saved { key, .. }, their_stance, their_wording) = &self.rows[row];
            if cosine >= CONFLICT_COSINE && stance.opposes(their_stance) {
                opposed.push(*key);
            }
            let agreement = stance.agreement(their_stance);
            let margin = allowance(agreement).map_or(-1, |allowance| cosine - threshold + allowance);
            let is_settled_by_stance = |found| {
                found == Difference::Negation
                    || found == Difference::Opposite && stance.refuses() && their_stance.refuses()
            };
            if margin >= 0 && difference(&wording, their_wording, cosine).is_none_or(is_settled_by_stance) {
                same.push((margin, *key, agreement));
            }
        }
        opposed.sort();
        opposed.dedup();
        same.sort_by_key(|(margin, key, _)| Reverse((*margin, *key)));
        let best = same.first().map(|(_, key, _)| *key);
        let others =
            same.iter().filter(|(_, key, agreement)| Some(*key) != best && *agreement != Agreement::Little);
        let to_merge: BTreeSet<Id> =
            others.map(|(_, key, _)| *key).filter(|key| !opposed.contains(key)).collect();
        Kinship { same: best, to_merge, opposed }
    }
}
