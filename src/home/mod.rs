//! The user's folder: its settings, its layer files and `knowledge.json`.

pub(crate) mod agents;
pub(crate) mod chat_setup;
pub(crate) mod consent;
pub(crate) mod documents;
pub(crate) mod generated;
pub(crate) mod git;
pub(crate) mod instruction_files;
pub(crate) mod knowledge_file;
pub(crate) mod knowledge_index;
pub(crate) mod known_lines;
pub(crate) mod layers;
pub(crate) mod outside_changes;
pub(crate) mod prompt;
pub(crate) mod provenance;
pub(crate) mod repository;
pub(crate) mod samples;
pub(crate) mod settings;
pub(crate) mod sources;
pub(crate) mod stamp;

use std::path::{Component, Path, PathBuf};
use std::sync::{Arc, Mutex, OnceLock, PoisonError};
use std::time::Duration;

use crate::disk;
use crate::engine::store::Store;
use crate::error::{Error, Result};
use crate::event::Events;
use crate::model::{Embedder, Supplied};
use crate::time::Day;
use provenance::files::{self, Files};
use provenance::history::History;
use provenance::policy::{self, Policy};
use repository::Repository;
use settings::Settings;

pub(crate) const LOGS: &str = "logs";
/// The home's own wording of the requests for a chat model.
pub(crate) const PROMPTS: &str = "prompts";
pub(crate) const STORE: &str = ".stillhouse";
/// Where requests for a model wait as files. They quote the history, so they lie where git ignores them.
pub(crate) const REQUESTS: &str = ".stillhouse/requests";
/// Where the desk keeps what the operator has typed for a proposal, until they decide on it.
pub(crate) const UNSENT: &str = ".stillhouse/unsent";

/// A home whose store this process holds.
pub(crate) struct Home {
    pub root: PathBuf,
    pub settings: Settings,
    pub store: Store,
    pub events: Events,
    /// Stands in for the model that the settings name.
    pub embedder: Option<Supplied>,
    /// The first model that this call has used, so that its run and its drafts load it only once.
    pub first_embedder: OnceLock<Arc<Embedder>>,
    /// The `provenance` folder, once it has been read.
    history: Mutex<Option<Arc<History>>>,
}

pub(crate) fn first_daily_log(root: &Path) -> Option<PathBuf> {
    let is_daily = |log: &PathBuf| {
        disk::file_name(log).split_once(".jsonl").is_some_and(|(day, _)| day.parse::<Day>().is_ok())
    };
    disk::list(&root.join(LOGS)).unwrap_or_default().into_iter().find(is_daily)
}

/// Whether the home at `root` is one over all projects, or is limited to another than the repository around `folder`.
fn is_for_other_projects(root: &Path, folder: &Path) -> bool {
    let Ok(settings) = Settings::read(root) else { return false };
    let is_limited =
        !settings.source.is_empty() && settings.source.iter().all(|source| source.project.is_some());
    let is_another = |inner: Repository| Repository::around(root).is_none_or(|outer| !outer.is_same(&inner));
    settings.knowledge.across_projects || is_limited && Repository::around(folder).is_some_and(is_another)
}

/// The home that `folder` is or lies in, or else `folder`.
///
/// Many folders have a `logs` of some other kind. Above `folder`, one counts only if it has daily logs, and a home only if
/// the same user owns it, since its settings say where the history may be sent.
pub(crate) fn nearest(folder: &Path) -> PathBuf {
    let Ok(start) = folder.canonicalize() else { return folder.to_owned() };
    let mark = |root: &Path| {
        let own = [settings::FILE, STORE, files::GUIDE]
            .map(|name| root.join(name))
            .into_iter()
            .find(|path| path.exists());
        own.or_else(|| first_daily_log(root))
    };
    let awaits_logs =
        start.join(LOGS).is_dir() && disk::list(&start.join(LOGS)).unwrap_or_default().is_empty();
    if awaits_logs || mark(&start).is_some() {
        return start;
    }
    let above = start.ancestors().find(|root| {
        mark(root).is_some_and(|mark| disk::have_one_owner(&mark, &start))
            && !is_for_other_projects(root, &start)
    });
    above.unwrap_or(&start).to_owned()
}

/// The absolute path of `folder`, provided that it is a home.
pub(crate) fn locate(folder: &Path) -> Result<PathBuf> {
    let is_home = |root: &PathBuf| {
        root.join(LOGS).is_dir()
            || root.join(settings::FILE).is_file()
            || root.join(STORE).is_dir()
            || files::exists(root)
    };
    folder.canonicalize().ok().filter(is_home).ok_or_else(|| {
        let shown = std::path::absolute(folder).unwrap_or_else(|_| folder.to_owned());
        if let Some(file) = generated::file_in(folder) {
            return Error::not_found(generated::unaccounted(&file)).with_hint(generated::NEXT_STEP);
        }
        Error::not_found(format!(
            "{} is not a home: it has no logs folder, stillhouse.toml or store",
            shown.display()
        ))
        .with_hint("name one with --home, start one with `stillhouse init`, or try `stillhouse demo`")
    })
}

/// `path` as results show it: relative to `root`, with forward slashes, when it is inside.
pub(crate) fn shown_path(root: &Path, path: &Path) -> String {
    let Ok(inside) = path.strip_prefix(root) else { return path.display().to_string() };
    let parts = inside.components().filter(|part| *part != Component::CurDir);
    parts.map(|part| part.as_os_str().to_string_lossy()).collect::<Vec<_>>().join("/")
}

impl Home {
    /// `store` is the store's folder, which a dry run may put elsewhere.
    pub fn open(root: &Path, store: &Path, events: &Events) -> Result<Self> {
        let settings = Settings::read(root)?;
        let store = Store::open(store, Duration::from_secs(settings.store.wait_seconds), events)?;
        Ok(Self::with_store(root, settings, store, events))
    }

    /// For a question, which need not wait for a writer.
    pub fn open_to_read(root: &Path, events: &Events) -> Result<Self> {
        let settings = Settings::read(root)?;
        let store =
            Store::open_to_read(&root.join(STORE), Duration::from_secs(settings.store.wait_seconds), events)?;
        Ok(Self::with_store(root, settings, store, events))
    }

    pub fn with_store(root: &Path, settings: Settings, store: Store, events: &Events) -> Self {
        Self {
            root: root.to_owned(),
            settings,
            store,
            events: events.clone(),
            embedder: None,
            first_embedder: OnceLock::new(),
            history: Mutex::default(),
        }
    }

    /// What the `provenance` folder holds, which is nothing where there is none.
    pub fn history(&self) -> Result<Arc<History>> {
        let mut history = self.history.lock().unwrap_or_else(PoisonError::into_inner);
        Ok(Arc::clone(match &mut *history {
            Some(read) => read,
            unread => unread.insert(Arc::new(History::read(&self.root)?)),
        }))
    }

    pub fn save_history(&self, files: Files) -> Result<()> {
        let old = self.history()?;
        if files.0 == old.files.0 {
            return Ok(());
        }
        let saved = files.save(&self.root, &old.files);
        // After a failure, only the disk knows what is there.
        *self.history.lock().unwrap_or_else(PoisonError::into_inner) =
            saved.is_ok().then(|| Arc::new(old.with(files)));
        saved
    }

    /// The list and the numbers as the home's files have them. They are in force only once the folder has them too.
    pub fn stated_policy(&self) -> Result<Policy> {
        Policy::new(policy::list_text(&self.root)?.as_deref(), self.settings.approvals)
            .map_err(policy::refusal)
    }
}
