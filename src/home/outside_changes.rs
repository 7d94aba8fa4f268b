//! Notices files that were changed outside the gate: by hand, or by a colleague's approval that git has brought.

use std::collections::BTreeSet;

use super::documents::{Author, Document, FileVersions, LineOrigin, Version, digest};
use super::known_lines::KnownLines;
use super::layers::{self, Layer};
use super::provenance::policy::APPROVERS;
use super::provenance::records::{Outcome, Place};
use super::{Home, knowledge_file, knowledge_index, settings};
use crate::engine::record::Id;
use crate::error::Result;
use crate::text::text_file;
use crate::time::Time;

/// What the `provenance` folder knows of a file that stands as it was approved or recorded there.
struct Pulled {
    decision: Option<Id>,
    lines: Vec<LineOrigin>,
}

fn pulled(home: &Home, path: &str, text: Option<&str>) -> Result<Option<Pulled>> {
    let Some(place) = Place::of(path) else { return Ok(None) };
    let history = home.history()?;
    let Some(change) = history.approval_of(path, text) else { return Ok(None) };
    let decision = change.note(Outcome::Approved).map(|note| note.id);
    let mut lines = change.origins(place, text.unwrap_or_default(), &home.store)?;
    for line in lines.iter_mut().filter(|line| line.author.passes_gate()) {
        line.decision = line.decision.or(decision);
    }
    Ok(Some(Pulled { decision, lines }))
}

/// Whether `pulled` has an approval that `version`, of the same text, was recorded without.
fn tells_more(home: &Home, pulled: &Pulled, version: &Version) -> Result<bool> {
    let known = home.store.get(version.document)?;
    let gains =
        |(ours, theirs): (&LineOrigin, &LineOrigin)| ours.decision.is_none() && theirs.decision.is_some();
    Ok(known.decision.is_none()
        && (pulled.decision.is_some() || known.lines.iter().zip(&pulled.lines).any(gains)))
}

/// Records every file that differs from its latest version as imported, pulled or edited by hand.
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
        .chain([knowledge_file::FILE, settings::FILE, APPROVERS].map(str::to_owned))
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
        let pulled = pulled(home, &path, text.as_deref())?;
        let same = file_versions.latest(&path).filter(|_| digest == known);
        let is_approved_since =
            same.zip(pulled.as_ref()).map_or(Ok(false), |(same, it)| tells_more(home, it, same))?;
        if digest == known && !is_approved_since {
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
            lines.extend(origins.enumerate().map(|(at, ours)| {
                let theirs = pulled.as_ref().map(|pulled| pulled.lines[at].clone());
                // This store's own links lead further than the folder's.
                let is_better = |ours: &LineOrigin| theirs.is_none() || ours.has_own_sources();
                let decision = theirs.as_ref().and_then(|theirs| theirs.decision);
                let origin = ours.filter(is_better).or(theirs).unwrap_or(LineOrigin::bare(author));
                LineOrigin { decision: origin.decision.or(decision), ..origin }
            }));
        }
        let after = match same {
            Some(same) => same.after,
            None => file_versions.takes_force(&path, latest_episode()?),
        };
        // A file that is again as it last passed the gate, as after a change of branch and back, is no hand edit.
        let gated =
            file_versions.paths.get(&path).and_then(|all| all.iter().rfind(|version| !version.by_hand));
        let restored =
            gated.filter(|version| version.digest == digest).map(|version| home.store.get(version.document));
        let (decision, imported) =
            restored.transpose()?.map_or((None, imported), |old| (old.decision, old.imported));
        let decision = pulled.and_then(|pulled| pulled.decision).or(decision);
        let imported = imported && decision.is_none();
        changed.push(Document { path, digest, text, lines, after, decision, imported });
    }
    if changed.is_empty() {
        return Ok(());
    }
    changed.into_iter().try_for_each(|document| file_versions.add(&home.store, document).map(drop))?;
    home.store.set_slot(&file_versions)?;
    home.store.commit_if_writable()
}
