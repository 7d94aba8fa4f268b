//! The layer files as they are, and as they have been.

use std::collections::BTreeSet;

use super::lineage::trace::{Trace, Tracer};
use crate::engine::store::Store;
use crate::error::{Error, Result};
use crate::gate::decided::{self, Decided};
use crate::home::Home;
use crate::home::documents::{Document, FileVersions};
use crate::home::layers::{Layer, shown_name};
use crate::home::prompt::tokens_of;

/// A layer file as it is now.
pub(crate) struct LayerFile {
    pub path: String,
    /// The path for a page that is shared.
    pub shown_name: String,
    pub layer: &'static str,
    pub text: String,
    /// An estimate of its share of the prompt.
    pub tokens: u64,
    /// Whether this version did not pass the gate.
    pub by_hand: bool,
    /// The lines, counted from 0, that have stored links to their evidence.
    pub sourced_lines: BTreeSet<usize>,
}

impl LayerFile {
    fn of(document: &Document) -> Self {
        let lines = document.lines.iter().enumerate();
        Self {
            path: document.path.clone(),
            shown_name: shown_name(&document.path, document.text()),
            layer: Layer::of(&document.path).map_or("", Layer::name),
            text: document.text().to_owned(),
            tokens: tokens_of(document.text().len()),
            by_hand: document.decision.is_none() && !document.imported,
            sourced_lines: lines.filter(|(_, origin)| origin.has_sources()).map(|(at, _)| at).collect(),
        }
    }
}

/// One version of a layer file.
pub(crate) struct LayerVersion {
    /// `None` for a deletion.
    pub text: Option<String>,
    /// The approval that wrote it.
    pub decision: Option<Decided>,
    /// Whether it was there when the store was created.
    pub imported: bool,
}

/// In the prompt's order.
pub(crate) fn current(store: &Store) -> Result<Vec<LayerFile>> {
    Ok(store.slot::<FileVersions>()?.layers(store)?.iter().map(|document| LayerFile::of(document)).collect())
}

/// The paths of the files that were retired or deleted.
pub(crate) fn gone(store: &Store) -> Result<Vec<String>> {
    let mut paths = store.slot::<FileVersions>()?.paths;
    paths.retain(|path, versions| {
        Layer::of(path).is_some() && versions.last().is_some_and(|last| last.digest.is_none())
    });
    Ok(paths.into_keys().collect())
}

/// Oldest first.
pub(crate) fn history(home: &Home, path: &str) -> Result<Vec<LayerVersion>> {
    let store = &home.store;
    let versions = store.slot::<FileVersions>()?.paths.remove(path).filter(|_| Layer::of(path).is_some());
    let versions = versions.ok_or_else(|| {
        Error::not_found(format!("{path} is no layer file")).with_hint("the Layers view lists them")
    })?;
    let mut history = Vec::new();
    for version in versions {
        let document = store.get(version.document)?;
        let decision = document.decision.map_or(Ok(None), |id| decided::find(home, id))?;
        history.push(LayerVersion { text: document.text.clone(), decision, imported: document.imported });
    }
    Ok(history)
}

/// Each current file with a trace for every line. That of a line without stored links is empty.
pub(crate) fn traced(home: &Home) -> Result<Vec<(LayerFile, Vec<Trace>)>> {
    let mut tracer = Tracer::new(home)?;
    let mut files = Vec::new();
    for document in home.store.slot::<FileVersions>()?.layers(&home.store)? {
        let mut traces = Vec::new();
        for (at, origin) in document.lines.iter().enumerate() {
            if origin.has_sources() {
                tracer.line(&document.path, document.text(), &document.lines, at, 0)?;
            }
            traces.push(tracer.finish()?);
        }
        files.push((LayerFile::of(&document), traces));
    }
    Ok(files)
}
