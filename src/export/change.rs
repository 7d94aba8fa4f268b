//! What both forms of export share: a planned change to a file, and the report of what was done.

use std::path::PathBuf;

use serde::Serialize;

use crate::engine::record::{Item, Prefix};
use crate::engine::store::Store;
use crate::error::Result;
use crate::home::documents::{Document, FileVersions};
use crate::home::layers::Layer;
use crate::text::credentials;
use crate::text::phrasing::abridge;

const SHOWN_EDITS: usize = 10;

/// What an export did. Each path is relative to the home when inside it.
#[derive(Clone, Debug, Default, Serialize)]
#[non_exhaustive]
pub struct Exported {
    /// Files that were created or changed.
    pub written: Vec<String>,
    /// Files that were up to date.
    pub unchanged: Vec<String>,
    /// Exports of skills that the home no longer has.
    pub removed: Vec<String>,
    /// Files that are larger than their reader takes or that an agent would not load, and lines in which a credential was masked.
    pub warnings: Vec<String>,
    /// Each statement of a rule in a block, as a `FILE:LINE` to trace.
    pub rules: Vec<String>,
}

/// What is to become of one file.
pub(crate) struct Change {
    pub(super) path: PathBuf,
    /// `None` removes it.
    pub(super) text: Option<Vec<u8>>,
    /// What a person has changed in it that would be lost.
    pub(super) hand_edit: Option<String>,
}

/// What an export calls `document`. Every clone names the same text alike, so that their exports are the same. Only the
/// hash of a credential would let others guess at it, and such a file goes by its id in this store.
pub(super) fn mark(document: &Item<Document>) -> String {
    document.digest.filter(|_| !credentials::occur_in(document.text())).unwrap_or(document.id()).short()
}

/// The document that an export names: by its [`mark`], or by its id as an earlier release did.
fn named(store: &Store, file_versions: &FileVersions, id: &str) -> Result<Option<Item<Document>>> {
    let layers = file_versions.paths.iter().filter(|(path, _)| Layer::of(path).is_some());
    let versions = layers.flat_map(|(_, versions)| versions.iter().rev().enumerate());
    let marked = versions.filter(|(_, version)| version.digest.is_some_and(|digest| digest.short() == id));
    if let Some((_, version)) = marked.min_by_key(|(age, _)| *age) {
        return store.get(version.document).map(Some);
    }
    let records = Prefix::parse(id).map_or(Ok(Vec::new()), |prefix| store.with_id_prefix(&prefix))?;
    records.iter().find(|record| record.is::<Document>()).map(|record| record.decode()).transpose()
}

pub(crate) fn document(store: &Store, id: &str) -> Result<Option<Item<Document>>> {
    named(store, &store.slot()?, id)
}

/// Those of `ids` that this store knows.
pub(crate) fn documents<'a>(
    store: &Store,
    ids: impl Iterator<Item = &'a str>,
) -> Result<Vec<Item<Document>>> {
    let file_versions = store.slot()?;
    ids.filter_map(|id| named(store, &file_versions, id).transpose()).collect()
}

/// The lines that differ between what was exported and what stands there now.
pub(crate) fn differences(exported: &str, now: &str) -> String {
    let diff = similar::TextDiff::from_lines(exported, now);
    let changes = diff.iter_all_changes().filter(|change| change.tag() != similar::ChangeTag::Equal);
    let lines: Vec<_> = changes
        .map(|change| {
            format!(
                "{} `{}`",
                if change.new_index().is_some() { "added" } else { "removed" },
                abridge(change.value().trim(), 200)
            )
        })
        .collect();
    let more = if lines.len() > SHOWN_EDITS {
        format!("; and {} more", lines.len() - SHOWN_EDITS)
    } else {
        String::new()
    };
    lines[..lines.len().min(SHOWN_EDITS)].join("; ") + &more
}
