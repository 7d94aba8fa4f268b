//! From `cd project` to a rule that the agent reads, with no set-up.

use rexpect::session::spawn_command;
use serde_json::{Value, json};

use crate::harness::{files_under, finish, git, items, text};
use crate::terminal::press_after;
use crate::user_folder::{User, claude, codex, gemini, lines};

fn counts(started: &Value) -> Vec<(&str, u64)> {
    items(&started["found"])
        .iter()
        .map(|one| (text(&one["agent"]), one["conversations"].as_u64().unwrap()))
        .collect()
}

/// Three agents, each with a conversation in `kiln` and one in `kiln-shop`.
fn two_projects() -> User {
    let user = User::new();
    let shop = user.repository("code/kiln-shop");
    let said = [
        (
            user.path("code/kiln"),
            1,
            ["No, use uv, not pip.", "Don't use pip, use uv.", "Always use uv instead of pip."],
        ),
        (
            shop,
            11,
            ["No, use poetry, not uv.", "Don't use uv, use poetry.", "Always use poetry instead of uv."],
        ),
    ];
    for (folder, day, [first, second, third]) in said {
        user.0.write(&format!(".claude/projects/p{day}/a.jsonl"), claude(&folder, day, first));
        user.0.write(&format!(".codex/sessions/2026/{day}.jsonl"), codex(&folder, None, day + 1, second));
        user.0.write(&format!(".gemini/tmp/p{day}/chats/session-a.jsonl"), gemini(day + 2, third));
        user.0.write(&format!(".gemini/tmp/p{day}/.project_root"), &folder);
    }
    user
}

#[test]
fn two_commands_and_a_key_a_rule_give_a_traced_rule_from_this_project_alone() {
    let user = two_projects();
    let mut learn = user.command("code/kiln/src", &["learn"]);
    learn.stdin(std::process::Stdio::inherit()).env("NO_COLOR", "1");
    let mut terminal = spawn_command(learn, Some(120_000)).unwrap();
    let shown = press_after(&mut terminal, "[q]uit\r\n", "a");
    for words in ["1 conversation with Claude Code", "with Codex", "with Gemini CLI", "30 days", "1 of 1"] {
        assert!(shown.contains(words), "{words}: {shown}");
    }
    press_after(&mut terminal, "[n]o\r\n", "y");
    let end = terminal.exp_eof().unwrap();

    let line = end.split("stillhouse trace ").nth(1).unwrap().trim();
    let trace = user.json(&["trace", line]);
    let mut agents: Vec<_> =
        items(&trace["episodes"]).iter().map(|it| text(&it["path"]).split("/.").last().unwrap()).collect();
    agents.sort_unstable();
    assert_eq!(
        agents,
        ["claude/projects/p1/a.jsonl", "codex/sessions/2026/1.jsonl", "gemini/tmp/p1/chats/session-a.jsonl"]
    );

    let mut written = files_under(&user.folder("code/kiln"));
    written
        .retain(|path, _| !path.starts_with('.') && !path.starts_with("src/") && !path.starts_with("rules/"));
    assert_eq!(Vec::from_iter(written.keys()), ["AGENTS.md", "CLAUDE.md", "GEMINI.md", "knowledge.json"]);
    for file in ["AGENTS.md", "CLAUDE.md", "GEMINI.md"] {
        assert!(
            user.0.read(&format!("code/kiln/{file}")).contains("\n- Always use uv instead of pip.\n"),
            "{file}"
        );
    }
    let holders = [user.0.holders("poetry"), user.0.holders("kiln-shop")].concat();
    assert!(!holders.is_empty() && holders.iter().all(|path| !path.starts_with("code/kiln/")), "{holders:?}");
}

