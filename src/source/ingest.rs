//! Takes log files into the store.

use std::fs::File;
use std::path::{Path, PathBuf};

use rayon::prelude::*;
use serde::Serialize;

use super::Episode;
use super::catalog::{self, Catalog, FileEntry, Sighting};
use super::json::{self, Fault};
use super::scan::{Piece, Scanner};
use crate::disk;
use crate::error::{At, Error, Result};
use crate::home::{self, Home};
use crate::record::{Item, Record};
use crate::time::{Day, Time};

/// Episodes parsed together, and located by one sighting.
const BATCH_EPISODES: usize = 512;
const BATCH_BYTES: usize = 8 << 20;
/// A file with this many faults and no episode is not a log.
const MAX_LEADING_FAULTS: usize = 10_000;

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
    /// Lines that were not taken in. They are listed each time, until they are corrected.
    pub skipped: Vec<Skipped>,
    /// Files beside the logs that hold no episodes. Each is listed once.
    pub passed_over: Vec<String>,
}

/// What one piece of a file turned out to be.
pub(crate) enum Parsed {
    Episode(Item<Episode>, Record),
    Skipped(String),
    StillBeingWritten,
}

pub(crate) fn parse(piece: &Piece) -> Parsed {
    let value = match piece.bytes.as_deref().map(json::parse) {
        Ok(Ok(value)) => value,
        Ok(Err(Fault::Unfinished)) if piece.at_open_end => return Parsed::StillBeingWritten,
        Ok(Err(Fault::Unfinished)) => {
            return Parsed::Skipped("not valid JSON: it ends before its object does".to_owned());
        }
        Ok(Err(Fault::Broken(reason))) => return Parsed::Skipped(reason),
        Err(reason) => return Parsed::Skipped(reason.clone()),
    };
    match Episode::new(value)
        .and_then(|episode| Item::seal(episode, Vec::new()).map_err(|error| error.to_string()))
    {
        Ok((episode, record)) => Parsed::Episode(episode, record),
        Err(reason) => Parsed::Skipped(reason),
    }
}

fn without_compression(name: &str) -> &str {
    name.strip_suffix(".gz").or_else(|| name.strip_suffix(".zst")).unwrap_or(name)
}

fn is_daily_log(path: &Path) -> bool {
    let name = disk::file_name(path).to_ascii_lowercase();
    without_compression(&name).strip_suffix(".jsonl").is_some_and(|date| date.parse::<Day>().is_ok())
        && path.is_file()
}

#[derive(Default)]
struct Found {
    logs: Vec<PathBuf>,
    others: Vec<PathBuf>,
}

impl Found {
    fn daily_logs(&mut self, folder: &Path) -> Result<()> {
        for path in disk::list(folder)?.into_iter().filter(|path| !disk::file_name(path).starts_with('.')) {
            if is_daily_log(&path) { self.logs.push(path) } else { self.others.push(path) }
        }
        Ok(())
    }

    /// A folder that has daily logs gives only those; any other gives its JSONL files, at any depth.
    fn folder(&mut self, folder: &Path) -> Result<()> {
        let paths = disk::list(folder)?;
        if paths.iter().any(|path| is_daily_log(path)) {
            return self.daily_logs(folder);
        }
        for path in paths {
            let name = disk::file_name(&path);
            if path.is_dir() && !path.is_symlink() && !name.starts_with('.') {
                self.folder(&path)?;
            } else if path.is_file() && without_compression(&name).ends_with(".jsonl") {
                self.logs.push(path);
            }
        }
        Ok(())
    }
}

/// Reads `paths`, or the home's daily logs where there are none. Call it inside the thread pool.
pub(crate) fn ingest(home: &Home, paths: &[PathBuf]) -> Result<Ingested> {
    let mut found = Found::default();
    if paths.is_empty() {
        found.daily_logs(&home.root.join(home::LOGS))?;
    }
    for path in paths {
        let path = path.canonicalize().map_err(|cause| {
            Error::not_found(format!("cannot read {}: {cause}", path.display()))
                .with_hint("name a log file, or a folder of them")
        })?;
        if path.is_dir() { found.folder(&path)? } else { found.logs.push(path) }
    }

    let mut reading = Reading {
        home,
        catalog: home.store.slot()?,
        report: Ingested::default(),
        horizon: Time::now().plus_days(1),
        changed: false,
    };
    for path in found.others.iter().map(|path| home::shown_path(&home.root, path)) {
        if reading.catalog.passed_over.insert(path.clone()) {
            reading.report.passed_over.push(path);
            reading.changed = true;
        }
    }
    for (done, path) in found.logs.iter().enumerate() {
        reading.file(path)?;
        home.events.progress("ingest", done as u64 + 1, found.logs.len() as u64);
    }
    if reading.changed {
        home.store.set_slot(&reading.catalog)?;
        home.store.commit()?;
    }
    Ok(Ingested { episodes: reading.catalog.episodes(), ..reading.report })
}

