//! The daily routine, and changing the rules that are in force.

use serde_json::{Value, json};

use crate::harness::{Home, finish, items, text};
use crate::mailbox::{self, Request, answering};

const SAID: [&str; 3] = [
    "Never edit a migration after it has been applied.",
    "Always write the changelog in British English.",
    "Never push straight to the release branch.",
];

/// Three instructions of the operator's, and a note of the agent's that recurs.
pub fn instructed() -> Home {
    let home = Home::of_chats("");
    for day in ["2026-03-01", "2026-03-02", "2026-03-03"] {
        home.chat(day, "user", json!(format!("Have a look at the orders of {day}.")));
        home.note(day, "Descale the espresso machine before the morning rush.");
    }
    for (said, day) in SAID.iter().zip(1..) {
        home.chat(&format!("2026-03-0{day}"), "user", json!(said));
    }
    home
}

fn statements(home: &Home) -> Vec<String> {
    let mut all: Vec<String> = home.knowledge().iter().map(|row| text(&row["pattern"]).to_owned()).collect();
    all.sort();
    all
}

#[test]
fn one_decision_is_enough_for_a_rule_and_the_order_of_decisions_does_not_matter() {
    let (forward, backward) = (instructed(), instructed());
    let proposals = forward.propose(&["learn"]);
    let titles: Vec<Value> =
        proposals.iter().map(|id| forward.json(&["review", id])["title"].clone()).collect();
    assert!(titles[..3].iter().all(|title| text(title).starts_with("Rule: ")), "{titles:?}");
    assert_eq!(titles[3], "Knowledge: 1 new pattern");
    assert!(forward.layer("rules").is_empty() && forward.knowledge().is_empty());

    forward.ok(&["approve", &proposals[0]]);
    assert_eq!(statements(&forward).len(), 1);
    let trace = forward.json(&["trace", &forward.layer("rules")[0]]);
    assert!(trace["episodes"][0]["link"] == "recorded" && items(&trace["steps"][1]["decisions"]).len() == 1);
    assert_eq!(forward.propose(&["rules-distill"]), proposals[1..3]);
    proposals[1..].iter().for_each(|id| _ = forward.ok(&["approve", id]));
    backward.propose(&["learn"]).iter().rev().for_each(|id| _ = backward.ok(&["approve", id]));
    assert_eq!(
        (statements(&forward), forward.layer("rules")),
        (statements(&backward), backward.layer("rules"))
    );
    for home in [forward, backward] {
        assert_eq!([home.propose(&["learn"]), home.propose(&["distill"])], [[""; 0]; 2]);
        assert_eq!(home.json(&["verify"])["edited_by_hand"], json!([]));
    }
}

#[test]
fn a_rule_that_a_chat_model_words_brings_its_patterns_and_the_rest_need_no_further_call() {
    let home = mailbox::told(&SAID[..2]);
    let answer = |request: &Request| match request.task.as_str() {
        "turns" => request
            .finding(&[("Never edit a migration", "rule", SAID[0]), ("in British English", "rule", SAID[1])]),
        _ => {
            let group = |said: &str| json!({"cites": request.numbers(said), "verdict": "new", "do": said});
            json!({"groups": [group(SAID[0]), group(SAID[1])]})
        }
    };
    let (learned, asked) = answering(&home, &["learn"], answer);
    assert_eq!((asked.len(), items(&learned["proposals"]).len()), (2, 2), "{learned}");
    home.ok(&["approve", text(&learned["proposals"][1])]);
    assert_eq!((home.knowledge().len(), home.layer("rules").len()), (1, 1));
    let again = home.json(&["learn"]);
    assert_eq!([&again["proposals"], &again["requests"]], [&json!([learned["proposals"][0]]), &json!([])]);
}

