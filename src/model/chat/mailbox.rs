//! A model that answers files: each request is written as `NAME.md`, and its reply is read from `NAME.json`.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, PoisonError};

use serde_json::Value;

use super::message::Request;
use super::reply;
use crate::disk;
use crate::engine::flow::CallError;
use crate::engine::record::Id;
use crate::error::Result;
use crate::text::text_file;

/// The cause of each call whose request has no reply yet.
pub(super) const WAITING: &str = "its request waits for a reply";

pub(super) struct Mailbox {
    folder: PathBuf,
    seen: Mutex<Seen>,
}

/// The requests of one command, by their paths.
#[derive(Default)]
struct Seen {
    answered: BTreeSet<PathBuf>,
    open: BTreeSet<PathBuf>,
}

fn reply_to(request: &Path) -> PathBuf {
    request.with_extension("json")
}

/// The requests in `folder` that have no reply beside them.
pub(crate) fn unanswered(folder: &Path) -> Result<Vec<PathBuf>> {
    let mut paths = disk::list(folder)?;
    paths.retain(|path| path.extension().is_some_and(|ending| ending == "md") && !reply_to(path).exists());
    Ok(paths)
}

impl Mailbox {
    pub fn new(folder: &Path) -> Self {
        Self { folder: folder.to_owned(), seen: Mutex::default() }
    }

    fn seen(&self) -> MutexGuard<'_, Seen> {
        self.seen.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// A request is named after its text, so a reply can never be taken for that of another.
    pub fn exchange(&self, request: &Request, schema: &Value) -> Result<Value, CallError> {
        let digest = Id::derive("request", &[request.whole("").as_bytes(), &request.attempt.to_le_bytes()]);
        let name = format!("{}-{}", request.task, digest.short());
        let path = self.folder.join(format!("{name}.md"));
        let outcome = match text_file::read(&reply_to(&path))? {
            Some(text) => reply::object_in(&text, schema)
                .map_err(|cause| format!("{}: {cause}; write it again", reply_to(&path).display())),
            None => Err(WAITING.to_owned()),
        };
        let mut seen = self.seen();
        if outcome.is_ok() {
            seen.answered.insert(path);
        } else {
            disk::create_private_folder(&self.folder)?;
            let delivery = format!(" Write the reply to `{name}.json`, beside this file.");
            disk::replace(&path, request.whole(&delivery).as_bytes())?;
            seen.open.insert(path);
        }
        outcome.map_err(CallError::Failed)
    }

    pub fn open_requests(&self) -> Vec<PathBuf> {
        self.seen().open.iter().cloned().collect()
    }

    /// Removes what has been recorded, and those unanswered requests for `tasks` that are no longer being made.
    pub fn tidy(&self, tasks: &[&str]) -> Result<()> {
        let seen = self.seen();
        let is_outdated = |path: &PathBuf| {
            let name = disk::file_name(path);
            !seen.open.contains(path) && name.rsplit_once('-').is_some_and(|(task, _)| tasks.contains(&task))
        };
        let outdated = unanswered(&self.folder)?.into_iter().filter(is_outdated);
        let recorded = seen.answered.iter().flat_map(|path| [path.clone(), reply_to(path)]);
        outdated.chain(recorded).try_for_each(|path| disk::remove_file(&path))
    }
}
