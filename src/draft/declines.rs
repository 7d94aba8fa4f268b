//! What the operator has turned down for one layer, and what that means for its next drafts.

use std::collections::{BTreeMap, HashSet};
use std::sync::atomic::{AtomicU64, Ordering};

use crate::engine::record::Id;
use crate::engine::store::Store;
use crate::error::Result;
use crate::gate::decide::{self, Side};
use crate::gate::decision::{Command, Decision};
use crate::gate::proposal::{Evidence, support_of_row};
use crate::gate::queue::{Queue, has_clearly_grown};
use crate::home::layers::Layer;

pub(crate) struct Declines {
    /// The support that each pattern had when it was last turned down.
    support_then: BTreeMap<Id, u32>,
    /// How many proposals were rejected, or taken back.
    pub count: usize,
    /// The patterns that have gained approved support since the last thing that was turned down was proposed.
    /// `None` where nothing has been turned down.
    grown: Option<HashSet<Id>>,
    /// The patterns behind the proposals that wait.
    pending: HashSet<Id>,
    held_back: AtomicU64,
}

impl Declines {
    pub fn of(store: &Store, queue: &Queue, command: Command, layer: Layer) -> Result<Self> {
        let declining: HashSet<Id> =
            queue.declining(layer.name()).map(|(entry, _)| entry.decision.id()).collect();
        let decisions = store
            .get_all::<Decision>(&Vec::from_iter(queue.decisions.iter().map(|entry| entry.decision.id())))?;
        let turning_down = decisions.iter().filter(|decision| {
            declining.contains(&decision.id())
                || decision.listing.command == command && !decision.left_out.is_empty()
        });
        let mut grown = None;
        if let Some(since) = turning_down.map(|decision| decision.listing.offered).max() {
            let grown = grown.insert(HashSet::new());
            for applied in decisions.iter().filter(|one| one.time > since).filter_map(|one| one.applied) {
                let support = |row: &Option<String>| row.as_deref().map_or(0, support_of_row);
                let proposal = store.get(applied)?;
                let gains =
                    proposal.changes().iter().filter(|row| support(&row.after) > support(&row.before));
                grown.extend(gains.map(|row| queue.current_key(row.key)));
            }
        }
        let mut pending = HashSet::new();
        for listing in queue.pending.iter().filter(|listing| listing.command == command) {
            let cited = decide::evidence(store, &*store.get(listing.proposal)?, Side::Added)?;
            pending.extend(cited.into_iter().flat_map(|cited| cited.evidence).map(|(key, _)| key));
        }
        let support_then = queue.declined_support(layer.name());
        Ok(Self { support_then, count: declining.len(), grown, pending, held_back: AtomicU64::new(0) })
    }

    /// Whether a line from the pattern `key` was turned down, and is not clearly said more often by now.
    /// `saying` tells for each of the pattern's episodes, oldest first, whether it says the line.
    pub fn stands_against(&self, key: Id, saying: &[bool]) -> bool {
        let said = |first: usize| saying.iter().take(first).filter(|says| **says).count() as u32;
        self.support_then
            .get(&key)
            .is_some_and(|then| !has_clearly_grown(said(*then as usize), said(usize::MAX)))
    }

    /// Whether a draft from the pattern `key` would be more than the next worst: it waits already, or has new evidence.
    pub fn is_due(&self, key: Id) -> bool {
        self.pending.contains(&key) || self.grown.as_ref().is_none_or(|grown| grown.contains(&key))
    }

    pub fn any_is_due(&self, evidence: &Evidence) -> bool {
        evidence.iter().any(|(key, _)| self.is_due(*key))
    }

    /// Notes a draft that is not made because of all this.
    pub fn hold_back(&self) {
        self.held_back.fetch_add(1, Ordering::Relaxed);
    }

    pub fn held_back(&self) -> u64 {
        self.held_back.load(Ordering::Relaxed)
    }
}