#[test]
fn a_purge_leaves_nothing_of_a_revised_agents_md_in_the_store() {
    let home = instructed();
    home.approve_all(&["learn"]);
    home.write("AGENTS.md", "- Mind the release notes.\n- Stay off the quarry road.\n");
    home.ok(&["export"]);
    let revised = home.approve_all(&["reword", "AGENTS.md:2", "Sweep the floor."]);
    home.note("2026-03-04", "Stay off the quarry road.");
    home.ok(&["learn"]);
    home.approve_all(&["forget", "--text", "quarry road", "--purge"]);
    home.approve_all(&["forget", "--text", "straight to the release branch", "--purge"]);
    assert_eq!([home.holders("straight to the"), home.holders("quarry")], [[""; 0]; 2]);
    home.run(&["revert", &revised[0]]).fails(1, "a purge has struck");
    home.approve_all(&["retire", "AGENTS.md:2"]);
    assert!(home.read("AGENTS.md").starts_with("- Mind the release notes.\n\n<!-- stillhouse:begin"));
    home.ok(&["verify"]);
}

#[test]
fn knowledge_goes_stale_by_row() {
    let home = instructed();
    let proposals = home.propose(&["learn"]);
    home.write("knowledge.json", "[\"Another tool wrote this.\"]");
    home.ok(&["approve", &proposals[3]]);
    // This brings in the very rows that the waiting rules have.
    home.approve_all(&["distill"]);
    home.ok(&["approve", &proposals[0]]);
    assert_eq!(home.knowledge().len(), 5);

    let row = home.json(&["review", &proposals[1]])["patterns"][0]["text"].clone();
    let edited = home.read("knowledge.json").replace(text(&row), "Mind the gap.");
    home.write("knowledge.json", &edited);
    home.run(&["approve", &proposals[1]]).fails(1, "is stale: the row");
    assert_eq!(home.read("knowledge.json"), edited);
    home.ok(&["approve", &proposals[2]]);
}

#[test]
fn what_is_rejected_or_written_by_hand_is_not_proposed() {
    let home = instructed();
    home.write("CLAUDE.md", "- Do not edit migrations that have been applied.\n");
    let learned = home.json(&["learn"]);
    assert!(text(&learned["set_aside"][0]["text"]).contains("written at CLAUDE.md:1"));
    assert_eq!(items(&learned["proposals"]).len(), 3);
    home.ok(&["reject", text(&learned["proposals"][0])]);
    assert_eq!(json!(home.propose(&["learn"])), json!(items(&learned["proposals"])[1..]));
    home.learn();
    assert_eq!(home.approve_all(&["rules-distill"]).len(), 1);
}

#[test]
fn quietly_it_says_one_line_when_something_waits_and_never_runs_twice() {
    let home = instructed();
    home.append("logs/2026-03-01.jsonl", "broken");
    std::fs::create_dir(home.file(".stillhouse")).unwrap();
    let running = std::fs::File::create(home.file(".stillhouse/learn.lock")).unwrap();
    running.lock().unwrap();
    let quiet = || {
        let ran = home.run(&["learn", "--quiet"]);
        assert_eq!((ran.code, ran.err.as_str()), (0, ""));
        ran.out
    };
    assert_eq!((quiet(), &home.json(&["status"])["episodes"]), (String::new(), &json!(0)));
    running.unlock().unwrap();
    let said = quiet();
    assert!(said.lines().count() == 1 && said.contains("4 proposals"), "{said}");
    assert_eq!(home.json(&["log"]), json!([]));
    home.approve_all(&["review"]);
    assert_eq!(quiet(), "");
}

#[test]
fn exports_that_are_behind_are_named_and_refreshed_where_they_are() {
    let home = instructed();
    let proposals = home.propose(&["learn"]);
    home.ok(&["approve", &proposals[0]]);
    home.ok(&["export", "docs/CLAUDE.md", "GONE.md"]);
    home.write("GONE.md", "Only mine.\n");
    assert_eq!(home.json(&["learn"])["outdated_exports"], json!([]));
    home.ok(&["approve", &proposals[1]]);
    assert_eq!(home.json(&["learn"])["outdated_exports"], json!(["docs/CLAUDE.md"]));
    assert_eq!(home.json(&["export", "--refresh"])["written"], json!(["docs/CLAUDE.md"]));
    assert_eq!(items(&home.json(&["audit", "docs/CLAUDE.md"])["rules"]).len(), 2);
}

#[test]
fn commands_find_the_home_from_a_subfolder_and_init_does_not() {
    let home = instructed();
    home.write("app/logs/server.log", "listening\n");
    let inside = |args: &[&str]| {
        finish(home.command(&[&["--json"], args].concat()).current_dir(home.file("app"))).json()
    };
    assert_eq!(inside(&["ingest"])["episodes"], 9);
    assert!(!home.file("app/.stillhouse").exists());
    inside(&["init"]);
    assert_eq!(inside(&["status"])["episodes"], 0);
}

