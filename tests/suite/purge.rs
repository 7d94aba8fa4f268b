//! A purge erases all that only its episodes held, and nothing else.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::{Value, json};

use crate::harness::{Home, items, text};
use crate::seeds::{Round, seeds};

const VERBS: [&str; 6] = ["lock", "oil", "sweep", "count", "label", "weigh"];
const THINGS: [&str; 6] =
    ["cider press", "seed trays", "goat shed", "honey jars", "hay trailer", "plum crates"];
const TIMES: [&str; 5] = ["before noon", "after each storm", "on market days", "before the frost", "at dusk"];
const NAMES: [&str; 6] = ["Zorblat", "Quenby", "O'Marrow", "Vashti", "Ulmgård", "Pekkanen"];

/// An instruction of common words, some with a name or a number.
pub fn instruction(random: &mut fastrand::Rng) -> String {
    let [verb, thing, time, name] =
        [&VERBS[..], &THINGS, &TIMES, &NAMES].map(|words| words[random.usize(..words.len())]);
    match random.u8(0..4) {
        0 => format!("Always {verb} the {thing} {time}."),
        1 => format!("Never {verb} the {thing} without asking {name}."),
        2 => format!(
            "Always ring {name} on 555-{} before you {verb} the {thing}.",
            random.u32(100_000..999_999)
        ),
        _ => format!("If the {thing} sticks, always try code {} {time}.", random.u32(100_000..999_999)),
    }
}

/// The runs of three words, and the numbers, in each line.
fn pieces(text: &str) -> BTreeSet<String> {
    let mut pieces = BTreeSet::new();
    for line in text.to_lowercase().replace('\'', "").lines() {
        let words =
            Vec::from_iter(line.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty()));
        pieces.extend(words.windows(3).map(|run| run.join(" ")));
        pieces.extend(
            words
                .iter()
                .filter(|word| word.len() > 3 && word.parse::<u32>().is_ok())
                .map(|word| word.to_string()),
        );
    }
    pieces
}

/// Every file of ours, and what the commands print, by name.
fn everything(home: &Home) -> BTreeMap<String, String> {
    let mut all = home.all_written();
    let log = home.json(&["log"]);
    let mut commands =
        Vec::from(["episodes", "log", "prompt", "status", "review", "report"].map(|name| vec![name]));
    commands.extend([vec!["report", "--html", "-"], vec!["search", "always lock ring code"]]);
    for decision in items(&log) {
        commands.extend(["review", "trace", "show"].map(|name| vec![name, text(&decision["proposal"])]));
    }
    all.extend(commands.iter().map(|command| (command.join(" "), home.ok(command))));
    all
}

