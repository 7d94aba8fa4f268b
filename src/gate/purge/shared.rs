//! Takes a purge's text out of the `provenance` folder. Statements hold only hashes, so every signature stays valid.

use std::collections::BTreeSet;

use super::scrub::Scrub;
use crate::engine::record::Id;
use crate::error::Result;
use crate::gate::shared::evidence;
use crate::home::Home;
use crate::home::prompt::LayerTexts;
use crate::home::provenance::change::Change;
use crate::home::provenance::files::FOLDER;

/// Whether `change` may have been drafted from the history in this store, or from the lines in `citing`.
fn is_ours(home: &Home, change: &Change, citing: &BTreeSet<Id>) -> Result<bool> {
    let lines = || change.details.files.iter().flat_map(|file| &file.lines);
    let patterns = lines().flat_map(|line| line.patterns.iter().copied());
    for id in
        change.statement.proposal.into_iter().chain(change.notes.iter().map(|note| note.id)).chain(patterns)
    {
        if home.store.contains(id)? {
            return Ok(true);
        }
    }
    Ok(lines().flat_map(|line| &line.evidence).any(|line| citing.contains(line)))
}

/// The names that are `in_use` stay, and so do the lines that the layers keep.
pub(super) fn clean(home: &Home, scrub: &Scrub, in_use: &BTreeSet<String>) -> Result<()> {
    let history = home.history()?;
    if history.files.0.is_empty() {
        return Ok(());
    }
    // That no other episode here has a word says nothing of where a colleague got it.
    let named = scrub.of_named_texts();
    let is_citing =
        |evidence: &evidence::Evidence| evidence.episodes.iter().any(|it| scrub.purged.contains(&it.id));
    let citing =
        evidence::read(&history.files).filter(|(_, it)| is_citing(it)).map(|(_, it)| it.line).collect();
    let layers = LayerTexts::read(&home.store)?;
    let standing = BTreeSet::from_iter(layers.files().flat_map(|(.., text)| text.lines()));
    let mut files = history.files.clone();
    for change in history.changes.values() {
        let scrub = if is_ours(home, change, &citing)? { scrub } else { &named };
        let strike = |text: &mut String| scrub.strike(text).into_iter().for_each(|struck| *text = struck);
        let (mut details, mut notes) = (change.details.clone(), change.notes.clone());
        strike(&mut details.title);
        for file in &mut details.files {
            file.lines
                .iter_mut()
                .filter(|line| !standing.contains(line.text.as_str()))
                .for_each(|line| strike(&mut line.text));
            if let Some(struck) = scrub.strike_path(&file.path).filter(|_| !in_use.contains(&file.path)) {
                file.path = struck;
            }
        }
        notes.iter_mut().filter_map(|note| note.reason.as_mut()).for_each(strike);
        files.reword(change, &details, &notes);
    }
    evidence::revise(&mut files, |cited| {
        let has_text = cited.quote.as_ref().is_some_and(|quote| named.strike(quote).is_some());
        Ok((!scrub.purged.contains(&cited.id) && !has_text).then_some(cited))
    })?;
    if files.0 != history.files.0 {
        home.events.warn(format!(
            "the text is out of {FOLDER}, but git's history still holds it, and so does every clone; \
             commit the folder, and rewrite that history if the text must go"
        ));
    }
    home.save_history(files)
}
