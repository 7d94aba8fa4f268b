//! Works out which stored episodes a file's new reading supersedes, and which new episode is the same turn as each.
//!
//! An episode is superseded only on evidence that its own line was read again. So one stays whose file is gone, or
//! has been cut short or overwritten.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet, btree_map, hash_map};

use super::catalog::{Catalog, Sighting};
use super::episode::Episode;
use super::heirs::{Found, Outdated, Text, heirs};
use super::reader::Parsed;
use super::terms::Terms;
use super::turns::{Dated, Rereading, Superseded, Turns};
use super::versions::ReaderVersions;
use crate::engine::record::{Id, Item, Record, Ref};
use crate::engine::store::Store;
use crate::error::Result;
use crate::home::Home;
use crate::time::{Day, Time};

/// A file that has just been read.
pub(super) struct Reading<'a> {
    pub path: &'a str,
    pub terms: &'a Terms,
    /// Whether the file is just as it was when it was last read.
    pub is_unchanged: bool,
    pub lines: &'a [(u64, Parsed)],
}

/// A stored episode, with each sighting of it and its line there.
struct Stored {
    episode: Dated,
    sightings: Vec<(Item<Sighting>, u64)>,
    /// None of its files is where it was, so a file under another path may be one of them.
    has_moved: bool,
}

/// The episodes that a day had when the ingest began.
#[derive(Default)]
struct StoredDay {
    episodes: Vec<Stored>,
    by_line: BTreeMap<u64, Vec<usize>>,
    by_time: BTreeMap<Time, Vec<usize>>,
    by_id: BTreeMap<Id, usize>,
}

/// The current episode that is the same turn as `record` under another time.
pub(super) fn original_of(
    store: &Store,
    record: &Record,
    is_current: impl Fn(Id) -> bool,
) -> Result<Option<Id>> {
    for mark in &record.tags {
        if let Some(original) = store.tagged_ids(*mark)?.into_iter().find(|id| is_current(*id)) {
            return Ok(Some(original));
        }
    }
    Ok(None)
}

/// One ingest's view of what earlier readers stored.
pub(super) struct Rereader<'a> {
    home: &'a Home,
    pub readers: ReaderVersions,
    pub turns: Turns,
    days: BTreeMap<Day, StoredDay>,
    /// The episodes that today's readers have given, in the files that were looked at here.
    confirmed: HashSet<Id>,
}

/// A reader may come to place a turn in another time zone, so the days on each side count too.
fn days_around(time: Time) -> [Day; 3] {
    [-1, 0, 1].map(|days| time.plus_days(days).day())
}

impl<'a> Rereader<'a> {
    pub fn new(home: &'a Home, readers: ReaderVersions) -> Result<Self> {
        Ok(Self {
            home,
            readers,
            turns: Turns::load(&home.store)?,
            days: BTreeMap::new(),
            confirmed: HashSet::new(),
        })
    }

    fn outdated_days(&self, catalog: &Catalog, parsed: &Parsed) -> Vec<Day> {
        let Some((time, reader)) = parsed.time_and_reader() else { return Vec::new() };
        let is_outdated = |day: &Day| {
            catalog.days.get(day).is_some_and(|entry| !entry.readers.agree_on(&self.readers, reader))
        };
        days_around(time).into_iter().filter(is_outdated).collect()
    }

    /// Whether another version of their reader may have read any of `lines` before.
    pub fn may_supersede(&self, catalog: &Catalog, lines: &[(u64, Parsed)]) -> bool {
        let mut asked = None;
        lines.iter().any(|(_, parsed)| {
            let question = parsed.time_and_reader().map(|(time, reader)| (time.day(), reader));
            std::mem::replace(&mut asked, question) != question
                && !self.outdated_days(catalog, parsed).is_empty()
        })
    }

