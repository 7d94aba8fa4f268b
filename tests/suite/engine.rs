//! The engine as another program embeds it: with no home and no model.

use std::error::Error as _;
use std::num::ParseIntError;
use std::path::Path;

use serde::{Deserialize, Serialize};
use stillhouse::engine::{Body, Graph, Id, Spec, Store};
use stillhouse::{DistillOptions, ErrorKind, Stillhouse};

use crate::harness::{Home, files_under};

/// A home keeps this kind for itself. An embedded store does not.
#[derive(Debug, Serialize, Deserialize)]
struct Text(String);

#[derive(Debug, Serialize, Deserialize)]
struct Number(u64);

#[derive(Debug, Serialize, Deserialize)]
struct Sum(u64);

impl Body for Text {
    const KIND: &'static str = "document";
}

impl Body for Number {
    const KIND: &'static str = "number";
}

impl Body for Sum {
    const KIND: &'static str = "sum";
}

fn texts(numbers: impl IntoIterator<Item = impl ToString>) -> Vec<Text> {
    numbers.into_iter().map(|number| Text(number.to_string())).collect()
}

fn key(parity: u64) -> Id {
    Id::derive("parity", &[&parity.to_le_bytes()])
}

/// Sums of the even and the odd. `error` is logic that the spec does not admit to.
fn graph(version: u32, error: u64) -> Graph {
    let (mut graph, texts) = Graph::new::<Text>();
    let parse = Spec::new("parse", version);
    let numbers = graph.try_map(parse, texts, move |text| Ok(vec![Number(text.0.parse::<u64>()? + error)]));
    graph.try_fold(Spec::new("sums", 1), numbers, |table, number| {
        let sum = table.get(key(number.0 % 2))?.map_or(0, |Sum(sum)| *sum);
        table.put(key(number.0 % 2), Sum(sum.checked_add(number.0).ok_or("the sum is too large")?));
        Ok(())
    });
    graph
}

#[test]
fn events_in_any_order_of_partitions_give_one_root_and_are_worked_on_once() {
    for seed in 0..5 {
        let mut random = fastrand::Rng::with_seed(seed);
        let folders = [(); 2].map(|()| tempfile::tempdir().unwrap());
        let mut partitions = vec![Vec::new(); 4];
        let mut root = None;
        for round in 0..6 {
            let mut store = Store::open(&folders[0]).unwrap();
            let at = random.usize(..4);
            let numbers = Vec::from_iter((0..random.u64(1..5)).map(|number| 10 * round + number));
            store.append(&at.to_string(), texts(&numbers)).unwrap();
            let run = store.run(&graph(1, 0)).unwrap();
            assert_eq!(run.work["parse"], numbers.len() as u64, "seed {seed}");
            partitions[at].extend(numbers);
            root = Some(run.root);
        }
        let mut at_once = Store::open(&folders[1]).unwrap();
        for (at, numbers) in partitions.iter().enumerate() {
            at_once.append(&at.to_string(), texts(numbers)).unwrap();
        }
        assert_eq!(Some(at_once.run(&graph(1, 0)).unwrap().root), root, "seed {seed}");
    }
}

