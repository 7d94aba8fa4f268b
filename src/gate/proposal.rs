//! A change that waits for a person.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use super::splice::Splice;
use crate::distill::runs::feed::Excluded;
use crate::engine::record::{Body, Id, Item, Record, Ref};
use crate::engine::store::Store;
use crate::error::Result;
use crate::home::documents::{Document, FileVersions, LineOrigin};
use crate::home::knowledge_file::{self, Row, RowChange};
use crate::home::provenance::records::Place;
use crate::source::turns::Turns;
use crate::text::phrasing::counted;

/// The latest version of a path when the proposal was made; `None` where it has never existed.
pub(crate) type Base = Option<Ref<Document>>;

/// A layer file or the settings, written whole or deleted.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Edit {
    pub path: String,
    pub base: Base,
    /// `None` deletes the file.
    pub text: Option<String>,
    /// For a layer, one for each line.
    pub lines: Vec<LineOrigin>,
    /// In force for past episodes too.
    pub for_all_time: bool,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Rows {
    pub base: Base,
    pub changes: Vec<RowChange>,
}

/// Effects on named bases, and nothing else, so that the same change is always the same proposal.
/// Its parents are the bases and the patterns that it cites.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Proposal {
    pub edits: Vec<Edit>,
    /// Changes to `knowledge.json`.
    pub rows: Option<Rows>,
    /// Changes to the user's own files.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub splices: Vec<Splice>,
    /// Episodes to leave out of every later run.
    pub retract: Excluded,
    /// Retracted episodes to take in again.
    pub restore: Excluded,
    /// Whether to erase the text of the retracted episodes too.
    pub purge: bool,
    /// Superseded episodes whose text a purge erases, while what has taken their place stays.
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    pub erase: BTreeSet<Id>,
    /// Texts that a purge strikes wherever we wrote them, and so here too.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub texts: Vec<String>,
    /// It purges the credentials that an earlier release stored. Its rows are only removed, which fits any state of
    /// `knowledge.json`, so it can wait beside the proposal of the same distill.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub of_credentials: bool,
    /// The marks of what was left out once, and is to come in after all.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub readmit: Vec<Id>,
}

impl Body for Proposal {
    const KIND: &'static str = "proposal";
    const IRREPLACEABLE: bool = true;
}

/// The support that each pattern had, by key.
pub(crate) type Evidence = Vec<(Id, u32)>;

pub(crate) fn base(file_versions: &FileVersions, path: &str) -> Base {
    file_versions.latest(path).map(|version| version.document)
}

impl Edit {
    pub fn new(
        file_versions: &FileVersions,
        path: &str,
        text: Option<String>,
        lines: Vec<LineOrigin>,
    ) -> Self {
        Self { path: path.to_owned(), base: base(file_versions, path), text, lines, for_all_time: false }
    }

    pub fn text(&self) -> &str {
        self.text.as_deref().unwrap_or_default()
    }

    pub fn base_document(&self, store: &Store) -> Result<Option<Item<Document>>> {
        self.base.map(|base| store.get(base)).transpose()
    }
}

impl Rows {
    /// `None` where nothing changes.
    pub fn new(file_versions: &FileVersions, changes: Vec<RowChange>) -> Option<Self> {
        (!changes.is_empty()).then(|| Self { base: base(file_versions, knowledge_file::FILE), changes })
    }
}

impl Proposal {
    pub fn of_edits(edits: Vec<Edit>) -> Self {
        Self { edits, ..Self::default() }
    }

    pub fn is_empty(&self) -> bool {
        !self.purge
            && self.edits.is_empty()
            && self.splices.is_empty()
            && self.rows.is_none()
            && self.retract.is_empty()
            && self.restore.is_empty()
    }

    pub fn retracted(&self) -> BTreeSet<Id> {
        self.retract.values().flatten().copied().collect()
    }

    /// The episodes that a purge erases: the retracted turns under every id that they have had, and [`Self::erase`].
    pub fn purged(&self, store: &Store) -> Result<BTreeSet<Id>> {
        let turns = Turns::load(store)?;
        Ok(self
            .retracted()
            .into_iter()
            .flat_map(|episode| turns.all_ids(episode))
            .chain(self.erase.clone())
            .collect())
    }

    /// Whether it changes what later runs compute.
    pub fn changes_recipe(&self) -> bool {
        self.purge
            || !self.retract.is_empty()
            || !self.restore.is_empty()
            || self.edits.iter().any(|edit| edit.for_all_time || edit.path == crate::home::settings::FILE)
    }

    pub fn changes(&self) -> &[RowChange] {
        self.rows.as_ref().map_or(&[], |rows| &rows.changes)
    }

    pub fn bases(&self) -> impl Iterator<Item = (&str, Base)> {
        self.edits
            .iter()
            .map(|edit| (edit.path.as_str(), edit.base))
            .chain(self.rows.iter().map(|rows| (knowledge_file::FILE, rows.base)))
    }

    /// Those of its edits that a team signs.
    pub fn layer_edits(&self) -> impl Iterator<Item = (Place, &Edit)> {
        self.edits.iter().filter_map(|edit| Some((Place::of(&edit.path)?, edit)))
    }

    pub fn put(self, store: &Store) -> Result<Item<Self>> {
        let (proposal, record) = self.seal(store)?;
        store.insert(record).map(|_| proposal)
    }

    /// Gives it its id, and does not store it.
    pub fn seal(self, store: &Store) -> Result<(Item<Self>, Record)> {
        let mut cited: Vec<Id> = self
            .edits
            .iter()
            .flat_map(|edit| &edit.lines)
            .flat_map(|line| line.patterns.iter().copied())
            .collect();
        cited.extend(self.changes().iter().filter_map(|change| Row::parse(change.after.as_deref()?).version));
        cited.sort();
        cited.dedup();
        let mut parents: Vec<Id> = self.bases().filter_map(|(_, base)| base).map(Ref::id).collect();
        for pattern in cited {
            // A row can come from a file that another store wrote.
            if store.contains(pattern)? {
                parents.push(pattern);
            }
        }
        Item::seal(self, parents)
    }
}

/// The support that a row of ours states.
pub(crate) fn support_of_row(json: &str) -> u32 {
    Row::parse(json).value()["provenance"]["support"].as_u64().map_or(1, |support| support as u32)
}

/// "3 new patterns, 1 updated".
pub(crate) fn count_rows(changes: &[RowChange]) -> String {
    let count = |had: bool, has: bool| {
        changes
            .iter()
            .filter(|change| (change.before.is_some(), change.after.is_some()) == (had, has))
            .count()
    };
    let others = [(count(true, true), "updated"), (count(true, false), "removed")];
    let others = others.into_iter().filter(|(count, _)| *count > 0);
    others.fold(counted(count(false, true), "new pattern"), |all, (count, what)| {
        format!("{all}, {count} {what}")
    })
}
