//! Whether a rule has worked, and where a hand-written one came from.

use serde_json::{Value, json};

use crate::harness::{Home, items, text};
use crate::mailbox::answering;

const TASKS: [&str; 4] = [
    "Add a column for the firing date.",
    "The order page shows each mug twice, have a look.",
    "Write an importer for the supplier's price list.",
    "Rename the shelf view to stock view.",
];

/// A conversation on each of `days` of March, with a task and then whatever `said` gives for that day.
fn converse(home: &Home, days: std::ops::RangeInclusive<usize>, said: impl Fn(usize) -> Vec<&'static str>) {
    for day in days {
        let date = format!("2026-03-{day:02}");
        home.chat(&date, "user", json!(format!("{} ({day})", TASKS[day % TASKS.len()])));
        for words in said(day) {
            home.chat(&date, "assistant", json!("Done."));
            home.chat(&date, "user", json!(words));
        }
    }
}

#[track_caller]
fn rule<'a>(audit: &'a Value, words: &str) -> &'a Value {
    items(&audit["rules"]).iter().find(|rule| text(&rule["text"]).contains(words)).expect(words)
}

fn counts(rule: &Value) -> Value {
    json!([rule["since"], rule["before"], rule["after"], rule["verdict"]])
}

const RULES: &str = "# Studio\n\n- Always install packages with pnpm, never with npm.\n\
    - Never put emojis in commit messages.\n- Keep database migrations reversible.\n";

fn planted() -> Home {
    let home = Home::of_chats("");
    converse(&home, 1..=24, |day| match day {
        2 => vec!["no, use pnpm here, not npm", "please drop the emoji from that commit message"],
        4 => vec!["you ran npm install again, we use pnpm"],
        6 => vec!["stop using npm for packages", "no emojis in commit messages please"],
        8 => vec!["install it with pnpm instead of npm", "update the changelog with every release"],
        14 => vec!["there is an emoji in the commit message again"],
        17 => vec!["did you update the changelog?"],
        20 => vec!["I told you, commit messages without emojis"],
        _ => vec![],
    });
    home.commit("AGENTS.md", RULES, "2026-03-10T12:00:00Z");
    home.commit(
        "AGENTS.md",
        &format!("{RULES}- Update the changelog for each release.\n"),
        "2026-03-23T12:00:00Z",
    );
    home.ok(&["ingest"]);
    home
}

#[test]
fn four_histories_get_the_four_verdicts_and_the_broken_rule_comes_first() {
    let home = planted();
    let audit = home.json(&["audit"]);
    assert_eq!(
        ["emojis", "pnpm", "reversible", "changelog"].map(|words| counts(rule(&audit, words))),
        [
            json!(["2026-03-10", 2, 2, "still-corrected"]),
            json!(["2026-03-10", 4, 0, "holds"]),
            json!(["2026-03-10", 0, 0, "no-evidence"]),
            json!(["2026-03-23", 2, 0, "too-early"]),
        ]
    );
    let first = &audit["rules"][0];
    assert_eq!(
        json!([first["line"], first["before_per_100"], first["after_per_100"], first["tokens"]]),
        json!([4, 20.0, 14.3, 10])
    );
    assert_eq!(first["quotations"][0]["quote"], "I told you, commit messages without emojis");
    let shown = home.ok(&["audit"]);
    assert!(
        ["no proof", "no reason to retire", "reword AGENTS.md:4"].iter().all(|words| shown.contains(words)),
        "{shown}"
    );

    // A line that is moved or indented keeps its date, and one that is not committed has none.
    home.write(
        "AGENTS.md",
        "# Studio\n\n  - Never put emojis in commit messages.\n- Use pnpm and not npm.\n",
    );
    let audit = home.json(&["audit", "AGENTS.md"]);
    assert_eq!(rule(&audit, "emojis")["since"], "2026-03-10");
    assert_eq!(counts(rule(&audit, "pnpm")), json!([null, 0, 4, "still-corrected"]));
    home.run(&["audit", "NOTES.md"]).fails(1, "NOTES.md is not a file");
}

