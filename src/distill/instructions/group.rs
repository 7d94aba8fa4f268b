//! Gathers the operator's remarks into lessons.
//!
//! An embedding alone sets "add a test" beside every other remark on testing, and shared words alone set it beside
//! "test the login page". So each term, and each rule, proposes a group. A group is believed as far as its remarks
//! look like instructions, say the same, and come from many conversations.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet, HashSet};

use rayon::prelude::*;

use super::remark::{RULE_CHANCE, Remark, terms};
use super::reversal::{self, Reversals};
use crate::model::{ONE, Similarity, Vector};
use crate::text::word_list::Word;

/// The strength that gives a confidence of one half.
const EVEN_STRENGTH: i64 = 700;
/// Remarks this close to each other say the same, as far as an embedding can tell.
const ALIKE: Similarity = 5500;
/// Two groups this close are one lesson.
const SAME_LESSON: Similarity = 7500;
/// A group is passed over if more than this many percent of its remarks belong to stronger ones.
const MAX_TAKEN_PERCENT: usize = 35;
/// To be cited, a remark must be this close to the rest of its group, and have this weight.
const MIN_FIT: Similarity = 3000;
const MIN_WEIGHT: Similarity = 1500;
/// A group needs one remark of this weight: a task does not become an instruction by coming up again.
pub(crate) const CLEAR_WEIGHT: Similarity = 6000;
/// To word the lesson, a rule must be this close to the rest.
const MIN_WORDING_FIT: Similarity = 4500;
/// How much surer the head must be of a rule for each word of its own after the first.
const CHANCE_PER_PARTICULAR: Similarity = 800;
/// The strength of a rule that was said in one conversation, if the head were sure of it.
const LONE_RULE_STRENGTH: i64 = 1500;

/// A lesson. Remarks are named by their positions.
pub(crate) struct Group {
    /// All that were weighed.
    pub members: Vec<usize>,
    /// The clearest remark of each conversation, clearest first.
    pub cited: Vec<usize>,
    /// The first of those as a rule, if it is one.
    pub rule: Option<String>,
    /// An earlier remark that it reverses.
    pub overruled: Option<usize>,
    /// From 0 to 1.
    pub confidence: Similarity,
    centre: Vector,
}

fn times(a: i64, b: Similarity) -> i64 {
    a * i64::from(b) / i64::from(ONE)
}

/// The mean cosine between the members, and the cosine of each to the sum of the others.
///
/// Both follow from the cosines to the sum of all, which spares comparing each member with each.
fn agreement(members: &[&Remark], centre: &Vector) -> (Similarity, Vec<Similarity>) {
    let one = i64::from(ONE);
    let count = members.len() as i64;
    let cosines: Vec<i64> = members.iter().map(|member| member.vector.cosine(centre).into()).collect();
    let length: i64 = cosines.iter().sum();
    let mutual = (length * length / one - count * one) / (count * (count - 1));
    let fit = |cosine: &i64| {
        let along = cosine * length;
        (along - one * one) / (length * length - 2 * along + one * one).max(1).isqrt()
    };
    let rescaled = |cosine: i64| members[0].rescaled(cosine.clamp(-one, one) as Similarity);
    (rescaled(mutual), cosines.iter().map(fit).map(rescaled).collect())
}

/// The strength of remarks of this mean weight and closeness, in so many conversations.
fn strength(weight: Similarity, closeness: Similarity, conversations: usize) -> i64 {
    let count = conversations as i64;
    // Among thousands of remarks, two or three are often close by chance.
    let sameness =
        (i64::from(closeness.clamp(0, ALIKE) * ONE / ALIKE) * 2 * count / (2 * count + 3)) as Similarity;
    [weight, weight, sameness, sameness].into_iter().fold((count * i64::from(ONE).pow(2)).isqrt(), times)
}

fn confidence(strength: i64) -> Similarity {
    (strength * i64::from(ONE) / (strength + EVEN_STRENGTH)) as Similarity
}

struct Pool<'a> {
    remarks: &'a [&'a Remark],
    overruled: BTreeMap<usize, usize>,
    floor: Similarity,
}

impl Pool<'_> {
    fn conversations(&self, members: &[usize]) -> usize {
        members.iter().map(|at| &self.remarks[*at].conversation).collect::<HashSet<_>>().len()
    }

    fn weigh_recurring(&self, members: Vec<usize>) -> Option<Group> {
        let remarks: Vec<&Remark> = members.iter().map(|at| self.remarks[*at]).collect();
        let weight = (remarks.iter().map(|remark| i64::from(remark.weight)).sum::<i64>()
            / remarks.len().max(1) as i64) as Similarity;
        let conversations = self.conversations(&members);
        let is_clear = |remark: &&Remark| remark.weight >= CLEAR_WEIGHT;
        if conversations < 2
            || !remarks.iter().any(is_clear)
            || confidence(strength(weight, ALIKE, conversations)) < self.floor
        {
            return None;
        }
        let centre = Vector::mean(remarks.iter().map(|remark| &remark.vector));
        let (closeness, fits) = agreement(&remarks, &centre);
        // A rule says exactly what is wanted, so rules that merely share a word are several lessons.
        if closeness < ALIKE * 4 / 5
            && 2 * remarks.iter().filter(|remark| remark.rule.is_some()).count() > remarks.len()
        {
            return None;
        }
        let words_it: Vec<bool> = (0..remarks.len())
            .map(|at| fits[at] >= MIN_WORDING_FIT && is_general(remarks[at], &remarks))
            .collect();
        let mut clearest: Vec<usize> = (0..remarks.len())
            .filter(|at| fits[*at] >= MIN_FIT && remarks[*at].weight >= MIN_WEIGHT)
            .collect();
        if !clearest.iter().any(|at| is_clear(&remarks[*at])) {
            return None;
        }
        clearest.sort_by_key(|at| Reverse((words_it[*at], times(clarity(remarks[*at]), fits[*at]))));
        let mut seen = HashSet::new();
        clearest.retain(|at| seen.insert(&remarks[*at].conversation));
        let [lead, _, ..] = clearest[..] else { return None };
        Some(Group {
            rule: remarks[lead].rule.clone().filter(|_| words_it[lead]),
            overruled: (0..members.len())
                .rev()
                .filter(|at| words_it[*at])
                .find_map(|at| self.overruled.get(&members[at]).copied()),
            confidence: confidence(strength(weight, closeness, clearest.len())),
            cited: clearest.into_iter().map(|at| members[at]).collect(),
            members,
            centre,
        })
    }

    /// The rule at `lead` as a lesson by itself. `members` are the remarks like it.
    fn weigh_alone(&self, lead: usize, members: Vec<usize>) -> Option<Group> {
        let remark = self.remarks[lead];
        let overruled = self.overruled.get(&lead).copied();
        // To reverse an instruction is to give one.
        let chance = if overruled.is_some() { ONE } else { remark.chances.rule };
        (!remark.terms.is_empty()).then(|| Group {
            members,
            cited: vec![lead],
            rule: remark.rule.clone(),
            overruled,
            confidence: confidence([chance; 3].into_iter().fold(LONE_RULE_STRENGTH, times)),
            centre: remark.vector.clone(),
        })
    }
}

