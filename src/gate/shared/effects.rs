//! What a review must show of a shared change, so that nobody signs what they have not seen.

use std::collections::BTreeSet;

use similar::TextDiff;

use crate::engine::record::Id;
use crate::gate::proposal::Proposal;
use crate::gate::reviewed::{self, DiffLine, FileChange};
use crate::home::provenance::change::Change;
use crate::home::provenance::files;
use crate::home::provenance::history::History;
use crate::home::provenance::policy::{APPROVERS, Policy};
use crate::home::provenance::records::{Place, STRUCK};
use crate::home::settings;

/// The change that `change` follows at `place`, with the digest of its text. The statement's own word for that is not taken.
fn replaced<'a>(history: &'a History, change: &Change, place: Place) -> Option<(&'a Change, Id)> {
    let mut earlier = change.effect(place)?.follows.iter().filter_map(|id| history.changes.get(id));
    earlier.find_map(|earlier| Some((earlier, earlier.effect(place)?.after?)))
}

/// The text to compare with. It is not always the `stored` one: an edit by hand stands in its file already.
/// It is empty where it was purged.
pub(in crate::gate) fn approved_before(
    history: &History,
    change: &Change,
    place: Place,
    stored: Option<String>,
) -> Option<String> {
    let (earlier, digest) = replaced(history, change, place)?;
    Some(
        stored
            .filter(|text| files::digest(text) == digest)
            .or_else(|| earlier.text(place))
            .unwrap_or_default(),
    )
}

/// The list and the numbers, as two files.
fn of_policy(old: &Policy, new: &Policy) -> Vec<FileChange> {
    let numbers =
        |policy: &Policy| policy.has_list().then(|| format!("[approvals]\n{}", policy.quorum.render()));
    let texts = [(APPROVERS, old.text(), new.text()), (settings::FILE, numbers(old), numbers(new))];
    let file = |(path, old, new): (&str, Option<String>, Option<String>)| {
        let diff =
            TextDiff::from_lines(old.as_deref().unwrap_or_default(), new.as_deref().unwrap_or_default());
        let lines = diff.iter_all_changes().map(|line| {
            let number = line.new_index().map(|at| at + 1);
            DiffLine::bare(reviewed::Change::of(line.tag()), number, line.value().trim_end())
        });
        let (lines, change) = (lines.collect(), reviewed::Change::between(old.is_some(), new.is_some()));
        FileChange { path: path.to_owned(), change, text: new.clone(), lines, nearest: None }
    };
    texts.into_iter().filter(|(_, old, new)| old != new).map(file).collect()
}

/// What `change` does that the layer edits of `proposal` do not show, and a warning for each text that cannot be shown.
pub(in crate::gate) fn beyond(
    history: &History,
    change: &Change,
    proposal: &Proposal,
) -> (Vec<FileChange>, Vec<String>) {
    let policies = change.policy.iter().flat_map(|new| of_policy(history.policy_for(change), new));
    let (mut files, mut warnings) = (Vec::from_iter(policies), Vec::new());
    let shown = BTreeSet::from_iter(proposal.layer_edits().map(|(place, _)| place));
    for effect in &change.statement.files {
        let (place, layer) = (effect.place(), effect.layer.name());
        if !shown.contains(&place) {
            let does = if effect.after.is_some() { "writes" } else { "removes" };
            warnings.push(format!(
                "it {does} a file of the {layer} whose name or text was purged; git shows which"
            ));
            let change = reviewed::Change::between(true, effect.after.is_some());
            let path = format!("{layer}/{STRUCK}");
            files.push(FileChange { path, change, text: None, lines: Vec::new(), nearest: None });
        } else if replaced(history, change, place).is_some_and(|(earlier, _)| earlier.text(place).is_none()) {
            let path = history.path(place).unwrap_or(layer);
            warnings.push(format!(
                "it replaces a text of {path} that was masked or purged; git shows that in full"
            ));
        }
    }
    (files, warnings)
}
