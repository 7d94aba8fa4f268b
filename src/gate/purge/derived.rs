//! Finds what was made from the purged episodes and gives their text away without quoting it: a chat model's
//! paraphrase, or a vector.

use std::collections::{BTreeSet, HashMap, HashSet};

use super::scrub::Scrub;
use crate::distill::tally::ShareTally;
use crate::distill::{Passage, Pattern, Verdict};
use crate::engine::flow::Recorded;
use crate::engine::flow::pieces::{Piece, Pieces};
use crate::engine::record::{Body, Id, Record};
use crate::engine::store::Store;
use crate::error::Result;
use crate::model::Embedding;
use crate::model::chat::Reply;
use crate::source::Episode;
use crate::text::{credentials, markdown, sentences};

/// Kinds that hold ids, counts, paths, settings and fixed wording, and nothing that an episode said.
const TEXTLESS: [&str; 19] = [
    ShareTally::KIND,
    Piece::KIND,
    Pieces::KIND,
    "exports",
    "rereading",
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
    "instruction-head",
];

pub(super) fn may_hold_text(record: &Record) -> bool {
    record.body.is_some() && !TEXTLESS.contains(&record.kind.as_str())
}

/// The names under which a chat model's reply lists the purged text, if it was shown any.
fn names_in_replies(store: &Store, scrub: &Scrub, gone: &BTreeSet<Id>) -> Result<BTreeSet<Id>> {
    let mut names = gone.clone();
    for episode in scrub.episodes.iter().filter(|episode| gone.contains(&episode.id())) {
        for passage in store.child_refs::<Passage>(episode.id())? {
            names.extend(store.get_intact(passage)?.map(|passage| Pattern::key_of(&passage.text)));
        }
        for sentence in episode.spoken().flat_map(|field| sentences::texts(&field.text)) {
            names.extend([sentence, &markdown::plain(&credentials::mask(sentence))].map(Pattern::key_of));
        }
    }
    Ok(names)
}

/// The records that lose their bodies whatever words they have, the purged episodes among them.
///
/// Of those that are `only_outdated`, the turn stays. So does what was made from them, unless it has the purged words.
pub(super) fn records(store: &Store, scrub: &Scrub, only_outdated: &BTreeSet<Id>) -> Result<HashSet<Id>> {
    let gone = &scrub.purged - only_outdated;
    let names = names_in_replies(store, scrub, &gone)?;
    let mut open = Vec::from_iter(gone);
    for episode in only_outdated {
        for passage in store.child_refs::<Passage>(*episode)? {
            let struck = store.get_intact(passage)?.and_then(|passage| scrub.strike(&passage.text));
            open.extend(struck.map(|_| passage.id()));
        }
    }
    let mut made_from = HashMap::<Id, Vec<Id>>::new();
    let mut uses = Vec::new();
    let mut embeddings = HashSet::new();
    let mut erased_before = HashSet::new();
    store.scan(|record| {
        if record.body.is_none() {
            erased_before.insert(record.id);
        } else if record.is::<Embedding>() {
            embeddings.insert(record.id);
        } else if record.is::<Reply>() {
            let about = &record.decode::<Recorded<Reply>>()?.about;
            open.extend(about.iter().any(|name| names.contains(name)).then_some(record.id));
        } else if record.is::<Verdict>() {
            uses.extend(record.parents.iter().map(|parent| (*parent, record.parents[0])));
        } else if record.is::<Pattern>() {
            // Each embedding follows the passage that it is of.
            uses.extend(record.parents.windows(2).map(|pair| (pair[1], pair[0])));
        } else if may_hold_text(record) && !record.irreplaceable && !record.is::<Episode>() {
            // A passage's other parents only decided that it was kept.
            let sources = if record.is::<Passage>() { 1 } else { usize::MAX };
            record
                .parents
                .iter()
                .take(sources)
                .for_each(|parent| made_from.entry(*parent).or_default().push(record.id));
        }
        Ok(())
    })?;
    let mut derived = HashSet::new();
    while let Some(id) = open.pop() {
        if derived.insert(id) {
            open.extend(made_from.remove(&id).unwrap_or_default());
        }
    }
    derived.extend(only_outdated);
    // A vector does not say what text it is of. So only those stay that a remaining episode accounts for, and the
    // rest, such as those of drafts and searches, are made again when they are needed.
    for (embedding, of) in uses {
        if !derived.contains(&of) && !erased_before.contains(&of) {
            embeddings.remove(&embedding);
        }
    }
    derived.extend(embeddings);
    Ok(derived)
}
