//! The distill graph, as a recipe declares it.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::chat::asker::{self, Asker, Prompts};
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
use super::instructions::trainer::InstructionTrainer;
use super::logic;
use super::passages::passage::Passage;
use super::passages::stage::Passages;
use super::passages::twins;
use super::reading::graph::{self as reading, Readers};
use super::reading::{shortlist, turns};
use super::stage_names::{PATTERNS, VERDICTS};
use super::tally::{self, CountShare, Tally};
use crate::engine::flow::{Declared, Graph, Recorded, Recorder, Reserved, Spec, StageInfo, Stream};
use crate::engine::record::{Body, Id, Item, codec};
use crate::error::{Error, Result};
use crate::home::settings::Settings;
use crate::home::{Home, consent};
use crate::model::chat::{Chat, Use};
use crate::model::{Cache, Embedder, Embedding, ModelFiles, ModelId, to_similarity};
use crate::source::Episode;
use crate::source::catalog::Catalog;
use crate::source::projects::Projects;

pub(crate) const RELEASE: &str = env!("CARGO_PKG_VERSION");
const FIRST_RELEASE: &str = "0.1.0";
/// The digest of the word lists that the first release had built into its dedup stage.
const FIRST_DEDUP_LISTS: &str = "df0c23a8443aae970571abaeb5571a78a21b772c8fc3d86f1aa7a2b62c6e71ec";

