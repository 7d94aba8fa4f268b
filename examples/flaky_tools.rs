//! Asks a model once about each distinct failure of an agent's tools, and replays without it:
//! `cargo run --example flaky_tools -- FOLDER`.

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use stillhouse::engine::{Body, CallError, Graph, Model, Spec, Store};

#[derive(Serialize, Deserialize)]
struct Failure {
    tool: String,
    message: String,
}

#[derive(Serialize, Deserialize)]
struct IsPassing(bool);

#[derive(Serialize, Deserialize)]
struct Advice(String);

impl Body for Failure {
    const KIND: &'static str = "failure";
}
impl Body for IsPassing {
    const KIND: &'static str = "is-passing";
}
impl Body for Advice {
    const KIND: &'static str = "advice";
}

/// Stands in for something that is slow, costs money, or may answer otherwise next time.
struct Judge;

impl Model for Judge {
    type Request = String;
    type Answer = IsPassing;

    fn spec(&self) -> Spec {
        Spec::new("judge", 1)
    }

    fn call(&self, message: &String) -> Result<IsPassing, CallError> {
        Ok(IsPassing(message.contains("timed out")))
    }
}

fn main() -> stillhouse::Result<()> {
    let mut store = Store::open(std::env::args().nth(1).unwrap_or("flaky-tools".into()))?;
    let failures = [("fetch", "timed out"), ("deploy", "timed out"), ("build", "syntax error")];
    let failures = failures.map(|(tool, message)| Failure { tool: tool.into(), message: message.into() });
    let ids = store.append(&format!("batch {:06}", store.runs()?.len()), failures)?;

    let (mut graph, failures) = Graph::new::<Failure>();
    let judged = graph.model("judged", failures, Arc::new(Judge), |failure| failure.message.clone());
    graph.try_map(Spec::new("advice", 1), judged, |(failure, is_passing)| {
        Ok(Vec::from_iter(is_passing.0.then(|| Advice(format!("Retry `{}` once.", failure.tool)))))
    });
    let run = store.run(&graph)?;
    println!("model calls: {} (none on a second run)", run.work["judged"]);
    for id in ids {
        let advice = store.dependents::<Advice>(id)?;
        let advice = advice.first().map_or("no advice", |advice| &advice.0);
        println!("{}: {advice}", store.get::<Failure>(id)?.tool);
    }
    println!("replay matches: {}", store.replay(&graph, run.id)?.matches);
    Ok(())
}
