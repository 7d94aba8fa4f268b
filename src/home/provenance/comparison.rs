//! Where the layers, the list or the folder itself are not what enough people approved.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use super::change::{Change, DETAILS, STATEMENT, folder_of};
use super::files::{self, FOLDER};
use super::history::{Count, History};
use super::policy::{APPROVERS, Policy};
use super::problem::Problem;
use super::records::{DetailedFile, Place};
use crate::error::{Error, Result};
use crate::home::layers::Layer;
use crate::home::settings;
use crate::text::credentials;
use crate::text::phrasing::counted;

const RIVALS: &str = "two changes each replace the same list of approvers";
const DROP_ONE: &str = "delete the folder of the one that is not yet merged, and run `stillhouse share`";
const NOT_IN_FORCE: &str = "the list is not in force yet; run `stillhouse share`";
const SHARE: &str = "restore it, or run `stillhouse share`";

/// The text of each layer file, by its path.
pub(crate) type Layers = BTreeMap<String, String>;

/// The first line of `now`, counted from 1, that is not as in `then`. Where its end is missing, that is its last.
pub(crate) fn first_difference(then: &str, now: &str) -> usize {
    let same = then.lines().zip(now.lines()).take_while(|(then, now)| then == now).count();
    (same + 1).min(now.lines().count().max(1))
}

/// "1 of the 2 signatures that it needs".
fn shortfall(count: &Count, change: &Change) -> String {
    let spare = change.approving.len() - count.signers.len();
    let others = match spare {
        0 => String::new(),
        _ => format!(", and {} of an unlisted key or of the same person", counted(spare, "more signature")),
    };
    format!("{} of the {} that it needs{others}", count.signers.len(), counted(count.needed, "signature"))
}

impl History {
    /// The faults in the folder itself.
    pub fn problems(&self) -> Vec<Problem> {
        let mut problems = self.faults.clone();
        for change in self.changes.values() {
            let mut report =
                |reason| problems.push(Problem::new(&(folder_of(change.id) + STATEMENT), 1, reason));
            let effects = || change.statement.files.iter();
            let is_overtaken = effects().count() > 0
                && effects().all(|effect| self.followed.contains(&(effect.place(), change.id)));
            if self.is_approved(change.id) {
                let earlier = effects().flat_map(|effect| &effect.follows);
                let settled = change.statement.policy.iter().flat_map(|new| &new.settles);
                for id in BTreeSet::from_iter(earlier.chain(settled)) {
                    if !self.changes.contains_key(id) {
                        report(format!("it rests on the change {}, which was removed", files::name(*id)));
                    }
                }
            } else if change.is_written() && !is_overtaken {
                let count = self.count(change);
                report(match (self.is_foreign(change), count.is_enough()) {
                    (true, _) => "it was made for another home".to_owned(),
                    _ if self.rivals.contains(&change.id) => format!("{RIVALS}; {DROP_ONE}"),
                    (_, true) => "it replaces a list of approvers that is not the one in force".to_owned(),
                    _ => format!("it is noted as approved, and has {}", shortfall(&count, change)),
                });
            }
        }
        problems
    }