#[test]
fn a_rule_in_the_operators_words_is_linked_to_the_turns_that_they_name() {
    let home = instructed();
    home.chat("2026-03-03", "assistant", json!("I will push to the release branch."));
    home.ok(&["distill"]);
    let speakers = |flags: &[&str]| {
        let hits = home.json(&[&["search", "push release branch", "--kind", "episode"], flags].concat());
        Vec::from_iter(items(&hits).iter().map(|hit| (text(&hit["speaker"]).to_owned(), hit["id"].clone())))
    };
    let [(speaker, turn)] = &speakers(&["--speaker", "operator"])[..] else { panic!() };
    assert!(
        speaker == "operator" && speakers(&[]).len() == 2 && speakers(&["--speaker", "own"])[0].0 == "own"
    );

    let proposals =
        home.propose(&["add-rule", "Open a pull request\nfor every release.", "--from", text(turn)]);
    assert!(home.layer("rules").is_empty());
    home.ok(&["approve", &proposals[0]]);
    let file = home.layer("rules").remove(0);
    assert!(home.read(&file).ends_with("**Do:** Open a pull request for every release.\n"));
    let source = &home.json(&["trace", &file])["episodes"][0];
    assert_eq!(json!([source["id"], source["link"], source["quote"]]), json!([turn, "recorded", SAID[2]]));
    assert_eq!(home.json(&["impact", text(turn)])["lines"][0]["path"], json!(file));
    assert_eq!(home.json(&["forget", text(turn)])["reviews"][0]["weakened"][0]["path"], json!(file));
    assert_eq!(items(&home.json(&["learn"])["set_aside"]).len(), 1);

    let again = home.run(&["add-rule", "Open a pull request for each release."]);
    assert!(again.code == 0 && again.err.contains(&format!("{file}:3 says much the same")), "{again:?}");
    home.run(&["add-rule", " "]).fails(1, "empty");
    home.run(&["add-rule", "Log in with the password c0rrect-h0rse."]).fails(1, "credential");
    home.run(&["add-rule", "Be brief.", "--from", &file]).fails(1, "is not an episode");

    home.approve_all(&["forget", text(turn), "--purge"]);
    assert!(
        home.holders("straight to the release").is_empty()
            && home.json(&["trace", &file])["episodes"] == json!([])
    );
    home.ok(&["verify"]);
}

#[test]
fn rewording_merging_and_retiring_pass_the_gate_and_show_the_prompts_size() {
    let home = instructed();
    home.approve_all(&["learn"]);
    let own = "# Mine\r\n\r\n1. **Glazes:** weigh each batch\r\n   twice.\r\n2. Label the jars.\r\n\r\nSweep up.\r\n\r\nLock up.\r\n";
    home.write("AGENTS.md", own);
    let growth = |args: &[&str]| {
        let before = home.gated_files();
        let review = home.json(args)["reviews"][0].clone();
        assert_eq!(home.gated_files(), before);
        home.ok(&["approve", text(&review["id"])]);
        review["prompt_tokens_after"].as_i64().unwrap() - review["prompt_tokens_before"].as_i64().unwrap()
    };
    assert!(growth(&["reword", "AGENTS.md:4", "weigh every batch of glaze on two different scales."]) > 0);
    assert!(growth(&["retire", "AGENTS.md:6"]) < 0);
    let revised = "# Mine\r\n\r\n1. **Glazes:** weigh every batch of glaze on two different scales.\r\n2. Label the jars.\r\n\r\nLock up.\r\n";
    assert_eq!(home.read("AGENTS.md"), revised);
    home.approve_all(&["revert", text(&home.json(&["log"])[0]["id"])]);
    assert!(home.read("AGENTS.md").contains("Sweep up."));

    let reworded = home.json(&["audit", "AGENTS.md"])["rules"].clone();
    assert_eq!(items(&reworded).iter().filter(|rule| rule["dated_by"] == "approval").count(), 1);

    let waiting = ["AGENTS.md:4", "AGENTS.md:8"].map(|line| home.propose(&["retire", line]).remove(0));
    home.write(
        "AGENTS.md",
        home.read("AGENTS.md").replace("# Mine", "# Mine\r\n").replace("Lock up", "Lock in"),
    );
    home.ok(&["approve", &waiting[0]]);
    home.run(&["approve", &waiting[1]]).fails(1, "AGENTS.md has changed at that place");
    assert!(!home.read("AGENTS.md").contains("jars"));
    home.run(&["retire", "AGENTS.md:1"]).fails(1, "is a heading");
    home.run(&["merge", "AGENTS.md:4", "AGENTS.md:4"]).fails(1, "different rules");

    let rules = home.layer("rules");
    assert!(growth(&["merge", &rules[1], &rules[2], "--text", "Leave what has shipped alone."]) < 0);
    assert_eq!(home.layer("rules"), rules[..2]);
    assert_eq!(
        home.read(&rules[1]),
        "# Leave what has shipped alone\n\n**Do:** Leave what has shipped alone.\n"
    );
    assert_eq!(items(&home.json(&["trace", &format!("{}:3", rules[1])])["episodes"]).len(), 2);
    assert_eq!(home.propose(&["learn"]), [""; 0]);
    home.ok(&["verify"]);
}

