//! The engine on a graph that knows nothing of agents: numbers, a model that labels them, sums by label.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::checkpoint::Checkpoint;
use super::context::Partition;
use super::fold::Fold;
use super::graph::Graph;
use super::map::Map;
use super::recorder::{CallError, Model, Recorded};
use super::replay::{Recording, Replayed};
use super::run::{Engine, Feed, Outcome};
use super::spec::Spec;
use super::table::Table;
use crate::engine::record::{Body, Id, Item};
use crate::engine::store::Store;
use crate::error::{Error, Result};
use crate::event::Events;

#[derive(Debug, Serialize, Deserialize)]
struct Number(u64);

impl Body for Number {
    const KIND: &'static str = "number";
}

/// Rounds down to a multiple of its setting. `bias` stands for logic that the spec does not admit to.
struct Round {
    multiple: u64,
    bias: u64,
}

impl Map for Round {
    type Input = Item<Number>;
    type Output = Number;

    fn spec(&self) -> Spec {
        Spec::new("round", 1).with("multiple", self.multiple)
    }

    fn apply(&self, number: &Item<Number>) -> Vec<Number> {
        vec![Number(number.0 / self.multiple * self.multiple + self.bias)]
    }
}

#[derive(Default)]
struct Label {
    fails_on: AtomicU64,
    dies_on: AtomicU64,
}

impl Model for Label {
    type Request = u64;
    type Answer = Number;

    fn spec(&self) -> Spec {
        Spec::new("labeller", 1)
    }

    fn call(&self, number: &u64) -> Result<Number, CallError> {
        match *number {
            n if n == self.fails_on.load(Ordering::SeqCst) => Err(CallError::Failed("refused".into())),
            n if n == self.dies_on.load(Ordering::SeqCst) => Err(Error::model("gone").into()),
            n => Ok(Number(n % 3)),
        }
    }
}

struct Sum;

impl Fold for Sum {
    type Input = (Item<Number>, Item<Recorded<Number>>);
    type Row = Number;
    type Index = ();

    fn spec(&self) -> Spec {
        Spec::new("sum", 1)
    }

    fn index(&self, _: &Table<Number>) -> Result<()> {
        Ok(())
    }

    fn step(&self, table: &mut Table<Number>, (): &mut (), (number, label): &Self::Input) -> Result<()> {
        let key = Id::derive("label", &[&label.0.to_le_bytes()]);
        match table.get(key)?.map_or(0, |sum| sum.0) + number.0 {
            sum if sum > 5000 => table.remove(key),
            sum => table.put(key, Number(sum)),
        }
        Ok(())
    }
}

struct Days(Vec<Vec<Id>>);

impl Feed for Days {
    fn partitions(&self) -> Vec<Partition> {
        let partition =
            |(at, ids)| Partition { name: format!("{at}"), digest: Id::of_ids("day", ids), size: 1 };
        self.0.iter().enumerate().map(partition).collect()
    }

    fn inputs(&self, position: usize) -> Result<Vec<Id>> {
        Ok(self.0[position].clone())
    }
}

struct Bench {
    store: Store,
    pool: rayon::ThreadPool,
    events: Events,
    model: Arc<Label>,
    _folder: tempfile::TempDir,
}

impl Bench {
    fn new() -> Self {
        let folder = tempfile::tempdir().unwrap();
        let events = Events::default();
        let store = Store::open(folder.path(), Duration::ZERO, &events).unwrap();
        let pool = rayon::ThreadPoolBuilder::new().num_threads(3).build().unwrap();
        Self { store, pool, events, model: Arc::default(), _folder: folder }
    }

    fn engine(&self) -> Engine<'_> {
        Engine { store: &self.store, pool: &self.pool, events: &self.events }
    }

    fn graph(&self, multiple: u64, bias: u64) -> Graph {
        let (mut graph, numbers) = Graph::with_source(Spec::new("numbers", 1));
        let rounded = graph.map(numbers, Round { multiple, bias });
        let labelled = graph.model("label", rounded, Arc::clone(&self.model), |number| number.0 / 2 * 2);
        let sums = graph.fold(labelled, Sum);
        graph.include_in_root(sums);
        graph
    }

    fn run(&self, multiple: u64, days: &[&[u64]]) -> Result<Outcome> {
        let day = |numbers: &&[u64]| {
            numbers.iter().map(|n| self.store.put(Number(*n), vec![]).unwrap().id()).collect()
        };
        self.engine().run(&self.graph(multiple, 0), &Days(days.iter().map(day).collect()))
    }

    fn replay(&self, outcome: &Outcome, bias: u64) -> Replayed {
        let chain = Checkpoint::chain(&self.store, outcome.last.as_ref().map(Item::to_ref)).unwrap();
        let failed = Vec::from_iter(outcome.calls.failed.keys().copied());
        let recording = Recording { graph: self.graph(10, 0).declared(), chain: &chain, failed: &failed };
        self.engine().replay(&self.graph(10, bias), recording, None).unwrap()
    }
}

