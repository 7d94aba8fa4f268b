//! A model behind a program, with scripts that stand in for the agents, and the consent that it needs.

use std::os::unix::fs::PermissionsExt;
use std::process::Command;

use serde_json::json;

use crate::harness::{Home, files_under, finish, items};
use crate::transcripts::{conversation, ingest, talk};

const REPLY: &str = r#"{"lessons": [{"evidence": [{"number": 1, "quote": "use bun"}], "kind": "rule", "text": "Use bun to run things."}]}"#;

/// A home with one conversation, and a made-up user folder whose `bin` is the start of the `PATH`.
pub struct Desk {
    pub home: Home,
    user: Home,
}

impl Desk {
    pub fn new() -> Self {
        let (mut home, user) = (Home::new(), Home::bare());
        user.write("bin/.keep", "");
        // The system's own folders could hold a real agent, so the few programs needed are linked one by one.
        for program in ["git", "cat", "ls", "sleep"] {
            std::os::unix::fs::symlink(which::which(program).unwrap(), user.file("bin").join(program))
                .unwrap();
        }
        talk(&home, 1, &["no, use bun here, as @notes.md says"]);
        // The model and its runtime are fetched while the real folders are still in view.
        Home::knowing();
        for (name, folder) in [("PATH", "bin"), ("XDG_CONFIG_HOME", "config"), ("HOME", "")] {
            home.env.push((name, user.file(folder).display().to_string()));
        }
        Self { home, user }
    }

    /// Installs a script that notes how it was called, and then does `action`.
    fn install(&self, name: &str, action: &str) {
        let notes = self.user.path().display();
        let script = format!(
            "#!/bin/sh\nprintf '%s\\n' \"$@\" > {notes}/arguments\nls -A > {notes}/folder\ncat > {notes}/prompt\n{action}\n"
        );
        // Written by another process, since one that this process has open for writing may not be run yet.
        self.user.write("script", script);
        let path = self.user.file("bin").join(name);
        assert_eq!(finish(Command::new("cp").arg(self.user.file("script")).arg(&path)).code, 0);
        std::fs::set_permissions(path, std::fs::Permissions::from_mode(0o755)).unwrap();
    }

    pub fn install_answering(&self, name: &str) {
        self.install(name, &format!("echo '{REPLY}'"));
    }

    pub fn has_run(&self) -> bool {
        self.user.file("prompt").exists()
    }

    fn git(&self, args: &[&str]) {
        let mut git = Command::new("git");
        assert_eq!(finish(git.args(args).current_dir(self.home.path()).envs(self.home.env.clone())).code, 0);
    }
}

#[test]
fn one_flag_opts_in_to_an_agent_which_runs_without_tools_in_an_empty_folder() {
    for (agent, title, flags) in [
        ("claude", "Claude Code", ["--print\n", "--no-session-persistence\n", "--tools\n\n"]),
        ("codex", "Codex", ["exec\n--ephemeral\n", "--sandbox\nread-only\n", "features.shell_tool=false\n"]),
        ("gemini", "Gemini CLI", ["--extensions\nnone\n", "--policy\n", "--prompt\n"]),
    ] {
        let desk = Desk::new();
        let home = &desk.home;
        desk.install_answering(agent);
        for command in ["init", "doctor"] {
            let said = home.run(&[command]).out;
            let parts = [title, &format!("--chat {agent}"), "the turns that you typed"];
            assert!(parts.iter().all(|part| said.contains(part)), "{said}");
        }
        home.ok(&["distill"]);
        home.ok(&["init", "--chat", agent]);
        home.ok(&["distill", "--dry-run"]);
        assert!(!desk.has_run());

        assert_eq!(home.learn()[0]["pattern"], "Use bun to run things.");
        let arguments = desk.user.read("arguments");
        assert!(
            flags.iter().all(|flag| arguments.contains(flag)) && !arguments.contains("bun"),
            "{arguments}"
        );
        assert_eq!(desk.user.read("folder"), "");
        let prompt = desk.user.read("prompt");
        assert!(prompt.contains("[1] no, use bun here") && !prompt.contains("@notes"), "{prompt}");

        // An agent that keeps a transcript of the request all the same teaches nothing by it.
        let kept = conversation("claude-code", "2026-03-02", &[("user", &prompt), ("assistant", REPLY)]);
        assert_eq!(ingest(home, "kept.txt", "2026-03-02", &kept)["origins"]["operator"], 0);
    }
}

