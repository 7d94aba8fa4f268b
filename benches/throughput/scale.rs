//! The engine alone, on a generated history with generated embeddings.

use std::path::Path;
use std::process::Command;

use serde_json::{Value, json};
use stillhouse::{DistillOptions, Stillhouse};

use crate::Result;
use crate::history::{self, EPISODES_PER_DAY, History};
use crate::measure::{
    self, Cost, bytes_in, fresh_copy, medians, scratch, script, show, show_beside, stillhouse,
};

/// Makes an episode about as long as a real agent's.
const INGEST_ASIDES: usize = 12;

pub fn ingest(days: usize, rounds: u8) -> Result<()> {
    let source = scratch()?;
    let mut stored = 0.0;
    History::new(INGEST_ASIDES).write_days(source.path(), days)?;
    let [baseline, ours] = medians(rounds, || {
        let home = fresh_copy(source.path(), days)?;
        let baseline = measure::run(script(Path::new("python3"), "baseline.py").arg(home.path()))?.0;
        let ours = stillhouse(home.path(), &["ingest"])?.0;
        stored = bytes_in(&home.path().join(".stillhouse"));
        Ok([baseline, ours])
    })?;
    let logs = bytes_in(source.path());
    show(
        &format!("Python and SQLite, {} episodes, {:.0} MB", days * EPISODES_PER_DAY, logs / 1e6),
        baseline,
        "",
    );
    show_beside("ingest", ours, baseline, &format!("that; the store is {:.2}× the logs", stored / logs));
    Ok(())
}

/// What the benchmark's child process does: the command cannot be given an embedder.
pub fn distill_here(home: &Path) -> Result<()> {
    let house = Stillhouse::open(home)?.with_embedder("generated", |text| Ok(history::embed(text)));
    println!("{}", json!(house.distill(&DistillOptions::default())?));
    Ok(())
}

pub fn distill_generated(home: &Path) -> Result<(Cost, Value)> {
    measure::run(Command::new(std::env::current_exe()?).arg("--distill").arg(home))
}

/// The cost of each, and what the distill gave.
fn distill_and_approve(home: &Path) -> Result<([Cost; 2], Value)> {
    let (cost, distilled) = distill_generated(home)?;
    let proposal = distilled["proposals"][0].as_str().ok_or("nothing was proposed")?;
    Ok(([cost, stillhouse(home, &["approve", proposal])?.0], distilled))
}

/// A cold distill, one more day, its approval, `status` and `trace`; and how many patterns there are.
fn one_round(days: usize) -> Result<([Cost; 5], Value)> {
    let home = scratch()?;
    let mut history = History::new(0);
    history.write_days(home.path(), days)?;
    let ([cold, _], distilled) = distill_and_approve(home.path())?;
    // The first lesson, which has the most episodes behind it.
    let knowledge = std::fs::read_to_string(home.path().join("knowledge.json"))?;
    let pattern =
        knowledge.split("\"id\": \"").nth(1).and_then(|rest| rest.get(..64)).ok_or("there is no pattern")?;
    let [day, approval, status, trace] = medians(3, || {
        history.write_days(home.path(), 1)?;
        let [day, approval] = distill_and_approve(home.path())?.0;
        Ok([
            day,
            approval,
            stillhouse(home.path(), &["status"])?.0,
            stillhouse(home.path(), &["trace", pattern])?.0,
        ])
    })?;
    Ok(([cold, day, approval, status, trace], distilled["patterns"]["uncategorized"].clone()))
}

/// `days` of history beside ten times as many.
pub fn growth(days: usize, rounds: u8) -> Result<()> {
    let mut patterns = Default::default();
    let costs: [Cost; 10] = medians(rounds, || {
        let (small, few) = one_round(days)?;
        let (large, many) = one_round(10 * days)?;
        patterns = [few, many];
        Ok(std::array::from_fn(|at| [small, large][at % 2][at / 2]))
    })?;
    let [few, many]: [Value; 2] = patterns;
    println!("A generated history with generated embeddings: {few} and {many} patterns");
    for (name, [small, large]) in
        ["cold distill", "distill of one more day", "its approval", "status", "trace"]
            .into_iter()
            .zip(costs.as_chunks().0)
    {
        show(&format!("{name}, {} episodes", days * EPISODES_PER_DAY), *small, "");
        show(
            &format!("{name}, {} episodes", 10 * days * EPISODES_PER_DAY),
            *large,
            &format!("{:.2}× the time", large.seconds / small.seconds),
        );
    }
    Ok(())
}
