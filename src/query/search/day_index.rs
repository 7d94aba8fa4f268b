//! The words and the vectors of one day's episodes. It is kept as a hint, so that a search reads no episode but its hits.

use std::collections::{BTreeMap, HashMap};

use serde::{Deserialize, Serialize};
use serde_bytes::ByteBuf;

use super::query::terms;
use crate::distill::passages::passage;
use crate::distill::runs::run::Run;
use crate::distill::stage_names::VERDICTS;
use crate::distill::{Class, Passage, Verdict};
use crate::engine::flow::{Checkpoint, Recorded, Recorder};
use crate::engine::record::{Id, Item, Ref};
use crate::engine::store::Store;
use crate::error::Result;
use crate::model::{Embedder, Embedding};
use crate::source::catalog::Catalog;
use crate::source::{Episode, Origin};
use crate::time::Day;

/// Episodes that are held in memory at once.
const BATCH: usize = 512;

#[derive(Serialize, Deserialize)]
pub(super) struct Indexed {
    pub id: Id,
    pub class: Option<Class>,
    pub voices: Vec<Voice>,
}

/// What one speaker says in an episode.
#[derive(Serialize, Deserialize)]
pub(super) struct Voice {
    pub speaker: Origin,
    /// Sorted, and four bytes each with the highest first.
    terms: ByteBuf,
    /// Each passage with its vector.
    pub statements: Vec<(Ref<Passage>, ByteBuf)>,
}

impl Voice {
    pub fn has(&self, term: u32) -> bool {
        self.terms.as_chunks().0.binary_search(&term.to_be_bytes()).is_ok()
    }
}

/// The texts of `episode` that can be found, each with its speaker.
pub(super) fn texts(episode: &Episode) -> impl Iterator<Item = (Origin, &str)> {
    let fields = episode.fields().iter().map(|field| (field.origin, field.text.as_str()));
    fields.chain([(episode.origin(), episode.title())])
}

/// The recorded embedding of `statement`, or of as much of it as a run embeds.
pub(super) fn recall(
    store: &Store,
    embedder: &Embedder,
    statement: &str,
) -> Result<Option<Item<Recorded<Embedding>>>> {
    let recorder = Recorder::new(store);
    match recorder.recall(embedder, &statement.to_owned())? {
        None => recorder.recall(embedder, &passage::opening(statement).to_owned()),
        whole => Ok(whole),
    }
}

pub(super) struct Indexer<'a> {
    store: &'a Store,
    catalog: Catalog,
    embedder: Option<&'a Embedder>,
    /// Those of the home's run, by partition.
    checkpoints: HashMap<String, Item<Checkpoint>>,
}

impl<'a> Indexer<'a> {
    pub fn new(store: &'a Store, embedder: Option<&'a Embedder>, run: Option<&Run>) -> Result<Self> {
        let chain = run.map_or(Ok(Vec::new()), |run| run.chain(store))?;
        let checkpoints = chain.into_iter().map(|day| (day.partition.clone(), day)).collect();
        Ok(Self { store, catalog: store.slot()?, embedder, checkpoints })
    }

    pub fn days(&self) -> Vec<Day> {
        self.catalog.days.keys().copied().collect()
    }

    /// The episodes of `day` in order of time, forgotten ones too.
    pub fn day(&self, day: Day) -> Result<Vec<Indexed>> {
        let checkpoint = self.checkpoints.get(&day.to_string());
        let entry = self.catalog.days.get(&day).cloned().unwrap_or_default();
        let verdicts = checkpoint.and_then(|checkpoint| checkpoint.digest(VERDICTS));
        let model = self.embedder.map(|embedder| embedder.id().digest);
        let parts = [Some(entry.digest), entry.revision, verdicts, model].map(Option::unwrap_or_default);
        let state = Id::of_ids("day", &parts);
        let name = format!("search.{}", day.start().format("%Y%m%d"));
        if let Some((_, known)) = self.store.hint::<(Id, _)>(&name).filter(|(then, _)| *then == state) {
            return Ok(known);
        }
        let verdicts = checkpoint.map_or(Ok(BTreeMap::new()), |day| Run::verdicts(self.store, day))?;
        let ids =
            Vec::from_iter(self.catalog.episode_ids(self.store, day)?.into_iter().map(|(_, it)| it.id()));
        let mut indexed = Vec::new();
        for batch in ids.chunks(BATCH) {
            let episodes = self.store.get_all_intact::<Episode>(batch)?.into_iter().flatten();
            let batch = episodes.map(|episode| self.episode(&episode, verdicts.get(&episode.id())));
            indexed.extend(batch.collect::<Result<Vec<_>>>()?);
        }
        self.store.forget_read_records();
        self.store.leave_hint(&name, &(state, &indexed));
        Ok(indexed)
    }

    fn episode(&self, episode: &Item<Episode>, verdict: Option<&Item<Verdict>>) -> Result<Indexed> {
        let passages = Vec::from_iter(verdict.iter().flat_map(|verdict| verdict.passages.keys().copied()));
        let passages = self.store.get_all_intact::<Passage>(&passages)?;
        let mut voices = Vec::new();
        for speaker in [Origin::Own, Origin::Operator, Origin::External] {
            let own = Vec::from_iter(texts(episode).filter(|(who, _)| *who == speaker).map(|(_, text)| text));
            if own.is_empty() {
                continue;
            }
            let mut statements = Vec::new();
            for passage in passages.iter().flatten().filter(|passage| passage.origin == speaker) {
                let recalled =
                    self.embedder.map_or(Ok(None), |model| recall(self.store, model, &passage.text))?;
                statements
                    .extend(recalled.map(|it| (passage.to_ref(), ByteBuf::from(it.vector().as_bytes()))));
            }
            let terms = ByteBuf::from(Vec::from_iter(terms(own).into_iter().flat_map(u32::to_be_bytes)));
            voices.push(Voice { speaker, terms, statements });
        }
        let class = verdict.map(|verdict| verdict.class);
        Ok(Indexed { id: episode.id(), class, voices })
    }
}