#[test]
fn git_dates_a_line_and_never_moves_the_root() {
    let home = planted();
    let without = Home::of_chats("");
    crate::harness::files_under(&home.file("chats"))
        .iter()
        .for_each(|(name, bytes)| without.write(&format!("chats/{name}"), bytes));
    assert_eq!(home.json(&["distill"])["root"], without.json(&["distill"])["root"]);
}

#[test]
fn a_written_line_is_traced_to_earlier_turns_that_do_not_quote_it() {
    let home = planted();
    let line = "Never put emojis in commit messages.";
    home.chat("2026-03-03", "user", json!(format!("AGENTS.md says: {line}")));
    home.tool("2026-03-03", "cat AGENTS.md", line);
    home.chat("2026-03-03", "assistant", json!(line));
    home.ok(&["ingest"]);
    let sources = |place: &str| {
        let trace = home.json(&["trace", place]);
        assert!(items(&trace["episodes"]).iter().all(|source| source["link"] == "inferred"));
        Vec::from_iter(items(&trace["episodes"]).iter().map(|source| text(&source["ts"])[8..10].to_owned()))
    };
    assert_eq!(sources("AGENTS.md:4"), ["06", "02"]);
    assert_eq!(sources("AGENTS.md:5"), [""; 0]);
    home.write("CLAUDE.md", format!("{line}\n\n"));
    assert!(sources("CLAUDE.md:1").contains(&"20".to_owned()));
    home.run(&["trace", "CLAUDE.md:2"]).fails(1, "has no words");
    home.run(&["trace", "CLAUDE.md:3"]).fails(1, "past the end");
    assert!(home.without_runtime().run(&["trace", "AGENTS.md:3"]).out.contains("pnpm"));
}

#[test]
fn an_approved_rule_that_is_said_again_is_no_echo_but_a_correction() {
    let home = Home::of_chats("");
    const RULE: &str = "Never edit a migration after it has been applied.";
    converse(&home, 1..=3, |day| if day == 1 { vec![] } else { vec![RULE] });
    home.approve_all(&["learn"]);
    assert_eq!(home.json(&["audit"])["rules"][0]["verdict"], "too-early");
    converse(&home, 4..=6, |day| if day == 4 { vec![] } else { vec![RULE] });
    let learned = home.json(&["learn"]);
    assert_eq!(learned["proposals"], json!([]));
    assert_eq!(counts(&learned["still_corrected"][0]), json!(["2026-03-03", 2, 2, "still-corrected"]));
    assert!(!home.ok(&["why", "chats/2026-03-05.jsonl:3"]).contains("echo"));
}

#[test]
fn requests_made_before_an_approval_and_read_after_it_are_not_held_against_the_rule() {
    let home = Home::of_chats("");
    converse(&home, 1..=1, |_| vec![]);
    home.ok(&["ingest"]);
    converse(&home, 2..=3, |_| vec!["squash your commits before you merge"]);
    home.approve_all(&["add-rule", "Squash commits before merging."]);
    home.ok(&["ingest"]);
    let audit = home.json(&["audit"]);
    let only = &audit["rules"][0];
    assert_eq!(json!([only["dated_by"], only["before"], only["after"]]), json!(["approval", 2, 0]));
}

#[test]
fn another_thing_on_the_same_occasion_a_reversal_and_talk_about_a_description_are_no_requests() {
    let home = Home::of_chats("");
    converse(&home, 1..=3, |_| {
        vec![
            "always run the linter before you commit",
            "from now on indent with spaces, not tabs",
            "is the kiln scheduler slow?",
        ]
    });
    home.write(
        "AGENTS.md",
        "- Always run the tests before you commit.\n- Indent with tabs, not spaces.\n- `kiln/scheduler.rs` is the kiln scheduler.\n",
    );
    home.ok(&["ingest"]);
    assert!(items(&home.json(&["audit"])["rules"]).iter().all(|rule| rule["verdict"] == "no-evidence"));
    assert_eq!(home.propose(&["learn"]).len(), 2);
}

fn pairs(audit: &Value, kind: &str) -> Vec<Value> {
    items(&audit[kind]).iter().map(|pair| json!([pair["first"]["line"], pair["second"]["line"]])).collect()
}

