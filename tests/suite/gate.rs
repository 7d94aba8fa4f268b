//! Nothing changes without a decision, and a decision changes only what it names.

use std::fs;

use serde_json::json;

use crate::harness::{CONSTITUTION, Home, items, text};

const LESSONS: [&str; 2] = ["Sharpen the shears before pruning.", "Compost heats up faster in a closed bin."];

#[test]
fn no_command_changes_a_gated_file_without_a_decision() {
    let home = Home::layered();
    for day in ["2026-04-23", "2026-04-24", "2026-04-25"] {
        home.note(day, LESSONS[0]);
    }
    let before = home.gated_files();
    let skill = home.layer("skills").remove(0);
    let decision = home.json(&["log"])[0]["id"].clone();
    for command in [
        "distill",
        "insight",
        "rules-distill",
        "distill-identity",
        "amend-constitution",
        "review",
        "replay",
        "verify",
        "report",
        "prompt",
    ] {
        home.ok(&[command]);
    }
    home.ok(&["retire", &skill]);
    home.ok(&["revert", text(&decision)]);
    assert_eq!(home.gated_files(), before);
    for args in [
        &["distill", "--auto"][..],
        &["insight", "--yes"],
        &["approve", "--all"],
        &["approve", "abcd", "--yes"],
    ] {
        home.run(args).fails(2, "unexpected argument");
    }
}

#[test]
fn a_decision_records_who_how_and_why_and_the_file_is_private() {
    let home = Home::of_statements(&LESSONS);
    let proposal = home.propose(&["distill"]).remove(0);
    assert_eq!(home.propose(&["distill"]), [proposal.as_str()], "the same change is the same proposal");
    home.ok(&["approve", &proposal[..8], "--reason", "read both"]);
    let decision = &home.json(&["log"])[0];
    assert_eq!(
        [&decision["who"], &decision["channel"], &decision["reason"], &decision["proposal"]],
        ["tester", "script", "read both", &proposal]
    );
    assert!(home.read(".stillhouse/gen-1/ledger.jsonl").contains("read both"));
    #[cfg(unix)]
    for (path, mode) in [("knowledge.json", 0o600), (".stillhouse", 0o700)] {
        assert_eq!(
            std::os::unix::fs::PermissionsExt::mode(&fs::metadata(home.file(path)).unwrap().permissions())
                & 0o777,
            mode
        );
    }
    home.run(&["approve", &proposal]).fails(1, "already approved");
}

#[test]
fn rows_of_another_tool_stay_byte_for_byte() {
    let home = Home::of_statements(&LESSONS);
    let theirs = "[\n \"a bare string\",\n {\"pattern\":\"caf\\u00e9\",   \"importance\": 0.50, \"embedding\": [1e-7], \"valid_until\": null}";
    home.write("knowledge.json", format!("{theirs}\n]"));
    assert_eq!(home.learn().len(), 4);
    home.note("2024-02-02", LESSONS[0]);
    assert_eq!(home.learn()[2]["provenance"]["support"], 2);
    assert!(home.read("knowledge.json").starts_with(theirs));
}

#[test]
fn a_later_distill_supersedes_an_earlier_one() {
    let home = Home::of_statements(&LESSONS[..1]);
    let first = home.propose(&["distill"]).remove(0);
    home.note("2024-02-02", LESSONS[1]);
    let second = home.propose(&["distill"]);
    assert_eq!(home.propose(&["review"]), second);
    home.run(&["approve", &first]).fails(1, "superseded");
}

#[test]
fn a_proposal_whose_file_changed_appeared_or_went_is_refused() {
    let home = Home::knowing();
    let refused = |command: &str, meddle: &dyn Fn(&str), words: &str| {
        let proposal = home.propose(&[command]).remove(0);
        meddle(text(&home.json(&["review", &proposal])["files"][0]["path"]));
        let before = home.gated_files();
        home.run(&["approve", &proposal]).fails(1, words);
        assert_eq!(home.gated_files(), before);
    };
    refused("insight", &|path| home.write(path, "Mine.\n"), "has appeared");
    refused("amend-constitution", &|path| home.append(path, "- Be brief."), "has changed");
    assert!(items(&home.json(&["status"])["edited_by_hand"]).contains(&json!("constitution/shop.md")));
    refused("amend-constitution", &|path| fs::remove_file(home.file(path)).unwrap(), "has been deleted");
}

