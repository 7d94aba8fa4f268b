//! From when a line has been in force. Only questions use this; a run goes by the versions of the layers alone.

use std::cell::OnceCell;
use std::collections::HashMap;
use std::ops::Range;
use std::time::UNIX_EPOCH;

use serde::Serialize;

use super::file::RuleFile;
use crate::engine::record::{Id, Item};
use crate::error::Result;
use crate::gate::decided;
use crate::gate::decision::{Command, Decision};
use crate::gate::queue::Queue;
use crate::home::documents::{Document, FileVersions};
use crate::home::{Home, git};
use crate::source::catalog::Catalog;
use crate::text::markdown;
use crate::time::{Day, Time};

/// What a line's date comes from.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum DatedBy {
    /// The decision that brought it in.
    Approval,
    /// The commit in which it first read as it does now.
    Git,
    /// The day in its file's name or front matter. It counts from the end of that day.
    File,
    /// The latest episode that the store held when the line first stood in its file.
    Store,
}

#[derive(Clone, Copy)]
pub(crate) struct Since {
    /// The line was there for the episodes later than this.
    pub time: Time,
    pub by: DatedBy,
}

/// Dates the lines of one file. Git is asked once at most, and only for a line that no decision dates.
pub(crate) struct Dates<'a> {
    home: &'a Home,
    file: &'a RuleFile,
    /// The file's versions up to this one, oldest first.
    versions: Vec<Item<Document>>,
    /// For a file of the user's own: the lines that approvals have written into it, oldest first.
    approved: Vec<(Vec<String>, Option<Since>)>,
    committed: OnceCell<Vec<Option<Time>>>,
}

/// The day in a name such as `keep-it-short-20260709.md`, or else in the front matter.
fn day_of_file(file: &RuleFile) -> Option<Day> {
    let in_name = || {
        let digits = file.path.rsplit_once('.')?.0.rsplit_once('-')?.1;
        format!("{}-{}-{}", digits.get(..4)?, digits.get(4..6)?, digits.get(6..)?).parse().ok()
    };
    let under = |key| markdown::front_matter_value(&file.text, key)?.get(..10)?.parse().ok();
    in_name().or_else(|| ["date", "created"].into_iter().find_map(under))
}

/// Whether logs have been written since `time` and yet hold nothing later: a past that is being fed in after the fact.
fn is_fed_late(home: &Home, time: Time) -> Result<bool> {
    let catalog: Catalog = home.store.slot()?;
    let written = |path: &String| {
        let modified = home.root.join(path).metadata().ok()?.modified().ok()?;
        Some(Time(modified.duration_since(UNIX_EPOCH).ok()?.as_micros() as i64))
    };
    Ok(catalog.latest().is_some_and(|latest| latest <= time)
        && catalog.files.keys().filter_map(written).any(|written| written > time))
}

/// The date of what was approved at `time`, when the store held nothing later than `latest_episode`.
fn of_approval(home: &Home, time: Time, latest_episode: Option<Time>) -> Result<Option<Since>> {
    Ok(if is_fed_late(home, time)? {
        latest_episode.map(|time| Since { time, by: DatedBy::Store })
    } else {
        Some(Since { time, by: DatedBy::Approval })
    })
}

fn spliced_lines(home: &Home, path: &str) -> Result<Vec<(Vec<String>, Option<Since>)>> {
    let store = &home.store;
    let ids: Vec<Id> = store.slot::<Queue>()?.decisions.iter().map(|entry| entry.decision.id()).collect();
    let mut approved = Vec::new();
    // To take a change back is to restore the old line, with whatever date that had.
    for decision in store.get_all::<Decision>(&ids)?.iter().filter(|it| it.listing.command != Command::Revert)
    {
        let file = decision.spliced.iter().find(|file| file.path == path);
        let Some((file, applied)) = file.zip(decision.applied) else { continue };
        let since = of_approval(home, decision.time, file.latest_episode)?;
        let splices = &store.get(applied)?.splices;
        approved.extend(
            splices.iter().filter(|splice| splice.path == path).map(|splice| (splice.after.clone(), since)),
        );
    }
    Ok(approved)
}

impl<'a> Dates<'a> {
    pub fn of(home: &'a Home, file: &'a RuleFile) -> Result<Self> {
        let mut versions = Vec::new();
        if let Some(document) = &file.document {
            let all = home.store.slot::<FileVersions>()?.paths.remove(&file.path).unwrap_or_default();
            let end = all.iter().rposition(|version| version.document == document.to_ref());
            let ids = all.iter().take(end.map_or(0, |end| end + 1)).map(|version| version.document.id());
            versions = home.store.get_all(&Vec::from_iter(ids))?;
        }
        let approved = if file.document.is_none() { spliced_lines(home, &file.path)? } else { Vec::new() };
        Ok(Self { home, file, versions, approved, committed: OnceCell::new() })
    }

    /// The date of the latest of `lines`; `None` where nothing tells.
    pub fn since(&self, lines: Range<usize>) -> Result<Option<Since>> {
        let wording: Vec<&str> = self.file.text.lines().skip(lines.start).take(lines.len()).collect();
        let has_them = |version: &&Item<Document>| {
            wording.iter().all(|wanted| version.text().lines().any(|line| line == *wanted))
        };
        let first = self.versions.iter().find(has_them);
        let stored = first.and_then(|first| first.after).map(|time| Since { time, by: DatedBy::Store });

        let origin = self.file.document.as_ref().and_then(|document| document.lines.get(lines.start));
        if let Some(decision) = origin.and_then(|origin| origin.decision)
            && let Some(decision) = decided::find(self.home, decision)?
        {
            return of_approval(self.home, decision.at, stored.map(|stored| stored.time));
        }
        if let Some((_, since)) = self.approved.iter().rfind(|(written, _)| *written == wording) {
            return Ok(*since);
        }
        let committed = self.committed.get_or_init(|| git::line_dates(&self.home.root.join(&self.file.path)));
        // Git does not end a line at a lone carriage return, and its numbers would then be off.
        let is_aligned = committed.len() >= self.file.text.lines().count();
        let committed = committed
            .get(lines)
            .filter(|_| is_aligned)
            .and_then(|dates| dates.iter().copied().collect::<Option<Vec<_>>>());
        let committed = committed.and_then(|dates| dates.into_iter().max());
        // The name dates the file as it came, and no line that was added to it later.
        let came_with_it = first.is_some_and(|first| first.id() == self.versions[0].id());
        let named = day_of_file(self.file).filter(|_| came_with_it);
        let named = named.map(|day| Since { time: Time(day.start().plus_days(1).0 - 1), by: DatedBy::File });
        // A commit shows only that the line was there by then.
        let known = [committed.map(|time| Since { time, by: DatedBy::Git }), named].into_iter().flatten();
        Ok(known.min_by_key(|since| since.time).or(stored))
    }
}

/// The dates of the lines of a layer file, by their words.
pub(crate) fn by_line(home: &Home, document: Item<Document>) -> Result<HashMap<String, Since>> {
    let file = RuleFile::of_layer(document);
    let dates = Dates::of(home, &file)?;
    let mut dated = HashMap::new();
    for (at, line) in file.text.lines().enumerate() {
        dated.extend(dates.since(at..at + 1)?.map(|since| (line.to_owned(), since)));
    }
    Ok(dated)
}
