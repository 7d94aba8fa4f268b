//! Recognises text that the layers have had before, so that it keeps its provenance wherever it turns up again.

use std::collections::{BTreeSet, HashMap};

use super::documents::{self, Document, FileVersions, LineOrigin};
use super::layers::Layer;
use crate::engine::record::Item;
use crate::engine::store::Store;
use crate::error::Result;

/// Every version that any layer file has had.
pub(crate) struct KnownLines {
    documents: Vec<Item<Document>>,
    /// The positions of the versions that have each line with sources.
    sourced: HashMap<String, Vec<usize>>,
}

impl KnownLines {
    pub fn load(store: &Store, file_versions: &FileVersions) -> Result<Self> {
        let layers = file_versions.paths.iter().filter(|(path, _)| Layer::of(path).is_some());
        let versions = layers.flat_map(|(_, versions)| versions).filter(|version| version.digest.is_some());
        let documents: Vec<Item<Document>> =
            store.get_all(&Vec::from_iter(versions.map(|version| version.document.id())))?;
        let mut sourced = HashMap::<_, Vec<_>>::new();
        for (at, document) in documents.iter().enumerate() {
            let lines =
                document.text().lines().zip(&document.lines).filter(|(_, origin)| origin.has_sources());
            lines.for_each(|(line, _)| sourced.entry(line.to_owned()).or_default().push(at));
        }
        Ok(Self { documents, sourced })
    }

    /// The version that was `text` until a purge struck words from it.
    pub fn purged_version(&self, text: &str) -> Option<&Document> {
        let digest = Some(documents::digest(text));
        let is_it = |document: &&Item<Document>| document.digest == digest && document.text() != text;
        self.documents.iter().find(is_it).map(|document| &**document)
    }

    /// An origin for each line of `text`, which stands at `path`; `None` for a line that is new.
    ///
    /// Headings and blank lines are alike everywhere, so only a file that `text` evidently comes from is asked: one
    /// with the same path, the same text, or a line with sources in common.
    pub fn origins(&self, path: &str, text: &str) -> Vec<Option<LineOrigin>> {
        if let Some(struck) = self.purged_version(text) {
            return struck.lines.iter().cloned().map(Some).collect();
        }
        let mut related: BTreeSet<usize> =
            text.lines().filter_map(|line| self.sourced.get(line)).flatten().copied().collect();
        let is_same = |at: &usize| self.documents[*at].path == path || self.documents[*at].text() == text;
        related.extend((0..self.documents.len()).filter(is_same));
        let mut related: Vec<&Document> = related.into_iter().map(|at| &*self.documents[at]).collect();
        related.sort_by_key(|document| document.path == path);
        let mut known = HashMap::<&str, &LineOrigin>::new();
        for (line, origin) in related.iter().flat_map(|document| document.text().lines().zip(&document.lines))
        {
            // The latest wins, but an earlier release took a line that came back for a hand edit.
            let kept = known.entry(line).or_insert(origin);
            if origin.author.passes_gate() || !kept.author.passes_gate() {
                *kept = origin;
            }
        }
        text.lines().map(|line| known.get(line).map(|origin| (*origin).clone())).collect()
    }
}
