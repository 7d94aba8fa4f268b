//! From an episode, a pattern or a line forward to what rests on it now.

use std::collections::{BTreeSet, HashSet};

use serde::Serialize;

use super::reference::{self, Target};
use crate::distill::runs::run::Runs;
use crate::distill::{Passage, Pattern, PatternBrief};
use crate::engine::record::{Id, Item, Ref};
use crate::engine::store::Store;
use crate::error::{Error, Result};
use crate::gate::queue::Queue;
use crate::home::Home;
use crate::home::documents::{FileVersions, LineOrigin};
use crate::home::knowledge_file::{self, ImportedRow};
use crate::home::knowledge_index;
use crate::query::uptake::{self, Subject, Uptake};
use crate::rulebook::file::RuleFile;
use crate::rulebook::rule::Rule;
use crate::rulebook::since::Dates;
use crate::source::Episode;
use crate::source::turns::Turns;
use crate::text::timestamp;

/// What rests on an episode, a pattern or a line.
#[derive(Clone, Debug, Default, Serialize)]
#[non_exhaustive]
pub struct Impact {
    /// Keys of the patterns in the home's run or in `knowledge.json`.
    pub patterns: Vec<Id>,
    /// Those of them that Stillhouse made, in brief.
    pub details: Vec<PatternBrief>,
    /// Keys of the candidates, which lack support so far.
    pub candidates: Vec<Id>,
    /// The files that hold any of it.
    pub files: Vec<String>,
    /// The lines of the layers.
    pub lines: Vec<LayerLine>,
    /// For a file or a line: how often the agent's own text has carried each line.
    pub uptake: Vec<LineUptake>,
}

/// A line, and how often the agent's own text has carried it.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct LineUptake {
    /// Its file.
    pub path: String,
    /// Counted from 1.
    pub line: usize,
    /// What it says, without marks.
    pub text: String,
    /// The counts.
    #[serde(flatten)]
    pub uptake: Uptake,
}

/// A line of a layer that rests on something.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct LayerLine {
    /// Its file.
    pub path: String,
    /// Counted from 1.
    pub line: usize,
    /// What it says.
    pub text: String,
    /// The keys of the patterns that it cites.
    pub patterns: Vec<Id>,
}

/// Every version, in any run, of the lessons that have or had one of `keys`.
fn versions_under(store: &Store, queue: &Queue, keys: impl Iterator<Item = Id>) -> Result<HashSet<Id>> {
    let mut versions = HashSet::new();
    for now in keys.map(|key| queue.current_key(key)) {
        for key in queue.former_keys(now).chain([now]) {
            versions.extend(store.tagged_ids(key)?);
        }
    }
    Ok(versions)
}

/// Whether another tool's row names the episode's second as a source.
fn names(row: &serde_json::Value, episode: &Episode) -> bool {
    let sources = row["provenance"]["source_episode_ids"].as_array().into_iter().flatten();
    sources.filter_map(|name| timestamp::parse(name).ok()).any(|time| time.is_same_second(episode.time()))
}

/// The copies of rows that the layers cite and that name `episode`. The rows themselves may have changed since.
fn cited_rows_naming(store: &Store, episode: &Episode) -> Result<Vec<Id>> {
    let mut found = Vec::new();
    for document in store.slot::<FileVersions>()?.layers(store)? {
        for cited in document.lines.iter().flat_map(|line| &line.patterns) {
            if let Some(record) = store.find(*cited)?.filter(|record| record.is::<ImportedRow>()) {
                let row = serde_json::from_str(&record.decode::<ImportedRow>()?.json).unwrap_or_default();
                found.extend(names(&row, episode).then_some(*cited));
            }
        }
    }
    Ok(found)
}

fn uptake_of(home: &Home, file: &RuleFile, line: Option<usize>) -> Result<Vec<LineUptake>> {
    let dates = Dates::of(home, file)?;
    let asked = file.rules.iter().filter(|rule| line.is_none_or(|line| rule.extent.contains(&line)));
    let mut subjects = Vec::new();
    for rule in asked.clone() {
        let since = dates.since(rule.lines.clone())?.map(|since| since.time);
        subjects.push(Subject { lines: vec![&rule.text], since });
    }
    let shown = |(rule, uptake): (&Rule, _)| LineUptake {
        path: rule.path.clone(),
        line: rule.lines.start + 1,
        text: rule.text.clone(),
        uptake,
    };
    Ok(asked.zip(uptake::measure(&home.store, &subjects)?.unwrap_or_default()).map(shown).collect())
}

