//! Which remarks no longer hold: those for the time being, those taken back, and those that a later one reverses.

use std::collections::BTreeMap;

use super::boilerplate;
use super::remark::{RULE_CHANCE, Remark};
use crate::model::{ONE, Similarity};

/// A remark this close to one for the time being, in the same conversation, is part of the same incident.
const SAME_INCIDENT: Similarity = 5500;
/// A remark takes back, or reverses, only those that are this close to it and share a term with it.
const SAME_MATTER: Similarity = 4000;

/// Remarks are named by their positions.
pub(super) struct Reversals {
    /// Those that still hold, without any copy of a pasted one.
    pub in_force: Vec<usize>,
    /// For a rule that reverses earlier ones, the latest of those.
    pub overruled: BTreeMap<usize, usize>,
}

/// `remarks` are in the order in which they were typed.
pub(super) fn find(remarks: &[&Remark]) -> Reversals {
    let mut void = boilerplate::copies(remarks);
    let mut overruled = BTreeMap::new();
    for (at, remark) in remarks.iter().enumerate() {
        let chances = remark.chances;
        let on_the_same_matter = |earlier: &usize| {
            let earlier = remarks[*earlier];
            remark.closeness(&earlier.vector) >= SAME_MATTER && !remark.terms.is_disjoint(&earlier.terms)
        };
        if chances.temporary > chances.standing().max(ONE / 4) {
            for (other, is_void) in remarks.iter().zip(&mut void) {
                *is_void |= other.conversation == remark.conversation
                    && remark.closeness(&other.vector) >= SAME_INCIDENT;
            }
        } else if chances.lifted > chances.standing().max(ONE / 3) {
            (0..at).filter(on_the_same_matter).chain([at]).for_each(|lifted| void[lifted] = true);
        } else if chances.rule >= RULE_CHANCE && !void[at] {
            let is_reversed = |earlier: &usize| {
                remarks[*earlier].weight >= ONE / 2
                    && on_the_same_matter(earlier)
                    && remark.stance().opposes(remarks[*earlier].stance())
            };
            for earlier in (0..at).filter(is_reversed) {
                void[earlier] = true;
                // The stance of a question or a complaint is too often misread to be shown as a conflict.
                if remarks[earlier].chances.rule >= RULE_CHANCE {
                    overruled.insert(at, earlier);
                }
            }
        }
    }
    Reversals { in_force: (0..remarks.len()).filter(|at| !void[*at]).collect(), overruled }
}