struct Reading<'a> {
    home: &'a Home,
    catalog: Catalog,
    report: Ingested,
    /// A later episode would become "now" and age all knowledge.
    horizon: Time,
    changed: bool,
}

impl Reading<'_> {
    fn file(&mut self, path: &Path) -> Result<()> {
        let shown = home::shown_path(&self.home.root, path);
        // Taken before reading, so that whatever is appended meanwhile is read next time.
        let metadata = std::fs::metadata(path).at("read", path)?;
        let stamp = Some(catalog::stamp(&metadata)).filter(|_| metadata.is_file());
        let entry =
            match self.catalog.files.get(&shown).filter(|entry| stamp.is_some() && entry.stamp == stamp) {
                Some(unchanged) => unchanged.clone(),
                None => {
                    let mut entry = FileEntry {
                        stamp,
                        read_once: !self.catalog.files.contains_key(&shown),
                        skipped: Vec::new(),
                    };
                    match Scanner::new(File::open(path).at("read", path)?, metadata.len()) {
                        Ok(scanner) => self.scan(scanner, &shown, &mut entry)?,
                        Err(cause) => entry.skipped.push((1, format!("the file cannot be read: {cause}"))),
                    }
                    self.catalog.files.insert(shown.clone(), entry.clone());
                    self.changed = true;
                    entry
                }
            };
        self.report.skipped.extend(entry.skipped.into_iter().map(|(line, reason)| Skipped {
            path: shown.clone(),
            line,
            reason,
        }));
        Ok(())
    }

    fn scan(&mut self, mut scanner: Scanner, shown: &str, entry: &mut FileEntry) -> Result<()> {
        let (store, mut has_episodes) = (&self.home.store, false);
        loop {
            let (mut batch, mut bytes) = (Vec::new(), 0);
            while let Some(piece) =
                (batch.len() < BATCH_EPISODES && bytes < BATCH_BYTES).then(|| scanner.next()).flatten()
            {
                bytes += piece.bytes.as_ref().map_or(0, Vec::len);
                batch.push(piece);
            }
            let Some(last_line) = batch.last().map(|piece| piece.line) else { return Ok(()) };
            let (mut seen, mut lines, mut added) = (Vec::new(), Vec::new(), Vec::new());
            for (line, parsed) in batch.par_iter().map(|piece| (piece.line, parse(piece))).collect::<Vec<_>>()
            {
                match parsed {
                    Parsed::StillBeingWritten => {}
                    Parsed::Skipped(reason) => entry.skipped.push((line, reason)),
                    Parsed::Episode(episode, _) if episode.time() > self.horizon => {
                        let reason = format!(
                            "its time, {}, is more than a day ahead of the clock; it is left for later",
                            episode.time()
                        );
                        entry.skipped.push((line, reason));
                        entry.stamp = None;
                    }
                    Parsed::Episode(episode, record) => {
                        // A purged episode keeps its id, and must not get its body back.
                        if !store.contains(record.id)? {
                            store.insert(record)?;
                            added.push((episode.time(), episode.to_ref()));
                        }
                        seen.push(episode.id());
                        lines.push(line);
                    }
                }
            }
            has_episodes |= !seen.is_empty();
            if !seen.is_empty() {
                store.put(Sighting { path: shown.to_owned(), lines }, seen)?;
            }
            self.report.added += added.len() as u64;
            self.catalog.add(store, added)?;
            if store.is_commit_due() {
                store.set_slot(&self.catalog)?;
                store.commit()?;
            }
            if !has_episodes && entry.skipped.len() >= MAX_LEADING_FAULTS {
                entry.skipped.truncate(10);
                entry.skipped.push((
                    last_line,
                    format!("no episode in {MAX_LEADING_FAULTS} lines; the rest of the file was not read"),
                ));
                return Ok(());
            }
        }
    }
}
