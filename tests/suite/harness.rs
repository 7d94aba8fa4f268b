//! A scratch home, and the command run on it.

use std::collections::BTreeMap;
use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::LazyLock;

use serde_json::{Value, json};

pub const BINARY: &str = env!("CARGO_BIN_EXE_stillhouse");
pub const CONSTITUTION: &str = "# Charter\n\n## Honesty\n- Give a true account of your work, above all when it went badly for you.\n\n\
    ## Respect\n- Guard what people entrust to you, and deal evenly with all of them.\n";

const AGENT_VARIABLES: [&str; 8] = [
    "CLAUDE_CONFIG_DIR",
    "CODEX_HOME",
    "GEMINI_CLI_HOME",
    "COPILOT_HOME",
    "QWEN_HOME",
    "XDG_DATA_HOME",
    "OPENCLAW_STATE_DIR",
    "PI_CODING_AGENT_DIR",
];

/// The real user's, so that the model is fetched only once.
pub static CACHE: LazyLock<PathBuf> = LazyLock::new(|| {
    std::env::var_os("STILLHOUSE_CACHE")
        .map_or_else(|| dirs::cache_dir().unwrap().join("stillhouse"), PathBuf::from)
});

pub struct Home {
    folder: tempfile::TempDir,
    /// Stands in for the user's own folder.
    pub user: tempfile::TempDir,
    pub env: Vec<(&'static str, String)>,
}

#[derive(Debug)]
pub struct Ran {
    pub code: i32,
    pub out: String,
    pub err: String,
}

impl Ran {
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.out).unwrap_or_else(|_| panic!("not JSON: {self:?}"))
    }

    #[track_caller]
    pub fn fails(&self, code: i32, words: &str) {
        assert!(
            self.code == code && self.err.contains(words) && !self.err.contains("panicked"),
            "wanted exit {code} and {words:?}: {self:?}"
        );
    }
}

pub fn finish(command: &mut Command) -> Ran {
    let output = command.output().unwrap();
    let text = |bytes| String::from_utf8(bytes).unwrap();
    Ran { code: output.status.code().unwrap_or(-1), out: text(output.stdout), err: text(output.stderr) }
}

pub fn git(folder: &Path, args: &[&str]) {
    let mut git = Command::new("git");
    git.args(["-c", "user.name=tester", "-c", "user.email=tester@example.org"]).args(args);
    let ran = finish(git.env("GIT_CONFIG_GLOBAL", folder.join("none")).current_dir(folder));
    assert_eq!(ran.code, 0, "{ran:?}");
}

pub fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_else(|| panic!("not a string: {value}"))
}

pub fn items(value: &Value) -> &[Value] {
    value.as_array().unwrap_or_else(|| panic!("not an array: {value}"))
}

pub fn repository(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(path)
}

/// Every file under `folder`, by its relative path.
pub fn files_under(folder: &Path) -> BTreeMap<String, Vec<u8>> {
    let mut files = BTreeMap::new();
    let mut folders = vec![folder.to_owned()];
    while let Some(current) = folders.pop() {
        for path in fs::read_dir(current).unwrap().map(|entry| entry.unwrap().path()) {
            if path.is_dir() {
                folders.push(path);
            } else {
                files.insert(
                    path.strip_prefix(folder).unwrap().to_str().unwrap().replace('\\', "/"),
                    fs::read(&path).unwrap(),
                );
            }
        }
    }
    files
}

type Snapshot = BTreeMap<String, Vec<u8>>;

/// The sample, distilled and approved once for all tests.
static KNOWING: LazyLock<Snapshot> = LazyLock::new(|| {
    let home = Home::from_files(&files_under(&repository("fixtures/sample")));
    home.approve_all(&["distill"]);
    files_under(home.path())
});

/// The same with every layer drafted and approved.
static LAYERED: LazyLock<Snapshot> = LazyLock::new(|| {
    let home = Home::knowing();
    for command in ["insight", "rules-distill", "distill-identity", "amend-constitution"] {
        assert!(!home.approve_all(&[command]).is_empty(), "{command} proposed nothing");
    }
    files_under(home.path())
});

impl Home {
    pub fn bare() -> Self {
        Self::bare_in(&std::env::temp_dir())
    }

    pub fn bare_in(place: &Path) -> Self {
        Self {
            folder: tempfile::tempdir_in(place).unwrap(),
            user: tempfile::tempdir().unwrap(),
            env: Vec::new(),
        }
    }

    pub fn new() -> Self {
        let home = Self::bare();
        fs::create_dir(home.file("logs")).unwrap();
        home
    }

    /// A home that reads the transcripts in `chats`. `settings` are added to its own.
    pub fn of_chats(settings: &str) -> Self {
        let home = Self::new();
        home.write("stillhouse.toml", format!("[[source]]\npath = \"chats\"\n\n{settings}"));
        fs::create_dir(home.file("chats")).unwrap();
        home
    }

