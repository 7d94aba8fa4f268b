//! What git knows of a file: whether it may have come with a repository, and when its lines were written.

use std::path::Path;
use std::process::{Command, Stdio};

use crate::time::Time;

/// The top of the repository that `path` lies in.
///
/// Not left to git, which would take a committed folder that looks like a bare repository for one.
fn top(path: &Path) -> Option<&Path> {
    path.ancestors().skip(1).find(|folder| folder.join(".git").exists())
}

/// What git prints, if it succeeds.
fn ask(top: &Path, arguments: &[&str], path: Option<&std::ffi::OsStr>) -> Option<Vec<u8>> {
    let output = Command::new("git")
        .args(["-c", "core.fsmonitor=false"])
        .args(arguments)
        .args(path)
        .current_dir(top)
        // A git hook has these set for its own repository.
        .env_remove("GIT_DIR")
        .env_remove("GIT_INDEX_FILE")
        .env_remove("GIT_WORK_TREE")
        .env_remove("GIT_LITERAL_PATHSPECS")
        // A partial clone would otherwise contact its server.
        .env("GIT_NO_LAZY_FETCH", "1")
        .stdin(Stdio::null())
        .output();
    output.ok().filter(|output| output.status.success()).map(|output| output.stdout)
}

/// Whether git tracks `path`, or what it is a link to. Inside a repository, any doubt counts as yes.
pub(super) fn is_tracked(path: &Path) -> bool {
    is_in_index(path) || path.canonicalize().is_ok_and(|target| target != path && is_in_index(&target))
}

fn is_in_index(path: &Path) -> bool {
    let Some(top) = top(path) else { return false };
    let mut pattern = std::ffi::OsString::from(":(icase,literal)");
    pattern.push(path.strip_prefix(top).unwrap_or(path));
    ask(top, &["ls-files", "--"], Some(&pattern)).is_none_or(|listed| !listed.is_empty())
}

/// When each line of the file at `path` was first committed as it reads now. A line keeps its date when it is moved or
/// indented. `None` for one that is not committed, or is older than a shallow clone reaches; no lines where git cannot tell.
pub(crate) fn line_dates(path: &Path) -> Vec<Option<Time>> {
    let blame = || {
        let path = path.canonicalize().ok()?;
        let top = top(&path)?;
        let arguments = ["blame", "--line-porcelain", "--no-textconv", "-w", "-M", "-C", "--"];
        let blamed = ask(top, &arguments, Some(path.strip_prefix(top).ok()?.as_os_str()))?;
        let is_shallow = ask(top, &["rev-parse", "--is-shallow-repository"], None)?.starts_with(b"true");
        Some(dates_in(&String::from_utf8_lossy(&blamed), is_shallow))
    };
    blame().unwrap_or_default()
}

/// Each line of the file stands behind a tab, after a header that opens with its commit.
fn dates_in(blamed: &str, is_shallow: bool) -> Vec<Option<Time>> {
    let date = |header: &[&str]| {
        let is_committed = header.first()?.split(' ').next()?.contains(|digit| digit != '0');
        let is_cut_off = is_shallow && header.contains(&"boundary");
        let seconds: i64 = header.iter().find_map(|line| line.strip_prefix("author-time "))?.parse().ok()?;
        seconds.checked_mul(1_000_000).filter(|_| is_committed && !is_cut_off).map(Time)
    };
    let lines: Vec<&str> = blamed.lines().collect();
    lines.split_inclusive(|line| line.starts_with('\t')).map(date).collect()
}
