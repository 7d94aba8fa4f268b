//! Whether a file may have come with a repository.

use std::path::Path;
use std::process::{Command, Stdio};

/// Whether git tracks `path`, or what it is a link to. Inside a repository, any doubt counts as yes.
pub(super) fn is_tracked(path: &Path) -> bool {
    is_in_index(path) || path.canonicalize().is_ok_and(|target| target != path && is_in_index(&target))
}

fn is_in_index(path: &Path) -> bool {
    // Not left to git, which would take a committed folder that looks like a bare repository for one.
    let Some(top) = path.ancestors().skip(1).find(|folder| folder.join(".git").exists()) else {
        return false;
    };
    let mut pattern = std::ffi::OsString::from(":(icase,literal)");
    pattern.push(path.strip_prefix(top).unwrap_or(path));
    let listed = Command::new("git")
        .args(["-c", "core.fsmonitor=false", "ls-files", "--"])
        .arg(pattern)
        .current_dir(top)
        // A git hook has these set for its own repository.
        .env_remove("GIT_DIR")
        .env_remove("GIT_INDEX_FILE")
        .env_remove("GIT_WORK_TREE")
        .env_remove("GIT_LITERAL_PATHSPECS")
        .stdin(Stdio::null())
        .output();
    !listed.is_ok_and(|listed| listed.status.success() && listed.stdout.is_empty())
}