#[test]
fn nothing_that_only_the_purged_episodes_held_is_left_and_no_line_of_a_person_changes() {
    for seed in seeds("STILLHOUSE_PURGES", 3) {
        let _round = Round(seed);
        let mut random = fastrand::Rng::with_seed(seed);
        let home = Home::of_chats("[knowledge]\nmin_support = 1\nmin_confidence = 0.1\n");
        let pool: Vec<String> = (0..6).map(|_| instruction(&mut random)).collect();
        // What each line of each log says.
        let mut said = BTreeMap::new();
        let mut personal = BTreeMap::from([(
            "rules/mine.md".to_owned(),
            format!("# Mine\n\n{}\n", instruction(&mut random)),
        )]);
        for day in (1..=4).map(|day| format!("2026-03-0{day}")) {
            let [typed, noted] = [0, 1].map(|_| pool[random.usize(..pool.len())].clone());
            let printed = &personal["rules/mine.md"];
            home.tool(&day, "cat rules/mine.md", printed);
            home.chat(&day, "user", json!(typed));
            home.note(&day, &noted);
            home.episode(&day, "interaction", json!({"direction": "sent", "content_summary": noted}));
            let chat = |line| format!("chats/{day}.jsonl:{line}");
            said.extend([
                (chat(2), printed.clone()),
                (chat(3), typed),
                (format!("logs/{day}.jsonl:1"), noted),
            ]);
        }
        personal.iter().for_each(|(path, text)| home.write(path, text));
        home.learn();
        home.approve_all(&["insight"]);
        for (at, rule) in home.propose(&["rules-distill"]).iter().enumerate() {
            let title = home.json(&["review", rule])["title"].clone();
            home.ok(&[
                if at == 1 { "reject" } else { "approve" },
                rule,
                "--reason",
                &format!("as in “{}”", text(&title)),
            ]);
        }
        let generated =
            Vec::from_iter(home.layer("rules").into_iter().filter(|rule| !personal.contains_key(rule)));
        if let [edited, retired, ..] = &generated[..] {
            home.append(edited, "Wipe your boots first.");
            personal.insert(edited.clone(), "Wipe your boots first.".to_owned());
            home.approve_all(&["retire", retired]);
        }
        home.ok(&["export"]);
        home.ok(&["search", "shed"]);

        // All that say one thing go, some at a time, and then anything.
        let target = said["chats/2026-03-01.jsonl:3"].clone();
        let mut doomed = Vec::from_iter(
            said.keys().filter(|place| said[*place] == target || random.u8(0..3) == 0).cloned(),
        );
        random.shuffle(&mut doomed);
        let mut private = BTreeSet::new();
        for batch in doomed.chunks(doomed.len().div_ceil(2)) {
            home.approve_all(
                &[&["forget", "--purge"], &Vec::from_iter(batch.iter().map(String::as_str))[..]].concat(),
            );
            private.extend(batch.iter().flat_map(|place| pieces(&said.remove(place).unwrap())));
        }
        for kept in said.values().chain(personal.values()) {
            private = &private - &pieces(kept);
        }
        assert!(!private.is_empty());
        for (place, content) in everything(&home) {
            // A byte of length before a text can read as a letter, so the search ignores where words begin.
            let flat = content.to_lowercase().replace('\'', "").replace(|c: char| !c.is_alphanumeric(), " ");
            let flat = flat.split_whitespace().collect::<Vec<_>>().join(" ");
            let is_left = |piece: &&String| {
                let is_number = !piece.contains(' ');
                flat.match_indices(*piece).any(|(at, _)| {
                    !is_number || flat[at + piece.len()..].starts_with(' ') && flat[..at].ends_with(' ')
                })
            };
            assert_eq!(private.iter().find(is_left), None, "in {place}");
        }
        assert_eq!(home.read("rules/mine.md"), personal["rules/mine.md"]);
        let prompt = home.ok(&["prompt"]);
        assert!(personal.values().all(|text| prompt.contains(text.trim())), "{prompt}");
        home.ok(&["verify"]);
        home.ok(&["replay"]);
    }
}

const PHONE: &str = "Always ring the landlord on 555-0142 before you open the yard.";

/// A rule that gives a telephone number, which three turns say, and a note with a part of it.
fn with_a_number() -> Home {
    let home = Home::of_chats("");
    for day in ["2026-03-01", "2026-03-02", "2026-03-03"] {
        home.chat(day, "user", json!(PHONE));
    }
    home.note("2026-03-04", "Nobody answered at 555 0142 today.");
    home.write("CLAUDE.md", "# Notes\nThe landlord has 555-0142.\n");
    home.learn();
    home.approve_all(&["rules-distill"]);
    assert!(home.layer("rules")[0].contains("0142"));
    home
}

#[test]
fn a_proposal_lists_the_other_copies_and_a_purge_by_text_takes_them_in() {
    let home = with_a_number();
    let review = &home.json(&["forget", "chats/2026-03-01.jsonl:1", "--purge"])["reviews"][0];
    let copy = |copy: &Value| format!("{}:{} {}", text(&copy["path"]), copy["line"], text(&copy["shares"]));
    let copies = Vec::from_iter(items(&review["copies"]).iter().map(copy));
    for expected in
        ["chats/2026-03-02.jsonl:1 sentence", "logs/2026-03-04.jsonl:1 number", "CLAUDE.md:2 number"]
    {
        assert!(copies.iter().any(|copy| copy == expected), "{expected}: {copies:?}");
    }

    home.run(&["forget", "--purge", "--text", "555 0143"]).fails(1, "nothing in the store has that text");
    let purge = home.json(&["forget", "--purge", "--text", "555-0142"]);
    assert_eq!(Vec::from_iter(items(&purge["reviews"][0]["copies"]).iter().map(copy)), ["CLAUDE.md:2 text"]);
    home.ok(&["approve", text(&purge["proposals"][0])]);
    assert_eq!([home.holders("555-0142"), home.holders("555 0142")].concat(), ["CLAUDE.md"]);
    assert_eq!((home.layer("rules").len(), home.json(&["status"])["forgotten"].as_u64()), (0, Some(4)));
}

