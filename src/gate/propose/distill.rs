//! Takes in the logs, runs the graph, and proposes what `knowledge.json` lacks.

use std::collections::BTreeMap;

use serde::Serialize;

use super::upgrade::Upgrade;
use crate::distill::runs::feed::{Excluded, Scope};
use crate::distill::runs::run::{Run, Runs};
use crate::distill::runs::runner::{Finished, Runner};
use crate::distill::{Class, DayTally, PatternBrief, tally};
use crate::engine::record::{Id, Item};
use crate::engine::store::Store;
use crate::error::{At, Error, Result};
use crate::gate::access::Access;
use crate::gate::decision::Command;
use crate::gate::knowledge::{self, Plan, Reach};
use crate::gate::proposal::{self, Proposal, Rows};
use crate::gate::queue;
use crate::gate::retracted::Retracted;
use crate::home::Home;
use crate::home::documents::FileVersions;
use crate::home::knowledge_file::RowChange;
use crate::home::knowledge_index::KnowledgeIndex;
use crate::home::layers::Layer;
use crate::model::chat::{ChatUsage, client};
use crate::source::catalog::Catalog;
use crate::source::{Ingested, Keep, ingest};
use crate::time::Day;

const BEST_PATTERNS: usize = 5;

/// Which days a distill newly takes in. Knowledge always covers every day taken in so far.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct DistillOptions {
    /// Only the last so many days, counted back from the latest episode.
    pub days: Option<u32>,
    /// No day before this.
    pub since: Option<Day>,
    /// No day after this.
    pub until: Option<Day>,
    /// Computes the result and keeps nothing.
    pub dry_run: bool,
}

/// What a distill did.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Distilled {
    /// What its ingest found.
    #[serde(flatten)]
    pub ingested: Ingested,
    /// The run. It is not stored after a dry run, or while a chat model has yet to read a part of the history.
    pub run: Id,
    /// The hash of every verdict and pattern, day by day.
    pub root: Id,
    /// Calls to any model.
    pub model_calls: u64,
    /// The cause of each call that failed. Its input was left out, and is tried again next time.
    pub failures: Vec<String>,
    /// What went to the chat model, where one is used.
    pub chat: Option<ChatUsage>,
    /// Episodes by class.
    pub classes: BTreeMap<Class, u64>,
    /// Patterns by category.
    pub patterns: BTreeMap<Class, u64>,
    /// Every day taken in so far.
    pub days: Vec<DayTally>,
    /// For each stage, the inputs that it worked on and did not remember.
    pub work: BTreeMap<String, u64>,
    /// The proposal that would bring `knowledge.json` up to date, unless it already is.
    pub proposals: Vec<Id>,
    /// The proposal to purge the credentials that an earlier release stored, while it waits. It is kept apart so that a
    /// script which approves `proposals` does nothing that cannot be undone.
    pub credential_purge: Option<Id>,
    /// The best of the patterns that it would add.
    pub best: Vec<PatternBrief>,
    /// Patterns not proposed because they were rejected or left out before.
    pub held_back: u64,
    /// What has changed and why, where this is the first run after an upgrade.
    pub upgrade: Option<Upgrade>,
    /// The paths of the requests that wait for a reply. While there are any, nothing is proposed.
    pub requests: Vec<String>,
}

impl Distilled {
    pub(super) fn new(ingested: Ingested, finished: Finished) -> Self {
        let (model_calls, failures) = client::really_made(finished.calls);
        Self {
            ingested,
            run: finished.run.id(),
            root: finished.run.root,
            model_calls,
            failures,
            chat: finished.chat,
            classes: tally::classes(&finished.days),
            patterns: tally::patterns(&finished.days),
            days: finished.days,
            work: finished.work,
            proposals: Vec::new(),
            credential_purge: None,
            best: Vec::new(),
            held_back: 0,
            upgrade: None,
            requests: finished.requests,
        }
    }

    /// Notes the best of what `plan` adds, what it holds back, and any upgrade since the home's `earlier` run.
    pub(super) fn sum_up(&mut self, runner: &Runner, earlier: Option<&Item<Run>>, plan: &Plan) -> Result<()> {
        self.held_back = plan.held_back;
        self.upgrade = Upgrade::since(runner, earlier, plan)?;
        let mut best: Vec<_> = plan.added.iter().collect();
        let today = self.days.last().map_or(Day::default(), |day| day.date);
        best.sort_by(|a, b| b.rank(today).total_cmp(&a.rank(today)));
        self.best = best.iter().take(BEST_PATTERNS).map(|pattern| PatternBrief::of(pattern)).collect();
        Ok(())
    }
}

