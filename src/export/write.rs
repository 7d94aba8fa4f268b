//! Plans what an export changes, and writes that.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use super::change::{self, Change, Exported};
use super::skills::is_skill;
use super::targets::is_markdown;
use super::{block, reach, skills, targets};
use crate::disk;
use crate::engine::record::Item;
use crate::engine::store::Store;
use crate::error::{At, Error, ErrorKind, Result};
use crate::gate::shared::waiting;
use crate::home::documents::{Document, FileVersions};
use crate::home::prompt::LayerTexts;
use crate::home::{self, Home, instruction_files};
use crate::text::text_file;

/// Where to export.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct ExportOptions {
    /// A Markdown file gets a marked block, and any other path a folder for each skill.
    /// With none, the files that the project's agents load, and every place that has been exported to.
    pub targets: Vec<PathBuf>,
    /// Replaces what was edited by hand since the last export.
    pub overwrite: bool,
}

/// What is to become of the files at `target`. A block has the skills only `with_skills`.
fn plan(home: &Home, target: &Path, with_skills: bool, report: &mut Exported) -> Result<Vec<Change>> {
    let store = &home.store;
    let (skills, mut others): (Vec<_>, Vec<_>) =
        store.slot::<FileVersions>()?.layers(store)?.into_iter().partition(is_skill);
    targets::check_outside_layers(home, [target])?;
    if !is_markdown(target) {
        let changes = skills::plan(home, target, &skills)?;
        targets::check_outside_layers(home, changes.iter().map(|change| change.path.as_path()))?;
        return Ok(changes);
    }
    others.extend(skills.into_iter().filter(|_| with_skills));
    Ok(Vec::from_iter(block::plan(home, target, &home::shown_path(&home.root, target), &others, report)?))
}

/// The report of an export that has written nothing yet. It fails where the layers are not fit to be exported.
pub(super) fn begin(home: &Home) -> Result<Exported> {
    let texts = LayerTexts::approved(home)?;
    texts.check_merged()?;
    Ok(Exported { warnings: texts.masked_lines(), ..Exported::default() })
}

/// The places that have been exported to. A block that the user has deleted stays deleted, so its file is not among them.
fn earlier_targets(home: &Home) -> Result<BTreeSet<PathBuf>> {
    let mut earlier = BTreeSet::new();
    for target in targets::all(home)?.iter().map(|target| home.root.join(target)) {
        if !is_markdown(&target)
            || text_file::read(&target)?.is_some_and(|text| text.contains(instruction_files::BEGIN))
        {
            earlier.insert(targets::resolve(&target)?);
        }
    }
    Ok(earlier)
}

/// What would change in those of the [`earlier_targets`] that are not among `except`.
pub(super) fn plan_earlier(
    home: &Home,
    except: &BTreeSet<PathBuf>,
    report: &mut Exported,
) -> Result<Vec<Change>> {
    let earlier = earlier_targets(home)?;
    let has_folder = earlier.iter().any(|target| !is_markdown(target));
    let mut changes = Vec::new();
    for target in earlier.difference(except) {
        let written = written_at(&home.store, target)?;
        let with_skills = !has_folder || written.iter().flat_map(|file| &file.sources).any(is_skill);
        changes.extend(plan(home, target, with_skills, report)?);
    }
    Ok(changes)
}

/// The targets of an export under `options`, and what it would change.
pub(super) fn plan_all(
    home: &Home,
    options: &ExportOptions,
    report: &mut Exported,
) -> Result<(BTreeSet<PathBuf>, Vec<Change>)> {
    let usual = options.targets.is_empty().then(|| reach::usual(home)).transpose()?;
    let named = usual.as_ref().map_or(&options.targets, |usual| &usual.targets);
    let targets: BTreeSet<PathBuf> =
        named.iter().map(|path| targets::resolve(path)).collect::<Result<_>>()?;
    // Each layer reaches the agent once, so the block has the skills only where no folder does.
    let with_skills = targets.iter().all(|path| is_markdown(path));
    let mut changes = Vec::new();
    for target in &targets {
        changes.extend(plan(home, target, with_skills, report)?);
    }
    if let Some(usual) = usual {
        let importer = usual.importer.filter(|_| changes.iter().any(|change| targets.contains(&change.path)));
        changes.extend(importer.map(|path| Change {
            path,
            text: Some(reach::IMPORT.into()),
            hand_edit: None,
        }));
        changes.extend(plan_earlier(home, &targets, report)?);
    }
    Ok((targets, changes))
}

pub(crate) fn export(home: &Home, options: &ExportOptions) -> Result<Exported> {
    let mut report = begin(home)?;
    let (targets, changes) = plan_all(home, options, &mut report)?;
    if changes.is_empty() {
        let hint = match waiting::all(home, &*home.history()?)?.len() {
            0 => "`stillhouse insight` and `stillhouse rules-distill` propose skills and rules",
            _ => "proposals wait for a decision; run `stillhouse review`",
        };
        return Err(Error::not_found("there is nothing to export yet").with_hint(hint));
    }
    check_hand_edits(home, &changes, options.overwrite)?;
    targets::remember(home, &targets)?;
    finish(home, changes, &if options.targets.is_empty() { BTreeSet::new() } else { targets }, report)
}

