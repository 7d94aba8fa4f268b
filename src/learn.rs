//! The daily routine in one call: ingest, distill, draft what is due, and say what is being broken.

use std::fs::{File, TryLockError};

use serde::Serialize;

use crate::distill::Pattern;
use crate::distill::embeddings::Embeddings;
use crate::distill::runs::runner::Runner;
use crate::draft::command::{self, Occasion};
use crate::draft::{DraftKind, Drafted, SetAside};
use crate::engine::store::Store;
use crate::error::{At, Error, ErrorKind, Result};
use crate::gate::access::Access;
use crate::gate::propose::distill::{self, DistillOptions, Distilled};
use crate::home::Home;
use crate::home::knowledge_file::{Row, RowChange};
use crate::home::knowledge_index::KnowledgeIndex;
use crate::query::audit::results::AuditedRule;
use crate::query::audit::run::still_corrected;
use crate::query::status::{self, Pending};
use crate::rulebook::asks::Asks;
use crate::rulebook::file::RuleFile;
use crate::rulebook::rule::Rule;
use crate::{disk, export};

const LOCK_FILE: &str = "learn.lock";

/// How to learn.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct LearnOptions {
    /// Fails at once, as [`ErrorKind::Busy`], while another call is learning in the same home. Otherwise it waits its turn.
    pub unless_running: bool,
}

/// What a call of `learn` did.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Learned {
    /// Its distill. `proposals` has the drafts too, best first, and the counts of calls include theirs.
    #[serde(flatten)]
    pub distilled: Distilled,
    /// All that waits for a decision: those proposals in their order, and then any others.
    pub pending: Vec<Pending>,
    /// How many more drafts are ready behind those.
    pub waiting: u64,
    /// The lessons that no draft was made of, such as those that the user's own files say already.
    pub set_aside: Vec<SetAside>,
    /// The rules that the operator has asked for in two or more conversations since they came into force.
    pub still_corrected: Vec<AuditedRule>,
    /// The exports that are behind the layers.
    pub outdated_exports: Vec<String>,
}

/// Held while a call learns; `None` where another has it. The operating system releases it when a process dies.
fn try_lock(access: &Access) -> Result<Option<File>> {
    disk::create_private_folder(&access.store_folder())?;
    let path = access.store_folder().join(LOCK_FILE);
    let file = disk::private_file().write(true).create(true).truncate(false).open(&path).at("open", &path)?;
    match file.try_lock() {
        Ok(()) => Ok(Some(file)),
        Err(TryLockError::WouldBlock) => Ok(None),
        Err(TryLockError::Error(cause)) => Err(cause).at("lock", &path),
    }
}

pub(crate) fn learn(access: &Access, options: &LearnOptions) -> Result<Learned> {
    let lock = try_lock(access)?;
    if lock.is_none() && options.unless_running {
        return Err(
            Error::new(ErrorKind::Busy, "another `learn` is running in this home").with_hint("let it finish")
        );
    }
    access.with_runner(&access.enter()?, learn_with)
}

/// The changes to knowledge that a distill has found, by who is to propose them.
#[derive(Default)]
struct Changes {
    /// What the drafts of rules take as made. Each draft brings the rows that it cites.
    for_rules: Vec<RowChange>,
    /// A standing instruction is not among these, since the decision on its rule is the only one that it needs.
    for_knowledge: Vec<RowChange>,
}

fn divide(store: &Store, changes: Vec<RowChange>) -> Result<Changes> {
    let mut divided = Changes::default();
    for change in changes {
        let version = change.after.as_deref().and_then(|row| Row::parse(row).version);
        // A row that gets another key is tied to its rule only by the decision on that.
        let keeps_key = change.key_before() == change.key;
        let pattern =
            version.filter(|_| keeps_key).map_or(Ok(None), |version| Pattern::find(store, version))?;
        if change.after.is_none()
            || pattern.as_ref().is_some_and(|it| it.instruction.is_some() || it.is_correction())
        {
            divided.for_rules.push(change.clone());
        }
        if pattern.is_none_or(|pattern| pattern.instruction.is_none()) {
            divided.for_knowledge.push(change);
        }
    }
    Ok(divided)
}

/// Whether any approved row is not one of the operator's instructions, which belong in the rules alone.
fn knows_more_than_instructions(home: &Home) -> Result<bool> {
    for place in KnowledgeIndex::read(home)?.places {
        let pattern = place.version.map_or(Ok(None), |version| Pattern::find(&home.store, version))?;
        if pattern.is_none_or(|pattern| pattern.instruction.is_none()) {
            return Ok(true);
        }
    }
    Ok(false)
}

impl Learned {
    fn add(&mut self, drafted: Drafted) {
        let all = &mut self.distilled;
        all.proposals.extend(drafted.proposals);
        all.model_calls += drafted.model_calls;
        all.failures.extend(drafted.failures);
        all.requests.extend(drafted.requests);
        all.chat = all.chat.into_iter().chain(drafted.chat).reduce(|sum, more| sum.plus(more));
        self.waiting += drafted.waiting;
        self.set_aside.extend(drafted.set_aside);
    }
}

fn learn_with(runner: &Runner) -> Result<Learned> {
    let home = runner.home;
    let embeddings = Embeddings::new(home)?;
    let (distilled, plan) =
        embeddings.warming_up(|| distill::run_and_plan(runner, &DistillOptions::default()))?;
    let mut learned = Learned {
        distilled,
        pending: Vec::new(),
        waiting: 0,
        set_aside: Vec::new(),
        still_corrected: Vec::new(),
        outdated_exports: export::refresh::outdated(home)?,
    };
    if let Some(plan) = plan {
        runner
            .pool
            .install(|| propose(home, &embeddings, divide(&home.store, plan.changes)?, &mut learned))?;
    }
    learned.pending = status::pending(home)?;
    let proposals = &learned.distilled.proposals;
    learned
        .pending
        .sort_by_key(|pending| proposals.iter().position(|id| *id == pending.id).unwrap_or(usize::MAX));
    Ok(learned)
}

/// What changes the agent's conduct most directly comes first. Knowledge, which changes nothing by itself, comes last.
fn propose(home: &Home, embeddings: &Embeddings, changes: Changes, learned: &mut Learned) -> Result<()> {
    let files = RuleFile::all(home)?;
    let rules: Vec<Rule> = files.iter().flat_map(|file| file.rules.clone()).collect();
    let asks = Asks::find(&home.store, embeddings, &rules)?;

    let occasion = Occasion { unapproved: changes.for_rules, written: asks.written.clone(), dry_run: false };
    // The first mostly waits for git.
    let (corrected, drafted) = rayon::join(
        || still_corrected(home, &files, &asks),
        || command::draft_on(home, embeddings, DraftKind::Rules, occasion),
    );
    learned.still_corrected = corrected?;
    learned.add(drafted?);
    if knows_more_than_instructions(home)? {
        for kind in [DraftKind::Skills, DraftKind::Identity, DraftKind::Amendment] {
            learned.add(command::draft_on(home, embeddings, kind, Occasion::default())?);
        }
    }
    distill::propose_knowledge(home, changes.for_knowledge, &mut learned.distilled)
}
