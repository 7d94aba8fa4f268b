//! Finds an episode's file and line, and checks that it still stands there.

use std::collections::HashMap;
use std::path::Path;

use serde::Serialize;

use super::catalog::{Catalog, Sighting};
use super::episode::{Episode, Origin};
use super::files;
use super::reader::Reader;
use super::terms::Terms;
use super::transcript::keep::Keep;
use super::versions::ReaderVersions;
use crate::engine::record::{Id, Item, Record, Ref};
use crate::error::Result;
use crate::home::Home;

/// How many episodes back to look for what the agent last did.
const LOOK_BACK: usize = 12;

/// Whether an episode is still in its log.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum SourceState {
    /// It stands at that file and line.
    Intact,
    /// The file has been edited and no longer holds it. The store still does.
    Changed,
    /// The file is gone. The store still holds the episode.
    Missing,
    /// It is in a colleague's store, and the `provenance` folder cites it.
    Shared,
}

/// Where an episode stands, or last stood.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Location {
    /// Relative to the home when inside it.
    pub path: String,
    /// Counted from 1.
    pub line: u64,
    /// Whether it is still there.
    pub source: SourceState,
}

/// What shows that an episode in a file is the stored one.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Recognition {
    ById,
    /// For one that an earlier reader stored, since today's may give the same turn another id.
    ByTimeAndWords,
}

impl Recognition {
    /// A purged episode has only its id left.
    fn of(self, record: &Record) -> Id {
        let episode = (self == Self::ByTimeAndWords).then(|| record.decode::<Episode>().ok()).flatten();
        episode.map_or(record.id, |episode| {
            let parts = [episode.ts()].into_iter().chain(episode.texts());
            Id::derive("words", &Vec::from_iter(parts.map(str::as_bytes)))
        })
    }
}

pub(crate) struct Locator<'a> {
    home: &'a Home,
    catalog: Catalog,
    /// The line of each episode, by its file, by what was kept of that, and by how it is recognised there.
    files: HashMap<(String, u32, Recognition), HashMap<Id, u64>>,
}

impl<'a> Locator<'a> {
    pub fn new(home: &'a Home) -> Result<Self> {
        Ok(Self { home, catalog: home.store.slot()?, files: HashMap::new() })
    }

    /// The best place: an intact one before any other, and one in the home before one outside.
    pub fn best(&mut self, episode: Id) -> Result<Location> {
        let nowhere = Location { path: String::new(), line: 0, source: SourceState::Missing };
        Ok(self.all(episode)?.into_iter().next().unwrap_or(nowhere))
    }

    /// One place for each file that the episode was seen in, best first.
    pub fn all(&mut self, episode: Id) -> Result<Vec<Location>> {
        let mut places: Vec<Location> = Vec::new();
        for record in self.home.store.children(episode)?.iter().rev().filter(|record| record.is::<Sighting>())
        {
            let sighting = record.decode::<Sighting>()?;
            let line = record
                .parents
                .iter()
                .zip(&sighting.lines)
                .find(|(id, _)| **id == episode)
                .map_or(0, |(_, line)| *line);
            if places.iter().all(|place| place.path != sighting.path) {
                places.push(self.check(&sighting, episode, line)?);
            }
        }
        places.sort_by_key(|place| (place.source, Path::new(&place.path).is_absolute(), place.path.clone()));
        Ok(places)
    }

    /// The agent's last episode before `episode` in its file.
    pub fn own_before(&self, episode: Id) -> Result<Option<Item<Episode>>> {
        let store = &self.home.store;
        let Some(sighting) = store.child_refs::<Sighting>(episode)?.pop() else { return Ok(None) };
        let seen = store.record(sighting.id())?.parents;
        let earlier = &seen[..seen.iter().position(|id| *id == episode).unwrap_or(0)];
        for id in earlier.iter().rev().take(LOOK_BACK) {
            match store.get_intact::<Episode>(Ref::assume(*id))? {
                Some(found) if found.origin() == Origin::Own => return Ok(Some(found)),
                Some(found) if found.origin() == Origin::External => {}
                _ => break,
            }
        }
        Ok(None)
    }

    fn check(&mut self, sighting: &Sighting, episode: Id, line: u64) -> Result<Location> {
        let Sighting { path, terms, readers, .. } = sighting;
        let place = |line, source| Location { path: path.to_owned(), line, source };
        let file = self.home.root.join(path);
        let Some(stamp) = files::stamp(&file) else {
            return Ok(place(line, SourceState::Missing));
        };
        if self.catalog.files.get(path).is_some_and(|entry| entry.read_once && entry.stamp == Some(stamp)) {
            return Ok(place(line, SourceState::Intact));
        }
        let mut line_of = |recognition: Recognition, wanted: Id| {
            let lines =
                self.files.entry((path.to_owned(), readers.keep().0, recognition)).or_insert_with(|| {
                    let mut lines = HashMap::new();
                    for (line, record) in episodes_in(&file, terms, readers.keep()) {
                        lines.entry(recognition.of(&record)).or_insert(line);
                    }
                    lines
                });
            lines.get(&wanted).copied()
        };
        let mut found = line_of(Recognition::ById, episode);
        if found.is_none() && *readers != ReaderVersions::today(readers.keep()) {
            let recognition = Recognition::ByTimeAndWords;
            found = line_of(recognition, recognition.of(&self.home.store.record(episode)?));
        }
        Ok(found.map_or(place(line, SourceState::Changed), |line| place(line, SourceState::Intact)))
    }
}

/// The id of the episode that starts at `line` of a log file. Of several, it is the first that was learned from.
pub(crate) fn episode_at(home: &Home, path: &str, line: u64) -> Result<Option<Id>> {
    let catalog: Catalog = home.store.slot()?;
    let entry = catalog.files.get(path);
    let keep = entry.map_or(Keep::under(&home.settings), |entry| entry.readers.keep());
    let terms = entry.map(|entry| entry.terms.clone()).unwrap_or_default();
    let up_to_line = episodes_in(&home.root.join(path), &terms, keep).take_while(|(start, _)| *start <= line);
    let mut ids = Vec::new();
    for (_, record) in up_to_line.filter(|(start, _)| *start == line) {
        if home.store.contains(record.id)?
            || entry.is_none_or(|entry| entry.readers == ReaderVersions::today(keep))
        {
            ids.push(record.id);
            continue;
        }
        // An earlier reader has stored the turn under another id.
        let time = record.decode::<Episode>()?.time();
        for (_, stored) in
            catalog.episode_ids(&home.store, time.day())?.into_iter().filter(|(then, _)| *then == time)
        {
            let places = Locator::new(home)?.all(stored.id())?;
            ids.extend(
                places.iter().any(|place| place.path == path && place.line == line).then_some(stored.id()),
            );
        }
    }
    for id in &ids {
        if home
            .store
            .get_intact::<Episode>(Ref::assume(*id))?
            .is_some_and(|episode| episode.spoken().next().is_some())
        {
            return Ok(Some(*id));
        }
    }
    Ok(ids.first().copied())
}

fn episodes_in<'a>(
    file: &Path,
    terms: &'a Terms,
    keep: Keep,
) -> impl Iterator<Item = (u64, Record)> + use<'a> {
    Reader::open(file, terms, keep, None).into_iter().flat_map(Reader::episodes)
}
