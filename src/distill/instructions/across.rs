//! The lessons that the operator gives in several projects, and that so say something of the person.

use std::collections::{BTreeMap, BTreeSet};

use super::group::{self, CLEAR_WEIGHT, Group};
use super::remark::{Remark, terms};
use super::reversal::{self, Reversals};
use crate::model::Similarity;
use crate::text::word_list::Word;

/// A remark has to be this close to another to be the same wish.
const SAME_WISH: Similarity = 6000;

/// All projects share their subjects, so closeness is not enough: `other` must have most of the words of `lead`, or half
/// of them with a phrase among them.
fn has_words_of(lead: &Remark, other: &Remark) -> bool {
    let ours = terms(lead.rule.as_ref().unwrap_or(&lead.text));
    let words = |terms: &BTreeSet<Word>| terms.iter().filter(|term| !term.contains(' ')).count();
    let shared = &ours & &other.terms;
    let has_phrase = words(&shared) < shared.len();
    2 * words(&shared) + usize::from(has_phrase) > words(&ours)
}

/// "Never edit the changelog" and "edit the changelog" lie close together, and only their stances tell them apart.
fn is_same_wish(one: &Remark, other: &Remark) -> bool {
    let (ours, theirs) = (one.stance(), other.stance());
    one.closeness(&other.vector) >= SAME_WISH
        && (ours.agrees(theirs) || ours.refuses_nothing() && theirs.refuses_nothing())
        && has_words_of(one, other)
}

/// `projects` has that of each remark. What is said in one project takes back nothing in another.
pub(crate) fn lessons(remarks: &[&Remark], projects: &[Option<&String>], floor: Similarity) -> Vec<Group> {
    let mut parts = BTreeMap::<_, Vec<usize>>::new();
    (0..remarks.len()).for_each(|at| parts.entry(projects[at]).or_default().push(at));
    let mut in_force = Vec::new();
    for part in parts.values() {
        let own = reversal::find(&Vec::from_iter(part.iter().map(|at| remarks[*at])));
        in_force.extend(own.in_force.into_iter().map(|at| part[at]));
    }
    in_force.sort_unstable();

    let repeats_lead = |group: &Group, at: usize| is_same_wish(remarks[group.cited[0]], remarks[at]);
    let is_clear = |at: &usize| remarks[*at].weight >= CLEAR_WEIGHT;
    let recurs = |group: &Group| {
        let asking = group.cited.iter().copied().filter(is_clear).filter(|at| repeats_lead(group, *at));
        // A wish that one project turns round belongs to the projects.
        let is_opposed = |at: usize| remarks[group.cited[0]].stance().opposes(remarks[at].stance());
        BTreeSet::from_iter(asking.filter_map(|at| projects[at])).len() >= 2
            && !group.members.iter().copied().filter(is_clear).any(is_opposed)
    };
    let mut groups =
        group::lessons_among(remarks, Reversals { in_force, overruled: BTreeMap::new() }, floor, recurs);
    for group in &mut groups {
        group.cited = group
            .cited
            .iter()
            .copied()
            .filter(|at| *at == group.cited[0] || repeats_lead(group, *at))
            .collect();
    }
    groups
}
