//! What git knows of a file: whether it may have come with a repository, when its lines were written, and what it once was.

use std::collections::BTreeMap;
use std::io::{Seek, Write};
use std::path::Path;
use std::process::{Command, Stdio};

use crate::error::{At, Error, Result};
use crate::text::{phrasing, text_file};
use crate::time::Time;

/// The top of the repository that `path` lies in.
///
/// Not left to git, which would take a committed folder that looks like a bare repository for one.
pub(crate) fn top(path: &Path) -> Option<&Path> {
    path.ancestors().skip(1).find(|folder| folder.join(".git").exists())
}

fn git(folder: &Path) -> Command {
    let mut git = Command::new("git");
    git.args(["-c", "core.fsmonitor=false"])
        .current_dir(folder)
        // A git hook has these set for its own repository.
        .env_remove("GIT_DIR")
        .env_remove("GIT_INDEX_FILE")
        .env_remove("GIT_WORK_TREE")
        .env_remove("GIT_LITERAL_PATHSPECS")
        // A partial clone would otherwise contact its server.
        .env("GIT_NO_LAZY_FETCH", "1")
        .stdin(Stdio::null());
    git
}

/// What git prints, if it succeeds.
fn ask(top: &Path, arguments: &[&str], path: Option<&std::ffi::OsStr>) -> Option<Vec<u8>> {
    let output = git(top).args(arguments).args(path).output();
    output.ok().filter(|output| output.status.success()).map(|output| output.stdout)
}

/// The texts that `revision` has at or under `paths`, all counted from the folder `root`.
pub(crate) fn files_at(root: &Path, revision: &str, paths: &[&str]) -> Result<BTreeMap<String, String>> {
    let refuse = |cause: &str| {
        Error::not_found(format!("cannot read the git revision `{revision}`: {cause}"))
            .with_hint("name one that this clone has; in CI, fetch the target branch first")
    };
    let run = |command: &mut Command| match command.output() {
        Ok(output) if output.status.success() => Ok(output.stdout),
        Ok(output) => Err(refuse(&phrasing::one_line(&String::from_utf8_lossy(&output.stderr)))),
        Err(cause) => Err(refuse(&format!("git does not run: {cause}"))),
    };
    top(&root.join(".git")).ok_or_else(|| refuse("the home is in no repository"))?;
    let list = ["--literal-pathspecs", "ls-tree", "-r", "-z", "--end-of-options", revision];
    let listed = String::from_utf8_lossy(&run(git(root).args(list).args(paths))?).into_owned();
    // Each entry is `MODE blob ID<tab>PATH`, and the mode of a plain file starts with 100.
    let files =
        listed.split('\0').filter(|entry| entry.starts_with("100")).filter_map(|it| it.split_once('\t'));
    let files = Vec::from_iter(files.filter_map(|(about, path)| Some((path, about.rsplit(' ').next()?))));
    let ids = || {
        let mut ids = tempfile::tempfile()?;
        ids.write_all(phrasing::ended(files.iter().map(|(_, id)| *id)).as_bytes())?;
        ids.rewind().map(|()| ids)
    };
    let ids = ids().at("write in", &std::env::temp_dir())?;
    let printed = run(git(root).args(["cat-file", "--batch=%(objectsize)"]).stdin(ids))?;
    let mut rest = printed.as_slice();
    let mut next = || {
        let (size, after) = rest.split_at(memchr::memchr(b'\n', rest)? + 1);
        let (bytes, after) = after.split_at_checked(str::from_utf8(size).ok()?.trim().parse().ok()?)?;
        rest = after.get(1..)?;
        Some(bytes.to_vec())
    };
    let mut file = |path: &str| {
        let bytes = next().ok_or_else(|| refuse(&format!("this clone lacks its {path}")))?;
        Ok((path.to_owned(), text_file::decode(bytes, Path::new(path))?))
    };
    files.iter().map(|(path, _)| file(path)).collect()
}

/// Whether git tracks `path`, or what it is a link to. Inside a repository, any doubt counts as yes.
pub(crate) fn is_tracked(path: &Path) -> bool {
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
