//! The model says which of the agent's lessons, from different requests, are one.
//!
//! Each alone may lack the support that a pattern needs. The operator's lessons need none, and are merged when rules
//! are drafted, with the rules in force in view.

use std::collections::BTreeSet;

use serde_json::json;

use super::lesson::Lesson;
use crate::distill::chat::asker::{Asker, LINE_TOKENS};
use crate::distill::chat::claims::{self, Checked};
use crate::distill::chat::subjects;
use crate::engine::flow::{Map, Recorded, Spec};
use crate::engine::record::{Id, Item};
use crate::model::Embedding;
use crate::model::chat::{Reply, Request, tokens_at_most};
use crate::source::Origin;

pub(super) const CHECKED: &str = "check-merges";
/// Grouping takes time and memory by the square, so of a longer history only the latest lessons are merged.
const MAX_LESSONS: usize = 3000;

pub(super) type EmbeddedLesson = (Item<Lesson>, Item<Recorded<Embedding>>);
/// Sets of lessons, each of which is one.
pub(super) type Merges = Checked<Vec<Id>>;

/// The lessons of each request. None where all came from one reply, which has merged them already.
pub(super) fn requests(lessons: &[EmbeddedLesson], room: usize) -> Vec<Vec<Item<Lesson>>> {
    let own: Vec<_> = lessons.iter().filter(|(lesson, _)| lesson.speaker == Origin::Own).collect();
    let own = &own[own.len().saturating_sub(MAX_LESSONS)..];
    if own.iter().all(|(lesson, _)| lesson.parents() == own[0].0.parents()) {
        return Vec::new();
    }
    let sized: Vec<_> = own
        .iter()
        .map(|(lesson, embedding)| (embedding.vector(), tokens_at_most(&lesson.text) + LINE_TOKENS))
        .collect();
    let lessons_at = |part: Vec<usize>| part.into_iter().map(|at| own[at].0.clone()).collect();
    subjects::divide(&sized, room).into_iter().map(lessons_at).collect()
}

pub(super) fn request(asker: &Asker, lessons: &[Item<Lesson>]) -> Request {
    let texts: Vec<&str> = lessons.iter().map(|lesson| lesson.text.as_str()).collect();
    let set =
        json!({"type": "array", "items": claims::number_schema(texts.len()), "minItems": 2, "maxItems": 30});
    let same = json!({"type": "array", "items": set, "maxItems": texts.len().div_ceil(2)});
    asker.request(&[], &texts, &claims::object_schema(json!({ "same": same })))
}

pub(super) struct Check;

impl Map for Check {
    type Input = (Vec<Item<Lesson>>, Item<Recorded<Reply>>);
    type Output = Merges;

    fn spec(&self) -> Spec {
        Spec::new(CHECKED, 1)
    }

    /// A lesson belongs to the first set that names it.
    fn apply(&self, (lessons, reply): &Self::Input) -> Vec<Merges> {
        let mut taken = BTreeSet::new();
        vec![Checked::of(&reply.value()["same"], |set| {
            let members = claims::positions(set, lessons.len())?.into_iter().filter(|at| taken.insert(*at));
            Some(members.map(|at| lessons[at].id()).collect())
        })]
    }
}
