//! Takes log files into the store.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::Seek;
use std::path::{Path, PathBuf};

use rayon::ThreadPool;
use serde::Serialize;

use super::catalog::{Catalog, FileEntry, Sighting};
use super::episode::Origin;
use super::files::{self, Found};
use super::projects::Projects;
use super::read_ahead::{NOT_A_LOG, Read, read_in_turn};
use super::reader::{BATCH_LINES, Parsed};
use super::reread::{self, Reading, Rereader};
use super::scan::UNREADABLE;
use super::selection::{Selection, Selector, Unread};
use super::survey::Survey;
use super::terms::Terms;
use super::transcript::keep::Keep;
use super::versions::ReaderVersions;
use crate::engine::record::{Id, Ref};
use crate::error::{At, Error, ErrorKind, Result};
use crate::home::sources::Format;
use crate::home::{self, Home};
use crate::time::{Day, Time};

/// The path of what came through standard input.
pub(crate) const STDIN: &str = "<stdin>";
const SHOWN_LEADING_FAULTS: usize = 10;
/// Enough to keep reading while a commit waits for the disk.
const BATCHES_AHEAD: usize = 24;
/// Unpacking a file and following its conversation cannot be split up, so several files are read at once.
const MAX_READERS: usize = 4;
/// A file that has grown is read again, and only its last sighting is new. So that is kept to about this many episodes.
const SIGHTING_EPISODES: usize = 16;

/// A line that was not taken in.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Skipped {
    /// The file.
    pub path: String,
    /// The line, counted from 1.
    pub line: u64,
    /// What is wrong with it.
    pub reason: String,
}

/// What an ingest found.
#[derive(Clone, Debug, Default, Serialize)]
#[non_exhaustive]
pub struct Ingested {
    /// Episodes in the store now.
    pub episodes: u64,
    /// How many of them are new.
    pub added: u64,
    /// Episodes that a better reader has now read otherwise, or left out. They no longer count.
    pub superseded: u64,
    /// The new ones by whose they are.
    pub origins: BTreeMap<Origin, u64>,
    /// Lines of transcripts that were read now and left out because their type is not known, by format and type.
    pub unknown_types: BTreeMap<String, u64>,
    /// Lines that were not taken in. They are listed each time, until they are corrected.
    pub skipped: Vec<Skipped>,
    /// Files beside the logs that hold no episodes. Each is listed once.
    pub passed_over: Vec<String>,
}

/// How to read what is named to an ingest.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct IngestOptions {
    /// Files and folders; `-` is standard input. With none, the home's logs and its `[[source]]` places.
    pub paths: Vec<PathBuf>,
    /// The format of every line, where it is not to be recognised.
    pub format: Option<Format>,
    /// The day of the lines that have no time.
    pub at: Option<Day>,
}

/// One ingest under way.
pub(crate) struct Intake<'a> {
    home: &'a Home,
    pool: &'a ThreadPool,
    catalog: Catalog,
    rereader: Rereader<'a>,
    report: Ingested,
    /// A later episode would become "now" and age all knowledge.
    horizon: Time,
    changed: bool,
}

/// Reads the home's daily logs and its `[[source]]` places.
pub(crate) fn ingest(home: &Home, pool: &ThreadPool, keep: Keep) -> Result<Ingested> {
    let mut intake = Intake::new(home, pool, keep)?;
    intake.usual_places(&Terms::default())?;
    intake.finish()
}

impl<'a> Intake<'a> {
    pub fn new(home: &'a Home, pool: &'a ThreadPool, keep: Keep) -> Result<Self> {
        home.store.check_writable()?;
        let origins = [Origin::Own, Origin::Operator, Origin::External].map(|origin| (origin, 0)).into();
        let report = Ingested { origins, ..Ingested::default() };
        Ok(Self {
            home,
            pool,
            catalog: home.store.slot()?,
            rereader: Rereader::new(home, ReaderVersions::today(keep))?,
            report,
            horizon: Time::now().plus_days(1),
            changed: false,
        })
    }

    /// Records what it reads as the work of other versions of the readers.
    #[cfg(test)]
    pub fn posing_as(mut self, readers: ReaderVersions) -> Self {
        self.rereader.readers = readers;
        self
    }

