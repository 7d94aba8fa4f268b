//! Approving and rejecting.

use std::collections::{BTreeMap, HashSet};

use super::access::Access;
use super::decided::Decided;
use super::decision::{self, Approval, Channel, Command, Decision, Declined, KNOWLEDGE, Listing, Rejection};
use super::proposal::{self, Proposal};
use super::purge::{erase, files};
use super::queue::Queue;
use super::shared::waiting::{self, Named};
use super::shared::{publish, signing};
use super::{amend, splice, write};
use crate::distill::runs::feed::Excluded;
use crate::distill::runs::run::Runs;
use crate::engine::record::{Item, Ref};
use crate::engine::store::Store;
use crate::error::{Error, ErrorKind, Result};
use crate::home::Home;
use crate::home::documents::{FileVersions, LineOrigin};
use crate::home::knowledge_file::RowChange;
use crate::home::layers::Layer;
use crate::home::provenance::records::{Note, Outcome};
use crate::source::catalog::Catalog;
use crate::text::credentials;
use crate::text::phrasing::counted;
use crate::time::Time;

/// Why `named` no longer waits.
fn decided_already(home: &Home, queue: &Queue, named: &Named) -> Result<Error> {
    let short = named.id.short();
    let history = home.history()?;
    let own = queue.decision_on(named.proposal.to_ref());
    let shared = history.decisions().filter(|(change, _)| Some(change.id) == named.change);
    let shared = shared.map(|(_, note)| (note.outcome == Outcome::Approved, note.id)).max();
    let edit = history.replacement(named.change.unwrap_or(named.id));
    Ok(match (shared.or(own.map(|entry| (entry.applied.is_some(), entry.decision.id()))), edit) {
        (Some((is_approved, decision)), _) => {
            let (outcome, effect) =
                if is_approved { ("approved", "undo that") } else { ("rejected", "reopen it") };
            Error::invalid(format!("proposal {short} was already {outcome}"))
                .with_hint(format!("to {effect}, run `stillhouse revert {}`", decision.short()))
        }
        (None, Some(edit)) => {
            Error::new(ErrorKind::Stale, format!("proposal {short} is stale: it has been edited"))
                .with_hint(format!("`stillhouse review {}` shows what it says now", edit.id.short()))
        }
        (None, None) => {
            Error::new(ErrorKind::Stale, format!("proposal {short} is stale: a later run has superseded it"))
                .with_hint("`stillhouse review` shows what waits now")
        }
    })
}

fn pending(home: &Home, queue: &Queue, name: &str) -> Result<(Named, Listing)> {
    let named = waiting::named(home, &*home.history()?, name)?;
    match named.listing.clone() {
        Some(listing) => Ok((named, listing)),
        None => Err(decided_already(home, queue, &named)?),
    }
}

/// Fails where `named` does not fit the home, or cannot take `terms`.
fn check_fit(home: &Home, named: &Named, listing: &Listing, terms: &Approval) -> Result<()> {
    let file_versions: FileVersions = home.store.slot()?;
    // Versions are kept of the layers and of every path seen before, but not of a new one in an archive.
    let is_known = |path| file_versions.latest(path).is_some();
    let appeared = named.proposal.bases().find(|(path, _)| !is_known(path) && home.root.join(path).is_file());
    let appeared = appeared.map(|(path, _)| format!("{path} has appeared since the proposal was made"));
    if let Some(reason) = named.stale.clone().or(appeared) {
        let is_learned = named.proposal.rows.is_some() && listing.command == Command::RulesDistill;
        let command = if is_learned { "learn".to_owned() } else { listing.command.name() };
        return Err(Error::new(
            ErrorKind::Stale,
            format!("proposal {} is stale: {reason}", named.id.short()),
        )
        .with_hint(format!("nothing was written; run `stillhouse {command}` again for a fresh one")));
    }
    if listing.command == Command::Share && terms.changes_the_proposal() {
        return Err(Error::invalid("an edit by hand can only be approved as it stands")
            .with_hint("edit the file again, and run `stillhouse share`"));
    }
    Ok(())
}

