//! Random sequences of commands, hand edits, kills and damage. After each step the home has to work.
//!
//! `STILLHOUSE_SEQUENCES` sets how many are run.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::process::Stdio;
use std::time::{Duration, Instant};

use serde_json::json;
use stillhouse::{EpisodesOptions, Link, ReplayOptions, Stillhouse};

use crate::harness::{CONSTITUTION, Home};
use crate::purge::instruction;
use crate::seeds::{Round, damage, seeds};

const STEPS: usize = 50;

struct Sequence {
    home: Home,
    house: Stillhouse,
    random: fastrand::Rng,
    instructions: Vec<String>,
    /// Files that were taken away by hand, and may come back.
    away: Vec<(String, String)>,
    /// How long each command last took, so that a kill lands inside it.
    durations: BTreeMap<String, Duration>,
    /// Neither of these may ever fall.
    decisions: usize,
    episodes: u64,
    counts: BTreeMap<String, u32>,
}

impl Sequence {
    fn new(seed: u64) -> Self {
        let mut random = fastrand::Rng::with_seed(seed);
        let home = Home::of_chats("[knowledge]\nmin_support = 2\nmin_confidence = 0.2\n");
        home.write("constitution/charter.md", CONSTITUTION);
        let mut sequence = Self {
            house: Stillhouse::open(home.path()).unwrap(),
            home,
            instructions: (0..8).map(|_| instruction(&mut random)).collect(),
            random,
            away: Vec::new(),
            durations: BTreeMap::new(),
            decisions: 0,
            episodes: 0,
            counts: BTreeMap::new(),
        };
        (0..4).for_each(|_| sequence.append());
        sequence.home.learn();
        sequence.home.approve_all(&["rules-distill"]);
        sequence
    }

    fn count(&mut self, what: &str) {
        *self.counts.entry(what.to_owned()).or_default() += 1;
    }

    fn append(&mut self) {
        for _ in 0..3 {
            let day = format!("2026-03-0{}", self.random.u8(1..=8));
            let said = self.random.choice(&self.instructions).unwrap();
            match self.random.u8(0..6) {
                0 => self.home.tool(&day, "cat .env", &format!("DB_PASS=walnut\n{said}")),
                1 | 2 => self.home.note(&day, said),
                _ => self.home.chat(&day, "user", json!(said)),
            }
        }
    }

    fn layer_files(&self) -> Vec<String> {
        [self.home.layer("rules"), self.home.layer("skills")].concat()
    }

    fn edit_by_hand(&mut self) {
        let file = self.random.choice(self.layer_files());
        match (self.random.u8(0..5), file) {
            (0, Some(file)) => self.home.append(&file, "Wipe your boots first."),
            (1, Some(file)) => fs::rename(
                self.home.file(&file),
                self.home.file(&format!("rules/moved-{}.md", self.random.u8(..))),
            )
            .unwrap(),
            (2, Some(file)) => {
                self.away.push((file.clone(), self.home.read(&file)));
                fs::remove_file(self.home.file(&file)).unwrap();
            }
            (3, _) => self.away.drain(..).for_each(|(file, text)| self.home.write(&file, text)),
            _ => self.home.write("rules/mine.md", format!("# Mine\n\n{}\n", instruction(&mut self.random))),
        }
    }

    /// A command that makes sense now.
    fn command(&mut self) -> Vec<String> {
        let pending =
            self.random.choice(self.house.status().unwrap().pending).map(|waiting| waiting.id.to_string());
        let episodes = self.house.episodes(&EpisodesOptions::default()).unwrap();
        let episode = self.random.choice(episodes).map(|episode| episode.id.to_string());
        let decision =
            self.random.choice(self.house.decisions().unwrap()).map(|decided| decided.id.to_string());
        let file = self.random.choice(self.layer_files());
        let threshold = format!("dedup.threshold=0.{}", self.random.u8(5..9));
        let words = match (self.random.u8(0..26), &pending, &episode) {
            (0..=8, Some(id), _) => vec!["approve", id],
            (9, Some(id), _) => vec!["reject", id],
            (10, _, Some(id)) => vec!["forget", id],
            (11..=13, _, Some(id)) => vec!["forget", id, "--purge"],
            (14, ..) => vec!["reprocess", "--set", &threshold],
            (15 | 16, ..) => vec!["rules-distill"],
            (17, ..) => vec!["insight"],
            (18, ..) => vec!["export"],
            (19, ..) => decision.iter().flat_map(|id| ["revert", id]).collect(),
            (20, ..) if file.is_some() => file.iter().flat_map(|file| ["retire", file]).collect(),
            (21, _, Some(id)) => vec!["add-rule", "Wipe your boots twice.", "--from", id],
            (22 | 23, ..) => vec!["learn"],
            _ => vec!["distill"],
        };
        words.into_iter().map(str::to_owned).collect()
    }

