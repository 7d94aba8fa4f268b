//! The reading graph. It has one partition: all that the days of a run have picked.

use std::sync::Arc;

use super::knowledge::{self, Knowledge, Quotations};
use super::lesson::{self, Lessons};
use super::utterance::{self, Spoken};
use super::{batch, merge};
use crate::distill::chat::asker::{Asker, Prompts};
use crate::distill::logic;
use crate::engine::flow::{Checkpoint, Feed, Graph, Partition, Spec};
use crate::engine::record::{Id, Item};
use crate::engine::store::Store;
use crate::error::Result;
use crate::model::Embedder;
use crate::model::chat::Chat;
use crate::source::Origin;
use crate::source::projects::Projects;

/// The stages whose records count the claims that failed.
pub(crate) const CHECKS: [&str; 2] = [lesson::CHECKED, merge::CHECKED];

/// The model with its instructions for each part of the reading.
#[derive(Clone)]
pub(crate) struct Readers {
    pub turns: Asker,
    statements: Asker,
    merge: Asker,
}

impl Readers {
    pub fn new(chat: &Arc<Chat>, prompts: &Prompts) -> Self {
        let [turns, statements, merge] =
            ["turns", "extract", "merge"].map(|task| Asker::new(chat, prompts, &[task]));
        Self { turns, statements, merge }
    }
}

pub(crate) fn declare(
    readers: Readers,
    embedder: &Arc<Embedder>,
    min_support: u32,
    projects: &Projects,
) -> Graph {
    let Readers { turns, statements, merge } = readers;
    let chat = Arc::clone(&merge.chat);
    let (mut graph, spoken) = Graph::with_source::<Spoken>(Spec::new("utterances", 1));

    let rooms = [(Origin::Operator, turns.room()), (Origin::Own, statements.room())];
    let spec = turns.with_prompt(logic::reading_episodes(Spec::new("batches", 1)));
    let spec = spec.with("other prompt", statements.with_prompt(Spec::new("", 1)).fingerprint());
    let known = projects.clone();
    let batches = graph.select(projects.in_spec(spec), spoken, move |all| {
        let of_project = |part: Vec<&Spoken>| {
            Vec::from_iter(rooms.into_iter().flat_map(|(speaker, room)| batch::batches(&part, speaker, room)))
        };
        batch::by_project(all, &known).into_values().flat_map(of_project).collect()
    });
    let replies = graph.versioned_model("read", 1, batches, Arc::clone(&chat), move |batch| {
        lesson::request(
            if batch[0].utterance.speaker == Origin::Operator { &turns } else { &statements },
            batch,
        )
    });
    let checked = graph.map(replies, lesson::Check { projects: projects.clone() });
    // Nothing is merged from a part of the history.
    let whole = graph.join(Spec::new("all-read", 1), (batches, checked), |batches, checked| {
        if batches.len() == checked.len() { checked.to_vec() } else { Vec::new() }
    });
    let lessons = graph.map(whole, Lessons);
    let embedded = graph
        .versioned_model("embed-lessons", 1, lessons, Arc::clone(embedder), |lesson| lesson.text.clone());

    let room = merge.room();
    let alike = graph
        .select(merge.with_prompt(Spec::new("alike", 1)), embedded, move |all| merge::requests(all, room));
    let replies =
        graph.versioned_model("merge", 1, alike, chat, move |lessons| merge::request(&merge, lessons));
    let merges = graph.map(replies, merge::Check);

    let cited = graph.join(Spec::new("citations", 1), (spoken, lessons), knowledge::cited);
    let passages = graph.map(cited, Quotations);
    let quoted = graph.join(Spec::new("quoted", 1), (embedded, passages), knowledge::quoted);
    let foundings = graph.join(Spec::new("foundings", 1), (quoted, merges), knowledge::foundings);
    let patterns = graph.fold(foundings, Knowledge { min_support });
    graph.include_in_root(patterns);
    graph
}

/// The inputs of the reading graph: each utterance of a run's days, after its episode.
pub(crate) struct Picked {
    pub ids: Vec<Id>,
    generation: u32,
}

impl Picked {
    pub fn of(store: &Store, days: &[Item<Checkpoint>]) -> Result<Self> {
        let mut ids = Vec::new();
        for day in days {
            for utterance in utterance::picked_on(store, day)? {
                ids.extend(
                    utterance.parents().first().into_iter().flat_map(|episode| [*episode, utterance.id()]),
                );
            }
        }
        Ok(Self { ids, generation: store.generation() })
    }
}

impl Feed for Picked {
    fn partitions(&self) -> Vec<Partition> {
        // A purge or a repair may have taken records that a checkpoint relies on, so none outlasts its generation.
        let digest =
            Id::derive("picked", &[Id::of_ids("ids", &self.ids).as_bytes(), &self.generation.to_le_bytes()]);
        vec![Partition { name: "reading".to_owned(), digest, size: self.ids.len() as u64 / 2 }]
    }

    fn inputs(&self, _: usize) -> Result<Vec<Id>> {
        Ok(self.ids.clone())
    }
}

/// The root of a run whose days have the root `days`, and whose reading has the root `reading`.
pub(crate) fn root(days: Id, reading: Id) -> Id {
    Id::of_ids("read", [&days, &reading])
}
