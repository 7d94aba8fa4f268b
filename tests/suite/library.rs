//! A stage of the user's own gets caching, lineage and replay.

use serde::{Deserialize, Serialize};
use stillhouse::flow::{Map, Spec};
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
fn replay_fails_when_a_stage_has_changed_and_names_it() {
    let home = Home::knowing();
    open(&home, 1, 0).distill(&DistillOptions::default()).unwrap();
    let mismatch = |version, error| {
        let replay = open(&home, version, error).replay(&ReplayOptions::default()).unwrap();
        assert!(!replay.matches);
        replay.mismatch.unwrap()
    };
    assert_eq!(mismatch(1, 1), "stage `measure` first gives something else on 2026-04-06");
    assert!(mismatch(2, 0).contains("stage `measure` was version 1 and is now version 2"));
}
