//! Gives the engine each day's episodes, each with the layer text that is in force for it.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::OnceLock;

use crate::distill::classify::constitution::Constitution;
use crate::distill::classify::echo::Echoes;
use crate::distill::dedup::pattern::Pattern;
use crate::distill::entry::EntryIds;
use crate::engine::flow::{Feed, Partition};
use crate::engine::record::{Id, Ref};
use crate::engine::store::Store;
use crate::error::Result;
use crate::home::documents::{Document, FileVersions, LineOrigin, Version};
use crate::home::layers::{self, Layer};
use crate::source::catalog::Catalog;
use crate::text::markdown;
use crate::time::{Day, Time};

/// Episodes to leave out, by their day.
pub(crate) type Excluded = BTreeMap<Day, BTreeSet<Id>>;

/// A constitution file that covers all time in place of those that the home has had.
pub(crate) struct Substitute {
    pub text: String,
    pub lines: Vec<LineOrigin>,
}

/// What a run takes in.
#[derive(Default)]
pub(crate) struct Scope {
    pub days: BTreeSet<Day>,
    pub excluded: Excluded,
    pub constitution: Option<Vec<Substitute>>,
}

/// A stretch of time in which no layer changes.
struct Era {
    after: Option<Time>,
    documents: Vec<Ref<Document>>,
    digest: Id,
    /// Its echoes and its constitution, stored when a day first needs them.
    records: OnceLock<Result<[Id; 2]>>,
}

pub(crate) struct DayFeed<'a> {
    store: &'a Store,
    catalog: &'a Catalog,
    scope: &'a Scope,
    days: Vec<Day>,
    eras: Vec<Era>,
}

impl<'a> DayFeed<'a> {
    pub fn new(
        store: &'a Store,
        catalog: &'a Catalog,
        file_versions: &FileVersions,
        scope: &'a Scope,
    ) -> Self {
        let counts = |layer| layer != Layer::Constitution || scope.constitution.is_none();
        let files: Vec<&Vec<Version>> = file_versions
            .paths
            .iter()
            .filter(|(path, _)| Layer::of(path).is_some_and(counts))
            .map(|(_, versions)| versions)
            .collect();
        let starts: BTreeSet<Option<Time>> =
            files.iter().copied().flatten().map(|version| version.after).chain([None]).collect();
        // A purge or a repair may have taken records that checkpoints rely on, so none outlasts its generation.
        let generation = Id::derive("generation", &[&store.generation().to_le_bytes()]);
        let context: Vec<Id> =
            scope.constitution.iter().flatten().map(Substitute::digest).chain([generation]).collect();
        let era = |after| {
            let in_force =
                files.iter().filter_map(|versions| versions.iter().rfind(|version| version.after <= after));
            let documents: Vec<_> =
                in_force.filter(|version| version.digest.is_some()).map(|version| version.document).collect();
            let ids: Vec<Id> = documents.iter().map(|document| document.id()).collect();
            Era {
                after,
                documents,
                digest: Id::of_ids("era", ids.iter().chain(&context)),
                records: OnceLock::new(),
            }
        };
        let has_episodes = |day: &Day| {
            catalog
                .days
                .get(day)
                .is_some_and(|entry| entry.episodes > scope.excluded.get(day).map_or(0, BTreeSet::len) as u64)
        };
        Self {
            store,
            catalog,
            scope,
            days: scope.days.iter().copied().filter(has_episodes).collect(),
            eras: starts.into_iter().map(era).collect(),
        }
    }

    fn era_at(&self, time: Time) -> usize {
        self.eras.partition_point(|era| era.after < Some(time)) - 1
    }

    fn store_records(&self, era: &Era) -> Result<[Id; 2]> {
        let mut echoes = Echoes::default();
        let mut constitution = Constitution::default();
        let mut add = |text: &str, is_constitution: bool, citing: &[LineOrigin]| -> Result<()> {
            echoes.add(text, is_constitution);
            if is_constitution {
                // What amendments add is concrete, and would draw ordinary talk on the same subject to the clause.
                let own_words: Vec<&str> = text.lines().map(layers::without_amendment).collect();
                constitution
                    .clauses
                    .extend(markdown::clauses(&own_words.join("\n")).into_iter().map(|clause| clause.text));
            }
            for version in citing.iter().flat_map(|line| &line.patterns) {
                echoes.cited.extend(
                    Pattern::supports(self.store, Ref::assume(*version))?
                        .iter()
                        .map(|support| support.passage.id()),
                );
            }
            Ok(())
        };
        for document in &era.documents {
            let document = self.store.get(*document)?;
            // What a line cites was stored before its approval, so only text that covers all time can meet it.
            let citing = if document.after.is_none() { document.lines.as_slice() } else { &[] };
            add(document.text(), Layer::of(&document.path) == Some(Layer::Constitution), citing)?;
        }
        self.scope.constitution.iter().flatten().try_for_each(|file| add(&file.text, true, &file.lines))?;
        Ok([self.store.put(echoes, Vec::new())?.id(), self.store.put(constitution, Vec::new())?.id()])
    }
}

impl Substitute {
    fn digest(&self) -> Id {
        let cited = Id::of_ids("cited", self.lines.iter().flat_map(|line| &line.patterns));
        Id::derive("substitute", &[self.text.as_bytes(), cited.as_bytes()])
    }
}

impl Feed for DayFeed<'_> {
    fn partitions(&self) -> Vec<Partition> {
        let partition = |day: &Day| {
            let entry = &self.catalog.days[day];
            let eras = self.eras[self.era_at(day.start())..=self.era_at(entry.latest)].iter();
            let eras: Vec<Id> = eras
                .map(|era| {
                    Id::derive("span", &[era.digest.as_bytes(), format!("{:?}", era.after).as_bytes()])
                })
                .collect();
            let excluded = Id::of_ids("excluded", self.scope.excluded.get(day).into_iter().flatten());
            Partition {
                name: day.to_string(),
                digest: Id::of_ids(
                    "day",
                    [&entry.digest, &excluded].into_iter().chain(&entry.revision).chain(&eras),
                ),
                size: entry.episodes,
            }
        };
        self.days.iter().map(partition).collect()
    }

    fn inputs(&self, position: usize) -> Result<Vec<Id>> {
        let day = self.days[position];
        let mut inputs = Vec::new();
        for (time, episode) in self.catalog.episode_ids(self.store, day)? {
            if !self.scope.excluded.get(&day).is_some_and(|excluded| excluded.contains(&episode.id())) {
                let era = &self.eras[self.era_at(time)];
                let [echoes, constitution] = era.records.get_or_init(|| self.store_records(era)).clone()?;
                inputs.extend(EntryIds { episode: episode.id(), echoes, constitution }.flat());
            }
        }
        Ok(inputs)
    }
}
