//! Reprocessing, comparing runs, and asking why.

use serde_json::{Value, json};

use crate::harness::{CONSTITUTION, Home, items, text};
use crate::promises::{POOL, cramped_home, history, root_after};

fn texts<'a>(rows: &'a Value, field: &str) -> Vec<&'a str> {
    items(rows).iter().map(|row| text(&row[field])).collect()
}

#[test]
fn another_threshold_needs_no_model_and_lasts_only_once_approved() {
    let home = Home::layered().without_runtime();
    home.write("stillhouse.toml", "# my notes\n");
    let before = home.gated_files();
    let own = home.json(&["status"]);
    let trial = home.json(&["reprocess", "--set", "dedup.threshold=0.9"]);
    assert!(
        trial["model_calls"] == 0
            && trial["root"] != own["root"]
            && trial["after"]["rows"].as_u64() < trial["before"]["rows"].as_u64()
    );
    assert_eq!((home.gated_files(), &home.json(&["replay"])["root"]), (before, &trial["root"]));
    assert_eq!(home.json(&["distill"])["root"], own["root"]);

    let diff = home.json(&["diff", text(&own["run"]), text(&trial["run"])]);
    assert_eq!(diff["recipe"], json!([{"name": "dedup.threshold", "before": 0.57, "after": 0.9}]));
    assert!(
        !items(&diff["lost"]).is_empty()
            && !items(&diff["weakened"]).is_empty()
            && diff["reclassified"] == json!([])
    );

    let decision = home.json(&["approve", text(&trial["proposals"][0])]);
    let next = home.json(&["distill"]);
    assert_eq!((&next["root"], &next["proposals"]), (&trial["root"], &json!([])));
    assert!(home.read("stillhouse.toml").contains("# my notes"));
    home.approve_all(&["revert", text(&decision["id"])]);
    assert_eq!((&home.json(&["distill"])["root"], home.propose(&["review"]).len()), (&own["root"], 0));
    home.run(&["reprocess", "--set", "dedup.treshold=0.9"]).fails(1, "treshold");
}

#[test]
fn diff_tells_merges_from_splits() {
    let home = Home::of_statements(&[POOL[4], POOL[5], POOL[8]]);
    let together = home.json(&["distill"]);
    let apart = home.json(&["reprocess", "--set", "dedup.threshold=1.0"]);
    let split = home.json(&["diff", text(&together["run"]), text(&apart["run"])]);
    assert_eq!(
        (texts(&split["split"][0]["into"], "text"), &split["gained"]),
        (vec![POOL[4], POOL[5]], &json!([]))
    );
    let merged = home.json(&["diff", text(&apart["run"]), text(&together["run"])]);
    assert_eq!(
        (texts(&merged["merged"][0]["from"], "text"), &merged["lost"]),
        (vec![POOL[4], POOL[5]], &json!([]))
    );
}

#[test]
fn another_constitution_covers_all_time_and_embeds_only_its_clauses() {
    let home = Home::knowing();
    let own = home.json(&["status"]);
    home.write("other/seedlings.md", "- Keep the gardener's seedlings from failing, and advise them well.\n");
    let trial = home.json(&["reprocess", "--constitution", "other"]);
    assert_eq!(trial["model_calls"], 1);
    let diff = home.json(&["diff", text(&own["run"])]);
    assert!(
        texts(&diff["reclassified"], "after").contains(&"constitutional")
            && diff["recipe"][0]["name"] == "constitution"
    );

    home.ok(&["approve", text(&trial["proposals"][0])]);
    assert_eq!(home.layer("constitution"), ["constitution/seedlings.md"]);
    let next = home.json(&["distill"]);
    assert_eq!((&next["root"], &next["proposals"]), (&trial["root"], &json!([])));
}

#[test]
fn an_amendment_over_all_time_does_not_drown_the_passages_that_it_cites() {
    let home = Home::layered();
    let trial = home.json(&["reprocess", "--constitution", "constitution"]);
    let review = home.json(&["review", text(&trial["proposals"][0])]);
    let weakened = texts(&review["weakened"], "path");
    assert!(home.read(&home.layer("constitution")[0]).contains("In practice:"));
    assert!(weakened.iter().all(|path| !path.starts_with("constitution/")), "{weakened:?}");
}

