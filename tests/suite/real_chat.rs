//! Against a real Ollama. `.ci/real-chat` installs it and runs these; `cargo test` alone passes over them.

use std::net::{TcpListener, TcpStream};
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};
use std::time::Duration;

use crate::harness::{CONSTITUTION, Home, finish, items, text};

struct Ollama {
    server: Child,
    address: String,
}

impl Ollama {
    fn start() -> Self {
        let tools =
            PathBuf::from(std::env::var_os("STILLHOUSE_TEST_TOOLS").expect("run this through .ci/real-chat"));
        let address = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().to_string();
        let ollama = || {
            let mut command = Command::new(tools.join("ollama/bin/ollama"));
            command
                .env("OLLAMA_HOST", &address)
                .env("OLLAMA_NO_CLOUD", "1")
                .env("HOME", &tools)
                .current_dir(tools.join("smollm2"));
            command
        };
        let server = ollama().arg("serve").stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
        let running = Self { server, address: address.clone() };
        assert!((0..600).any(|_| {
            TcpStream::connect(&address)
                .inspect_err(|_| std::thread::sleep(Duration::from_millis(100)))
                .is_ok()
        }));
        if finish(ollama().args(["show", "smol"])).code != 0 {
            assert_eq!(finish(ollama().args(["create", "smol"])).code, 0);
        }
        running
    }
}

impl Drop for Ollama {
    /// Politely, so that it stops its model process too.
    fn drop(&mut self) {
        let _ = Command::new("kill").arg(self.server.id().to_string()).status();
        let _ = self.server.wait();
    }
}

/// So small a model sometimes rambles to its limit or cites nothing. That must be reported, and then retried.
fn persist(home: &Home, command: &str) -> serde_json::Value {
    for _ in 0..6 {
        let ran = home.run(&[command, "--json"]);
        if ran.code == 0 {
            return ran.json();
        }
        ran.fails(1, "model call");
    }
    panic!("`{command}` kept failing");
}

#[test]
#[ignore = "needs Ollama; see .ci/real-chat"]
fn over_both_apis_episodes_become_a_traced_skill_that_replays_without_the_server() {
    let ollama = Ollama::start();
    let learned = ["ollama", "openai"].map(|api| {
        let home = Home::of_statements(&[
            "Back up the database before running a migration.",
            "A database migration fails when the disk is nearly full.",
            "Rehearse each migration on a copy of the database.",
            "A long migration locks the orders table.",
            "Write a rollback script for every schema migration.",
        ]);
        home.write("constitution/charter.md", CONSTITUTION);
        let stages = r#"["draft", "classify", "dedup"]"#;
        let server = format!("api = \"{api}\"\nurl = \"http://{}\"\nmodel = \"smol\"", ollama.address);
        let limits = "context = 4096\nreply_tokens = 700\npairs_per_day = 1";
        home.append("stillhouse.toml", &format!("[chat]\n{server}\n{limits}\nstages = {stages}"));
        home.ok(&["doctor"]);
        persist(&home, "distill");
        home.approve_all(&["review"]);
        // It may decline, and that answer is recorded. Another prompt asks afresh.
        let drafts = |attempt: u8| {
            let has_drafted = !items(&persist(&home, "insight")["proposals"]).is_empty();
            home.write(
                "prompts/skill.md",
                format!("Write a skill of {} lines from the statements.", attempt + 2),
            );
            has_drafted
        };
        assert!((0..4).any(drafts));
        home.approve_all(&["review"]);

        let skill = home.layer("skills").remove(0);
        println!("{api}:\n{}", home.read(&skill));
        let trace = home.json(&["trace", &skill]);
        assert_eq!((text(&trace["steps"][0]["author"]), items(&trace["decisions"]).len()), ("worded", 2));
        assert!(text(&trace["episodes"][0]["quote"]).contains("migration"));

        // What so small a model finds is of no use, but the server must take the request, and the reply be recorded.
        home.write("stillhouse.toml", home.read("stillhouse.toml").replace("\"classify\"", "\"extract\""));
        let run = persist(&home, "distill");
        assert!(run["chat"]["calls"].as_u64() >= Some(1));
        (home, run["root"].clone())
    });

    drop(ollama);
    for (home, root) in learned {
        assert_eq!(home.run(&["doctor"]).code, 3, "the server is gone");
        assert_eq!((&home.json(&["replay"])["root"], &home.json(&["reprocess"])["root"]), (&root, &root));
    }
}
