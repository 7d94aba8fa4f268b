//! What if: the history under other settings, other ethics, or without some episodes.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use serde::Serialize;

use super::distill::Distilled;
use crate::disk;
use crate::distill::runs::feed::{Excluded, Scope, Substitute};
use crate::distill::runs::filter::Filter;
use crate::distill::runs::run::{Run, Runs};
use crate::distill::runs::runner::Runner;
use crate::distill::{Class, tally};
use crate::engine::record::{Id, Item};
use crate::error::{Error, Result};
use crate::gate::decision::Command;
use crate::gate::knowledge::{self, Reach};
use crate::gate::proposal::{self, Edit, Proposal, Rows};
use crate::gate::queue;
use crate::gate::retracted::Retracted;
use crate::home::Home;
use crate::home::documents::{Author, Document, FileVersions, LineOrigin};
use crate::home::knowledge_file::{self, KnowledgeFile, RowChange};
use crate::home::knowledge_index;
use crate::home::layers::Layer;
use crate::home::settings::{self, Settings};
use crate::source::catalog::Catalog;
use crate::source::{Keep, ingest};
use crate::text::text_file;

/// The terms under which to run the history again.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct ReprocessOptions {
    /// Other settings, each as `section.key=value`.
    pub set: Vec<String>,
    /// A folder of Markdown files, or one file, to be the constitution for all time.
    pub constitution: Option<PathBuf>,
    /// Filters for episodes to leave out: `id=HEX`, `date=FROM..TO`, `type=NAME`, `text=WORDS` or `FIELD=VALUE`.
    pub without: Vec<String>,
    /// Removes the rows of `knowledge.json` that another tool wrote.
    pub fresh: bool,
}

/// One side of a before-and-after table.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Comparison {
    /// The run; `None` before the first.
    pub run: Option<Id>,
    /// Its episodes by class.
    pub classes: BTreeMap<Class, u64>,
    /// Its patterns by category.
    pub patterns: BTreeMap<Class, u64>,
    /// The rows of `knowledge.json`.
    pub rows: u64,
    /// Those rows by category.
    pub rows_by_category: BTreeMap<String, u64>,
    /// How many of them another tool wrote.
    pub imported_rows: u64,
    /// The lowest, mean and highest importance among the rows that state one.
    pub importance: Option<[f64; 3]>,
}

/// What a reprocess did. Nothing has changed until its proposal is approved.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Reprocessed {
    /// The trial run and its proposal.
    #[serde(flatten)]
    pub distilled: Distilled,
    /// Episodes that the filters newly leave out.
    pub left_out: u64,
    /// The home as it is.
    pub before: Comparison,
    /// The home as it would be.
    pub after: Comparison,
}

impl Comparison {
    fn of(home: &Home, run: Option<&Item<Run>>, file: &KnowledgeFile) -> Result<Self> {
        let days = run.map_or(Ok(Vec::new()), |run| run.tallies(&home.store))?;
        let mut rows_by_category = BTreeMap::new();
        let mut rated = Vec::new();
        for row in file.rows.iter().map(knowledge_file::Row::value) {
            *rows_by_category.entry(knowledge_file::category(&row).to_owned()).or_default() += 1;
            rated.extend(row["importance"].as_f64());
        }
        rated.sort_by(f64::total_cmp);
        let mean = (100.0 * rated.iter().sum::<f64>() / rated.len().max(1) as f64).round() / 100.0;
        Ok(Self {
            run: run.map(Item::id),
            classes: tally::classes(&days),
            patterns: tally::patterns(&days),
            rows: file.rows.len() as u64,
            rows_by_category,
            imported_rows: file.rows.iter().filter(|row| row.version.is_none()).count() as u64,
            importance: rated.first().zip(rated.last()).map(|(lowest, highest)| [*lowest, mean, *highest]),
        })
    }
}

/// Edits that make `source` the constitution for all time, and undo every other file that ever was one.
fn constitution_edits(home: &Home, file_versions: &FileVersions, source: &Path) -> Result<Vec<Edit>> {
    let source = if source.exists() { source.to_owned() } else { home.root.join(source) };
    let nested = source.join(Layer::Constitution.name());
    let files = if source.is_file() {
        vec![source.clone()]
    } else {
        disk::list(if nested.is_dir() { &nested } else { &source })?
    };
    let mut edits = Vec::new();
    for file in files.iter().filter(|file| file.is_file()) {
        let path = format!("{}/{}", Layer::Constitution.name(), disk::file_name(file));
        if let Some(text) = text_file::read(file)?.filter(|_| Layer::of(&path).is_some()) {
            let lines =
                Document::carry_over(file_versions.read(&home.store, &path)?.as_deref(), &text, |_| {
                    LineOrigin::bare(Author::Operator)
                });
            edits.push(Edit::new(file_versions, &path, Some(text), lines));
        }
    }
    if edits.is_empty() {
        return Err(Error::not_found(format!("there is no Markdown file in {}", source.display()))
            .with_hint("name a folder that holds the constitution as *.md"));
    }
    let is_replaced = |path: &&String| {
        Layer::of(path) == Some(Layer::Constitution) && edits.iter().all(|edit| edit.path != **path)
    };
    let removals: Vec<_> = file_versions
        .paths
        .keys()
        .filter(is_replaced)
        .map(|path| Edit::new(file_versions, path, None, Vec::new()))
        .collect();
    Ok(edits.into_iter().chain(removals).map(|edit| Edit { for_all_time: true, ..edit }).collect())
}

