//! One literal record of each kind, with its id. If this fails, stored records no longer read as they did.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use super::scratch::{Scratch, fixture};
use crate::care::gaps::Gaps;
use crate::distill::classify::constitution::{ClauseEmbeddings, Constitution};
use crate::distill::classify::echo::Echoes;
use crate::distill::classify::head::Head;
use crate::distill::graph::Recipe;
use crate::distill::runs::run::Run;
use crate::distill::tally::DayTally;
use crate::distill::{Passage, Pattern, Verdict};
use crate::engine::flow::Recorded;
use crate::engine::flow::checkpoint::Checkpoint;
use crate::engine::record::codec::{self, Tree};
use crate::engine::record::{Body, Id, Item, Record};
use crate::error::Result;
use crate::gate::decision::Decision;
use crate::gate::proposal::Proposal;
use crate::gate::purge::receipt::Receipt;
use crate::gate::queue::Offer;
use crate::handle::Stillhouse;
use crate::home::documents::Document;
use crate::home::knowledge_file::ImportedRow;
use crate::model::Embedding;
use crate::model::chat::Reply;
use crate::source::Episode;
use crate::source::catalog::{DayEpisodes, Sighting};

/// Reads `body` as a `T`, and writes it again under one parent.
fn id<T: Body>(body: Value) -> String {
    let value: T = codec::decode(&codec::pack(&Tree::from_exact_json(&body).unwrap()).unwrap()).unwrap();
    format!("{} {}", T::KIND, Item::seal(value, vec![Id::default()]).unwrap().0.id())
}

#[test]
fn each_kind_keeps_its_id() {
    let hash = json!({ "$hex": "ab".repeat(32) });
    let line = json!({"author": "quoted", "decision": hash, "patterns": [hash], "via": [[hash, 2]]});
    let linear = json!({"bias": -1, "weights": [1, 2]});
    let ids = [
        id::<Episode>(json!({"json": "{\"ts\":\"1970-01-02\"}", "time": 86_400_000_000_i64})),
        id::<Passage>(
            json!({"text": "Mind the gap.", "origin": "own", "field": "content", "span": {"start": 0, "end": 13}, "worded_from": null}),
        ),
        id::<Recorded<Embedding>>(json!({"call": hash, "answer": {"components": {"$hex": "7f0081"}}})),
        id::<Verdict>(json!({
            "class": "uncategorized", "reason": "ordinary content", "score": 1200, "ts": "1970-01-02", "time": 5,
            "passages": {"$map": [[hash, {"category": {"Ok": "uncategorized"}, "score": 1200, "unreadable": false}]]},
        })),
        id::<Pattern>(json!({
            "key": hash, "text": "Mind the gap.", "category": "constitutional", "support": 3, "days": 2, "established": 1,
            "operator_support": 0, "wordings": [[hash, hash, hash]], "gained": 1, "first": 5, "last": 6, "recent": ["1970-01-02"], "embedding": hash,
            "worded": false, "unreadable": false, "conflicts": [[hash, "negation"]],
        })),
        id::<Recorded<Reply>>(json!({"call": hash, "answer": {"json": "{}", "about": [hash]}})),
        id::<Document>(
            json!({"path": "identity.md", "digest": hash, "text": "I mind.\n", "lines": [line], "after": 5, "decision": hash, "imported": false}),
        ),
        id::<Recipe>(json!({
            "settings": {}, "model": {"digest": hash, "multilingual": false}, "head": {"ethical": linear, "chatter": linear, "abstract_talk": [3, 4]},
            "prompts": {}, "stages": [{"spec": {"name": "dedup", "version": 1, "settings": {}}, "kind": "fold", "inputs": []}],
        })),
        id::<Run>(
            json!({"recipe": hash, "root": hash, "days": [1], "episodes": 1, "last": hash, "failed": [], "trial": false}),
        ),
        id::<Proposal>(json!({
            "edits": [{"path": "identity.md", "base": null, "text": "I mind.\n", "lines": [line], "for_all_time": false}],
            "rows": {"base": hash, "changes": [{"key": hash, "before": null, "after": "{}"}]},
            "retract": {"$map": [[1, [hash]]]}, "restore": {}, "purge": false,
        })),
        id::<Decision>(json!({
            "listing": {"proposal": hash, "command": "distill", "title": "Knowledge", "offered": 5, "run": null},
            "applied": hash, "who": "operator", "time": 6, "reason": "sound", "channel": "terminal", "left_out": [],
            "declined": [], "retracted": {}, "restored": {}, "changes_recipe": false,
        })),
    ];
    assert_eq!(ids, PINNED);
}

