//! Which lessons make one skill, and what it is called.

use std::collections::BTreeSet;

use super::lessons::Lesson;
use super::plan::MIN_INPUTS;
use super::quotable::Quotable;
use super::role::Role;
use super::{group, title};
use crate::model::Similarity;
use crate::text::phrasing::capitalized;
use crate::text::subjects::{self, Phrase};

/// The mean cosine within a group. The looser one is tried on what the first leaves over.
const LINKAGE: [Similarity; 2] = [4400, 3000];
/// How close a line must be to the skill's main advice: where both name its subject, and otherwise.
const BELONGS_COSINE: [Similarity; 2] = [2500, 5200];
/// How surely a line other than the main advice must be plain, unless more than one episode says it.
const LEAST_FURTHER_CLARITY: i32 = 7000;
const MAX_PROBLEMS: usize = 2;
/// The most patterns that a skill cites.
pub(super) const MAX_LINES: usize = 6;
/// A lesson this close to a line adds nothing to it.
pub(super) const REPEAT_COSINE: Similarity = 7200;

/// What one skill could say.
pub(super) struct Subject<'a> {
    /// The patterns that are about it, whether or not they can be quoted.
    pub lessons: Vec<&'a Lesson>,
    /// The main advice first; empty where too little is left that was not turned down.
    pub lines: Vec<&'a Quotable>,
    /// How many of its patterns were turned down.
    pub declined: usize,
}

/// The subjects among `lessons` that have advice, or had any until it was turned down.
pub(super) fn all<'a>(lessons: &'a [Lesson], quotable: &'a [Quotable]) -> Vec<Subject<'a>> {
    let subject = |group: Vec<&'a Lesson>| {
        let is_member = |one: &&Quotable| group.iter().any(|lesson| lesson.key == one.lesson.key);
        let (declined, rest): (Vec<&Quotable>, Vec<_>) =
            quotable.iter().filter(is_member).partition(|one| one.is_declined);
        let declined = declined.iter().map(|one| one.lesson.key).collect::<BTreeSet<_>>().len();
        let lines = choose(&around_advice(&rest));
        // A lone sentence that was said in passing is an opinion, however plain, and no skill.
        let is_lone = matches!(&lines[..], [only] if 2 * only.lesson.said <= only.lesson.support);
        let lines = if is_lone { Vec::new() } else { lines };
        (!lines.is_empty() || declined > 0).then_some(Subject { lessons: group, lines, declined })
    };
    groups(lessons).into_iter().filter_map(subject).collect()
}

fn groups(lessons: &[Lesson]) -> Vec<Vec<&Lesson>> {
    let mut groups = Vec::new();
    let mut rest: Vec<&Lesson> = lessons.iter().collect();
    for floor in LINKAGE {
        let found = group::by_average_linkage(&rest, floor).into_iter();
        let (large, small): (Vec<_>, Vec<_>) = found.partition(|group| group.len() >= MIN_INPUTS);
        groups.extend(large);
        rest = small.concat();
    }
    groups
}

/// The best advice among `all`, and then the others that belong with it. Empty where there is no advice.
fn around_advice<'a>(all: &[&'a Quotable]) -> Vec<&'a Quotable> {
    let subject = shared_phrase(all).filter(|phrase| phrase.texts.len() >= MIN_INPUTS);
    let names_it = |at: usize| subject.as_ref().is_some_and(|phrase| phrase.texts.contains(&at));
    let advice = (0..all.len()).filter(|at| all[*at].role == Role::Advice);
    let Some(lead) = advice.min_by_key(|at| !names_it(*at)) else { return Vec::new() };
    let belongs = |at: &usize| {
        let [named, unnamed] = BELONGS_COSINE;
        all[*at].lesson.cosine(&all[lead].lesson)
            >= if names_it(*at) && names_it(lead) { named } else { unnamed }
    };
    let is_sure = |Quotable { lesson, .. }: &Quotable| {
        lesson.said > 1 || lesson.kinds.clarity() >= LEAST_FURTHER_CLARITY
    };
    let others = (0..all.len()).filter(|at| *at != lead && is_sure(all[*at])).filter(belongs);
    [lead].into_iter().chain(others).map(|at| all[at]).collect()
}

/// The noun phrase that most of `all` have.
fn shared_phrase(all: &[&Quotable]) -> Option<Phrase> {
    let phrases = subjects::phrases(&Vec::from_iter(all.iter().map(|one| one.lesson.text.as_str())));
    phrases.into_iter().max_by_key(|phrase| (phrase.weight(), phrase.spelling.len()))
}

/// The noun phrase of the main advice that best sets its `group` apart from `all` lessons, or else its main clause.
pub(super) fn title(Subject { lessons: group, lines: chosen, .. }: &Subject, all: &[Lesson]) -> String {
    let mut texts: Vec<&str> = chosen.iter().map(|one| one.lesson.text.as_str()).collect();
    let others = group.iter().map(|lesson| lesson.text.as_str()).filter(|text| !texts.contains(text));
    texts.extend(Vec::from_iter(others));
    // A word that is all over the history names no part of it.
    let is_telling = |phrase: &Phrase| {
        let elsewhere = all.iter().filter(|lesson| !texts.contains(&lesson.text.as_str()));
        elsewhere.filter(|lesson| lesson.text.to_lowercase().contains(&phrase.spelling)).count()
            <= phrase.texts.len()
    };
    let is_shared = |phrase: &Phrase| {
        phrase.words > 1 || 2 * phrase.texts.range(..chosen.len()).count() > chosen.len().max(2)
    };
    let phrases = subjects::phrases(&texts).into_iter();
    let fitting =
        phrases.filter(|phrase| phrase.texts.contains(&0) && is_shared(phrase) && is_telling(phrase));
    let best = fitting.max_by_key(|phrase| (phrase.weight(), phrase.spelling.len()));
    best.map_or_else(|| title::of_statement(texts[0]), |phrase| capitalized(&phrase.spelling))
}

/// Those of `members` that a skill has room for, the main advice first.
fn choose<'a>(members: &[&'a Quotable]) -> Vec<&'a Quotable> {
    let of = |role: Role| members.iter().copied().filter(move |one| one.role == role);
    let first = of(Role::Advice).take(1).chain(of(Role::Problem).take(MAX_PROBLEMS));
    group::varied(first.chain(of(Role::Context).take(1)).chain(of(Role::Advice)), MAX_LINES, REPEAT_COSINE)
}
