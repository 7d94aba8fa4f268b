//! Which episodes each day has, and which files have been read.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use serde::{Deserialize, Serialize};

use super::episode::Episode;
use super::project::{Project, Whereabouts};
use super::terms::Terms;
use super::turns::Dated;
use super::versions::ReaderVersions;
use crate::engine::record::{Body, Id, Item, Ref};
use crate::engine::store::{Slot, Store};
use crate::error::Result;
use crate::time::{Day, Time};

/// The episodes that one ingest added to one day, or took from it.
#[derive(Serialize, Deserialize)]
pub(crate) struct DayEpisodes {
    previous: Option<Ref<DayEpisodes>>,
    episodes: Vec<(Time, Ref<Episode>)>,
    /// Those that a later reading of their file has superseded.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    removed: Vec<Id>,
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
    #[serde(default, skip_serializing_if = "ReaderVersions::are_the_first")]
    pub readers: ReaderVersions,
}

impl Body for Sighting {
    const KIND: &'static str = "sighting";
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub(crate) struct DayEntry {
    /// The latest of the day's lists, which names the one before it.
    #[serde(rename = "roster")]
    list: Option<Ref<DayEpisodes>>,
    /// Without those that were superseded.
    pub episodes: u64,
    /// Of the set of all its stored episodes, whatever order they came in.
    pub digest: Id,
    /// Changes whenever one of them is superseded or comes back.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub revision: Option<Id>,
    /// Those that read its episodes. While they are today's, none of its episodes can be outdated.
    #[serde(default, skip_serializing_if = "ReaderVersions::are_the_first")]
    pub readers: ReaderVersions,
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
    /// Those that last read it.
    #[serde(default, skip_serializing_if = "ReaderVersions::are_the_first")]
    pub readers: ReaderVersions,
}

#[derive(Default, Serialize, Deserialize)]
pub(crate) struct Catalog {
    pub days: BTreeMap<Day, DayEntry>,
    pub files: BTreeMap<String, FileEntry>,
    pub passed_over: BTreeSet<String>,
    /// The project in each folder that the operator has begun a conversation in.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub folders: BTreeMap<String, Project>,
    /// The formats of the transcripts that the operator has typed in, which tell what agents they use.
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    pub formats: BTreeSet<String>,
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

    /// Notes where a conversation began. What was once known of a folder outlasts it on the disk.
    pub fn note_opening(&mut self, place: &Whereabouts) {
        let known = self.folders.get(&place.folder);
        if known.is_none_or(|known| known.repository.is_none() && known.limit.is_none())
            && let Some(project) =
                Project::at(place).filter(|found| known.is_none() || found.repository.is_some())
        {
            self.folders.insert(place.folder.clone(), project);
        }
    }

    /// Looks again at those that are still on the disk, whose repository may have got another remote.
    pub fn refresh_folders(&mut self) {
        for (folder, known) in self.folders.iter_mut().filter(|(folder, _)| Path::new(folder).is_dir()) {
            let now = Project::at(&Whereabouts::in_folder(folder));
            known.repository = now.and_then(|now| now.repository).or(known.repository.take());
        }
    }

    /// Lists episodes that the store has just taken in.
    pub fn add(
        &mut self,
        store: &Store,
        mut episodes: Vec<(Time, Ref<Episode>)>,
        readers: &ReaderVersions,
    ) -> Result<()> {
        episodes.sort_by_key(|(time, episode)| (*time, episode.id()));
        for of_one_day in episodes.chunk_by(|a, b| a.0.day() == b.0.day()) {
            let latest = of_one_day[of_one_day.len() - 1].0;
            let entry = self.days.entry(latest.day()).or_insert(DayEntry {
                latest,
                readers: readers.clone(),
                ..DayEntry::default()
            });
            if entry.readers != *readers {
                entry.readers.forget_transcript_readers();
            }
            entry.list = Some(
                store
                    .put(
                        DayEpisodes {
                            previous: entry.list,
                            episodes: of_one_day.to_vec(),
                            removed: Vec::new(),
                        },
                        Vec::new(),
                    )?
                    .to_ref(),
            );
            entry.episodes += of_one_day.len() as u64;
            entry.latest = entry.latest.max(latest);
            of_one_day.iter().for_each(|(_, episode)| entry.digest.add_member(episode.id()));
        }
        Ok(())
    }

    /// Takes listed episodes off their days, and puts others back that had been taken off.
    pub fn revise(&mut self, store: &Store, removed: &[Dated], restored: &[Dated]) -> Result<()> {
        let days: BTreeSet<Day> = removed.iter().chain(restored).map(|episode| episode.time.day()).collect();
        for day in days {
            let Some(entry) = self.days.get_mut(&day) else { continue };
            let is_of_day = |episode: &&Dated| episode.time.day() == day;
            let list = DayEpisodes {
                previous: entry.list,
                episodes: restored
                    .iter()
                    .filter(is_of_day)
                    .map(|episode| (episode.time, Ref::assume(episode.id)))
                    .collect(),
                removed: removed.iter().filter(is_of_day).map(|episode| episode.id).collect(),
            };
            entry.episodes =
                (entry.episodes + list.episodes.len() as u64).saturating_sub(list.removed.len() as u64);
            let list = store.put(list, Vec::new())?;
            entry.list = Some(list.to_ref());
            entry.revision = Some(list.id());
        }
        Ok(())
    }

    /// The episodes of `day` that have not been purged, in order.
    pub fn read_day(&self, store: &Store, day: Day) -> Result<Vec<Item<Episode>>> {
        let ids = Vec::from_iter(self.episode_ids(store, day)?.iter().map(|(_, episode)| episode.id()));
        Ok(store.get_all_intact(&ids)?.into_iter().flatten().collect())
    }

    /// The current episodes of `day`, ordered by time and id.
    pub fn episode_ids(&self, store: &Store, day: Day) -> Result<Vec<(Time, Ref<Episode>)>> {
        let mut episodes = Vec::new();
        let mut removed = BTreeSet::new();
        let mut next = self.days.get(&day).and_then(|entry| entry.list);
        while let Some(list) = next.map(|list| store.get(list)).transpose()? {
            episodes.extend(list.episodes.iter().filter(|(_, episode)| !removed.contains(&episode.id())));
            removed.extend(list.removed.iter().copied());
            next = list.previous;
        }
        episodes.sort_by_key(|(time, episode): &(Time, Ref<Episode>)| (*time, episode.id()));
        Ok(episodes)
    }
}
