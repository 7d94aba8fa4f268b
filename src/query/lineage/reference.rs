//! What a `REF` on the command line names.

use std::collections::BTreeMap;
use std::path::Path;

use crate::distill::Pattern;
use crate::distill::runs::run::Runs;
use crate::engine::record::{Id, Item, Prefix, Record, Ref};
use crate::error::{Error, Result};
use crate::gate::queue::Queue;
use crate::home::documents::{Document, FileVersions};
use crate::home::knowledge_file::{self, KnowledgeFile, Row};
use crate::home::knowledge_index;
use crate::home::layers::Layer;
use crate::home::{self, Home, instruction_files};
use crate::rulebook::file::RuleFile;
use crate::rulebook::rule::Rule;
use crate::source::Episode;
use crate::source::catalog::Catalog;
use crate::source::turns::Turns;
use crate::text::phrasing::counted;
use crate::text::text_file;
use crate::{disk, export};

pub(crate) enum Target {
    Record(Record),
    /// A layer file, or one of its lines, counted from 0.
    Layer(Item<Document>, Option<usize>),
    /// A file of the user's own such as AGENTS.md, or one of its lines, counted from 0.
    Own(RuleFile, Option<usize>),
    /// Rows of `knowledge.json`.
    Rows(Vec<Row>),
}

/// `name` relative to the home. It may be given from the home or from the current folder.
pub(crate) fn home_path(home: &Home, name: &str) -> String {
    let from_home = home.root.join(name);
    // Results name files from the home, so that is what a bare name means where both have it.
    let is_from_here = ["./", "../"].iter().any(|opening| name.starts_with(opening));
    let path = if from_home.exists() && !is_from_here || !Path::new(name).exists() {
        from_home
    } else {
        Path::new(name).to_owned()
    };
    // Only the folder is resolved: a layer file may be a link to somewhere else.
    let folder = std::path::absolute(&path)
        .ok()
        .and_then(|path| path.parent()?.canonicalize().ok())
        .filter(|folder| folder.starts_with(&home.root));
    home::shown_path(
        &home.root,
        &folder.zip(path.file_name()).map_or(path.clone(), |(folder, name)| folder.join(name)),
    )
}

/// The same, but a link to one of the user's own files counts as that file, as CLAUDE.md often is to AGENTS.md.
pub(crate) fn own_path(home: &Home, name: &str) -> String {
    let path = home_path(home, name);
    let target = home.root.join(&path).canonicalize().ok().filter(|_| Layer::of(&path).is_none());
    target
        .filter(|target| target.starts_with(&home.root))
        .map_or(path, |target| home::shown_path(&home.root, &target))
}

/// Says so where `name` is taken from the home, although the current folder has another such file.
pub(crate) fn note_namesake(home: &Home, name: &str) {
    let [here, taken] = [Path::new(name), &home.root.join(home_path(home, name))].map(Path::canonicalize);
    if here.is_ok_and(|here| here.starts_with(&home.root) && taken.is_ok_and(|taken| here != taken)) {
        home.events.notice(format!("{name} is the home's; the one in this folder is ./{name}"));
    }
}

/// The file at `path`, if it is text of the user's that no reader has taken for a log. Outside the home it must be named
/// like an agent's instructions.
fn own_file(home: &Home, path: &str) -> Result<Option<RuleFile>> {
    let file = home.root.join(path);
    let is_inside = file.canonicalize().is_ok_and(|file| file.starts_with(&home.root));
    let is_prose = export::is_markdown(&file) || file.extension().is_some_and(|ending| ending == "txt");
    let is_instructions = instruction_files::FILES.contains(&disk::file_name(&file).as_str());
    if Layer::of(path).is_some()
        || !(file.is_file() && (is_inside && is_prose || is_instructions))
        || home.store.slot::<Catalog>()?.files.contains_key(path)
    {
        return Ok(None);
    }
    Ok(text_file::read(&file)?.map(|text| RuleFile::of_user(&own_path(home, path), &text)))
}

pub(crate) fn resolve(home: &Home, name: &str) -> Result<Target> {
    if let Some(prefix) = Prefix::parse(name) {
        return by_id(home, name, &prefix);
    }
    let (file, line) = match name.rsplit_once(':').map(|(file, line)| (file, line.parse::<usize>())) {
        Some((file, Ok(line))) => (file, Some(line)),
        _ => (name, None),
    };
    let path = home_path(home, file);
    let past_end = |lines: usize| {
        Error::not_found(format!("{path} has no line {}", line.unwrap_or(0)))
            .with_hint(format!("it has {}", counted(lines, "line")))
    };
    if path == knowledge_file::FILE {
        let source = text_file::read(&home.root.join(&path))?.unwrap_or_default();
        let rows = KnowledgeFile::parse(&source)?.rows;
        return Ok(Target::Rows(match line {
            Some(line) => vec![
                row_at(&source, rows, line)
                    .ok_or_else(|| past_end(source.lines().count()).with_hint("name a line within a row"))?,
            ],
            None => rows,
        }));
    }
    if Layer::of(&path).is_none()
        && let Some((document, line)) = super::exported::source_of(home, &path, line)?
    {
        return Ok(Target::Layer(document, line));
    }
    if let Some(own) = own_file(home, &path)? {
        note_namesake(home, file);
        return match line {
            Some(line) if line == 0 || line > own.text.lines().count() => {
                Err(past_end(own.text.lines().count()))
            }
            _ => Ok(Target::Own(own, line.map(|line| line - 1))),
        };
    }
    if let (Some(line), true) = (line, home.root.join(&path).is_file() && Layer::of(&path).is_none()) {
        let episode = crate::source::locate::episode_at(home, &path, line as u64)?
            .map(|id| home.store.find(id))
            .transpose()?
            .flatten();
        return episode.map(Target::Record).ok_or_else(|| {
            Error::not_found(format!("no stored episode starts at {name}"))
                .with_hint("run `stillhouse ingest` if it is new")
        });
    }
    let document = home
        .store
        .slot::<FileVersions>()?
        .read(&home.store, &path)?
        .filter(|_| Layer::of(&path).is_some())
        .ok_or_else(|| {
            Error::not_found(format!("`{name}` is neither an id nor a layer file of this home"))
                .with_hint("give at least four digits of an id, a file such as rules/name.md, or FILE:LINE")
        })?;
    match line {
        Some(line) if line == 0 || line > document.lines.len() => Err(past_end(document.lines.len())),
        _ => Ok(Target::Layer(document, line.map(|line| line - 1))),
    }
}

