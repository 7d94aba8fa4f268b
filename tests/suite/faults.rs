//! Seeded kills, damage and full disks. A failure prints its seed.
//!
//! `STILLHOUSE_KILLS` and `STILLHOUSE_DAMAGES` set the number of rounds.

use std::collections::BTreeMap;
use std::fs;
use std::process::Stdio;
use std::time::{Duration, Instant};

use serde_json::{Value, json};

use crate::forget::{holders, tainted};
use crate::harness::{CONSTITUTION, Home, Ran, files_under, text};
use crate::promises::history;
use crate::seeds::{Round, damage, seeds};

/// Far longer than any of these commands takes; it only tells a hang from slowness.
const HANG: Duration = Duration::from_secs(300);

/// A command, the home that it starts from, and what it leaves when nothing goes wrong.
struct Scenario {
    start: BTreeMap<String, Vec<u8>>,
    command: Vec<String>,
    takes: Duration,
    files_before: BTreeMap<String, Vec<u8>>,
    files_after: BTreeMap<String, Vec<u8>>,
    decisions_before: usize,
    outcome: Value,
}

fn decisions(home: &Home) -> usize {
    home.json(&["log"]).as_array().unwrap().len()
}

impl Scenario {
    fn new(home: &Home, command: &[&str]) -> Self {
        let start = files_under(home.path());
        let files_before = home.gated_files();
        let decisions_before = decisions(&Home::from_files(&start));
        let started = Instant::now();
        home.ok(command);
        let takes = started.elapsed();
        let command = command.iter().map(|word| (*word).to_owned()).collect();
        let mut scenario = Self {
            start,
            command,
            takes,
            files_before,
            files_after: home.gated_files(),
            decisions_before,
            outcome: Value::Null,
        };
        scenario.outcome = scenario.outcome(home);
        scenario
    }

    /// Ingest, distill, an approval of several files, and a purge.
    fn all() -> [Self; 4] {
        let bulk = Home::new();
        for day in 1..=20 {
            let line = |n| {
                let data = format!("Reading {n} of day {day} was logged.");
                json!({"ts": 1_700_000_000 + day * 86_400 + n, "data": data}).to_string() + "\n"
            };
            bulk.write(&format!("logs/2023-11-{day:02}.jsonl"), (0..100).map(line).collect::<String>());
        }
        let fresh = Home::new();
        fresh.write("constitution/charter.md", CONSTITUTION);
        fresh.write("logs/2023-06-01.jsonl", history(&mut fastrand::Rng::with_seed(1)).join("\n"));
        let several = Home::knowing();
        several.write("other/charter.md", CONSTITUTION);
        let reprocess = several
            .propose(&["reprocess", "--constitution", "other", "--set", "knowledge.min_support=2"])
            .remove(0);
        let secret = tainted();
        let purge = secret.propose(&["forget", "logs/2026-04-23.jsonl:1", "--purge"]).remove(0);
        [
            Self::new(&bulk, &["ingest"]),
            Self::new(&fresh, &["distill"]),
            Self::new(&several, &["approve", &reprocess]),
            Self::new(&secret, &["approve", &purge]),
        ]
    }

    fn args(&self) -> Vec<&str> {
        self.command.iter().map(String::as_str).collect()
    }

    fn outcome(&self, home: &Home) -> Value {
        let status = home.json(&["status"]);
        json!([
            status["episodes"],
            status["root"],
            status["edited_by_hand"],
            status["pending"].as_array().map(Vec::len),
            holders(home)
        ])
    }

    /// Checks `home` after the command was cut short, or ended with `acknowledged`.
    fn check(&self, home: &Home, acknowledged: bool) {
        home.ok(&["verify"]);
        let decided = decisions(home) > self.decisions_before;
        assert_eq!(
            &home.gated_files(),
            if decided { &self.files_after } else { &self.files_before },
            "files are all old or all new"
        );
        if !acknowledged && !decided {
            home.ok(&self.args());
        }
        assert_eq!((self.outcome(home), &home.gated_files()), (self.outcome.clone(), &self.files_after));
    }
}

#[test]
fn a_kill_at_any_moment_loses_nothing_acknowledged() {
    let scenarios = Scenario::all();
    let mut cut_short = 0;
    for seed in seeds("STILLHOUSE_KILLS", 16) {
        let _round = Round(seed);
        let mut random = fastrand::Rng::with_seed(seed);
        let scenario = &scenarios[seed as usize % 4];
        let mut delay = scenario.takes.mul_f64(random.f64());
        // A command that finished first is checked too, and then tried again with an earlier kill.
        loop {
            let home = Home::from_files(&scenario.start);
            let mut child =
                home.command(&scenario.args()).stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
            std::thread::sleep(delay);
            child.kill().unwrap();
            let acknowledged = child.wait().unwrap().success();
            scenario.check(&home, acknowledged);
            if !acknowledged {
                break;
            }
            delay = delay.mul_f64(0.7);
        }
        cut_short += 1;
    }
    println!("{cut_short} commands were killed");
}

fn run_or_hang(home: &Home, args: &[&str]) -> Ran {
    let (sender, receiver) = std::sync::mpsc::channel();
    let mut command = home.command(&[args, &["--json"]].concat());
    std::thread::spawn(move || sender.send(crate::harness::finish(&mut command)));
    receiver.recv_timeout(HANG).unwrap_or_else(|_| panic!("{args:?} hangs"))
}

