//! Which project a conversation belongs to.
//!
//! A repository's subfolders, worktrees and copies are one project. The disk settles that where it still has the folder,
//! the remote where the transcript names one, and otherwise the folder's name does.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::folder_names;
use crate::disk;
use crate::home::repository::{Repository, remote_key};

/// Where a conversation began. The remote and the branch are empty where the transcript names none.
#[derive(Clone, Debug, Default)]
pub(crate) struct Whereabouts {
    pub folder: String,
    pub remote: String,
    pub branch: String,
}

/// What is known of the project in one folder.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Project {
    pub name: String,
    /// The same for all copies of one repository.
    pub repository: Option<String>,
}

impl Project {
    fn in_repository(repository: &Repository) -> Self {
        Self { name: repository.name(), repository: Some(repository.key()) }
    }

    /// `None` for a folder that is no project's, such as the user's own.
    pub fn at(place: &Whereabouts) -> Option<Self> {
        let by_name = || {
            let name = folder_names::project_name(&place.folder, &place.branch)?;
            Some(Self { name, repository: remote_key(&place.remote) })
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

    pub fn project(&self) -> Project {
        let plain = || Project { name: disk::file_name(&self.root), repository: None };
        self.repository.as_ref().map_or_else(plain, Project::in_repository)
    }

    /// Its folders on this machine.
    pub fn folders(&self) -> impl Iterator<Item = &PathBuf> {
        [&self.root].into_iter().chain(self.repository.iter().flat_map(|repository| &repository.worktrees))
    }

    pub fn includes(&self, place: &Whereabouts) -> bool {
        let named = Path::new(&place.folder);
        let folder = named.canonicalize().unwrap_or_else(|_| named.to_owned());
        let lies_inside = self.folders().any(|own| folder.starts_with(own));
        match (&self.repository, Repository::around(&folder)) {
            // A worktree that has been deleted may have lain within another repository.
            (Some(ours), Some(theirs)) => return ours.is_same(&theirs) || lies_inside && !folder.exists(),
            // A repository within a plain folder is a project of its own.
            (None, Some(theirs)) => return lies_inside && !theirs.top.starts_with(&self.root),
            _ if lies_inside || folder.exists() => return lies_inside,
            _ => {}
        }
        let remotes = self.repository.as_ref().map_or(&[][..], |repository| &repository.remotes);
        match remote_key(&place.remote) {
            Some(remote) if !remotes.is_empty() => remotes.contains(&remote),
            _ => {
                let published = remotes.iter().filter_map(|remote| remote.rsplit('/').next());
                let own = self.project().name;
                published
                    .chain([own.as_str()])
                    .any(|name| folder_names::names(&place.folder, &place.branch, name))
            }
        }
    }
}
