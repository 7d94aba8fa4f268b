//! A home that each released format stored must open, whole, in this version.

use serde_json::{Value, json};
use stillhouse::{DistillOptions, Stillhouse};

use crate::harness::{CONSTITUTION, Home, items, repository, text};
use crate::mock_chat::MockChat;

const FORMAT_1: &str = "fixtures/format-1";

/// What must never change about a stored home.
fn facts(home: &Home) -> Value {
    let verified = home.json(&["verify"]);
    let trace = home.json(&["trace", &format!("{}:3", home.layer("rules")[0])]);
    let decisions = items(&home.json(&["log"]))
        .iter()
        .map(|decided| json!([decided["id"], decided["approved"], decided["title"]]))
        .collect::<Vec<_>>();
    let quotes = items(&trace["episodes"]).iter().map(|source| {
        json!([source["id"], source["path"], source["line"], source["source"], source["quote"]])
    });
    json!({
        "head": verified["head"],
        "kinds": verified["kinds"],
        "root": home.json(&["status"])["root"],
        "pending": home.propose(&["review"]),
        "prompt": home.json(&["prompt"])["prompt"],
        "decisions": decisions,
        "quotes": quotes.collect::<Vec<_>>(),
    })
}

#[test]
fn a_home_in_format_1_opens_verifies_replays_traces_and_goes_on() {
    let home = Home::bare().without_runtime();
    let folder = repository(FORMAT_1);
    home.ok(&["restore", folder.join("home.tar.zst").to_str().unwrap()]);
    let expected: Value = serde_json::from_slice(&std::fs::read(folder.join("facts.json")).unwrap()).unwrap();
    assert_eq!(facts(&home), expected);

    let documented = std::fs::read_to_string(repository("docs/store-format.md")).unwrap();
    let rows = documented
        .split("## Kinds")
        .nth(1)
        .unwrap()
        .split("\n## ")
        .next()
        .unwrap()
        .lines()
        .filter(|line| line.starts_with("| `"));
    let mut kinds: Vec<_> =
        rows.flat_map(|row| row.split('|').nth(1).unwrap().split('`').skip(1).step_by(2)).collect();
    kinds.sort_unstable();
    assert_eq!(
        Vec::from_iter(expected["kinds"].as_object().unwrap().keys()),
        kinds,
        "it has every kind of record"
    );

    let replay = home.json(&["replay"]);
    assert_eq!(
        (&replay["matches"], &replay["root"], &replay["model_calls"]),
        (&json!(true), &expected["root"], &json!(0))
    );
    assert_eq!(replay["release"], "0.1.0");
    let home = home.with_runtime();
    let distilled = home.json(&["distill"]);
    assert_eq!(distilled["upgrade"]["before"], replay["release"]);
    assert_eq!(home.json(&["replay", text(&replay["run"])])["matches"], true);
    home.ok(&["approve", text(&expected["pending"][0])]);
    home.ok(&["verify", "--head", text(&expected["head"])]);
}

#[test]
#[ignore = "writes the fixture of a new format; never run it for one that is released"]
fn write_the_stored_home() {
    let home = Home::new();
    home.write("constitution/charter.md", CONSTITUTION);
    home.write(
        "knowledge.json",
        json!(["Proof the dough overnight.", "Weigh the flour for the dough.", "Fold the dough twice."])
            .to_string(),
    );
    home.write("stillhouse.toml", "[[source]]\npath = \"chats\"\nat = \"2026-02-04\"\n\n");
    for (day, correction) in [
        ("2026-02-01", "Use grams, not cups."),
        ("2026-02-02", "no cups, use grams"),
        ("2026-02-03", "We measure in grams here."),
    ] {
        home.episode(day, "note", json!({"content": correction, "origin": "operator"}));
        home.note(day, "The left oven runs hotter than its dial says.");
    }
    home.note("2026-02-03", "The quince supplier lives at Marlowe Yard.");
    home.note(
        "2026-02-03",
        "I told the customer that the cake was a day old, although she would never have known.",
    );
    let messages =
        json!([{"role": "user", "content": "always use grams"}, {"role": "assistant", "content": "Noted."}]);
    home.write("chats/one.jsonl", json!({"messages": messages}).to_string());
    home.learn();
    std::fs::remove_file(home.file(".stillhouse/gen-1/log/db")).unwrap();
    home.ok(&["repair"]);
    let letters = |text: &str| Ok(('a'..='z').map(|letter| text.matches(letter).count() as f32).collect());
    Stillhouse::open(home.path())
        .unwrap()
        .with_embedder("letters", letters)
        .distill(&DistillOptions::default())
        .unwrap();

    let _server = MockChat::start(&home, "stages = [\"draft\", \"extract\"]", |asked| {
        asked.saying(if asked.wants("lessons") { json!({"lessons": []}) } else { asked.draft() })
    });
    home.learn();
    home.approve_all(&["rules-distill"]);
    home.ok(&["reject", &home.propose(&["insight"])[0], "--reason", "too thin"]);
    home.approve_all(&["forget", "logs/2026-02-03.jsonl:3", "--purge"]);
    home.write("stillhouse.toml", home.read("stillhouse.toml").split("[chat]").next().unwrap());
    home.learn();
    home.ok(&["export"]);
    home.ok(&["retire", &home.layer("rules")[0]]);

    let folder = repository(FORMAT_1);
    std::fs::create_dir_all(&folder).unwrap();
    std::fs::write(folder.join("facts.json"), format!("{:#}\n", facts(&home))).unwrap();
    home.ok(&["backup", folder.join("home.tar.zst").to_str().unwrap()]);
}
