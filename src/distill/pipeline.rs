//! The distill graph, as a recipe declares it.

use std::collections::HashMap;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::classify::{Case, Classify, ClauseEmbedder, Compass, Constitution, Embedded, InForce, Verdict};
use super::dedup::{Dedup, Evidence};
use super::echo::Echoes;
use super::head::{Head, Trainer};
use super::passages::{self, Paired, Passage, Passages};
use super::pattern::Pattern;
use super::tally::Tally;
use crate::error::{Error, Result};
use crate::flow::{Graph, Recorded, Recorder, Spec, StageInfo, Stream};
use crate::home::Home;
use crate::home::settings::Settings;
use crate::model::{Cache, Embedder, Embedding, ModelFiles, ModelId, to_similarity};
use crate::record::{Body, Id, Item, codec};
use crate::source::Episode;

pub(crate) const VERDICTS: &str = "classify";
pub(crate) const PATTERNS: &str = "dedup";
pub(crate) const TALLIES: &str = "tally";

/// The streams of the distill graph that a stage of your own can read.
#[non_exhaustive]
pub struct Streams {
    /// Each day's episodes, ordered by time.
    pub episodes: Stream<Item<Episode>>,
    /// Their statements that stand alone.
    pub passages: Stream<Item<Passage>>,
    /// Each passage with its embedding.
    pub embedded: Stream<(Item<Passage>, Item<Recorded<Embedding>>)>,
    /// One verdict for each episode.
    pub verdicts: Stream<Item<Verdict>>,
    /// The patterns and candidates that each day added or supported.
    pub patterns: Stream<Item<Pattern>>,
}

/// Adds a library user's stages to the graph.
pub(crate) type Extension = Arc<dyn Fn(&mut Graph, &Streams) + Send + Sync>;

/// An episode with the layer text in force for it.
type Entry = (Item<Episode>, Item<Echoes>, Item<Constitution>);

/// Everything besides the episodes and the layers that decides a run's root.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Recipe {
    pub settings: Settings,
    pub model: ModelId,
    pub head: Head,
    pub stages: Vec<StageInfo>,
}

impl Body for Recipe {
    const KIND: &'static str = "recipe";
    const IRREPLACEABLE: bool = true;
}

pub(crate) fn model_files(home: &Home, settings: &Settings) -> ModelFiles {
    ModelFiles::resolve(&settings.models.embedding, &home.root, Cache::locate(&home.events))
}

impl Recipe {
    /// The recipe for `settings`, without its stages. Another model than the default has a head fitted once.
    pub fn prepare(home: &Home, settings: &Settings, recorder: &Recorder) -> Result<(Self, Arc<Embedder>)> {
        let files = model_files(home, settings);
        let model = files.identify()?;
        let embedder = Arc::new(Embedder::new(model.clone(), files));
        let head = if model == ModelId::pinned() {
            Head::shipped()?
        } else {
            let fitted = recorder.ask(&Trainer(Arc::clone(&embedder)), &())?;
            Head::clone(
                &fitted
                    .ok_or_else(|| Error::model("the embedding model failed on the classifier's examples"))?
                    .to_owned(),
            )
        };
        Ok((Self { settings: settings.of_recipe(), model, head, stages: Vec::new() }, embedder))
    }

    pub fn embedder(&self, home: &Home) -> Arc<Embedder> {
        Arc::new(Embedder::new(self.model.clone(), model_files(home, &self.settings)))
    }

    pub fn dedup(&self) -> Dedup {
        let Settings { dedup, knowledge, .. } = &self.settings;
        Dedup {
            threshold: to_similarity(dedup.threshold),
            min_support: knowledge.min_support,
            working_set: dedup.working_set as usize,
        }
    }

