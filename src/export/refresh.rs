//! Brings the places that have been exported to up to date with the layers.

use std::collections::BTreeSet;

use super::change::Exported;
use super::targets;
use super::write::{self, ExportOptions};
use crate::disk;
use crate::error::Result;
use crate::home::{self, Home};

/// The files that [`refresh`] would write or remove. A place that cannot be exported to is warned of.
pub(crate) fn outdated(home: &Home) -> Result<Vec<String>> {
    let report = &mut Exported::default();
    // Only a coding agent's home is offered a first export.
    let changes = if targets::known(&home.store)?.is_empty() && !home.settings.source.is_empty() {
        write::plan_all(home, &ExportOptions::default(), report).map(|(_, changes)| changes)
    } else {
        write::plan_earlier(home, &BTreeSet::new(), report)
    };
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
    if targets::known(&home.store)?.is_empty() {
        return write::export(home, &ExportOptions::default());
    }
    let mut report = write::begin(home)?;
    let changes = write::plan_earlier(home, &BTreeSet::new(), &mut report)?;
    write::check_hand_edits(home, &changes, false)?;
    write::finish(home, changes, &BTreeSet::new(), report)
}
