//! Approving and rejecting.

use std::collections::{BTreeMap, HashSet};

use super::access::Access;
use super::decision::{Approval, Channel, Command, Decided, Decision, Declined, KNOWLEDGE, Listing};
use super::proposal::{self, Proposal};
use super::purge::{erase, files};
use super::queue::Queue;
use super::{amend, splice, staleness, write};
use crate::distill::runs::feed::Excluded;
use crate::distill::runs::run::Runs;
use crate::engine::record::{Id, Item, Prefix, Ref};
use crate::engine::store::Store;
use crate::error::{Error, ErrorKind, Result};
use crate::home::Home;
use crate::home::documents::{FileVersions, LineOrigin};
use crate::home::knowledge_file::RowChange;
use crate::home::layers::Layer;
use crate::source::catalog::Catalog;
use crate::text::credentials;
use crate::text::phrasing::counted;
use crate::time::Time;

/// The proposal whose id begins with `name`, whatever became of it.
pub(crate) fn named(store: &Store, name: &str) -> Result<Ref<Proposal>> {
    let records = Prefix::parse(name).map_or(Ok(Vec::new()), |prefix| store.with_id_prefix(&prefix))?;
    let proposals = records.iter().filter(|record| record.is::<Proposal>()).map(|record| record.id);
    Prefix::pick(name, "proposal", proposals, "`stillhouse status` lists those that wait").map(Ref::assume)
}

fn pending(store: &Store, queue: &Queue, name: &str) -> Result<Listing> {
    let proposal = named(store, name)?;
    queue.pending.iter().find(|listing| listing.proposal == proposal).cloned().ok_or_else(|| {
        let short = proposal.id().short();
        match queue
            .decisions
            .iter()
            .rfind(|entry| entry.proposal == proposal || entry.applied == Some(proposal))
        {
            Some(entry) => {
                let (outcome, effect) = if entry.applied.is_some() {
                    ("approved", "undo that")
                } else {
                    ("rejected", "reopen it")
                };
                Error::invalid(format!("proposal {short} was already {outcome}")).with_hint(format!(
                    "to {effect}, run `stillhouse revert {}`",
                    entry.decision.id().short()
                ))
            }
            None => Error::new(
                ErrorKind::Stale,
                format!("proposal {short} is stale: a later run has superseded it"),
            )
            .with_hint("`stillhouse review` shows what waits now"),
        }
    })
}

fn record(store: &Store, queue: &mut Queue, decision: Decision) -> Result<Item<Decision>> {
    let mut parents = vec![decision.listing.proposal.id()];
    parents.extend(decision.applied.filter(|applied| *applied != decision.listing.proposal).map(Ref::id));
    parents.extend(queue.decisions.last().map(|entry| entry.decision.id()));
    let decision = store.put(decision, parents)?;
    queue.note_decision(&decision);
    Ok(decision)
}

fn undecided(listing: Listing, reason: Option<String>, channel: Channel) -> Decision {
    let account = ["USER", "LOGNAME", "USERNAME"]
        .into_iter()
        .find_map(|name| std::env::var(name).ok().filter(|who| !who.is_empty()));
    let who = account
        .or_else(|| dirs::home_dir().map(|home| crate::disk::file_name(&home)))
        .unwrap_or_else(|| "unknown".to_owned());
    Decision {
        listing,
        applied: None,
        who,
        time: Time::now(),
        reason: reason.map(|reason| credentials::mask(&reason).into_owned()),
        channel,
        left_out: Vec::new(),
        declined: Vec::new(),
        retracted: Excluded::new(),
        restored: Excluded::new(),
        changes_recipe: false,
        refounded: Vec::new(),
        spliced: Vec::new(),
        purged: false,
    }
}

