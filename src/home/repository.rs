//! Which git repository a folder lies in. Its files are read and git is not run, since a transcript can name any folder.

use std::path::{Path, PathBuf};

use crate::disk;
use crate::text::text_file;

pub(crate) struct Repository {
    /// That of the working tree that was asked about.
    pub top: PathBuf,
    /// That of the first working tree, or the folder of a bare repository.
    main: PathBuf,
    /// Each as a [`remote_key`], that of `origin` first.
    remotes: Vec<String>,
    /// All that git lists, even if they have been deleted.
    pub worktrees: Vec<PathBuf>,
}

/// Its path on the server, such as `owner/name`, which is the same for every way to write a remote's address. A remote on this machine keeps its path.
pub(crate) fn remote_key(address: &str) -> Option<String> {
    let address = address.trim().trim_end_matches('/');
    let address = address.strip_suffix(".git").unwrap_or(address).trim_end_matches('/');
    if Path::new(address).is_absolute() {
        return Some(address.to_owned());
    }
    let path = match address.split_once("://") {
        Some((_, rest)) => rest.split_once('/')?.1,
        None => address.split_once(':').map_or(address, |(_, path)| path),
    };
    path.contains(char::is_alphanumeric).then(|| path.trim_start_matches('/').to_lowercase())
}

/// Where the path in `file` leads, after `prefix`. A relative one starts beside the file.
fn follow(file: &Path, prefix: &str) -> Option<PathBuf> {
    let text = file.is_file().then(|| text_file::read(file).ok())???;
    let path = file.parent()?.join(text.strip_prefix(prefix)?.trim());
    Some(path.canonicalize().unwrap_or(path))
}

fn remotes(config: &str) -> Vec<String> {
    let mut section = "";
    let mut remotes = Vec::new();
    for line in config.lines().map(str::trim) {
        match line.split_once('=') {
            _ if line.starts_with('[') => section = line,
            Some((key, address)) if key.trim() == "url" && section.starts_with("[remote ") => {
                remotes.extend(remote_key(address).map(|key| (!section.contains("\"origin\""), key)));
            }
            _ => {}
        }
    }
    remotes.sort();
    remotes.into_iter().map(|(_, key)| key).collect()
}

impl Repository {
    /// `folder` itself may be gone. A repository of the user's whole folder, as for their dotfiles, is no project.
    pub fn around(folder: &Path) -> Option<Self> {
        let top = folder
            .ancestors()
            .find(|top| top.is_absolute() && top.join(".git").exists())?
            .canonicalize()
            .ok()?;
        if disk::user_folder().is_some_and(|user| user == top) {
            return None;
        }
        let own = follow(&top.join(".git"), "gitdir:").unwrap_or_else(|| top.join(".git"));
        // A worktree that git has forgotten still says where its repository is.
        let above = || own.parent().filter(|list| list.ends_with("worktrees"))?.parent().map(Path::to_owned);
        let common = follow(&own.join("commondir"), "").or_else(above).unwrap_or(own.clone());
        let main = match common.parent() {
            _ if common == own => top.clone(),
            Some(parent) if disk::file_name(&common).starts_with('.') => parent.to_owned(),
            _ => common.clone(),
        };
        let linked = disk::list(&common.join("worktrees")).unwrap_or_default().into_iter();
        let linked = linked.filter_map(|entry| Some(follow(&entry.join("gitdir"), "")?.parent()?.to_owned()));
        let worktrees = linked.chain([main.clone()]).collect();
        let config = text_file::read(&common.join("config")).ok().flatten().unwrap_or_default();
        Some(Self { top, main, remotes: remotes(&config), worktrees })
    }

    pub fn name(&self) -> String {
        disk::file_name(&self.main).trim_end_matches(".git").to_owned()
    }

    /// The same for all its worktrees and clones.
    pub fn key(&self) -> String {
        self.remotes.first().cloned().unwrap_or_else(|| self.main.display().to_string())
    }

    /// Whether this is a clone or a fork of the repository with `key`; `None` where it has no remote to tell by.
    /// A project that began from a template has that among its remotes too, but under another name.
    pub fn is_copy_of(&self, key: &str) -> Option<bool> {
        let origin = self.remotes.first()?;
        Some(
            self.remotes.iter().any(|remote| remote == key)
                && origin.rsplit('/').next() == key.rsplit('/').next(),
        )
    }

    pub fn is_same(&self, other: &Self) -> bool {
        let is_copy = |one: &Self, of: &Self| {
            one.is_copy_of(&of.key()) == Some(true) || Path::new(&one.key()) == of.main
        };
        self.main == other.main || is_copy(self, other) || is_copy(other, self)
    }
}
