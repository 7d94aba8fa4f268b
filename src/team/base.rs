//! Holds the folder to a trusted revision.
//!
//! Each list is approved under the one before it. So once all of that revision's changes are still there, every later one is
//! judged by its list, or by one that its people have signed.

use std::collections::BTreeSet;
use std::path::Path;

use serde_json::Value;

use crate::error::{Error, Result};
use crate::export::conformity;
use crate::gate::shared::evidence;
use crate::home::git;
use crate::home::layers::{IDENTITY, Layer};
use crate::home::provenance::change::{Change, STATEMENT, folder_of};
use crate::home::provenance::comparison::{Layers, first_difference};
use crate::home::provenance::files::{self, CHANGES, FOLDER, Files};
use crate::home::provenance::history::History;
use crate::home::provenance::policy::{self, APPROVERS, Policy};
use crate::home::provenance::problem::Problem;
use crate::home::provenance::records::{Place, STRUCK};
use crate::home::settings::{self, Settings};
use crate::text::phrasing::counted;

pub(super) struct Base<'a> {
    revision: &'a str,
    /// Its files are those of the whole home.
    history: History,
    stated: Policy,
    /// To take an export away takes the layers from an agent.
    pub exports: BTreeSet<String>,
}

/// Whether a purge can have made `new` of `old`.
fn is_struck(old: &Value, new: &Value) -> bool {
    match (old, new) {
        (Value::String(old), Value::String(new)) => {
            let pieces = Vec::from_iter(new.split(STRUCK).map(regex::escape));
            let fits = || {
                regex::Regex::new(&format!("(?s)^{}$", pieces.join(".+"))).is_ok_and(|it| it.is_match(old))
            };
            let is_renamed =
                Layer::of(old).is_some() && Layer::of(old) == Layer::of(new) && new.contains("/purged-");
            old == new || is_renamed || fits()
        }
        (Value::Array(old), Value::Array(new)) => {
            old.len() == new.len() && old.iter().zip(new).all(|(old, new)| is_struck(old, new))
        }
        (Value::Object(old), Value::Object(new)) => {
            old.keys().eq(new.keys()) && old.values().zip(new.values()).all(|(old, new)| is_struck(old, new))
        }
        _ => old == new,
    }
}

impl<'a> Base<'a> {
    pub fn read(root: &Path, revision: &'a str, now: &History) -> Result<Self> {
        let own =
            [FOLDER, APPROVERS, settings::FILE, IDENTITY].into_iter().chain(Layer::ALL.map(Layer::name));
        let files = Files(git::files_at(root, revision, &Vec::from_iter(own))?);
        let places = conformity::places(root, &files);
        let exports =
            Files(git::files_at(root, revision, &Vec::from_iter(places.iter().map(String::as_str)))?);
        let exports = conformity::exported(places, &exports);
        let stated = || {
            let settings = Settings::parse(files.0.get(settings::FILE).map_or("", String::as_str))?;
            Policy::new(files.0.get(APPROVERS).map(String::as_str), settings.approvals)
                .map_err(policy::refusal)
        };
        let stated = stated().map_err(|error: Error| {
            Error::invalid(format!("in {revision}: {error}"))
                .with_hint("name a revision in which that is sound")
        })?;
        Ok(Self { revision, history: now.with(files), stated, exports })
    }

    /// The changes, decisions and signatures that `now` lacks, or has otherwise.
    pub fn dropped(&self, now: &History) -> Vec<Problem> {
        let revision = self.revision;
        let faulty = BTreeSet::from_iter(self.history.problems().into_iter().map(|problem| problem.path));
        let mut problems = Vec::new();
        for change in self.history.changes.values() {
            let (folder, title) = (folder_of(change.id), &change.details.title);
            let gone = format!(
                "{revision} has this, for “{title}”, and it is gone; restore it, or merge {revision}"
            );
            if !now.changes.contains_key(&change.id) {
                problems.push(Problem::new(&(folder + STATEMENT), 1, gone));
                continue;
            }
            let json = |text: &str| serde_json::from_str::<Value>(text).ok();
            for (path, old) in self.history.files.under(&folder).filter(|(path, _)| !faulty.contains(*path)) {
                match now.files.0.get(path) {
                    None => problems.push(Problem::new(path, 1, &gone)),
                    Some(new)
                        if new == old || json(old).zip(json(new)).is_some_and(|(a, b)| is_struck(&a, &b)) => {
                    }
                    Some(new) => {
                        let reason =
                            format!("it is not as in {revision}, and only a purge may change it; restore it");
                        problems.push(Problem::new(path, first_difference(old, new), reason));
                    }
                }
            }
        }
        problems
    }

    /// What passes, and a reviewer should know: that the revision protects nothing, or that words have gone since.
    pub fn warnings(&self, now: &History) -> Vec<String> {
        let (revision, then) = (self.revision, &self.history.files);
        let is_changed = |(path, old): &(&str, &str)| now.files.0.get(*path).is_some_and(|new| new != old);
        let struck = then.under(CHANGES).filter(is_changed).count();
        let quoted = |files: &Files| {
            let episodes = evidence::read(files).flat_map(|(_, evidence)| evidence.episodes);
            BTreeSet::from_iter(episodes.map(|cited| (cited.id, cited.quote)))
        };
        let withdrawn =
            quoted(then).difference(&quoted(&now.files)).filter(|(_, quote)| quote.is_some()).count();
        let mut warnings = Vec::new();
        if !self.stated.has_list() && !self.history.policy().has_list() {
            warnings
                .push(format!("{revision} has no list of approvers in this home, so any change can pass"));
        }
        if struck + withdrawn > 0 {
            let (files, quotations) = (counted(struck, "file"), counted(withdrawn, "quotation"));
            warnings.push(format!(
                "words were struck from {files} and {quotations} withdrawn since {revision}; a purge does that, and needs no signature"
            ));
        }
        warnings
    }

    /// Where the revision's own files state a list that its folder does not have in force, that list judges what differs.
    pub fn unsigned(&self, now: &History, layers: &Layers, stated: Option<&Policy>) -> Vec<Problem> {
        if !self.stated.has_list() || self.stated.is_same(self.history.policy()) {
            return Vec::new();
        }
        let is_signed = |change: &Change| {
            !self.history.is_approved(change.id) && History::count_under(&self.stated, change).is_enough()
        };
        let reason =
            format!("it differs from {0}, without enough signatures from the list in {0}", self.revision);
        let mut problems = Vec::new();
        for path in BTreeSet::from_iter(self.history.files.0.keys().chain(layers.keys())) {
            let (old, new) = (self.history.files.0.get(path), layers.get(path));
            let differs = old.map(|text| files::digest(text)) != new.map(|text| files::digest(text));
            if Place::of(path).is_some_and(|place| differs && !now.latest(place).any(is_signed)) {
                let line = first_difference(old.map_or("", String::as_str), new.map_or("", String::as_str));
                problems.push(Problem::new(path, line, &reason));
            }
        }
        let is_kept = stated.is_some_and(|stated| stated.is_same(&self.stated));
        if !is_kept && !now.policy_change().is_some_and(|id| is_signed(&now.changes[&id])) {
            problems.push(Problem::new(APPROVERS, 1, reason));
        }
        problems
    }
}
