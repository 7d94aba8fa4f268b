//! Chooses which of the files that an ingest has found it has to read.

use std::path::PathBuf;

use rayon::prelude::*;

use super::catalog::{Catalog, FileEntry};
use super::files;
use super::project::Limit;
use super::survey::Survey;
use super::terms::Terms;
use super::versions::ReaderVersions;
use crate::home::{self, Home};
use crate::text::phrasing::counted;

/// A file that is to be read.
pub(super) struct Unread {
    pub shown: String,
    pub entry: FileEntry,
    /// Whether it is just as it was when it was last read.
    pub is_unchanged: bool,
    /// Whether to leave out the lines that it has gained since then.
    pub only_as_far_as_before: bool,
    /// `None` for what came through a pipe.
    pub path: Option<PathBuf>,
}

/// Files of another project than their source is limited to are in none of these.
#[derive(Default)]
pub(super) struct Selection {
    pub unread: Vec<Unread>,
    /// The files that need no reading, each with the lines that were skipped when it was read.
    pub settled: Vec<(String, Vec<(u64, String)>)>,
    /// The entry of each has the reason.
    pub refused: Vec<Unread>,
}

pub(super) struct Selector<'a> {
    pub home: &'a Home,
    pub catalog: &'a Catalog,
    pub readers: &'a ReaderVersions,
    pub terms: &'a Terms,
}

impl Selector<'_> {
    pub fn select(&self, logs: Vec<PathBuf>) -> Selection {
        let mut selection = Selection::default();
        let mut changed = Vec::new();
        for file in logs.into_iter().map(|path| self.compare(path)) {
            match self.catalog.files.get(&file.shown) {
                Some(known) if file.is_unchanged && known.readers == *self.readers => {
                    selection.settled.push((file.shown, known.skipped.clone()))
                }
                _ => changed.push(file),
            }
        }
        if !changed.is_empty() {
            self.survey(changed, &mut selection);
        }
        selection
    }

    /// The file at `path`, set against what was read of it before.
    fn compare(&self, path: PathBuf) -> Unread {
        let terms = self.terms;
        let shown = home::shown_path(&self.home.root, &path);
        // Taken before reading, so that whatever is appended meanwhile is read next time.
        let stamp = files::stamp(&path);
        let known = self.catalog.files.get(&shown);
        let is_same = |entry: &&FileEntry| {
            let (at, surroundings) = (terms.at.and(entry.terms.at), terms.surroundings.clone());
            stamp.is_some()
                && entry.stamp == stamp
                && *terms == Terms { at, surroundings, ..entry.terms.clone() }
        };
        let same = known.filter(is_same);
        let entry = FileEntry {
            stamp,
            read_once: known.is_none() || same.is_some_and(|same| same.read_once),
            skipped: Vec::new(),
            // Lines without a time keep the day that they were given.
            terms: same.map_or(terms, |same| &same.terms).clone(),
            readers: self.readers.clone(),
        };
        Unread { shown, entry, is_unchanged: same.is_some(), only_as_far_as_before: false, path: Some(path) }
    }

    /// Sorts `changed` by their openings, and gives each its surroundings.
    fn survey(&self, changed: Vec<Unread>, selection: &mut Selection) {
        let terms = self.terms;
        let limit = terms.limit();
        let known = |file: &Unread| self.catalog.files.get(&file.shown).map(|entry| &entry.terms);
        let was_taken_in = |entry: &FileEntry| entry.stamp.is_some() && entry.terms.project == terms.project;
        let surveyed = |file: Unread| {
            let path = file.path.as_ref().filter(|path| terms.fields.is_none() && !files::is_daily_log(path));
            let survey = path.map(|path| Survey::of(path, limit.as_ref())).unwrap_or_default();
            // A conversation stays the project's once its worktree has been deleted.
            let is_within = |limit: &Limit| {
                self.catalog.files.get(&file.shown).is_some_and(was_taken_in)
                    || survey.openings.iter().any(|place| limit.includes(place))
                    || survey.is_unopened
            };
            limit.as_ref().is_none_or(is_within).then_some((file, survey))
        };
        let mut undated = 0;
        for (mut file, survey) in changed.into_par_iter().filter_map(surveyed).collect::<Vec<_>>() {
            // Other surroundings would make other episodes of the same lines.
            let first = known(&file).map(|known| known.surroundings.clone()).filter(|it| !it.is_empty());
            undated +=
                usize::from(first.is_none() && terms.at.is_none() && survey.surroundings.day.is_some());
            file.entry.terms.surroundings = first.unwrap_or(survey.surroundings);
            match survey.refusal.filter(|_| terms.format.is_none()) {
                Some(refusal) => {
                    file.entry.skipped.push((1, refusal));
                    selection.refused.push(file);
                }
                None => selection.unread.push(file),
            }
        }
        if undated > 0 {
            self.home.events.notice(format!(
                "Cursor gave no time in {}, so each is dated by its file's last change; `at` names another day",
                counted(undated, "conversation")
            ));
        }
    }
}