    /// `given` fills in what a source's own settings leave open.
    pub fn usual_places(&mut self, given: &Terms) -> Result<()> {
        let home = self.home;
        let mut logs = Found::default();
        logs.daily_logs(crate::disk::list(&home.root.join(home::LOGS))?);
        self.all(logs, given)?;
        for source in &home.settings.source {
            let terms = Terms {
                format: given.format.or(source.format),
                at: source.at.or(given.at),
                fields: source.fields.clone(),
                project: source.project_place(&home.root),
                ..Terms::default()
            };
            let place = source.place(&home.root);
            if source.optional {
                self.all(place.canonicalize().map(Found::at).unwrap_or_default().without_others(), &terms)?;
                continue;
            }
            match self.place(&place, &terms) {
                Err(error) if error.kind() == ErrorKind::NotFound => {
                    home.events
                        .warn(format!("a [[source]] of {} was passed over: {error}", home::settings::FILE));
                }
                other => other?,
            }
        }
        self.outdated_files()
    }

    /// Reads again the files that were once named to an ingest, where the readers have changed since. Nobody has
    /// asked for them now, so they give no later lines, and one that cannot be opened stops nothing.
    fn outdated_files(&mut self) -> Result<()> {
        let outdated = self.catalog.files.iter().filter(|(_, entry)| entry.readers != self.rereader.readers);
        let files: Vec<_> = outdated
            .map(|(path, entry)| (self.home.root.join(path), entry.terms.clone()))
            .filter(|(path, _)| path.is_file())
            .collect();
        let mut unread = Vec::new();
        for (path, terms) in files {
            match File::open(&path).at("read", &path) {
                Ok(_) => unread.extend(self.unread(vec![path], &terms)),
                Err(error) => self.home.events.warn(format!("{error}; its episodes stay as they were read")),
            }
        }
        unread.iter_mut().for_each(|file| file.only_as_far_as_before = !file.is_unchanged);
        self.read_all(unread, None)
    }

    pub fn place(&mut self, path: &Path, terms: &Terms) -> Result<()> {
        let path = path.canonicalize().map_err(|cause| {
            Error::not_found(format!("cannot read {}: {cause}", path.display()))
                .with_hint("name a log file, or a folder of them")
        })?;
        let mut found = Found::at(path.clone());
        // Where they are all that there is, the user has meant them, and is told why they are refused.
        if found.logs.is_empty() {
            let is_trajectory =
                |other: &mut PathBuf| crate::disk::file_name(other).ends_with(files::TRAJECTORY);
            found.logs = found.others.extract_if(.., is_trajectory).collect();
        }
        if found.logs.is_empty() && found.unlisted.is_empty() {
            self.home.events.warn(format!("there is no .jsonl file in {}", path.display()));
        }
        self.all(found, terms)
    }

    /// What came through a pipe, and has no file to be found in again.
    pub fn stream(&mut self, mut spool: File, terms: &Terms) -> Result<()> {
        let (Survey { refusal, .. }, _) = Survey::of_lines(&spool);
        if let Some(refusal) = refusal.filter(|_| terms.format.is_none()) {
            self.note_skipped(STDIN, vec![(1, refusal)]);
            return Ok(());
        }
        spool.rewind().at("read", Path::new(STDIN))?;
        let entry = FileEntry {
            terms: terms.clone(),
            readers: self.rereader.readers.clone(),
            ..FileEntry::default()
        };
        self.read_all(
            vec![Unread {
                shown: STDIN.to_owned(),
                entry,
                is_unchanged: false,
                only_as_far_as_before: false,
                path: None,
            }],
            Some(spool),
        )
    }

    pub fn finish(mut self) -> Result<Ingested> {
        if self.changed {
            self.catalog.refresh_folders();
            let projects = Projects::of(self.home, &self.home.settings, &self.catalog);
            projects.warning().into_iter().for_each(|warning| self.home.events.warn(warning));
            self.home.store.set_slot(&self.catalog)?;
            self.home.store.commit()?;
        }
        Ok(Ingested { episodes: self.catalog.episodes(), ..self.report })
    }

    fn all(&mut self, found: Found, terms: &Terms) -> Result<()> {
        for path in found.others.iter().map(|path| home::shown_path(&self.home.root, path)) {
            if self.catalog.passed_over.insert(path.clone()) {
                self.report.passed_over.push(path);
                self.changed = true;
            }
        }
        for error in &found.unlisted {
            self.home.events.warn(format!("{error}; the transcripts in it were passed over"));
        }
        let unread = self.unread(found.logs, terms);
        self.read_all(unread, None)
    }

