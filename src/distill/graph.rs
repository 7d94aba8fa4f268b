//! The distill graph, as a recipe declares it.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::chat::asker::{self, Asker, Prompts};
use super::chat::extract::{self, Readable};
use super::chat::settle;
use super::classify::case;
use super::classify::constitution::ClauseEmbedder;
use super::classify::head::{Head, Trainer};
use super::classify::stage::Classify;
use super::classify::verdict::Verdict;
use super::dedup::evidence::evidence;
use super::dedup::pattern::Pattern;
use super::dedup::stage::Dedup;
use super::entry::Entry;
use super::passages::passage::Passage;
use super::passages::stage::Passages;
use super::passages::twins;
use super::stage_names::VERDICTS;
use super::tally::{DayOutputs, Tally};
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
        let spec = |name| Spec::new(name, 1);
        let embedder = &models.embedder;
        let asker = |task| {
            models
                .chat
                .as_ref()
                .filter(|_| self.prompts.contains_key(task))
                .map(|chat| Asker::new(chat, &self.prompts, task))
        };
        let (mut graph, entries) = Graph::with_source::<Entry>(spec("entries"));
        let episodes = graph
            .select(spec("episodes"), entries, |day| day.iter().map(|entry| entry.episode.clone()).collect());
        let paired = graph.select(spec("twins"), episodes, twins::pair);
        let mut passages = graph.map(paired, Passages);
        if let Some(asker) = asker("extract") {
            let readable = graph.join(spec("readable"), (paired, entries), |paired, entries| {
                let both = paired.iter().zip(entries);
                both.map(|(paired, entry)| Readable { paired: paired.clone(), echoes: entry.echoes.clone() })
                    .collect()
            });
            let worded = extract::declare(&mut graph, asker, readable);
            // Worded ones first, so that they found the patterns that both kinds then support.
            passages = graph
                .join(spec("all-passages"), (worded, passages), |worded, quoted| [worded, quoted].concat());
        }
        let embedded = graph.model("embed", passages, Arc::clone(embedder), |passage| passage.text.clone());
        let gathered = graph.join(spec("gather"), (paired, embedded), case::gather);

        let constitutions = graph.select(spec("constitutions"), entries, case::constitutions);
        let clause_embedder = Arc::new(ClauseEmbedder(Arc::clone(embedder)));
        let clauses = graph.model("embed-clauses", constitutions, clause_embedder, |constitution| {
            constitution.clauses.clone()
        });
        let in_force = graph.join(spec("in-force"), (entries, clauses), case::in_force);

        let cases = graph.join(spec("cases"), (gathered, in_force), case::cases);
        let threshold = to_similarity(self.settings.classify.threshold);
        let settler = asker("classify");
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
            vec![DayOutputs { verdicts: verdicts.to_vec(), rows: patterns.to_vec() }]
        });
        graph.map(days, Tally);

        graph.include_in_root(verdicts);
        graph.include_in_root(patterns);
        let streams = Streams { episodes, passages, embedded, verdicts, patterns };
        extensions.iter().for_each(|extend| extend(&mut graph, &streams));
        Ok(graph)
    }
}