impl DistillOptions {
    fn admits(&self, day: Day, latest: Day) -> bool {
        let last = self.until.map_or(latest, |until| until.min(latest));
        day <= last
            && self.since.is_none_or(|since| day >= since)
            && self.days.is_none_or(|days| i64::from(last.days_since(day)) < i64::from(days))
    }
}

pub(crate) fn distill(access: &Access, options: &DistillOptions) -> Result<Distilled> {
    if let Some((since, until)) = options.since.zip(options.until).filter(|(since, until)| since > until) {
        return Err(
            Error::invalid(format!("--since {since} is after --until {until}")).with_hint("swap the two")
        );
    }
    let scratch =
        (options.dry_run && !Store::exists(&access.store_folder())).then(tempfile::tempdir).transpose();
    let scratch = scratch.at("create a folder in", &std::env::temp_dir())?;
    let home = access.enter_at(
        &scratch.as_ref().map_or_else(|| access.store_folder(), |folder| folder.path().to_owned()),
    )?;
    if options.dry_run {
        home.store.rehearse();
    }
    let (mut distilled, plan) = access.with_runner(&home, |runner| run_and_plan(runner, options))?;
    if let Some(plan) = plan.filter(|_| !options.dry_run) {
        propose_knowledge(&home, plan.changes, &mut distilled)?;
    }
    Ok(distilled)
}

/// There is no plan while a chat model has yet to read a part of the history.
pub(crate) fn run_and_plan(runner: &Runner, options: &DistillOptions) -> Result<(Distilled, Option<Plan>)> {
    let home = runner.home;
    let store = &runner.home.store;
    // A broken file is reported before any long work, and read again after it.
    KnowledgeIndex::read(home)?;
    let ingested = ingest::ingest(home, runner.pool, Keep::under(&home.settings))?;
    let catalog = store.slot::<Catalog>()?;
    let earlier = Runs::current(store)?;
    let latest = catalog.latest().unwrap_or_default().day();
    let mut scope = Scope {
        days: earlier.iter().flat_map(|run| run.days.iter().copied()).collect(),
        excluded: Retracted::load(store)?.into_current(),
        ..Scope::default()
    };
    scope.days.extend(catalog.days.keys().filter(|day| options.admits(**day, latest)));
    announce_constitution(home, earlier.as_ref().map(|run| run.today()))?;

    let finished = runner.run(&home.settings, &scope, false)?;
    let run = finished.run.clone();
    let is_whole = finished.is_whole;
    let mut distilled = Distilled::new(ingested, finished);
    if !is_whole {
        return Ok((distilled, None));
    }
    crate::home::outside_changes::record_outside_changes(home, || Ok(catalog.latest()))?;

    let plan = knowledge::plan(home, &run, Reach::Everything, &Excluded::new())?;
    distilled.sum_up(runner, earlier.as_ref(), &plan)?;
    Ok((distilled, Some(plan)))
}

/// Queues `changes`, and the purge of any credentials that an earlier release stored, and notes both in `distilled`.
pub(crate) fn propose_knowledge(
    home: &Home,
    changes: Vec<RowChange>,
    distilled: &mut Distilled,
) -> Result<()> {
    let store = &home.store;
    let title = format!("Knowledge: {}", proposal::count_rows(&changes));
    let proposal = Rows::new(&store.slot()?, changes)
        .map(|rows| (Proposal { rows: Some(rows), ..Proposal::default() }, title));
    distilled.proposals.extend(queue::offer(store, Command::Distill, Vec::from_iter(proposal))?);
    distilled.credential_purge = super::credentials::propose_purge(home, &store.slot()?)?;
    Ok(())
}

/// Says from when a changed constitution applies, until a run has gone past that day.
fn announce_constitution(home: &Home, distilled_to: Option<Day>) -> Result<()> {
    let file_versions: FileVersions = home.store.slot()?;
    let files = file_versions.paths.iter().filter(|(path, _)| Layer::of(path) == Some(Layer::Constitution));
    let changed = files.filter_map(|(_, versions)| versions.last()?.after).max();
    if let Some(after) = changed.filter(|after| distilled_to.is_none_or(|day| after.day() >= day)) {
        home.events.notice(format!(
            "the constitution has changed: the new one applies to episodes after {after}, and earlier ones keep their class; \
             `stillhouse reprocess --constitution constitution` would apply it to all time"
        ));
    }
    Ok(())
}