const TANGLED: &str = "- Run the tests before every commit.\n- Run the linter before every commit.\n\
    - Always run the tests before you commit.\n- Always squash commits before merging.\n- Never squash commits.\n\
    - Use npm for installs.\n- Use pnpm for installs.\n- Keep lines under 100 characters.\n- Keep lines under 80 characters.\n";

#[test]
fn duplicates_and_contradictions_are_found_and_a_copy_for_another_agent_is_neither() {
    let home = Home::new();
    home.write("AGENTS.md", TANGLED);
    home.write("CLAUDE.md", TANGLED);
    let audit = home.json(&["audit", "AGENTS.md"]);
    assert_eq!(pairs(&audit, "duplicates"), [json!([1, 3])]);
    assert_eq!(pairs(&audit, "contradictions"), [json!([4, 5]), json!([6, 7]), json!([8, 9])]);
}

#[test]
fn a_chat_model_chooses_among_the_matches_and_learn_remembers_what_it_said() {
    let home = planted();
    home.write("CLAUDE.md", TANGLED);
    let settings = home.read("stillhouse.toml");
    home.write("stillhouse.toml", format!("{settings}[chat]\napi = \"files\"\n"));
    assert_eq!(rule(&home.json(&["audit"]), "emojis")["confirmed"], false);
    let (audit, asked) = answering(&home, &["audit"], |request| match request.task.as_str() {
        "asked" => json!({"asking": [request.numbers("I told you")[0], 999]}),
        _ => json!({"same": [], "conflict": request.numbers("Never squash")}),
    });
    let emojis = rule(&audit, "emojis");
    assert_eq!(json!([emojis["before"], emojis["after"], emojis["confirmed"]]), json!([0, 1, true]));
    assert_eq!((asked.len(), &audit["chat"]["dropped_claims"]), (2, &json!(1)));
    assert_eq!((pairs(&audit, "duplicates"), pairs(&audit, "contradictions")), (vec![], vec![json!([4, 5])]));
    home.write("stillhouse.toml", settings);
    assert_eq!(home.json(&["learn"])["still_corrected"], json!([]));
}

#[test]
fn uptake_counts_the_agents_own_words_on_each_side_of_a_skills_date() {
    let home = Home::new();
    let skill = |advice: &str| format!("# Skill\n\n## Solution\n{advice}\n");
    home.write("skills/lanterns-20260310.md", skill("Trim the lantern wick before dusk."));
    home.write("skills/wicks-20260310.md", skill("Trim each lantern wick well before dusk."));
    home.write("skills/ropes-20260310.md", skill("Coil wet mooring ropes loosely."));
    home.write("skills/tides-20260310.md", skill("Read the printed tide table aloud."));
    for day in 1..=20 {
        let date = format!("2026-03-{day:02}");
        (0..9).for_each(|boat| home.note(&date, &format!("Boat {boat} came in.")));
        home.note(&date, "I checked the printed tide table.");
        home.note(
            &date,
            if day > 10 { "I chose to trim the lantern wick early." } else { "The lamp smoked." },
        );
    }
    home.ok(&["ingest"]);
    let audit = home.json(&["audit"]);
    let skill = |name: &str| {
        items(&audit["skills"]).iter().find(|skill| text(&skill["path"]).contains(name)).unwrap()
    };
    assert_eq!(
        ["lanterns", "tides", "ropes"].map(|name| text(&skill(name)["uptake"]["state"])),
        ["taken-up", "already-used", "not-taken-up"]
    );
    assert_eq!(
        [&skill("lanterns")["overlaps"], &skill("ropes")["overlaps"]],
        [&json!(["skills/wicks-20260310.md"]), &json!([])]
    );
    let line = &home.json(&["impact", "skills/lanterns-20260310.md"])["uptake"][0];
    assert_eq!(
        json!([
            line["before"],
            line["episodes_before"],
            line["after"],
            line["episodes_after"],
            line["risen"][0]["after"]
        ]),
        json!([0, 110, 10, 110, 10])
    );
    // All that is like the skill is later than it.
    assert_eq!(home.json(&["trace", "skills/lanterns-20260310.md"])["episodes"], json!([]));
}