    /// The places of those of `layers` that are not as approved, and of the approved files that they lack.
    pub fn unapproved<'a>(&self, layers: &'a Layers) -> Vec<(Place, Option<(&'a str, &'a str)>)> {
        let mut all = BTreeMap::from_iter(self.places().map(|place| (place, None)));
        for (path, text) in layers {
            all.extend(Place::of(path).map(|place| (place, Some((path.as_str(), text.as_str())))));
        }
        all.retain(|place, file| !self.approves(*place, file.map(|(_, text)| files::digest(text))));
        all.into_iter().collect()
    }

    /// The approved texts. One that the folder does not have in full is taken from `layers`.
    pub fn as_approved(&self, layers: &Layers) -> Layers {
        let mut approved = layers.clone();
        for (place, file) in self.unapproved(layers) {
            let Some(path) = file.map(|(path, _)| path).or(self.path(place)) else { continue };
            if self.approves(place, None) {
                approved.remove(path);
            }
            approved
                .extend(self.latest(place).find_map(|change| Some((path.to_owned(), change.text(place)?))));
        }
        approved
    }

    pub fn layer_problems(&self, layers: &Layers) -> Vec<Problem> {
        let problem = |(place, file): (Place, Option<(&str, &str)>)| {
            let digest = file.map(|(_, text)| files::digest(text));
            let gives_it = |change: &&Change| change.gives(place, digest);
            let latest = self.latest(place).filter_map(|change| change.effect(place)?.after);
            let reason = if let Some(change) = self.waiting().into_iter().find(gives_it) {
                self.awaits(change)
            } else if BTreeSet::from_iter(latest.clone()).len() > 1 {
                "two branches each changed it, and nobody has approved the merged text; run `stillhouse share`".to_owned()
            } else if file.is_none() {
                format!("it is gone, and no decision removed it; {SHARE}")
            } else if self.changes.values().filter(gives_it).any(|change| self.is_approved(change.id)) {
                format!("it is an earlier version, which a later decision replaced; {SHARE}")
            } else if latest.count() > 0 {
                format!("from this line on, it is not as approved; {SHARE}")
            } else {
                "no decision approves this file; remove it, or run `stillhouse share`".to_owned()
            };
            let approved = self.latest(place).find_map(|change| change.detailed(place));
            let approved = approved.map(DetailedFile::text).unwrap_or_default();
            let (path, text) = file.unwrap_or((self.path(place).unwrap_or(FOLDER), ""));
            Problem::new(path, first_difference(&approved, text), reason)
        };
        self.unapproved(layers).into_iter().map(problem).collect()
    }

    /// Where the details of an approved file are not its lines. Those are public anyway, so no purge strikes them.
    pub fn misquoted(&self, layers: &Layers) -> Vec<Problem> {
        let problem = |(path, text): (&String, &String)| {
            let change = self.approval_of(path, Some(text))?;
            let place = Place::of(path)?;
            let mut lines = change.detailed(place).into_iter().flat_map(|file| &file.lines);
            let is_whole =
                change.text(place).is_some() || lines.any(|line| line.text.contains(credentials::MASK));
            let reason = format!("it does not have the lines of {path}; restore it");
            (!is_whole).then(|| Problem::new(&(folder_of(change.id) + DETAILS), 1, reason))
        };
        layers.iter().filter_map(problem).collect()
    }

    fn awaits(&self, change: &Change) -> String {
        let (has, id) = (shortfall(&self.count(change), change), change.proposal().short());
        format!("this change has {has}; `stillhouse review {id}` shows it")
    }

    /// Where `stated`, which the home's files say, is not the policy in force. `settings` is the text of those.
    pub fn policy_problems(&self, stated: &Policy, settings: &str) -> Vec<Problem> {
        let in_force = self.policy();
        let gives_it = |change: &&Change| change.policy.as_ref().is_some_and(|new| new.is_same(stated));
        let reason = |what: &str| match self.waiting().into_iter().find(gives_it) {
            Some(change) => self.awaits(change),
            None if !in_force.has_list() => NOT_IN_FORCE.to_owned(),
            None => format!("{what} changed without the highest quorum; {SHARE}"),
        };
        let mut problems = Vec::new();
        if !stated.has_list_of(in_force) {
            let line = first_difference(&in_force.list.join("\n"), &stated.list.join("\n"));
            problems.push(Problem::new(APPROVERS, line, reason("the list")));
        }
        let differing = Layer::ALL.into_iter().find(|it| stated.quorum.of(*it) != in_force.quorum.of(*it));
        if let Some(layer) = differing.filter(|_| stated.has_list() && in_force.has_list()) {
            let line = settings.lines().position(|line| line.trim_start().starts_with(layer.name()));
            let reason = reason(&format!("approvals.{}", layer.name()));
            problems.push(Problem::new(settings::FILE, line.map_or(1, |line| line + 1), reason));
        }
        problems
    }

    pub fn require_one_list(&self) -> Result<()> {
        if self.rivals.is_empty() {
            return Ok(());
        }
        let folders = Vec::from_iter(self.rivals.iter().map(|id| folder_of(*id)));
        Err(Error::invalid(format!("{RIVALS}: {}", folders.join(", "))).with_hint(DROP_ONE))
    }

    /// Whether the home at `root` has a list, in force or not yet.
    pub fn is_guarded(&self, root: &Path) -> bool {
        self.policy().has_list() || root.join(APPROVERS).is_file()
    }

    /// Fails where there is a list, and `layers` are not what it approved. A change to the list may be waiting.
    pub fn require_approved(&self, root: &Path, layers: &Layers) -> Result<()> {
        if !self.is_guarded(root) {
            return Ok(());
        }
        let problem = match self.policy().has_list() {
            true => self.layer_problems(layers).into_iter().next(),
            false => Some(Problem::new(APPROVERS, 1, NOT_IN_FORCE)),
        };
        problem.map_or(Ok(()), |Problem { path, line, reason }| {
            Err(Error::invalid(format!(
                "the layers are not as approved, so none is given out: {path}:{line}: {reason}"
            ))
            .with_hint("`stillhouse check` lists all that is amiss"))
        })
    }
}
