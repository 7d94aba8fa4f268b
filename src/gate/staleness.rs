//! Whether a proposal still fits the home. A layer binds it as a whole, `knowledge.json` by row, and the user's own file by line.

use std::collections::HashMap;

use super::proposal::{Base, Proposal, base};
use super::splice;
use crate::engine::record::Id;
use crate::home::Home;
use crate::home::documents::FileVersions;
use crate::home::knowledge_file::{self, KnowledgeFile, Row, RowChange};
use crate::home::knowledge_index;
use crate::text::phrasing::abridge;

/// How a change stands to the row that `knowledge.json` has now.
#[derive(PartialEq)]
enum Fit {
    Due,
    /// Another decision has made the same change.
    Made,
    Overtaken,
}

/// What has happened to the file at `path` since `then`. One that has changed and changed back fits again.
pub(super) fn of_file(file_versions: &FileVersions, path: &str, then: Base) -> Option<String> {
    let digest_of = |document: Base| {
        file_versions.paths.get(path)?.iter().find(|version| Some(version.document) == document)?.digest
    };
    let happened = match (digest_of(then), digest_of(base(file_versions, path))) {
        (then, now) if then == now => return None,
        (Some(_), None) => "has been deleted",
        (None, Some(_)) => "has appeared",
        _ => "has changed",
    };
    Some(format!("{path} {happened} since the proposal was made"))
}

/// A change of the recipe is worked out from all the rows, and another tool's row is known only by its bytes. A proposal
/// with either needs the whole file as it was.
pub(super) fn binds_by_row(proposal: &Proposal) -> bool {
    let mut rows = proposal.changes().iter().flat_map(|change| change.before.iter().chain(&change.after));
    !proposal.changes_recipe() && rows.all(|row| Row::parse(row).version.is_some())
}

fn fits<'a>(file: &'a KnowledgeFile, changes: &'a [RowChange]) -> impl Iterator<Item = (&'a RowChange, Fit)> {
    let rows: HashMap<Id, &Row> = file.rows.iter().map(|row| (row.key, row)).collect();
    changes.iter().map(move |change| {
        // An editor or a formatter may have laid the file out otherwise.
        let is_there = |key: Id, json: &Option<String>| match (rows.get(&key), json) {
            (Some(row), Some(json)) => row.json == *json || row.value() == Row::parse(json).value(),
            (row, json) => row.is_none() && json.is_none(),
        };
        let key_before = change.key_before();
        let is_free = |key: Id| key_before == change.key || !rows.contains_key(&key);
        let fit = if is_there(key_before, &change.before) && is_free(change.key) {
            Fit::Due
        } else if is_there(change.key, &change.after) && is_free(key_before) {
            Fit::Made
        } else {
            Fit::Overtaken
        };
        (change, fit)
    })
}

/// Those of `changes` whose rows are in `file` as they were when it was proposed.
pub(super) fn due(file: &KnowledgeFile, changes: &[RowChange]) -> Vec<RowChange> {
    fits(file, changes).filter(|(_, fit)| *fit == Fit::Due).map(|(change, _)| change.clone()).collect()
}

/// Why `proposal` can no longer be approved, if it cannot.
pub(crate) fn of(home: &Home, file_versions: &FileVersions, proposal: &Proposal) -> Option<String> {
    let of_rows = || {
        let rows = proposal.rows.as_ref().filter(|_| !proposal.of_credentials)?;
        let of_whole = of_file(file_versions, knowledge_file::FILE, rows.base)?;
        let file = binds_by_row(proposal).then(|| knowledge_index::read_file(home).ok()).flatten();
        let Some(file) = file else { return Some(of_whole) };
        let (change, _) = fits(&file, &rows.changes).find(|(_, fit)| *fit == Fit::Overtaken)?;
        let row = Row::parse(change.before.as_deref().or(change.after.as_deref())?).value();
        let statement = abridge(knowledge_file::statement(&row), 60);
        Some(format!(
            "the row “{statement}” of {} has changed since the proposal was made",
            knowledge_file::FILE
        ))
    };
    let of_splices = || {
        let mut paths = splice::paths(&proposal.splices).into_iter();
        paths
            .find_map(|path| splice::outcome(&home.root, path, &proposal.splices).err())
            .map(|error| error.to_string())
    };
    proposal
        .edits
        .iter()
        .find_map(|edit| of_file(file_versions, &edit.path, edit.base))
        .or_else(of_rows)
        .or_else(of_splices)
}