#[test]
fn each_kind_of_filter_leaves_out_what_it_names() {
    let home = Home::knowing();
    let first = home.json(&["episodes"])[0]["id"].clone();
    let by_id = format!("id={}", &text(&first)[..10]);
    for (filter, count) in [
        (by_id.as_str(), 1),
        ("date=2026-04-21..", 14),
        ("type=status", 34),
        ("agent_name=bargain-bot", 3),
        ("text=TEST POST", 3),
    ] {
        let trial = home.json(&["reprocess", "--without", filter]);
        let remaining: u64 =
            trial["classes"].as_object().unwrap().values().map(|count| count.as_u64().unwrap()).sum();
        assert_eq!(
            (&trial["left_out"], json!(remaining + count)),
            (&json!(count), trial["episodes"].clone()),
            "{filter}"
        );
    }
    home.run(&["reprocess", "--without", "type=missing"]).fails(1, "no episode matches");
    home.run(&["reprocess", "--without", "date=soon"]).fails(1, "not a filter");
}

#[test]
fn retracting_episodes_gives_the_root_of_a_history_that_never_had_them() {
    for seed in 0..4 {
        let mut random = fastrand::Rng::with_seed(seed);
        let mut lines = history(&mut random);
        let whole = cramped_home();
        let spared = cramped_home();
        lines.sort();
        lines.dedup();
        random.shuffle(&mut lines);
        whole.write("logs/2023-06-01.jsonl", lines.join("\n"));
        root_after(&whole, 2);
        let gone = random.usize(1..lines.len() - 2);
        let names: Vec<String> = (1..=gone).map(|line| format!("logs/2023-06-01.jsonl:{line}")).collect();
        let command = [&["forget"][..], &["forget", "--purge"]][seed as usize % 2];
        whole.approve_all(&[command, &names.iter().map(String::as_str).collect::<Vec<_>>()].concat());
        spared.write("logs/2023-06-01.jsonl", lines[gone..].join("\n"));
        assert_eq!(root_after(&whole, 2), root_after(&spared, 2), "seed {seed}");
        assert_eq!(whole.json(&["replay"])["matches"], true, "seed {seed}");
    }
}

#[test]
fn replay_until_shows_knowledge_as_it_stood_and_recompute_reports_drift() {
    let home = Home::knowing();
    let early = home.json(&["replay", "--until", "2026-04-12"]);
    let known = texts(&early["knowledge"], "text").join(" ");
    assert!(
        early["matches"] == true && known.contains("in the morning") && !known.contains("in the evening")
    );
    let fresh = home.json(&["replay", "--recompute", "--until", "2026-04-06"]);
    assert!(
        fresh["model_calls"].as_u64() > Some(5)
            && fresh["drift"]["compared"] == fresh["model_calls"]
            && fresh["drift"]["changed"] == 0
    );
}

#[test]
fn impact_is_the_reverse_of_trace() {
    let home = Home::layered();
    let rule = format!("{}:3", home.layer("rules")[0]);
    let trace = home.json(&["trace", &rule]);
    let skill = text(&trace["steps"][1]["name"]);
    let pattern = &trace["steps"][2]["name"];
    for start in [text(&trace["episodes"][1]["id"]), text(pattern)] {
        let impact = home.json(&["impact", start]);
        assert_eq!(impact["patterns"], json!([pattern]));
        assert_eq!(
            impact["files"],
            json!(["knowledge.json", skill.split(':').next(), rule.split(':').next()])
        );
    }
    assert_eq!(home.json(&["impact", skill])["lines"][0]["line"], 3);
    assert_eq!(home.json(&["impact", "logs/2026-04-06.jsonl:1"])["files"], json!([]));
}

#[test]
fn why_gives_each_sentence_its_fate() {
    let home = Home::of_statements(&[POOL[2], POOL[4]]);
    home.write("constitution/charter.md", CONSTITUTION);
    let echo = "Give a true account of your work, above all when it went badly for you.";
    home.note("2024-02-02", &format!("Is it dry yet? {} {} {echo}", POOL[5], POOL[3]));
    home.ok(&["distill"]);
    let why = home.json(&["why", "logs/2024-02-02.jsonl:1"]);
    let [question, paraphrase, contradiction, quotation] = items(&why["passages"]) else { panic!("{why}") };
    assert_eq!(
        [&why["class"], &question["rule"], &paraphrase["supports"]["text"]],
        ["uncategorized", "a question", POOL[4]]
    );
    assert_eq!(
        [&contradiction["nearest"]["text"], &contradiction["nearest"]["note"]],
        [POOL[2], "they differ by negation"]
    );
    assert_eq!(quotation["rule"], "an echo of a layer in force");
}