/// Writes `changes`, and warns where exports miss an agent. `named` are the targets that the user has given.
pub(super) fn finish(
    home: &Home,
    changes: Vec<Change>,
    named: &BTreeSet<PathBuf>,
    mut report: Exported,
) -> Result<Exported> {
    write(home, changes, &mut report)?;
    // A fault in another place does not undo this export, and `learn` reports it.
    report.warnings.extend(reach::warnings(home, &earlier_targets(home).unwrap_or_default(), named)?);
    Ok(report)
}

pub(super) fn check_hand_edits(home: &Home, changes: &[Change], overwrite: bool) -> Result<()> {
    let shown = |path: &Path| home::shown_path(&home.root, path);
    let edits: Vec<_> = changes
        .iter()
        .filter_map(|change| Some(format!("{} ({})", shown(&change.path), change.hand_edit.as_ref()?)))
        .collect();
    if !edits.is_empty() && !overwrite {
        let files = edits.join(", ");
        let message =
            format!("nothing was exported, since it would overwrite what was edited by hand in {files}");
        return Err(Error::new(ErrorKind::Stale, message).with_hint(
            "move the edit into the layer's own file or out of the marked block, \
             or discard it with `export --overwrite`",
        ));
    }
    edits.iter().for_each(|edit| home.events.warn(format!("overwriting the hand edit in {edit}")));
    Ok(())
}

fn write(home: &Home, changes: Vec<Change>, report: &mut Exported) -> Result<()> {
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
        outcome.push(home::shown_path(&home.root, &path));
    }
    Ok(())
}

/// A file that an export wrote, with the versions of the layer files that it was written from.
pub(crate) struct Written {
    pub path: PathBuf,
    pub(super) sources: Vec<Item<Document>>,
}

/// The files of this home's exports that stand at `target`.
pub(crate) fn written_at(store: &Store, target: &Path) -> Result<Vec<Written>> {
    let in_folder = disk::list(target)?.into_iter().map(|skill| skill.join(skills::FILE));
    let mut written = Vec::new();
    for path in in_folder.chain([target.to_owned()]).filter(|path| path.is_file()) {
        let text = text_file::read(&path)?.unwrap_or_default();
        let skill = skills::source_named(&text);
        let named = text.lines().filter_map(block::source_named).chain(skill.as_deref());
        let sources = change::documents(store, named)?;
        if !sources.is_empty() {
            written.push(Written { path, sources });
        }
    }
    Ok(written)
}

/// Writes again each export that was made from text which a purge has struck. One that cannot be is named.
pub(crate) fn clean_after_purge(home: &Home) -> Result<()> {
    let store = &home.store;
    let clean = |target: &Path| -> Result<()> {
        let sources: Vec<_> = written_at(store, target)?.into_iter().flat_map(|file| file.sources).collect();
        let records: Vec<_> =
            sources.iter().map(|source| store.record(source.id())).collect::<Result<_>>()?;
        if !records.iter().any(|record| record.redacted) {
            return Ok(());
        }
        LayerTexts::read(store)?.check_merged()?;
        let mut report = Exported::default();
        let changes = plan(home, target, sources.iter().any(is_skill), &mut report)?;
        let (edited, changes): (Vec<_>, Vec<_>) =
            changes.into_iter().partition(|change| change.hand_edit.is_some());
        write(home, changes, &mut report)?;
        if !edited.is_empty() {
            return Err(Error::new(ErrorKind::Stale, "it was edited by hand")
                .with_hint("move the edit elsewhere, and run `stillhouse export --overwrite`"));
        }
        Ok(())
    };
    for target in targets::all(home)? {
        if let Err(error) = clean(&home.root.join(&target)) {
            home.events.warn(format!("the purged text may still be in {target}: {}", error.with_next_step()));
        }
    }
    Ok(())
}

/// Does `change`, and says so if it has left exports behind the layers.
pub(crate) fn noting_outdated<T>(home: &Home, change: impl FnOnce() -> Result<T>) -> Result<T> {
    let generation = home.store.generation();
    let before = LayerTexts::read(&home.store)?.prompt().text;
    let outcome = change()?;
    let mut exports = Vec::from_iter(targets::all(home)?);
    exports.retain(|target| home.root.join(target).exists());
    // A purge begins a generation, and writes the exports itself.
    let is_purge = home.store.generation() != generation;
    if !exports.is_empty() && !is_purge && LayerTexts::read(&home.store)?.prompt().text != before {
        home.events.notice(format!(
            "until the next `stillhouse export`, the earlier text stays in {}",
            exports.join(", ")
        ));
    }
    Ok(outcome)
}
