//! A stage of the user's own gets caching, lineage and replay.

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use stillhouse::flow::{CallError, Map, Model, Spec};
use stillhouse::{Body, DistillOptions, Item, Passage, ReplayOptions, Stillhouse};

use crate::harness::Home;

#[derive(Serialize, Deserialize)]
struct Length(usize);

impl Body for Length {
    const KIND: &'static str = "length";
}

#[derive(Clone, Copy)]
struct Measure {
    version: u32,
    /// Logic that the spec does not admit to.
    error: usize,
}

impl Map for Measure {
    type Input = Item<Passage>;
    type Output = Length;

    fn spec(&self) -> Spec {
        Spec::new("measure", self.version)
    }

    fn apply(&self, passage: &Item<Passage>) -> Vec<Length> {
        vec![Length(passage.text.len() + self.error)]
    }
}

fn open(home: &Home, version: u32, error: usize) -> Stillhouse {
    Stillhouse::open(home.path()).unwrap().with_stages(move |graph, streams| {
        graph.map(streams.passages, Measure { version, error });
    })
}

#[test]
fn a_custom_stage_is_cached_traced_and_replayed() {
    let home = Home::knowing();
    let options = DistillOptions::default();
    let house = open(&home, 1, 0);
    let first = house.distill(&options).unwrap();
    let busy: Vec<_> = first.work.iter().filter(|(_, work)| **work > 0).map(|(stage, _)| stage).collect();
    assert_eq!(busy, ["measure"]);
    assert_eq!(house.distill(&options).unwrap().work["measure"], 0);

    let length = house.outputs::<Length>("measure").unwrap().remove(0);
    assert_eq!(house.trace(&length.id().to_string()).unwrap().episodes[0].quote.len(), length.0);
    assert!(house.replay(&ReplayOptions::default()).unwrap().matches);
    assert_eq!(home.json(&["replay"])["unchecked_stages"][0], "measure");
}

#[test]
fn replay_takes_a_superseded_stage_from_the_record_and_catches_an_unadmitted_change() {
    let home = Home::knowing();
    open(&home, 1, 0).distill(&DistillOptions::default()).unwrap();
    let replay = |version, error| open(&home, version, error).replay(&ReplayOptions::default()).unwrap();
    assert_eq!(replay(1, 1).mismatch.unwrap(), "stage `measure` first gives something else on 2026-04-06");
    let superseded = replay(2, 1);
    assert!(superseded.matches);
    assert_eq!(superseded.from_record, ["measure"]);

    assert!(home.ok(&["replay"]).contains("Taken from the record, with hashes and links checked: measure"));
    assert_eq!(home.run(&["replay", "--strict"]).code, 3);
    home.ok(&["distill"]);
    assert!(home.ok(&["replay", "--strict"]).contains("stages were computed again"));
}

/// Answers with the length of what it is asked.
struct Ruler(u32);

impl Model for Ruler {
    type Request = String;
    type Answer = Length;

    fn spec(&self) -> Spec {
        Spec::new("ruler", self.0)
    }

    fn call(&self, text: &String) -> Result<Length, CallError> {
        Ok(Length(text.len()))
    }
}

#[test]
fn a_model_stage_can_be_added_or_changed_and_earlier_runs_still_match() {
    let home = Home::knowing();
    let open = |model_version, request_version: u32| {
        Stillhouse::open(home.path()).unwrap().with_stages(move |graph, streams| {
            let request = move |passage: &Item<Passage>| passage.text.repeat(request_version as usize);
            let answers = graph.versioned_model(
                "ask",
                request_version,
                streams.passages,
                Arc::new(Ruler(model_version)),
                request,
            );
            let asked = graph.select(Spec::new("asked", 1), answers, |day| {
                day.iter().map(|(passage, _)| passage.clone()).collect()
            });
            graph.map(asked, Measure { version: 1, error: 0 });
        })
    };
    let from_record = |house: Stillhouse| {
        let replay = house.replay(&ReplayOptions::default()).unwrap();
        assert!(replay.matches && replay.model_calls == 0, "{replay:?}");
        replay.from_record
    };
    assert_eq!(from_record(open(1, 1)), [""; 0]);
    open(1, 1).distill(&DistillOptions::default()).unwrap();
    assert_eq!(from_record(open(2, 1)), ["ask"]);
    assert_eq!(from_record(open(1, 2)), ["ask", "asked", "measure"]);
}