    fn read_day(&self, catalog: &Catalog, day: Day) -> Result<StoredDay> {
        let store = &self.home.store;
        let mut sightings: HashMap<Id, (Item<Sighting>, bool)> = HashMap::new();
        let mut stored = StoredDay::default();
        for (at, (time, episode)) in catalog.episode_ids(store, day)?.into_iter().enumerate() {
            let mut entry =
                Stored { episode: Dated { time, id: episode.id() }, sightings: Vec::new(), has_moved: true };
            for reference in store.child_refs::<Sighting>(episode.id())? {
                let (sighting, exists) = match sightings.entry(reference.id()) {
                    hash_map::Entry::Occupied(known) => known.into_mut(),
                    hash_map::Entry::Vacant(unknown) => {
                        let sighting = store.get(reference)?;
                        let exists = self.home.root.join(&sighting.path).is_file();
                        unknown.insert((sighting, exists))
                    }
                };
                entry.has_moved &= !*exists;
                for (_, line) in
                    sighting.parents().iter().zip(&sighting.lines).filter(|(id, _)| **id == episode.id())
                {
                    entry.sightings.push((sighting.clone(), *line));
                    stored.by_line.entry(*line).or_default().push(at);
                }
            }
            stored.by_time.entry(time).or_default().push(at);
            stored.by_id.insert(episode.id(), at);
            stored.episodes.push(entry);
        }
        Ok(stored)
    }

    fn read_days(&mut self, catalog: &Catalog, lines: &[(u64, Parsed)]) -> Result<()> {
        for (_, parsed) in lines {
            for day in self.outdated_days(catalog, parsed) {
                if !self.days.contains_key(&day) {
                    self.days.insert(day, self.read_day(catalog, day)?);
                }
            }
        }
        Ok(())
    }

    /// The last line of `path`, which now holds `lines`, that gave an outdated episode; 0 if none did.
    pub fn last_line_read(&mut self, catalog: &Catalog, path: &str, lines: &[(u64, Parsed)]) -> Result<u64> {
        self.read_days(catalog, lines)?;
        let sightings = self.days.values().flat_map(|day| &day.episodes).flat_map(|stored| &stored.sightings);
        Ok(sightings.filter(|(sighting, _)| sighting.path == path).map(|(_, line)| *line).max().unwrap_or(0))
    }

    /// The outdated episodes that `reading` may have read again, with the new ones that each may have become.
    fn outdated(&self, catalog: &Catalog, reading: &Reading) -> Result<Vec<Outdated>> {
        let store = &self.home.store;
        let mut outdated = BTreeMap::<Id, Outdated>::new();
        let mut episodes = 0..;
        for (line, parsed) in reading.lines {
            let Some((time, reader)) = parsed.time_and_reader() else { continue };
            let mut marked = BTreeSet::new();
            let mut position = None;
            if let Parsed::Episode { record, .. } = parsed {
                position = episodes.next();
                for mark in &record.tags {
                    marked.extend(store.tagged_ids(*mark)?);
                }
            }
            // A time that `at` has made up only counts turns, and says nothing of which file this is.
            let is_dated = reading.terms.day() != Some(time.day());
            for day in self.outdated_days(catalog, parsed).iter().filter_map(|day| self.days.get(day)) {
                let by_place = day.by_line.get(line).into_iter().chain(day.by_time.get(&time)).flatten();
                let by_mark = marked.iter().filter_map(|id| day.by_id.get(id));
                for Stored { episode, sightings, has_moved } in
                    by_place.chain(by_mark).map(|at| &day.episodes[*at])
                {
                    let is_here = |sighting: &Sighting| sighting.path == reading.path && !has_moved;
                    let is_settled = self.confirmed.contains(&episode.id)
                        || self.turns.is_superseded(episode.id)
                        || sightings
                            .iter()
                            .any(|(sighting, _)| sighting.readers.agree_on(&self.readers, reader));
                    let was_here = sightings.iter().any(|(sighting, _)| is_here(sighting));
                    let is_same_line = sightings
                        .iter()
                        .any(|(sighting, then)| then == line && (*has_moved || is_here(sighting)));
                    let is_same_time = episode.time == time;
                    let is_same_turn = marked.contains(&episode.id) && (was_here || *has_moved);
                    let is_near = if was_here {
                        is_same_line || is_same_time
                    } else {
                        *has_moved && is_same_time && (is_dated || is_same_line)
                    };
                    if is_settled || !is_near && !is_same_turn {
                        continue;
                    }
                    let old = match outdated.entry(episode.id) {
                        btree_map::Entry::Occupied(known) => known.into_mut(),
                        btree_map::Entry::Vacant(unknown) => {
                            let record = store.record(episode.id)?;
                            let text = record.body.is_some().then(|| Text::of(&record)).transpose()?;
                            unknown.insert(Outdated {
                                episode: *episode,
                                text,
                                line: None,
                                near: BTreeSet::new(),
                            })
                        }
                    };
                    old.near.extend(position);
                    // A purged turn must not come back, so for one the same place is proof enough.
                    let is_same_file = was_here && (reading.is_unchanged || old.text.is_none() && !is_dated);
                    if is_same_turn || is_same_line && (is_same_file || is_same_time && is_dated) {
                        old.line = Some(*line);
                    }
                }
            }
        }
        Ok(outdated.into_values().collect())
    }

