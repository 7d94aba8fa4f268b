//! Retraction, and the purge that erases text.

use serde_json::json;

use crate::harness::{Home, files_under, items, text};
use crate::mock_chat::MockChat;

const RARE: &str = "zorblat";

/// A home in which one episode's rare word has reached knowledge, a skill and its file name, a rule, a chat
/// reply and a decision's reason. That episode is the first line of its log.
pub fn tainted() -> Home {
    let home = Home::knowing();
    home.note("2026-04-23", "Always lock the \"Zorblat\" shed before leaving the yard.");
    for (day, vehicle) in [("2026-04-23", "van"), ("2026-04-24", "mower"), ("2026-04-25", "trailer")] {
        home.note(
            day,
            &format!("I keep thinking about locking the shed before leaving the yard with the {vehicle}."),
        );
        home.note(day, "Tools left outside the shed go rusty overnight.");
        home.note(day, "The shed roof leaks above the workbench.");
    }
    home.learn();
    let mock = MockChat::start(&home, "", |asked| {
        let line = asked.evidence()[0].to_owned();
        let title = if line.contains("Zorblat") { "Zorblat shed" } else { &line[..20] };
        asked.saying(json!({"title": title, "lines": [
            {"cites": [1], "section": "solution", "text": line},
            {"cites": [2], "section": "problem", "text": asked.evidence()[1]},
        ]}))
    });
    for proposal in home.propose(&["insight"]) {
        home.ok(&["approve", &proposal, "--reason", "fine, even the Zorblat one"]);
    }
    drop(mock);
    home.write("stillhouse.toml", "[knowledge]\nmin_support = 1\n");
    home.approve_all(&["rules-distill"]);
    home.write("stillhouse.toml", "");
    home.note("2026-04-26", "Frost lifted the paving by the gate.");
    home.learn();
    assert!(
        home.layer("skills").iter().any(|skill| skill.contains(RARE))
            && home.layer("rules").iter().any(|rule| home.read(rule).contains("Zorblat"))
    );
    home
}

/// The files outside `logs` that hold the word.
pub fn holders(home: &Home) -> Vec<String> {
    home.holders(RARE)
}

#[test]
fn forgetting_shows_what_follows_lasts_and_can_be_undone() {
    let home = Home::layered();
    let root = home.json(&["status"])["root"].clone();
    // Its episodes have no twins, which would take their place.
    let rule = home.layer("rules").into_iter().find(|rule| rule.contains("stock-table")).unwrap();
    let sources = home.json(&["trace", &format!("{rule}:3")])["episodes"].clone();
    let ids: Vec<&str> = items(&sources).iter().map(|source| text(&source["id"])).collect();
    let forget = home.json(&[&["forget"], &ids[..]].concat());
    let review = &forget["reviews"][0];
    assert!(items(&review["patterns"]).iter().any(|pattern| pattern["change"] == "removed"));
    assert!(
        items(&review["weakened"]).iter().any(|line| line["path"] == rule && line["after"] == 0),
        "{review}"
    );
    assert_eq!(home.json(&["distill"])["root"], root);

    let decision = home.json(&["approve", text(&forget["proposals"][0])]);
    let run = home.json(&["distill"]);
    assert!(
        run["root"] != root
            && run["proposals"] == json!([])
            && home.ok(&["why", ids[0]]).contains("forgotten")
    );
    assert!(items(&home.json(&["episodes"])).iter().all(|episode| episode["id"] != ids[0]));
    assert!(
        home.ok(&["trace", &rule]).contains("forgotten")
            && home.json(&["blame", &rule])["lines"][2]["support"] == 0
    );
    home.run(&["forget", ids[0]]).fails(1, "forgotten already");
    home.approve_all(&["revert", text(&decision["id"])]);
    assert_eq!(home.json(&["distill"])["root"], root);
}

