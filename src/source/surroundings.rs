//! What Gemini CLI and Cursor tell of a conversation only by where they keep its file.

use std::path::{Path, PathBuf};

use serde_json::Value;

use super::project::Limit;
use super::terms::Surroundings;
use crate::disk;
use crate::model::downloads::cache::sha256;
use crate::text::text_file;
use crate::time::Time;

/// The folder around `path` that holds one named `inner`, which `path` lies in.
fn owner_of<'a>(path: &'a Path, inner: &str) -> Option<&'a Path> {
    path.ancestors().find(|folder| folder.ends_with(inner))?.parent()
}

/// The file is `tmp/PROJECT/chats/…`. Earlier releases name the folder nowhere, and give only `hash`, which is of its path.
pub(super) fn of_gemini(path: &Path, hash: &str, limit: Option<&Limit>) -> Surroundings {
    let read = |path: PathBuf| text_file::read(&path).ok().flatten();
    let project = owner_of(path, "chats");
    let marked = || Some(read(project?.join(".project_root"))?.trim().to_owned());
    let listed = || {
        let list: Value =
            serde_json::from_str(&read(project?.parent()?.with_file_name("projects.json"))?).ok()?;
        let name = disk::file_name(project?);
        list["projects"]
            .as_object()?
            .iter()
            .find(|(_, slug)| **slug == name)
            .map(|(folder, _)| folder.clone())
    };
    let hashed = || {
        let mut folders = limit?.folders().map(|folder| folder.display().to_string());
        folders.find(|folder| sha256(folder.as_bytes()) == hash)
    };
    Surroundings { folder: marked().or_else(listed).or_else(hashed), ..Surroundings::default() }
}

/// The letters and digits of `name`, in runs.
fn runs(name: &str) -> Vec<String> {
    name.split(|c: char| !c.is_ascii_alphanumeric())
        .filter(|run| !run.is_empty())
        .map(str::to_lowercase)
        .collect()
}

/// The folders under `start` whose path from there has the runs `wanted`.
fn folders_spelled(start: &Path, wanted: &[String]) -> Vec<PathBuf> {
    if wanted.is_empty() {
        return vec![start.to_owned()];
    }
    let within = |inner: PathBuf| {
        let rest = wanted.strip_prefix(&runs(&disk::file_name(&inner))[..])?;
        (rest.len() < wanted.len() && inner.is_dir()).then(|| folders_spelled(&inner, rest))
    };
    disk::list(start).unwrap_or_default().into_iter().filter_map(within).flatten().collect()
}

/// The file is `projects/PROJECT/agent-transcripts/…`, where the project is its path with a hyphen for every other
/// character. That cannot be undone, so the folder is looked for on the disk, where only one may fit.
pub(super) fn of_cursor(path: &Path, is_dated: bool) -> Surroundings {
    let folder = || {
        let spelled = runs(&disk::file_name(owner_of(path, "agent-transcripts")?));
        let top = path.ancestors().last()?;
        let mut found = folders_spelled(top, spelled.strip_prefix(&runs(&top.to_string_lossy())[..])?);
        found.pop().filter(|_| found.is_empty())
    };
    let changed = path.metadata().and_then(|file| file.modified()).ok().filter(|_| !is_dated);
    let changed = changed.and_then(|time| jiff::Timestamp::try_from(time).ok());
    Surroundings {
        folder: folder().map(|folder| folder.display().to_string()),
        name: disk::file_name(path).split('.').next().map(str::to_owned),
        day: changed.map(|time| Time(time.as_microsecond()).day()),
        is_subagent: path.parent().is_some_and(|folder| folder.ends_with("subagents")),
    }
}