/// The episodes that `filters` match and that are not retracted already. Each filter must match something.
fn matching(
    home: &Home,
    catalog: &Catalog,
    retracted: &Retracted,
    filters: &[(&String, Filter)],
) -> Result<Excluded> {
    let mut found = Excluded::new();
    let mut counts = vec![0; filters.len()];
    for day in catalog.days.keys().filter(|_| !filters.is_empty()) {
        for episode in catalog.read_day(&home.store, *day)? {
            for (_, count) in
                filters.iter().zip(&mut counts).filter(|((_, filter), _)| filter.matches(&episode))
            {
                *count += 1;
                if !retracted.contains(*day, episode.id()) {
                    found.entry(*day).or_default().insert(episode.id());
                }
            }
        }
    }
    match filters
        .iter()
        .zip(counts)
        .find(|((_, filter), count)| *count == 0 || *count > 1 && matches!(filter, Filter::Id(_)))
    {
        Some(((source, _), 0)) => Err(Error::not_found(format!("no episode matches `{source}`"))
            .with_hint("`stillhouse show ID` prints an episode's fields")),
        Some(((source, _), count)) => {
            Err(Error::invalid(format!("`{source}` is ambiguous: it begins {count} ids"))
                .with_hint("give more digits"))
        }
        None => Ok(found),
    }
}

pub(crate) fn reprocess(runner: &Runner, terms: &ReprocessOptions) -> Result<Reprocessed> {
    let home = runner.home;
    let store = &runner.home.store;
    let file_versions = store.slot::<FileVersions>()?;

    let mut file = knowledge_index::read_file(home)?;
    let filters: Vec<_> =
        terms.without.iter().map(|source| Ok((source, Filter::parse(source)?))).collect::<Result<_>>()?;
    settings::check_not_overridden(&home.root, &terms.set)?;
    let source =
        settings::assign(&text_file::read(&home.root.join(settings::FILE))?.unwrap_or_default(), &terms.set)?;
    let settings = Settings::with_local(&home.root, &source)?;
    let mut edits = terms
        .constitution
        .as_ref()
        .map_or(Ok(Vec::new()), |folder| constitution_edits(home, &file_versions, folder))?;
    let substitutes = edits
        .iter()
        .filter_map(|edit| Some(Substitute { text: edit.text.clone()?, lines: edit.lines.clone() }));
    let constitution = terms.constitution.as_ref().map(|_| substitutes.collect());
    if settings != home.settings {
        edits.push(Edit::new(&file_versions, settings::FILE, Some(source), Vec::new()));
    }

    let ingested = ingest::ingest(home, runner.pool, Keep::under(&settings))?;
    let catalog: Catalog = store.slot()?;
    let retracted = Retracted::load(store)?;
    let retract = matching(home, &catalog, &retracted, &filters)?;
    let earlier = Runs::current(store)?;
    let before = Comparison::of(home, earlier.as_ref(), &file)?;
    let scope = Scope {
        days: catalog.days.keys().copied().collect(),
        excluded: retracted.and(&retract).into_current(),
        constitution,
    };
    let finished = runner.run(&settings, &scope, true)?;
    let run = finished.run.clone();
    let is_whole = finished.is_whole;
    let mut distilled = Distilled::new(ingested, finished);
    let left_out = retract.values().map(|episodes| episodes.len() as u64).sum();
    if !is_whole {
        return Ok(Reprocessed { distilled, left_out, after: before.clone(), before });
    }

    let plan = knowledge::plan(home, &run, Reach::Everything, &retract)?;
    distilled.sum_up(runner, earlier.as_ref(), &plan)?;
    let mut changes = plan.changes;
    let imported = file.rows.iter().filter(|row| terms.fresh && row.version.is_none());
    changes.extend(imported.map(|row| RowChange {
        key: row.key,
        before: Some(row.json.clone()),
        after: None,
    }));
    file.apply(&changes);
    let title = format!("Reprocess: {}", proposal::count_rows(&changes));
    let proposal =
        Proposal { edits, rows: Rows::new(&file_versions, changes), retract, ..Proposal::default() };
    let proposals = Vec::from_iter((!proposal.is_empty()).then_some((proposal, title)));
    distilled.proposals = queue::offer_with_run(store, Command::Reprocess, proposals, Some(run.to_ref()))?;
    Ok(Reprocessed { distilled, left_out, before, after: Comparison::of(home, Some(&run), &file)? })
}
