//! Real histories with the real model.

use std::collections::{HashMap, HashSet};
use std::path::Path;

use serde_json::{Value, json};
use stillhouse::flow::{Map, Spec};
use stillhouse::{Body, DistillOptions, Episode, Id, Item, Passage, Pattern, ReprocessOptions, Stillhouse};

use crate::Result;
use crate::measure::{
    self, Cost, bytes_in, fresh_copy, medians, scratch, script, show, show_beside, stillhouse,
};

const PEER: &str = "fastembed==0.10.0";
const ALL_DAYS: usize = usize::MAX;
const LAST_DAYS: usize = 14;
/// The peer's settings are tried on this many texts.
const TUNING_TEXTS: usize = 200;

#[derive(serde::Serialize, serde::Deserialize)]
struct WholeText(String);

impl Body for WholeText {
    const KIND: &'static str = "whole-text";
}

struct WholeTexts;

impl Map for WholeTexts {
    type Input = Item<Episode>;
    type Output = WholeText;

    fn spec(&self) -> Spec {
        Spec::new("whole-texts", 1)
    }

    fn apply(&self, episode: &Item<Episode>) -> Vec<WholeText> {
        let texts: Vec<_> = episode.fields().iter().map(|field| field.text.as_str()).collect();
        Vec::from_iter((!texts.is_empty()).then(|| WholeText(texts.join("\n"))))
    }
}

/// Each episode's text, and the distinct passages.
fn texts(home: &Path) -> Result<[Vec<String>; 2]> {
    let copy = fresh_copy(home, ALL_DAYS)?;
    let house = Stillhouse::open(copy.path())?.with_stages(|graph, streams| {
        graph.map(streams.episodes, WholeTexts);
    });
    house.distill(&DistillOptions::default())?;
    let episodes = house.outputs::<WholeText>("whole-texts")?;
    let mut seen = HashSet::new();
    let passages = house
        .outputs::<Passage>("passages")?
        .iter()
        .map(|passage| passage.text.clone())
        .filter(|text| seen.insert(text.clone()))
        .collect();
    Ok([episodes.iter().map(|text| text.0.clone()).collect(), passages])
}

struct Peer {
    python: std::path::PathBuf,
}

impl Peer {
    /// `setting` is the batch size, the number of sessions, and the threads of each.
    fn embed(&self, texts: &[String], setting: [usize; 3]) -> Result<(Cost, Value)> {
        let folder = scratch()?;
        let job = folder.path().join("job.json");
        let cache = self.python.with_file_name("models");
        std::fs::write(
            &job,
            json!({"texts": texts, "batch": setting[0], "sessions": setting[1], "threads": setting[2]})
                .to_string(),
        )?;
        measure::run(script(&self.python, "peer.py").args([job, cache]))
    }

    fn best_setting(&self, texts: &[String], batches: &[usize]) -> Result<[usize; 3]> {
        let sample: Vec<_> =
            texts.iter().step_by(texts.len().div_ceil(TUNING_TEXTS).max(1)).cloned().collect();
        let cores = std::thread::available_parallelism()?.get();
        let mut tried = Vec::new();
        for setting in batches.iter().flat_map(|batch| [[*batch, 1, cores], [*batch, cores, 1]]) {
            tried.push((self.embed(&sample, setting)?.0.seconds, setting));
        }
        Ok(tried.into_iter().min_by(|a, b| a.0.total_cmp(&b.0)).ok_or("no setting was tried")?.1)
    }
}

pub fn cold(home: &Path, rounds: u8, batches: &[usize]) -> Result<()> {
    let [episodes, passages] = texts(home)?;
    let peer = Peer { python: measure::install_peer(PEER)? };
    let usual = [32, 1, std::thread::available_parallelism()?.get()];
    let for_episodes = peer.best_setting(&episodes, batches)?;
    let for_passages = peer.best_setting(&passages, batches)?;
    let mut tokens = [0.0; 2];
    let [plain, whole, same, ours, replay, again, idle, single] = medians(rounds, || {
        let plain = peer.embed(&episodes, usual)?;
        let whole = peer.embed(&episodes, for_episodes)?;
        let same = peer.embed(&passages, for_passages)?;
        tokens = [&whole, &same].map(|(_, printed)| printed["tokens"].as_f64().unwrap_or(0.0));
        let copy = fresh_copy(home, ALL_DAYS)?;
        let other = fresh_copy(home, ALL_DAYS)?;
        let time = |command| Ok::<_, Box<dyn std::error::Error>>(stillhouse(copy.path(), &[command])?.0);
        Ok([
            plain.0,
            whole.0,
            same.0,
            time("distill")?,
            time("replay")?,
            stillhouse(copy.path(), &["replay", "--recompute"])?.0,
            time("distill")?,
            stillhouse(other.path(), &["distill", "--threads", "1"])?.0,
        ])
    })?;
    let setting = |[batch, sessions, threads]: [usize; 3]| {
        format!("batches of {batch}, {sessions} × {threads} threads")
    };
    show(&format!("fastembed, {} episodes", episodes.len()), plain, &setting(usual));
    show("the same at its best", whole, &format!("{}, {} tokens", setting(for_episodes), tokens[0]));
    show(
        &format!("fastembed at its best, our {} passages", passages.len()),
        same,
        &format!("{}, {} tokens", setting(for_passages), tokens[1]),
    );
    show_beside("cold distill", ours, plain, "fastembed on the episodes");
    show_beside("", ours, whole, "its best on the episodes");
    show_beside("", ours, same, "its best on the passages");
    show_beside("", ours, single, &format!("on one thread ({:.2} s)", single.seconds));
    show_beside(
        "embedding alone: replay --recompute, less replay",
        Cost { seconds: again.seconds - replay.seconds, ..again },
        same,
        "fastembed at its best",
    );
    show_beside("replay", replay, ours, "the cold run");
    show_beside("distill with nothing new", idle, ours, "the cold run");
    Ok(())
}

