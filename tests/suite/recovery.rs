//! A home keeps working after a repair, a kill, a change of branch, or with files that cannot be written.

use std::fs;
use std::process::Stdio;

use serde_json::json;

use crate::harness::{Home, files_under, items, text};

#[test]
fn a_proposal_whose_trial_a_repair_has_lost_can_be_reviewed_and_approved() {
    let home = Home::knowing();
    let trial = home.json(&["reprocess", "--set", "dedup.threshold=0.7"]);
    fs::remove_dir_all(home.file(".stillhouse/gen-1/log")).unwrap();
    home.ok(&["repair"]);
    // A second repair has the whole log, and must not take the lost runs up again.
    fs::remove_file(home.file(".stillhouse/HEAD")).unwrap();
    home.ok(&["repair"]);
    home.ok(&["review"]);
    home.ok(&["approve", text(&trial["proposals"][0])]);
    assert_eq!(home.json(&["replay"])["root"], trial["root"]);
    items(&home.json(&["status"])["runs"]).iter().for_each(|run| drop(home.ok(&["report", text(run)])));
}

#[test]
fn no_repair_brings_back_a_run_that_any_earlier_one_has_lost() {
    let home = Home::knowing();
    let lose = |path: &str| {
        fs::remove_file(home.file(path)).unwrap();
        home.ok(&["repair"]);
    };
    lose(".stillhouse/gen-1/log/db");
    lose(".stillhouse/gen-2/log/db");
    lose(".stillhouse/HEAD");
    assert_eq!(items(&home.json(&["status"])["runs"]).len(), 1);
}

#[test]
fn impact_finds_a_line_that_was_drafted_from_a_row_whose_pattern_the_store_lacks() {
    let home = Home::knowing();
    fs::remove_dir_all(home.file(".stillhouse")).unwrap();
    home.ok(&["ingest"]);
    home.approve_all(&["insight"]);
    let skill = home.layer("skills").remove(0);
    let source = &home.json(&["trace", &skill])["episodes"][0];
    assert_eq!(source["link"], "recorded");
    assert!(items(&home.json(&["impact", text(&source["id"])])["files"]).contains(&json!(skill)));
}

#[test]
fn the_store_that_a_killed_repair_leaves_is_damaged_or_whole() {
    let sound = Home::knowing();
    let status = sound.json(&["status"]);
    fs::remove_dir_all(sound.file(".stillhouse/gen-1/log")).unwrap();
    let head = sound.read(".stillhouse/HEAD");
    let moments: [&dyn Fn(&Home) -> bool; 2] =
        [&|home| home.file(".stillhouse/gen-2/ledger.jsonl").exists(), &|home| {
            home.read(".stillhouse/HEAD") != head
        }];
    for has_come in moments {
        let home = Home::from_files(&files_under(sound.path()));
        let mut repair = home.command(&["repair"]).stdout(Stdio::null()).spawn().unwrap();
        while !has_come(&home) && repair.try_wait().unwrap().is_none() {}
        repair.kill().unwrap();
        repair.wait().unwrap();
        home.ok(&["repair"]);
        let after = home.json(&["status"]);
        assert_eq!((&after["episodes"], &after["root"]), (&status["episodes"], &status["root"]));
    }
}

#[test]
fn text_that_comes_back_or_moves_keeps_its_provenance() {
    let home = Home::layered();
    let rule = home.layer("rules").remove(0);
    let blame = home.json(&["blame", &rule])["lines"].clone();
    let waiting = home.propose(&["retire", &home.layer("skills")[0]]).remove(0);
    let proposed = home.propose(&["rules-distill"]);
    let away = Home::bare();
    let names = ["rules", "skills", "knowledge.json"];
    names.iter().for_each(|name| fs::rename(home.file(name), away.file(name)).unwrap());
    home.ok(&["status"]);
    names.iter().for_each(|name| fs::rename(away.file(name), home.file(name)).unwrap());
    assert_eq!(home.json(&["status"])["edited_by_hand"], json!([]));
    assert_eq!(home.json(&["blame", &rule])["lines"], blame);
    assert!(home.json(&["review", &waiting])["stale"].is_null());

    fs::rename(home.file(&rule), home.file("rules/renamed.md")).unwrap();
    home.append("rules/renamed.md", "And one of my own.");
    let moved = home.json(&["blame", "rules/renamed.md"])["lines"].clone();
    let (own, others) = items(&moved).split_last().unwrap();
    assert_eq!((others, &own["author"]), (items(&blame), &json!("hand")));
    assert_eq!(home.propose(&["rules-distill"]), proposed);
}

#[test]
fn a_rule_between_two_rules_keeps_its_text_and_a_merge_conflict_is_not_exported() {
    let home = Home::new();
    home.write("rules/a.md", "---\nNever push on Fridays.\n---\n");
    home.write("rules/b.md", "---\nname: b\ntags:\n- x\n---\nOil the chain.\n");
    home.write("skills/c.md", "# Count\n\nCount twice.\n");
    home.write(".agents/skills/c/SKILL.md", "");
    home.ok(&["export"]);
    for output in [home.ok(&["prompt"]), home.read("AGENTS.md")] {
        assert!(
            output.contains("Never push on Fridays.")
                && output.contains("Oil the")
                && !output.contains("name: b")
        );
    }
    assert!(home.read(".agents/skills/c/SKILL.md").contains("Count twice."));
    home.write("rules/b.md", "# B\n<<<<<<< HEAD\nOil it.\n=======\nWax it.\n>>>>>>> other\n");
    home.run(&["export"]).fails(1, "rules/b.md:2 is a conflict marker");
    assert!(home.run(&["prompt"]).err.contains("rules/b.md:2"));
}

