//! What the operator has typed and ticked for a proposal, and not yet decided on.
//!
//! Each is a small file beside the store, so that it can be saved while another process holds that.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::decision::Approval;
use super::leave_out::removal_named;
use super::proposal::{Edit, Proposal};
use super::queue::Queue;
use super::shared::waiting;
use crate::disk;
use crate::engine::record::Id;
use crate::engine::store::Store;
use crate::error::{Error, Result};
use crate::home::layers::Layer;
use crate::home::{Home, UNSENT};
use crate::text::{credentials, revision};

/// The terms of a decision that has not been made.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Unsent {
    pub reason: Option<String>,
    pub rule: Option<String>,
    pub except: BTreeSet<String>,
    pub edits: BTreeMap<String, String>,
    /// Why they were last refused.
    pub refusal: Option<String>,
    /// The proposal that they were made for, until the operator changes them here.
    pub carried_from: Option<Id>,
    /// The proposal that has taken them over.
    pub carried_to: Option<Id>,
}

fn path(root: &Path, proposal: Id) -> PathBuf {
    root.join(UNSENT).join(format!("{proposal}.json"))
}

impl Unsent {
    pub fn approval(&self) -> Approval {
        let Self { reason, rule, except, edits, .. } = self.clone();
        Approval { reason, rule, except: except.into_iter().collect(), edits, key: None }
    }

    pub fn masked(&self) -> Self {
        let mask = |text: &String| credentials::mask(text).into_owned();
        Self {
            reason: self.reason.as_ref().map(mask),
            rule: self.rule.as_ref().map(mask),
            edits: self.edits.iter().map(|(path, text)| (path.clone(), mask(text))).collect(),
            ..self.clone()
        }
    }

    pub fn read(root: &Path, proposal: Id) -> Result<Self> {
        let bytes = disk::read_optional(&path(root, proposal))?;
        Ok(bytes.and_then(|bytes| serde_json::from_slice(&bytes).ok()).unwrap_or_default())
    }

    /// No credential is kept. Empty terms leave no file.
    pub fn write(&self, root: &Path, proposal: Id) -> Result<()> {
        if *self == Self::default() {
            return disk::remove_file(&path(root, proposal));
        }
        disk::create_private_folder(&root.join(UNSENT))?;
        disk::replace(&path(root, proposal), serde_json::json!(self.masked()).to_string().as_bytes())
    }

    /// These terms for another proposal, which has `files` in the place of the first one's.
    fn carried(&self, store: &Store, files: &[(&Edit, &Edit)], heir: &Proposal) -> Result<Self> {
        let keys = heir.changes().iter().map(|change| change.key.to_string());
        let mut carried = Self {
            reason: self.reason.clone(),
            rule: self.rule.clone(),
            except: keys.filter(|key| self.except.contains(key)).collect(),
            ..Self::default()
        };
        for (old, new) in files {
            let is_ticked = |line: &str| {
                let mut places = old.text().lines().zip(1..).filter(|(known, _)| *known == line);
                places.any(|(_, number)| self.except.contains(&format!("{}:{number}", old.path)))
            };
            let lines = new.text().lines().zip(&new.lines).zip(1..);
            let ticked = lines.filter(|((line, origin), _)| origin.decision.is_none() && is_ticked(line));
            carried.except.extend(ticked.map(|(_, number)| format!("{}:{number}", new.path)));
            let base =
                |edit: &Edit| Ok::<_, Error>(edit.base_document(store)?.and_then(|base| base.text.clone()));
            let places = revision::places(&base(old)?.unwrap_or_default(), &base(new)?.unwrap_or_default());
            let kept = self
                .except
                .iter()
                .filter_map(|name| removal_named(name))
                .filter(|(path, _)| *path == old.path);
            let kept = kept.filter_map(|(_, line)| *places.get(line)?);
            carried.except.extend(kept.map(|line| format!("{}:-{}", new.path, line + 1)));
            if let Some(typed) = self.edits.get(&old.path) {
                carried.edits.insert(new.path.clone(), revision::carry(old.text(), typed, new.text()));
            }
        }
        Ok(carried)
    }
}

/// Each file of `old` with the one that `new` has in its place. A new file's name has its title and its day, and both
/// can change, so it is also known by the patterns that it cites.
fn same_files<'a>(
    home: &Home,
    queue: &Queue,
    old: &'a Proposal,
    new: &'a Proposal,
) -> Result<Vec<(&'a Edit, &'a Edit)>> {
    let cited = |edit: &Edit| queue.keys_of_lines::<BTreeSet<Id>>(&home.store, &edit.lines);
    let mut pairs = Vec::new();
    for earlier in &old.edits {
        for later in new.edits.iter().filter(|later| later.text.is_some()) {
            let is_new_too = earlier.base.is_none() && Layer::of(&earlier.path) == Layer::of(&later.path);
            if earlier.path == later.path || is_new_too && !cited(earlier)?.is_disjoint(&cited(later)?) {
                pairs.push((earlier, later));
                break;
            }
        }
    }
    Ok(pairs)
}

/// Hands the terms of each proposal that can no longer be approved to the one that has taken its place.
pub(crate) fn carry_over(home: &Home) -> Result<()> {
    let root = &home.root;
    let mut kept = Vec::new();
    for file in disk::list(&root.join(UNSENT))? {
        if let Some(id) = disk::file_name(&file).strip_suffix(".json").and_then(|id| id.parse().ok()) {
            kept.push((id, Unsent::read(root, id)?));
        }
    }
    kept.retain(|(_, terms)| terms.carried_to.is_none());
    if kept.is_empty() {
        return Ok(());
    }
    let queue: Queue = home.store.slot()?;
    let history = home.history()?;
    let mut fresh = waiting::all(home, &history)?;
    fresh.retain(|named| named.stale.is_none());
    for (id, terms) in kept.into_iter().filter(|(id, _)| fresh.iter().all(|named| named.id != *id)) {
        // A shared one may be on another branch.
        let Ok(old) = waiting::named(home, &history, &id.to_string()) else { continue };
        if queue.decision_on(old.proposal.to_ref()).is_some_and(|entry| entry.applied.is_some()) {
            continue;
        }
        let keys = BTreeSet::from_iter(old.proposal.changes().iter().map(|change| change.key));
        let mut heirs = Vec::new();
        for heir in &fresh {
            let own = Unsent::read(root, heir.id)?;
            let files = same_files(home, &queue, &old.proposal, &heir.proposal)?;
            let rows = heir.proposal.changes().iter().filter(|change| keys.contains(&change.key)).count();
            let is_alike = !files.is_empty() || rows > 0 && old.proposal.layer_edits().next().is_none();
            let takes_all = terms.edits.keys().all(|path| files.iter().any(|(old, _)| old.path == *path));
            if is_alike && takes_all && (own == Unsent::default() || own.carried_from == Some(id)) {
                heirs.push((
                    (files.len(), rows),
                    heir.id,
                    terms.carried(&home.store, &files, &heir.proposal)?,
                ));
            }
        }
        let best = heirs.into_iter().max_by_key(|(likeness, ..)| *likeness);
        if let Some((_, heir, carried)) = best.filter(|(.., carried)| *carried != Unsent::default()) {
            Unsent { carried_from: Some(id), ..carried }.write(root, heir)?;
            Unsent { carried_to: Some(heir), ..terms }.write(root, id)?;
        }
    }
    Ok(())
}
