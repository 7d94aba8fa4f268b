//! What small changes cost on the disk.

use std::fs;
use std::io::Write;
use std::path::Path;

use crate::Result;
use crate::history::History;
use crate::measure::{self, bytes_in, fresh_copy, scratch, stillhouse};
use crate::scale::distill_generated;

fn store_bytes(home: &Path) -> f64 {
    bytes_in(&home.join(".stillhouse"))
}

fn append(file: &Path, line: &str) -> Result<()> {
    fs::create_dir_all(file.parent().ok_or("a file without a folder")?)?;
    Ok(writeln!(fs::File::options().create(true).append(true).open(file)?, "{line}")?)
}

/// The `count` episodes of `home` that follow its `first` ones, distilled one by one; beside them all at once.
pub fn small_distills(home: &Path, first: usize, count: usize) -> Result<()> {
    let mut episodes = Vec::new();
    for log in measure::files(&home.join("logs")) {
        let name = log.strip_prefix(home)?.to_owned();
        episodes.extend(fs::read_to_string(&log)?.lines().map(|line| (name.clone(), line.to_owned())));
    }
    let [each, once] = [fresh_copy(home, 0)?, fresh_copy(home, 0)?];
    let mut largest = 0f64;
    for (at, (log, line)) in episodes.iter().take(first + count).enumerate() {
        append(&once.path().join(log), line)?;
        append(&each.path().join(log), line)?;
        if at + 1 >= first {
            stillhouse(each.path(), &["distill"])?;
            largest = largest.max(store_bytes(each.path()));
        }
    }
    stillhouse(once.path(), &["distill"])?;
    let [each, once] = [each, once].map(|home| store_bytes(home.path()));
    println!(
        "The store after {first} episodes and then {count} distills of one episode: {:.2} MB, {:.2}× that of the same history at once; at most {:.2} MB on the way",
        each / 1e6,
        each / once,
        largest / 1e6
    );
    Ok(())
}

pub fn long_day(episodes: usize) -> Result<()> {
    const MORE: usize = 5;
    let home = scratch()?;
    let mut history = History::new(0);
    let mut episode = |number: usize| {
        let ts = format!("2021-01-01T12:00:00.{number:06}Z");
        serde_json::json!({"ts": ts, "type": "note", "data": {"content": history.statement()}}).to_string()
    };
    let log = home.path().join("logs/2021-01-01.jsonl");
    append(&log, &Vec::from_iter((0..episodes).map(&mut episode)).join("\n"))?;
    let distilled = distill_generated(home.path())?.1;
    if let Some(proposal) = distilled["proposals"][0].as_str() {
        stillhouse(home.path(), &["approve", proposal])?;
    }
    let mut sizes = vec![store_bytes(home.path())];
    for number in episodes..episodes + MORE {
        append(&log, &episode(number))?;
        distill_generated(home.path())?;
        sizes.push(store_bytes(home.path()));
    }
    let mut growths = Vec::from_iter(sizes.windows(2).map(|pair| pair[1] - pair[0]));
    growths.sort_by(f64::total_cmp);
    println!(
        "One more episode on a day of {episodes} adds {:.2} MB, as the median of {MORE}",
        growths[MORE / 2] / 1e6
    );
    Ok(())
}
