//! Erases the text of episodes from everything that we wrote. Ids and links stay.
//!
//! What can be recomputed loses its body. A document, proposal or decision keeps its body with the text
//! struck out, so that the history of decisions stays readable. A receipt lists both.

use std::collections::{BTreeMap, BTreeSet, HashSet};

use serde::{Deserialize, Serialize};

use super::proposal::{Edit, Proposal, Rows};
use super::scrub::Scrub;
use super::summaries::Summaries;
use crate::distill::{Pattern, Verdict};
use crate::error::{Error, ErrorKind, Result};
use crate::flow::Recorded;
use crate::home::documents::{Author, Document, LineOrigin, Shelf};
use crate::home::knowledge_file::{self, KnowledgeFile, RowChange};
use crate::home::layers::{AMENDMENT_MARK, Layer};
use crate::home::{Home, settings};
use crate::model::Embedding;
use crate::model::chat::Reply;
use crate::record::{Body, Id, Item, Record, codec};
use crate::source::Episode;
use crate::source::locate::{Locator, SourceState};
use crate::store::{Closing, Store};

/// Kinds that hold ids, counts, settings and fixed wording, and nothing that an episode said.
const TEXTLESS: [&str; 13] = [
    "inputs",
    "verdict",
    "tally",
    "step",
    "checkpoint",
    "sighting",
    "roster",
    "recipe",
    "run",
    "receipt",
    "gaps",
    "compass",
    "head",
];

/// What a purge did. Its parent is the decision.
#[derive(Serialize, Deserialize)]
pub(crate) struct Receipt {
    /// The hash of each struck body, and `None` for each erased one.
    altered: BTreeMap<Id, Option<Id>>,
}

impl Body for Receipt {
    const KIND: &'static str = "receipt";
    const IRREPLACEABLE: bool = true;
}

fn body_hash(record: &Record) -> Option<Id> {
    record.body.as_ref().map(|body| Id::derive("struck", &[body]))
}

/// Checks that no record was altered but by a purge.
#[derive(Default)]
pub(crate) struct Receipts {
    found: BTreeMap<Id, Option<Id>>,
    listed: BTreeMap<Id, Option<Id>>,
}

impl Receipts {
    pub fn note(&mut self, record: &Record) -> Result<()> {
        if record.redacted || record.body.is_none() {
            self.found.insert(record.id, body_hash(record));
        } else if record.is::<Receipt>() {
            self.listed.extend(&record.decode::<Receipt>()?.altered);
        }
        Ok(())
    }

    pub fn erased(&self, id: Id) -> bool {
        self.listed.get(&id) == Some(&None)
    }

    pub fn check(&self) -> Result<()> {
        let stray = self.found.iter().find(|(id, body)| self.listed.get(id) != Some(body));
        stray.map_or(Ok(()), |(id, _)| {
            Err(Error::damaged(format!("record {} was altered, and no purge accounts for it", id.short())))
        })
    }
}

/// `line` as it can stay: a clause without its addition, a title without the words, or else nothing.
fn cleaned(scrub: &Scrub, line: &str, origin: &LineOrigin) -> Option<(String, LineOrigin)> {
    match (scrub.strike(line), line.split_once(AMENDMENT_MARK)) {
        (None, _) => Some((line.to_owned(), origin.clone())),
        (_, Some((clause, _))) if scrub.strike(clause).is_none() => {
            Some((clause.to_owned(), LineOrigin::bare(Author::Hand)))
        }
        (Some(struck), _) if !origin.has_sources() => Some((struck, origin.clone())),
        _ => None,
    }
}

fn clean_file(scrub: &Scrub, shelf: &Shelf, document: &Document) -> Vec<Edit> {
    let unknown = LineOrigin::bare(Author::Hand);
    let lines = document
        .text()
        .lines()
        .enumerate()
        .filter_map(|(at, line)| cleaned(scrub, line, document.lines.get(at).unwrap_or(&unknown)));
    let (text, lines): (String, Vec<_>) = lines.map(|(line, origin)| (line + "\n", origin)).unzip();
    let has_lost_its_point = document.text().contains("**Do:**") && !text.contains("**Do:**");
    let rests_on_nothing = has_lost_its_point
        || lines.iter().all(LineOrigin::is_frame) && Layer::of(&document.path) != Some(Layer::Constitution);
    let path = scrub.strike(&document.path).unwrap_or_else(|| document.path.clone());
    if path == document.path && text.lines().eq(document.text().lines()) {
        return Vec::new();
    }
    let removal = (rests_on_nothing || path != document.path)
        .then(|| Edit::new(shelf, &document.path, None, Vec::new()));
    removal
        .into_iter()
        .chain((!rests_on_nothing).then(|| Edit::new(shelf, &path, Some(text), lines)))
        .collect()
}

