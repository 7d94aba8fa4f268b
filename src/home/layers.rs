//! Which files of a home are layers.

use std::path::Path;

use serde::Serialize;

use crate::disk;
use crate::error::Result;

pub(crate) const IDENTITY: &str = "identity.md";
/// Stands between a clause and what an amendment has added to it.
pub(crate) const AMENDMENT_MARK: &str = " In practice: ";

/// The parts of the prompt, in its order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Layer {
    Identity,
    Constitution,
    Skills,
    Rules,
}

impl Layer {
    pub const ALL: [Self; 4] = [Self::Identity, Self::Constitution, Self::Skills, Self::Rules];
    const FOLDERS: [Self; 3] = [Self::Constitution, Self::Skills, Self::Rules];

    pub fn name(self) -> &'static str {
        match self {
            Self::Identity => "identity",
            Self::Constitution => "constitution",
            Self::Skills => "skills",
            Self::Rules => "rules",
        }
    }

    /// The layer of a path relative to the home. Hidden, nested and other files belong to none.
    pub fn of(path: &str) -> Option<Self> {
        let Some((folder, name)) = path.split_once('/') else {
            return (path == IDENTITY).then_some(Self::Identity);
        };
        let is_markdown = name.to_ascii_lowercase().ends_with(".md")
            && !name.starts_with('.')
            && !name.contains(['/', '\\']);
        Self::FOLDERS.into_iter().find(|layer| is_markdown && layer.name() == folder)
    }
}

/// The layer files that are on the disk, relative to `root`.
pub(crate) fn present(root: &Path) -> Result<Vec<String>> {
    let mut paths = vec![IDENTITY.to_owned()];
    for folder in Layer::FOLDERS.map(Layer::name) {
        paths.extend(
            disk::list(&root.join(folder))?.iter().map(|path| format!("{folder}/{}", disk::file_name(path))),
        );
    }
    paths.retain(|path| Layer::of(path).is_some() && root.join(path).is_file());
    Ok(paths)
}

/// A line of a constitution without what an amendment has added to it.
pub(crate) fn without_amendment(line: &str) -> &str {
    line.split_once(AMENDMENT_MARK).map_or(line.trim_end(), |(own, _)| own)
}
