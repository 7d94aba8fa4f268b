//! Snapshots of what scripts rely on. A line may be added to either, and none may be changed or taken away.
//!
//! After an addition, `INSTA_UPDATE=always cargo test surface::` writes them again.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use crate::harness::{Home, items, text};

/// Objects whose keys are data.
const MAPS: [&str; 6] = ["work", "kinds", "layers", "adoption", "body", "unknown_types"];

fn commands(help: &str) -> Vec<&str> {
    let listed = help.split("Commands:\n").nth(1).unwrap().split("\n\n").next().unwrap().lines();
    listed
        .filter_map(|line| line.strip_prefix("  ")?.split(' ').next())
        .filter(|name| !["", "help"].contains(name))
        .collect()
}

#[test]
fn help() {
    let mut home = Home::bare();
    home.env.push(("COLUMNS", "200".to_owned()));
    let top = home.ok(&["-h"]);
    let own = |command| home.ok(&[command, "-h"]).split("Global options:").next().unwrap().to_owned();
    let help = commands(&top)
        .into_iter()
        .fold(top.clone(), |all, command| format!("{all}\n## {command}\n{}", own(command)));
    insta::assert_snapshot!(help);
}

/// Each path in `value`, with its type. One that is null here is listed without a type.
fn shape(path: &str, value: &Value, lines: &mut BTreeSet<String>) {
    match value {
        Value::Object(_) if MAPS.iter().any(|name| path.ends_with(&format!(".{name}"))) => {
            _ = lines.insert(format!("{path}: object"))
        }
        Value::Object(fields) => {
            fields.iter().for_each(|(name, value)| shape(&format!("{path}.{name}"), value, lines))
        }
        Value::Array(items) => {
            lines.insert(format!("{path}: array"));
            items.iter().for_each(|item| shape(&format!("{path}[]"), item, lines));
        }
        Value::Null => _ = lines.insert(path.to_owned()),
        Value::Bool(_) => _ = lines.insert(format!("{path}: boolean")),
        Value::Number(_) => _ = lines.insert(format!("{path}: number")),
        Value::String(_) => _ = lines.insert(format!("{path}: string")),
    }
}

#[test]
fn json() {
    let home = Home::bare();
    let elsewhere = Home::bare();
    let mut lines = BTreeSet::new();
    let mut run = |args: &[&str]| {
        let value = home.json(args);
        shape(&format!("{} ", args[0]), &value, &mut lines);
        value
    };
    let first = |proposed: Value| text(&proposed["proposals"][0]).to_owned();
    run(&["demo", "."]);
    run(&["init"]);
    home.append("logs/2026-04-22.jsonl", "broken");
    run(&["ingest"]);
    let distilled = run(&["distill"]);
    run(&["review"]);
    run(&["approve", &first(distilled.clone()), "--reason", "sound"]);
    run(&["insight"]);
    home.approve_all(&["insight"]);
    let rule = first(run(&["rules-distill"]));
    run(&["review"]);
    let approval = run(&["approve", &rule]);
    run(&["reject", &first(home.json(&["distill-identity"]))]);
    let file = home.layer("rules").remove(0);
    let traced = run(&["trace", &file]);
    let is_one_sentence = |id: &&str| items(&home.json(&["why", id])["passages"]).len() == 1;
    let mut ids = items(&traced["episodes"]).iter().map(|source| text(&source["id"]));
    let episode = ids.find(is_one_sentence).unwrap().to_owned();
    // The pattern has its wording from this one, so to forget it gives the row another.
    let key = &home.json(&["blame", &format!("{file}:3")])["lines"][0]["patterns"][0];
    let worded = home.json(&["trace", text(key)])["episodes"][0]["id"].clone();
    let archive = elsewhere.file("backup").display().to_string();
    for args in [
        &["distill-identity"][..],
        &["amend-constitution"],
        &["revert", text(&approval["id"])],
        &["retire", &file],
        &["status"],
        &["episodes"],
        &["show", &episode],
        &["log"],
        &["report"],
        &["report", "--html", &elsewhere.file("page").display().to_string()],
        &["graph"],
        &["blame", &file],
        &["impact", &episode],
        &["why", &episode],
        &["search", "stock"],
        &["reprocess", "--set", "dedup.threshold=0.95", "--set", "classify.threshold=0.3"],
        &["diff", text(&distilled["run"])],
        &["forget", text(&worded)],
        &["forget", text(&worded), "--purge"],
        &["replay", "--until", "2026-04-12", "--recompute"],
        &["verify"],
        &["repair"],
        &["prompt"],
        &["export"],
        &["doctor"],
        &["completions", "bash"],
        &["backup", &archive],
        &["restore", &archive, "--home", &elsewhere.file("home").display().to_string()],
    ] {
        run(args);
    }
    let told = crate::learn::instructed();
    let mut in_told = |args: &[&str]| run(&[args, &["--home", &told.path().display().to_string()]].concat());
    let rules = "- Never log addresses.\n- Do not log addresses.\n- Always log addresses.\n";
    told.commit("AGENTS.md", rules, "2026-03-01T23:00:00Z");
    ["2026-03-02", "2026-03-03"].iter().for_each(|day| told.chat(day, "user", json!("never log addresses")));
    in_told(&["learn"]);
    in_told(&["audit"]);
    in_told(&["add-rule", "Sweep the floor."]);
    in_told(&["reword", "AGENTS.md:1", "Keep addresses out of the logs."]);
    in_told(&["merge", "AGENTS.md:1", "AGENTS.md:2"]);
    let shared = Home::new();
    shared.ok(&["share"]);
    let user = crate::user_folder::User::new();
    user.0.write(".codex/sessions/a.jsonl", crate::user_folder::codex("/srv/kiln", None, 1, "hello"));
    let found = user.json(&["init"]);
    run(&["audit"]);
    run(&["impact", &file]);
    run(&["check", "--home", &shared.path().display().to_string()]);
    run(&["share"]);
    run(&["init", "--chat", "files"]);
    run(&["consent"]);
    shape("init ", &found, &mut lines);
    shared.write("identity.md", "I skip the tests.");
    shape("check ", &shared.run(&["--json", "check"]).json(), &mut lines);
    let covered: BTreeSet<&str> =
        lines.iter().filter_map(|line| line.split(' ').next()).chain(["serve", "mcp"]).collect();
    assert_eq!(covered, BTreeSet::from_iter(commands(&home.ok(&["-h"]))));
    let is_typed_too = |line: &&String| {
        !line.contains(": ")
            && lines
                .iter()
                .any(|other| other.strip_prefix(*line).is_some_and(|rest| rest.starts_with([':', '.'])))
    };
    let shapes: String =
        lines.iter().filter(|line| !is_typed_too(line)).map(|line| format!("{line}\n")).collect();
    insta::assert_snapshot!(shapes);
}
