//! The way into a home. Every call goes through it, so that none meets a half-written approval.

use std::path::{Path, PathBuf};

use super::write;
use crate::distill::graph::Extension;
use crate::distill::runs::remote_embed::RemoteEmbed;
use crate::distill::runs::runner::Runner;
use crate::error::{Error, ErrorKind, Result};
use crate::event::Events;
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
        })
    }

    pub fn store_folder(&self) -> PathBuf {
        self.root.join(home::STORE)
    }

    /// Takes the store, finishes what a crash interrupted, and records what was changed by hand.
    pub fn enter(&self) -> Result<Home> {
        self.enter_at(&self.store_folder())
    }

    pub fn enter_at(&self, store: &Path) -> Result<Home> {
        self.settle(Home::open(&self.root, store, &self.events)?)
    }

    pub fn settle(&self, mut home: Home) -> Result<Home> {
        home.embedder = self.embedder.clone();
        write::finish(&home)?;
        outside_changes::record_outside_changes(&home, || Ok(home.store.slot::<Catalog>()?.latest()))?;
        Ok(home)
    }

    pub fn with_runner<T>(&self, home: &Home, work: impl FnOnce(&Runner) -> Result<T>) -> Result<T> {
        let pool = rayon::ThreadPoolBuilder::new().num_threads(self.threads.unwrap_or(0)).build();
        let pool = pool.map_err(|cause| {
            Error::new(ErrorKind::Io, format!("cannot start threads: {cause}"))
                .with_hint("ask for fewer with --threads")
        })?;
        work(&Runner {
            home,
            pool: &pool,
            extensions: &self.extensions,
            remote_embed: self.remote_embed.as_ref(),
        })
    }
}
