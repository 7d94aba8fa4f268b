//! For each approved pattern, the sentences that a draft could quote.

use rayon::prelude::*;

use super::lessons::Lesson;
use super::plan::Drafting;
use super::role::Role;
use crate::distill::Pattern;
use crate::distill::dedup::pattern::Support;
use crate::distill::dedup::telling::{self, Telling};
use crate::error::Result;
use crate::home::documents::{Author, LineOrigin};
use crate::model::Similarity;
use crate::source::Origin;
use crate::text::words::words;
use crate::text::{language, markdown};

/// Only the latest so many passages of a pattern are looked at, besides its own wording.
const MAX_WORDINGS: usize = 64;
/// A sentence this close to one that was turned down is the same to the person who did.
const DECLINED_COSINE: Similarity = 7200;

/// A lesson in the wording that best plays a part.
#[derive(Clone)]
pub(super) struct Quotable {
    pub lesson: Lesson,
    pub role: Role,
    pub fitness: f64,
    /// It, or its like, was turned down for this layer.
    pub is_declined: bool,
}

impl Quotable {
    /// One more episode that says it outweighs any fitness.
    pub fn merit(&self) -> f64 {
        f64::from(self.lesson.said) + self.fitness
    }
}

/// The first of `roles` that `lesson` can play, and how well.
fn cast(lesson: &Lesson, roles: &[Role]) -> Option<(Role, f64)> {
    roles.iter().find_map(|role| Some((*role, role.fitness(lesson)?)))
}

/// The best wording for each of `roles` that has one.
fn best_wordings(drafting: &Drafting, lesson: &Lesson, roles: &[Role]) -> Result<Vec<Quotable>> {
    let store = &drafting.home.store;
    let pattern = Pattern::find(store, lesson.origin.patterns[0])?;
    let supports =
        pattern.as_ref().map_or(Ok(Vec::new()), |pattern| Pattern::supports(store, pattern.to_ref()))?;
    let tellings: Vec<Telling> = supports.iter().map(Support::telling).collect();
    let quotable = |mut lesson: Lesson, (role, fitness)| {
        let saying = telling::which_say(&lesson.text, &tellings);
        if pattern.is_some() {
            lesson.said = saying.iter().filter(|says| **says).count() as u32;
        }
        // A chat model's wording is rarely said word for word, so there all that it cites counts.
        let saying = if lesson.origin.author == Author::Worded { vec![true; saying.len()] } else { saying };
        Quotable { is_declined: drafting.declines.stands_against(lesson.key, &saying), lesson, role, fitness }
    };
    let mut all = Vec::from_iter(cast(lesson, roles).map(|part| quotable(lesson.clone(), part)));
    // Where the operator has reworded the row, theirs is the only wording.
    let is_reworded = pattern.as_ref().is_some_and(|pattern| markdown::plain(&pattern.text) != lesson.text);
    for support in supports.iter().rev().take(if is_reworded { 0 } else { MAX_WORDINGS }).rev() {
        let text = &support.passage.text;
        if support.embedding.is_none() || all.iter().any(|known| known.lesson.text == *text) {
            continue;
        }
        let (embedding, kinds) = drafting.library.weigh(text)?;
        let author = if support.passage.is_worded() { Author::Worded } else { Author::Quoted };
        let other = Lesson {
            text: text.clone(),
            said: 1,
            embedding,
            kinds,
            from_operator: support.passage.origin == Origin::Operator,
            origin: LineOrigin { author, ..lesson.origin.clone() },
            ..lesson.clone()
        };
        all.extend(cast(&other, roles).map(|part| quotable(other, part)));
    }
    // A wording that fewer episodes say than another is a stray, whatever it reads like.
    let most = all.iter().map(|one| one.lesson.said).max();
    let best = |role: &Role| {
        let own = all.iter().rev().filter(|one| one.role == *role && Some(one.lesson.said) == most);
        own.max_by(|a, b| a.fitness.total_cmp(&b.fitness)).cloned()
    };
    let mut found: Vec<Quotable> = roles.iter().filter_map(best).collect();
    if most > Some(1) {
        // Wordings that say each other are one line, and have the part that they fit best together.
        let total =
            |role: Role| all.iter().filter(|one| one.role == role).map(|one| one.fitness).sum::<f64>();
        found.sort_by(|a, b| total(b.role).total_cmp(&total(a.role)));
        found.truncate(1);
    }
    Ok(found)
}

/// The wordings of `lessons` for `roles`, best first.
pub(super) fn of(drafting: &Drafting, lessons: &[Lesson], roles: &[Role]) -> Result<Vec<Quotable>> {
    let found: Vec<_> =
        lessons.par_iter().map(|one| best_wordings(drafting, one, roles)).collect::<Result<_>>()?;
    let mut all: Vec<Quotable> = found.into_iter().flatten().collect();
    // Cues tell less than the head does, so a stray sentence in another language must have been said again.
    let is_foreign = |lesson: &Lesson| language::is_foreign(&words(&lesson.text));
    if 2 * lessons.iter().filter(|lesson| is_foreign(lesson)).count() < lessons.len() {
        all.retain(|one| one.lesson.said > 1 || !is_foreign(&one.lesson));
    }
    let declined: Vec<Lesson> =
        all.iter().filter(|one| one.is_declined).map(|one| one.lesson.clone()).collect();
    for Quotable { lesson, is_declined, .. } in &mut all {
        let repeats = |other: &Lesson| other.cosine(lesson) >= DECLINED_COSINE && !other.contradicts(lesson);
        *is_declined = *is_declined || declined.iter().any(repeats);
    }
    all.sort_by(|a, b| b.merit().total_cmp(&a.merit()).then(a.lesson.key.cmp(&b.lesson.key)));
    Ok(all)
}
