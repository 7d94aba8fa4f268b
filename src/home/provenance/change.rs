//! One change, as its own folder has it: the statement, its words, its signatures and the notes on it.

use std::collections::BTreeSet;

use serde::de::DeserializeOwned;

use super::files::{self, CHANGES, Files};
use super::policy::{Policy, Quorum};
use super::problem::Problem;
use super::records::{DetailedFile, Details, Effect, FORMAT, Note, Outcome, Place, Statement};
use super::signature::{Key, Signature, Verifier};
use crate::engine::record::Id;
use crate::engine::store::Store;
use crate::home::documents::{Author, LineOrigin};

pub(crate) const STATEMENT: &str = "statement.json";
pub(crate) const DETAILS: &str = "details.json";
const NOTE: &str = "decision-";
const APPROVAL: &str = "signature-";
const REJECTION: &str = "rejection-";

pub(crate) struct Change {
    pub id: Id,
    pub statement: Statement,
    /// The statement, as it is signed.
    pub message: String,
    pub details: Details,
    /// Oldest first.
    pub notes: Vec<Note>,
    pub approving: BTreeSet<Key>,
    pub rejecting: BTreeSet<Key>,
    /// What it would put in force.
    pub policy: Option<Policy>,
}

/// Opens a name that only a statement's hash can answer to. Any statement can claim a plain id.
pub(crate) const HASHED: &str = "sha256:";

pub(crate) fn hashed_name(change: Id) -> String {
    format!("{HASHED}{}", files::name(change))
}

pub(crate) fn folder_of(change: Id) -> String {
    format!("{CHANGES}{}/", files::name(change))
}

fn note_path(change: Id, note: &Note) -> String {
    format!("{}{NOTE}{}.json", folder_of(change), files::name(note.id))
}

/// What is signed to reject a change.
pub(crate) fn rejection(change: Id) -> String {
    format!("rejected {change}\n")
}

fn parse<T: DeserializeOwned>(path: &str, text: &str) -> Result<T, Problem> {
    serde_json::from_str(text)
        .map_err(|cause| Problem::new(path, cause.line().max(1), format!("it cannot be read: {cause}")))
}

impl Files {
    /// Gives the id of the change.
    pub fn add_change(&mut self, statement: &Statement, details: &Details) -> Id {
        let message = files::render(statement);
        let id = files::hash(&message);
        self.begin();
        self.0.entry(folder_of(id) + DETAILS).or_insert_with(|| files::render(details));
        self.0.insert(folder_of(id) + STATEMENT, message);
        id
    }

    pub fn add_note(&mut self, change: Id, note: &Note) {
        self.0.entry(note_path(change, note)).or_insert_with(|| files::render(note));
    }

    /// Puts other words in the place of those that `change` has. A file whose words are the same keeps its bytes.
    pub fn reword(&mut self, change: &Change, details: &Details, notes: &[Note]) {
        if *details != change.details {
            self.0.insert(folder_of(change.id) + DETAILS, files::render(details));
        }
        for note in notes.iter().filter(|note| !change.notes.contains(note)) {
            self.0.insert(note_path(change.id, note), files::render(note));
        }
    }

    pub fn add_signature(&mut self, change: Id, signature: Signature, approves: bool) {
        let kind = if approves { APPROVAL } else { REJECTION };
        let name = files::name(files::hash(&signature.text));
        self.0.insert(format!("{}{kind}{name}.sig", folder_of(change)), signature.text);
    }
}

impl Change {
    /// The change whose statement is the file `path`. A fault in one of its other files is added to `faults`.
    pub(super) fn read(
        all: &Files,
        path: &str,
        verifier: &mut Verifier,
        faults: &mut Vec<Problem>,
    ) -> Result<Self, Problem> {
        let refuse = |reason: &str| Problem::new(path, 1, reason);
        let message = &all.0[path];
        let id = files::hash(message);
        let folder = folder_of(id);
        if path.strip_prefix(&folder) != Some(STATEMENT) {
            return Err(refuse("it was altered: its folder is not named after its hash"));
        }
        if parse::<serde_json::Value>(path, message)?["format"].as_u64() > Some(FORMAT.into()) {
            return Err(refuse("a later release wrote it; upgrade Stillhouse"));
        }
        let statement: Statement = parse(path, message)?;
        let policy = statement.policy.as_ref().map(|new| {
            let list = (!new.approvers.is_empty()).then(|| new.approvers.join("\n") + "\n");
            let policy = Policy::new(list.as_deref(), new.approvals).ok();
            policy
                .filter(|_| new.approvals.is_valid())
                .ok_or_else(|| refuse("its list or numbers are not valid"))
        });
        let mut change = Self {
            id,
            policy: policy.transpose()?,
            statement,
            message: message.clone(),
            details: Details::default(),
            notes: Vec::new(),
            approving: BTreeSet::new(),
            rejecting: BTreeSet::new(),
        };
        if !all.0.contains_key(&format!("{folder}{DETAILS}")) {
            faults.push(Problem::new(&format!("{folder}{DETAILS}"), 1, "it is missing"));
        }
        faults.extend(all.under(&folder).filter_map(|(path, text)| change.take(path, text, verifier).err()));
        change.notes.sort_by_key(|note| note.time);
        Ok(change)
    }

