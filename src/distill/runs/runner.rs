//! Runs the distill graph, and stores the run.

use std::collections::BTreeMap;
use std::num::NonZeroUsize;

use rayon::ThreadPool;

use super::feed::{DayFeed, Scope};
use super::remote_embed::{self, RemoteEmbed};
use super::run::{Run, Runs, tallies};
use crate::distill::graph::{Extension, Recipe};
use crate::distill::tally::DayTally;
use crate::engine::flow::{Calls, Engine, Feed, Recorder};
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
}

impl Runner<'_> {
    pub fn engine(&self) -> Engine<'_> {
        Engine { store: &self.home.store, pool: self.pool, events: &self.home.events }
    }

    /// Runs the graph of `settings` over `scope`. The caller commits.
    pub fn run(&self, settings: &Settings, scope: &Scope, trial: bool) -> Result<Finished> {
        let home = self.home;
        let store = &self.home.store;
        let recorder = Recorder::new(store);
        let mut recipe = self.pool.install(|| Recipe::prepare(home, settings, &recorder))?;
        let models = recipe.models(home, store.is_rehearsal());
        let graph = recipe.graph(&models, self.extensions)?;
        recipe.declare(&graph);
        let catalog = store.slot()?;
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
        recorder
            .finish()
            .made
            .into_iter()
            .for_each(|(model, calls)| *outcome.calls.made.entry(model).or_default() += calls);

        let recipe = store.put(recipe, Vec::new())?;
        let last = outcome.last.as_ref().map(Item::to_ref);
        let days = tallies(store, last)?;
        let run = Run {
            recipe: recipe.to_ref(),
            root: outcome.last.as_ref().map_or(Id::default(), |last| last.root),
            days: scope.days.clone(),
            episodes: days.iter().map(|day| day.episodes).sum(),
            last,
            failed: outcome.calls.failed.keys().copied().collect(),
            trial,
            superseded: NonZeroUsize::new(Turns::load(store)?.superseded().count()),
        };
        let run = store.put(run, vec![recipe.id()])?;
        let mut runs: Runs = store.slot()?;
        if runs.0.last().map(|(latest, _)| *latest) != Some(run.to_ref()) {
            runs.note(&run);
            store.set_slot(&runs)?;
        }

        let unreadable: u64 = days.iter().skip(outcome.skipped).map(|day| day.unreadable).sum();
        if unreadable > 0 {
            home.events.warn(format!(
                "{} in a language that the embedding model does not know: kept, and matched by spelling only; \
                 to match by meaning, set models.embedding to a multilingual model",
                counted(unreadable, "passage")
            ));
        }
        let chat = models
            .chat
            .map(|chat| run.dropped_claims(store, outcome.skipped).map(|dropped| chat.usage(dropped)))
            .transpose()?;
        Ok(Finished { run, days, chat, work: outcome.work, calls: outcome.calls })
    }
}
