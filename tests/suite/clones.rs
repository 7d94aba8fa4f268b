//! A repository with clones, and people with SSH keys.

use std::process::Command;

use serde_json::Value;

use crate::harness::{Home, finish, git, items, text};

/// Each has a key of another kind. The lead has a second one, `spare`, and `outsider` is on no list.
const KEYS: [(&str, &str); 5] = [
    ("lead", "ed25519"),
    ("spare", "ed25519"),
    ("second", "ecdsa"),
    ("third", "rsa"),
    ("outsider", "ed25519"),
];

pub struct Team {
    /// Holds the keys, and the repository that all push to.
    place: Home,
}

impl Team {
    pub fn new() -> Self {
        let place = Home::bare();
        for (name, kind) in KEYS {
            let mut generate = Command::new("ssh-keygen");
            generate.args(["-q", "-N", "", "-t", kind, "-C", "laptop", "-f"]).arg(place.file(name));
            assert_eq!(finish(generate.args(["-b", "2048"].iter().filter(|_| kind == "rsa"))).code, 0);
        }
        git(place.path(), &["init", "--bare", "--initial-branch=main", "origin"]);
        Self { place }
    }

    pub fn key(&self, name: &str) -> String {
        self.place.file(name).display().to_string()
    }

    /// The lines of a list of approvers with these keys.
    pub fn list(&self, keys: &[&str]) -> String {
        let line = |key: &&str| {
            format!("{}@example.org {}", key.replace("spare", "lead"), self.place.read(&format!("{key}.pub")))
        };
        keys.iter().map(line).collect()
    }

    /// Shares `home` and pushes it.
    pub fn publish(&self, home: &Home) {
        git(home.path(), &["init", "--initial-branch=main"]);
        git(home.path(), &["remote", "add", "origin", &self.key("origin")]);
        home.write(".git/info/exclude", "/chats\n/logs\n");
        home.ok(&["share"]);
        home.push();
    }

    /// The same, with three approvers of whom a rule needs two, and the constitution all.
    pub fn found(&self, home: &Home) {
        home.write("approvers", self.list(&["lead", "spare", "second", "third"]));
        home.append("stillhouse.toml", "[approvals]\nrules = 2\nconstitution = 3");
        self.publish(home);
    }

    /// It has no store and cannot load a model.
    pub fn clone(&self) -> Home {
        let home = Home::bare().without_runtime();
        git(home.path(), &["clone", &self.key("origin"), "."]);
        home.write(".git/info/exclude", "/chats\n/logs\n");
        home
    }

    /// Signs with each of `keys`, and gives the last result.
    #[track_caller]
    pub fn sign(&self, home: &Home, proposal: &str, keys: &[&str]) -> Value {
        keys.iter().fold(Value::Null, |_, key| home.json(&["approve", proposal, "--key", &self.key(key)]))
    }

    /// Has two people approve a new rule, and gives its file.
    #[track_caller]
    pub fn add_rule(&self, home: &Home, rule: &str) -> String {
        let proposal = home.propose(&["add-rule", rule]).remove(0);
        assert_eq!(self.sign(home, &proposal, &["lead", "second"])["approved"], true);
        home.rule_file(rule)
    }
}

impl Home {
    pub fn git(&self, args: &[&str]) {
        git(self.path(), args);
    }

    pub fn commit_all(&self) {
        self.git(&["add", "--all"]);
        self.git(&["commit", "--allow-empty", "--message", "Work"]);
    }

    pub fn push(&self) {
        self.commit_all();
        self.git(&["push", "origin", "HEAD:main"]);
    }

    /// Fails on a conflict.
    pub fn pull(&self) {
        self.git(&["pull", "--no-rebase", "--no-edit", "origin", "main"]);
    }

    /// Back to what was pushed.
    pub fn discard(&self) {
        self.git(&["reset", "--hard", "origin/main"]);
        self.git(&["clean", "-fd"]);
    }

    #[track_caller]
    pub fn rule_file(&self, words: &str) -> String {
        self.layer("rules").into_iter().find(|path| self.read(path).contains(words)).unwrap()
    }

    /// The folder of the change whose details have `words`.
    #[track_caller]
    pub fn change_folder(&self, words: &str) -> String {
        let has = |path: &String| path.ends_with("details.json") && self.read(path).contains(words);
        self.layer("provenance").into_iter().find(has).unwrap().replace("/details.json", "")
    }

    /// What `check` finds with these arguments, each as `PATH:LINE: reason`.
    #[track_caller]
    pub fn problems(&self, args: &[&str]) -> Vec<String> {
        let ran = self.run(&[&["--json", "check"], args].concat());
        let line = |it: &Value| format!("{}:{}: {}", text(&it["path"]), it["line"], text(&it["reason"]));
        let problems = Vec::from_iter(items(&ran.json()["problems"]).iter().map(line));
        assert_eq!(ran.code, if problems.is_empty() { 0 } else { 3 }, "{ran:?}");
        problems
    }

    #[track_caller]
    pub fn passes(&self) {
        assert_eq!(self.problems(&["--base", "origin/main"]), [""; 0]);
    }

    /// Asserts that `check --base` finds a problem at `place` whose reason has `words`.
    #[track_caller]
    pub fn fails_at(&self, place: &str, words: &str) {
        let problems = self.problems(&["--base", "origin/main"]);
        let is_it = |problem: &String| problem.starts_with(place) && problem.contains(words);
        assert!(problems.iter().any(is_it), "wanted {place} and {words:?}: {problems:#?}");
    }
}