    /// Records what `reading` supersedes and takes that off its days. The caller then stores the new episodes,
    /// in the same commit. Gives the number superseded.
    pub fn supersede(&mut self, catalog: &mut Catalog, reading: &Reading) -> Result<u64> {
        self.read_days(catalog, reading.lines)?;
        let store = &self.home.store;
        let mut found = Vec::new();
        let mut restored = BTreeSet::new();
        for (line, parsed) in reading.lines {
            if let Parsed::Episode { time, record, .. } = parsed {
                let is_restored = self.turns.is_superseded(record.id);
                if is_restored {
                    restored.insert(Dated { time: *time, id: record.id });
                }
                let is_fresh = is_restored || !store.contains(record.id)?;
                found.push(Found { line: *line, time: *time, record, text: Text::of(record)?, is_fresh });
                self.confirmed.insert(record.id);
            }
        }
        let outdated = self.outdated(catalog, reading)?;
        let mut matches: Vec<_> = outdated.iter().zip(heirs(&outdated, &found)).collect();
        matches.retain(|(old, heirs)| old.line.is_some() || !heirs.is_empty());
        let removed: Vec<Dated> = matches.iter().map(|(old, _)| old.episode).collect();
        if removed.is_empty() && restored.is_empty() {
            return Ok(0);
        }
        let going: HashSet<Id> = removed.iter().map(|episode| episode.id).collect();
        let is_current = |id| !going.contains(&id) && !self.turns.is_superseded(id);
        let mut rereading = Rereading {
            readers: self.readers.clone(),
            superseded: Vec::new(),
            restored: Vec::from_iter(restored),
            withheld: BTreeSet::new(),
        };
        for (old, positions) in matches {
            let mut heirs = BTreeSet::new();
            for new in positions.into_iter().map(|at| &found[at]) {
                // The ingest leaves out a copy, so its original is the heir.
                let original = if store.contains(new.record.id)? {
                    None
                } else {
                    original_of(store, new.record, is_current)?
                };
                let time = original
                    .map(|id| store.get_intact::<Episode>(Ref::assume(id)))
                    .transpose()?
                    .flatten()
                    .map_or(new.time, |original| original.time());
                heirs.insert(Dated { time, id: original.unwrap_or(new.record.id) });
                if old.text.is_none() && original.is_none() && !store.contains(new.record.id)? {
                    rereading.withheld.insert(new.record.id);
                }
            }
            rereading.superseded.push(Superseded { episode: old.episode, heirs: Vec::from_iter(heirs) });
        }
        catalog.revise(store, &removed, &rereading.restored)?;
        self.turns.store(store, rereading)?;
        Ok(removed.len() as u64)
    }
}