#[test]
fn a_damaged_store_answers_rightly_or_asks_for_a_repair_that_works() {
    let sound = Home::layered();
    let start = files_under(sound.path());
    let rule = sound.layer("rules").remove(0);
    let questions: [&[&str]; 5] = [&["log"], &["episodes"], &["trace", &rule], &["prompt"], &["replay"]];
    let answer = |ran: &Ran, args: &[&str]| {
        if args == ["replay"] { json!([ran.json()["root"], ran.json()["matches"]]) } else { ran.json() }
    };
    let answers = questions.map(|args| answer(&run_or_hang(&sound, args), args));
    let mut outcomes = BTreeMap::<_, u32>::new();

    for seed in seeds("STILLHOUSE_DAMAGES", 12) {
        let _round = Round(seed);
        let mut random = fastrand::Rng::with_seed(seed);
        let home = Home::from_files(&start);
        let path = damage(&home, &mut random);

        let mut refused = false;
        for (args, expected) in questions.iter().zip(&answers) {
            match run_or_hang(&home, args) {
                ran if ran.code == 0 => {
                    assert_eq!(&answer(&ran, args), expected, "{args:?} after damage to {path}")
                }
                ran => {
                    ran.fails(3, "stillhouse repair");
                    refused = true;
                }
            }
        }
        let repaired = run_or_hang(&home, &["repair"]);
        assert!(
            repaired.code == 0
                && (!refused
                    || repaired.json()["kept"].as_str().is_some_and(|kept| home.file(kept).is_dir())),
            "{repaired:?}"
        );
        *outcomes
            .entry(if repaired.json()["damage"].is_null() {
                "harmless"
            } else if repaired.json()["log_was_whole"] == true {
                "log whole"
            } else {
                "recomputed"
            })
            .or_default() += 1;
        home.ok(&["verify"]);
        for (args, expected) in questions.iter().zip(&answers) {
            assert_eq!(
                &answer(&run_or_hang(&home, args), args),
                expected,
                "{args:?} after the repair of {path}"
            );
        }
    }
    println!("{outcomes:?}");
}

#[test]
#[ignore = "needs a file system of about 64 MiB, named by STILLHOUSE_TEST_SMALL_DISK"]
fn a_full_disk_is_an_error_and_loses_nothing() {
    let disk = std::path::PathBuf::from(std::env::var_os("STILLHOUSE_TEST_SMALL_DISK").unwrap());
    let scenarios = Scenario::all();
    let ballast = disk.join("ballast");
    let mut refusals = 0;
    for seed in seeds("STILLHOUSE_FULL_DISKS", 16) {
        let _round = Round(seed);
        let mut random = fastrand::Rng::with_seed(seed);
        let scenario = &scenarios[seed as usize % 4];
        let home = Home::bare_in(&disk);
        scenario.start.iter().for_each(|(path, bytes)| home.write(path, bytes));
        // Half the rounds start nearly full; in the others the disk fills up while the command runs.
        let (spare, delay) = if random.bool() {
            (random.u64(..10 << 20), Duration::ZERO)
        } else {
            (0, scenario.takes.mul_f64(random.f64()))
        };
        let fill = || {
            drop(fs::write(
                &ballast,
                vec![1; fs4::available_space(&disk).unwrap().saturating_sub(spare) as usize],
            ))
        };
        let ran = std::thread::scope(|scope| {
            if delay.is_zero() {
                fill()
            } else {
                drop(scope.spawn(|| {
                    std::thread::sleep(delay);
                    fill()
                }))
            }
            run_or_hang(&home, &scenario.args())
        });
        if ran.code != 0 {
            ran.fails(1, "disk space");
            refusals += 1;
        }
        fs::remove_file(&ballast).unwrap();
        scenario.check(&home, ran.code == 0);
    }
    println!("{refusals} commands met the full disk");
    assert!(refusals > 0);
}

#[test]
fn verify_finds_an_altered_or_removed_decision_and_a_rolled_back_store() {
    let home = Home::knowing();
    let earlier = files_under(home.path());
    let ledger = ".stillhouse/gen-1/ledger.jsonl";
    home.ok(&["reject", &home.propose(&["insight"])[0], "--reason", "too vague"]);
    let head = home.json(&["verify"])["head"].clone();
    let whole = home.read(ledger);
    let without_decision: String =
        whole.lines().filter(|line| !line.contains("too vague")).map(|line| format!("{line}\n")).collect();
    for tampered in [whole.replace("too vague", "very good"), without_decision] {
        let copy = Home::from_files(&files_under(home.path()));
        copy.write(ledger, tampered);
        copy.run(&["verify"]).fails(3, "ledger");
        copy.ok(&["repair"]);
        assert_eq!(copy.json(&["log"])[0]["reason"], "too vague");
        copy.ok(&["verify", "--head", text(&head)]);
    }
    Home::from_files(&earlier).run(&["verify", "--head", text(&head)]).fails(3, "does not pass through");
}

#[test]
fn repair_lists_the_episodes_that_it_could_not_bring_back() {
    let home = Home::knowing();
    fs::remove_dir_all(home.file(".stillhouse/gen-1/log")).unwrap();
    fs::remove_file(home.file("logs/2026-04-22.jsonl")).unwrap();
    assert!(home.ok(&["repair"]).contains("7 episodes whose log files are gone"));
    assert_eq!(decisions(&home), 1);
    home.ok(&["verify"]);
}