    fn take(&mut self, path: &str, text: &str, verifier: &mut Verifier) -> Result<(), Problem> {
        let mut signer = |message: &str| {
            verifier
                .signer(message, text)
                .ok_or_else(|| Problem::new(path, 1, "it is no valid signature of this change"))
        };
        match path.rsplit('/').next().unwrap_or_default() {
            DETAILS => self.details = parse(path, text)?,
            name if name.starts_with(NOTE) => self.notes.push(parse(path, text)?),
            name if name.starts_with(APPROVAL) => _ = self.approving.insert(signer(&self.message)?),
            name if name.starts_with(REJECTION) => _ = self.rejecting.insert(signer(&rejection(self.id))?),
            _ => {}
        }
        Ok(())
    }

    /// The id under which it waits, in every clone.
    pub fn proposal(&self) -> Id {
        self.statement.proposal.unwrap_or(self.id)
    }

    /// Each file, with the digest that it gives it.
    pub fn outcomes(&self) -> impl Iterator<Item = (Place, Option<Id>)> {
        self.statement.files.iter().map(|effect| (effect.place(), effect.after))
    }

    pub fn gives(&self, place: Place, digest: Option<Id>) -> bool {
        self.effect(place).is_some_and(|effect| effect.after == digest)
    }

    /// Whether `other` would do just the same.
    pub fn has_effects_of(&self, other: &Self) -> bool {
        self.outcomes().eq(other.outcomes()) && self.policy.is_none() && other.policy.is_none()
    }

    pub fn note(&self, outcome: Outcome) -> Option<&Note> {
        self.notes.iter().find(|note| note.outcome == outcome)
    }

    /// Whether somebody says that its files were written.
    pub fn is_written(&self) -> bool {
        self.note(Outcome::Approved).or(self.note(Outcome::Recorded)).is_some()
    }

    pub fn needs(&self, quorum: Quorum) -> usize {
        let of_files = self.statement.files.iter().map(|effect| quorum.of(effect.layer)).max();
        of_files.filter(|_| self.policy.is_none()).unwrap_or(quorum.highest())
    }

    pub fn effect(&self, place: Place) -> Option<&Effect> {
        self.statement.files.iter().find(|effect| effect.place() == place)
    }

    /// The words for `place`. They may have been masked or struck, the path too.
    pub fn detailed(&self, place: Place) -> Option<&DetailedFile> {
        self.details.files.get(self.statement.files.iter().position(|effect| effect.place() == place)?)
    }

    /// The text that it gives the file at `place`, where the details have that in full.
    pub fn text(&self, place: Place) -> Option<String> {
        let text = self.detailed(place)?.text();
        self.gives(place, Some(files::digest(&text))).then_some(text)
    }

    /// An origin for each line of `text`, which it writes at `place`. Links into `store` lead there again.
    pub fn origins(&self, place: Place, text: &str, store: &Store) -> crate::error::Result<Vec<LineOrigin>> {
        let lines = self.detailed(place).map_or(&[][..], |file| &file.lines);
        let origin = |(at, words): (usize, &str)| {
            let Some(line) = lines.get(at) else { return Ok(LineOrigin::bare(Author::Hand)) };
            let mut origin = LineOrigin { decision: line.decision, ..LineOrigin::bare(line.author) };
            for pattern in &line.patterns {
                origin.patterns.extend(store.contains(*pattern)?.then_some(pattern));
            }
            let is_ours = !line.patterns.is_empty() && origin.patterns == line.patterns;
            origin.shared.extend(line.evidence.iter().filter(|key| !is_ours || **key != files::hash(words)));
            Ok(origin)
        };
        text.lines().enumerate().map(origin).collect()
    }
}
