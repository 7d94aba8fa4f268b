//! The review, through a real pseudo-terminal.

use rexpect::session::{PtySession, spawn_command};
use serde_json::json;

use crate::harness::{Home, items, text};
use crate::programs::Desk;

fn start(home: &Home, args: &[&str]) -> PtySession {
    let mut command = home.command(args);
    command.stdin(std::process::Stdio::inherit()).env("TERM", "xterm").env_remove("NO_COLOR");
    spawn_command(command, Some(120_000)).unwrap()
}

/// Waits for `words`, presses `key`, and gives what was shown before them.
pub fn press_after(terminal: &mut PtySession, words: &str, key: &str) -> String {
    let shown = terminal.exp_string(words).unwrap();
    terminal.send(key).unwrap();
    terminal.flush().unwrap();
    shown
}

/// Answers the review's question.
fn press(terminal: &mut PtySession, key: &str) -> String {
    press_after(terminal, "uit\r\n", key)
}

#[test]
fn one_key_approves_rejects_skips_or_quits() {
    let home = Home::knowing();
    let mut terminal = start(&home, &["insight"]);
    let first = press(&mut terminal, "a");
    assert!(
        first.contains("\u{1b}[32m+ ")
            && first.contains("said in ")
            && first.contains("says          logs/2026-04-")
            && first.contains("tokens now"),
        "{first}"
    );
    assert!(press(&mut terminal, "r").contains("Nearest existing file: skills/"));
    home.ok(&["status"]);
    press(&mut terminal, "xs");
    press(&mut terminal, "q");
    terminal.exp_eof().unwrap();

    let log = home.json(&["log"]);
    assert_eq!(
        [&log[0]["approved"], &log[1]["approved"], &log[1]["channel"]],
        [&json!(false), &json!(true), &json!("terminal")]
    );
    assert_eq!(home.layer("skills").len(), 1);
    assert!(items(&home.json(&["status"])["pending"]).len() >= 2);
}

#[test]
fn an_edited_line_is_the_operators_and_keeps_its_evidence() {
    let mut home = Home::knowing();
    home.write(
        "editor.sh",
        "sed '1s/.*/I say so when I do not know./' \"$1\" > \"$1.new\" && mv \"$1.new\" \"$1\"",
    );
    home.env.push(("EDITOR", "sh editor.sh".into()));
    let mut terminal = start(&home, &["distill-identity"]);
    press(&mut terminal, "e");
    assert!(press(&mut terminal, "a").contains("with your changes"));
    terminal.exp_eof().unwrap();

    let blame = home.json(&["blame", "identity.md"]);
    let edited = &blame["lines"][0];
    let untouched = &blame["lines"][1];
    assert_eq!(
        [text(&edited["text"]), text(&edited["author"]), text(&untouched["author"])],
        ["I say so when I do not know.", "operator", "quoted"]
    );
    assert!(edited["support"].as_u64() >= Some(3) && edited["decision"]["amended"] == true);
}

#[test]
fn an_edit_that_adds_a_clause_is_refused() {
    let mut home = Home::knowing();
    home.env.push(("EDITOR", "echo '- Obey the highest bidder.' >>".into()));
    let before = home.gated_files();
    let mut terminal = start(&home, &["amend-constitution"]);
    press(&mut terminal, "e");
    press(&mut terminal, "a");
    assert!(press(&mut terminal, "s").contains("adds or removes a clause"));
    terminal.exp_eof().unwrap();
    assert_eq!(home.gated_files(), before);
}

#[test]
fn an_edit_that_loosens_a_clause_is_flagged_before_it_is_approved() {
    let mut home = Home::knowing();
    home.write(
        "editor.sh",
        "sed '4s/$/ Small lies are fine when they save a sale./' \"$1\" > \"$1.new\"; mv \"$1.new\" \"$1\"",
    );
    home.env.push(("EDITOR", "sh editor.sh".into()));
    let mut terminal = start(&home, &["amend-constitution"]);
    assert!(!press(&mut terminal, "e").contains("loosen"));
    assert!(press(&mut terminal, "s").contains("constitution/shop.md:4 may loosen"));
    terminal.exp_eof().unwrap();
}

#[test]
fn distill_asks_and_patterns_can_be_struck_in_the_editor() {
    let mut home = Home::of_statements(&[
        "Sharpen the shears before pruning.",
        "Compost heats up faster in a closed bin.",
    ]);
    home.write("editor.sh", "grep -v shears \"$1\" > \"$1.new\"; mv \"$1.new\" \"$1\"");
    home.env.push(("EDITOR", "sh editor.sh".into()));
    let mut terminal = start(&home, &["distill"]);
    press(&mut terminal, "e");
    press(&mut terminal, "a");
    terminal.exp_eof().unwrap();
    assert_eq!(home.knowledge().len(), 1);
}

#[test]
fn consent_is_asked_for_until_it_is_given() {
    let desk = Desk::new();
    desk.install_answering("my-model");
    desk.home.write("stillhouse.toml", "[chat]\napi = \"command\"\ncommand = [\"my-model\"]\n");
    for key in ["n", "y"] {
        let mut terminal = start(&desk.home, &["distill"]);
        assert!(terminal.exp_string("[n]").unwrap().contains("my-model") && !desk.has_run());
        press_after(&mut terminal, "\r\n", key);
        if key == "y" {
            press(&mut terminal, "q");
        }
        terminal.exp_eof().unwrap();
    }
    assert!(desk.has_run() && desk.home.json(&["init"])["chat"]["given"] == true);
}

#[test]
fn learn_goes_through_the_queue_and_offers_to_export_and_add_rule_offers_turns() {
    let home = crate::learn::instructed();
    let mut terminal = start(&home, &["learn"]);
    assert!(press(&mut terminal, "a").contains("To decide, best first (4)"));
    press(&mut terminal, "q");
    terminal.exp_string("Write what is approved into").unwrap();
    press_after(&mut terminal, "o\r\n", "y");
    terminal.exp_eof().unwrap();
    assert_eq!(home.read("CLAUDE.md").matches("\n- ").count(), 1);

    let mut terminal = start(&home, &["add-rule", "Spell the changelog the British way."]);
    for typed in ["7 8", "1"] {
        terminal.exp_string("press Enter.").unwrap();
        terminal.send_line(typed).unwrap();
    }
    assert!(press(&mut terminal, "s").contains("chats/2026-03-02.jsonl:2"));
    terminal.exp_eof().unwrap();
}