#[test]
fn worktrees_archives_and_copies_are_the_project_and_namesakes_are_not() {
    let mut user = User::new();
    let kiln = user.folder("code/kiln");
    git(&kiln, &["remote", "add", "origin", "git@example.org:pottery/kiln.git"]);
    git(&kiln, &["remote", "add", "template", "git@example.org:pottery/starter.git"]);
    for name in ["../hotter", "../gone"] {
        git(&kiln, &["worktree", "add", name]);
    }
    std::fs::remove_dir_all(user.folder("code/gone")).unwrap();
    let ours = [
        (user.path("code/kiln/src"), None),
        (user.path("code/hotter"), None),
        (user.path("code/gone"), None),
        ("/Users/other/worktrees/kiln/cones".to_owned(), None),
        (r"C:\work\oven".to_owned(), Some("https://example.org/Pottery/kiln")),
    ];
    let theirs = [
        (user.repository("elsewhere/kiln"), None),
        (user.repository("code/kiln/vendor/glaze"), None),
        (user.path("code"), None),
        (user.path("code/kiln/vendor/gone"), Some("https://example.org/pottery/gone")),
        ("/Users/other/starter".to_owned(), Some("https://example.org/pottery/starter")),
        ("/Users/other/kiln-shop".to_owned(), None),
        ("/Users/other/kiln".to_owned(), Some("https://example.org/bricks/kiln")),
    ];
    for ((folder, remote), day) in ours.iter().chain(&theirs).zip(1..) {
        let place = if day % 2 == 0 { "sessions" } else { "archived_sessions" };
        user.0.write(
            &format!("moved/{place}/{day}.jsonl"),
            codex(folder, *remote, day, &format!("day {day} it is")),
        );
    }
    user.0.write("claude/projects/x/a.jsonl", claude(&user.path("code/kiln"), 20, "day 20 it is"));
    user.0.write(".claude/projects/x/a.jsonl", claude(&user.path("code/kiln"), 21, "day 21 it is"));
    let spelled = user.path("code/hotter").replace(|c: char| !c.is_ascii_alphanumeric(), "-");
    let query = "<timestamp>Wednesday, Apr 22, 2026, 9:30 AM (UTC)</timestamp>\n<user_query>day 22 it is</user_query>";
    for project in [spelled.clone(), format!("{spelled}-shop")] {
        let line = json!({"role": "user", "message": {"content": [{"text": query}]}});
        user.0.write(
            &format!(".cursor/projects/{}/agent-transcripts/a/a.jsonl", &project[1..]),
            lines(&[line]),
        );
    }
    user.0.env.extend([("CODEX_HOME", user.path("moved")), ("CLAUDE_CONFIG_DIR", user.path("claude"))]);

    let started = user.json(&["init"]);
    assert_eq!(counts(&started), [("Claude Code", 1), ("Codex", 5), ("Cursor", 1)]);
    assert_eq!(started["created"], json!([".stillhouse/local.toml"]));
    assert_eq!(user.json(&["init"])["created"], json!([]));

    // The places are recorded, so a job without the variables reads the same, and an agent that is new is read too.
    user.0.env.truncate(1);
    user.0.write(".gemini/tmp/p/chats/session-a.jsonl", gemini(23, "day 23 it is"));
    user.0.write(".gemini/projects.json", json!({"projects": {user.path("code/kiln"): "p"}}).to_string());
    let ran = finish(&mut user.command("code/kiln", &["ingest", "--strict"]));
    assert_eq!((ran.code, ran.err.as_str()), (0, ""));
    let episodes = user.json(&["episodes"]);
    let days = items(&episodes).iter().filter_map(|episode| text(&episode["excerpt"]).split(' ').nth(1));
    assert_eq!(Vec::from_iter(days), ["1", "2", "3", "4", "5", "20", "22", "23"]);
}