/// The runtime is never loaded without the variable, so this fails if nothing has set it before `main`.
#[test]
fn telemetry_is_switched_off_before_any_thread_starts() {
    let home = Home::of_statements(&["Oil the chain after rain."]);
    let ran =
        crate::harness::finish(home.command(&["distill", "--json"]).env_remove("ORT_DISABLE_TELEMETRY"));
    assert!(ran.code == 0 && ran.json()["model_calls"].as_u64() > Some(0), "{ran:?}");
}

#[cfg(unix)]
mod unix {
    use std::os::unix::fs::{PermissionsExt, symlink};
    use std::process::Command;

    use super::*;

    fn set_mode(home: &Home, path: &str, mode: u32) {
        fs::set_permissions(home.file(path), fs::Permissions::from_mode(mode)).unwrap();
    }

    #[test]
    fn an_approval_that_cannot_be_written_is_refused_with_nothing_recorded() {
        let home = Home::knowing();
        let skill = home.propose(&["insight"]).remove(0);
        let log = home.json(&["log"]);
        fs::create_dir(home.file("skills")).unwrap();
        set_mode(&home, "skills", 0o555);
        home.run_unprivileged(&["approve", &skill]).fails(1, "nothing was recorded");
        set_mode(&home, "skills", 0o755);
        assert_eq!((home.json(&["log"]), home.layer("skills").len()), (log, 0));
        home.ok(&["approve", &skill]);
    }

    #[test]
    fn a_read_only_home_answers_questions_and_refuses_changes() {
        let home = Home::layered().without_runtime();
        let rule = home.layer("rules").remove(0);
        let retirement = home.propose(&["retire", &rule]).remove(0);
        let questions: [&[&str]; 7] =
            [&["prompt"], &["log"], &["episodes"], &["trace", &rule], &["review"], &["replay"], &["verify"]];
        let answers = questions.map(|question| home.ok(question));
        let chmod = |mode| {
            assert!(Command::new("chmod").args(["-R", mode]).arg(home.path()).status().unwrap().success())
        };
        chmod("a-w");
        let before = files_under(home.path());
        for (question, answer) in questions.iter().zip(answers) {
            let ran = home.run_unprivileged(question);
            assert_eq!((ran.code, ran.out), (0, answer), "{question:?}: {}", ran.err);
        }
        for change in [&["approve", &retirement][..], &["reject", &retirement], &["distill"]] {
            home.run_unprivileged(change).fails(1, "cannot write");
        }
        assert_eq!(files_under(home.path()), before);

        set_mode(&home, &rule, 0o644);
        home.append(&rule, "And one of my own.");
        assert!(home.run_unprivileged(&["prompt"]).out.contains("And one of my own."));
        chmod("u+w");
    }

    #[test]
    fn an_unreadable_transcript_is_skipped_and_read_once_it_can_be() {
        let home = Home::of_chats("");
        for day in ["2026-03-01", "2026-03-02"] {
            home.chat(day, "user", json!("Never log passwords."));
        }
        fs::rename(home.file("chats/2026-03-01.jsonl"), home.file("chats/one.jsonl")).unwrap();
        fs::rename(home.file("chats/2026-03-02.jsonl"), home.file("chats/two.jsonl")).unwrap();
        fs::create_dir(home.file("chats/closed")).unwrap();
        ["chats/one.jsonl", "chats/closed"].iter().for_each(|path| set_mode(&home, path, 0));
        let ran = home.run_unprivileged(&["ingest", "--json"]);
        assert_eq!(
            (&ran.json()["episodes"], &ran.json()["skipped"][0]["path"]),
            (&json!(1), &json!("chats/one.jsonl"))
        );
        assert!(ran.code == 0 && ran.err.contains("chats/closed"), "{ran:?}");
        ["chats/one.jsonl", "chats/closed"].iter().for_each(|path| set_mode(&home, path, 0o700));
        assert_eq!(home.json(&["ingest"])["episodes"], 2);
    }

    #[test]
    #[cfg(target_os = "linux")]
    fn a_rule_whose_name_is_not_text_is_reported() {
        let home = Home::new();
        home.write("rules/a.md", "Oil the chain.\n");
        let name: &std::ffi::OsStr = std::os::unix::ffi::OsStrExt::from_bytes(b"caf\xe9.md");
        fs::write(home.file("rules").join(name), "Grind the beans.\n").unwrap();
        assert!(home.run(&["prompt"]).err.contains("its name is not UTF-8; rename it"));
    }

    #[test]
    fn an_export_follows_links_but_never_into_a_layer() {
        let home = Home::new();
        home.write("rules/a.md", "Oil the chain.\n");
        symlink("AGENTS.md", home.file("CLAUDE.md")).unwrap();
        home.ok(&["export", "CLAUDE.md"]);
        assert!(home.file("CLAUDE.md").is_symlink() && home.read("AGENTS.md").contains("Oil the chain."));

        let outside = Home::bare();
        symlink(home.path(), outside.file("home")).unwrap();
        symlink("rules/new.md", home.file("GEMINI.md")).unwrap();
        fs::create_dir(outside.file("elsewhere")).unwrap();
        symlink(outside.file("elsewhere"), home.file("skills")).unwrap();
        for target in
            [outside.file("home/rules/new.md"), home.file("GEMINI.md"), outside.file("elsewhere/new.md")]
        {
            home.run(&["export", target.to_str().unwrap()]).fails(1, "only an approval may write");
        }
        home.run(&["report", "--html", "identity.md"]).fails(1, "only an approval may write");
        assert_eq!(home.json(&["prompt"])["files"], json!(["rules/a.md"]));
    }
}
