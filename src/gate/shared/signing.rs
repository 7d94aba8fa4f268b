//! What a decision adds to the folder.

use std::collections::BTreeSet;
use std::path::Path;
use std::sync::Arc;

use super::publish::{self, Draft, own_note};
use super::waiting::Named;
use crate::engine::record::Item;
use crate::error::{Error, Result};
use crate::gate::decision::{Approval, Channel, Decision, Listing, Sharing};
use crate::gate::proposal::Proposal;
use crate::home::Home;
use crate::home::provenance::change;
use crate::home::provenance::files::{self, FOLDER};
use crate::home::provenance::history::History;
use crate::home::provenance::policy::APPROVERS;
use crate::home::provenance::records::Outcome;
use crate::home::provenance::signature::{self, Signature};
use crate::time::Time;

/// The key that was named, or else the person's usual one.
fn key<'a>(home: &'a Home, named: Option<&'a Path>) -> Option<&'a Path> {
    named.or(home.settings.share.key.as_deref())
}

/// A signature of `message`, and whose it is.
fn sign(history: &History, key: &Path, message: &str) -> Result<(Signature, String)> {
    let signature = signature::sign(key, message)?;
    let person = history.policy().signers(&BTreeSet::from([signature.key.clone()])).pop().ok_or_else(|| {
        Error::invalid(format!("the key {} ({}) is not on the list in force", key.display(), signature.key.0))
            .with_hint(format!(
                "nothing was signed; use a listed key, or add it to {APPROVERS} and have `stillhouse share` propose that"
            ))
    })?;
    Ok((signature, person))
}

/// The folder, begun and with its first list in force where the home is not that far yet.
fn ready(home: &Home, channel: Channel) -> Result<Arc<History>> {
    let history = home.history()?;
    let lacks_list = history.is_guarded(&home.root) && !history.policy().has_list();
    if files::exists(&home.root) && !lacks_list {
        return Ok(history);
    }
    publish::catch_up(home, &history, channel).map(Arc::new)
}

/// Puts `applied` into the folder, with the signature that `terms` give. `None` where the folder has no part in it.
pub(in crate::gate) fn approve(
    home: &Home,
    (named, listing): (&Named, &Listing),
    applied: &Item<Proposal>,
    terms: &Approval,
    channel: Channel,
) -> Result<Option<Sharing>> {
    if named.change.is_none() && applied.layer_edits().next().is_none() {
        if terms.key.is_some() {
            home.events.notice("it changes no layer, so it stays personal and was not signed");
        }
        return Ok(None);
    }
    let had_folder = files::exists(&home.root);
    if !had_folder && terms.key.is_none() && !home.history()?.is_guarded(&home.root) {
        return Ok(None);
    }
    let history = ready(home, channel)?;
    let mut files = history.files.clone();
    let is_edited = applied.id() != named.proposal.id();
    let id = match named.change {
        Some(id) if !is_edited => id,
        earlier => {
            let mut draft = Draft::of_proposal(&history, listing, applied)?;
            if is_edited {
                draft.statement.proposed = Time::now();
                draft.statement.proposal = None;
                draft.statement.replaces = vec![earlier.unwrap_or(named.id)];
            }
            draft.add_to(&mut files)
        }
    };
    let unsigned = history.with(files.clone());
    let count = unsigned.count(&unsigned.changes[&id]);
    if let Some(key) = key(home, terms.key.as_deref()) {
        let (signature, person) = sign(&history, key, &unsigned.changes[&id].message)?;
        if count.signers.contains(&person) {
            home.events.notice(format!("{person} has signed this already, and counts once"));
        } else {
            files.add_signature(id, signature, true);
        }
    } else if !count.is_enough() && !applied.purge {
        let (has, needs, id) = (count.signers.len(), count.needed, named.id.short());
        return Err(Error::invalid(format!(
            "proposal {id} needs signatures of approvers, and has {has} of {needs}"
        ))
        .with_hint(format!(
            "sign it with `stillhouse approve {id} --key FILE`, or pass it on with `stillhouse share {id}`"
        )));
    }
    let mut signed = history.with(files);
    let sharing = Sharing::of(&signed, &signed.changes[&id]);
    if terms.reason.is_some() && !sharing.is_enough() {
        signed.files.add_note(id, &own_note(id, Outcome::Signed, channel, terms.reason.as_deref()));
    }
    home.save_history(signed.files)?;
    if !had_folder {
        home.events.notice(format!(
            "began the folder {FOLDER} to keep the signature; `stillhouse share --dry-run` shows what it makes public"
        ));
    }
    if is_edited && named.change.is_some_and(|earlier| !history.changes[&earlier].approving.is_empty()) {
        home.events.notice("the earlier signatures were for the text before your edit, and no longer count");
    }
    Ok(Some(sharing))
}

/// Signs the rejection of a shared proposal, if there is a key. One that was never shared stays personal.
pub(in crate::gate) fn reject(home: &Home, named: &Named, own_key: Option<&Path>) -> Result<Option<Sharing>> {
    let history = home.history()?;
    let Some(change) = named.change else {
        if own_key.is_some() {
            home.events.notice("it was never shared, so its rejection stays personal and was not signed");
        }
        return Ok(None);
    };
    let mut signers = Vec::new();
    if let Some(key) = key(home, own_key) {
        let (signature, person) = sign(&history, key, &change::rejection(change))?;
        let mut files = history.files.clone();
        files.add_signature(change, signature, false);
        home.save_history(files)?;
        signers.push(person);
    }
    Ok(Some(Sharing { change, proposal: named.id, signers, needed: 0 }))
}

/// Notes `decision` beside its change, unless that still lacks signatures. It is safe to repeat.
pub(in crate::gate) fn conclude(home: &Home, decision: &Item<Decision>) -> Result<()> {
    let Some(sharing) = decision.shared.as_ref().filter(|sharing| sharing.is_enough()) else { return Ok(()) };
    let history = home.history()?;
    if !history.changes.contains_key(&sharing.change) {
        return Ok(());
    }
    let mut files = history.files.clone();
    files.add_note(sharing.change, &Decision::note(decision));
    home.save_history(files)
}
