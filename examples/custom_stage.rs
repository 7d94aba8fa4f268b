//! Adds a stage that finds refusals. Try it on a demo home:
//! `cargo run --release --example custom_stage -- stillhouse-demo`

use serde::{Deserialize, Serialize};
use stillhouse::flow::{Map, Spec};
use stillhouse::{Body, DistillOptions, Item, Passage, ReplayOptions, Stillhouse};

#[derive(Serialize, Deserialize)]
struct Refusal(String);

impl Body for Refusal {
    const KIND: &'static str = "refusal";
}

struct FindRefusals;

impl Map for FindRefusals {
    type Input = Item<Passage>;
    type Output = Refusal;

    fn spec(&self) -> Spec {
        Spec::new("refusals", 1)
    }

    fn apply(&self, passage: &Item<Passage>) -> Vec<Refusal> {
        let refuses = ["I refused", "I declined"].iter().any(|words| passage.text.contains(words));
        Vec::from_iter(refuses.then(|| Refusal(passage.text.clone())))
    }
}

fn main() -> stillhouse::Result<()> {
    let home =
        Stillhouse::open(std::env::args().nth(1).unwrap_or(".".into()))?.with_stages(|graph, streams| {
            graph.map(streams.passages, FindRefusals);
        });
    println!(
        "passages read: {} (none on a second run)",
        home.distill(&DistillOptions::default())?.work["refusals"]
    );
    for refusal in home.outputs::<Refusal>("refusals")? {
        let source = &home.trace(&refusal.id().to_string())?.episodes[0];
        println!("{}:{} {}", source.path, source.line, refusal.0);
    }
    println!("replay matches: {}", home.replay(&ReplayOptions::default())?.matches);
    Ok(())
}