/// The streams of the distill graph that a stage of your own can read.
#[non_exhaustive]
pub struct Streams {
    /// Each day's episodes, ordered by time.
    pub episodes: Stream<Item<Episode>>,
    /// Their statements that stand alone, and the sentences that the operator typed.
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
    /// Read them with [`Recipe::declared`].
    stages: Vec<StageInfo>,
    /// The stages whose outputs the root covers, in order. The first release did not record them.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    rooted: Option<Vec<String>>,
    /// The release that made it. The first did not record its name.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    release: Option<String>,
    /// The second graph, where a chat model reads the history.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub reading: Option<Declared>,
    #[serde(default, skip_serializing_if = "Projects::is_one")]
    pub projects: Projects,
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

/// `model` is the one that `settings` name.
pub(crate) fn embedder(home: &Home, settings: &Settings, model: &ModelId) -> Arc<Embedder> {
    let new = || Arc::new(Embedder::new(model.clone(), model_files(home, settings)));
    let first = home.first_embedder.get_or_init(new);
    if first.id() == model { Arc::clone(first) } else { new() }
}

impl Recipe {
    /// The recipe for `settings`, without its stages. Another model than the default has a head fitted once.
    pub fn prepare(home: &Home, settings: &Settings, catalog: &Catalog, recorder: &Recorder) -> Result<Self> {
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
            rooted: None,
            release: Some(RELEASE.to_owned()),
            reading: None,
            projects: Projects::of(home, settings, catalog),
        })
    }

    /// Records the graphs that the recipe is run with.
    pub fn declare(&mut self, graph: &Graph, reading: Option<&Graph>) {
        self.reading = reading.map(Graph::declared);
        let Declared { stages, rooted } = graph.declared();
        self.stages = stages;
        self.rooted = Some(rooted);
    }

    pub fn release(&self) -> &str {
        self.release.as_deref().unwrap_or(FIRST_RELEASE)
    }

    /// The graph that it was run with, completed with what the first release left unsaid.
    pub fn declared(&self) -> Declared {
        let mut stages = self.stages.clone();
        for stage in stages.iter_mut().filter(|stage| self.release.is_none() && stage.spec.name == PATTERNS) {
            stage.spec.settings.insert(logic::WORDS.to_owned(), FIRST_DEDUP_LISTS.to_owned());
        }
        let rooted = self.rooted.clone().unwrap_or_else(|| vec![VERDICTS.to_owned(), PATTERNS.to_owned()]);
        Declared { stages, rooted }
    }

    /// The stages of both graphs that it was run with.
    pub fn all_stages(&self) -> Vec<StageInfo> {
        self.declared()
            .stages
            .into_iter()
            .chain(self.reading.iter().flat_map(|graph| graph.stages.clone()))
            .collect()
    }

    /// The stages that this program would run otherwise under the same settings: those whose logic has changed,
    /// and the built-in ones that are new.
    pub fn superseded(&self, home: &Home, extensions: &[Extension]) -> Result<Vec<String>> {
        let models = self.models(home, true);
        let built_in = self.stages_today(&models, &[])?;
        let then = self.all_stages();
        let differing = self.stages_today(&models, extensions)?.into_iter().filter(|stage| {
            let old = then.iter().find(|old| old.spec.name == stage.spec.name);
            old.map_or_else(|| built_in.contains(stage), |old| old.spec != stage.spec)
        });
        Ok(differing.map(|stage| stage.spec.name).collect())
    }

    /// Loads and contacts nothing yet.
    pub fn models(&self, home: &Home, dry_run: bool) -> Models {
        Models {
            embedder: embedder(home, &self.settings, &self.model),
            chat: self
                .settings
                .chat
                .as_ref()
                .map(|settings| Arc::new(consent::chat(&home.root, settings, &home.events, dry_run))),
        }
    }

    pub fn passages(&self) -> Passages {
        Passages { narration: self.settings.knowledge.narration }
    }

    pub fn dedup(&self) -> Dedup {
        let Settings { dedup, knowledge, .. } = &self.settings;
        Dedup {
            threshold: to_similarity(dedup.threshold),
            min_support: knowledge.min_support,
            min_confidence: to_similarity(knowledge.min_confidence),
            working_set: dedup.working_set as usize,
            active_patterns: dedup.active_patterns as usize,
            chat: None,
            projects: self.projects.clone(),
        }
    }

    fn readers(&self, models: &Models) -> Option<Readers> {
        let chat = models.chat.as_ref().filter(|_| self.settings.chat_for(Use::Extract).is_some())?;
        Some(Readers::new(chat, &self.prompts))
    }

    /// The graph that runs after the days, where a chat model reads the history.
    pub fn reading_graph(&self, models: &Models) -> Option<Graph> {
        Some(reading::declare(
            self.readers(models)?,
            &models.embedder,
            self.settings.knowledge.min_support,
            &self.projects,
        ))
    }

    /// The stages of both graphs, as this program has them.
    pub fn stages_today(&self, models: &Models, extensions: &[Extension]) -> Result<Vec<StageInfo>> {
        let mut stages = self.graph(models, extensions)?.stages();
        stages.extend(self.reading_graph(models).iter().flat_map(Graph::stages));
        Ok(stages)
    }

    /// The number beside a join or a model stage is the version of the function that it is given.
    pub fn graph(&self, models: &Models, extensions: &[Extension]) -> Result<Graph> {
        let embedder = &models.embedder;
        let asker = |task: &'static str| {
            models
                .chat
                .as_ref()
                .filter(|_| self.prompts.contains_key(task))
                .map(|chat| Asker::new(chat, &self.prompts, &[task]))
        };
        let (mut graph, entries) = Graph::with_source::<Entry>(Entry::spec());
        graph.reserve(Reserved::NOTHING);
        let episodes = graph.select(Spec::new("episodes", 1), entries, |day| {
            day.iter().map(|entry| entry.episode.clone()).collect()
        });
        let narration = self.settings.knowledge.narration;
        let twins = logic::reading_episodes(Spec::new("twins", 2)).with("narration", narration);
        let paired = graph.select(twins, episodes, move |day| twins::pair(day, narration));
        let passages = graph.map(paired, self.passages());
        let embedded = graph
            .versioned_model("embed", 1, passages, Arc::clone(embedder), |passage| passage.embedded_text());
        let gathered = graph.join(Spec::new("gather", 1), (paired, embedded), case::gather);

        let constitutions = graph.select(Spec::new("constitutions", 1), entries, case::constitutions);
        let clause_embedder = Arc::new(ClauseEmbedder(Arc::clone(embedder)));
        let clauses =
            graph.versioned_model("embed-clauses", 1, constitutions, clause_embedder, |constitution| {
                constitution.clauses.clone()
            });
        let in_force = graph.join(Spec::new("in-force", 1), (entries, clauses), case::in_force);

        let cases = graph.join(Spec::new("cases", 1), (gathered, in_force), case::cases);
        let first_typed = graph.select(Spec::new("first-typed", 1), embedded, case::first_typed);
        let trainer = InstructionTrainer {
            embedder: Arc::clone(embedder),
            is_default_model: self.model == ModelId::pinned(),
        };
        let heads = graph.versioned_model("instruction-head", 1, first_typed, Arc::new(trainer), |_| ());
        let hearings = graph.join(Spec::new("hearings", 1), (cases, heads), case::hearings);
        let threshold = to_similarity(self.settings.classify.threshold);
        let settler = asker("classify");
        let classify = Classify {
            name: if settler.is_some() { "score" } else { VERDICTS },
            head: self.head.clone(),
            head_digest: Id::derive("head", &[&codec::encode(&self.head)?]),
            threshold,
            multilingual: self.model.multilingual,
            narration,
        };
        let scored = graph.map(hearings, classify);
        let verdicts =
            settler.map_or(scored, |asker| settle::declare(&mut graph, asker, threshold, cases, scored));
        let evidence = graph.join(Spec::new("evidence", 1), (cases, verdicts), evidence);
        let patterns = graph.fold(evidence, Dedup { chat: asker("dedup"), ..self.dedup() });
        let shares = graph.join(Spec::new("day", 2), (verdicts, patterns), tally::shares);
        let counted = graph.map(shares, CountShare);
        let days = graph.select(Spec::new("share-tallies", 1), counted, |shares| vec![shares.to_vec()]);
        graph.map(days, Tally);
        if let Some(readers) = self.readers(models) {
            turns::declare(&mut graph, episodes, readers.turns.room());
            shortlist::declare(&mut graph, episodes, evidence, patterns);
        }

        graph.include_in_root(verdicts);
        graph.include_in_root(patterns);
        let streams = Streams { episodes, passages, embedded, verdicts, patterns };
        graph.reserve(super::kinds::OF_A_HOME);
        extensions.iter().for_each(|extend| extend(&mut graph, &streams));
        Ok(graph)
    }
}
