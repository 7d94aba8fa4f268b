//! Every version that the layer files, the settings and `knowledge.json` have had, and from when each was in force.

use std::collections::{BTreeMap, HashMap};

use serde::{Deserialize, Serialize};

use super::knowledge_file;
use super::layers::Layer;
use crate::engine::record::{Body, Id, Item, Ref};
use crate::engine::store::{Slot, Store};
use crate::error::Result;
use crate::time::Time;

/// How a version or a line came about.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Author {
    /// It was there when the store was created.
    Imported,
    /// Someone changed the file outside the gate.
    Hand,
    /// The operator typed it during a review.
    Operator,
    /// Stillhouse arranged it from quotations.
    Quoted,
    /// A chat model worded it from cited evidence.
    Worded,
}

impl Author {
    /// Whether a line of this author is brought in by a decision.
    pub(crate) fn passes_gate(self) -> bool {
        !matches!(self, Self::Imported | Self::Hand)
    }
}

/// Where one line came from.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct LineOrigin {
    pub author: Author,
    /// The approval that brought it in.
    pub decision: Option<Id>,
    /// Pattern versions, copies of another tool's rows, and episodes that the operator named.
    pub patterns: Vec<Id>,
    /// The lines of other layers that it was drawn from, counted from 0.
    pub via: Vec<(Ref<Document>, u32)>,
    /// The hashes of the lines whose evidence it rests on, where that is in the `provenance` folder and not in this store.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub shared: Vec<Id>,
}

impl LineOrigin {
    pub fn bare(author: Author) -> Self {
        Self { author, decision: None, patterns: Vec::new(), via: Vec::new(), shared: Vec::new() }
    }

    /// Adds those of `other`'s that it lacks.
    pub fn add_sources(&mut self, other: &Self) {
        self.patterns.extend(Vec::from_iter(other.patterns.iter().filter(|id| !self.patterns.contains(id))));
        self.via.extend(Vec::from_iter(other.via.iter().filter(|line| !self.via.contains(line))));
        self.shared.extend(Vec::from_iter(other.shared.iter().filter(|line| !self.shared.contains(line))));
    }

    pub fn has_sources(&self) -> bool {
        self.has_own_sources() || self.is_a_colleagues()
    }

    pub fn has_own_sources(&self) -> bool {
        !self.patterns.is_empty() || !self.via.is_empty()
    }

    /// Whether it rests on evidence that this store lacks. No draft may take such a line away.
    pub fn is_a_colleagues(&self) -> bool {
        !self.shared.is_empty()
    }

    /// A generated title, heading or blank line, which stands for the file as a whole.
    pub fn is_frame(&self) -> bool {
        matches!(self.author, Author::Quoted | Author::Worded) && !self.has_sources()
    }
}

/// One version of a file. Its parents are the version before it and the decision behind it, if any.
#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct Document {
    pub path: String,
    /// `None` for a deletion.
    pub digest: Option<Id>,
    /// Also `None` for an approved `knowledge.json`, whose changed rows are in its proposal.
    pub text: Option<String>,
    /// For a layer, one for each line.
    pub lines: Vec<LineOrigin>,
    /// It is in force for episodes later than this; `None` covers all time.
    pub after: Option<Time>,
    pub decision: Option<Id>,
    pub imported: bool,
}

impl Body for Document {
    const KIND: &'static str = "document";
    const IRREPLACEABLE: bool = true;
}

pub(crate) fn digest(text: &str) -> Id {
    Id::derive("text", &[text.as_bytes()])
}

impl Document {
    /// A file that no store has.
    pub fn bare(path: &str, text: &str) -> Self {
        Self {
            path: path.to_owned(),
            digest: Some(digest(text)),
            text: Some(text.to_owned()),
            lines: vec![LineOrigin::bare(Author::Imported); text.lines().count()],
            after: None,
            decision: None,
            imported: true,
        }
    }

    pub fn text(&self) -> &str {
        self.text.as_deref().unwrap_or_default()
    }

