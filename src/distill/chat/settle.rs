//! The chat model settles what the embedding stages are unsure of: a class, or a pair.

use std::collections::HashMap;

use serde::{Deserialize, Serialize};
use serde_json::json;

use super::asker::{Asker, LINE_TOKENS, pack, speakers};
use super::claims::{self, Checked};
use crate::distill::classify::case::Case;
use crate::distill::classify::constitution::Constitution;
use crate::distill::classify::verdict::{Class, Verdict};
use crate::distill::dedup::pattern::Pattern;
use crate::distill::passages::passage::Passage;
use crate::distill::stage_names::VERDICTS;
use crate::engine::flow::{Graph, Map, Recorded, Spec, Stream, Table, named_input};
use crate::engine::record::{Id, Item};
use crate::error::Result;
use crate::model::Similarity;
use crate::model::chat::{Reply, tokens_at_most};
use crate::source::{Episode, Origin};

pub(crate) const CHECKED: &str = "check-rulings";
/// A score this near to the threshold is unsure.
const UNSURE_SCORE: Similarity = 700;
const MAX_STATEMENTS: usize = 16;

/// Unsure verdicts under one constitution.
#[derive(Clone)]
struct Docket {
    constitution: Item<Constitution>,
    /// Each verdict with the passage that gave it its score.
    statements: Vec<(Item<Verdict>, Item<Passage>)>,
}

named_input!(Docket { constitution, statements });

#[derive(Serialize, Deserialize)]
struct Ruling {
    verdict: Id,
    passage: Id,
    class: Class,
}

fn preamble(constitution: &Constitution) -> Vec<String> {
    constitution.clauses.iter().map(|clause| format!("Clause: {clause}")).collect()
}

fn dockets(cases: &[Case], verdicts: &[Item<Verdict>], threshold: Similarity, room: usize) -> Vec<Docket> {
    let unsure = |(Case { embedded, in_force, .. }, verdict): (&Case, &Item<Verdict>)| {
        let decisive = |passage: &&Item<Passage>| {
            verdict
                .passages
                .get(&passage.id())
                .is_some_and(|fate| fate.category.is_ok() && fate.score == verdict.score)
        };
        let passage = embedded
            .iter()
            .map(|(passage, _)| passage)
            .find(decisive)
            .filter(|_| (verdict.score - threshold).abs() <= UNSURE_SCORE)?;
        let (constitution, _) = in_force.clauses.as_ref()?;
        Some((constitution.clone(), (verdict.clone(), passage.clone())))
    };
    let unsure: Vec<_> = cases.iter().zip(verdicts).filter_map(unsure).collect();
    let mut dockets = Vec::new();
    for alike in unsure.chunk_by(|a, b| a.0.id() == b.0.id()) {
        let taken: usize = preamble(&alike[0].0).iter().map(|clause| tokens_at_most(clause) + 1).sum();
        let statements = alike.iter().map(|(_, statement)| statement.clone());
        let groups = pack(statements, room.saturating_sub(taken), MAX_STATEMENTS, |(_, passage)| {
            tokens_at_most(&passage.text) + LINE_TOKENS
        });
        dockets.extend(
            groups.into_iter().map(|statements| Docket { constitution: alike[0].0.clone(), statements }),
        );
    }
    dockets
}

struct Check;

impl Map for Check {
    type Input = (Docket, Item<Recorded<Reply>>);
    type Output = Checked<Ruling>;

    fn spec(&self) -> Spec {
        Spec::new(CHECKED, 1)
    }

    fn apply(&self, (Docket { statements, .. }, reply): &Self::Input) -> Vec<Checked<Ruling>> {
        vec![Checked::of(&reply.value()["rulings"], |ruling| {
            let (verdict, passage) = &statements[claims::position(&ruling["number"], statements.len())?];
            let class = [Class::Uncategorized, Class::Constitutional]
                .into_iter()
                .find(|class| ruling["class"] == class.name())?;
            Some(Ruling { verdict: verdict.id(), passage: passage.id(), class })
        })]
    }
}

