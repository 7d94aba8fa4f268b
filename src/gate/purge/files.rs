//! The edits that take purged text out of the home's current files.

use super::current::{File, Line, Standing};
use super::scrub::Scrub;
use crate::error::{Error, ErrorKind, Result};
use crate::gate::proposal::{Edit, Proposal, Rows};
use crate::home::Home;
use crate::home::documents::{Author, FileVersions, LineOrigin};
use crate::home::knowledge_file::{Row, RowChange};
use crate::home::layers::{DO, Layer, split_amendment};

/// `line` as it can stay: whole, as a clause without its addition, as a title without the words, or not at all.
pub(super) fn cleaned(scrub: &Scrub, line: &Line) -> Option<(String, LineOrigin)> {
    let struck = scrub.strike(&line.text).filter(|_| line.standing != Standing::Personal);
    match (struck, split_amendment(&line.text)) {
        (None, _) => Some((line.text.clone(), line.origin.clone())),
        (Some(struck), _) if line.origin.is_frame() => Some((struck, line.origin.clone())),
        (_, Some((clause, _))) => Some((clause.to_owned(), LineOrigin::bare(Author::Hand))),
        _ => None,
    }
}

fn clean_file(scrub: &Scrub, file_versions: &FileVersions, file: &File) -> Vec<Edit> {
    let document = &file.document;
    let sections = file.lines.chunk_by(|_, next| !next.text.starts_with("## "));
    let lines = sections.flat_map(|section| {
        let left = Vec::from_iter(section.iter().filter_map(|line| cleaned(scrub, line)));
        let is_emptied = left.len() < section.len() && left.iter().all(|(_, origin)| origin.is_frame());
        if is_emptied && section[0].text.starts_with("## ") { Vec::new() } else { left }
    });
    let (text, mut lines): (String, Vec<_>) = lines.map(|(line, origin)| (line + "\n", origin)).unzip();
    let renamed = scrub.strike_path(&document.path).filter(|_| file.name != Standing::Personal);
    if renamed.is_none() && text.lines().eq(document.text().lines()) {
        return Vec::new();
    }
    let has_personal =
        file.lines.iter().any(|line| line.standing == Standing::Personal && !line.text.trim().is_empty());
    let has_lost_its_point =
        document.text().contains(DO) && !text.contains(DO) || !lines.iter().any(LineOrigin::has_sources);
    let goes = has_lost_its_point && !has_personal && Layer::of(&document.path) != Some(Layer::Constitution);
    if Layer::of(&document.path).is_none() {
        lines.clear();
    }
    let mut edits = Vec::new();
    if goes || renamed.is_some() {
        edits.push(Edit::new(file_versions, &document.path, None, Vec::new()));
    }
    if !goes {
        edits.push(Edit::new(file_versions, renamed.as_ref().unwrap_or(&document.path), Some(text), lines));
    }
    edits
}

fn has_to_go(scrub: &Scrub, (_, statement, standing): &(Row, String, Standing)) -> bool {
    scrub.has_sentence(statement) || *standing != Standing::Personal && scrub.strike(statement).is_some()
}

/// The edits and rows that `proposal` still needs for no current file to hold the text.
fn lacking(
    home: &Home,
    file_versions: &FileVersions,
    proposal: &Proposal,
) -> Result<(Vec<Edit>, Vec<RowChange>)> {
    let (scrub, current) = Scrub::new(home, proposal)?;
    let is_covered = |file: &&File| proposal.edits.iter().any(|edit| edit.path == file.document.path);
    let files = current.files.iter().filter(|file| !is_covered(file));
    let rows = current.rows.into_iter().filter(|row| has_to_go(&scrub, row));
    Ok((
        files.flat_map(|file| clean_file(&scrub, file_versions, file)).collect(),
        rows.map(|(row, ..)| RowChange { key: row.key, before: Some(row.json), after: None }).collect(),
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
