//! What the changes add up to: which list is in force, which changes are approved, and what each file must be.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use super::change::{Change, STATEMENT};
use super::files::{self, CHANGES, Files};
use super::policy::Policy;
use super::problem::Problem;
use super::records::{Note, Outcome, Place};
use super::signature::Verifier;
use crate::engine::record::Id;
use crate::error::Result;

/// A list and its numbers, from the change that set them until the next.
struct Term {
    set_by: Option<Id>,
    policy: Policy,
}

/// The distinct people who have signed a change, and how many it takes.
pub(crate) struct Count {
    pub signers: Vec<String>,
    pub needed: usize,
}

impl Count {
    pub fn is_enough(&self) -> bool {
        self.signers.len() >= self.needed
    }
}

pub(crate) struct History {
    pub files: Files,
    pub changes: BTreeMap<Id, Change>,
    pub(super) faults: Vec<Problem>,
    verifier: Verifier,
    /// Approved changes that each replace the last list, so that none of them is in force.
    pub(super) rivals: Vec<Id>,
    /// The first has no list.
    terms: Vec<Term>,
    /// The term of each change that is not judged by the last.
    settled: BTreeMap<Id, usize>,
    approved: BTreeSet<Id>,
    /// For each file, the approved changes that no other has followed. A merge can leave several.
    latest: BTreeMap<Place, Vec<Id>>,
    /// The changes to each file that an approved one has followed.
    pub(super) followed: BTreeSet<(Place, Id)>,
}

impl History {
    pub fn read(root: &Path) -> Result<Self> {
        Files::read(root).map(|files| Self::of(files, Verifier::default()))
    }

    /// What other `files` add up to. A signature that this one has is not verified again.
    pub fn with(&self, files: Files) -> Self {
        Self::of(files, self.verifier.clone())
    }

    fn of(files: Files, mut verifier: Verifier) -> Self {
        let mut changes = BTreeMap::new();
        let mut faults = Vec::new();
        for (path, _) in files.under(CHANGES).filter(|(path, _)| path.ends_with(STATEMENT)) {
            match Change::read(&files, path, &mut verifier, &mut faults) {
                Ok(change) => _ = changes.insert(change.id, change),
                Err(fault) => faults.push(fault),
            }
        }
        let mut history = Self {
            changes,
            faults,
            verifier,
            rivals: Vec::new(),
            files,
            terms: vec![Term { set_by: None, policy: Policy::default() }],
            settled: BTreeMap::new(),
            approved: BTreeSet::new(),
            latest: BTreeMap::new(),
            followed: BTreeSet::new(),
        };
        history.follow_policies();
        history.follow_files();
        history
    }

    /// Each list must be approved under the one before it.
    fn follow_policies(&mut self) {
        loop {
            let is_next = |change: &&Change| {
                let follows = change.statement.policy.as_ref().map(|new| new.follows);
                follows == Some(self.policy_change()) && self.has_passed(change)
            };
            let next = Vec::from_iter(self.changes.values().filter(is_next));
            let [change] = next[..] else {
                self.rivals = next.iter().map(|change| change.id).collect();
                return;
            };
            for id in change.statement.policy.iter().flat_map(|new| &new.settles).chain([&change.id]) {
                self.settled.entry(*id).or_insert(self.terms.len() - 1);
            }
            self.approved.insert(change.id);
            self.terms
                .push(Term { set_by: Some(change.id), policy: change.policy.clone().unwrap_or_default() });
        }
    }

    fn follow_files(&mut self) {
        let passed =
            self.changes.values().filter(|change| change.policy.is_none() && self.has_passed(change));
        self.approved.extend(Vec::from_iter(passed.map(|change| change.id)));
        let effects = self
            .approved
            .iter()
            .flat_map(|id| self.changes[id].statement.files.iter().map(move |effect| (effect.place(), *id)));
        let written = BTreeSet::from_iter(effects);
        let mut open = Vec::from_iter(written.iter().copied());
        while let Some((place, id)) = open.pop() {
            let effect = self.changes.get(&id).and_then(|change| change.effect(place));
            let earlier =
                effect.into_iter().flat_map(|effect| &effect.follows).map(|earlier| (place, *earlier));
            open.extend(earlier.filter(|earlier| self.followed.insert(*earlier)));
        }
        for (place, id) in written.difference(&self.followed) {
            self.latest.entry(*place).or_default().push(*id);
        }
    }

    fn term(&self, change: &Change) -> &Term {
        &self.terms[self.settled.get(&change.id).copied().unwrap_or(self.terms.len() - 1)]
    }

    fn has_passed(&self, change: &Change) -> bool {
        change.is_written() && self.count(change).is_enough()
    }

    /// Whether it was made for another home than the list that judges it.
    pub fn is_foreign(&self, change: &Change) -> bool {
        let term = self.term(change);
        let home = term.set_by.filter(|_| term.policy.has_list()).map(|id| self.changes[&id].statement.home);
        home.is_some_and(|home| home != change.statement.home)
    }

    pub fn count(&self, change: &Change) -> Count {
        let count = Self::count_under(self.policy_for(change), change);
        Count { signers: if self.is_foreign(change) { Vec::new() } else { count.signers }, ..count }
    }

    pub fn count_under(policy: &Policy, change: &Change) -> Count {
        let needed = if policy.has_list() { change.needs(policy.quorum) } else { 0 };
        Count { signers: policy.signers(&change.approving), needed }
    }

