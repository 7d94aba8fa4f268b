//! The edits that take purged text out of the home's current files.

use super::scrub::Scrub;
use crate::error::{Error, ErrorKind, Result};
use crate::gate::proposal::{Edit, Proposal, Rows};
use crate::home::documents::{Author, Document, FileVersions, LineOrigin};
use crate::home::knowledge_file::{self, KnowledgeFile, RowChange};
use crate::home::layers::{Layer, split_amendment};
use crate::home::{Home, settings};

/// `line` as it can stay: a clause without its addition, a title without the words, or else nothing.
fn cleaned(scrub: &Scrub, line: &str, origin: &LineOrigin) -> Option<(String, LineOrigin)> {
    match (scrub.strike(line), split_amendment(line)) {
        (None, _) => Some((line.to_owned(), origin.clone())),
        (_, Some((clause, _))) if scrub.strike(clause).is_none() => {
            Some((clause.to_owned(), LineOrigin::bare(Author::Hand)))
        }
        (Some(struck), _) if !origin.has_sources() => Some((struck, origin.clone())),
        _ => None,
    }
}

fn clean_file(scrub: &Scrub, file_versions: &FileVersions, document: &Document) -> Vec<Edit> {
    let unknown = LineOrigin::bare(Author::Hand);
    let lines = document
        .text()
        .lines()
        .enumerate()
        .filter_map(|(at, line)| cleaned(scrub, line, document.lines.get(at).unwrap_or(&unknown)));
    let (text, lines): (String, Vec<_>) = lines.map(|(line, origin)| (line + "\n", origin)).unzip();
    let has_lost_its_point = document.text().contains("**Do:**") && !text.contains("**Do:**");
    let rests_on_nothing = has_lost_its_point
        || lines.iter().all(LineOrigin::is_frame) && Layer::of(&document.path) != Some(Layer::Constitution);
    let path = scrub.strike(&document.path).unwrap_or_else(|| document.path.clone());
    if path == document.path && text.lines().eq(document.text().lines()) {
        return Vec::new();
    }
    let removal = (rests_on_nothing || path != document.path)
        .then(|| Edit::new(file_versions, &document.path, None, Vec::new()));
    removal
        .into_iter()
        .chain((!rests_on_nothing).then(|| Edit::new(file_versions, &path, Some(text), lines)))
        .collect()
}

/// The edits and rows that `proposal` still needs for no current file to hold the text.
fn lacking(
    home: &Home,
    file_versions: &FileVersions,
    proposal: &Proposal,
) -> Result<(Vec<Edit>, Vec<RowChange>)> {
    let scrub = Scrub::new(&home.store, &proposal.retracted_turns(&home.store)?)?;
    let mut edits = Vec::new();
    let is_covered = |path: &str| {
        path == knowledge_file::FILE
            || path == settings::FILE
            || proposal.edits.iter().any(|edit| edit.path == path)
    };
    for path in file_versions.paths.keys().filter(|path| !is_covered(path)) {
        edits.extend(
            file_versions
                .read(&home.store, path)?
                .iter()
                .flat_map(|document| clean_file(&scrub, file_versions, document)),
        );
    }
    let mut file = KnowledgeFile::read(&home.root)?;
    file.apply(proposal.changes());
    let holds = |row: &knowledge_file::Row| {
        if row.version.is_some() { scrub.strike(&row.json).is_some() } else { scrub.has_sentence(&row.json) }
    };
    Ok((
        edits,
        file.rows
            .into_iter()
            .filter(holds)
            .map(|row| RowChange { key: row.key, before: Some(row.json), after: None })
            .collect(),
    ))
}

/// Adds to `proposal` the edits that take the text out of the current files.
pub(crate) fn complete(home: &Home, file_versions: &FileVersions, proposal: &mut Proposal) -> Result<()> {
    let (edits, removals) = lacking(home, file_versions, proposal)?;
    let mut changes = proposal.changes().to_vec();
    for removal in removals {
        let replaced =
            changes.iter().position(|change| change.key == removal.key).map(|at| changes.remove(at));
        // A row that the proposal would have given another key still stands under its old one.
        changes.push(match replaced.filter(|change| change.key_before() != change.key) {
            Some(change) => RowChange { key: change.key_before(), before: change.before, after: None },
            None => removal,
        });
    }
    proposal.edits.extend(edits);
    proposal.rows = Rows::new(file_versions, changes);
    Ok(())
}

pub(crate) fn check_complete(home: &Home, file_versions: &FileVersions, proposal: &Proposal) -> Result<()> {
    let (edits, rows) = lacking(home, file_versions, proposal)?;
    if edits.is_empty() && rows.is_empty() {
        return Ok(());
    }
    Err(Error::new(ErrorKind::Stale, "the purge is stale: a file that it does not clean holds the text now")
        .with_hint("nothing was written; run `stillhouse forget --purge` again, and approve it whole"))
}
