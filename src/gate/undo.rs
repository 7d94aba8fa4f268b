//! Proposals that take something back.

use super::decision::Command;
use super::proposal::{Edit, Proposal, Rows};
use super::queue::{self, Queue};
use super::splice::{self, Splice};
use super::{archive, shared, staleness};
use crate::engine::record::{Id, Prefix};
use crate::error::{Error, ErrorKind, Result};
use crate::home::Home;
use crate::home::documents::FileVersions;
use crate::home::knowledge_file::RowChange;
use crate::home::knowledge_index;
use crate::source::Episode;
use crate::source::turns::Turns;

/// Proposes to undo an approval, or puts a rejected proposal back in the queue.
pub(crate) fn revert(home: &Home, name: &str) -> Result<Vec<Id>> {
    queue::offer(&home.store, Command::Revert, vec![reversal(home, name)?])
}

/// The proposal that takes back the decision `name`, and its title. It fails where there can be none.
pub(crate) fn reversal(home: &Home, name: &str) -> Result<(Proposal, String)> {
    let store = &home.store;
    let queue = home.store.slot::<Queue>()?;
    let file_versions = home.store.slot::<FileVersions>()?;
    let ids = queue.decisions.iter().flat_map(|entry| [entry.decision.id(), entry.proposal.id()]);
    let history = home.history()?;
    let shared = history.decisions().flat_map(|(change, note)| [note.id, change.proposal()]);
    let id = Prefix::pick(name, "decision", ids.chain(shared), "`stillhouse log` lists the decisions")?;
    let entry = queue.decisions.iter().rfind(|entry| entry.decision.id() == id || entry.proposal.id() == id);
    let Some(entry) = entry else {
        let named = history.decisions().filter(|(change, note)| note.id == id || change.proposal() == id);
        let (change, note) = named
            .max_by_key(|(_, note)| note.time)
            .ok_or_else(|| Error::not_found(format!("no decision is named {name}")))?;
        return shared::revert::reversal(home, &history, change, note);
    };
    let decision = store.get(entry.decision)?;
    let refuse = |reason: String, hint: &str| {
        Error::new(
            ErrorKind::Stale,
            format!("decision {} cannot be reverted: {reason}", decision.id().short()),
        )
        .with_hint(hint)
    };
    // The store has an edit by hand only as a file that stood there already.
    if let Some((change, note)) =
        history.decision(decision.id()).filter(|_| decision.listing.command == Command::Share)
    {
        return shared::revert::reversal(home, &history, change, note);
    }
    let Some(applied) = decision.applied.map(|applied| store.get(applied)).transpose()? else {
        let rejected = store.get(decision.listing.proposal)?;
        if !rejected.splices.is_empty() && store.record(rejected.id())?.redacted {
            return Err(refuse("a purge has struck words from it".to_owned(), "propose it afresh"));
        }
        if let Some(reason) = staleness::of(home, &file_versions, &rejected) {
            return Err(refuse(reason, "what it turned down is proposed again once its evidence has grown"));
        }
        return Ok((Proposal::clone(&rejected), format!("Reopened: {}", decision.listing.title)));
    };

    if applied.purge {
        return Err(refuse("a purge cannot be undone".to_owned(), "the text is gone from the store"));
    }
    let mut undo = Proposal {
        retract: applied.restore.clone(),
        restore: applied.retract.clone(),
        splices: applied.splices.iter().map(Splice::undone).collect(),
        ..Proposal::default()
    };
    if !undo.splices.is_empty() && store.record(applied.id())?.redacted {
        return Err(refuse("a purge has struck words from it".to_owned(), "edit the file by hand"));
    }
    for path in splice::paths(&undo.splices) {
        splice::outcome(&home.root, path, &undo.splices).map_err(|error| match error.kind() {
            ErrorKind::Stale => refuse(format!("{path} has changed at that place"), "edit the file by hand"),
            _ => error,
        })?;
    }
    // What has been purged since cannot come back.
    let turns = Turns::load(store)?;
    for episodes in undo.restore.values_mut() {
        for episode in episodes.clone() {
            if store.get_all_intact::<Episode>(&turns.current(episode))?.iter().any(Option::is_none) {
                episodes.remove(&episode);
            }
        }
    }
    undo.restore.retain(|_, episodes| !episodes.is_empty());
    for edit in &applied.edits {
        if file_versions.read(store, &edit.path)?.and_then(|now| now.text.clone()) != edit.text {
            return Err(refuse(
                format!("{} has changed since", edit.path),
                "revert the later decisions first, or edit the file by hand",
            ));
        }
        let (text, lines) = edit
            .base_document(store)?
            .map_or((None, Vec::new()), |old| (old.text.clone(), old.lines.clone()));
        undo.edits.push(Edit {
            for_all_time: edit.for_all_time,
            ..Edit::new(&file_versions, &edit.path, text, lines)
        });
    }
    if !applied.changes().is_empty() {
        let now: std::collections::HashMap<Id, String> =
            knowledge_index::read_file(home)?.rows.into_iter().map(|row| (row.key, row.json)).collect();
        let undone = |change: &RowChange| {
            // A later decision may have given the row another key.
            let key = if now.contains_key(&change.key) { change.key } else { queue.current_key(change.key) };
            RowChange {
                key: if change.before.is_some() { change.key_before() } else { key },
                before: now.get(&key).cloned(),
                after: change.before.clone(),
            }
        };
        undo.rows = Rows::new(
            &file_versions,
            applied.changes().iter().map(undone).filter(|change| change.before != change.after).collect(),
        );
    }
    if undo.is_empty() {
        return Err(refuse("nothing of it is left".to_owned(), "`stillhouse log` lists the later decisions"));
    }
    Ok((undo, format!("Revert: {}", decision.listing.title)))
}

pub(crate) fn retire(home: &Home, path: &str) -> Result<Vec<Id>> {
    let edits = archive::edits(home, &home.store.slot()?, path)?;
    queue::offer(&home.store, Command::Retire, vec![(Proposal::of_edits(edits), format!("Retire {path}"))])
}