/// Stores `proposal`, if it was made from the folder.
fn keep(store: &Store, proposal: &Item<Proposal>) -> Result<()> {
    if store.contains(proposal.id())? { Ok(()) } else { Proposal::clone(proposal).put(store).map(drop) }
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
    Decision {
        listing,
        applied: None,
        who: decision::account(),
        time: Time::now(),
        reason: reason.map(|reason| credentials::mask(&reason).into_owned()),
        channel,
        left_out: Vec::new(),
        readmitted: Vec::new(),
        declined: Vec::new(),
        retracted: Excluded::new(),
        restored: Excluded::new(),
        changes_recipe: false,
        refounded: Vec::new(),
        spliced: Vec::new(),
        purged: false,
        shared: None,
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
    let (named, listing) = pending(home, &queue, name)?;
    check_fit(home, &named, &listing, terms)?;
    let (amended, left_out) = amend::apply_terms(store, &named.proposal, listing.command, terms)?;
    let applied = amended.map_or(Ok(named.proposal.clone()), |amended| amended.put(store))?;
    if applied.purge {
        files::check_complete(home, &file_versions, &applied)?;
    }
    write::check_possible(home, &applied)?;
    let spliced = splice::files_now(&home.root, &applied.splices, store.slot::<Catalog>()?.latest())?;
    let shared = signing::approve(home, (&named, &listing), &applied, terms, channel)?;
    if let Some(sharing) = shared.as_ref().filter(|sharing| !sharing.is_enough()) {
        let history = home.history()?;
        let signed = publish::own_note(sharing.change, Outcome::Signed, channel, terms.reason.as_deref());
        let signed = Note { id: sharing.change, amended: applied.id() != named.proposal.id(), ..signed };
        // Text that has to go cannot wait for anyone.
        if !applied.purge {
            publish::note_personal_part(home, &listing);
            return Ok(Decided::shared(&history, &history.changes[&sharing.change], &signed));
        }
        home.events.warn(format!(
            "the purge changes the layers at once, but they count as approved only once proposal {} has its signatures",
            sharing.proposal.short()
        ));
    }
    keep(store, &named.proposal)?;
    Runs::held(store, listing.run)?.map_or(Ok(()), |trial| Runs::adopt(store, &trial))?;
    let changes_recipe = applied.changes_recipe();
    // What a person took away on purpose is not proposed again at once.
    let declined = if listing.command.takes_away() && !changes_recipe && applied.readmit.is_empty() {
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
    // A title that counts rows is to count those that are written.
    let [proposed, written] = [&named.proposal, &applied].map(|it| proposal::count_rows(it.changes()));
    let listing = Listing { title: listing.title.replacen(&proposed, &written, 1), ..listing };
    let decision = Decision {
        applied: Some(applied.to_ref()),
        refounded,
        spliced,
        left_out,
        readmitted: applied.readmit.clone(),
        declined,
        retracted: applied.retract.clone(),
        restored: applied.restore.clone(),
        changes_recipe,
        purged: applied.purge,
        shared,
        ..undecided(listing, terms.reason.clone(), channel)
    };
    let waiting = queue.pending.iter().filter(|other| other.proposal != decision.listing.proposal).count();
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
    Ok(Decided { to_clean, ..Decided::own(&*home.history()?, &store.get(decision.to_ref())?) })
}

pub(crate) fn reject(home: &Home, name: &str, terms: &Rejection, channel: Channel) -> Result<Decided> {
    let store = &home.store;
    let mut queue: Queue = store.slot()?;
    let (named, listing) = pending(home, &queue, name)?;
    // A stale proposal is rejected to clear it away, which says nothing of its content.
    let on_its_merits = !listing.command.is_request() && named.stale.is_none();
    let declined = if on_its_merits { evidence(store, &named.proposal, Side::Added)? } else { Vec::new() };
    let shared = signing::reject(home, &named, terms.key.as_deref())?;
    keep(store, &named.proposal)?;
    if listing.command == Command::Share {
        home.events.notice("the file stays as it was edited; restore it with git");
    }
    let decision = Decision { declined, shared, ..undecided(listing, terms.reason.clone(), channel) };
    let decision = record(store, &mut queue, decision)?;
    store.set_slot(&queue)?;
    store.commit()?;
    signing::conclude(home, &decision)?;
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