const PINNED: [&str; 11] = [
    "episode 850c61a961ca8868e3edbfa456a599cd5fce343e9d83cbc65a11e262e073efd3",
    "passage 2305c9754d959a60fb6aa063e4fea13f3a8552c0fd85ec9ea060c4794cf9a435",
    "embedding bd72806fc5a6d8e5b61cb302b10ea00208b93af357679dff85813a817207d53e",
    "verdict e755dadf88b0fd776c3362dd2092751b7647ce1cfe2db537dc759f9aa72961b6",
    "pattern 9890a126e885b03cf3eb6668d9445daec9a8a42b945fe0e2d36f6327327de7e3",
    "reply aa1a01d090c2b071a4c97daaefa35033def4286f61a1387e95920a9a6a975e20",
    "document 994ae237302d175bfa1b000d7620735bb2f1c41128a56fcf6af0cb25d5946c9f",
    "recipe 166919a34942f70c3fca4b65baccf50f121d3c09118993deab5f53be8c8eb6e5",
    "run 36efc840818339e3106fbeee9667f314bbc903144a9822c0a3cce4f5dab99c7b",
    "proposal d705568eda0064834087c4b249d73828d9577029ff2fecf324309dcc6a8aa10b",
    "decision 84b070ab75e03438e63b5b7dee67bc2e7d47cc38dee2dc5ea383ae375ae23239",
];

fn decodes_as<T: Body>(record: &Record) -> Option<Result<()>> {
    record.is::<T>().then(|| record.decode::<T>().map(drop))
}

#[test]
fn every_record_of_the_released_home_decodes() {
    let decoders = [
        decodes_as::<Episode>,
        decodes_as::<Sighting>,
        decodes_as::<DayEpisodes>,
        decodes_as::<Passage>,
        decodes_as::<Recorded<Embedding>>,
        decodes_as::<Recorded<ClauseEmbeddings>>,
        decodes_as::<Recorded<Head>>,
        decodes_as::<Recorded<Reply>>,
        decodes_as::<Echoes>,
        decodes_as::<Constitution>,
        decodes_as::<Verdict>,
        decodes_as::<Pattern>,
        decodes_as::<DayTally>,
        decodes_as::<Checkpoint>,
        decodes_as::<Recipe>,
        decodes_as::<Run>,
        decodes_as::<Document>,
        decodes_as::<Proposal>,
        decodes_as::<Offer>,
        decodes_as::<Decision>,
        decodes_as::<ImportedRow>,
        decodes_as::<Receipt>,
        decodes_as::<Gaps>,
    ];
    let scratch = Scratch::empty();
    Stillhouse::restore(&fixture("format-1/home.tar.zst"), scratch.path()).unwrap();
    let mut others = BTreeSet::new();
    let decode = |record: &Record| match decoders
        .iter()
        .find_map(|decode| record.body.as_ref().and_then(|_| decode(record)))
    {
        Some(outcome) => outcome,
        None => {
            others.extend(record.body.as_ref().map(|_| record.kind.clone()));
            Ok(())
        }
    };
    scratch.enter().store.scan(decode).unwrap();
    // These have types that are private to the stages and the engine. Replaying the home's runs reads them.
    assert_eq!(Vec::from_iter(others), ["claims", "excerpt", "inputs", "step"]);
}