/// Whether `remark` is a rule that can speak for `group`. Words that no other conversation has are likely to be the
/// particulars of one task. The surer the head is that it is meant to last, the more of them it may have.
fn is_general(remark: &Remark, group: &[&Remark]) -> bool {
    let Some(rule) = &remark.rule else { return false };
    let is_echoed = |term: &Word| {
        group.iter().any(|other| other.conversation != remark.conversation && other.terms.contains(term))
    };
    let particulars = terms(rule).iter().filter(|term| !term.contains(' ') && !is_echoed(term)).count();
    remark.chances.rule >= RULE_CHANCE + particulars.saturating_sub(1) as Similarity * CHANCE_PER_PARTICULAR
}

/// How well a remark shows what is wanted. One with a task's particulars in it is long.
fn clarity(remark: &Remark) -> i64 {
    let length = remark.rule.as_ref().unwrap_or(&remark.text).split_whitespace().count() as i64;
    let chance = if remark.rule.is_some() { remark.chances.rule } else { remark.weight };
    i64::from(chance) * length.min(5) * 20 / (5 * (length + 8).max(20))
}

/// The lessons in `remarks` that reach `floor`, surest first. The remarks are in the order in which they were typed.
pub(crate) fn lessons(remarks: &[&Remark], floor: Similarity) -> Vec<Group> {
    lessons_among(remarks, reversal::find(remarks), floor, |_| true)
}

/// The same, where `reversals` say which remarks hold, and only groups that `qualify` compete for them.
pub(super) fn lessons_among(
    remarks: &[&Remark],
    Reversals { in_force, overruled }: Reversals,
    floor: Similarity,
    qualify: impl Fn(&Group) -> bool,
) -> Vec<Group> {
    let pool = Pool { remarks, overruled, floor };
    let mut by_term = BTreeMap::<&str, Vec<usize>>::new();
    for at in &in_force {
        remarks[*at].terms.iter().for_each(|term| by_term.entry(term).or_default().push(*at));
    }
    let mut proposed: BTreeSet<Vec<usize>> =
        by_term.into_values().filter(|members| members.len() > 1).collect();
    let with_alike = |&lead: &usize| -> (usize, Vec<usize>) {
        let is_alike = |at: &usize| *at == lead || remarks[lead].closeness(&remarks[*at].vector) >= ALIKE;
        (lead, in_force.iter().copied().filter(is_alike).collect())
    };
    let rules: Vec<_> =
        in_force.par_iter().filter(|at| remarks[**at].rule.is_some()).map(with_alike).collect();
    let mut groups = Vec::new();
    for (lead, alike) in rules {
        groups.extend(pool.weigh_alone(lead, alike.clone()));
        proposed.insert(alike);
    }
    groups.par_extend(
        Vec::from_iter(proposed).into_par_iter().filter_map(|members| pool.weigh_recurring(members)),
    );
    groups.retain(|group| group.confidence >= floor && qualify(group));
    groups.sort_by_key(|group| Reverse(group.confidence));

    let mut taken = HashSet::new();
    let mut quoted = HashSet::new();
    let mut chosen: Vec<Group> = Vec::new();
    for group in groups {
        let taken_members = group.members.iter().filter(|at| taken.contains(*at)).count();
        if 100 * taken_members > MAX_TAKEN_PERCENT * group.members.len() {
            continue;
        }
        // A sentence is evidence for one lesson, so a weaker group has to stand without it.
        let group = if group.cited.iter().any(|at| quoted.contains(at)) {
            pool.weigh_recurring(group.members.into_iter().filter(|at| !quoted.contains(at)).collect())
        } else {
            Some(group)
        };
        let Some(group) = group.filter(|group| group.confidence >= floor && qualify(group)) else { continue };
        let lead = remarks[group.cited[0]];
        if chosen.iter().all(|other| lead.rescaled(group.centre.cosine(&other.centre)) < SAME_LESSON) {
            taken.extend(group.members.iter().copied());
            quoted.extend(group.cited.iter().copied());
            chosen.push(group);
        }
    }
    chosen.sort_by_key(|group| Reverse(group.confidence));
    chosen
}
