//! The distill graph, as a recipe declares it.

use std::collections::HashMap;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::chat::asker::{self, Asker, Prompts};
use super::chat::{extract, settle};
use super::classify::constitution::{ClauseEmbedder, Compass, Constitution};
use super::classify::echo::Echoes;
use super::classify::head::{Head, Trainer};
use super::classify::stage::{Case, Classify, Embedded, InForce};
use super::classify::verdict::Verdict;
use super::dedup::pattern::Pattern;
use super::dedup::stage::{Dedup, Evidence};
use super::passages::passage::Passage;
use super::passages::stage::Passages;
use super::passages::twins::{self, Paired};
use super::stage_names::VERDICTS;
use super::tally::Tally;
use crate::engine::flow::{Graph, Recorded, Recorder, Spec, StageInfo, Stream};
use crate::engine::record::{Body, Id, Item, codec};
use crate::error::{Error, Result};
use crate::home::Home;
use crate::home::settings::Settings;
use crate::model::chat::{Chat, Use};
use crate::model::{Cache, Embedder, Embedding, ModelFiles, ModelId, to_similarity};
use crate::source::Episode;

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
    pub prompts: Prompts,
    pub stages: Vec<StageInfo>,
}

impl Body for Recipe {
    const KIND: &'static str = "recipe";
    const IRREPLACEABLE: bool = true;
}

pub(crate) struct Models {
    pub embedder: Arc<Embedder>,
    pub chat: Option<Arc<Chat>>,
}

pub(crate) fn model_files(home: &Home, settings: &Settings) -> ModelFiles {
    let mut files = ModelFiles::resolve(&settings.models.embedding, &home.root, Cache::locate(&home.events));
    files.supplied = home.embedder.clone();
    files
}

impl Recipe {
    /// The recipe for `settings`, without its stages. Another model than the default has a head fitted once.
    pub fn prepare(home: &Home, settings: &Settings, recorder: &Recorder) -> Result<Self> {
        let files = model_files(home, settings);
        let model = files.identify()?;

        let head = if model == ModelId::pinned() {
            Head::shipped()?
        } else {
            let fitted = recorder.ask(&Trainer(Embedder::new(model.clone(), files).into()), &())?;
            Head::clone(
                &fitted
                    .ok_or_else(|| Error::model("the embedding model failed on the classifier's examples"))?
                    .to_owned(),
            )
        };
        let uses: Vec<Use> = [Use::Extract, Use::Classify, Use::Dedup]
            .into_iter()
            .filter(|used| settings.chat_for(*used).is_some())
            .collect();
        Ok(Self {
            settings: settings.of_recipe(),
            model,
            head,
            prompts: asker::read_prompts(&home.root, &uses)?,
            stages: Vec::new(),
        })
    }

    /// Loads and contacts nothing yet.
    pub fn models(&self, home: &Home, dry_run: bool) -> Models {
        Models {
            embedder: Arc::new(Embedder::new(self.model.clone(), model_files(home, &self.settings))),
            chat: self.settings.chat.as_ref().map(|settings| Arc::new(Chat::new(settings, dry_run))),
        }
    }

    pub fn dedup(&self) -> Dedup {
        let Settings { dedup, knowledge, .. } = &self.settings;
        Dedup {
            threshold: to_similarity(dedup.threshold),
            min_support: knowledge.min_support,
            working_set: dedup.working_set as usize,
            active_patterns: dedup.active_patterns as usize,
            chat: None,
        }
    }

    pub fn graph(&self, models: &Models, extensions: &[Extension]) -> Result<Graph> {
        let (spec, embedder) = (|name| Spec::new(name, 1), &models.embedder);
        let asker = |task| {
            models
                .chat
                .as_ref()
                .filter(|_| self.prompts.contains_key(task))
                .map(|chat| Asker::new(chat, &self.prompts, task))
        };
        let (mut graph, entries) = Graph::with_source::<Entry>(spec("entries"));
        let episodes =
            graph.select(spec("episodes"), entries, |day| day.iter().map(|entry| entry.0.clone()).collect());
        let paired = graph.select(spec("twins"), episodes, twins::pair);
        let mut passages = graph.map(paired, Passages);
        if let Some(asker) = asker("extract") {
            let readable = graph.join(spec("readable"), (paired, entries), |paired, entries| {
                paired.iter().cloned().zip(entries.iter().map(|entry| entry.1.clone())).collect()
            });
            let worded = extract::declare(&mut graph, asker, readable);
            // Worded ones first, so that they found the patterns that both kinds then support.
            passages = graph
                .join(spec("all-passages"), (worded, passages), |worded, quoted| [worded, quoted].concat());
        }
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
        let (threshold, settler) = (to_similarity(self.settings.classify.threshold), asker("classify"));
        let classify = Classify {
            name: if settler.is_some() { "score" } else { VERDICTS },
            head: self.head.clone(),
            head_digest: Id::derive("head", &[&codec::encode(&self.head)?]),
            threshold,
            multilingual: self.model.multilingual,
        };
        let scored = graph.map(cases, classify);
        let verdicts =
            settler.map_or(scored, |asker| settle::declare(&mut graph, asker, threshold, cases, scored));
        let evidence = graph.join(spec("evidence"), (cases, verdicts), evidence);
        let patterns = graph.fold(evidence, Dedup { chat: asker("dedup"), ..self.dedup() });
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
    let mut by_episode = HashMap::<Id, Vec<Embedded>>::new();
    embedded
        .iter()
        .for_each(|pair| by_episode.entry(Passage::episode(&pair.0).id()).or_default().push(pair.clone()));
    paired.iter().map(|pair| (pair.clone(), by_episode.remove(&pair.0.id()).unwrap_or_default())).collect()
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
    let compass = |id: Id| compasses.iter().find(|(constitution, _)| constitution.id() == id).cloned();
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
