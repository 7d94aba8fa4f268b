//! Runs the distill graph, and stores the run.

use std::collections::BTreeMap;
use std::num::NonZeroUsize;

use rayon::ThreadPool;

use super::feed::{DayFeed, Scope};
use super::remote_embed::{self, RemoteEmbed};
use super::run::{Run, Runs};
use crate::distill::chat::asker;
use crate::distill::graph::{Extension, Recipe};
use crate::distill::reading::graph::{self as reading, Picked};
use crate::distill::tally::DayTally;
use crate::engine::flow::{Calls, Checkpoint, Engine, Feed, Graph, Outcome, Recorder};
use crate::engine::record::{Id, Item};
use crate::error::Result;
use crate::home::Home;
use crate::home::settings::Settings;
use crate::model::chat::ChatUsage;
use crate::source::turns::Turns;
use crate::text::phrasing::counted;

/// A home with the means to run its graph.
pub(crate) struct Runner<'a> {
    pub home: &'a Home,
    pub pool: &'a ThreadPool,
    pub extensions: &'a [Extension],
    pub remote_embed: Option<&'a RemoteEmbed>,
}

pub(crate) struct Finished {
    pub run: Item<Run>,
    pub days: Vec<DayTally>,
    /// Inputs that each stage worked on rather than remembered.
    pub work: BTreeMap<String, u64>,
    pub calls: Calls,
    pub chat: Option<ChatUsage>,
    /// The files of requests that wait for a reply.
    pub requests: Vec<String>,
    /// False while a request waits, or a part of the history is unread. The run is then not stored, and nothing may
    /// be proposed from it.
    pub is_whole: bool,
}

impl Runner<'_> {
    pub fn engine(&self) -> Engine<'_> {
        Engine { store: &self.home.store, pool: self.pool, events: &self.home.events }
    }

    /// Runs the second graph over what the days have picked, and adds its work to their `outcome`.
    /// Also says whether every call of it was answered.
    fn read(&self, graph: &Graph, outcome: &mut Outcome) -> Result<(Option<Item<Checkpoint>>, bool)> {
        let store = &self.home.store;
        let days = Checkpoint::chain(store, outcome.last.as_ref().map(Item::to_ref))?;
        let read = self.engine().run(graph, &Picked::of(store, &days)?)?;
        let is_whole = read.calls.failed.is_empty();
        outcome.work.extend(read.work);
        outcome.calls.add(read.calls);
        Ok((read.last, is_whole))
    }

    /// Runs the graph of `settings` over `scope`. The caller commits.
    pub fn run(&self, settings: &Settings, scope: &Scope, trial: bool) -> Result<Finished> {
        let home = self.home;
        let store = &self.home.store;
        let recorder = Recorder::new(store);
        let catalog = store.slot()?;
        let mut recipe = self.pool.install(|| Recipe::prepare(home, settings, &catalog, &recorder))?;
        let models = recipe.models(home, store.is_rehearsal());
        let graph = recipe.graph(&models, self.extensions)?;
        let reading_graph = recipe.reading_graph(&models);
        recipe.declare(&graph, reading_graph.as_ref());
        let feed = DayFeed::new(store, &catalog, &store.slot()?, scope);
        if let Some(remote_embed) = self.remote_embed {
            remote_embed::embed_missing(
                &self.engine(),
                remote_embed,
                &feed,
                self.engine().resumption(&graph, &feed.partitions())?.start,
                &models.embedder,
                &recorder,
                &recipe.passages(),
            )?;
        }
        let mut outcome = self.engine().run(&graph, &feed)?;
        outcome.calls.add(recorder.finish());
        let requests = || models.chat.as_ref().map_or(Vec::new(), |chat| chat.requests());
        // What is picked for reading depends on how the days' own requests are answered.
        let (read, is_read) = match reading_graph.filter(|_| requests().is_empty()) {
            Some(graph) => self.read(&graph, &mut outcome)?,
            None => (None, true),
        };
        let requests = requests();
        let is_whole = is_read && requests.is_empty();
        models.chat.iter().try_for_each(|chat| chat.tidy(&asker::distill_tasks()))?;

        let recipe = store.put(recipe, Vec::new())?;
        let root = outcome.last.as_ref().map_or(Id::default(), |last| last.root);
        let mut run = Run {
            recipe: recipe.to_ref(),
            root: read.as_ref().map_or(root, |read| reading::root(root, read.root)),
            days: scope.days.clone(),
            episodes: 0,
            last: outcome.last.as_ref().map(Item::to_ref),
            failed: outcome.calls.failed.keys().copied().collect(),
            trial,
            superseded: NonZeroUsize::new(Turns::load(store)?.superseded().count()),
            reading: read.as_ref().map(Item::to_ref),
        };
        let days = run.tallies(store)?;
        run.episodes = days.iter().map(|day| day.episodes).sum();
        let (run, record) = Item::seal(run, vec![recipe.id()])?;
        let mut runs: Runs = store.slot()?;
        if !is_whole {
            store.commit()?;
        } else if store.insert(record)? || runs.0.last().map(|(latest, _)| *latest) != Some(run.to_ref()) {
            runs.note(&run);
            store.set_slot(&runs)?;
        }

        let unreadable: u64 = days.iter().skip(outcome.skipped).map(|day| day.unreadable).sum();
        if unreadable > 0 {
            home.events.warn(format!(
                "{} in a language that the embedding model does not know: kept, and matched by spelling only; \
                 to match by meaning, set models.embedding to a multilingual model, as `stillhouse init --multilingual` does",
                counted(unreadable, "passage")
            ));
        }
        let chat = models
            .chat
            .map(|chat| run.dropped_claims(store, outcome.skipped).map(|dropped| chat.usage(dropped)))
            .transpose()?;
        Ok(Finished { run, days, chat, work: outcome.work, calls: outcome.calls, requests, is_whole })
    }
}