pub(crate) fn impact(home: &Home, name: &str) -> Result<Impact> {
    let uptake = match reference::resolve(home, name)? {
        Target::Layer(document, line) => uptake_of(home, &RuleFile::of_layer(document), line)?,
        Target::Own(file, line) => uptake_of(home, &file, line)?,
        Target::Record(_) | Target::Rows(_) => Vec::new(),
    };
    Ok(Impact { uptake, ..by_links(home, name)? })
}

/// Without the uptake, for which every episode has to be read.
pub(crate) fn by_links(home: &Home, name: &str) -> Result<Impact> {
    let store = &home.store;
    let rows = knowledge_index::read_file(home)?.rows;
    let queue: Queue = store.slot()?;
    let mut reached = HashSet::new();
    let mut imported = Vec::new();
    let mut start_line = None;
    let mut named_turns = Vec::new();
    match reference::resolve(home, name)? {
        Target::Record(record) if record.is::<Episode>() => {
            let ids = Turns::load(store)?.all_ids(record.id);
            reached = Pattern::versions_resting_on(store, ids.clone())?;
            // A rule that the operator added cites the turns themselves.
            named_turns = ids;
            let episode = store.get_intact::<Episode>(Ref::assume(record.id))?;
            if let Some(episode) = &episode {
                reached.extend(cited_rows_naming(store, episode)?);
            }
            imported.extend(rows.iter().filter(|row| {
                row.version.is_none() && episode.as_ref().is_some_and(|episode| names(&row.value(), episode))
            }));
        }
        Target::Record(record) if record.is::<Passage>() => {
            reached = Pattern::versions_from(store, vec![record.id])?
        }
        Target::Record(record) if record.is::<Pattern>() => {
            reached = versions_under(store, &queue, record.tags.iter().copied())?
        }
        Target::Record(record) => {
            return Err(Error::invalid(format!("`{name}` is a {}", record.kind))
                .with_hint("name an episode, a pattern, or a layer file or line"));
        }
        Target::Rows(named) => {
            imported.extend(
                rows.iter()
                    .filter(|row| row.version.is_none() && named.iter().any(|named| named.key == row.key)),
            );
            reached = versions_under(store, &queue, named.iter().map(|row| row.key))?;
        }
        Target::Layer(document, line) => start_line = Some((document, line)),
        Target::Own(..) => {}
    }

    let mut impact = Impact::default();
    let in_run = Runs::current(store)?
        .map(|run| run.table(store))
        .transpose()?
        .into_iter()
        .flat_map(|table| table.into_values());
    let mut seen = BTreeSet::new();
    for version in
        in_run.chain(rows.iter().filter_map(|row| row.version)).filter(|version| reached.contains(version))
    {
        match store.get_intact::<Pattern>(Ref::assume(version))?.filter(|pattern| seen.insert(pattern.key)) {
            Some(pattern) if pattern.established.is_some() => impact.details.push(PatternBrief::of(&pattern)),
            Some(candidate) => impact.candidates.push(candidate.key),
            None => {}
        }
    }
    impact.patterns =
        impact.details.iter().map(|pattern| pattern.id).chain(imported.iter().map(|row| row.key)).collect();
    if !imported.is_empty()
        || rows.iter().any(|row| row.version.is_some_and(|version| reached.contains(&version)))
    {
        impact.files.push(knowledge_file::FILE.to_owned());
    }
    for row in imported {
        reached.insert(Item::seal(ImportedRow::of(&row.value()), Vec::new())?.0.id());
    }

    reached.extend(named_turns);

    let is_drawn_from_start = |origin: &LineOrigin| -> Result<bool> {
        let Some((start, line)) = &start_line else { return Ok(false) };
        for (document, cited) in &origin.via {
            let document = store.get(*document)?;
            let cited = document.text().lines().nth(*cited as usize);
            // By its words, since the file may have been renamed.
            let is_cited = |(at, text)| line.is_none_or(|line| line == at) && Some(text) == cited;
            if line.is_none() && document.path == start.path || start.text().lines().enumerate().any(is_cited)
            {
                return Ok(true);
            }
        }
        Ok(false)
    };
    for document in store.slot::<FileVersions>()?.layers(store)? {
        for (at, (text, origin)) in document.text().lines().zip(&document.lines).enumerate() {
            if origin.patterns.iter().any(|version| reached.contains(version)) || is_drawn_from_start(origin)?
            {
                let patterns = queue.keys_of_lines(store, [origin])?;
                impact.lines.push(LayerLine {
                    path: document.path.clone(),
                    line: at + 1,
                    text: text.to_owned(),
                    patterns,
                });
                impact.files.push(document.path.clone());
            }
        }
    }
    impact.files.dedup();
    Ok(impact)
}
