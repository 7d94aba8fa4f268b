//! Decisions as results show them, whether the store has them or the `provenance` folder.

use std::collections::BTreeSet;

use serde::Serialize;

use super::decision::{Channel, Decision, Sharing};
use super::queue::Queue;
use crate::engine::record::{Id, Item};
use crate::error::Result;
use crate::home::Home;
use crate::home::provenance::change::Change;
use crate::home::provenance::history::History;
use crate::home::provenance::records::{Note, Outcome};
use crate::home::provenance::signature::Key;
use crate::time::Time;

/// A decision, as results show it.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Decided {
    /// The decision's id.
    pub id: Id,
    /// The proposal that it is about.
    pub proposal: Id,
    /// Whether that was approved.
    pub approved: bool,
    /// Whether the operator changed it or left something out.
    pub amended: bool,
    /// The command that proposed it.
    pub command: String,
    /// What it was called in the queue. Where that counts patterns, it counts those that were written.
    pub title: String,
    /// The approvers who signed it, or else the account that decided.
    pub who: String,
    /// Whether `who` is only what somebody called themselves. Otherwise signatures prove it.
    pub self_declared: bool,
    /// The distinct people who have signed, as the list names them. Without a list, the fingerprints of their keys.
    pub signers: Vec<String>,
    /// How many those are.
    pub signatures: usize,
    /// How many it takes; 0 without a list.
    pub needed: usize,
    /// Whether it is only signed so far, and waits for more signatures. `id` is then the hash of what was signed.
    pub pending: bool,
    /// When, in ISO 8601.
    pub time: String,
    /// Why, if a reason was given.
    pub reason: Option<String>,
    /// How.
    pub channel: Channel,
    /// How long the proposal had waited.
    pub waited_seconds: i64,
    /// After a purge: each log line, as `FILE:LINE`, that still holds the text and is yours to clean.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub to_clean: Vec<String>,
    /// Whether the `provenance` folder has it, so that its title is public.
    #[serde(skip)]
    pub(crate) is_shared: bool,
    /// `time`, exactly.
    #[serde(skip)]
    pub(crate) at: Time,
}

impl Decided {
    fn new(note: &Note, (command, title, offered): (String, &str, Time), sharing: Sharing) -> Self {
        let self_declared = sharing.signers.iter().all(|signer| Key::is_fingerprint(signer));
        Self {
            id: note.id,
            proposal: sharing.proposal,
            approved: note.outcome == Outcome::Approved,
            amended: note.amended,
            command,
            title: title.to_owned(),
            who: if self_declared { note.who.clone() } else { sharing.signers.join(", ") },
            self_declared,
            signatures: sharing.signers.len(),
            signers: sharing.signers,
            needed: sharing.needed,
            pending: note.outcome == Outcome::Signed,
            time: note.time.to_string(),
            reason: note.reason.clone(),
            channel: serde_json::from_value(note.channel.as_str().into()).unwrap_or_default(),
            waited_seconds: note.time.seconds_since(offered),
            to_clean: Vec::new(),
            is_shared: sharing.change != Id::default(),
            at: note.time,
        }
    }

    pub(crate) fn of(decision: &Item<Decision>) -> Self {
        let listing = &decision.listing;
        let unsigned = Sharing {
            change: Id::default(),
            proposal: listing.proposal.id(),
            signers: Vec::new(),
            needed: 0,
        };
        let listed = (listing.command.name(), listing.title.as_str(), listing.offered);
        Self::new(&Decision::note(decision), listed, decision.shared.clone().unwrap_or(unsigned))
    }

    /// An approval also has the reasons that its earlier signers gave.
    pub(crate) fn shared(history: &History, change: &Change, note: &Note) -> Self {
        let mut sharing = Sharing::of(history, change);
        let mut note = note.clone();
        if note.outcome == Outcome::Rejected {
            (sharing.signers, sharing.needed) = (history.rejecters(change), 0);
        } else if note.outcome == Outcome::Approved {
            let signed = change.notes.iter().filter(|earlier| earlier.outcome == Outcome::Signed);
            let reasons = Vec::from_iter(signed.chain([&note]).filter_map(|note| note.reason.as_deref()));
            note.reason = (!reasons.is_empty()).then(|| reasons.join("; "));
        }
        let listed =
            (change.details.command.clone(), change.details.title.as_str(), change.statement.proposed);
        Self::new(&note, listed, sharing)
    }

    /// A decision of this store, as the folder has it where signatures vouch for that.
    pub(crate) fn own(history: &History, decision: &Item<Decision>) -> Self {
        let own = Self::of(decision);
        match history.decision(own.id).map(|(change, note)| Self::shared(history, change, note)) {
            Some(shared) if !shared.self_declared => Self { proposal: own.proposal, ..shared },
            _ => own,
        }
    }

    /// Who decided, and what shows that.
    pub(crate) fn by(&self) -> String {
        match (self.self_declared, self.signers.is_empty()) {
            (false, _) => format!("{} (signed, {})", self.who, self.channel.name()),
            (true, true) => format!("{} (self-declared, {})", self.who, self.channel.name()),
            (true, false) => {
                format!(
                    "{} (self-declared, {}, signed with {})",
                    self.who,
                    self.channel.name(),
                    self.signers.join(", ")
                )
            }
        }
    }
}

/// Every decision, oldest first.
pub(crate) fn all(home: &Home) -> Result<Vec<Decided>> {
    let own = home.store.slot::<Queue>()?.decisions;
    let history = home.history()?;
    let mut all = Vec::new();
    for entry in &own {
        all.push(Decided::own(&history, &home.store.get(entry.decision)?));
    }
    let own = BTreeSet::from_iter(own.iter().map(|entry| entry.decision.id()));
    let is_own = |(change, listed): &(&Change, &Note)| {
        change.notes.iter().any(|note| note.outcome == listed.outcome && own.contains(&note.id))
    };
    for (change, note) in history.decisions().filter(|listed| !is_own(listed)) {
        // The store's own order holds, also where the clock was set back.
        let place = all.iter().rposition(|earlier| earlier.at <= note.time).map_or(0, |at| at + 1);
        all.insert(place, Decided::shared(&history, change, note));
    }
    Ok(all)
}

/// The decision with this id, unless the store has lost it and the folder lacks it.
pub(crate) fn find(home: &Home, id: Id) -> Result<Option<Decided>> {
    let history = home.history()?;
    Ok(match home.store.find(id)?.filter(|record| record.is::<Decision>() && record.body.is_some()) {
        Some(record) => Some(Decided::own(&history, &record.decode()?)),
        None => history.decision(id).map(|(change, note)| Decided::shared(&history, change, note)),
    })
}
