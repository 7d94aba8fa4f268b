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
use crate::error::{Error, Result};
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

/// The task of the request at `path`, if it is named like one.
fn task_of(path: &Path) -> Option<String> {
    let name = disk::file_name(path);
    let (task, digest) = name.strip_suffix(".md")?.rsplit_once('-')?;
    let is_digest = digest.len() == Id::default().short().len() && hex::decode(digest).is_ok();
    is_digest.then(|| task.to_owned())
}

/// The requests in `folder` that have no reply beside them.
pub(crate) fn unanswered(folder: &Path) -> Result<Vec<PathBuf>> {
    let mut paths = disk::list(folder)?;
    paths.retain(|path| task_of(path).is_some() && !reply_to(path).exists());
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
        // A repository can bring such a link, and would then choose where the history is written.
        if self.folder.is_symlink() {
            let refusal =
                Error::invalid(format!("{} is a link, so no request is written", self.folder.display()));
            return Err(refusal.with_hint("remove the link").into());
        }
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
            !seen.open.contains(path) && task_of(path).is_some_and(|task| tasks.contains(&task.as_str()))
        };
        let outdated = unanswered(&self.folder)?.into_iter().filter(is_outdated);
        let recorded = seen.answered.iter().flat_map(|path| [path.clone(), reply_to(path)]);
        outdated.chain(recorded).try_for_each(|path| disk::remove_file(&path))
    }
}
