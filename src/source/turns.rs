//! Follows a turn from id to id.
//!
//! An episode's id is the hash of what a reader made of it, so a better reader gives the same turn another id. The
//! old episode stays in the store, where earlier runs need it, and a [`Rereading`] says what has taken its place.

use std::collections::{BTreeMap, BTreeSet, VecDeque};

use serde::{Deserialize, Serialize};

use super::episode::Episode;
use super::versions::ReaderVersions;
use crate::engine::record::{Body, Id, Item, Ref};
use crate::engine::store::Store;
use crate::error::Result;
use crate::time::Time;

/// An episode with its time, which a purged one cannot be asked for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) struct Dated {
    pub time: Time,
    pub id: Id,
}

#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct Superseded {
    pub episode: Dated,
    /// None where the reader now leaves the turn out, and several where it divides it.
    pub heirs: Vec<Dated>,
}

/// What reading one file again has changed. Nothing else says which ids are the same turn, and a forgotten turn
/// would come back without it, so the ledger keeps it.
#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct Rereading {
    pub readers: ReaderVersions,
    pub superseded: Vec<Superseded>,
    /// Episodes that had been superseded, and that this reader gives again.
    pub restored: Vec<Dated>,
    /// The heirs of purged turns. They are stored without their text.
    pub withheld: BTreeSet<Id>,
}

impl Body for Rereading {
    const KIND: &'static str = "rereading";
    const IRREPLACEABLE: bool = true;
}

fn tag() -> Id {
    Id::derive("all rereadings", &[])
}

/// All rereadings, taken together.
#[derive(Default)]
pub(crate) struct Turns {
    superseded: BTreeMap<Id, Time>,
    heirs: Links,
    forebears: Links,
    withheld: BTreeSet<Id>,
}

type Links = BTreeMap<Id, Vec<Dated>>;

/// All that `links` lead to from `start`, nearest first.
fn reach(links: &Links, start: Id) -> Vec<Dated> {
    let mut found: Vec<Dated> = Vec::new();
    let mut open = VecDeque::from([start]);
    while let Some(id) = open.pop_front() {
        for next in links.get(&id).into_iter().flatten() {
            if next.id != start && !found.contains(next) {
                found.push(*next);
                open.push_back(next.id);
            }
        }
    }
    found
}

impl Turns {
    pub fn load(store: &Store) -> Result<Self> {
        let mut turns = Self::default();
        for id in store.tagged_ids(tag())? {
            turns.note(&*store.get(Ref::assume(id))?);
        }
        Ok(turns)
    }

    /// Takes the rereadings in the log's order.
    pub fn note(&mut self, rereading: &Rereading) {
        for episode in &rereading.restored {
            self.superseded.remove(&episode.id);
        }
        for Superseded { episode, heirs } in &rereading.superseded {
            self.superseded.insert(episode.id, episode.time);
            self.heirs.entry(episode.id).or_default().extend(heirs);
            heirs.iter().for_each(|heir| self.forebears.entry(heir.id).or_default().push(*episode));
        }
        self.withheld.extend(&rereading.withheld);
    }

    pub fn store(&mut self, store: &Store, rereading: Rereading) -> Result<()> {
        self.note(&rereading);
        store.insert(Item::seal(rereading, Vec::new())?.1.tagged(tag())).map(drop)
    }

    pub fn is_superseded(&self, episode: Id) -> bool {
        self.superseded.contains_key(&episode)
    }

    pub fn superseded(&self) -> impl Iterator<Item = Dated> {
        self.superseded.iter().map(|(id, time)| Dated { time: *time, id: *id })
    }

    pub fn is_withheld(&self, episode: Id) -> bool {
        self.withheld.contains(&episode)
    }

    /// Every id that the turn, or a part of it, has had since `episode`.
    pub fn later(&self, episode: Id) -> Vec<Dated> {
        reach(&self.heirs, episode)
    }

    /// Every other id that the turn has had, before `episode` or since.
    pub fn relatives(&self, episode: Id) -> Vec<Dated> {
        [reach(&self.forebears, episode), self.later(episode)].concat()
    }

    /// `episode` and its [`Turns::relatives`].
    pub fn all_ids(&self, episode: Id) -> Vec<Id> {
        [episode].into_iter().chain(self.relatives(episode).into_iter().map(|other| other.id)).collect()
    }

    /// Of the unpurged episodes that stand for `episode` today, the one with `quote` in it, or else the first.
    pub fn current_with(&self, store: &Store, episode: Id, quote: &str) -> Result<Option<Item<Episode>>> {
        let heirs = store.get_all_intact::<Episode>(&self.current(episode))?.into_iter().flatten();
        Ok(heirs.min_by_key(|heir| !heir.texts().any(|text| text.contains(quote))))
    }

    /// What stands for `episode` today. That is itself, unless something has taken its place.
    pub fn current(&self, episode: Id) -> Vec<Id> {
        let later = self.later(episode).into_iter().map(|heir| heir.id);
        let heirs: Vec<Id> =
            later.filter(|heir| self.is_superseded(episode) && !self.is_superseded(*heir)).collect();
        if heirs.is_empty() { vec![episode] } else { heirs }
    }
}
