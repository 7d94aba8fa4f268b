//! Writes the store again without the text.

use std::collections::{BTreeMap, BTreeSet, HashSet};

use super::receipt::{Receipt, body_hash};
use super::scrub::Scrub;
use crate::distill::reading::utterance::Utterance;
use crate::distill::{Pattern, Verdict};
use crate::engine::flow::Recorded;
use crate::engine::record::{Id, Item, Record, codec};
use crate::engine::store::{Closing, Store};
use crate::error::Result;
use crate::gate::proposal::Proposal;
use crate::gate::summaries::Summaries;
use crate::home::Home;
use crate::model::Embedding;
use crate::model::chat::Reply;
use crate::source::Episode;
use crate::source::locate::{Locator, SourceState};

/// Kinds that hold ids, counts, settings and fixed wording, and nothing that an episode said.
const TEXTLESS: [&str; 15] = [
    "rereading",
    "inputs",
    "verdict",
    "tally",
    "step",
    "checkpoint",
    "sighting",
    "roster",
    "recipe",
    "run",
    "receipt",
    "gaps",
    "compass",
    "head",
    "instruction-head",
];

/// The embeddings that only the purged episodes use. A vector gives away much of its text.
fn private_embeddings(store: &Store, purged: &BTreeSet<Id>) -> Result<HashSet<Id>> {
    let mut theirs = HashSet::new();
    let mut shared = HashSet::new();
    store.scan(|record| {
        if record.is::<Verdict>() {
            if record.parents.first().is_some_and(|episode| purged.contains(episode)) {
                &mut theirs
            } else {
                &mut shared
            }
            .extend(record.parents.iter().copied());
        }
        Ok(())
    })?;
    Ok(&theirs - &shared)
}

/// Writes the next generation without the text, and ends the approval in the same step.
pub(crate) fn erase(home: &Home, proposal: &Proposal, decision: Id) -> Result<()> {
    let store = &home.store;
    let purged = proposal.retracted_turns(store)?;
    let scrub = Scrub::new(store, &purged)?;
    let embeddings = private_embeddings(store, &purged)?;
    let alter = |record: &mut Record| -> Result<bool> {
        let Some(mut tree) = record.tree()?.filter(|_| !TEXTLESS.contains(&record.kind.as_str())) else {
            return Ok(false);
        };
        let erase = if record.is::<Episode>() {
            purged.contains(&record.id)
        } else if record.is::<Embedding>() {
            embeddings.contains(&record.id)
        } else if record.is::<Reply>() {
            scrub.strike_tree(&mut tree)
                || record
                    .decode::<Recorded<Reply>>()?
                    .about
                    .iter()
                    .any(|text| scrub.sentence_keys.contains(text) || purged.contains(text))
        } else if record.irreplaceable {
            let struck = scrub.strike_tree(&mut tree);
            if struck {
                record.body = Some(codec::pack(&tree)?);
                record.redacted = true;
            }
            return Ok(struck);
        } else {
            // An utterance also has a line from the episode before its own.
            let sources = if record.is::<Utterance>() { 2 } else { usize::from(!record.is::<Pattern>()) };
            scrub.strike_tree(&mut tree)
                || record.parents.iter().take(sources).any(|parent| purged.contains(parent))
        };
        if erase {
            record.body = None;
        }
        Ok(erase)
    };
    let change = |(summaries, altered): &mut (Summaries, BTreeMap<_, _>), record: &mut Record| {
        if alter(record)? {
            altered.insert(record.id, body_hash(record));
        }
        summaries.note(record)
    };
    crate::disk::remove_folder(&home.root.join(crate::home::REQUESTS))?;
    Store::remove_kept_copies(&home.root.join(crate::home::STORE))?;
    store.rewrite(Default::default(), change, |(summaries, altered)| {
        let mut closing = Closing::default();
        closing.records.push(Item::seal(Receipt { altered }, vec![decision])?.1);
        closing.set_slot(&summaries.file_versions)?;
        closing.set_slot(&summaries.queue)?;
        Ok(closing)
    })
}

/// Each `FILE:LINE` at which one of `episodes` still stands.
pub(crate) fn log_lines(home: &Home, episodes: &BTreeSet<Id>) -> Result<Vec<String>> {
    let mut locator = Locator::new(home)?;
    let mut places = Vec::new();
    for episode in episodes {
        places.extend(
            locator
                .all(*episode)?
                .into_iter()
                .filter(|place| place.source == SourceState::Intact)
                .map(|place| (place.path, place.line)),
        );
    }
    places.sort();
    places.dedup();
    Ok(places.into_iter().map(|(path, line)| format!("{path}:{line}")).collect())
}
