//! `share`: brings the `provenance` folder up to date, and says what a commit of it would make public.

use std::collections::BTreeSet;
use std::sync::Arc;

use serde::Serialize;

use super::citing::{self, Extent};
use crate::disk;
use crate::engine::record::Id;
use crate::error::{Error, ErrorKind, Result};
use crate::export::{refresh, targets};
use crate::gate::Channel;
use crate::gate::shared::waiting::{self, Named};
use crate::gate::shared::{evidence, publish};
use crate::home::provenance::change::Change;
use crate::home::provenance::files::{self, FOLDER, Files};
use crate::home::provenance::history::History;
use crate::home::provenance::policy::APPROVERS;
use crate::home::{Home, git, knowledge_file, settings};
use crate::text::phrasing::counted;

const IGNORE_FILE: &str = ".gitignore";

/// What to share.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct ShareOptions {
    /// The waiting proposals to pass on. With none, and a list of approvers, all that change a layer.
    pub proposals: Vec<String>,
    /// Whether this person's quotations go into the folder, now and from now on. `None` leaves that as it is set.
    pub quotations: Option<bool>,
    /// Writes nothing.
    pub dry_run: bool,
}

/// What the `provenance` folder holds beyond the last commit.
#[derive(Clone, Debug, Default, Serialize)]
#[non_exhaustive]
pub struct Published {
    /// The files that this call wrote, or that a dry run would.
    pub written: Vec<String>,
    /// The files that it removed.
    pub removed: Vec<String>,
    /// The title of each change that is not committed yet.
    pub changes: Vec<String>,
    /// The names and reasons in the decisions that are not.
    pub remarks: Vec<String>,
    /// The quotations that are not.
    pub quotations: Vec<String>,
    /// All the proposals in the folder that wait for signatures.
    pub proposals: Vec<Id>,
    /// What is left to do by hand.
    pub warnings: Vec<String>,
}

fn own_proposals(
    home: &Home,
    history: &History,
    waiting: Vec<Named>,
    names: &[String],
) -> Result<Vec<Named>> {
    let can_travel = |named: &Named| {
        named.listing.is_some() && !named.proposal.purge && named.proposal.layer_edits().next().is_some()
    };
    if names.is_empty() {
        let is_due =
            |named: &Named| can_travel(named) && named.stale.is_none() && named.proposal.splices.is_empty();
        return Ok(waiting
            .into_iter()
            .filter(|named| history.policy().has_list() && is_due(named))
            .collect());
    }
    let pick = |name: &String| match waiting::named(home, history, name)? {
        Named { stale: Some(reason), .. } => {
            Err(Error::new(ErrorKind::Stale, format!("proposal {name} is stale: {reason}"))
                .with_hint("nothing was written; propose it afresh"))
        }
        named if named.listing.is_some() && named.change.is_some() || can_travel(&named) => Ok(named),
        _ => Err(Error::invalid(format!("proposal {name} is decided, a purge, or changes no layer"))
            .with_hint("nothing was written; knowledge and purges are personal, and need no signature")),
    };
    names.iter().map(pick).collect()
}

/// The folder with this store's decisions, its proposals and the edits by hand.
fn with_changes(home: &Home, names: &[String], channel: Channel) -> Result<History> {
    let mut history = home.history()?;
    if !history.policy().has_list() {
        history = Arc::new(publish::catch_up(home, &history, channel)?);
    }
    let mut files = history.files.clone();
    files.begin();
    let waiting = waiting::all(home, &history)?;
    let fit = waiting.iter().filter(|named| named.stale.is_none()).filter_map(|named| named.change);
    let fit: Vec<&Change> = fit.map(|id| &history.changes[&id]).collect();
    if history.policy().has_list() {
        publish::propose_edits(home, &history, &fit, &mut files)?;
    }
    for named in own_proposals(home, &history, waiting, names)?.iter().filter(|named| named.change.is_none())
    {
        let Some(listing) = &named.listing else { continue };
        publish::note_personal_part(home, listing);
        publish::propose(&history, listing, &named.proposal, &mut files)?;
    }
    Ok(history.with(files))
}

fn new_quotations(now: &Files, before: &Files) -> Vec<String> {
    let quotations = |files| {
        let episodes = evidence::read(files).flat_map(|(_, evidence)| evidence.episodes);
        BTreeSet::from_iter(episodes.filter_map(|cited| cited.quote))
    };
    Vec::from_iter(&quotations(now) - &quotations(before))
}

