//! Which files are the home's own. A home can be a project's folder, which holds much else.

use std::collections::BTreeSet;
use std::path::{Component, Path, PathBuf};

use crate::disk;
use crate::error::Result;
use crate::export::{self, targets};
use crate::home::documents::FileVersions;
use crate::home::layers::Layer;
use crate::home::{self, Home, settings};
use crate::source::catalog::Catalog;
use crate::source::files::Found;

/// The settings, prompts, layers, knowledge, provenance, logs and exports that lie in the home. The store is not among them.
pub(super) fn list(home: &Home) -> Result<BTreeSet<PathBuf>> {
    let (root, store) = (&home.root, &home.store);
    let versioned = store.slot::<FileVersions>()?.paths.into_keys();
    let read = store.slot::<Catalog>()?.files.into_keys();
    let mut files: Vec<PathBuf> =
        versioned.chain(read).chain([settings::LOCAL_FILE.to_owned()]).map(|path| root.join(path)).collect();

    let archives = Layer::ALL.map(|layer| root.join(layer.name()).join(".archive"));
    for folder in archives.into_iter().chain([root.join(".archive"), root.join(home::PROMPTS)]) {
        files.extend(disk::list(&folder)?.into_iter().filter(|path| export::is_markdown(path)));
    }

    files.extend(home.history()?.files.0.keys().map(|path| root.join(path)));

    let mut found = Found::default();
    found.daily_logs(disk::list(&root.join(home::LOGS))?);
    let sources = home.settings.source.iter().map(|source| source.place(root));
    sources.filter(|place| place.starts_with(root)).for_each(|place| found.place(place));
    files.extend(found.logs);

    for target in
        targets::customary().chain(targets::known(store)?).filter(|target| Path::new(target).is_relative())
    {
        files.extend(export::written_at(store, &root.join(target))?.into_iter().map(|written| written.path));
    }

    let is_inside = |path: &PathBuf| {
        path.strip_prefix(root).is_ok_and(|inner| inner.components().all(|part| part != Component::ParentDir))
    };
    Ok(files.into_iter().filter(|path| path.is_file() && is_inside(path)).collect())
}