    pub fn graph(&self, embedder: &Arc<Embedder>, extensions: &[Extension]) -> Result<Graph> {
        let spec = |name| Spec::new(name, 1);
        let (mut graph, entries) = Graph::with_source::<Entry>(spec("entries"));
        let episodes =
            graph.select(spec("episodes"), entries, |day| day.iter().map(|entry| entry.0.clone()).collect());
        let paired = graph.select(spec("twins"), episodes, |day| passages::pair_twins(day.iter()));
        let passages = graph.map(paired, Passages);
        let embedded = graph.model("embed", passages, Arc::clone(embedder), |passage| passage.text.clone());
        let gathered = graph.join(spec("gather"), (paired, embedded), gather);

        let constitutions = graph.select(spec("constitutions"), entries, constitutions);
        let clause_embedder = Arc::new(ClauseEmbedder(Arc::clone(embedder)));
        let compasses = graph.model("embed-clauses", constitutions, clause_embedder, |constitution| {
            constitution.clauses.clone()
        });
        let in_force = graph.join(spec("in-force"), (entries, compasses), in_force);

        let cases = graph.join(spec("cases"), (gathered, in_force), |a, b| {
            a.iter().cloned().zip(b.iter().cloned()).collect()
        });
        let classify = Classify {
            head: self.head.clone(),
            head_digest: Id::derive("head", &[&codec::encode(&self.head)?]),
            threshold: to_similarity(self.settings.classify.threshold),
            multilingual: self.model.multilingual,
        };
        let verdicts = graph.map(cases, classify);
        let evidence = graph.join(spec("evidence"), (cases, verdicts), evidence);
        let patterns = graph.fold(evidence, self.dedup());
        let days = graph.join(spec("day"), (verdicts, patterns), |verdicts, patterns| {
            vec![(verdicts.to_vec(), patterns.to_vec())]
        });
        graph.map(days, Tally);

        graph.include_in_root(verdicts);
        graph.include_in_root(patterns);
        let streams = Streams { episodes, passages, embedded, verdicts, patterns };
        extensions.iter().for_each(|extend| extend(&mut graph, &streams));
        Ok(graph)
    }
}

fn gather(paired: &[Paired], embedded: &[Embedded]) -> Vec<(Paired, Vec<Embedded>)> {
    let by_episode = embedded.chunk_by(|a, b| a.0.parents() == b.0.parents());
    let by_episode: HashMap<Id, _> =
        by_episode.map(|passages| (passages[0].0.parents()[0], passages)).collect();
    paired
        .iter()
        .map(|pair| (pair.clone(), by_episode.get(&pair.0.id()).map_or(Vec::new(), |found| found.to_vec())))
        .collect()
}

fn constitutions(entries: &[Entry]) -> Vec<Item<Constitution>> {
    let mut distinct: Vec<_> = entries
        .iter()
        .map(|entry| entry.2.clone())
        .filter(|constitution| !constitution.clauses.is_empty())
        .collect();
    distinct.dedup_by_key(|constitution| constitution.id());
    distinct
}

fn in_force(entries: &[Entry], compasses: &[(Item<Constitution>, Item<Recorded<Compass>>)]) -> Vec<InForce> {
    let compass = |id: Id| {
        compasses.iter().find(|(constitution, _)| constitution.id() == id).map(|(_, compass)| compass.clone())
    };
    entries.iter().map(|(_, echoes, constitution)| (echoes.clone(), compass(constitution.id()))).collect()
}

fn evidence(cases: &[Case], verdicts: &[Item<Verdict>]) -> Vec<Evidence> {
    let mut evidence = Vec::new();
    for (((_, embedded), _), verdict) in cases.iter().zip(verdicts) {
        let counts = |(passage, _): &&Embedded| {
            verdict.passages.get(&passage.id()).is_some_and(|fate| fate.category.is_ok())
        };
        evidence.extend(
            embedded
                .iter()
                .filter(counts)
                .map(|(passage, embedding)| (passage.clone(), embedding.clone(), verdict.clone())),
        );
    }
    evidence
}