/// An episode's first verdict, with the reply that rules on it, if any does.
#[derive(Clone)]
struct Settling {
    episode: Item<Episode>,
    first: Item<Verdict>,
    rulings: Option<Item<Checked<Ruling>>>,
}

named_input!(Settling { episode, first, rulings });

struct Settle;

impl Map for Settle {
    type Input = Settling;
    type Output = Verdict;

    fn spec(&self) -> Spec {
        Spec::new(VERDICTS, 1).with("settled", true)
    }

    fn apply(&self, Settling { first, rulings, .. }: &Settling) -> Vec<Verdict> {
        let mut verdict = Verdict::clone(first);
        if let Some(ruling) =
            rulings.iter().flat_map(|rulings| &rulings.kept).find(|ruling| ruling.verdict == first.id())
        {
            verdict.class = ruling.class;
            verdict.reason = "the score was unsure, and the chat model settled it".to_owned();
            for (passage, fate) in verdict.passages.iter_mut().filter(|(_, fate)| fate.category.is_ok()) {
                if *passage == ruling.passage || ruling.class == Class::Uncategorized {
                    fate.category = Ok(ruling.class);
                }
            }
        }
        vec![verdict]
    }
}

/// Declares the stages, and gives one final verdict for each case.
pub(crate) fn declare(
    graph: &mut Graph,
    asker: Asker,
    threshold: Similarity,
    cases: Stream<Case>,
    first: Stream<Item<Verdict>>,
) -> Stream<Item<Verdict>> {
    let room = asker.room();
    let dockets =
        graph.join(asker.with_prompt(Spec::new("unsure", 1)), (cases, first), move |cases, verdicts| {
            dockets(cases, verdicts, threshold, room)
        });
    let replies = graph.versioned_model(
        "rule-on",
        2,
        dockets,
        asker.chat.clone(),
        move |Docket { constitution, statements }| {
            let texts: Vec<&str> = statements.iter().map(|(_, passage)| passage.text.as_str()).collect();
            let class = json!({"type": "string", "enum": [Class::Uncategorized, Class::Constitutional]});
            let ruling =
                claims::object_schema(json!({"number": claims::number_schema(texts.len()), "class": class}));
            let rulings =
                json!({"type": "array", "items": ruling, "minItems": texts.len(), "maxItems": texts.len()});
            let mut preamble = preamble(constitution);
            preamble.push(speakers(statements.iter().map(|(_, passage)| passage.origin == Origin::Operator)));
            asker.request(&preamble, &texts, &claims::object_schema(json!({ "rulings": rulings })))
        },
    );
    let checked = graph.map(replies, Check);
    let ruled = graph.join(Spec::new("ruled", 1), (first, checked), |verdicts, checked| {
        let rulings: HashMap<Id, _> =
            checked.iter().flat_map(|all| all.kept.iter().map(move |ruling| (ruling.verdict, all))).collect();
        verdicts
            .iter()
            .map(|verdict| (verdict.clone(), rulings.get(&verdict.id()).copied().cloned()))
            .collect()
    });
    let settling = graph.join(Spec::new("settling", 1), (cases, ruled), |cases, ruled| {
        cases
            .iter()
            .zip(ruled)
            .map(|(case, (first, rulings))| Settling {
                episode: case.paired.episode.clone(),
                first: first.clone(),
                rulings: rulings.clone(),
            })
            .collect()
    });
    graph.map(settling, Settle)
}

#[derive(Clone, Copy, PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Relation {
    Same,
    Conflict,
    Different,
}

/// How the model relates two statements; `None` where it gave no answer.
pub(crate) fn relate(asker: &Asker, table: &mut Table<Pattern>, pair: [&str; 2]) -> Result<Option<Relation>> {
    let schema = claims::object_schema(
        json!({"relation": {"type": "string", "enum": ["same", "conflict", "different"]}}),
    );
    let reply = table.ask(&*asker.chat, &asker.request(&[], &pair, &schema))?;
    Ok(reply.and_then(|reply| Relation::deserialize(&reply.value()["relation"]).ok()))
}