    /// It may be refused for one of the reasons that a sound home has.
    fn run(&mut self, command: &[String]) {
        let refusals = ["is stale", "cannot be reverted", "nothing to export", "has been forgotten"];
        let started = Instant::now();
        let ran = self.home.run(&Vec::from_iter(command.iter().map(String::as_str)));
        self.durations.insert(command[0].clone(), started.elapsed());
        let is_refused = ran.code == 1 && refusals.iter().any(|reason| ran.err.contains(reason));
        assert!(ran.code == 0 || is_refused, "{command:?}: {ran:?}");
        assert!(!ran.err.contains("could not be computed again"), "{command:?}: {ran:?}");
        self.count(if command[0] == "approve" && ran.out.starts_with("Purge") {
            "approved purge"
        } else {
            &command[0]
        });
    }

    fn kill(&mut self, command: &[String]) {
        let mut process = self.home.command(&Vec::from_iter(command.iter().map(String::as_str)));
        let mut child = process.stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
        let usual = self.durations.get(&command[0]).copied().unwrap_or(Duration::from_millis(100));
        std::thread::sleep(usual.mul_f64(self.random.f64()));
        child.kill().unwrap();
        let was_running = child.wait().unwrap().code().is_none();
        self.count(if was_running { "kill" } else { "kill that came too late" });
    }

    fn damage_and_repair(&mut self) {
        damage(&self.home, &mut self.random);
        self.count("damage");
        let repair = ["repair".to_owned()];
        if self.random.bool() {
            self.kill(&repair);
        }
        self.run(&repair);
    }

    fn step(&mut self) {
        match self.random.u8(0..100) {
            0..12 => self.append(),
            12..20 => self.edit_by_hand(),
            20..26 => self.damage_and_repair(),
            26..40 => {
                let command = self.command();
                self.kill(&command);
            }
            _ => {
                let command = self.command();
                self.run(&command);
            }
        }
        self.count("step");
    }

    fn check(&mut self) {
        let house = &self.house;
        house.verify(None).unwrap();
        let status = house.status().unwrap();
        status.pending.iter().for_each(|waiting| drop(house.review(&waiting.id.to_string()).unwrap()));
        assert_eq!(house.replay(&ReplayOptions::default()).unwrap().mismatch, None);
        let decisions = house.decisions().unwrap().len();
        assert!(decisions >= self.decisions && status.episodes >= self.episodes, "something was lost");
        (self.decisions, self.episodes) = (decisions, status.episodes);

        // For each episode, the lines whose trace ends in it.
        let mut traced = BTreeMap::<_, BTreeSet<String>>::new();
        for file in self.layer_files() {
            let trace = house.trace(&file).unwrap();
            for source in trace.episodes.iter().filter(|source| source.link == Link::Recorded) {
                let line = trace.steps[..=source.step].iter().rfind(|step| step.depth == 0).unwrap();
                traced.entry(source.id).or_default().insert(line.name.clone());
            }
        }
        let any = house.episodes(&EpisodesOptions::default()).unwrap().into_iter().map(|episode| episode.id);
        let sample = [self.random.choice(Vec::from_iter(any)), self.random.choice(traced.keys()).copied()];
        for episode in sample.into_iter().flatten() {
            let lines = house.impact(&episode.to_string()).unwrap().lines;
            let lines = BTreeSet::from_iter(lines.iter().map(|line| format!("{}:{}", line.path, line.line)));
            assert_eq!(lines, traced.get(&episode).cloned().unwrap_or_default(), "of episode {episode}");
        }
    }
}

#[test]
fn after_every_step_of_a_random_sequence_the_home_works() {
    let mut counts = BTreeMap::<String, u32>::new();
    for seed in seeds("STILLHOUSE_SEQUENCES", 1) {
        let _round = Round(seed);
        let mut sequence = Sequence::new(seed);
        for _ in 0..STEPS {
            sequence.step();
            sequence.check();
        }
        sequence.counts.into_iter().for_each(|(what, count)| *counts.entry(what).or_default() += count);
    }
    println!("{counts:?}");
}