    /// Origins for the lines of `text`: a line that this version has too keeps its own.
    pub fn carry_over(
        old: Option<&Self>,
        text: &str,
        fresh: impl Fn(usize) -> LineOrigin,
    ) -> Vec<LineOrigin> {
        let known: HashMap<&str, &LineOrigin> =
            old.iter().flat_map(|old| old.text().lines().zip(&old.lines)).collect();
        text.lines()
            .enumerate()
            .map(|(number, line)| known.get(line).map_or_else(|| fresh(number), |origin| (*origin).clone()))
            .collect()
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Version {
    pub document: Ref<Document>,
    pub digest: Option<Id>,
    pub after: Option<Time>,
    pub by_hand: bool,
}

/// The versions of each path, oldest first.
#[derive(Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct FileVersions {
    pub paths: BTreeMap<String, Vec<Version>>,
}

impl Slot for FileVersions {
    const NAME: &'static str = "shelf";
}

impl FileVersions {
    pub fn latest(&self, path: &str) -> Option<&Version> {
        self.paths.get(path)?.last()
    }

    /// The latest version of `path`, unless that is a deletion.
    pub fn read(&self, store: &Store, path: &str) -> Result<Option<Item<Document>>> {
        self.latest(path)
            .filter(|version| version.digest.is_some())
            .map(|version| store.get(version.document))
            .transpose()
    }

    /// The files of `layer` as they are now, in name order.
    pub fn layer(&self, store: &Store, layer: Layer) -> Result<Vec<Item<Document>>> {
        let paths = self.paths.keys().filter(|path| Layer::of(path) == Some(layer));
        paths.filter_map(|path| self.read(store, path).transpose()).collect()
    }

    /// All layer files as they are now, in the prompt's order.
    pub fn layers(&self, store: &Store) -> Result<Vec<Item<Document>>> {
        let layers = Layer::ALL.map(|layer| self.layer(store, layer));
        Ok(layers.into_iter().collect::<Result<Vec<_>>>()?.concat())
    }

    /// As `FILE:LINE`, where the layers have `line` now: in the file at `path`, or else in any.
    pub fn place_of(&self, store: &Store, path: &str, line: &str) -> Result<Option<String>> {
        let find = |file: Item<Document>| {
            Some(format!("{}:{}", file.path, file.text().lines().position(|known| known == line)? + 1))
        };
        match self.read(store, path)?.and_then(find) {
            None => Ok(self.layers(store)?.into_iter().find_map(find)),
            found => Ok(found),
        }
    }

    /// The layer files, and `knowledge.json`, whose latest version did not pass the gate.
    pub fn edited_by_hand(&self) -> Vec<String> {
        let gated =
            self.paths.iter().filter(|(path, _)| Layer::of(path).is_some() || *path == knowledge_file::FILE);
        gated
            .filter(|(_, versions)| versions.last().is_some_and(|version| version.by_hand))
            .map(|(path, _)| path.clone())
            .collect()
    }

    pub fn note(&mut self, document: &Item<Document>) {
        let by_hand = document.decision.is_none() && !document.imported;
        let version =
            Version { document: document.to_ref(), digest: document.digest, after: document.after, by_hand };
        self.paths.entry(document.path.clone()).or_default().push(version);
    }

    /// Appends `document` as the next version of its path.
    pub fn add(&mut self, store: &Store, document: Document) -> Result<Item<Document>> {
        let previous = self.latest(&document.path).map(|version| version.document.id());
        let mut parents = Vec::from_iter(previous);
        if let Some(decision) = document.decision {
            // A colleague's is in the `provenance` folder alone.
            parents.extend(store.contains(decision)?.then_some(decision));
        }
        let document = store.put(document, parents)?;
        self.note(&document);
        Ok(document)
    }

    /// When a new version of `path` takes force, given the latest episode that the store holds.
    /// The first constitution covers all earlier time too.
    pub fn takes_force(&self, path: &str, latest_episode: Option<Time>) -> Option<Time> {
        let is_constitution = |path: &str| Layer::of(path) == Some(Layer::Constitution);
        latest_episode
            .filter(|_| !is_constitution(path) || self.paths.keys().any(|known| is_constitution(known)))
    }
}
