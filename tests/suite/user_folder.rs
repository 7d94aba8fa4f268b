//! A made-up user, with repositories and the transcripts that their agents keep of them.

use std::path::PathBuf;
use std::process::Command;

use serde_json::{Value, json};

use crate::harness::{Home, finish, git};

pub fn lines(lines: &[Value]) -> String {
    lines.iter().map(|line| format!("{line}\n")).collect()
}

pub fn at(day: u32, minute: u32) -> String {
    format!("2026-04-{day:02}T10:{minute:02}:00Z")
}

/// A conversation with Codex that began in `folder`.
pub fn codex(folder: &str, remote: Option<&str>, day: u32, typed: &str) -> String {
    let message = |minute, role, said| {
        let payload = json!({"type": "message", "role": role, "content": [{"text": said}]});
        json!({"timestamp": at(day, minute), "type": "response_item", "payload": payload})
    };
    let header = json!({"id": format!("{folder} {day}"), "cwd": folder, "git": {"repository_url": remote}});
    lines(&[
        json!({"timestamp": at(day, 0), "type": "session_meta", "payload": header}),
        message(1, "user", typed),
        message(2, "assistant", "Understood."),
    ])
}

pub fn claude(folder: &str, day: u32, typed: &str) -> String {
    let message = |minute, role, said| {
        let message = json!({"role": role, "content": said});
        json!({"type": role, "sessionId": day.to_string(), "cwd": folder, "timestamp": at(day, minute), "message": message})
    };
    lines(&[json!({"type": "mode"}), message(11, "user", typed), message(12, "assistant", "Understood.")])
}

pub fn gemini(day: u32, typed: &str) -> String {
    lines(&[
        json!({"sessionId": day.to_string(), "projectHash": "0", "startTime": at(day, 20)}),
        json!({"id": "1", "timestamp": at(day, 21), "type": "user", "content": [{"text": typed}]}),
    ])
}

/// Commands run in the repository `code/kiln`.
pub struct User(pub Home);

impl User {
    pub fn new() -> Self {
        let mut user = Self(Home::bare());
        user.0.env.push(("HOME", user.path("")));
        user.repository("code/kiln");
        user
    }

    pub fn folder(&self, inner: &str) -> PathBuf {
        self.0.path().canonicalize().unwrap().join(inner).components().collect()
    }

    pub fn path(&self, inner: &str) -> String {
        self.folder(inner).display().to_string()
    }

    pub fn repository(&self, inner: &str) -> String {
        self.0.write(&format!("{inner}/src/main.txt"), "");
        for args in [&["init"][..], &["add", "."], &["commit", "--message", "begin"]] {
            git(&self.folder(inner), args);
        }
        self.path(inner)
    }

    pub fn command(&self, inner: &str, args: &[&str]) -> Command {
        let mut command = self.0.command(args);
        command.current_dir(self.folder(inner));
        command
    }

    #[track_caller]
    pub fn json(&self, args: &[&str]) -> Value {
        let ran = finish(self.command("code/kiln", args).arg("--json"));
        assert_eq!(ran.code, 0, "{args:?}: {ran:?}");
        ran.json()
    }
}
