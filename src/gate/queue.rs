//! What waits for a decision, and what has been decided. Rejections only manage this queue.

use std::collections::{BTreeMap, BTreeSet};
use std::num::NonZeroU64;

use serde::{Deserialize, Serialize};

use super::decision::{Command, Decision, Declined, KNOWLEDGE, Listing};
use super::proposal::{Evidence, Proposal};
use crate::distill::Pattern;
use crate::distill::runs::feed::Excluded;
use crate::distill::runs::run::Run;
use crate::engine::record::{Body, Id, Item, Ref};
use crate::engine::store::{Slot, Store};
use crate::error::Result;
use crate::home::documents::LineOrigin;
use crate::home::layers::Layer;
use crate::text::markdown;
use crate::time::Time;

/// What one call of a command put in the queue, best first.
#[derive(Serialize, Deserialize)]
pub(crate) struct Offer {
    command: Command,
    time: Time,
    listings: Vec<Listing>,
    /// How many more drafts were ready behind them, if any.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    held: Option<NonZeroU64>,
}

impl Body for Offer {
    const KIND: &'static str = "offer";
    const IRREPLACEABLE: bool = true;
}

/// What the queue remembers of one decision.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Entry {
    pub decision: Ref<Decision>,
    pub proposal: Ref<Proposal>,
    /// What was written, if it was approved.
    pub applied: Option<Ref<Proposal>>,
    declined: Vec<Declined>,
}

/// The state of the gate: which proposals wait, and what earlier decisions mean for later ones.
///
/// It is kept so that a command need not read every offer and decision. Those records are the truth: only
/// [`Queue::note_offer`] and [`Queue::note_decision`] may change what they determine, so that `verify` and
/// `repair` can build the same queue again from the log.
#[derive(Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Queue {
    /// The proposals that wait, those of one command best first.
    pub pending: Vec<Listing>,
    /// Oldest first.
    pub decisions: Vec<Entry>,
    /// The [`left_out_mark`] of everything that an approval left out. It is not proposed again, unless a decision readmits it.
    left_out: BTreeSet<Id>,
    /// For each key that an approved row has lost, the one that it has now.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    refounded: BTreeMap<Id, Id>,
    /// The ids that decisions have forgotten, and not taken in again. `Retracted` follows them to today's ids.
    pub retracted: Excluded,
    /// How many drafts each command had ready behind its last offer.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub held: BTreeMap<Command, NonZeroU64>,
    /// An approval whose files may not all be written yet.
    pub unfinished: Option<Ref<Decision>>,
}

impl Entry {
    /// Whether the decision may have turned a row of knowledge down, or left one out.
    pub fn may_hold_back_rows(&self) -> bool {
        self.applied.is_some_and(|applied| applied != self.proposal)
            || self.declined.iter().any(|declined| declined.scope == KNOWLEDGE)
    }
}

impl Slot for Queue {
    const NAME: &'static str = "desk";
}

/// Names a pattern, or a line, that was left out of a scope.
pub(crate) fn left_out_mark(scope: &str, key: Id) -> Id {
    Id::derive("left out", &[scope.as_bytes(), key.as_bytes()])
}

/// Names a line by its words, whatever label or marker it stands behind.
pub(crate) fn line_key(line: &str) -> Id {
    Id::derive("line", &[markdown::unlabelled(line).as_bytes()])
}

/// By half, and by at least two episodes.
pub(crate) fn has_clearly_grown(then: u32, now: u32) -> bool {
    now >= then + then.div_ceil(2).max(2)
}

impl Queue {
    pub fn note_offer(&mut self, offer: &Offer) {
        let offered_again =
            |listing: &Listing| offer.listings.iter().any(|new| new.proposal == listing.proposal);
        self.pending.retain(|listing| {
            !offered_again(listing) && (listing.command != offer.command || offer.command.is_request())
        });
        self.pending.extend(offer.listings.iter().cloned());
        self.held.remove(&offer.command);
        self.held.extend(offer.held.map(|held| (offer.command, held)));
    }

