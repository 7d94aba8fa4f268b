//! Notices files that were changed outside the gate.

use std::collections::BTreeSet;

use super::documents::{Author, Document, FileVersions, LineOrigin, digest};
use super::known_lines::KnownLines;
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
    let paths: BTreeSet<String> = layers::present(&home.root, &home.events)?
        .into_iter()
        .chain(known)
        .chain([knowledge_file::FILE, settings::FILE].map(str::to_owned))
        .collect();
    let mut changed = Vec::new();
    let mut known_lines = None;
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
            let known_lines = match &known_lines {
                Some(loaded) => loaded,
                None => known_lines.insert(KnownLines::load(&home.store, &file_versions)?),
            };
            if known_lines.purged_version(text).is_some() {
                home.events.warn(format!("{path} is back with text that was purged; `stillhouse forget --purge --text WORDS` takes it out"));
            }
            let origins = known_lines.origins(&path, text).into_iter();
            lines.extend(origins.map(|origin| origin.unwrap_or(LineOrigin::bare(author))));
        }
        let after = file_versions.takes_force(&path, latest_episode()?);
        // A file that is again as it last passed the gate, as after a change of branch and back, is no hand edit.
        let gated =
            file_versions.paths.get(&path).and_then(|all| all.iter().rfind(|version| !version.by_hand));
        let restored =
            gated.filter(|version| version.digest == digest).map(|version| home.store.get(version.document));
        let (decision, imported) =
            restored.transpose()?.map_or((None, imported), |old| (old.decision, old.imported));
        changed.push(Document { path, digest, text, lines, after, decision, imported });
    }
    if changed.is_empty() {
        return Ok(());
    }
    changed.into_iter().try_for_each(|document| file_versions.add(&home.store, document).map(drop))?;
    home.store.set_slot(&file_versions)?;
    home.store.commit_if_writable()
}
