//! The engine as another program embeds it, beside CocoIndex.

use std::path::Path;
use std::process::Command;
use std::time::Instant;

use serde::{Deserialize, Serialize};
use serde_json::json;
use stillhouse::engine::{Body, Graph, Spec, Store};

use crate::Result;
use crate::history::History;
use crate::measure::{self, Cost, medians, scratch, script, show, show_beside};

const PEER: &str = "cocoindex==1.0.26";
const PARTITIONS: usize = 20;

#[derive(Serialize, Deserialize)]
struct Text(String);

#[derive(Serialize, Deserialize)]
struct Words(usize);

impl Body for Text {
    const KIND: &'static str = "text";
}

impl Body for Words {
    const KIND: &'static str = "words";
}

/// What the benchmark's child process does: it appends the lines of `file` in so many `partitions`, and runs. With one
/// partition, they go to the end of the last that there is.
pub fn append_and_run(file: &Path, folder: &Path, partitions: usize) -> Result<()> {
    let texts = std::fs::read_to_string(file)?;
    let texts = Vec::from_iter(texts.lines());
    let started = Instant::now();
    let mut store = Store::open(folder)?;
    for (texts, number) in texts.chunks(texts.len().div_ceil(partitions)).zip(PARTITIONS - partitions..) {
        store.append(&format!("{number:02}"), texts.iter().map(|text| Text(text.to_string())))?;
    }
    let (mut graph, events) = Graph::new::<Text>();
    graph.try_map(Spec::new("words", 1), events, |text| Ok(vec![Words(text.0.split_whitespace().count())]));
    let calls = store.run(&graph)?.work["words"];
    drop(store);
    println!("{}", json!({"seconds": started.elapsed().as_secs_f64(), "calls": calls}));
    Ok(())
}

/// The cost of `command`, which must have called the function for just so many `texts`.
fn calling(command: &mut Command, texts: usize) -> Result<Cost> {
    let (cost, printed) = measure::run(command)?;
    if printed["calls"] == texts { Ok(cost) } else { Err(format!("{command:?} gave {printed}").into()) }
}

pub fn memoized(events: usize, rounds: u8) -> Result<()> {
    let python = measure::install_peer(PEER)?;
    let more = events / 200;
    let folder = scratch()?;
    let mut history = History::new(0);
    let texts =
        Vec::from_iter((0..events + more).map(|number| format!("{number} {}\n", history.statement())));
    let [first, last, all] = ["first", "last", "all"].map(|name| folder.path().join(name));
    for (file, texts) in [(&first, &texts[..events]), (&last, &texts[events..]), (&all, &texts)] {
        std::fs::write(file, texts.concat())?;
    }
    let [peer, peer_more, ours, ours_more, whole, whole_more] = medians(rounds, || {
        let stores = scratch()?;
        let peer = |file: &Path, texts| {
            calling(script(&python, "memo_peer.py").arg(file).arg(stores.path().join("peer")), texts)
        };
        let ours = |store: &str, file: &Path, partitions: usize, texts| {
            let mut command = Command::new(std::env::current_exe()?);
            calling(
                command.arg("--append").arg(file).arg(stores.path().join(store)).arg(partitions.to_string()),
                texts,
            )
        };
        Ok([
            peer(&first, events)?,
            peer(&all, more)?,
            ours("divided", &first, PARTITIONS, events)?,
            ours("divided", &last, 1, more)?,
            ours("whole", &first, 1, events)?,
            ours("whole", &last, 1, more)?,
        ])
    })?;
    show(&format!("CocoIndex, a memoized function over {events} texts"), peer, "");
    show(&format!("its update with {more} more"), peer_more, "");
    for (layout, cold, update) in
        [(format!("{PARTITIONS} partitions"), ours, ours_more), ("one partition".into(), whole, whole_more)]
    {
        show_beside(&format!("append and run, in {layout}"), cold, peer, "CocoIndex");
        show_beside(&format!("the same with {more} more"), update, peer_more, "its update");
    }
    Ok(())
}