    pub fn note_decision(&mut self, decision: &Item<Decision>) {
        let proposal = decision.listing.proposal;
        self.pending.retain(|listing| listing.proposal != proposal);
        // A rejection that was reopened and decided again no longer speaks.
        self.decisions
            .iter_mut()
            .filter(|entry| entry.proposal == proposal)
            .for_each(|entry| entry.declined.clear());
        self.decisions.push(Entry {
            decision: decision.to_ref(),
            proposal,
            applied: decision.applied,
            declined: decision.declined.clone(),
        });
        self.left_out.retain(|mark| !decision.readmitted.contains(mark));
        self.left_out.extend(&decision.left_out);
        decision.refounded.iter().for_each(|(then, now)| self.note_refounding(*then, *now));
        for (day, episodes) in &decision.retracted {
            self.retracted.entry(*day).or_default().extend(episodes);
        }
        for (day, episodes) in &decision.restored {
            self.retracted.entry(*day).or_default().retain(|episode| !episodes.contains(episode));
        }
        self.retracted.retain(|_, episodes| !episodes.is_empty());
        if decision.changes_recipe {
            // These were drawn from a history that no longer holds.
            self.pending.retain(|listing| {
                !decision.purged
                    && !listing.command.writes_knowledge()
                    && (listing.command.is_request() || decision.retracted.is_empty())
            });
        }
    }

    pub fn held_drafts(&self) -> u64 {
        self.held.values().map(|held| held.get()).sum()
    }

    /// The key that the row which once had `key` has now.
    pub fn current_key(&self, key: Id) -> Id {
        self.refounded.get(&key).copied().unwrap_or(key)
    }

    /// The keys that the row under `key` has had before.
    pub fn former_keys(&self, key: Id) -> impl Iterator<Item = Id> {
        self.refounded.iter().filter(move |(_, now)| **now == key).map(|(then, _)| *then)
    }

    /// What was decided of a lesson under one key holds under the other. Equal keys end an earlier refounding.
    fn note_refounding(&mut self, then: Id, now: Id) {
        self.refounded.remove(&now);
        if then == now {
            return;
        }
        self.refounded.values_mut().filter(|key| **key == then).for_each(|key| *key = now);
        self.refounded.insert(then, now);
        for layer in Layer::ALL {
            if self.is_left_out(layer.name(), then) {
                self.left_out.insert(left_out_mark(layer.name(), now));
            }
        }
        let declined = self
            .decisions
            .iter_mut()
            .flat_map(|entry| &mut entry.declined)
            .filter(|declined| declined.scope != KNOWLEDGE);
        declined
            .flat_map(|declined| &mut declined.evidence)
            .filter(|(key, _)| *key == then)
            .for_each(|(key, _)| *key = now);
    }