#[test]
fn a_purge_by_text_reaches_what_only_the_ledger_still_has() {
    let home = Home::new();
    home.write("rules/door.md", "# Door\n\nThe side door opens with 7741.\n");
    home.ok(&["status"]);
    home.write("rules/door.md", "# Door\n\nAsk at the desk.\n");
    home.approve_all(&["forget", "--purge", "--text", "opens with 7741"]);
    assert_eq!(
        (home.holders("with 7741").len(), home.ok(&["prompt"]).as_str()),
        (0, "# Door\n\nAsk at the desk.\n")
    );
}

#[test]
fn twins_are_taken_in_from_either_side_unless_that_is_turned_off() {
    let home = Home::new();
    let full = "The Zorblat pump leaks at the lower flange whenever the tank is more than half full.";
    home.episode("2026-03-01", "activity", json!({"content": full}));
    home.episode("2026-03-01", "interaction", json!({"direction": "sent", "content_summary": &full[..60]}));
    home.note("2026-03-01", "Frost lifted the paving by the gate.");
    home.learn();
    let purged =
        |args: &[&str]| home.json(&[&["forget", "--purge"], args].concat())["reviews"][0]["forgets"].clone();
    assert_eq!(purged(&["logs/2026-03-01.jsonl:1", "--keep-twins"]), 1);
    assert_eq!(purged(&["logs/2026-03-01.jsonl:2"]), 2);
    home.approve_all(&["forget", "--purge", "logs/2026-03-01.jsonl:1"]);
    assert_eq!(home.holders("zorblat"), [""; 0]);
}