    /// Those of `logs` that are to be read. What is wrong with the others is reported.
    fn unread(&mut self, logs: Vec<PathBuf>, terms: &Terms) -> Vec<Unread> {
        let selector =
            Selector { home: self.home, catalog: &self.catalog, readers: &self.rereader.readers, terms };
        let Selection { unread, settled, refused } = self.pool.install(|| selector.select(logs));
        settled.into_iter().for_each(|(path, lines)| self.note_skipped(&path, lines));
        for Unread { shown, entry, .. } in refused {
            self.note_skipped(&shown, entry.skipped.clone());
            self.catalog.files.insert(shown, entry);
            self.changed = true;
        }
        unread
    }

    fn note_skipped(&mut self, path: &str, lines: Vec<(u64, String)>) {
        self.report.skipped.extend(lines.into_iter().map(|(line, reason)| Skipped {
            path: path.to_owned(),
            line,
            reason,
        }));
    }

    /// Some threads take turns to read a file ahead, while this one stores in the order of the files.
    fn read_all(&mut self, files: Vec<Unread>, mut spool: Option<File>) -> Result<()> {
        let pool = self.pool;
        let keep = self.rereader.readers.keep();
        let total = files.len() as u64;
        let readers = pool.current_num_threads().min(MAX_READERS).min(files.len());
        std::thread::scope(move |scope| {
            let start_reader = |first: usize| {
                let turns = files[first..].iter().step_by(readers);
                let jobs: Vec<_> = turns.map(|file| (file.path.clone(), file.entry.terms.clone())).collect();
                let (sender, receiver) = crossbeam_channel::bounded(BATCHES_AHEAD / readers);
                let spool = spool.take();
                scope.spawn(move || read_in_turn(&jobs, spool, keep, pool, &sender));
                receiver
            };
            let receivers: Vec<_> = (0..readers).map(start_reader).collect();
            for ((Unread { shown, mut entry, is_unchanged, only_as_far_as_before, path }, done), receiver) in
                files.into_iter().zip(1..).zip(receivers.iter().cycle())
            {
                self.changed = true;
                // What supersedes an episode may be anywhere in the rest of the file, so that is taken in as one.
                let mut held = Vec::new();
                while let Read::Batch(batch) =
                    receiver.recv().map_err(|_| Error::invalid(format!("reading {shown} broke off")))?
                {
                    if held.is_empty()
                        && !only_as_far_as_before
                        && !self.rereader.may_supersede(&self.catalog, &batch)
                    {
                        self.take(batch, &shown, &mut entry)?;
                        self.commit_if_due()?;
                    } else {
                        held.extend(batch);
                    }
                }
                if only_as_far_as_before {
                    let last = self.rereader.last_line_read(&self.catalog, &shown, &held)?;
                    held.retain(|(line, _)| *line <= last);
                    entry.stamp = None;
                }
                if !held.is_empty() {
                    self.take_again(held, &shown, &mut entry, is_unchanged)?;
                }
                if entry.skipped.last().is_some_and(|(_, reason)| reason == NOT_A_LOG) {
                    let last = entry.skipped.len() - 1;
                    entry.skipped.drain(SHOWN_LEADING_FAULTS.min(last)..last);
                }
                if entry.skipped.last().is_some_and(|(_, reason)| reason.starts_with(UNREADABLE)) {
                    entry.stamp = None;
                }
                self.note_skipped(&shown, entry.skipped.clone());
                self.catalog.files.extend(path.map(|_| (shown, entry)));
                self.home.events.progress("ingest", done, total);
            }
            Ok(())
        })
    }

    fn commit_if_due(&self) -> Result<()> {
        if self.home.store.is_commit_due() {
            self.home.store.set_slot(&self.catalog)?;
            self.home.store.commit()?;
        }
        Ok(())
    }

    /// Takes lines that an earlier reader may have read.
    fn take_again(
        &mut self,
        lines: Vec<(u64, Parsed)>,
        path: &str,
        entry: &mut FileEntry,
        is_unchanged: bool,
    ) -> Result<()> {
        let reading = Reading { path, terms: &entry.terms, is_unchanged, lines: &lines };
        self.report.superseded += self.rereader.supersede(&mut self.catalog, &reading)?;
        let mut lines = lines.into_iter();
        while lines.len() > 0 {
            self.take(lines.by_ref().take(BATCH_LINES).collect(), path, entry)?;
        }
        self.commit_if_due()
    }

