//! One handle that offers everything. Each call opens the store, works, and lets it go.

mod archive;
mod decide;
mod distill;
pub(crate) mod doctor;
mod draft;
mod export;
mod intake;
pub(crate) mod look;
#[cfg(test)]
mod pinned;
mod redo;
mod repair;
pub(crate) mod report;
pub(crate) mod review;
pub(crate) mod search;
pub(crate) mod start;
pub(crate) mod verify;

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use crate::distill::Streams;
use crate::distill::graph::Extension;
use crate::distill::runs::runner::Runner;
use crate::distill::runs::spread::Spread;
use crate::engine::flow::{CallError, Graph};
use crate::error::{Error, ErrorKind, Result};
use crate::event::{Event, Events};
use crate::gate::{self, Channel};
use crate::home::{self, Home, outside_changes};
use crate::model::Supplied;
use crate::source::catalog::Catalog;

pub use archive::Archived;
pub use distill::{DistillOptions, Distilled, ReplayOptions};
pub use redo::{Comparison, ReprocessOptions, Reprocessed};
pub use repair::Repaired;
pub use verify::Verified;

/// An agent's home.
///
/// The handle holds no lock between calls, so other processes can work on the same home.
#[derive(Clone)]
pub struct Stillhouse {
    root: PathBuf,
    threads: Option<usize>,
    events: Events,
    extensions: Vec<Extension>,
    embedder: Option<Supplied>,
    pub(crate) channel: Channel,
    pub(crate) spread: Option<Spread>,
}

impl Stillhouse {
    /// The home in `folder`, which must have a `logs` folder, settings or a store. Nothing is created yet.
    pub fn open(folder: impl AsRef<Path>) -> Result<Self> {
        let root = home::locate(folder.as_ref())?;
        Ok(Self {
            root,
            threads: None,
            events: Events::default(),
            extensions: Vec::new(),
            embedder: None,
            channel: Channel::Script,
            spread: None,
        })
    }

    /// Works on this many threads, and not on one for each core. Results do not depend on it.
    #[must_use]
    pub fn with_threads(mut self, threads: usize) -> Self {
        self.threads = Some(threads);
        self
    }

    /// Sends progress, notices and warnings to `listener`, which may be called from any thread.
    #[must_use]
    pub fn with_listener(mut self, listener: impl Fn(Event) + Send + Sync + 'static) -> Self {
        self.events.listener = Some(Arc::new(listener));
        self
    }

    /// While `stop` is set, calls end soon with [`ErrorKind::Interrupted`], and keep the work that they have finished.
    #[must_use]
    pub fn with_stop(mut self, stop: Arc<AtomicBool>) -> Self {
        self.events.stop = stop;
        self
    }

    /// Adds stages of your own to the distill graph. They are cached, linked and replayed like the others.
    #[must_use]
    pub fn with_stages(mut self, declare: impl Fn(&mut Graph, &Streams) + Send + Sync + 'static) -> Self {
        self.extensions.push(Arc::new(declare));
        self
    }

    /// Has `embed` give the embeddings, in place of the model that the settings name.
    ///
    /// They are recorded under `name`, which must change whenever the vectors would. All must be of one length.
    ///
    /// ```
    /// use stillhouse::{DistillOptions, InitOptions, Stillhouse};
    ///
    /// # let folder = tempfile::tempdir()?;
    /// # Stillhouse::init(&folder, &InitOptions::default())?;
    /// let letters = |text: &str| Ok(('a'..='z').map(|letter| text.matches(letter).count() as f32).collect());
    /// let home = Stillhouse::open(&folder)?.with_embedder("letter counts 1", letters);
    /// home.record("note", &"Oil the chain after rain.".into())?;
    /// assert!(home.distill(&DistillOptions::default())?.model_calls > 0);
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    #[must_use]
    pub fn with_embedder(
        mut self,
        name: &str,
        embed: impl Fn(&str) -> Result<Vec<f32>, CallError> + Send + Sync + 'static,
    ) -> Self {
        self.embedder = Some(Supplied::new(name, Arc::new(embed)));
        self
    }

    /// The home's absolute path.
    pub fn path(&self) -> &Path {
        &self.root
    }

    fn store_folder(&self) -> PathBuf {
        self.root.join(home::STORE)
    }

    /// Takes the store, finishes what a crash interrupted, and records what was changed by hand.
    pub(crate) fn enter(&self) -> Result<Home> {
        self.enter_at(&self.store_folder())
    }

    fn enter_at(&self, store: &Path) -> Result<Home> {
        self.settle(Home::open(&self.root, store, &self.events)?)
    }

    fn settle(&self, mut home: Home) -> Result<Home> {
        home.embedder = self.embedder.clone();
        gate::write::finish(&home)?;
        outside_changes::record_outside_changes(&home, || Ok(home.store.slot::<Catalog>()?.latest()))?;
        Ok(home)
    }

    fn with_runner<T>(&self, home: &Home, work: impl FnOnce(&Runner) -> Result<T>) -> Result<T> {
        let pool = rayon::ThreadPoolBuilder::new().num_threads(self.threads.unwrap_or(0)).build();
        let pool = pool.map_err(|cause| {
            Error::new(ErrorKind::Io, format!("cannot start threads: {cause}"))
                .with_hint("ask for fewer with --threads")
        })?;
        work(&Runner { home, pool: &pool, extensions: &self.extensions, spread: self.spread.as_ref() })
    }
}