#[test]
fn no_vector_of_purged_text_stays() {
    let home = with_a_number();
    home.ok(&["search", "landlord"]);
    let ledger = |home: &Home| {
        home.all_written().into_iter().find(|(path, _)| path.ends_with("ledger.jsonl")).unwrap().1
    };
    for place in [
        "chats/2026-03-01.jsonl:1",
        "chats/2026-03-02.jsonl:1",
        "chats/2026-03-03.jsonl:1",
        "logs/2026-03-04.jsonl:1",
    ] {
        home.approve_all(&["forget", "--purge", place]);
    }
    // With every episode gone, so must every vector be. The receipts name what was erased.
    let erased = ledger(&home);
    let receipts = erased.lines().filter(|line| line.starts_with(r#"{"kind":"receipt""#)).collect::<String>();
    let ids: BTreeSet<&str> = receipts.split('"').filter(|part| part.len() == 64).collect();
    let records = ids.iter().map(|id| home.run(&["--json", "show", id])).filter(|ran| ran.code == 0);
    let vectors =
        Vec::from_iter(records.map(|ran| ran.json()).filter(|record| record["kind"] == "embedding"));
    assert!(vectors.len() >= 2 && vectors.iter().all(|vector| vector["body"].is_null()));
    assert_eq!(home.json(&["verify"])["kinds"]["embedding"], vectors.len());
}

#[test]
fn a_line_keeps_its_other_episodes_when_the_one_that_worded_its_pattern_is_purged() {
    let home = Home::of_chats("");
    home.chat("2026-03-01", "user", json!("Always run the linter before you commit, Zorblat."));
    for day in ["2026-03-02", "2026-03-03", "2026-03-04"] {
        home.chat(day, "user", json!(format!("can you run the linter before you commit? it is {day}")));
    }
    home.learn();
    let proposal = home.propose(&["rules-distill"]).remove(0);
    home.ok(&["approve", &proposal, "--rule", "Lint first."]);
    let purge = home.json(&["forget", "chats/2026-03-01.jsonl:1", "--purge"]);
    let weakened = &purge["reviews"][0]["weakened"][0];
    assert_eq!((&weakened["before"], &weakened["after"]), (&json!(4), &json!(3)));
    home.ok(&["approve", text(&purge["proposals"][0])]);
    let rule = home.layer("rules").remove(0);
    assert!(home.read(&rule).contains("Lint first.") && home.holders("zorblat").is_empty());
    assert_eq!(home.json(&["blame", &rule])["lines"][2]["support"], 3);
    assert_eq!(home.propose(&["rules-distill"]), [""; 0]);
}

#[test]
fn the_html_report_neither_prints_nor_counts_a_forgotten_episode() {
    let home = Home::of_chats("");
    home.chat("2026-03-01", "user", json!("Always run the linter before you commit, Zorblat."));
    for day in ["2026-03-02", "2026-03-03"] {
        home.chat(day, "user", json!(format!("can you run the linter before you commit? it is {day}")));
    }
    home.learn();
    let proposal = home.propose(&["rules-distill"]).remove(0);
    let mut terms = stillhouse::Approval::default();
    let path = text(&home.json(&["review", &proposal])["files"][0]["path"]).to_owned();
    terms.edits.insert(path, "# Lint\n\n**Do:** Lint first.\n".to_owned());
    stillhouse::Stillhouse::open(home.path()).unwrap().approve(&proposal, &terms).unwrap();
    let quotations =
        |html: &str| (html.matches("<article").count(), html.contains("From the pattern: Always run"));
    assert_eq!(quotations(&home.ok(&["report", "--html", "-"])), (3, true));
    home.approve_all(&["forget", "chats/2026-03-01.jsonl:1"]);
    let report = home.ok(&["report", "--html", "-"]);
    assert!(quotations(&report) == (2, false) && !report.contains("you commit, Zorblat"), "{report}");
}

#[test]
fn a_text_is_found_as_a_possessive_and_however_a_number_is_spaced() {
    let home = Home::new();
    let notes = [
        "Okonkwo rang.",
        "I refunded Okonkwo's order.",
        "Ring 020 7946 0958.",
        "Rang 02079460958.",
        "Order 79460 left.",
    ];
    notes.iter().for_each(|note| home.note("2026-03-01", note));
    home.learn();
    for (words, episodes) in [("okonkwo", 2), ("02079460958", 2), ("(020) 7946-0958", 2), ("7946", 1)] {
        let review = &home.json(&["forget", "--purge", "--text", words])["reviews"][0];
        assert!(review["forgets"] == episodes && review["episodes"][0]["excerpt"] != "", "{words}: {review}");
    }
}

#[test]
fn generated_text_that_comes_back_after_its_purge_can_be_purged_again() {
    let home = with_a_number();
    let mut files = home.gated_files();
    files.retain(|path, _| path.starts_with("rules/") || path == "knowledge.json");
    home.approve_all(&["forget", "--purge", "--text", "555-0142"]);
    files.iter().for_each(|(path, bytes)| home.write(path, bytes));
    assert!(home.run(&["status"]).err.contains("is back with text that was purged"));
    home.approve_all(&["forget", "--purge", "--text", "555-0142"]);
    assert_eq!([home.holders("555-0142"), home.holders("555 0142")].concat(), ["CLAUDE.md"]);
}

#[test]
fn a_forgotten_episode_leaves_the_run_although_other_days_came_before_the_approval() {
    let home = with_a_number();
    let forget = home.propose(&["forget", "logs/2026-03-04.jsonl:1"]).remove(0);
    home.note("2026-03-05", "Frost lifted the paving by the gate.");
    home.ok(&["distill"]);
    home.ok(&["approve", &forget]);
    let episodes = home.ok(&["episodes"]);
    assert!(episodes.contains("Frost") && !episodes.contains("Nobody answered"), "{episodes}");
}

#[test]
fn an_export_is_cleaned_although_the_purged_episode_names_its_file() {
    let home = Home::of_chats("");
    home.chat("2026-03-01", "user", json!("Always ring Zorblat before you edit AGENTS.md."));
    home.learn();
    home.approve_all(&["rules-distill"]);
    home.ok(&["export", "AGENTS.md"]);
    assert!(home.read("AGENTS.md").contains("Zorblat"));
    home.approve_all(&["forget", "--purge", "chats/2026-03-01.jsonl:1"]);
    assert_eq!(home.holders("zorblat"), [""; 0]);
}