    pub fn from_files(files: &Snapshot) -> Self {
        let home = Self::bare();
        files.iter().for_each(|(path, bytes)| home.write(path, bytes));
        home
    }

    pub fn knowing() -> Self {
        Self::from_files(&KNOWING)
    }

    pub fn layered() -> Self {
        Self::from_files(&LAYERED)
    }

    /// A home in which every statement is a pattern, one episode each.
    pub fn of_statements(statements: &[&str]) -> Self {
        let home = Self::new();
        home.write("stillhouse.toml", "[knowledge]\nmin_support = 1\n");
        statements.iter().for_each(|statement| home.note("2024-02-01", statement));
        home
    }

    /// Makes any attempt to load ONNX Runtime fail.
    pub fn without_runtime(mut self) -> Self {
        self.env.push(("ORT_DYLIB_PATH", self.file("no-such-runtime").display().to_string()));
        self
    }

    pub fn with_runtime(mut self) -> Self {
        self.env.retain(|(name, _)| *name != "ORT_DYLIB_PATH");
        self
    }

    pub fn path(&self) -> &Path {
        self.folder.path()
    }

    pub fn file(&self, path: &str) -> PathBuf {
        self.path().join(path)
    }

    pub fn write(&self, path: &str, bytes: impl AsRef<[u8]>) {
        fs::create_dir_all(self.file(path).parent().unwrap()).unwrap();
        fs::write(self.file(path), bytes).unwrap();
    }

    pub fn read(&self, path: &str) -> String {
        fs::read_to_string(self.file(path)).unwrap()
    }

    pub fn append(&self, path: &str, line: &str) {
        writeln!(fs::File::options().append(true).create(true).open(self.file(path)).unwrap(), "{line}")
            .unwrap();
    }

    /// Appends an episode to the log of `day`, late in that day and after those already there.
    pub fn episode(&self, day: &str, kind: &str, data: Value) {
        let path = format!("logs/{day}.jsonl");
        let count = fs::read_to_string(self.file(&path)).map_or(0, |log| log.lines().count());
        let ts = format!("{day}T22:{:02}:{:02}Z", count / 60, count % 60);
        self.append(&path, &json!({"ts": ts, "type": kind, "data": data}).to_string());
    }

    pub fn note(&self, day: &str, content: &str) {
        self.episode(day, "note", json!({ "content": content }));
    }

    /// The Markdown files of a layer's folder.
    pub fn layer(&self, folder: &str) -> Vec<String> {
        let in_layer = |path: &String| path.starts_with(&format!("{folder}/")) && !path.contains("/.");
        files_under(self.path()).into_keys().filter(in_layer).collect()
    }

    /// Everything but the store and the logs.
    pub fn gated_files(&self) -> Snapshot {
        files_under(self.path())
            .into_iter()
            .filter(|(path, _)| !path.starts_with(".stillhouse") && !path.starts_with("logs"))
            .collect()
    }

    /// Each file outside `logs` and `chats` as text in lower case: its name, its bytes, and any zstd frame in it.
    pub fn all_written(&self) -> BTreeMap<String, String> {
        let opened = |(path, bytes): (String, Vec<u8>)| {
            let mut all = [path.as_bytes(), b"\n", &bytes].concat();
            for at in memchr::memmem::find_iter(&bytes, &[0x28, 0xb5, 0x2f, 0xfd]) {
                let _ = zstd::Decoder::new(&bytes[at..])
                    .map(|decoder| std::io::Read::read_to_end(&mut decoder.single_frame(), &mut all));
            }
            all.dedup_by(|next, last| *next == 0 && *last == 0);
            (path, String::from_utf8_lossy(&all).to_lowercase())
        };
        let is_ours = |(path, _): &(String, _)| !path.starts_with("logs/") && !path.starts_with("chats/");
        files_under(self.path()).into_iter().filter(is_ours).map(opened).collect()
    }

    /// Those of them that have `text`.
    pub fn holders(&self, text: &str) -> Vec<String> {
        let has = |(path, all): (String, String)| all.contains(&text.to_lowercase()).then_some(path);
        self.all_written().into_iter().filter_map(has).collect()
    }

    /// Appends a line of Claude Code's to the conversation of `day`, in `chats`.
    pub fn chat(&self, day: &str, role: &str, content: Value) {
        let path = format!("chats/{day}.jsonl");
        fs::create_dir_all(self.file("chats")).unwrap();
        let count = fs::read_to_string(self.file(&path)).map_or(0, |chat| chat.lines().count());
        let line = json!({
            "type": role, "sessionId": day, "uuid": format!("{day}-{count:024}"),
            "timestamp": format!("{day}T09:{:02}:{:02}Z", count / 60, count % 60),
            "message": {"role": role, "content": content},
        });
        self.append(&path, &line.to_string());
    }

