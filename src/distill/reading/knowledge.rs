//! Turns the checked lessons into patterns, each linked to the passages that it cites. Code does the counting.

use std::collections::{BTreeMap, HashMap, HashSet};

use super::lesson::{Citation, Lesson};
use super::merge::{EmbeddedLesson, Merges};
use super::utterance::Spoken;
use crate::distill::classify::verdict::Class;
use crate::distill::dedup::pattern::{Instruction, MAX_RECENT, Pattern};
use crate::distill::dedup::telling::{self, Telling};
use crate::distill::logic;
use crate::distill::passages::passage::Passage;
use crate::distill::stage_names::{QUOTATIONS, READ_PATTERNS};
use crate::engine::flow::{Fold, Map, Spec, Table, named_input};
use crate::engine::record::{Id, Item};
use crate::error::Result;
use crate::source::{Episode, Origin};
use crate::text::lists;

/// A lesson, and an episode that it cites.
pub(super) type Cited = (Item<Episode>, Item<Lesson>);

pub(super) fn cited(spoken: &[Spoken], lessons: &[Item<Lesson>]) -> Vec<Cited> {
    let episodes: HashMap<Id, _> =
        spoken.iter().map(|spoken| (spoken.episode.id(), &spoken.episode)).collect();
    let citations =
        lessons.iter().flat_map(|lesson| lesson.citations.iter().map(move |one| (one.episode, lesson)));
    citations
        .filter_map(|(episode, lesson)| Some((Item::clone(episodes.get(&episode)?), lesson.clone())))
        .collect()
}

pub(super) struct Quotations;

impl Map for Quotations {
    type Input = Cited;
    type Output = Passage;

    fn spec(&self) -> Spec {
        Spec::new(QUOTATIONS, 1)
    }

    fn apply(&self, (episode, lesson): &Cited) -> Vec<Passage> {
        let passage = |Citation { sentence, .. }: &Citation| Passage {
            text: sentence.text.clone(),
            origin: lesson.speaker,
            field: sentence.field.clone(),
            span: sentence.span.clone(),
            worded_from: None,
            typed: false,
        };
        lesson.citations.iter().filter(|citation| citation.episode == episode.id()).map(passage).collect()
    }
}

/// A lesson with a passage for each of its citations, in their order.
#[derive(Clone)]
pub(super) struct Quoted {
    lesson: EmbeddedLesson,
    passages: Vec<Item<Passage>>,
}

named_input!(Quoted { lesson, passages });

pub(super) fn quoted(lessons: &[EmbeddedLesson], passages: &[Item<Passage>]) -> Vec<Quoted> {
    let by_parents: HashMap<&[Id], _> = passages.iter().map(|passage| (passage.parents(), passage)).collect();
    let quoted = |embedded @ (lesson, _): &EmbeddedLesson| {
        let passage =
            |citation: &Citation| by_parents.get(&[citation.episode, lesson.id()][..]).copied().cloned();
        Some(Quoted {
            lesson: embedded.clone(),
            passages: lesson.citations.iter().map(passage).collect::<Option<_>>()?,
        })
    };
    lessons.iter().filter_map(quoted).collect()
}

/// The lessons that make one pattern. The first gives it its words.
#[derive(Clone)]
pub(super) struct Founding {
    members: Vec<Quoted>,
    /// The reply that joined them, if one did.
    merges: Option<Item<Merges>>,
}

named_input!(Founding { members, merges });

fn key(lesson: &Lesson) -> Id {
    let key =
        Id::derive("lesson", &[&[u8::from(lesson.speaker == Origin::Operator)], lesson.text.as_bytes()]);
    Pattern::key_in(key, lesson.project.as_ref())
}

