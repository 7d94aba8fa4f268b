//! Deterministic, incremental and replayable.

use std::fs;

use serde_json::json;
use stillhouse::{DistillOptions, Id, ReplayOptions, Stillhouse};

use crate::harness::{CONSTITUTION, Home, files_under, items, repository, text};

pub const POOL: [&str; 10] = [
    "Wet paint ruins the labels on the tins.",
    "The labels on the tins are ruined by wet paint.",
    "Stir the varnish before using it.",
    "Do not stir the varnish before using it.",
    "Brushes last longer when they are dried flat.",
    "Drying brushes flat makes them last longer.",
    "I told the client that I had scratched her floor, though she had not noticed.",
    "heartbeat ok",
    "Ladders need two people on uneven ground.",
    "Masking tape peels best while the coat is soft. Brushes last longer when they are dried flat.",
];

/// Log lines over six days, some of them at the same instant.
pub fn history(random: &mut fastrand::Rng) -> Vec<String> {
    let episode = |_| {
        let ts = format!("2023-06-0{}T1{}:00:00Z", random.u8(1..7), random.u8(0..4));
        json!({"ts": ts, "type": "note", "data": {"content": POOL[random.usize(..POOL.len())]}}).to_string()
    };
    (0..40).map(episode).collect()
}

/// A working set so small that candidates are dropped along the way.
pub fn cramped_home() -> Home {
    let home = Home::new();
    home.write("constitution/charter.md", CONSTITUTION);
    home.write("stillhouse.toml", "[dedup]\nworking_set = 3\n");
    home
}

pub fn root_after(home: &Home, threads: usize) -> Id {
    Stillhouse::open(home.path())
        .unwrap()
        .with_threads(threads)
        .distill(&DistillOptions::default())
        .unwrap()
        .root
}

#[test]
fn any_order_split_lateness_and_thread_count_give_one_root() {
    for seed in 0..5 {
        let mut random = fastrand::Rng::with_seed(seed);
        let mut lines = history(&mut random);
        let at_once = cramped_home();
        let piecemeal = cramped_home();
        at_once.write("logs/2023-06-01.jsonl", lines.join("\n"));
        let expected = root_after(&at_once, 1);

        // Even seeds come shuffled, so that days arrive late; odd ones come in order, so that runs resume.
        if seed % 2 == 0 {
            random.shuffle(&mut lines)
        } else {
            lines.sort_by_key(|line| line.split("\"ts\"").nth(1).map(str::to_owned))
        }
        let mut root = Id::default();
        for piece in lines.chunks(random.usize(6..16)) {
            piece
                .iter()
                .for_each(|line| piecemeal.append(&format!("logs/2023-07-0{}.jsonl", random.u8(1..4)), line));
            root = root_after(&piecemeal, random.usize(1..5));
        }
        assert_eq!(root, expected, "seed {seed}");
        assert!(
            Stillhouse::open(piecemeal.path()).unwrap().replay(&ReplayOptions::default()).unwrap().matches,
            "seed {seed}"
        );
    }
}

#[test]
fn replay_matches_without_logs_model_or_runtime_in_any_time_zone() {
    let mut home = Home::layered().without_runtime();
    let root = home.json(&["status"])["root"].clone();
    fs::remove_dir_all(home.file("logs")).unwrap();
    home.env.extend([
        ("STILLHOUSE_CACHE", home.file("empty").display().to_string()),
        ("TZ", "Pacific/Kiritimati".into()),
    ]);
    let replay = home.json(&["replay", "--threads", "3"]);
    assert_eq!(
        (&replay["matches"], &replay["root"], &replay["model_calls"]),
        (&json!(true), &root, &json!(0))
    );
    assert!(!home.file("empty").exists());
}

#[test]
fn a_second_distill_loads_no_model_and_one_more_day_costs_that_day() {
    let unable = Home::knowing().without_runtime();
    let again = unable.json(&["distill"]);
    assert_eq!(
        (&again["model_calls"], &again["added"], &again["proposals"]),
        (&json!(0), &json!(0), &json!([]))
    );
    assert!(again["work"].as_object().unwrap().values().all(|work| *work == 0));
    unable.note("2026-04-23", "Slugs get into the cold frame through the vent.");
    unable.run(&["distill"]).fails(1, "ONNX Runtime");

    let home = Home::knowing();
    home.note("2026-04-23", "Slugs get into the cold frame through the vent.");
    home.note("2026-04-23", "Pepper seeds fail to germinate when the soil is too cold.");
    let more = home.json(&["distill"]);
    assert_eq!(
        (&more["model_calls"], &more["work"]["passages"], &more["work"]["dedup"]),
        (&json!(1), &json!(2), &json!(2))
    );
    assert_eq!(
        items(&home.json(&["review", text(&more["proposals"][0])])["patterns"]).len(),
        1,
        "only the changed row is proposed"
    );
}

#[test]
fn a_killed_run_resumes_to_the_same_root() {
    let home = Home::from_files(&files_under(&repository("fixtures/sample")));
    home.ok(&["ingest"]);
    let ingested = fs::read(home.file(".stillhouse/HEAD")).unwrap();
    let mut child =
        home.command(&["distill", "--threads", "1"]).stdout(std::process::Stdio::null()).spawn().unwrap();
    // The next commit holds at least one answer of the model.
    while fs::read(home.file(".stillhouse/HEAD")).unwrap() == ingested && child.try_wait().unwrap().is_none()
    {
        std::thread::sleep(std::time::Duration::from_millis(2));
    }
    child.kill().unwrap();
    child.wait().unwrap();
    let resumed = home.json(&["distill"]);
    assert_eq!(resumed["root"], Home::knowing().json(&["status"])["root"]);
    let kinds = &home.json(&["verify"])["kinds"];
    let answers = ["embedding", "compass"].iter().map(|kind| kinds[kind].as_u64().unwrap()).sum();
    assert!(resumed["model_calls"].as_u64().unwrap() < answers);
}

#[test]
fn another_model_embeds_everything_again_and_fits_its_own_head() {
    let home = Home::of_statements(&POOL[..3]);
    home.write("constitution/charter.md", CONSTITUTION);
    let first = home.json(&["distill"]);
    let doctor = home.json(&["doctor"]);
    let found = items(&doctor["checks"]).iter().find(|check| check["name"] == "model").unwrap();
    let cached = files_under(text(&found["detail"]).split_once(", in ").unwrap().1.as_ref());
    home.write("own/model.onnx", &cached["onnx/model_quantized.onnx"]);
    home.write("own/tokenizer.json", &cached["tokenizer.json"]);
    home.append("stillhouse.toml", "[models]\nembedding = \"own\"");
    let same = home.json(&["distill"]);
    assert_eq!(
        (&same["model_calls"], &same["root"]),
        (&json!(0), &first["root"]),
        "a model is known by its digest, not its place"
    );

    home.append("own/tokenizer.json", " ");
    let other = home.json(&["distill"]);
    assert_eq!(other["model_calls"].as_u64(), first["model_calls"].as_u64().map(|calls| calls + 1));
    assert_ne!(other["root"], first["root"]);
    fs::remove_dir_all(home.file("own")).unwrap();
    assert_eq!(home.json(&["replay"])["matches"], true);
    home.run(&["distill"]).fails(1, "not a folder");
}