    /// Appends a call of the shell and what it printed.
    pub fn tool(&self, day: &str, command: &str, output: &str) {
        self.chat(
            day,
            "assistant",
            json!([{"type": "tool_use", "name": "Bash", "input": {"command": command}}]),
        );
        self.chat(day, "user", json!([{"type": "tool_result", "content": output}]));
    }

    /// Writes a file and commits it, with the home as the repository.
    pub fn commit(&self, path: &str, text: &str, time: &str) {
        self.write(path, text);
        for args in [&["init"][..], &["add", path], &["commit", "--message", path, "--date", time]] {
            git(self.path(), args);
        }
    }

    /// Runs the command as a user whom permissions bind, which root is not.
    #[cfg(unix)]
    pub fn run_unprivileged(&self, args: &[&str]) -> Ran {
        use std::os::unix::fs::{PermissionsExt, lchown};
        use std::os::unix::process::CommandExt;
        const NOBODY: u32 = 65534;
        if !rustix::process::geteuid().is_root() {
            return self.run(args);
        }
        let mut open = vec![self.path().to_owned()];
        while let Some(path) = open.pop() {
            lchown(&path, Some(NOBODY), None).unwrap();
            open.extend(fs::read_dir(&path).into_iter().flatten().map(|entry| entry.unwrap().path()));
        }
        // The build folder may be closed to others.
        let place = tempfile::tempdir().unwrap();
        fs::set_permissions(&place, fs::Permissions::from_mode(0o755)).unwrap();
        let binary = place.path().join("stillhouse");
        assert!(
            fs::hard_link(BINARY, &binary).is_ok()
                || Command::new("cp").arg(BINARY).arg(&binary).status().unwrap().success()
        );
        finish(self.command_of(binary.as_os_str(), args).uid(NOBODY))
    }

    pub fn command(&self, args: &[&str]) -> Command {
        self.command_of(&std::env::var_os("STILLHOUSE_TEST_BINARY").unwrap_or(BINARY.into()), args)
    }

    fn command_of(&self, binary: &std::ffi::OsStr, args: &[&str]) -> Command {
        let mut command = Command::new(binary);
        command
            .args(args)
            .current_dir(self.path())
            .stdin(Stdio::null())
            .env_remove("STILLHOUSE_HOME")
            .env_remove("MOLTBOOK_HOME");
        // No test may find the conversations of whoever runs it.
        for name in AGENT_VARIABLES {
            command.env_remove(name);
        }
        command
            .env("HOME", self.user.path())
            .env("STILLHOUSE_CACHE", &*CACHE)
            .env("ORT_DISABLE_TELEMETRY", "1")
            .env("USER", "tester")
            .env_remove("VISUAL")
            .envs(self.env.iter().cloned());
        command
    }

    pub fn run(&self, args: &[&str]) -> Ran {
        finish(&mut self.command(args))
    }

    /// What a command that must succeed prints.
    #[track_caller]
    pub fn ok(&self, args: &[&str]) -> String {
        let ran = self.run(args);
        assert_eq!(ran.code, 0, "{args:?}: {ran:?}");
        ran.out
    }

    #[track_caller]
    pub fn json(&self, args: &[&str]) -> Value {
        serde_json::from_str(&self.ok(&[&["--json"], args].concat())).unwrap()
    }

    #[track_caller]
    pub fn propose(&self, args: &[&str]) -> Vec<String> {
        items(&self.json(args)["proposals"]).iter().map(|id| text(id).to_owned()).collect()
    }

    /// Approves all that a command proposes, and gives the decisions' ids.
    #[track_caller]
    pub fn approve_all(&self, args: &[&str]) -> Vec<String> {
        self.propose(args).iter().map(|id| text(&self.json(&["approve", id])["id"]).to_owned()).collect()
    }

    pub fn knowledge(&self) -> Vec<Value> {
        fs::read(self.file("knowledge.json"))
            .map_or(Vec::new(), |bytes| serde_json::from_slice(&bytes).unwrap())
    }

    /// Distills, approves, and gives the rows of `knowledge.json`.
    #[track_caller]
    pub fn learn(&self) -> Vec<Value> {
        self.approve_all(&["distill"]);
        self.knowledge()
    }

    /// The one row whose pattern has `words`.
    #[track_caller]
    pub fn row(&self, words: &str) -> Value {
        let rows: Vec<_> = self
            .knowledge()
            .into_iter()
            .filter(|row| row["pattern"].as_str().is_some_and(|pattern| pattern.contains(words)))
            .collect();
        assert_eq!(rows.len(), 1, "rows with {words:?}: {rows:?}");
        rows[0].clone()
    }
}
