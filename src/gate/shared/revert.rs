//! Takes back a decision that only the folder has.

use crate::error::{Error, ErrorKind, Result};
use crate::gate::proposal::{Edit, Proposal};
use crate::home::Home;
use crate::home::documents::FileVersions;
use crate::home::provenance::change::Change;
use crate::home::provenance::files;
use crate::home::provenance::history::History;
use crate::home::provenance::records::{Note, Outcome};

/// A proposal of the texts from before an approval, or again of those that were rejected; and its title.
pub(in crate::gate) fn reversal(
    home: &Home,
    history: &History,
    change: &Change,
    note: &Note,
) -> Result<(Proposal, String)> {
    let refuse = |reason: &str| {
        Error::new(ErrorKind::Stale, format!("decision {} cannot be reverted: {reason}", note.id.short()))
            .with_hint("edit the file by hand, and run `stillhouse share`")
    };
    if change.policy.is_some() || change.statement.files.is_empty() {
        return Err(refuse("the folder has no layer file for it"));
    }
    let is_rejection = note.outcome == Outcome::Rejected;
    let file_versions: FileVersions = home.store.slot()?;
    let mut edits = Vec::new();
    for effect in &change.statement.files {
        let place = effect.place();
        let (from, to) =
            if is_rejection { (effect.before, effect.after) } else { (effect.after, effect.before) };
        let path = history.path(place).ok_or_else(|| refuse("a purge has struck words from it"))?;
        if file_versions.read(&home.store, path)?.map(|now| files::digest(now.text())) != from {
            return Err(refuse(&format!("{path} has changed since")));
        }
        let Some(digest) = to else {
            edits.push(Edit::new(&file_versions, path, None, Vec::new()));
            continue;
        };
        let (writer, text) = history
            .text(place, digest)
            .ok_or_else(|| refuse(&format!("the folder lacks that text of {path}")))?;
        let lines = writer.origins(place, &text, &home.store)?;
        edits.push(Edit::new(&file_versions, path, Some(text), lines));
    }
    let title = format!("{}: {}", if is_rejection { "Reopened" } else { "Revert" }, change.details.title);
    Ok((Proposal::of_edits(edits), title))
}