/// Lessons are one where the model says so, or where they have the same words.
pub(super) fn foundings(lessons: &[Quoted], merges: &[Item<Merges>]) -> Vec<Founding> {
    let mut set_of = HashMap::new();
    for reply in merges {
        for set in &reply.kept {
            set_of.extend(set.iter().map(|member| (*member, (set[0], reply))));
        }
    }
    let mut foundings: Vec<Founding> = Vec::new();
    let mut places = BTreeMap::new();
    for quoted @ Quoted { lesson: (lesson, _), .. } in lessons {
        let set = set_of.get(&lesson.id());
        let names: Vec<Id> = [key(lesson)].into_iter().chain(set.map(|(first, _)| *first)).collect();
        let at = names.iter().find_map(|name| places.get(name).copied()).unwrap_or_else(|| {
            foundings
                .push(Founding { members: Vec::new(), merges: set.map(|(_, reply)| Item::clone(reply)) });
            foundings.len() - 1
        });
        for name in names {
            places.entry(name).or_insert(at);
        }
        foundings[at].members.push(quoted.clone());
    }
    foundings
}

pub(super) struct Knowledge {
    pub min_support: u32,
}

impl Fold for Knowledge {
    type Input = Founding;
    type Row = Pattern;
    type Index = ();

    fn spec(&self) -> Spec {
        let files =
            &[lists::ABBREVIATIONS, lists::CONFLICT, lists::FUNCTION, lists::OPPOSITES, lists::STANDALONE];
        logic::with_lists(Spec::new(READ_PATTERNS, 2), files).with("min_support", self.min_support)
    }

    fn index(&self, _: &Table<Pattern>) -> Result<()> {
        Ok(())
    }

    fn step(
        &self,
        table: &mut Table<Pattern>,
        (): &mut (),
        Founding { members, merges }: &Founding,
    ) -> Result<()> {
        let (lead, embedding) = &members[0].lesson;
        let mut cited: Vec<(&Citation, &Item<Passage>)> = members
            .iter()
            .flat_map(|member| member.lesson.0.citations.iter().zip(&member.passages))
            .collect();
        cited.sort_by_key(|(citation, _)| (citation.time, citation.episode));
        let mut conversations = HashSet::new();
        cited.retain(|(citation, _)| conversations.insert(&citation.conversation));
        let citations: Vec<&Citation> = cited.iter().map(|(citation, _)| *citation).collect();

        let is_operators = lead.speaker == Origin::Operator;
        let ethical = citations.iter().filter(|citation| citation.category == Class::Constitutional).count();
        let category =
            if 2 * ethical >= citations.len() { Class::Constitutional } else { Class::Uncategorized };
        // Ethical moments are rare, and the operator's lessons may yet add up when rules are drafted.
        let needed =
            if is_operators || category == Class::Constitutional { 1 } else { self.min_support as usize };
        let support = citations.len() as u32;
        let is_stated = members.iter().any(|member| member.lesson.0.is_stated);
        let tellings = cited.iter().map(|(_, passage)| Telling::new(&passage.text, None));
        let said =
            if is_operators { support } else { telling::count_saying(&lead.text, &Vec::from_iter(tellings)) };
        let pattern = Pattern {
            key: key(lead),
            text: lead.text.clone(),
            category,
            support,
            said: Some(said),
            days: citations.chunk_by(|a, b| a.time.day() == b.time.day()).count() as u32,
            established: citations.get(needed - 1).map(|citation| citation.time.day()),
            operator_support: if is_operators { support } else { 0 },
            wordings: Vec::new(),
            gained: support,
            first: citations[0].time,
            last: citations[citations.len() - 1].time,
            recent: citations[citations.len().saturating_sub(MAX_RECENT)..]
                .iter()
                .map(|one| one.ts.clone())
                .collect(),
            embedding: embedding.to_ref(),
            worded: true,
            unreadable: false,
            conflicts: Vec::new(),
            instruction: is_operators.then_some(Instruction::Read { is_stated }),
            founder: None,
            rivals: Vec::new(),
            projects: Vec::from_iter(lead.project.clone()),
        };
        // The passages come first, as those who walk a pattern's parents expect.
        let passages = cited.iter().map(|(_, passage)| passage.id());
        let parents: Vec<Id> = passages.chain([lead.id()]).chain(merges.as_ref().map(Item::id)).collect();
        table.put_citing(pattern.key, pattern, &parents);
        Ok(())
    }
}
