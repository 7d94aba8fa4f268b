//! What an approval would write under the operator's terms, or what it wrote.

use std::collections::BTreeMap;

use super::decision::Approval;
use super::proposal::{Edit, Proposal};
use super::queue::Queue;
use super::shared::waiting;
use super::{amend, loosening, readmit};
use crate::engine::store::Store;
use crate::error::{Error, ErrorKind, Result};
use crate::home::Home;
use crate::home::documents::Document;
use crate::home::prompt::tokens_of;

/// How the result differs from the proposal.
#[derive(Default)]
pub(crate) struct Outcome {
    /// The text of each file that does not get the proposed one.
    pub texts: BTreeMap<String, String>,
    /// The patterns, by key, and the lines, as `FILE:LINE`, that are left out.
    pub left_out: Vec<String>,
    /// About how many tokens more than the proposal's those texts take.
    pub more_tokens: i64,
    /// What there is to say against the operator's edits.
    pub warnings: Vec<String>,
    /// Why the terms would be refused.
    pub obstacle: Option<Error>,
}

fn texts(store: &Store, proposal: &Proposal, result: &Proposal) -> Result<BTreeMap<String, String>> {
    let mut texts = BTreeMap::new();
    for edit in &proposal.edits {
        let text = match result.edits.iter().find(|written| written.path == edit.path) {
            Some(written) => written.text().to_owned(),
            None => edit.base_document(store)?.as_deref().map_or("", Document::text).to_owned(),
        };
        if text != edit.text() {
            texts.insert(edit.path.clone(), text);
        }
    }
    Ok(texts)
}

fn warnings(store: &Store, proposed: &Edit, revised: &Edit) -> Result<Vec<String>> {
    let path = &revised.path;
    let base = proposed.base_document(store)?.and_then(|base| base.text.clone());
    if amend::is_emptied(revised) && !amend::is_emptied(proposed) {
        let effect = if base.is_some() { "would lose all its lines" } else { "would not be written" };
        return Ok(vec![format!("{path} {effect}, since its text is now empty")]);
    }
    let is_theirs =
        |line: &usize| proposed.text().lines().all(|own| Some(own) != revised.text().lines().nth(*line));
    let loose = loosening::lines(path, &base.unwrap_or_default(), revised.text());
    Ok(loose.into_iter().filter(is_theirs).map(|line| loosening::warning(path, line)).collect())
}

/// `terms` count only while the proposal waits.
pub(crate) fn of(home: &Home, name: &str, terms: &Approval) -> Result<Outcome> {
    let store = &home.store;
    let named = waiting::named(home, &*home.history()?, name)?;
    let proposal = &named.proposal;
    let Some(listing) = &named.listing else {
        let queue: Queue = store.slot()?;
        let entry = queue.decision_on(proposal.to_ref()).filter(|entry| entry.proposal == proposal.to_ref());
        let Some((entry, applied)) = entry.and_then(|entry| Some((entry, entry.applied?))) else {
            return Ok(Outcome::default());
        };
        let left_out = readmit::left_out_by(store, &*store.get(entry.decision)?)?;
        return Ok(Outcome {
            texts: texts(store, proposal, &*store.get(applied)?)?,
            left_out: left_out.into_iter().map(|item| item.name).collect(),
            ..Outcome::default()
        });
    };
    let mut outcome = Outcome { left_out: terms.except.clone(), ..Outcome::default() };
    if !terms.changes_the_proposal() {
        return Ok(outcome);
    }
    let settled = amend::revise(store, proposal, terms).and_then(|(revised, _)| {
        outcome.texts = texts(store, proposal, &revised)?;
        for (proposed, revised) in proposal.edits.iter().zip(&revised.edits) {
            outcome.more_tokens +=
                tokens_of(revised.text().len()) as i64 - tokens_of(proposed.text().len()) as i64;
            outcome.warnings.extend(warnings(store, proposed, revised)?);
        }
        amend::settle(store, revised, listing.command)
    });
    match settled {
        Err(error) if !matches!(error.kind(), ErrorKind::Invalid | ErrorKind::NotFound) => Err(error),
        other => Ok(Outcome { obstacle: other.err(), ..outcome }),
    }
}