/// The edits and rows that `proposal` still needs for no current file to hold the text.
fn lacking(home: &Home, shelf: &Shelf, proposal: &Proposal) -> Result<(Vec<Edit>, Vec<RowChange>)> {
    let (scrub, mut edits) = (Scrub::new(&home.store, &proposal.retracted())?, Vec::new());
    let is_covered = |path: &str| {
        path == knowledge_file::FILE
            || path == settings::FILE
            || proposal.edits.iter().any(|edit| edit.path == path)
    };
    for path in shelf.paths.keys().filter(|path| !is_covered(path)) {
        edits.extend(
            shelf.read(&home.store, path)?.iter().flat_map(|document| clean_file(&scrub, shelf, document)),
        );
    }
    let mut file = KnowledgeFile::read(&home.root)?;
    file.apply(proposal.changes());
    let holds = |row: &knowledge_file::Row| {
        if row.version.is_some() { scrub.strike(&row.json).is_some() } else { scrub.has_sentence(&row.json) }
    };
    Ok((
        edits,
        file.rows
            .into_iter()
            .filter(holds)
            .map(|row| RowChange { key: row.key, before: Some(row.json), after: None })
            .collect(),
    ))
}

/// Adds to `proposal` the edits that take the text out of the current files.
pub(crate) fn complete(home: &Home, shelf: &Shelf, proposal: &mut Proposal) -> Result<()> {
    let (edits, removals) = lacking(home, shelf, proposal)?;
    let mut changes = proposal.changes().to_vec();
    changes.retain(|change| removals.iter().all(|removal| removal.key != change.key));
    changes.extend(removals);
    proposal.edits.extend(edits);
    proposal.rows = Rows::new(shelf, changes);
    Ok(())
}

pub(super) fn check_complete(home: &Home, shelf: &Shelf, proposal: &Proposal) -> Result<()> {
    let (edits, rows) = lacking(home, shelf, proposal)?;
    if edits.is_empty() && rows.is_empty() {
        return Ok(());
    }
    Err(Error::new(ErrorKind::Stale, "the purge is stale: a file that it does not clean holds the text now")
        .with_hint("nothing was written; run `stillhouse forget --purge` again, and approve it whole"))
}

/// The embeddings that only the purged episodes use. A vector gives away much of its text.
fn private_embeddings(store: &Store, purged: &BTreeSet<Id>) -> Result<HashSet<Id>> {
    let (mut theirs, mut shared) = (HashSet::new(), HashSet::new());
    store.scan(|record| {
        if record.is::<Verdict>() {
            if record.parents.first().is_some_and(|episode| purged.contains(episode)) {
                &mut theirs
            } else {
                &mut shared
            }
            .extend(record.parents.iter().copied());
        }
        Ok(())
    })?;
    Ok(&theirs - &shared)
}

/// Writes the next generation without the text, and ends the approval in the same step.
pub(super) fn erase(home: &Home, proposal: &Proposal, decision: Id) -> Result<()> {
    let (store, purged) = (&home.store, proposal.retracted());
    let (scrub, embeddings) = (Scrub::new(store, &purged)?, private_embeddings(store, &purged)?);
    let alter = |record: &mut Record| -> Result<bool> {
        let Some(mut tree) = record.tree()?.filter(|_| !TEXTLESS.contains(&record.kind.as_str())) else {
            return Ok(false);
        };
        let erase = if record.is::<Episode>() {
            purged.contains(&record.id)
        } else if record.is::<Embedding>() {
            embeddings.contains(&record.id)
        } else if record.is::<Reply>() {
            scrub.strike_tree(&mut tree)
                || record
                    .decode::<Recorded<Reply>>()?
                    .about
                    .iter()
                    .any(|text| scrub.sentence_keys.contains(text))
        } else if record.irreplaceable {
            let struck = scrub.strike_tree(&mut tree);
            if struck {
                (record.body, record.redacted) = (Some(codec::pack(&tree)?), true);
            }
            return Ok(struck);
        } else {
            scrub.strike_tree(&mut tree)
                || !record.is::<Pattern>()
                    && record.parents.first().is_some_and(|parent| purged.contains(parent))
        };
        if erase {
            record.body = None;
        }
        Ok(erase)
    };
    let change = |(summaries, altered): &mut (Summaries, BTreeMap<_, _>), record: &mut Record| {
        if alter(record)? {
            altered.insert(record.id, body_hash(record));
        }
        summaries.note(record)
    };
    Store::remove_kept_copies(&home.root.join(crate::home::STORE))?;
    store.rewrite(Default::default(), change, |(summaries, altered)| {
        let mut closing = Closing::default();
        closing.records.push(Item::seal(Receipt { altered }, vec![decision])?.1);
        closing.set_slot(&summaries.shelf)?;
        closing.set_slot(&summaries.desk)?;
        Ok(closing)
    })
}

/// Each `FILE:LINE` at which one of `episodes` still stands.
pub(super) fn log_lines(home: &Home, episodes: &BTreeSet<Id>) -> Result<Vec<String>> {
    let (mut locator, mut places) = (Locator::new(home)?, Vec::new());
    for episode in episodes {
        places.extend(
            locator
                .all(*episode)?
                .into_iter()
                .filter(|place| place.source == SourceState::Intact)
                .map(|place| format!("{}:{}", place.path, place.line)),
        );
    }
    Ok(places)
}
