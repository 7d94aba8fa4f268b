//! What approvals have left out, and the way back in for it.

use std::collections::HashMap;

use super::decided::Decided;
use super::decision::{Command, Decision, KNOWLEDGE};
use super::proposal::{Edit, Proposal, Rows};
use super::queue::{self, Queue, left_out_mark, line_key};
use super::{amend, leave_out};
use crate::engine::record::{Id, Ref};
use crate::engine::store::Store;
use crate::error::{Error, ErrorKind, Result};
use crate::home::Home;
use crate::home::documents::{Author, Document, FileVersions, LineOrigin};
use crate::home::knowledge_file::{self, Row, RowChange};
use crate::home::knowledge_index;
use crate::home::layers::Layer;
use crate::text::phrasing::abridge;
use crate::text::{markdown, revision};

/// A pattern or a line that an approval left out of its proposal.
pub(crate) struct LeftOut {
    /// The pattern's key, or `FILE:LINE` in the proposal.
    pub name: String,
    /// The file that it would have gone into.
    pub path: String,
    pub text: String,
    scope: &'static str,
    key: Id,
}

/// What `decision` left out, but for what a purge has since struck.
pub(super) fn left_out_by(store: &Store, decision: &Decision) -> Result<Vec<LeftOut>> {
    let mut found = Vec::new();
    let Some(applied) = decision.applied.filter(|_| !decision.left_out.is_empty()) else { return Ok(found) };
    let applied = store.get(applied)?;
    let proposal = store.get(decision.listing.proposal)?;
    for change in proposal.changes() {
        if applied.changes().iter().any(|written| written.key == change.key) {
            continue;
        }
        let row = Row::parse(change.after.as_deref().or(change.before.as_deref()).unwrap_or_default());
        let version = row.version.map_or(Ok(None), |version| store.find(version))?;
        if version.is_none_or(|version| version.body.is_some()) {
            found.push(LeftOut {
                name: change.key.to_string(),
                path: knowledge_file::FILE.to_owned(),
                text: knowledge_file::statement(&row.value()).to_owned(),
                scope: KNOWLEDGE,
                key: change.key,
            });
        }
    }
    for edit in &proposal.edits {
        let Some(layer) = Layer::of(&edit.path) else { continue };
        let base = edit.base_document(store)?;
        let lines = Vec::from_iter(edit.text().lines());
        for (at, _) in revision::changed_lines(base.as_deref().map_or("", Document::text), edit.text()) {
            found.push(LeftOut {
                name: format!("{}:{}", edit.path, at + 1),
                path: edit.path.clone(),
                text: markdown::plain(markdown::unlabelled(lines[at])),
                scope: layer.name(),
                key: line_key(lines[at]),
            });
        }
    }
    found.retain(|item| decision.left_out.contains(&left_out_mark(item.scope, item.key)));
    Ok(found)
}

fn still_out(store: &Store, queue: &Queue, decision: &Decision) -> Result<Vec<LeftOut>> {
    let mut items = left_out_by(store, decision)?;
    items.retain(|item| queue.is_left_out(item.scope, item.key));
    Ok(items)
}

/// Each approval that still keeps something out, newest first.
pub(crate) fn all(home: &Home) -> Result<Vec<(Decided, Vec<LeftOut>)>> {
    let queue: Queue = home.store.slot()?;
    let mut all = Vec::new();
    for entry in queue.decisions.iter().rev().filter(|entry| entry.applied != Some(entry.proposal)) {
        let decision = home.store.get(entry.decision)?;
        let items = still_out(&home.store, &queue, &decision)?;
        if !items.is_empty() {
            all.push((Decided::of(&decision), items));
        }
    }
    Ok(all)
}

/// `proposal` without `items`, and their marks.
fn without<'a>(
    store: &Store,
    proposal: &Proposal,
    items: impl Iterator<Item = &'a LeftOut>,
) -> Result<(Proposal, Vec<Id>)> {
    let mut thinned = proposal.clone();
    let marks = leave_out::apply(store, &mut thinned, &Vec::from_iter(items.map(|item| item.name.clone())))?;
    thinned
        .edits
        .iter_mut()
        .filter(|edit| edit.text.is_some())
        .try_for_each(|edit| leave_out::tidy(store, edit))?;
    Ok((thinned, marks))
}

/// Adds to the file as it is now what `more` has over `less`.
fn edit_again(store: &Store, file_versions: &FileVersions, less: &Edit, more: &Edit) -> Result<Edit> {
    let now = file_versions.read(store, &more.path)?;
    if now.is_none() && !amend::is_emptied(less) {
        return Err(Error::new(ErrorKind::Stale, format!("{} has been retired or deleted since", more.path))
            .with_hint("take that back first"));
    }
    let text = revision::carry(less.text(), more.text(), now.as_deref().map_or(less.text(), Document::text));
    let proposed: HashMap<&str, &LineOrigin> = more.text().lines().zip(&more.lines).collect();
    let origin = |number| {
        let known = text.lines().nth(number).and_then(|line| proposed.get(line));
        known.map_or(LineOrigin::bare(Author::Operator), |origin| (*origin).clone())
    };
    let lines = Document::carry_over(now.as_deref(), &text, origin);
    Ok(Edit::new(file_versions, &more.path, Some(text), lines))
}

/// Proposes what `decision` left out under `name`. Once that is approved, later drafts may use it too.
pub(crate) fn propose(home: &Home, decision: Id, name: &str) -> Result<Vec<Id>> {
    let store = &home.store;
    let queue: Queue = store.slot()?;
    let file_versions: FileVersions = store.slot()?;
    let missing =
        || Error::not_found(format!("{name} is not left out")).with_hint("it may be back in already");
    let entry = queue.decisions.iter().find(|entry| entry.decision == Ref::assume(decision));
    let decision = store.get(entry.ok_or_else(missing)?.decision)?;
    let items = still_out(store, &queue, &decision)?;
    let wanted = items.iter().find(|item| item.name == name).ok_or_else(missing)?;
    let original = store.get(decision.listing.proposal)?;
    let (less, mut readmit) = without(store, &original, items.iter())?;
    let (more, staying) = without(store, &original, items.iter().filter(|item| item.name != name))?;
    readmit.retain(|mark| !staying.contains(mark));

    let mut proposal = Proposal { readmit, ..Proposal::default() };
    for (less, more) in less.edits.iter().zip(&more.edits).filter(|(less, more)| less.text != more.text) {
        proposal.edits.push(edit_again(store, &file_versions, less, more)?);
    }
    if let Some(change) = more.changes().iter().find(|change| change.key == wanted.key) {
        let rows = knowledge_index::read_file(home)?.rows;
        let now = rows.into_iter().find(|row| row.key == change.key || row.key == change.key_before());
        let change = RowChange { before: now.map(|row| row.json), ..change.clone() };
        proposal.rows =
            Rows::new(&file_versions, Vec::from_iter((change.before != change.after).then_some(change)));
    }
    if proposal.is_empty() {
        return Err(Error::invalid(format!("{name} cannot come back by itself"))
            .with_hint("take in its pattern first, if that is left out too"));
    }
    let title = format!("Take in after all: {}", abridge(&wanted.text, 80));
    queue::offer(store, Command::Revert, vec![(proposal, title)])
}