/// Of the passages that join a pattern when all patterns are compared, the share that join the same one
/// when only a tenth are and the rest are found by their words.
fn recall(home: &Path) -> Result<f64> {
    let house = Stillhouse::open(home)?;
    let joined = |active: u64| -> Result<(HashMap<Id, Id>, u64)> {
        let mut terms = ReprocessOptions::default();
        terms.set.push(format!("dedup.active_patterns={active}"));
        let patterns = house.reprocess(&terms)?.distilled.patterns.values().sum();
        let passages: HashSet<Id> = house.outputs::<Passage>("passages")?.iter().map(Item::id).collect();
        let mut joined = HashMap::new();
        let mut established = HashSet::new();
        for version in house
            .outputs::<Pattern>("dedup")?
            .iter()
            .filter(|version| version.established.is_some() && !established.insert(version.key))
        {
            joined.extend(
                version
                    .parents()
                    .iter()
                    .filter(|parent| passages.contains(parent))
                    .map(|passage| (*passage, version.key)),
            );
        }
        Ok((joined, patterns))
    };
    let (exact, patterns) = joined(u32::MAX.into())?;
    let (indexed, _) = joined(patterns / 10)?;
    Ok(exact.iter().filter(|(passage, key)| indexed.get(passage) == Some(key)).count() as f64
        / exact.len().max(1) as f64)
}

pub fn long(home: &Path, rounds: u8) -> Result<()> {
    let mut bytes = [0.0; 2];
    let mut last = None;
    let [cold, redone, cold_end, redone_end] = medians(rounds, || {
        let copies = [fresh_copy(home, ALL_DAYS)?, fresh_copy(home, LAST_DAYS)?];
        bytes = copies.each_ref().map(|copy| bytes_in(&copy.path().join("logs")));
        let mut costs = Vec::new();
        for copy in &copies {
            costs.extend([
                stillhouse(copy.path(), &["distill"])?.0,
                stillhouse(copy.path(), &["reprocess", "--set", "dedup.threshold=0.62"])?.0,
            ]);
        }
        last = copies.into_iter().next();
        Ok([costs[0], costs[1], costs[2], costs[3]])
    })?;
    let per_byte = |all: Cost, end: Cost| {
        format!("all days take {:.2}× the time a byte", all.seconds / bytes[0] / (end.seconds / bytes[1]))
    };
    show(&format!("cold distill, all days, {:.1} MB", bytes[0] / 1e6), cold, "");
    show_beside("reprocess with another threshold", redone, cold, "the cold run");
    show(
        &format!("cold distill, the last {LAST_DAYS} days, {:.1} MB", bytes[1] / 1e6),
        cold_end,
        &per_byte(cold, cold_end),
    );
    show("reprocess of those", redone_end, &per_byte(redone, redone_end));
    println!(
        "With nine tenths of the patterns dormant, {:.1}% of the exact matches are made",
        100.0 * recall(last.ok_or("no round ran")?.path())?
    );
    Ok(())
}

/// `replay` of the `short` history and `reprocess` of the `long` one, beside another build's `program`.
pub fn beside_build(program: &Path, short: &Path, long: &Path, rounds: u8) -> Result<()> {
    let programs = [program, Path::new(env!("CARGO_BIN_EXE_stillhouse"))];
    let mut homes = Vec::new();
    for program in programs {
        let copies = [fresh_copy(short, ALL_DAYS)?, fresh_copy(long, ALL_DAYS)?];
        copies
            .iter()
            .try_for_each(|copy| measure::stillhouse_at(program, copy.path(), &["distill"]).map(drop))?;
        homes.push(copies);
    }
    let mut hundredths = 61;
    let [their_replay, their_reprocess, replay, reprocess] = medians(rounds, || {
        // Another threshold in each round, or the last round's work would be remembered.
        hundredths += 1;
        let setting = format!("dedup.threshold=0.{hundredths}");
        let mut costs = Vec::new();
        for (program, [short, long]) in programs.iter().zip(&homes) {
            costs.push(measure::stillhouse_at(program, short.path(), &["replay"])?.0);
            costs.push(measure::stillhouse_at(program, long.path(), &["reprocess", "--set", &setting])?.0);
        }
        Ok([costs[0], costs[1], costs[2], costs[3]])
    })?;
    show("replay by the other build", their_replay, "");
    show_beside("replay", replay, their_replay, "that");
    show("reprocess by the other build", their_reprocess, "");
    show_beside("reprocess", reprocess, their_reprocess, "that");
    Ok(())
}