#[test]
fn a_named_source_is_private_and_a_home_for_logs_is_made_as_ever() {
    let user = two_projects();
    user.json(&["init", "--source", &user.path(".codex/sessions")]);
    assert!(user.0.read("code/kiln/.stillhouse/local.toml").contains(".codex/sessions"));
    assert!(
        ["stillhouse.toml", "logs", "constitution"]
            .iter()
            .all(|name| !user.folder("code/kiln").join(name).exists())
    );
    assert_eq!(user.json(&["init"])["found"], Value::Null, "a home that reads something is not widened");

    for (folder, args) in [("code/kiln-shop", &["init", "--template", "care"][..]), ("plain", &["init"])] {
        std::fs::create_dir_all(user.folder(folder)).unwrap();
        assert!(finish(&mut user.command(folder, args)).out.contains("put episodes in logs/"));
        assert!(["logs", "constitution"].iter().all(|name| user.folder(folder).join(name).is_dir()));
    }
}

#[test]
fn a_personal_home_proposes_what_two_projects_share_for_the_users_own_file() {
    let user = two_projects();
    for (folder, day) in [("code/kiln", 5), ("code/kiln-shop", 15)] {
        let typed = "Never use emojis in commit messages.";
        user.0.write(&format!(".claude/projects/p/{day}.jsonl"), claude(&user.path(folder), day, typed));
    }
    let run = |args: &[&str]| user.json(&[args, &["--home", &user.path("personal")]].concat());
    assert_eq!(counts(&run(&["init", "--personal"])), [("Claude Code", 4), ("Codex", 2), ("Gemini CLI", 2)]);
    let learned = run(&["learn"]);
    let [proposal] = items(&learned["proposals"]) else { panic!("{learned}") };
    assert_eq!(run(&["review", text(proposal)])["patterns"][0]["projects"], json!(["kiln", "kiln-shop"]));
    run(&["approve", text(proposal)]);
    run(&["export"]);
    for file in [".claude/CLAUDE.md", ".codex/AGENTS.md", ".gemini/GEMINI.md"] {
        assert!(user.0.read(file).contains("\n- Never use emojis in commit messages.\n"), "{file}");
    }
    assert_eq!(run(&["replay", "--strict"])["matches"], true);

    let second = |args: &[&str]| user.0.run(&[args, &["--home", &user.path("second")]].concat());
    second(&["init", "--personal"]);
    assert_eq!(second(&["--json", "learn"]).json()["outdated_exports"], json!([]));
    user.0.write("second/rules/own.md", "Be brief.\n");
    second(&["export"]).fails(1, "a block that another home exported");
    finish(&mut user.command("code/kiln", &["init", "--personal"]))
        .fails(1, "a project or a home of its own");
}

#[test]
fn a_project_keeps_its_history_under_a_new_remote_and_a_new_name() {
    let user = User::new();
    user.0.write(
        ".claude/projects/p/1.jsonl",
        claude(&user.path("code/kiln/src"), 1, "Never force push to main."),
    );
    user.json(&["init"]);
    user.json(&["learn"]);
    git(&user.folder("code/kiln"), &["remote", "add", "origin", "git@example.org:pottery/oven.git"]);
    std::fs::rename(user.folder("code/kiln"), user.folder("code/oven")).unwrap();
    user.0.write(".claude/projects/p/2.jsonl", claude(&user.path("code/oven"), 2, "Always run the linter."));
    let ran = finish(&mut user.command("code/oven", &["learn", "--json"]));
    assert!(items(&ran.json()["pending"]).len() == 2 && !ran.err.contains("warning"), "{ran:?}");
}

#[test]
fn a_repository_gets_its_own_home_beneath_another_and_a_home_for_logs_can_find_too() {
    let user = two_projects();
    let home_of =
        |folder, args: &[&str]| finish(user.command(folder, args).arg("--json")).json()["home"].clone();
    home_of("code", &["init", "--find"]);
    finish(&mut user.command("code/kiln", &["status"])).fails(1, "is not a home");
    assert_eq!(home_of("code/kiln/src", &["init"]), user.path("code/kiln"));

    user.0.write("code/kiln-shop/logs/2026-04-01.jsonl", "");
    assert!(finish(&mut user.command("code/kiln-shop", &["init"])).err.contains("init --find"));
    assert_eq!(
        finish(&mut user.command("code/kiln-shop", &["init", "--find"]))
            .out
            .matches("1 conversation")
            .count(),
        3
    );
}