fn row_at(source: &str, rows: Vec<Row>, line: usize) -> Option<Row> {
    let mut lines_of = knowledge_file::row_lines(source);
    rows.into_iter().find(|row| lines_of(row).contains(&line))
}

/// A record's id, or a pattern's key. A key means the version in the home's latest run, else the newest.
fn by_id(home: &Home, name: &str, prefix: &Prefix) -> Result<Target> {
    let store = &home.store;
    let mut found: BTreeMap<Id, Record> =
        store.with_id_prefix(prefix)?.into_iter().map(|record| (record.id, record)).collect();
    let versions = store.with_tag_prefix(prefix)?.into_iter().filter(Record::is::<Pattern>);
    found.extend(versions.filter_map(|version| Some((*version.tags.first()?, version))));
    // The engine's own records are rarely what a short prefix means.
    let is_meant = |record: &Record| {
        ["episode", "pattern", "proposal", "decision", "run"].contains(&record.kind.as_str())
    };
    if found.values().any(is_meant) {
        found.retain(|_, record| is_meant(record));
    }
    if found.is_empty() {
        if let Some(exported) = export::change::document(store, name)? {
            return store.record(exported.id()).map(Target::Record);
        }
        let rows: Vec<_> = knowledge_index::read_file(home)
            .unwrap_or_default()
            .rows
            .into_iter()
            .filter(|row| prefix.matches(&row.key))
            .collect();
        if rows.len() == 1 {
            return Ok(Target::Rows(rows));
        }
    }
    let id = Prefix::pick(
        name,
        "record",
        found.keys().copied(),
        "`stillhouse episodes`, `review` and knowledge.json show ids",
    )?;
    let record = found.remove(&id).ok_or_else(|| Error::not_found(format!("no record is named {name}")))?;
    if record.id == id {
        return Ok(Target::Record(record));
    }
    let key_now = store.slot::<Queue>()?.current_key(id);
    let current = Runs::current(store)?
        .map(|run| run.table(store))
        .transpose()?
        .and_then(|table| table.get(&key_now).or(table.get(&id)).copied());
    Ok(Target::Record(current.map_or(Ok(record), |version| store.record(version))?))
}

/// What stands today for the episode that an id or a log's `FILE:LINE` names. A reader may have divided it.
fn current_ids(home: &Home, turns: &Turns, name: &str) -> Result<Vec<Id>> {
    match resolve(home, name)? {
        Target::Record(record) if record.is::<Episode>() => Ok(turns.current(record.id)),
        _ => Err(Error::invalid(format!("`{name}` is not an episode"))
            .with_hint("`stillhouse episodes` and `stillhouse search` show episodes' ids")),
    }
}

/// The episode that `name` names, or its first part.
pub(crate) fn episode(home: &Home, name: &str) -> Result<Item<Episode>> {
    home.store.get(Ref::assume(current_ids(home, &Turns::load(&home.store)?, name)?[0]))
}

/// All parts of the episodes that `names` name.
pub(crate) fn episodes(home: &Home, names: &[String]) -> Result<Vec<Item<Episode>>> {
    let turns = Turns::load(&home.store)?;
    let ids: Vec<Vec<Id>> =
        names.iter().map(|name| current_ids(home, &turns, name)).collect::<Result<_>>()?;
    home.store.get_all(&ids.concat())
}

/// The rule in force that `name` names: as `FILE:LINE`, also in an export, or as a file that has only one.
pub(crate) fn rule(home: &Home, name: &str) -> Result<Rule> {
    let no_rule = |cause: &str| {
        Error::invalid(format!("`{name}` {cause}"))
            .with_hint("name a rule as FILE:LINE; `stillhouse audit --full` lists them")
    };
    let (file, line) = match resolve(home, name)? {
        Target::Own(file, line) => (file, line),
        Target::Layer(document, line) => {
            let now = home.store.slot::<FileVersions>()?.read(&home.store, &document.path)?;
            let now = now.filter(|now| now.digest == document.digest);
            (
                RuleFile::of_layer(
                    now.ok_or_else(|| no_rule("was exported from a file that has changed since"))?,
                ),
                line,
            )
        }
        Target::Record(_) | Target::Rows(_) => return Err(no_rule("is not a line of a file with rules")),
    };
    match (line, file.rules.as_slice()) {
        (Some(line), _) => file
            .rule_at(line)
            .cloned()
            .ok_or_else(|| no_rule("is a heading, code, a blank line or a single word")),
        (None, [only]) => Ok(only.clone()),
        (None, all) => Err(no_rule(&format!("has {}", counted(all.len(), "rule")))),
    }
}

/// Whether `name` has the form `FILE:LINE`.
pub(crate) fn names_a_line(name: &str) -> bool {
    name.rsplit_once(':').is_some_and(|(_, line)| line.parse::<usize>().is_ok())
}