    /// Those who signed a rejection of `change`, by the latest list that has any of them.
    pub fn rejecters(&self, change: &Change) -> Vec<String> {
        let mut by_term = self.terms.iter().rev().map(|term| term.policy.signers(&change.rejecting));
        by_term.find(|signers| !signers.is_empty()).unwrap_or_default()
    }

    pub fn policy(&self) -> &Policy {
        &self.terms[self.terms.len() - 1].policy
    }

    /// The policy that judges `change`.
    pub fn policy_for(&self, change: &Change) -> &Policy {
        &self.term(change).policy
    }

    /// How many people a change to these files would need.
    pub fn needed_for(&self, places: impl Iterator<Item = Place>) -> usize {
        let policy = self.policy();
        places.map(|place| policy.quorum.of(place.0)).max().filter(|_| policy.has_list()).unwrap_or(0)
    }

    /// The change that set [`Self::policy`].
    pub fn policy_change(&self) -> Option<Id> {
        self.terms[self.terms.len() - 1].set_by
    }

    /// The home that new statements name; `None` before the first.
    pub fn home(&self) -> Option<Id> {
        let of_policy = self.policy_change().map(|id| self.changes[&id].statement.home);
        of_policy.or_else(|| self.changes.values().map(|change| change.statement.home).min())
    }

    pub fn is_approved(&self, change: Id) -> bool {
        self.approved.contains(&change)
    }

    /// The approvals that a new list has to settle.
    pub fn unsettled(&self) -> Vec<Id> {
        self.approved.iter().copied().filter(|id| !self.settled.contains_key(id)).collect()
    }

    /// The files that any approved change has written.
    pub fn places(&self) -> impl Iterator<Item = Place> {
        self.latest.keys().copied()
    }

    pub fn latest(&self, place: Place) -> impl Iterator<Item = &Change> + Clone {
        self.latest.get(&place).into_iter().flatten().map(|id| &self.changes[id])
    }

    pub fn latest_ids(&self, place: Place) -> Vec<Id> {
        self.latest.get(&place).cloned().unwrap_or_default()
    }

    /// Whether the file at `place` is approved with this digest, or as absent.
    pub fn approves(&self, place: Place, digest: Option<Id>) -> bool {
        let mut approved =
            self.latest(place).map(|change| change.effect(place).and_then(|effect| effect.after));
        approved.next().flatten() == digest && approved.all(|other| other == digest)
    }

    /// The change by which the file at `path` is approved as `text`, or as deleted.
    pub fn approval_of(&self, path: &str, text: Option<&str>) -> Option<&Change> {
        let place = Place::of(path).filter(|place| self.approves(*place, text.map(files::digest)))?;
        self.latest(place).min_by_key(|change| change.note(Outcome::Approved).is_none())
    }

    /// The path that `place` stands for, unless it was struck wherever it stood.
    pub fn path(&self, place: Place) -> Option<&str> {
        let mut paths = self.changes.values().filter_map(|change| change.detailed(place));
        paths.find(|file| Place::of(&file.path) == Some(place)).map(|file| file.path.as_str())
    }

    /// The text with this digest, and a change that gives it to the file at `place`.
    pub fn text(&self, place: Place, digest: Id) -> Option<(&Change, String)> {
        let gives_it = |change: &&Change| change.gives(place, Some(digest));
        self.changes.values().filter(gives_it).find_map(|change| Some((change, change.text(place)?)))
    }

    /// The change that is an edit of the change or proposal `id`.
    pub fn replacement(&self, id: Id) -> Option<&Change> {
        self.changes.values().find(|change| change.statement.replaces.contains(&id))
    }

    pub fn is_waiting(&self, change: &Change) -> bool {
        let is_open = change.note(Outcome::Rejected).is_none() && self.replacement(change.id).is_none();
        is_open && !self.is_approved(change.id) && !self.is_foreign(change)
    }

    /// Oldest first.
    pub fn waiting(&self) -> Vec<&Change> {
        let mut waiting = Vec::from_iter(self.changes.values().filter(|change| self.is_waiting(change)));
        waiting.sort_by_key(|change| change.statement.proposed);
        waiting
    }

    /// Every rejection, and every approval that has its signatures. Two people can each give the last, and it is still one.
    pub fn decisions(&self) -> impl Iterator<Item = (&Change, &Note)> {
        self.changes.values().flat_map(|change| {
            let approval = change.note(Outcome::Approved).filter(|_| self.is_approved(change.id));
            let rejections = change.notes.iter().filter(|note| note.outcome == Outcome::Rejected);
            rejections.chain(approval).map(move |note| (change, note))
        })
    }

    pub fn decision(&self, id: Id) -> Option<(&Change, &Note)> {
        self.decisions().find_map(|(change, listed)| {
            Some((change, change.notes.iter().find(|note| note.id == id && note.outcome == listed.outcome)?))
        })
    }

    /// The hash of all changes and of what was decided on them. It is the same in every clone of one commit.
    pub fn head(&self) -> Id {
        let line = |change: &Change| {
            let notes = change.notes.iter().map(|note| format!(" {}", note.id));
            format!("{}{}\n", change.id, String::from_iter(notes))
        };
        files::hash(&String::from_iter(self.changes.values().map(line)))
    }
}