impl Published {
    /// `committed` is the folder as the last commit has it.
    fn describe(&mut self, history: &History, committed: Files) {
        self.quotations = new_quotations(&history.files, &committed);
        let committed = history.with(committed);
        let remarks = |history: &History| {
            let notes = history.changes.values().flat_map(|change| &change.notes);
            BTreeSet::from_iter(notes.flat_map(|note| note.reason.iter().chain([&note.who]).cloned()))
        };
        self.remarks = Vec::from_iter(&remarks(history) - &remarks(&committed));
        let mut new =
            Vec::from_iter(history.changes.values().filter(|it| !committed.changes.contains_key(&it.id)));
        new.sort_by_key(|change| change.statement.proposed);
        self.changes = new.iter().map(|change| change.details.title.clone()).collect();
        self.proposals = history.waiting().iter().map(|change| change.proposal()).collect();
    }
}

/// The home's `.gitignore` with a line for the knowledge, unless it has one.
fn ignoring_knowledge(home: &Home) -> Result<Option<Vec<u8>>> {
    let path = home.root.join(IGNORE_FILE);
    let old = disk::read_optional(&path)?.unwrap_or_default();
    let text = String::from_utf8_lossy(&old);
    if path.is_symlink()
        || text.lines().any(|line| line.trim().trim_start_matches('/') == knowledge_file::FILE)
    {
        return Ok(None);
    }
    let end = if text.contains("\r\n") { "\r\n" } else { "\n" };
    let gap = if text.is_empty() || text.ends_with('\n') { "" } else { end };
    Ok(Some([&old, format!("{gap}/{}{end}", knowledge_file::FILE).as_bytes()].concat()))
}

fn warnings(home: &Home, history: &History) -> Result<Vec<String>> {
    let mut warnings = Vec::new();
    let knowledge = home.root.join(knowledge_file::FILE);
    if knowledge.is_file() && git::is_tracked(&knowledge) {
        warnings.push(format!(
            "git tracks {0}, which is personal; run `git rm --cached {0}`",
            knowledge_file::FILE
        ));
    }
    if !history.is_guarded(&home.root) && home.settings.approvals.highest() > 1 {
        warnings
            .push(format!("[approvals] counts for nothing until the file {APPROVERS} lists who may sign"));
    }
    let mut outdated = refresh::behind(home)?;
    outdated.retain(|path| home.root.join(path).exists());
    if !outdated.is_empty() {
        warnings.push(format!(
            "behind the layers: {}; run `stillhouse export` before you commit",
            outdated.join(", ")
        ));
    }
    Ok(warnings)
}

pub(crate) fn share(home: &Home, options: &ShareOptions, channel: Channel) -> Result<Published> {
    let quotations = options.quotations.unwrap_or(home.settings.share.quotations);
    let history = with_changes(home, &options.proposals, channel)?;
    let mut files = citing::updated(home, &history, Extent { quotations, support: true })?;
    targets::share(&home.root, &targets::known(&home.store)?, &mut files);
    let history = history.with(files);

    let before = home.history()?;
    let mut published = Published {
        written: history.files.written_since(&before.files).cloned().collect(),
        removed: history.files.removed_since(&before.files).cloned().collect(),
        warnings: warnings(home, &history)?,
        ..Published::default()
    };
    published.describe(&history, Files(git::files_at(&home.root, "HEAD", &[FOLDER]).unwrap_or_default()));
    let ignoring = ignoring_knowledge(home)?;
    published.written.extend(ignoring.as_ref().map(|_| IGNORE_FILE.to_owned()));
    if options.dry_run {
        return Ok(published);
    }
    if quotations != home.settings.share.quotations {
        let mut local = settings::read_local(&home.root)?;
        local.entry("share").or_insert_with(toml_edit::table)["quotations"] = toml_edit::value(quotations);
        settings::write_local(&home.root, &local)?;
    }
    ignoring.map_or(Ok(()), |text| disk::replace_shared(&home.root.join(IGNORE_FILE), &text))?;
    home.save_history(history.files).map(|()| published)
}

/// Makes `decision`, and then brings the evidence in any folder up to date with it.
pub(crate) fn keeping_current<T>(home: &Home, decision: impl FnOnce() -> Result<T>) -> Result<T> {
    let had_folder = files::exists(&home.root);
    let outcome = decision()?;
    let update = || {
        let extent = Extent { quotations: home.settings.share.quotations, support: false };
        let history = home.history()?;
        let mut files = citing::updated(home, &history, extent)?;
        let added = new_quotations(&files, &history.files).len();
        if added > 0 {
            let added = counted(added, "quotation");
            home.events.notice(format!(
                "added {added} to {FOLDER}; `stillhouse share --dry-run` shows them before you commit"
            ));
        }
        if !had_folder {
            targets::share(&home.root, &targets::known(&home.store)?, &mut files);
            let ignoring = ignoring_knowledge(home)?;
            ignoring.map_or(Ok(()), |text| disk::replace_shared(&home.root.join(IGNORE_FILE), &text))?;
        }
        home.save_history(files)
    };
    if files::exists(&home.root)
        && let Err(error) = update()
    {
        home.events.warn(format!("the evidence in {FOLDER} is behind: {error}; run `stillhouse share`"));
    }
    Ok(outcome)
}
