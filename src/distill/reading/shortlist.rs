//! Picks those of the agent's statements that are worth a model's reading, by what the embeddings have found.

use std::cmp::Reverse;
use std::collections::{HashMap, HashSet};

use super::utterance::{Sentence, Utterance};
use crate::distill::classify::verdict::Class;
use crate::distill::dedup::evidence::Evidence;
use crate::distill::dedup::pattern::Pattern;
use crate::distill::passages::passage::Passage;
use crate::distill::stage_names::STATEMENTS;
use crate::engine::flow::{Graph, Map, Spec, Stream, named_input};
use crate::engine::record::{Id, Item};
use crate::source::{Episode, Origin};
use crate::text::phrasing::single_spaced;

const PER_DAY: usize = 100;

/// A day's evidence, in its order. Of a busy day: what bears on the constitution, and then what recurs, with one
/// statement on each subject before a second on any.
fn shortlist(evidence: &[Evidence], rows: &[Item<Pattern>]) -> Vec<Evidence> {
    let row_of: HashMap<Id, &Item<Pattern>> =
        rows.iter().flat_map(|row| row.parents().iter().map(move |parent| (*parent, row))).collect();
    let mut taken = HashMap::<Id, u32>::new();
    let mut ranked = Vec::new();
    for (at, Evidence { passage, .. }) in evidence.iter().enumerate() {
        // A passage that went into no row is a repeat of another.
        let Some(row) = row_of.get(&passage.id()).filter(|_| passage.origin == Origin::Own) else { continue };
        let earlier = taken.entry(row.key).or_default();
        ranked.push((
            (row.category != Class::Constitutional, row.support < 2, *earlier, Reverse(row.support)),
            at,
        ));
        *earlier += 1;
    }
    ranked.sort_unstable();
    let chosen: HashSet<usize> = ranked.into_iter().take(PER_DAY).map(|(_, at)| at).collect();
    evidence.iter().enumerate().filter(|(at, _)| chosen.contains(at)).map(|(_, one)| one.clone()).collect()
}

#[derive(Clone)]
struct Chosen {
    episode: Item<Episode>,
    evidence: Evidence,
}

named_input!(Chosen { episode, evidence });

fn with_episodes(shortlist: &[Evidence], episodes: &[Item<Episode>]) -> Vec<Chosen> {
    let episodes: HashMap<Id, _> = episodes.iter().map(|episode| (episode.id(), episode)).collect();
    let chosen = |evidence: &Evidence| {
        let episode = Item::clone(episodes.get(&Passage::episode(&evidence.passage).id())?);
        Some(Chosen { episode, evidence: evidence.clone() })
    };
    shortlist.iter().filter_map(chosen).collect()
}

struct Statements;

impl Map for Statements {
    type Input = Chosen;
    type Output = Utterance;

    fn spec(&self) -> Spec {
        Spec::new(STATEMENTS, 1)
    }

    fn apply(&self, Chosen { evidence: Evidence { passage, verdict, .. }, .. }: &Chosen) -> Vec<Utterance> {
        let category = verdict.passages.get(&passage.id()).and_then(|fate| fate.category.ok());
        let sentence = Sentence {
            field: passage.field.clone(),
            span: passage.span.clone(),
            text: single_spaced(&passage.text),
            follows_gap: false,
        };
        vec![Utterance {
            speaker: Origin::Own,
            occasion: None,
            category: category.unwrap_or(Class::Uncategorized),
            sentences: vec![sentence],
        }]
    }
}

pub(crate) fn declare(
    graph: &mut Graph,
    episodes: Stream<Item<Episode>>,
    evidence: Stream<Evidence>,
    rows: Stream<Item<Pattern>>,
) {
    let shortlist = graph.join(Spec::new("shortlist", 1), (evidence, rows), shortlist);
    let chosen = graph.join(Spec::new("shortlisted", 1), (shortlist, episodes), with_episodes);
    graph.map(chosen, Statements);
}
