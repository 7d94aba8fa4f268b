//! Which project a conversation belongs to.
//!
//! A repository's subfolders, worktrees and copies are one project. The disk settles that where it still has the folder,
//! the remote where the transcript names one, and otherwise the folder's name does.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::folder_names;
use crate::disk;
use crate::home;
use crate::home::repository::{Repository, remote_key};

/// Where a conversation began. The remote and the branch are empty where the transcript names none.
#[derive(Clone, Debug, Default)]
pub(crate) struct Whereabouts {
    pub folder: String,
    pub remote: String,
    pub branch: String,
}

impl Whereabouts {
    pub fn in_folder(folder: &str) -> Self {
        Self { folder: folder.to_owned(), ..Self::default() }
    }
}

/// What is known of the project in one folder.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Project {
    pub name: String,
    /// The same for all copies of one repository.
    pub repository: Option<String>,
    /// The project, from the home, of the limited source that took the folder in. It outlasts a new name or remote.
    pub limit: Option<String>,
}

impl Project {
    fn in_repository(repository: &Repository) -> Self {
        Self { name: repository.name(), repository: Some(repository.key()), limit: None }
    }

    /// `None` for a folder that is no project's, such as the user's own.
    pub fn at(place: &Whereabouts) -> Option<Self> {
        let by_name = || {
            let name = folder_names::project_name(&place.folder, &place.branch)?;
            Some(Self { name, repository: remote_key(&place.remote), limit: None })
        };
        Repository::around(Path::new(&place.folder)).as_ref().map(Self::in_repository).or_else(by_name)
    }
}

/// The one project that a source is limited to.
pub(crate) struct Limit {
    pub root: PathBuf,
    repository: Option<Repository>,
}

impl Limit {
    /// `folder` is absolute, and need not be on this machine.
    pub fn to(folder: &Path) -> Self {
        let folder = folder.canonicalize().unwrap_or_else(|_| folder.to_owned());
        let repository = Repository::around(&folder).filter(|_| folder.exists());
        Self { root: repository.as_ref().map_or(folder, |repository| repository.top.clone()), repository }
    }

    fn name(&self) -> String {
        self.repository.as_ref().map_or_else(|| disk::file_name(&self.root), Repository::name)
    }

    /// As the home at `home` knows it.
    pub fn project(&self, home: &Path) -> Project {
        let repository = self.repository.as_ref().map(Repository::key);
        Project { name: self.name(), repository, limit: Some(home::shown_path(home, &self.root)) }
    }

    /// Its folders on this machine.
    pub fn folders(&self) -> impl Iterator<Item = &PathBuf> {
        [&self.root].into_iter().chain(self.repository.iter().flat_map(|repository| &repository.worktrees))
    }

    pub fn includes(&self, place: &Whereabouts) -> bool {
        let named = Path::new(&place.folder);
        let folder = named.canonicalize().unwrap_or_else(|_| named.to_owned());
        let lies_inside = self.folders().any(|own| folder.starts_with(own));
        let has_our_remote =
            self.repository.as_ref().and_then(|ours| ours.is_copy_of(&remote_key(&place.remote)?));
        match (&self.repository, Repository::around(&folder)) {
            // What is gone may have been a repository of its own, or a worktree within another.
            _ if !folder.exists() && lies_inside => has_our_remote.unwrap_or(true),
            (Some(ours), Some(theirs)) => ours.is_same(&theirs),
            // A repository within a plain folder is a project of its own.
            (None, Some(theirs)) => lies_inside && !theirs.top.starts_with(&self.root),
            _ if folder.exists() => lies_inside,
            _ => has_our_remote.unwrap_or_else(|| {
                let origin = self.repository.as_ref().map(Repository::key);
                let own = self.name();
                let mut names = origin.iter().filter_map(|key| key.rsplit('/').next()).chain([own.as_str()]);
                names.any(|name| folder_names::names(&place.folder, &place.branch, name))
            }),
        }
    }
}