#[test]
fn a_purge_leaves_the_rare_word_in_no_file_and_no_output() {
    let home = tainted();
    assert!(holders(&home).iter().any(|path| path.contains("/log/")), "the search sees into the store");
    let earlier = home.json(&["status"])["run"].clone();
    let head = home.json(&["verify"])["head"].clone();
    let episode = home.json(&["show", "logs/2026-04-23.jsonl:1"])["id"].clone();
    let proposal = home.propose(&["forget", text(&episode), "--purge"]).remove(0);
    assert!(home.ok(&["approve", &proposal]).contains("to clean by hand: logs/2026-04-23.jsonl:1"));
    home.append("logs/2026-04-23.jsonl", "");
    home.learn();
    assert_eq!(holders(&home), [""; 0]);

    let log = home.json(&["log"]);
    let mut commands = vec![
        vec!["search", RARE],
        vec!["search", "lock the shed"],
        vec!["show", text(&episode)],
        vec!["trace", text(&episode)],
        vec!["diff", text(&earlier)],
    ];
    commands.extend(
        ["episodes", "log", "prompt", "status", "report", "insight", "rules-distill", "replay"]
            .map(|command| vec![command]),
    );
    commands.extend(
        items(&log).iter().flat_map(|decision| {
            ["review", "trace"].map(|command| vec![command, text(&decision["proposal"])])
        }),
    );
    for command in commands {
        assert!(!home.json(&command).to_string().to_lowercase().contains(RARE), "{command:?}");
    }
    home.ok(&["verify", "--head", text(&head)]);
    let replay = home.run(&["replay", text(&earlier)]);
    assert!(replay.code == 3 && replay.out.contains("can no longer be replayed"), "{replay:?}");
    assert_eq!(home.row("go rusty")["provenance"]["support"], 3);
    home.run(&["revert", &proposal]).fails(1, "cannot be undone");
}

#[test]
fn a_purge_reaches_a_sentence_that_only_founded_a_pattern_and_the_lesson_stays() {
    let home = Home::new();
    home.note("2026-04-23", "Always lock the \"Zorblat\" shed before leaving the yard.");
    for day in ["2026-04-23", "2026-04-24", "2026-04-25"] {
        home.note(day, "The shed should be locked before leaving the yard.");
    }
    home.learn();
    assert_eq!(home.row("should be locked")["provenance"]["support"], 4);
    home.approve_all(&["forget", "logs/2026-04-23.jsonl:1", "--purge"]);
    home.learn();
    assert_eq!(holders(&home), [""; 0]);
    assert_eq!(home.row("should be locked")["provenance"]["support"], 3);
}

#[test]
fn a_purge_that_is_killed_halfway_finishes_at_the_next_open() {
    let home = tainted();
    let proposal = home.propose(&["forget", "logs/2026-04-23.jsonl:1", "--purge"]).remove(0);
    let start = files_under(home.path());
    let killed_in_time = |_| {
        let copy = Home::from_files(&start);
        let mut approval = copy.command(&["approve", &proposal]).spawn().unwrap();
        while !copy.file(".stillhouse/gen-2").exists() && approval.try_wait().unwrap().is_none() {}
        approval.kill().unwrap();
        approval.wait().unwrap();
        (!holders(&copy).is_empty()).then_some(copy)
    };
    // On a busy machine the purge can end before the kill lands.
    let home = (0..10).find_map(killed_in_time).unwrap();
    home.ok(&["verify"]);
    assert_eq!(holders(&home), [""; 0]);
}

#[test]
fn forgetting_warns_of_an_episode_of_the_same_day_that_repeats_a_sentence() {
    let home = Home::new();
    let sentence = "The pump leaks at the lower flange whenever the tank is full.";
    home.note("2026-04-23", sentence);
    home.note("2026-04-23", &format!("Frost lifted the paving. {sentence}"));
    home.learn();
    assert!(home.run(&["forget", "logs/2026-04-23.jsonl:1"]).err.contains("repeats some of this text"));
}
