//! Where an export may write, and where it has.

use std::collections::BTreeSet;
use std::path::{Component, Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::disk;
use crate::engine::record::{Body, Id, Item};
use crate::engine::store::{Slot, Store};
use crate::error::{Error, Result};
use crate::home::layers::{self, Layer};
use crate::home::provenance::files::{self, EXPORTS, Files};
use crate::home::{self, Home, agents, git, instruction_files};

/// The paths that have been exported to. It is in the ledger, so that a purge still finds them after a repair.
#[derive(Default, Serialize, Deserialize)]
struct Targets(BTreeSet<String>);

impl Body for Targets {
    const KIND: &'static str = "exports";
    const IRREPLACEABLE: bool = true;
}

/// Where release 0.1.0 kept them.
impl Slot for Targets {
    const NAME: &'static str = "exports";
}

fn tag() -> Id {
    Id::derive("all exports", &[])
}

pub(crate) fn is_markdown(path: &Path) -> bool {
    path.extension()
        .is_some_and(|end| ["md", "markdown", "mdc"].iter().any(|known| end.eq_ignore_ascii_case(known)))
}

/// Each is relative to the home when inside it.
pub(crate) fn known(store: &Store) -> Result<BTreeSet<String>> {
    store
        .latest::<Targets>(tag())?
        .map_or_else(|| Ok(store.slot::<Targets>()?.0), |targets| Ok(targets.0.clone()))
}

/// Where exports usually are, for when nothing lists them.
pub(crate) fn customary() -> impl Iterator<Item = String> {
    instruction_files::FILES
        .into_iter()
        .chain([agents::SHARED_SKILLS, agents::CLAUDE_SKILLS])
        .map(str::to_owned)
}

/// A file of the `provenance` folder, by which every clone and `check` know of an export.
#[derive(Serialize, Deserialize)]
struct SharedTarget {
    path: String,
}

/// What travels with the home at `root`: its repository, or else the home alone.
pub(crate) fn extent(root: &Path) -> PathBuf {
    git::top(&root.join(".git")).unwrap_or(root).to_owned()
}

/// The places that the folder names, from the home at `root`. One that leads out of the repository, also by a link, is left out.
pub(crate) fn shared(root: &Path, files: &Files) -> BTreeSet<String> {
    let extent = extent(root);
    let is_inside = |path: &String| {
        let place = disk::resolve(&root.join(path));
        place.strip_prefix(&extent).is_ok_and(|inner| {
            inner.components().all(|part| matches!(part, Component::Normal(name) if name != ".git"))
        })
    };
    let targets =
        files.under(EXPORTS).filter_map(|(_, text)| serde_json::from_str::<SharedTarget>(text).ok());
    targets.map(|target| target.path).filter(|path| !path.is_empty() && is_inside(path)).collect()
}

/// Adds those of `targets` that lie in the repository of the home at `root`.
pub(crate) fn share(root: &Path, targets: &BTreeSet<String>, files: &mut Files) {
    let extent = extent(root);
    for target in targets.iter().map(|target| root.join(target)).filter(|target| target.starts_with(&extent))
    {
        let common = root.ancestors().enumerate().find(|(_, folder)| target.starts_with(folder));
        let path = common.map(|(up, folder)| "../".repeat(up) + &home::shown_path(folder, &target));
        path.into_iter().for_each(|path| files.add_by_hash(EXPORTS, &SharedTarget { path }));
    }
}

/// Those that are [`known`], and those of colleagues.
pub(super) fn all(home: &Home) -> Result<BTreeSet<String>> {
    let shared = shared(&home.root, &home.history()?.files).into_iter();
    let shared = shared.map(|path| home::shown_path(&home.root, &disk::resolve(&home.root.join(path))));
    Ok(shared.chain(known(&home.store)?).collect())
}

pub(super) fn remember(home: &Home, targets: &BTreeSet<PathBuf>) -> Result<()> {
    let mut all = known(&home.store)?;
    all.extend(targets.iter().map(|target| home::shown_path(&home.root, target)));
    if files::exists(&home.root) {
        let mut files = home.history()?.files.clone();
        share(&home.root, &all, &mut files);
        home.save_history(files)?;
    }
    home.store.insert(Item::seal(Targets(all), Vec::new())?.1.tagged(tag()))?;
    home.store.commit_if_writable()
}

/// Where a write to `named` lands.
pub(super) fn resolve(named: &Path) -> Result<PathBuf> {
    let target = disk::resolve(named);
    let has_no_folder = named.is_symlink() && target.parent().is_some_and(|folder| !folder.exists());
    if is_markdown(named) != is_markdown(&target) || has_no_folder || target.is_symlink() {
        return Err(Error::invalid(format!(
            "cannot export to {}: it is a link to {}",
            named.display(),
            target.display()
        ))
        .with_hint("point the link at a Markdown file or a folder that can be written, or remove it"));
    }
    Ok(target)
}

/// Fails where writing any of `paths` would change a layer, by whatever links either is reached.
pub(crate) fn check_outside_layers<'a>(home: &Home, paths: impl IntoIterator<Item = &'a Path>) -> Result<()> {
    let targets: BTreeSet<PathBuf> = paths.into_iter().map(disk::resolve).collect();
    let names: BTreeSet<String> = targets.iter().map(|target| disk::file_name(target)).collect();
    let in_folders = names.iter().flat_map(|name| Layer::ALL.map(|layer| format!("{}/{name}", layer.name())));
    let mut candidates = layers::present(&home.root, &Default::default())?;
    candidates.extend(in_folders.chain([layers::IDENTITY.to_owned()]));
    let is_hit = |layer: &String| {
        Layer::of(layer).is_some() && targets.contains(&disk::resolve(&home.root.join(layer)))
    };
    candidates.into_iter().find(is_hit).map_or(Ok(()), |layer| {
        Err(Error::invalid(format!("{layer} would be a layer file, which only an approval may write"))
            .with_hint("name another file, such as AGENTS.md for an export"))
    })
}