#[test]
fn what_was_rejected_returns_only_when_its_evidence_has_grown() {
    let home = Home::of_statements(&LESSONS[..1]);
    home.ok(&["reject", &home.propose(&["distill"])[0], "--reason", "too thin"]);
    home.note("2024-02-02", LESSONS[0]);
    let run = home.json(&["distill"]);
    assert_eq!((&run["proposals"], &run["held_back"]), (&json!([]), &json!(1)));
    home.note("2024-02-03", LESSONS[0]);
    assert_eq!(home.learn().len(), 1);
}

#[test]
fn a_pattern_that_was_left_out_stays_out() {
    let home = Home::of_statements(&[LESSONS[0], LESSONS[1], "Before pruning, sharpen the shears."]);
    let proposal = home.propose(&["distill"]).remove(0);
    let review = home.json(&["review", &proposal]);
    let shears = items(&review["patterns"]).iter().find(|pattern| pattern["text"] == LESSONS[0]).unwrap();
    home.run(&["approve", &proposal, "--except", "ffffffff"]).fails(1, "no pattern of this proposal");
    home.ok(&["approve", &proposal, "--except", &text(&shears["id"])[..10]]);
    home.approve_all(&["forget", "logs/2024-02-01.jsonl:1"]);
    (2..7).for_each(|day| home.note(&format!("2024-02-0{day}"), LESSONS[0]));
    assert_eq!(home.learn().iter().map(|row| text(&row["pattern"])).collect::<Vec<_>>(), [LESSONS[1]]);
}

#[test]
fn revert_and_retire_are_proposals_like_any_other() {
    let home = Home::knowing();
    let original = home.read("constitution/shop.md");
    let amendment = home.approve_all(&["amend-constitution"]).remove(0);
    home.approve_all(&["revert", &amendment]);
    assert_eq!(home.read("constitution/shop.md"), original);
    assert!(
        home.propose(&["amend-constitution"]).is_empty(),
        "what was taken back is not offered again at once"
    );

    home.approve_all(&["insight"]);
    let skill = home.layer("skills").remove(0);
    let content = home.read(&skill);
    let retirement = home.approve_all(&["retire", &skill]).remove(0);
    assert_eq!(home.read(&skill.replace("skills/", "skills/.archive/")), content);
    assert!(!items(&home.json(&["prompt"])["files"]).contains(&json!(skill)));
    assert!(home.propose(&["insight"]).is_empty());
    home.approve_all(&["revert", &retirement]);
    assert!(!items(&home.json(&["trace", &skill])["episodes"]).is_empty());

    let rejection = home.json(&["reject", &home.propose(&["distill-identity"])[0]]);
    home.approve_all(&["revert", text(&rejection["id"])]);
    assert!(home.file("identity.md").exists());
    home.approve_all(&["revert", text(&items(&home.json(&["log"])).last().unwrap()["id"])]);
    assert!(home.knowledge().is_empty());
    home.ok(&["verify"]);
}

#[test]
fn deleting_a_layer_or_swapping_the_constitution_loses_nothing() {
    let home = Home::layered();
    let knowledge = home.knowledge();
    let root = home.json(&["distill"])["root"].clone();
    fs::remove_dir_all(home.file("skills")).unwrap();
    fs::remove_file(home.file("identity.md")).unwrap();
    fs::remove_dir_all(home.file("constitution")).unwrap();
    home.write("constitution/other.md", CONSTITUTION);
    let ran = home.run(&["distill", "--json"]);
    assert!(ran.err.contains("applies to episodes after 2026-04-22T20:05:00Z"), "{ran:?}");
    assert_eq!((&ran.json()["root"], home.knowledge()), (&root, knowledge.clone()));
    assert!(!items(&home.json(&["trace", &home.layer("rules")[0]])["episodes"]).is_empty());
    for command in [
        "status",
        "prompt",
        "report",
        "insight",
        "rules-distill",
        "distill-identity",
        "amend-constitution",
        "replay",
        "verify",
    ] {
        home.ok(&[command]);
    }
    fs::remove_file(home.file("knowledge.json")).unwrap();
    assert_eq!(home.learn(), knowledge);
}

#[test]
fn init_offers_each_framework_and_overwrites_nothing() {
    let mut texts = std::collections::BTreeSet::new();
    for template in ["contemplative", "care", "consequences", "duties", "virtues", "blank"] {
        let home = Home::bare();
        home.ok(&["init", "--template", template]);
        texts.insert(home.ok(&["prompt"]));
        home.write("stillhouse.toml", "# mine\n");
        let before = home.gated_files();
        home.ok(&["init", "--template", "care"]);
        assert_eq!(home.gated_files(), before);
    }
    assert_eq!(texts.len(), 6);
}
