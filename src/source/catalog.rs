//! Which episodes each day has, and which files have been read.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use super::episode::Episode;
use super::terms::Terms;
use crate::engine::record::{Body, Id, Item, Ref};
use crate::engine::store::{Slot, Store};
use crate::error::Result;
use crate::time::{Day, Time};

/// The episodes that one ingest added to one day.
#[derive(Serialize, Deserialize)]
pub(crate) struct DayEpisodes {
    previous: Option<Ref<DayEpisodes>>,
    episodes: Vec<(Time, Ref<Episode>)>,
}

impl Body for DayEpisodes {
    const KIND: &'static str = "roster";
}

/// Where episodes were seen. Its parents are the episodes, one for each of `lines`.
#[derive(Serialize, Deserialize)]
pub(crate) struct Sighting {
    pub path: String,
    pub lines: Vec<u64>,
    pub terms: Terms,
}

impl Body for Sighting {
    const KIND: &'static str = "sighting";
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub(crate) struct DayEntry {
    /// The latest of the day's lists, which names the one before it.
    #[serde(rename = "roster")]
    list: Option<Ref<DayEpisodes>>,
    pub episodes: u64,
    /// Of the set of episodes, whatever order they came in.
    pub digest: Id,
    pub latest: Time,
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub(crate) struct FileEntry {
    /// `None` where the file must be read again even if it does not change.
    pub stamp: Option<Id>,
    /// Whether no other state of the file was ever read, so that all its sightings hold while the stamp does.
    pub read_once: bool,
    pub skipped: Vec<(u64, String)>,
    pub terms: Terms,
}

#[derive(Default, Serialize, Deserialize)]
pub(crate) struct Catalog {
    pub days: BTreeMap<Day, DayEntry>,
    pub files: BTreeMap<String, FileEntry>,
    pub passed_over: BTreeSet<String>,
}

impl Slot for Catalog {
    const NAME: &'static str = "catalog";
}

impl Catalog {
    pub fn episodes(&self) -> u64 {
        self.days.values().map(|day| day.episodes).sum()
    }

    pub fn latest(&self) -> Option<Time> {
        self.days.values().next_back().map(|day| day.latest)
    }

    /// Lists episodes that the store has just taken in.
    pub fn add(&mut self, store: &Store, mut episodes: Vec<(Time, Ref<Episode>)>) -> Result<()> {
        episodes.sort_by_key(|(time, episode)| (*time, episode.id()));
        for of_one_day in episodes.chunk_by(|a, b| a.0.day() == b.0.day()) {
            let latest = of_one_day[of_one_day.len() - 1].0;
            let entry = self.days.entry(latest.day()).or_insert(DayEntry { latest, ..DayEntry::default() });
            entry.list = Some(
                store
                    .put(DayEpisodes { previous: entry.list, episodes: of_one_day.to_vec() }, Vec::new())?
                    .to_ref(),
            );
            entry.episodes += of_one_day.len() as u64;
            entry.latest = entry.latest.max(latest);
            of_one_day.iter().for_each(|(_, episode)| entry.digest.add_member(episode.id()));
        }
        Ok(())
    }

    /// The episodes of `day` that have not been purged, in order.
    pub fn read_day(&self, store: &Store, day: Day) -> Result<Vec<Item<Episode>>> {
        self.episode_ids(store, day)?
            .into_iter()
            .filter_map(|(_, episode)| store.get_intact(episode).transpose())
            .collect()
    }

    /// The episodes of `day`, ordered by time and id.
    pub fn episode_ids(&self, store: &Store, day: Day) -> Result<Vec<(Time, Ref<Episode>)>> {
        let mut episodes = Vec::new();
        let mut next = self.days.get(&day).and_then(|entry| entry.list);
        while let Some(list) = next.map(|list| store.get(list)).transpose()? {
            episodes.extend(&list.episodes);
            next = list.previous;
        }
        episodes.sort_by_key(|(time, episode): &(Time, Ref<Episode>)| (*time, episode.id()));
        Ok(episodes)
    }
}
