//! Notices files that were changed outside the gate.

use std::collections::BTreeSet;

use super::documents::{Author, Document, FileVersions, LineOrigin, digest};
use super::layers::{self, Layer};
use super::{Home, knowledge_file, knowledge_index, settings};
use crate::error::Result;
use crate::text::text_file;
use crate::time::Time;

/// Records every file that differs from its latest version as imported or edited by hand.
pub(crate) fn record_outside_changes(
    home: &Home,
    latest_episode: impl Fn() -> Result<Option<Time>>,
) -> Result<()> {
    let mut file_versions: FileVersions = home.store.slot()?;
    let imported = home.store.tip().records == 0;
    let known = file_versions.paths.keys().cloned();
    let paths: BTreeSet<String> = layers::present(&home.root)?
        .into_iter()
        .chain(known)
        .chain([knowledge_file::FILE, settings::FILE].map(str::to_owned))
        .collect();
    let mut changed = Vec::new();
    for path in paths {
        let known = file_versions.latest(&path).and_then(|version| version.digest);
        if path == knowledge_file::FILE
            && knowledge_index::summary(home).is_some_and(|file| Some(file.digest) == known)
        {
            continue;
        }
        let file = home.root.join(&path);
        let text = if file.is_file() { text_file::read(&file)? } else { None };
        let digest = text.as_deref().map(digest);
        if digest == known {
            continue;
        }
        let mut lines = Vec::new();
        if let (Some(text), Some(_)) = (&text, Layer::of(&path)) {
            let author = if imported { Author::Imported } else { Author::Hand };
            lines = Document::carry_over(file_versions.read(&home.store, &path)?.as_deref(), text, |_| {
                LineOrigin::bare(author)
            });
        }
        let after = file_versions.takes_force(&path, latest_episode()?);
        changed.push(Document { path, digest, text, lines, after, decision: None, imported });
    }
    if changed.is_empty() {
        return Ok(());
    }
    changed.into_iter().try_for_each(|document| file_versions.add(&home.store, document).map(drop))?;
    home.store.set_slot(&file_versions)?;
    home.store.commit()
}
