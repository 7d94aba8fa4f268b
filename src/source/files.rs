//! Which files of a folder are logs.

use std::io::Read;
use std::path::{Path, PathBuf};

use super::database;
use crate::disk;
use crate::engine::record::Id;
use crate::error::Error;
use crate::home::stamp;
use crate::time::Day;

/// Files that agents keep beside their transcripts, and that hold no conversation or repeat one.
const NOT_TRANSCRIPTS: [&str; 3] = ["journal.jsonl", "history.jsonl", "session_index.jsonl"];

/// Ends the name of a file in which OpenClaw repeats a session, with all that went into its prompts.
pub(super) const TRAJECTORY: &str = ".trajectory.jsonl";
/// A session that is one object says so within this many bytes.
const OPENING_BYTES: u64 = 512;

fn without_compression(name: &str) -> &str {
    name.strip_suffix(".gz").or_else(|| name.strip_suffix(".zst")).unwrap_or(name)
}

pub(super) fn is_daily_log(path: &Path) -> bool {
    let name = disk::file_name(path).to_ascii_lowercase();
    without_compression(&name).strip_suffix(".jsonl").is_some_and(|date| date.parse::<Day>().is_ok())
        && path.is_file()
}

/// Whether the file at `path` is one JSON object that is a session, as OpenCode exports it and Gemini CLI once kept it.
fn is_session_object(path: &Path) -> bool {
    let mut start = Vec::new();
    let _ = std::fs::File::open(path).and_then(|file| file.take(OPENING_BYTES).read_to_end(&mut start));
    let start = String::from_utf8_lossy(&start).replace('\0', "");
    start.contains("\"projectHash\"") || start.contains("\"info\"") && start.contains("\"ses_")
}

fn is_transcript(path: &Path) -> bool {
    let name = disk::file_name(path).to_ascii_lowercase();
    let name = without_compression(&name);
    name.ends_with(".jsonl")
        || name.contains(".jsonl.reset.")
        || name == "openclaw-agent.sqlite"
        || name.starts_with("opencode") && name.ends_with(".db")
        || name.ends_with(".json") && is_session_object(path)
}

/// Changes whenever what the log at `path` holds does. `None` where that is no file.
pub(super) fn stamp(path: &Path) -> Option<Id> {
    let own = stamp::of(&path.metadata().ok().filter(|file| file.is_file())?);
    let journal = database::journal(path).metadata().ok().filter(|journal| journal.len() > 0);
    // SQLite, run by root, gives the journal its owner again at every opening, so only its size and time count.
    let changes = journal.map(|journal| format!("{:?}", (journal.len(), journal.modified().ok())));
    Some(changes.map_or(own, |changes| Id::derive("stamp", &[own.as_bytes(), changes.as_bytes()])))
}

#[derive(Default)]
pub(crate) struct Found {
    pub logs: Vec<PathBuf>,
    pub others: Vec<PathBuf>,
    /// Why each folder that could not be listed could not.
    pub unlisted: Vec<Error>,
}

impl Found {
    /// What [`Self::place`] finds at `path`.
    pub fn at(path: PathBuf) -> Self {
        let mut found = Self::default();
        found.place(path);
        found
    }

    /// For an agent's whole folder, where the files that are passed over are nobody's concern.
    pub fn without_others(self) -> Self {
        Self { others: Vec::new(), ..self }
    }

    pub fn daily_logs(&mut self, paths: Vec<PathBuf>) {
        for path in paths.into_iter().filter(|path| !disk::file_name(path).starts_with('.')) {
            if is_daily_log(&path) { self.logs.push(path) } else { self.others.push(path) }
        }
    }

    /// A file of any name, or the logs in a folder.
    pub fn place(&mut self, path: PathBuf) {
        if path.is_dir() { self.folder(&path) } else { self.logs.push(path) }
    }

    /// A folder that has daily logs gives only those; any other gives its transcripts, at any depth.
    fn folder(&mut self, folder: &Path) {
        let paths = match disk::list(folder) {
            Ok(paths) if paths.iter().any(|path| is_daily_log(path)) => return self.daily_logs(paths),
            Ok(paths) => paths,
            Err(error) => return self.unlisted.push(error),
        };
        for path in paths {
            let name = disk::file_name(&path);
            if path.is_dir() && !path.is_symlink() && !name.starts_with('.') {
                self.folder(&path);
            } else if NOT_TRANSCRIPTS.contains(&name.as_str()) || name.ends_with(TRAJECTORY) {
                self.others.push(path);
            } else if path.is_file() && is_transcript(&path) {
                self.logs.push(path);
            }
        }
    }
}
