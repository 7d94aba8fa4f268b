//! Brings the places that have been exported to up to date with the layers.

use std::path::PathBuf;

use super::change::{Change, Exported};
use super::targets::{self, is_markdown};
use super::write::{self, ExportOptions, is_skill};
use crate::disk;
use crate::error::Result;
use crate::home::prompt::LayerTexts;
use crate::home::{self, Home, instruction_files};
use crate::text::text_file;

/// What would change in each place that still has an export of this home's.
fn changes(home: &Home, report: &mut Exported) -> Result<Vec<Change>> {
    let known: Vec<PathBuf> =
        targets::known(&home.store)?.iter().map(|target| home.root.join(target)).collect();
    let has_folder = known.iter().any(|target| !is_markdown(target));
    let mut changes = Vec::new();
    for target in &known {
        let written = write::written_at(&home.store, target)?;
        // A block that the user has deleted stays deleted. A folder is not made until there is a skill.
        if is_markdown(target)
            && !text_file::read(target)?.is_some_and(|text| text.contains(instruction_files::BEGIN))
        {
            continue;
        }
        let with_skills = !has_folder || written.iter().flat_map(|file| &file.sources).any(is_skill);
        changes.extend(write::plan(home, &targets::resolve(target)?, with_skills, report)?);
    }
    Ok(changes)
}

/// Whether a coding agent's home has something to export, and never has.
fn awaits_first_export(home: &Home) -> Result<bool> {
    Ok(targets::known(&home.store)?.is_empty()
        && !home.settings.source.is_empty()
        && !LayerTexts::read(&home.store)?.prompt().files.is_empty())
}

/// The files that [`refresh`] would write or remove. A place that cannot be exported to is warned of.
pub(crate) fn outdated(home: &Home) -> Result<Vec<String>> {
    if awaits_first_export(home)? {
        return Ok(vec![write::DEFAULT_TARGETS[0].to_owned()]);
    }
    let changes = changes(home, &mut Exported::default()).unwrap_or_else(|error| {
        home.events.warn(error.with_next_step());
        Vec::new()
    });
    let mut outdated = Vec::new();
    for change in changes {
        if disk::read_optional(&change.path)? != change.text {
            outdated.push(home::shown_path(&home.root, &change.path));
        }
    }
    Ok(outdated)
}

/// Exports again to every place that has been exported to, or else to the usual ones.
pub(crate) fn refresh(home: &Home) -> Result<Exported> {
    if targets::known(&home.store)?.is_empty() {
        return write::export(home, &ExportOptions::default());
    }
    let mut report = write::begin(home)?;
    let changes = changes(home, &mut report)?;
    write::check_hand_edits(home, &changes, false)?;
    write::write(home, changes, &mut report)?;
    Ok(report)
}
