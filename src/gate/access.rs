//! The way into a home. Every call goes through it, so that none meets a half-written approval.

use std::path::{Path, PathBuf};

use rayon::{ThreadPool, ThreadPoolBuilder};

use super::purge::erase;
use super::queue::Queue;
use super::retracted::Retracted;
use super::shared::signing;
use super::{splice, write};
use crate::distill::graph::Extension;
use crate::distill::runs::feed::Scope;
use crate::distill::runs::remote_embed::RemoteEmbed;
use crate::distill::runs::run::{Run, Runs};
use crate::distill::runs::runner::{Finished, Runner};
use crate::engine::record::Item;
use crate::error::{Error, ErrorKind, Result};
use crate::event::Events;
use crate::home::settings::Settings;
use crate::home::{self, Home, outside_changes};
use crate::model::Supplied;
use crate::source::catalog::Catalog;

/// Where a home is and what a call may use there. It holds no lock.
#[derive(Clone)]
pub(crate) struct Access {
    pub root: PathBuf,
    /// `None` is one for each core.
    pub threads: Option<usize>,
    pub events: Events,
    pub extensions: Vec<Extension>,
    pub embedder: Option<Supplied>,
    pub remote_embed: Option<RemoteEmbed>,
    /// Cleans what has been written from the layers. It is part of a purge, so that a kill cannot leave it undone.
    pub after_purge: fn(&Home) -> Result<()>,
}

impl Access {
    /// Fails unless `folder` is a home. Nothing is created yet.
    pub fn to(folder: &Path) -> Result<Self> {
        Ok(Self {
            root: home::locate(folder)?,
            threads: None,
            events: Events::default(),
            extensions: Vec::new(),
            embedder: None,
            remote_embed: None,
            after_purge: |_| Ok(()),
        })
    }

    pub fn store_folder(&self) -> PathBuf {
        self.root.join(home::STORE)
    }

    /// Takes the store, finishes what a crash interrupted, and records what was changed by hand.
    pub fn enter(&self) -> Result<Home> {
        self.enter_at(&self.store_folder())
    }

    /// Asks the home a question. Beside a writer it takes the store as of that one's last commit, and keeps nothing.
    ///
    /// The question gets threads of its own. Those of a shared pool may be working for the writer, and so be waiting
    /// for the very store that the question has borrowed.
    pub fn read<T: Send>(&self, question: impl FnOnce(Home) -> Result<T> + Send) -> Result<T> {
        self.pool()?.install(|| question(self.enter_to_read()?))
    }

    fn enter_to_read(&self) -> Result<Home> {
        let mut home = Home::open_to_read(&self.root, &self.events)?;
        let Some(decision) = home.store.slot::<Queue>()?.unfinished.filter(|_| home.store.is_borrowed())
        else {
            return self.settle(home);
        };
        // The last commit of a purge that is under way still has the text.
        if home.store.get(decision)?.purged {
            drop(home);
            return self.enter();
        }
        // The writer is carrying out the approval, so the files may be halfway there.
        home.embedder = self.embedder.clone();
        Ok(home)
    }

    pub fn enter_at(&self, store: &Path) -> Result<Home> {
        self.settle(Home::open(&self.root, store, &self.events)?)
    }

    pub fn settle(&self, mut home: Home) -> Result<Home> {
        home.embedder = self.embedder.clone();
        match self.finish_approval(&home) {
            Ok(()) => {
                outside_changes::record_outside_changes(&home, || Ok(home.store.slot::<Catalog>()?.latest()))?
            }
            // The store knows what the files are to be, so it can still answer questions.
            Err(error) if error.kind() == ErrorKind::Io => {
                home.events.warn(error.with_next_step());
                home.store.refuse_commits(error);
            }
            Err(error) => return Err(error),
        }
        Ok(home)
    }

    /// Carries out the approval that is under way, if there is one.
    pub fn finish_approval(&self, home: &Home) -> Result<()> {
        let store = &home.store;
        let mut queue = store.slot::<Queue>()?;
        let Some(decision) = queue.unfinished.take() else { return Ok(()) };
        let decision = store.get(decision)?;
        let Some(proposal) = decision.applied.map(|applied| store.get(applied)).transpose()? else {
            return Ok(());
        };
        let write = || {
            store.check_writable()?;
            write::files(home, &proposal)?;
            splice::write(&home.root, &decision.spliced, &proposal.splices)?;
            signing::conclude(home, &decision)
        };
        write().map_err(|error| {
            let decision = decision.id().short();
            error.with_hint(format!(
                "decision {decision} is recorded, and the next command that can write this finishes it"
            ))
        })?;
        if !proposal.purge {
            let trial = decision.listing.run;
            let changes_run = trial.is_some() || !proposal.retract.is_empty() || !proposal.restore.is_empty();
            // The trial has become the home's run, unless a repair has lost it or other days have come since.
            let root = |run: Option<Item<Run>>| run.map(|run| run.root);
            if changes_run && root(Runs::held(store, trial)?) != root(Runs::current(store)?) {
                self.run_again(home)?;
            }
            store.set_slot(&queue)?;
            return store.commit();
        }
        erase::erase(home, &proposal, decision.id())?;
        self.run_again(home)?;
        (self.after_purge)(home)?;
        store.take_over()
    }

    /// Runs the graph over the days of `run`, as the home is now.
    pub fn run_like(&self, home: &Home, run: &Run) -> Result<Finished> {
        let excluded = Retracted::load(&home.store)?.into_current();
        let scope = Scope { days: run.days.clone(), excluded, constitution: None };
        let settings = Settings::read(&home.root)?;
        let finished = self.with_runner(home, |runner| runner.run(&settings, &scope, false))?;
        home.store.commit().map(|()| finished)
    }

    /// Brings the home's run in line with an approval. That must not fail for want of a model.
    fn run_again(&self, home: &Home) -> Result<()> {
        let Some(current) = Runs::current(&home.store)? else { return Ok(()) };
        match self.run_like(home, &current) {
            Ok(finished) if finished.is_whole => {}
            Err(error) if matches!(error.kind(), ErrorKind::Damaged | ErrorKind::Interrupted) => {
                return Err(error);
            }
            _ => home.events.notice("the last run could not be computed again; run `stillhouse distill`"),
        }
        Ok(())
    }

    fn pool(&self) -> Result<ThreadPool> {
        ThreadPoolBuilder::new().num_threads(self.threads.unwrap_or(0)).build().map_err(|cause| {
            Error::new(ErrorKind::Io, format!("cannot start threads: {cause}"))
                .with_hint("ask for fewer with --threads")
        })
    }

    pub fn with_runner<T>(&self, home: &Home, work: impl FnOnce(&Runner) -> Result<T>) -> Result<T> {
        work(&Runner {
            home,
            pool: &self.pool()?,
            extensions: &self.extensions,
            remote_embed: self.remote_embed.as_ref(),
        })
    }
}
