//! Which files of a folder are logs.

use std::path::{Path, PathBuf};

use crate::disk;
use crate::error::Error;
use crate::time::Day;

/// Files that agents keep beside their transcripts, and that hold no conversation or repeat one.
const NOT_TRANSCRIPTS: [&str; 3] = ["journal.jsonl", "history.jsonl", "session_index.jsonl"];

fn without_compression(name: &str) -> &str {
    name.strip_suffix(".gz").or_else(|| name.strip_suffix(".zst")).unwrap_or(name)
}

fn is_daily_log(path: &Path) -> bool {
    let name = disk::file_name(path).to_ascii_lowercase();
    without_compression(&name).strip_suffix(".jsonl").is_some_and(|date| date.parse::<Day>().is_ok())
        && path.is_file()
}

#[derive(Default)]
pub(crate) struct Found {
    pub logs: Vec<PathBuf>,
    pub others: Vec<PathBuf>,
    /// Why each folder that could not be listed could not.
    pub unlisted: Vec<Error>,
}

impl Found {
    pub fn daily_logs(&mut self, paths: Vec<PathBuf>) {
        for path in paths.into_iter().filter(|path| !disk::file_name(path).starts_with('.')) {
            if is_daily_log(&path) { self.logs.push(path) } else { self.others.push(path) }
        }
    }

    /// A file of any name, or the logs in a folder.
    pub fn place(&mut self, path: PathBuf) {
        if path.is_dir() { self.folder(&path) } else { self.logs.push(path) }
    }

    /// A folder that has daily logs gives only those; any other gives its JSONL files, at any depth.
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
            } else if NOT_TRANSCRIPTS.contains(&name.as_str()) {
                self.others.push(path);
            } else if path.is_file()
                && (without_compression(&name.to_ascii_lowercase()).ends_with(".jsonl")
                    || name.contains(".jsonl.reset."))
            {
                self.logs.push(path);
            }
        }
    }
}
