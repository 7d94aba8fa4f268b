//! Recognises a lesson from one run in another by its evidence.
//!
//! A pattern's key is the hash of the sentence that founded it, so other logic, other settings or a forgotten
//! episode can give the same lesson another key. What stays is who said what: the turns, and the places in them.

use std::collections::{BTreeMap, BTreeSet};

use crate::distill::Pattern;
use crate::distill::passages::passage::{Passage, overlap};
use crate::engine::record::{Id, Item, Record, Ref};
use crate::engine::store::Store;
use crate::error::Result;
use crate::source::turns::Turns;
use crate::text::word_list::Word;
use crate::text::words::content_stems;
use crate::time::Time;

/// The place in a turn that a passage was taken from.
struct Quotation {
    episode: Id,
    /// Every id that the turn has had.
    turn: Vec<Id>,
    time: Time,
    passage: Item<Passage>,
    stems: BTreeSet<Word>,
}

impl Quotation {
    fn overlaps(&self, other: &Self) -> bool {
        let ours = &self.passage;
        let theirs = &other.passage;
        if self.episode == other.episode && ours.field == theirs.field {
            return overlap(ours.place(), theirs.place());
        }
        // Another reading of the turn has the same words at other bytes.
        let shared = self.stems.intersection(&other.stems).count();
        self.turn.contains(&other.episode)
            && shared > 0
            && 2 * shared > self.stems.len().min(other.stems.len())
    }
}

/// The quotations behind one version of a pattern.
pub(crate) struct Footing(Vec<Quotation>);

impl Footing {
    /// Whether one quotation is half of it or more.
    pub fn is_slight(&self) -> bool {
        self.0.len() <= 2
    }

    pub fn rests_on_any(&self, episodes: &BTreeSet<Id>) -> bool {
        self.0.iter().flat_map(|quotation| &quotation.turn).any(|id| episodes.contains(id))
    }

    /// How many of its quotations `later` has too, if that makes the two one lesson: `later` has half of them,
    /// or they are half of what `later` had by then. The second is how a part that was split off is known.
    fn passed_on_to(&self, later: &Self) -> Option<usize> {
        let mut by_episode = BTreeMap::<Id, Vec<&Quotation>>::new();
        later.0.iter().for_each(|theirs| by_episode.entry(theirs.episode).or_default().push(theirs));
        let is_shared = |ours: &&Quotation| {
            ours.turn.iter().filter_map(|id| by_episode.get(id)).flatten().any(|theirs| ours.overlaps(theirs))
        };
        let shared = self.0.iter().filter(is_shared).count();
        let then = self.0.iter().map(|ours| ours.time).max()?;
        let had_by_then = later.0.iter().filter(|theirs| theirs.time <= then).count();
        // One quotation may have been placed wrongly, and proves little of a pattern that has since grown.
        let is_part = 2 * shared >= had_by_then && (shared > 1 || later.is_slight());
        (shared > 0 && (2 * shared >= self.0.len() || is_part)).then_some(shared)
    }
}

/// A pattern that carries on an earlier one.
pub(crate) struct Heir {
    pub key: Id,
    /// How many quotations the two have in common.
    pub shared: usize,
}

pub(crate) struct Succession<'a> {
    store: &'a Store,
    turns: Turns,
}

impl<'a> Succession<'a> {
    pub fn new(store: &'a Store) -> Result<Self> {
        Ok(Self { store, turns: Turns::load(store)? })
    }

    /// `None` where its episode was purged.
    fn quotation(&self, passage: Item<Passage>) -> Result<Option<Quotation>> {
        let own = Passage::episode(&passage).id();
        Ok(Passage::source(self.store, &self.turns, &passage)?.map(|(episode, quote)| Quotation {
            episode: own,
            turn: self.turns.all_ids(own),
            time: episode.time(),
            stems: content_stems(&quote),
            passage,
        }))
    }

    pub fn footing(&self, version: Id) -> Result<Footing> {
        let supports = Pattern::supports(self.store, Ref::assume(version))?.into_iter();
        supports
            .filter_map(|support| self.quotation(support.passage).transpose())
            .collect::<Result<_>>()
            .map(Footing)
    }

    fn passages_at(&self, place: &Quotation) -> Result<Vec<Id>> {
        let mut found = Vec::new();
        for episode in &place.turn {
            for passage in self.store.child_refs::<Passage>(*episode)? {
                let other =
                    self.store.get_intact(passage)?.map_or(Ok(None), |passage| self.quotation(passage))?;
                found.extend(other.filter(|other| place.overlaps(other)).map(|other| other.passage.id()));
            }
        }
        Ok(found)
    }

    /// The passages of any run that were taken from the same place as `passage`.
    pub fn same_place_as(&self, passage: &Item<Passage>) -> Result<Vec<Id>> {
        self.quotation(passage.clone())?.map_or(Ok(Vec::new()), |place| self.passages_at(&place))
    }

    /// Those of `patterns`, which are versions by key, that carry on the lesson of `footing`.
    pub fn heirs(&self, footing: &Footing, patterns: &BTreeMap<Id, Id>) -> Result<Vec<Heir>> {
        let mut keys = BTreeSet::new();
        for place in &footing.0 {
            for passage in self.passages_at(place)? {
                keys.extend(
                    self.store
                        .children(passage)?
                        .into_iter()
                        .filter(Record::is::<Pattern>)
                        .flat_map(|version| version.tags),
                );
            }
        }
        let mut heirs = Vec::new();
        for (key, version) in keys.iter().filter_map(|key| patterns.get_key_value(key)) {
            heirs.extend(
                footing.passed_on_to(&self.footing(*version)?).map(|shared| Heir { key: *key, shared }),
            );
        }
        Ok(heirs)
    }

    /// Whether `version` is `earlier`, or has grown from it.
    pub fn descends_from(&self, mut version: Id, earlier: Id) -> Result<bool> {
        // Each version starts its parents with the one before it, if there is one.
        while version != earlier {
            let record = self.store.find(version)?.filter(Record::is::<Pattern>);
            let Some(previous) = record.and_then(|record| record.parents.first().copied()) else {
                return Ok(false);
            };
            version = previous;
        }
        Ok(true)
    }
}