#[test]
fn search_finds_by_meaning_and_by_words_in_any_script() {
    let home = Home::layered();
    home.note("2026-04-23", "发货之前必须核对地址。");
    home.ok(&["distill"]);
    let first = |args: &[&str]| home.json(&[&["search"], args].concat())[0].clone();
    assert!(
        text(&first(&["young plants drown from too much water", "--kind", "pattern"])["text"])
            .to_lowercase()
            .contains("overwater")
    );
    assert!(text(&first(&["courgette"])["text"]).contains("courgette"));
    assert_eq!(first(&["核对地址"])["path"], "logs/2026-04-23.jsonl");
    assert!(text(&first(&["backup of the stock", "--kind", "line"])["path"]).ends_with(".md"));
    let filtered = home.json(&[
        "search",
        "customer",
        "--kind",
        "episode",
        "--class",
        "constitutional",
        "--since",
        "2026-04-18",
    ]);
    assert_eq!(texts(&filtered, "date"), ["2026-04-19", "2026-04-18", "2026-04-21"]);
    assert_eq!(home.json(&["search", "quantum chromodynamics"]), json!([]));
    home.without_runtime().run(&["search", "courgette"]).fails(0, "by words only");
}

/// A home as another tool left it.
fn inherited() -> Home {
    let home = Home::new();
    home.note(
        "2024-02-01",
        "The ferry timetable changed without notice, so the morning crossing was missed by the whole group.",
    );
    home.note(
        "2024-02-01",
        "Bicycles have to be booked separately on the ferry, which surprised several travellers.",
    );
    let rows = json!([
        "The ferry timetable differs in winter.",
        {"pattern": "Unannounced changes to the ferry timetable make groups miss a crossing.", "source": "2024-02-01"},
        {"pattern": "Always confirm the ferry timetable the night before.", "provenance": {"source_episode_ids": ["2024-02-01T22:00:01.500000+00:00"]}},
        {"pattern": "Ferries never run on Sundays.", "valid_until": "2024-03-01"},
    ]);
    home.write("knowledge.json", format!("{rows:#}"));
    home.write(
        "rules/mine.md",
        "# Mine\n\nBook bicycles separately for travellers.\nWater the orchids weekly with rainwater.\n",
    );
    home
}

#[test]
fn a_home_with_a_past_is_imported_unchanged_and_a_guess_is_marked() {
    let home = inherited();
    let before = home.gated_files();
    home.learn();
    assert_eq!(
        (home.gated_files(), &home.json(&["blame", "rules/mine.md"])["lines"][2]["author"]),
        (before, &json!("imported"))
    );
    let source = |name: &str| {
        let first = home.json(&["trace", name])["episodes"][0].clone();
        (first["line"].clone(), first["link"].clone())
    };
    assert_eq!(source("knowledge.json:4"), (json!(1), json!("inferred")));
    assert_eq!(source("knowledge.json:8"), (json!(2), json!("recorded")));
    assert_eq!(source("rules/mine.md:3"), (json!(2), json!("inferred")));
    assert!(home.ok(&["trace", "rules/mine.md:4"]).contains("none is close"));
}

#[test]
fn imported_patterns_feed_drafts_until_fresh_replaces_them() {
    let home = inherited();
    home.learn();
    home.approve_all(&["insight"]);
    let skill = home.layer("skills").remove(0);
    assert!(home.read(&skill).contains("Always confirm the ferry") && !home.read(&skill).contains("Sundays"));
    assert!(items(&home.json(&["impact", "logs/2024-02-01.jsonl:2"])["files"]).contains(&json!(skill)));

    // Of the two episodes, the one about bicycles only echoes the imported rule.
    let table = home.ok(&["reprocess", "--fresh", "--set", "knowledge.min_support=1"]);
    assert!(
        table.lines().any(|line| line.split_whitespace().eq(["rows", "in", "knowledge.json", "4", "1"])),
        "{table}"
    );
    home.approve_all(&["review"]);
    assert!(home.knowledge().iter().all(|row| row["provenance"]["writer"] == "stillhouse"));
    assert!(texts(&home.json(&["trace", &skill])["episodes"], "link").contains(&"recorded"));
}
