//! Brings the places that have been exported to up to date with the layers.

use std::collections::BTreeSet;

use super::change::{Change, Exported};
use super::targets;
use super::write::{self, ExportOptions};
use crate::disk;
use crate::error::Result;
use crate::home::{self, Home};

/// The files that [`refresh`] would write or remove. A place that cannot be exported to is warned of.
pub(crate) fn outdated(home: &Home) -> Result<Vec<String>> {
    // Only a coding agent's home is offered a first export.
    if !targets::all(home)?.is_empty() || home.settings.source.is_empty() {
        return behind(home);
    }
    let planned = write::plan_all(home, &ExportOptions::default(), &mut Exported::default());
    differing(home, planned.map(|(_, changes)| changes))
}

/// The same, of the places that have been exported to.
pub(crate) fn behind(home: &Home) -> Result<Vec<String>> {
    differing(home, write::plan_earlier(home, &BTreeSet::new(), &mut Exported::default()))
}

fn differing(home: &Home, changes: Result<Vec<Change>>) -> Result<Vec<String>> {
    let changes = changes.unwrap_or_else(|error| {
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
    if targets::all(home)?.is_empty() {
        return write::export(home, &ExportOptions::default());
    }
    let mut report = write::begin(home)?;
    let changes = write::plan_earlier(home, &BTreeSet::new(), &mut report)?;
    write::check_hand_edits(home, &changes, false)?;
    write::finish(home, changes, &BTreeSet::new(), report)
}
