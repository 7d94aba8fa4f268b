//! Writes the store again without the text.

use std::collections::{BTreeMap, BTreeSet};

use super::receipt::{Receipt, body_hash};
use super::scrub::Scrub;
use super::{derived, history, shared};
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
use crate::source::turns::Turns;

/// Begins the next generation: the log without the text, and with the approval ended. The caller has it take over.
pub(crate) fn erase(home: &Home, proposal: &Proposal, decision: Id) -> Result<()> {
    let store = &home.store;
    let (scrub, _) = Scrub::new(home, proposal)?;
    let derived = derived::records(store, &scrub, &proposal.erase)?;
    // The approval has just cleaned these, as far as they may be.
    let (documents, in_use) = history::current_documents(store)?;
    let alter = |record: &mut Record| -> Result<bool> {
        if derived.contains(&record.id) {
            return Ok(record.body.take().is_some());
        }
        let is_kept = record.is::<Episode>() || record.is::<Embedding>() || documents.contains(&record.id);
        if is_kept || !derived::may_hold_text(record) {
            return Ok(false);
        }
        let Some(mut tree) = record.tree()? else { return Ok(false) };
        let is_struck = scrub.strike_tree(&mut tree, &in_use);
        if is_struck && record.irreplaceable && !record.is::<Reply>() {
            record.body = Some(codec::pack(&tree)?);
            record.redacted = true;
        } else if is_struck {
            record.body = None;
        }
        Ok(is_struck)
    };
    let change = |(summaries, altered): &mut (Summaries, BTreeMap<_, _>), record: &mut Record| {
        if alter(record)? {
            altered.insert(record.id, body_hash(record));
        }
        summaries.note(record)
    };
    shared::clean(home, &scrub, &in_use)?;
    crate::disk::remove_folder(&home.root.join(crate::home::REQUESTS))?;
    crate::disk::remove_folder(&home.root.join(crate::home::UNSENT))?;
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
    let turns = Turns::load(&home.store)?;
    let mut places = Vec::new();
    for episode in episodes.iter().flat_map(|episode| turns.all_ids(*episode)) {
        places.extend(
            locator
                .all(episode)?
                .into_iter()
                .filter(|place| place.source == SourceState::Intact)
                .map(|place| (place.path, place.line)),
        );
    }
    places.sort();
    places.dedup();
    Ok(places.into_iter().map(|(path, line)| format!("{path}:{line}")).collect())
}