#[test]
fn a_row_leads_to_its_events_and_back_and_a_replay_finds_hidden_logic() {
    let folder = tempfile::tempdir().unwrap();
    let mut store = Store::open(&folder).unwrap();
    store.append("b", texts([4, 4, 5])).unwrap();
    let ids = store.append("a", texts([1, 2])).unwrap();
    let head = store.verify(None).unwrap();
    store.run(&graph(1, 0)).unwrap();
    drop(store);

    let store = Store::open(&folder).unwrap();
    let run = store.runs().unwrap()[0];
    let even = store.table::<Sum>(run, "sums").unwrap().remove(&key(0)).unwrap();
    let behind = Vec::from_iter(store.sources::<Text>(even.id()).unwrap().iter().map(|text| text.0.clone()));
    assert_eq!((even.0, behind), (10, vec!["2".to_owned(), "4".to_owned()]));
    assert_eq!(Vec::from_iter(store.dependents::<Sum>(ids[0]).unwrap().iter().map(|sum| sum.0)), [1, 6]);
    assert_eq!(store.outputs::<Number>(run, "parse").unwrap().len(), 5);
    assert_eq!(store.table::<Sum>(run, "parse").unwrap_err().hint(), Some("it has sums"));

    assert!(store.replay(&graph(1, 0), run).unwrap().matches);
    assert_eq!(store.replay(&graph(1, 1), run).unwrap().divergence, Some(("a".into(), "parse".into())));
    let later = store.replay(&graph(2, 1), run).unwrap();
    assert!(later.matches && later.from_record == ["parse"]);
    assert_ne!(store.verify(Some(head)).unwrap(), head);
    assert_eq!(store.verify(Some(run)).unwrap_err().kind(), ErrorKind::Damaged);
}

#[test]
fn a_failing_stage_gives_its_own_error_and_its_input() {
    let folder = tempfile::tempdir().unwrap();
    let mut store = Store::open(&folder).unwrap();
    store.append("a", texts([u64::MAX, 1])).unwrap();
    assert!(store.run(&graph(1, 0)).unwrap_err().to_string().ends_with("failed: the sum is too large"));
    let bad = store.append("0", texts(["seven"])).unwrap()[0];
    let error = store.run(&graph(1, 0)).unwrap_err();
    assert!(error.kind() == ErrorKind::Stage && error.source().unwrap().is::<ParseIntError>());
    assert!(error.to_string().starts_with(&format!("stage `parse`, given record {bad},")), "{error}");
    assert!(store.runs().unwrap().is_empty() && store.verify(None).is_ok());
}

#[test]
fn one_more_event_in_a_long_partition_stores_little() {
    let folder = tempfile::tempdir().unwrap();
    let bytes = |folder: &Path| files_under(folder).values().map(Vec::len).sum::<usize>();
    let (mut graph, events) = Graph::new::<Number>();
    graph.try_map(Spec::new("copy", 1), events, |number| Ok(vec![Sum(number.0)]));
    let mut store = Store::open(&folder).unwrap();
    store.append("a", (0..20_000).map(Number)).unwrap();
    store.run(&graph).unwrap();
    let before = bytes(folder.path());
    store.append("a", [Number(20_000)]).unwrap();
    let run = store.run(&graph).unwrap();
    assert_eq!((run.work["copy"], store.outputs::<Sum>(run.id, "copy").unwrap().len()), (1, 20_001));
    // Its lists of inputs and outputs alone are 96 bytes for each event.
    assert!(bytes(folder.path()) < before + 20_000 * 48);
    assert!(store.replay(&graph, run.id).unwrap().matches && store.verify(None).is_ok());
}

#[test]
fn a_folder_with_other_files_and_a_homes_store_are_left_alone() {
    let home = Home::knowing();
    home.write(".gitignore", "mine\n");
    for (folder, cause) in [("", "has other files"), (".stillhouse", "an agent's home")] {
        assert!(Store::open(home.file(folder)).err().unwrap().to_string().contains(cause));
    }
    assert_eq!(home.read(".gitignore"), "mine\n");
    home.ok(&["verify"]);
}

#[test]
fn a_custom_stage_of_a_home_cannot_make_one_of_its_kinds() {
    let home = Home::knowing();
    let house = Stillhouse::open(home.path()).unwrap().with_stages(|graph, streams| {
        graph.try_map(Spec::new("copies", 1), streams.passages, |passage| Ok(texts([&passage.text])));
    });
    let error = house.distill(&DistillOptions::default()).unwrap_err();
    assert!(
        error.to_string().contains("stage `copies` would store records of the kind `document`"),
        "{error}"
    );
    home.ok(&["verify"]);
}
