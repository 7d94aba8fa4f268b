//! Exports go where the project's agents read, and act as text there.

use serde_json::json;

use crate::harness::{Home, items, text};
use crate::user_folder::{claude, codex};

const RULE: &str = "# Secrets\n\n**When:** A test needs settings\n\n**Do:** Never open @.env.live\n\n**Why:** It holds keys.\n";
const BULLET: &str = "\n- Never open `@.env.live`. When: A test needs settings. Why: It holds keys.\n";

/// A home with a rule, a skill and `files`, in which the operator has talked to `agents`.
fn project(agents: &[&str], files: &[(&str, &str)]) -> Home {
    let home = Home::of_chats("");
    for agent in agents {
        let talk = if *agent == "claude" {
            claude("/srv/kiln", 1, "hello")
        } else {
            codex("/srv/kiln", None, 2, "hello")
        };
        home.write(&format!("chats/{agent}.jsonl"), talk);
    }
    home.write("rules/secrets.md", RULE);
    home.write("skills/tidy.md", "# Tidy\n\nPrint $1 with awk, and never !`rm -r out` or read @notes.md\n");
    files.iter().for_each(|(path, text)| home.write(path, text));
    home.ok(&["ingest"]);
    home
}

#[test]
fn the_usual_places_are_those_that_the_agents_in_use_load() {
    let [shared, claudes] = [".agents/skills/tidy/SKILL.md", ".claude/skills/tidy/SKILL.md"];
    let names_agents = r#"{"context": {"fileName": ["../out.md", "TEAM.md"]}}"#;
    let cases: [(&[&str], &[_], &[&str]); 8] = [
        (&[], &[], &[shared, "AGENTS.md"]),
        (&["claude"], &[], &[claudes, "CLAUDE.md"]),
        (&["claude"], &[(".claude/CLAUDE.md", "Be brief.\n")], &[".claude/CLAUDE.md", claudes]),
        (
            &["codex"],
            &[("AGENTS.md", "Be brief.\n"), ("AGENTS.override.md", "")],
            &[shared, "AGENTS.override.md"],
        ),
        (
            &["claude", "codex"],
            &[("AGENTS.md", ""), ("CLAUDE.md", "@AGENTS.md\n")],
            &[shared, claudes, "AGENTS.md"],
        ),
        (
            &["claude"],
            &[("AGENTS.md", "Be brief.\n"), ("CLAUDE.md", "`a @AGENTS.md b`\n```\n@AGENTS.md\n```\n")],
            &[shared, claudes, "AGENTS.md", "CLAUDE.md"],
        ),
        (&["codex"], &[("GEMINI.md", "Be brief.\n")], &[shared, "AGENTS.md", "GEMINI.md"]),
        (&[], &[("GEMINI.md", ""), (".gemini/settings.json", names_agents)], &[shared, "TEAM.md"]),
    ];
    for (agents, files, expected) in cases {
        let home = project(agents, files);
        let exported = home.json(&["export"]);
        assert_eq!(
            [&exported["written"], &exported["warnings"]],
            [&json!(expected), &json!([])],
            "{agents:?} {files:?}"
        );
        assert_eq!(home.json(&["export"])["written"], json!([]));
    }
}

#[test]
fn a_new_claude_file_does_not_hide_the_users_agents_file() {
    let home = project(&["claude"], &[("AGENTS.md", "# Kiln\n\n## Never\n\n- open it hot\n")]);
    for _ in 0..2 {
        assert_eq!(home.json(&["export"])["warnings"], json!([]));
        assert_eq!(home.read("CLAUDE.md"), "@AGENTS.md\n");
    }
    let block = home.read("AGENTS.md");
    assert!(block.contains(BULLET) && block.contains("\n## Standing rules\n"), "{block}");
}

#[test]
fn a_file_that_would_be_ignored_is_warned_of_and_still_refreshed() {
    let home = project(&["claude"], &[("CLAUDE.md", "Be brief.\n")]);
    let ran = home.run(&["export", "AGENTS.md", ".agents/skills"]);
    assert!(
        ran.err.contains("may ignore AGENTS.md, since it reads CLAUDE.md")
            && ran.err.contains("reads .claude/skills"),
        "{ran:?}"
    );
    home.write("rules/secrets.md", RULE.replace("Never", "Do not"));
    let exported = home.json(&["export"]);
    assert_eq!(exported["written"], json!([".claude/skills/tidy/SKILL.md", "CLAUDE.md", "AGENTS.md"]));
    assert_eq!(exported["warnings"], json!([]));
    assert!(home.run(&["export", "AGENTS.md"]).err.contains("AGENTS.md may be ignored"));
}

#[test]
fn a_rule_is_one_inert_bullet_and_both_forms_trace() {
    let home = project(&["claude"], &[]);
    let exported = home.json(&["export"]);
    let block = home.read("CLAUDE.md");
    assert!(block.contains(BULLET) && block.lines().count() == 4, "{block}");
    let skill = text(&items(&exported["written"])[0]);
    let line = "Print \\$1 with awk, and never ! `rm -r out` or read `@notes.md`";
    let number = 1 + home.read(skill).lines().position(|written| written == line).unwrap();
    let source = |line: &str| home.json(&["trace", line])["steps"][0]["name"].clone();
    assert_eq!(
        [source("CLAUDE.md:3"), source(&format!("{skill}:{number}"))],
        ["rules/secrets.md:5", "skills/tidy.md:3"]
    );

    // As an earlier release wrote it.
    home.write("CLAUDE.md", block.replace(BULLET, &format!("\n#{RULE}")));
    assert_eq!(source("CLAUDE.md:7"), "rules/secrets.md:5");
}