    /// The evidence behind `lines`, under the keys that its rows have now.
    pub fn evidence_of_lines<'a>(
        &self,
        store: &Store,
        lines: impl IntoIterator<Item = &'a LineOrigin>,
    ) -> Result<Evidence> {
        let mut evidence = Vec::new();
        for version in lines.into_iter().flat_map(|line| &line.patterns) {
            evidence.push(match Pattern::find(store, *version)? {
                Some(pattern) => (self.current_key(pattern.key), pattern.support),
                None => (self.current_key(Pattern::key_of_version(store, *version)?.unwrap_or(*version)), 1),
            });
        }
        evidence.sort();
        evidence.dedup();
        Ok(evidence)
    }

    /// The keys alone, in order.
    pub fn keys_of_lines<'a, K: FromIterator<Id>>(
        &self,
        store: &Store,
        lines: impl IntoIterator<Item = &'a LineOrigin>,
    ) -> Result<K> {
        Ok(self.evidence_of_lines(store, lines)?.into_iter().map(|(key, _)| key).collect())
    }

    pub fn is_left_out(&self, scope: &str, key: Id) -> bool {
        self.left_out.contains(&left_out_mark(scope, key))
    }

    /// Each decision that still declines something in `scope`, oldest first, with the evidence that it had.
    pub fn declining(&self, scope: &str) -> impl Iterator<Item = (&Entry, &Evidence)> {
        self.decisions
            .iter()
            .flat_map(|entry| entry.declined.iter().map(move |declined| (entry, declined)))
            .filter(move |(_, declined)| declined.scope == scope)
            .map(|(entry, declined)| (entry, &declined.evidence))
    }

    fn declined(&self, scope: &str) -> impl Iterator<Item = &Evidence> {
        self.declining(scope).map(|(_, evidence)| evidence)
    }

    /// The support that each pattern had when it was last declined.
    pub fn declined_support(&self, scope: &str) -> BTreeMap<Id, u32> {
        self.declined(scope).flatten().copied().collect()
    }

    /// Whether half of `evidence` or more was declined, at once or piece by piece, and has not clearly grown.
    pub fn was_declined(&self, scope: &str, evidence: &Evidence) -> bool {
        let total = |evidence: &Evidence| evidence.iter().map(|(_, support)| support).sum::<u32>();
        let then = self.declined_support(scope);
        let stands =
            |(key, now): &&(Id, u32)| then.get(key).is_some_and(|then| !has_clearly_grown(*then, *now));
        let standing = evidence.iter().filter(stands).count();
        standing > 0 && 2 * standing >= evidence.len()
            || self.declined(scope).any(|old| {
                let shared =
                    evidence.iter().filter(|(key, _)| old.iter().any(|(known, _)| known == key)).count();
                shared > 0
                    && 2 * shared >= evidence.len().min(old.len())
                    && !has_clearly_grown(total(old), total(evidence))
            })
    }

    /// The latest decision on `proposal`, or by which it was written in another's place.
    pub fn decision_on(&self, proposal: Ref<Proposal>) -> Option<&Entry> {
        self.decisions.iter().rfind(|entry| entry.proposal == proposal || entry.applied == Some(proposal))
    }

    pub fn was_rejected(&self, proposal: Ref<Proposal>) -> bool {
        self.decisions
            .iter()
            .rfind(|entry| entry.proposal == proposal)
            .is_some_and(|entry| entry.applied.is_none())
    }
}

/// Queues `proposals`, each with its title, and commits. Gives the ids of those that now wait.
pub(crate) fn offer(store: &Store, command: Command, proposals: Vec<(Proposal, String)>) -> Result<Vec<Id>> {
    offer_all(store, command, proposals, None, 0)
}

/// The same for drafts, with `held` more behind them.
pub(crate) fn offer_drafts(
    store: &Store,
    command: Command,
    proposals: Vec<(Proposal, String)>,
    held: u64,
) -> Result<Vec<Id>> {
    offer_all(store, command, proposals, None, held)
}

pub(crate) fn offer_with_run(
    store: &Store,
    command: Command,
    proposals: Vec<(Proposal, String)>,
    run: Option<Ref<Run>>,
) -> Result<Vec<Id>> {
    offer_all(store, command, proposals, run, 0)
}

fn offer_all(
    store: &Store,
    command: Command,
    proposals: Vec<(Proposal, String)>,
    run: Option<Ref<Run>>,
    held: u64,
) -> Result<Vec<Id>> {
    let held = NonZeroU64::new(held);
    let mut queue = store.slot::<Queue>()?;
    let time = Time::now();
    let mut listings = Vec::new();
    for (proposal, title) in proposals {
        let proposal = proposal.put(store)?.to_ref();
        let waiting = queue.pending.iter().find(|listing| listing.proposal == proposal);
        if waiting.is_some() || command.is_request() || !queue.was_rejected(proposal) {
            listings.push(Listing {
                proposal,
                command,
                title,
                run,
                offered: waiting.map_or(time, |listing| listing.offered),
            });
        }
    }
    let ids: Vec<Id> = listings.iter().map(|listing| listing.proposal.id()).collect();
    if !queue.pending.iter().filter(|listing| listing.command == command).eq(&listings)
        || queue.held.get(&command).copied() != held
    {
        queue.note_offer(&*store.put(Offer { command, time, listings, held }, ids.clone())?);
        store.set_slot(&queue)?;
    }
    store.commit()?;
    Ok(ids)
}