#[test]
fn a_revision_keeps_every_other_byte_and_the_marks_around_its_words() {
    let home = Home::new();
    let revised = |bytes: &[u8], args: &[&str]| {
        home.write("AGENTS.md", bytes);
        home.approve_all(args);
        std::fs::read(home.file("AGENTS.md")).unwrap()
    };
    let reword = ["reword", "AGENTS.md:1", "Mop up."];
    assert_eq!(
        revised(b"\xef\xbb\xbf> - [ ] Sweep up. <!-- daily -->", &reword),
        b"\xef\xbb\xbf> - [ ] Mop up. <!-- daily -->"
    );
    assert_eq!(
        revised(b"- **Never:** sweep up.\n- \xcf\xe8\xf8\xe8 it.\r\n", &reword),
        b"- Mop up.\n- \xcf\xe8\xf8\xe8 it.\r\n"
    );
    home.run(&["reword", "AGENTS.md:1", "Mop the café."]).fails(1, "not UTF-8");
    let nested =
        b"- Lock up.\n- Before you go home:\n  - vent the kiln\n\n  ```\n  vent\n  ```\n- Sweep up.\n";
    assert_eq!(revised(nested, &["retire", "AGENTS.md:2"]), b"- Lock up.\n- Sweep up.\n");
    home.approve_all(&["revert", text(&home.json(&["log"])[0]["id"])]);
    assert_eq!(home.read("AGENTS.md").as_bytes(), nested);

    home.write("yard/AGENTS.md", "- Rake the gravel.\n");
    let audit =
        finish(home.command(&["--json", "audit", "./AGENTS.md"]).current_dir(home.file("yard"))).json();
    assert_eq!(audit["rules"][0]["path"], "yard/AGENTS.md");
}

#[test]
fn the_report_answers_for_the_homes_own_run_and_counts_the_drafts_behind_the_queue() {
    let home = Home::of_chats("");
    let more = [
        "Always sort imports alphabetically.",
        "Never log customer addresses.",
        "Always ask before deleting a database table.",
        "Never use inline styles in templates.",
    ];
    SAID.iter()
        .chain(&more)
        .zip(1..)
        .for_each(|(said, day)| home.chat(&format!("2026-03-{:02}", 3 * day), "user", json!(said)));
    let learned = home.json(&["learn"]);
    let trial = home.propose(&["reprocess", "--set", "knowledge.min_confidence=0.99"]);
    home.ok(&["reject", &trial[0]]);
    let report = home.json(&["report"]);
    assert_eq!((&report["run"], items(&report["weeks"]).len()), (&learned["run"], 3));
    assert!(
        learned["waiting"].as_u64() > Some(0) && report["held_drafts"] == learned["waiting"],
        "{learned}"
    );
    assert!(home.ok(&["report"]).lines().nth(1).unwrap().starts_with("Approval is the bottleneck"));
    home.approve_all(&["learn"]);
    home.approve_all(&["learn"]);
    assert_eq!(home.json(&["report"])["bottleneck"]["answer"], false);
    home.ok(&["verify"]);
}