pub(crate) fn approve(
    access: &Access,
    home: &Home,
    name: &str,
    terms: &Approval,
    channel: Channel,
) -> Result<Decided> {
    let store = &home.store;
    store.check_writable()?;
    let mut queue = home.store.slot::<Queue>()?;
    let mut file_versions = home.store.slot::<FileVersions>()?;
    let listing = pending(store, &queue, name)?;
    let proposal = store.get(listing.proposal)?;
    // Versions are kept of the layers and of every path seen before, but not of a new one in an archive.
    let is_known = |path| file_versions.latest(path).is_some();
    let appeared = proposal.bases().find(|(path, _)| !is_known(path) && home.root.join(path).is_file());
    if let Some(reason) = staleness::of(home, &file_versions, &proposal)
        .or_else(|| appeared.map(|(path, _)| format!("{path} has appeared since the proposal was made")))
    {
        return Err(Error::new(
            ErrorKind::Stale,
            format!("proposal {} is stale: {reason}", proposal.id().short()),
        )
        .with_hint(format!(
            "nothing was written; run `stillhouse {}` again for a fresh one",
            if proposal.rows.is_some() && listing.command == Command::RulesDistill {
                "learn".to_owned()
            } else {
                listing.command.name()
            }
        )));
    }
    let (amended, left_out) = amend::apply_terms(store, &proposal, listing.command, terms)?;
    let applied = amended.map_or(Ok(proposal), |amended| amended.put(store))?;
    if applied.purge {
        files::check_complete(home, &file_versions, &applied)?;
    }
    write::check_possible(home, &applied)?;
    let spliced = splice::files_now(&home.root, &applied.splices, store.slot::<Catalog>()?.latest())?;
    Runs::held(store, listing.run)?.map_or(Ok(()), |trial| Runs::adopt(store, &trial))?;
    let changes_recipe = applied.changes_recipe();
    // What a person took away on purpose is not proposed again at once.
    let declined = if listing.command.takes_away() && !changes_recipe {
        evidence(store, &applied, Side::Removed)?
    } else {
        Vec::new()
    };
    let moves_a_key = |change: &&RowChange| {
        change.key_before() != change.key
            || change.after.is_some() && queue.current_key(change.key) != change.key
    };
    let refounded = applied
        .changes()
        .iter()
        .filter(moves_a_key)
        .map(|change| (change.key_before(), change.key))
        .collect();
    let decision = Decision {
        applied: Some(applied.to_ref()),
        refounded,
        spliced,
        left_out,
        declined,
        retracted: applied.retract.clone(),
        restored: applied.restore.clone(),
        changes_recipe,
        purged: applied.purge,
        ..undecided(listing, terms.reason.clone(), channel)
    };
    let waiting = queue.pending.len() - 1;
    let decision = record(store, &mut queue, decision)?;
    if queue.pending.len() < waiting {
        let withdrawn = counted(waiting - queue.pending.len(), "other proposal");
        home.events.notice(format!(
            "withdrew {withdrawn}, drawn from the history as it was; run the commands again for fresh ones"
        ));
    }

    write::record_documents(home, &mut file_versions, &applied, decision.id())?;
    queue.unfinished = Some(decision.to_ref());
    store.set_slot(&file_versions)?;
    store.set_slot(&queue)?;
    store.commit()?;
    access.finish_approval(home)?;
    let to_clean = if applied.purge { erase::log_lines(home, &applied.purged(store)?)? } else { Vec::new() };
    Ok(Decided { to_clean, ..Decided::of(&store.get(decision.to_ref())?) })
}

pub(crate) fn reject(home: &Home, name: &str, reason: Option<String>, channel: Channel) -> Result<Decided> {
    let store = &home.store;
    let mut queue: Queue = store.slot()?;
    let listing = pending(store, &queue, name)?;
    let proposal = store.get(listing.proposal)?;
    // A stale proposal is rejected to clear it away, which says nothing of its content.
    let on_its_merits =
        !listing.command.is_request() && staleness::of(home, &store.slot()?, &proposal).is_none();
    let declined = if on_its_merits { evidence(store, &proposal, Side::Added)? } else { Vec::new() };
    let decision = record(store, &mut queue, Decision { declined, ..undecided(listing, reason, channel) })?;
    store.set_slot(&queue)?;
    store.commit()?;
    Ok(Decided::of(&decision))
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Side {
    Added,
    Removed,
}

/// The evidence behind the lines and rows that `proposal` adds, or behind those that it removes.
pub(crate) fn evidence(store: &Store, proposal: &Proposal, side: Side) -> Result<Vec<Declined>> {
    let queue: Queue = store.slot()?;
    let mut by_scope: BTreeMap<&str, proposal::Evidence> = BTreeMap::new();
    for edit in &proposal.edits {
        let (Some(layer), base) = (Layer::of(&edit.path), edit.base_document(store)?) else { continue };
        let old: (&str, &[LineOrigin]) = base.as_ref().map_or(("", &[]), |base| (base.text(), &base.lines));
        let new = (edit.text(), edit.lines.as_slice());
        let ((text, origins), (other, _)) = if side == Side::Added { (new, old) } else { (old, new) };
        let other: HashSet<&str> = other.lines().collect();
        let lines =
            text.lines().zip(origins).filter(|(line, _)| !other.contains(line)).map(|(_, origin)| origin);
        by_scope.entry(layer.name()).or_default().extend(queue.evidence_of_lines(store, lines)?);
    }
    for change in proposal.changes() {
        let row = if side == Side::Added { &change.after } else { &change.before };
        by_scope
            .entry(KNOWLEDGE)
            .or_default()
            .extend(row.as_deref().map(|row| (change.key, proposal::support_of_row(row))));
    }
    Ok(by_scope
        .into_iter()
        .filter(|(_, evidence)| !evidence.is_empty())
        .map(|(scope, evidence)| Declined { scope: scope.to_owned(), evidence })
        .collect())
}

/// Every decision, oldest first.
pub(crate) fn history(store: &Store) -> Result<Vec<Decided>> {
    store
        .slot::<Queue>()?
        .decisions
        .iter()
        .map(|entry| Ok(Decided::of(&store.get(entry.decision)?)))
        .collect()
}

/// The decision with this id, unless the store has lost it.
pub(crate) fn find(store: &Store, id: Id) -> Result<Option<Decided>> {
    Ok(store.get_intact(Ref::assume(id))?.as_ref().map(Decided::of))
}