#[test]
fn a_program_needs_consent_for_this_home_and_these_arguments() {
    let desk = Desk::new();
    let home = &desk.home;
    desk.install_answering("my-model");
    let name = |argument: &str| {
        home.write(
            "stillhouse.toml",
            format!("[chat]\napi = \"command\"\ncommand = [\"my-model\", \"{argument}\"]\n"),
        );
    };
    name("$(echo one); two");
    home.ok(&["init"]);
    home.run(&["distill"]).fails(1, "stillhouse consent");
    assert!(home.run(&["doctor"]).code == 3 && !desk.has_run());

    let before = files_under(home.path());
    assert_eq!(home.json(&["consent"])["chat"]["given"], true);
    assert_eq!(files_under(home.path()), before, "the consent is kept outside the home");
    let mut copy = Home::from_files(&before);
    copy.env.clone_from(&home.env);
    copy.run(&["distill"]).fails(1, "stillhouse consent");
    name("other");
    home.run(&["distill"]).fails(1, "stillhouse consent");
    assert!(!desk.has_run());

    name("$(echo one); two");
    let root = home.json(&["distill"])["root"].clone();
    assert_eq!(desk.user.read("arguments"), "$(echo one); two\n");
    home.ok(&["consent", "--withdraw"]);
    assert_eq!((&home.json(&["replay"])["root"], &home.json(&["distill"])["root"]), (&root, &root));
    talk(home, 2, &["and use bun for the tests"]);
    home.run(&["distill"]).fails(1, "stillhouse consent");
}

#[test]
fn an_address_off_the_machine_needs_consent_once_git_tracks_the_file_that_names_it() {
    for file in ["stillhouse.toml", ".stillhouse/local.toml"] {
        let desk = Desk::new();
        let home = &desk.home;
        // Without its key no request can be made, so this test contacts nothing even where it fails.
        let name = |host: &str| {
            let chat = format!(
                "api = \"openai\"\nurl = \"http://{host}\"\nmodel = \"m\"\napi_key_env = \"NO_SUCH_KEY\""
            );
            home.write(file, format!("[chat]\n{chat}\nstages = [\"extract\"]\n"));
        };
        let needed = || home.json(&["init"])["chat"]["needed"] == true;
        name("chat.invalid");
        desk.git(&["init", "--quiet"]);
        assert!(!needed());
        desk.git(&["add", "--force", file]);
        home.run(&["distill"]).fails(1, "stillhouse consent");
        home.ok(&["consent"]);
        home.run(&["distill"]).fails(1, "chat.api_key_env");
        name("localhost.invalid");
        home.run(&["distill"]).fails(1, "stillhouse consent");
        name("127.0.0.1:9");
        assert!(!needed());
    }
}

#[test]
fn a_program_that_is_missing_fails_hangs_or_rambles_gets_a_clear_error() {
    let desk = Desk::new();
    let home = &desk.home;
    home.write("stillhouse.toml", "[chat]\napi = \"command\"\ncommand = [\"my-model\"]\n");
    home.ok(&["consent"]);
    home.run(&["distill"]).fails(1, "was not found");
    desk.install("my-model", "echo 'Please log in' >&2; exit 7");
    home.run(&["distill"]).fails(1, "Please log in");
    desk.install("my-model", "echo 'I would rather not.'");
    home.run(&["distill"]).fails(1, "no JSON object");
    assert!(home.propose(&["review"]).is_empty());

    desk.install("my-model", "sleep 600");
    let settings = home.read("stillhouse.toml");
    home.append("stillhouse.toml", "timeout_seconds = 1");
    home.run(&["distill"]).fails(1, "timed out");
    home.write("stillhouse.toml", settings);
    desk.install_answering("my-model");
    let run = home.json(&["distill"]);
    assert_eq!((items(&run["proposals"]).len(), &run["failures"]), (1, &json!([])));
}

#[test]
fn a_pull_can_neither_send_more_nor_change_the_script() {
    let desk = Desk::new();
    let home = &desk.home;
    let settings = "[chat]\napi = \"command\"\ncommand = [\"./model.sh\"]\n";
    home.write("model.sh", "#!/bin/sh\n");
    home.write("stillhouse.toml", format!("{settings}stages = [\"draft\"]\n"));
    home.ok(&["consent"]);
    home.write("stillhouse.toml", settings);
    home.run(&["distill"]).fails(1, "stillhouse consent");
    home.ok(&["consent"]);
    home.append("model.sh", "echo more");
    home.run(&["distill"]).fails(1, "stillhouse consent");
    home.run(&["init", "--chat", "codex"]).fails(1, "not on the PATH");
}