    fn take(&mut self, batch: Vec<(u64, Parsed)>, shown: &str, entry: &mut FileEntry) -> Result<()> {
        let store = &self.home.store;
        let mut sightings: Vec<(Vec<Id>, Vec<u64>)> = Vec::new();
        let mut added = Vec::new();
        for (line, parsed) in batch {
            match parsed {
                Parsed::Skipped(reason) => entry.skipped.push((line, reason)),
                Parsed::Silent { .. } => {}
                Parsed::Opening(place) => match entry.terms.limit() {
                    Some(limit) => {
                        _ = self.catalog.folders.insert(place.folder, limit.project(&self.home.root))
                    }
                    None => self.catalog.note_opening(&place),
                },
                Parsed::UnknownType(name) => *self.report.unknown_types.entry(name).or_default() += 1,
                Parsed::Episode { time, .. } if time > self.horizon => {
                    entry.skipped.push((
                        line,
                        format!(
                            "its time, {time}, is more than a day ahead of the clock; it is left for later"
                        ),
                    ));
                    entry.stamp = None;
                }
                Parsed::Episode { time, origin, mut record, reader } => {
                    let id = record.id;
                    if origin == Origin::Operator && !self.catalog.formats.contains(reader) {
                        self.catalog.formats.insert(reader.to_owned());
                    }

                    // A purged episode keeps its id, and must not get its body back.
                    if !store.contains(id)? {
                        let turns = &self.rereader.turns;
                        if reread::original_of(store, &record, |id| !turns.is_superseded(id))?.is_some() {
                            continue;
                        }
                        if turns.is_withheld(id) {
                            record.body = None;
                        }
                        store.insert_missing(record)?;
                        added.push((time, Ref::assume(id)));
                        *self.report.origins.entry(origin).or_default() += 1;
                    }
                    match sightings.last_mut() {
                        // What the agent had just done is looked for in the same sighting.
                        Some((seen, lines)) if seen.len() < SIGHTING_EPISODES || origin != Origin::Own => {
                            seen.push(id);
                            lines.push(line);
                        }
                        _ => sightings.push((vec![id], vec![line])),
                    }
                }
            }
        }
        entry.skipped.dedup();
        for (seen, lines) in sightings {
            store.put(
                Sighting {
                    path: shown.to_owned(),
                    lines,
                    terms: entry.terms.clone(),
                    readers: entry.readers.clone(),
                },
                seen,
            )?;
        }
        self.report.added += added.len() as u64;
        self.catalog.add(store, added, &entry.readers)
    }
}

/// Standard input as a file, if `options` name it. It is read to its end before the store is taken, which the
/// program that writes to the pipe may need.
pub(crate) fn spool_stdin(options: &IngestOptions) -> Result<Option<File>> {
    let spool = || {
        let mut spool = tempfile::tempfile()?;
        std::io::copy(&mut std::io::stdin().lock(), &mut spool)?;
        spool.rewind()?;
        Ok(spool)
    };
    options.paths.iter().any(|path| is_stdin(path)).then(spool).transpose().at("read", Path::new(STDIN))
}

fn is_stdin(path: &Path) -> bool {
    path.as_os_str() == "-"
}

/// Reads what `options` name. `spool` is from [`spool_stdin`].
pub(crate) fn ingest_named(
    home: &Home,
    pool: &ThreadPool,
    options: &IngestOptions,
    spool: Option<File>,
) -> Result<Ingested> {
    let terms = Terms { format: options.format, at: options.at, ..Terms::default() };
    // Among many, an unreadable file is skipped. One that is named is what the command is about.
    for path in options.paths.iter().filter(|path| path.is_file()) {
        File::open(path).at("read", path)?;
    }
    let mut intake = Intake::new(home, pool, Keep::under(&home.settings))?;
    if options.paths.is_empty() {
        intake.usual_places(&terms)?;
    }
    options.paths.iter().filter(|path| !is_stdin(path)).try_for_each(|path| intake.place(path, &terms))?;
    spool.map_or(Ok(()), |spool| intake.stream(spool, &terms))?;
    intake.finish()
}
