//! The approved layers, written in the forms that other agents read.
//!
//! An export carries all that is needed to check and trace it: the id of the document behind each part, and
//! a digest by which a hand edit shows. So it can be moved or committed, and the store keeps only its path.

pub(crate) mod block;
pub(crate) mod change;
pub(crate) mod skills;

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::disk;
use crate::engine::store::Slot;
use crate::error::{At, Error, ErrorKind, Result};
use crate::gate::queue::Queue;
use crate::home::documents::FileVersions;
use crate::home::layers::Layer;
use crate::home::prompt::LayerTexts;
use crate::home::{self, Home};
use change::{Change, Exported};

const DEFAULT_TARGETS: [&str; 2] = ["AGENTS.md", ".agents/skills"];

/// Where to export.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct ExportOptions {
    /// A Markdown file gets a marked block, and any other path a folder for each skill.
    /// With none, `AGENTS.md` and `.agents/skills` in the home.
    pub targets: Vec<PathBuf>,
    /// Replaces what was edited by hand since the last export.
    pub overwrite: bool,
}

/// The paths that have been exported to.
#[derive(Default, Serialize, Deserialize)]
pub(crate) struct Targets(pub BTreeSet<String>);

impl Slot for Targets {
    const NAME: &'static str = "exports";
}

pub(crate) fn is_markdown(path: &Path) -> bool {
    path.extension()
        .is_some_and(|end| ["md", "markdown", "mdc"].iter().any(|known| end.eq_ignore_ascii_case(known)))
}

pub(crate) fn export(home: &Home, options: &ExportOptions) -> Result<Exported> {
    let store = &home.store;
    let mut report = Exported::default();
    let mut changes = Vec::new();
    let resolved =
        |path: &PathBuf| path.canonicalize().or_else(|_| std::path::absolute(path)).at("find", path);
    let defaults = DEFAULT_TARGETS.map(|name| home.root.join(name));
    let targets: BTreeSet<PathBuf> =
        if options.targets.is_empty() { &defaults[..] } else { &options.targets }
            .iter()
            .map(resolved)
            .collect::<Result<_>>()?;
    let shown = |path: &Path| home::shown_path(&home.root, path);
    let (skills, others): (Vec<_>, Vec<_>) = store
        .slot::<FileVersions>()?
        .layers(store)?
        .into_iter()
        .partition(|file| Layer::of(&file.path) == Some(Layer::Skills));
    // Each layer reaches the agent once, so the block has the skills only where no folder does.
    let in_block =
        [others, if targets.iter().all(|path| is_markdown(path)) { skills.clone() } else { Vec::new() }]
            .concat();
    for target in &targets {
        if Layer::of(&shown(target)).is_some() {
            return Err(Error::invalid(format!(
                "{} would be a layer file, which only an approval may write",
                shown(target)
            ))
            .with_hint("export to AGENTS.md or CLAUDE.md"));
        } else if is_markdown(target) {
            changes.extend(block::plan(store, target, &shown(target), &in_block, &mut report)?);
        } else {
            changes.extend(skills::plan(store, target, &skills)?);
        }
    }
    if changes.is_empty() {
        let hint = match store.slot::<Queue>()?.pending.len() {
            0 => "`stillhouse insight` and `stillhouse rules-distill` propose skills and rules",
            _ => "proposals wait for a decision; run `stillhouse review`",
        };
        return Err(Error::not_found("there is nothing to export yet").with_hint(hint));
    }
    let edits: Vec<_> = changes
        .iter()
        .filter_map(|change| Some(format!("{} ({})", shown(&change.path), change.hand_edit.as_ref()?)))
        .collect();
    if !edits.is_empty() && !options.overwrite {
        let files = edits.join(", ");
        let message =
            format!("nothing was exported, since it would overwrite what was edited by hand in {files}");
        return Err(Error::new(ErrorKind::Stale, message).with_hint(
            "move the edit into the layer's own file or out of the marked block, \
             or discard it with `export --overwrite`",
        ));
    }
    edits.iter().for_each(|edit| home.events.warn(format!("overwriting the hand edit in {edit}")));
    let mut known: Targets = store.slot()?;
    if targets.iter().filter(|target| known.0.insert(shown(target))).count() > 0 {
        store.set_slot(&known)?;
        store.commit()?;
    }
    for Change { path, text, .. } in changes {
        let outcome = match text {
            Some(text) if disk::read_optional(&path)?.as_ref() == Some(&text) => &mut report.unchanged,
            Some(text) => disk::replace_shared(&path, &text).map(|()| &mut report.written)?,
            None => {
                std::fs::remove_file(&path).at("remove", &path)?;
                // A folder that holds other files stays.
                let _ = std::fs::remove_dir(path.parent().unwrap_or(&path));
                &mut report.removed
            }
        };
        outcome.push(shown(&path));
    }
    Ok(report)
}

/// Does `change`, and says so if it has left exports behind the layers.
pub(crate) fn noting_outdated<T>(home: &Home, change: impl FnOnce() -> Result<T>) -> Result<T> {
    let before = LayerTexts::read(&home.store)?.prompt().text;
    let outcome = change()?;
    let exports = Vec::from_iter(home.store.slot::<Targets>()?.0);
    if !exports.is_empty() && LayerTexts::read(&home.store)?.prompt().text != before {
        home.events.notice(format!(
            "until the next `stillhouse export`, the earlier text stays in {}",
            exports.join(", ")
        ));
    }
    Ok(outcome)
}