fn work(outcome: &Outcome) -> [u64; 3] {
    ["round", "label", "sum"].map(|stage| outcome.work[stage])
}

fn root(outcome: &Outcome) -> Id {
    outcome.last.as_ref().unwrap().root
}

#[test]
fn only_what_changed_is_worked_on() {
    let bench = Bench::new();
    let run = |days: &[&[u64]]| work(&bench.run(10, days).unwrap());
    assert_eq!(run(&[&[10, 20, 21], &[30]]), [4, 3, 4]);
    assert_eq!(run(&[&[10, 20, 21], &[30]]), [0, 0, 0]);
    assert_eq!(run(&[&[10, 20, 21], &[30], &[40, 11]]), [2, 1, 2], "one more partition");
    assert_eq!(run(&[&[10, 20, 21], &[30, 50], &[40, 11]]), [1, 1, 4], "a late input");
}

#[test]
fn work_stops_where_an_output_is_unchanged() {
    let bench = Bench::new();
    bench.run(10, &[&[10, 20], &[30]]).unwrap();
    assert_eq!(work(&bench.run(5, &[&[10, 20], &[30]]).unwrap()), [3, 0, 0]);
}

#[test]
fn a_row_is_linked_to_its_last_version_and_to_the_inputs_that_wrote_it() {
    let bench = Bench::new();
    let outcome = bench.run(10, &[&[30], &[60, 10]]).unwrap();
    let chain = Checkpoint::chain(&bench.store, outcome.last.map(|last| last.to_ref())).unwrap();
    let outputs = |day: usize, stage| chain[day].outputs::<Number>(&bench.store, stage).unwrap();
    let ninety = outputs(1, "sum").into_iter().find(|sum| sum.0 == 90).unwrap();
    assert_eq!(ninety.parents()[..2], [outputs(0, "sum")[0].id(), outputs(1, "round")[0].id()]);
    assert_eq!(ninety.parents().len(), 3, "and the model's answer");
    assert_eq!(outputs(1, "round")[0].parents(), [chain[1].inputs(&bench.store).unwrap()[0]]);
}

#[test]
fn resuming_after_any_partition_gives_the_root_of_one_run() {
    let numbers: Vec<Vec<u64>> = (1..150).map(|day| vec![day * 10, day * 7 + 10]).collect();
    let days: Vec<&[u64]> = numbers.iter().map(Vec::as_slice).collect();
    let stepwise = Bench::new();
    let outcomes: Vec<_> = (1..=days.len()).map(|count| stepwise.run(10, &days[..count]).unwrap()).collect();
    assert_eq!(root(outcomes.last().unwrap()), root(&Bench::new().run(10, &days).unwrap()));
}

#[test]
fn a_failed_call_is_counted_left_out_and_tried_again() {
    let bench = Bench::new();
    let days: &[&[u64]] = &[&[10, 20, 30], &[40]];
    bench.model.fails_on.store(20, Ordering::SeqCst);
    let partial = bench.run(10, days).unwrap();
    assert_eq!(Vec::from_iter(partial.calls.failed.values()), ["refused"]);

    bench.model.fails_on.store(0, Ordering::SeqCst);
    let whole = bench.run(10, days).unwrap();
    assert_eq!(work(&whole)[..2], [0, 1]);
    assert_eq!(root(&whole), root(&Bench::new().run(10, days).unwrap()));
    assert_ne!(root(&whole), root(&partial));
    assert_eq!(bench.replay(&partial, 0).root, root(&partial));
}

#[test]
fn a_stopped_run_keeps_its_answers() {
    let bench = Bench::new();
    let days: &[&[u64]] = &[&[10, 20], &[30], &[40], &[50]];
    bench.model.dies_on.store(40, Ordering::SeqCst);
    assert_eq!(bench.run(10, days).err().unwrap().to_string(), "gone");
    bench.model.dies_on.store(0, Ordering::SeqCst);
    assert_eq!(bench.run(10, days).unwrap().work["label"], 2);
}

#[test]
fn replay_calls_no_model_and_catches_changed_logic() {
    let bench = Bench::new();
    let outcome = bench.run(10, &[&[10, 20], &[30]]).unwrap();
    let faithful = bench.replay(&outcome, 0);
    assert_eq!((faithful.root, faithful.divergence, faithful.calls.made.len()), (root(&outcome), None, 0));

    let altered = bench.replay(&outcome, 1);
    assert_ne!(altered.root, root(&outcome));
    assert_eq!(altered.divergence, Some(("0".into(), "round".into())));
}

#[test]
fn two_stages_cannot_share_a_name() {
    let bench = Bench::new();
    let (mut graph, numbers) = Graph::with_source(Spec::new("round", 1));
    graph.map(numbers, Round { multiple: 1, bias: 0 });
    assert!(
        bench.engine().run(&graph, &Days(vec![])).err().unwrap().to_string().contains("two stages are named")
    );
}
