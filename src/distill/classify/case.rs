//! All that step 0 is given of one episode, and the joins that bring it together.

use std::collections::HashMap;

use super::constitution::{ClauseEmbeddings, Constitution};
use super::echo::Echoes;
use crate::distill::entry::Entry;
use crate::distill::instructions::head::InstructionHead;
use crate::distill::passages::passage::Passage;
use crate::distill::passages::twins::Paired;
use crate::engine::flow::{Recorded, named_input};
use crate::engine::record::{Id, Item};
use crate::model::Embedding;
use crate::source::Origin;

/// A passage with its embedding.
pub(crate) type Embedded = (Item<Passage>, Item<Recorded<Embedding>>);
/// A constitution with the embeddings of its clauses.
pub(crate) type EmbeddedClauses = (Item<Constitution>, Item<Recorded<ClauseEmbeddings>>);

/// An episode with its passages.
#[derive(Clone)]
pub(crate) struct Gathered {
    pub paired: Paired,
    pub embedded: Vec<Embedded>,
}

named_input!(Gathered { paired, embedded });

/// The layer text that is in force for an episode.
#[derive(Clone)]
pub(crate) struct InForce {
    pub echoes: Item<Echoes>,
    /// `None` where there is no constitution.
    pub clauses: Option<EmbeddedClauses>,
}

named_input!(InForce { echoes, clauses });

/// An episode that is to be classified.
#[derive(Clone)]
pub(crate) struct Case {
    pub paired: Paired,
    pub embedded: Vec<Embedded>,
    pub in_force: InForce,
}

named_input!(Case { paired, embedded, in_force });

/// A case with the head that reads the operator's words, if it has any.
#[derive(Clone)]
pub(crate) struct Hearing {
    pub case: Case,
    pub head: Option<Item<Recorded<InstructionHead>>>,
}

named_input!(Hearing { case, head });

pub(crate) fn gather(paired: &[Paired], embedded: &[Embedded]) -> Vec<Gathered> {
    let mut by_episode = HashMap::<Id, Vec<Embedded>>::new();
    for pair @ (passage, _) in embedded {
        by_episode.entry(Passage::episode(passage).id()).or_default().push(pair.clone());
    }
    let gathered = |paired: &Paired| Gathered {
        paired: paired.clone(),
        embedded: by_episode.remove(&paired.episode.id()).unwrap_or_default(),
    };
    paired.iter().map(gathered).collect()
}

/// The constitutions of a day, in order.
pub(crate) fn constitutions(entries: &[Entry]) -> Vec<Item<Constitution>> {
    let mut distinct: Vec<_> = entries
        .iter()
        .map(|entry| entry.constitution.clone())
        .filter(|constitution| !constitution.clauses.is_empty())
        .collect();
    distinct.dedup_by_key(|constitution| constitution.id());
    distinct
}

pub(crate) fn in_force(entries: &[Entry], embedded: &[EmbeddedClauses]) -> Vec<InForce> {
    let clauses = |id: Id| embedded.iter().find(|(constitution, _)| constitution.id() == id).cloned();
    entries
        .iter()
        .map(|entry| InForce { echoes: entry.echoes.clone(), clauses: clauses(entry.constitution.id()) })
        .collect()
}

/// Both have one item for each episode, in the same order.
pub(crate) fn cases(gathered: &[Gathered], in_force: &[InForce]) -> Vec<Case> {
    let both = gathered.iter().cloned().zip(in_force.iter().cloned());
    both.map(|(Gathered { paired, embedded }, in_force)| Case { paired, embedded, in_force }).collect()
}

fn is_operators((passage, _): &Embedded) -> bool {
    passage.origin == Origin::Operator
}

/// The operator's first passage of the day. A history without any never needs the head that reads them.
pub(crate) fn first_typed(embedded: &[Embedded]) -> Vec<Item<Passage>> {
    embedded.iter().find(|pair| is_operators(pair)).map(|(passage, _)| passage.clone()).into_iter().collect()
}

pub(crate) fn hearings(
    cases: &[Case],
    heads: &[(Item<Passage>, Item<Recorded<InstructionHead>>)],
) -> Vec<Hearing> {
    let hearing = |case: &Case| Hearing {
        case: case.clone(),
        head: heads.first().filter(|_| case.embedded.iter().any(is_operators)).map(|(_, head)| head.clone()),
    };
    cases.iter().map(hearing).collect()
}
