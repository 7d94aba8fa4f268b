//! Proposes to purge the credentials that an earlier release stored.

use serde::{Deserialize, Serialize};

use super::holders::{self, Holders};
use crate::engine::record::{Id, Ref};
use crate::engine::store::Slot;
use crate::error::Result;
use crate::gate::decision::Command;
use crate::gate::proposal::Proposal;
use crate::gate::purge::{files, history};
use crate::gate::queue::{self, Queue};
use crate::gate::staleness;
use crate::home::Home;
use crate::home::documents::FileVersions;
use crate::source::Episode;
use crate::source::catalog::Catalog;
use crate::text::credentials;
use crate::text::phrasing::counted;

/// How far the search has come. It reads every episode, so it is not repeated without need.
#[derive(Default, Serialize, Deserialize)]
enum Sweep {
    #[default]
    NotMade,
    FoundNothing,
    Proposed(Ref<Proposal>),
}

impl Slot for Sweep {
    const NAME: &'static str = "sweep";
}

/// Gives the proposal while it waits. Call it after an ingest, which has put masked turns in the place of those
/// whose transcripts are still there.
pub(super) fn propose_purge(home: &Home, catalog: &Catalog) -> Result<Option<Id>> {
    let waiting = waiting_purge(home, catalog)?;
    if let Some(id) = waiting.map(|id| id.short()) {
        home.events.warn(format!("the store has credentials from before they were masked; `stillhouse review {id}` shows their purge"));
    }
    Ok(waiting)
}

fn waiting_purge(home: &Home, catalog: &Catalog) -> Result<Option<Id>> {
    let store = &home.store;
    if catalog.days.values().all(|day| day.readers.mask_credentials()) {
        return Ok(None);
    }
    let queue: Queue = store.slot()?;
    let file_versions: FileVersions = store.slot()?;
    match store.slot()? {
        Sweep::FoundNothing => return Ok(None),
        Sweep::Proposed(proposal) if queue.decisions.iter().any(|entry| entry.proposal == proposal) => {
            return Ok(None);
        }
        Sweep::Proposed(proposal)
            if queue.pending.iter().any(|listing| listing.proposal == proposal)
                && staleness::of(home, &file_versions, &*store.get(proposal)?).is_none() =>
        {
            return Ok(Some(proposal.id()));
        }
        _ => {}
    }
    let Holders { current, superseded } = Holders::find(store, Episode::has_credential)?;
    let count = current.len() + superseded.len();
    let mut proposal = Proposal {
        retract: holders::by_day(&current),
        erase: superseded,
        purge: true,
        of_credentials: true,
        ..Proposal::default()
    };
    if count == 0 && !history::has(store, false, credentials::occur_in)? {
        store.set_slot(&Sweep::FoundNothing)?;
        return store.commit().map(|()| None);
    }
    files::complete(home, &file_versions, &mut proposal)?;
    let reference = proposal.clone().put(store)?.to_ref();
    store.set_slot(&Sweep::Proposed(reference))?;
    if queue.was_rejected(reference) {
        return store.commit().map(|()| None);
    }
    let episodes = if count == 0 { String::new() } else { counted(count, "episode") + " and in " };
    let title = format!("Purge the credentials in {episodes}the history of decisions and files");
    Ok(queue::offer(store, Command::Forget, vec![(proposal, title)])?.pop())
}
