//! Every sentence that the operator has typed, whether or not a run has taken it in.

use std::collections::{BTreeMap, HashMap};

use rayon::prelude::*;

use crate::distill::Passage;
use crate::distill::passages::stage;
use crate::engine::record::{Id, Item};
use crate::engine::store::Store;
use crate::error::Result;
use crate::gate::retracted::Retracted;
use crate::source::catalog::Catalog;
use crate::source::{Episode, Origin};
use crate::time::Day;

const TURNS_HINT: &str = "typed";
/// A person may well type one correction the same way twice, but not this many words of a turn.
const TEMPLATE_WORDS: usize = 30;

pub(crate) struct Sentence {
    pub turn: Item<Episode>,
    pub passage: Passage,
}

/// The operator's episodes of a day, and the state of the day that they were picked from.
type DayTurns = ((Id, Option<Id>), Vec<Id>);

/// The operator's episodes that are not forgotten, in order of time. Only the days that have changed are read whole.
pub(super) fn turns(store: &Store) -> Result<Vec<Item<Episode>>> {
    let catalog: Catalog = store.slot()?;
    let mut known: BTreeMap<Day, DayTurns> = store.hint(TURNS_HINT).unwrap_or_default();
    known.retain(|day, (state, _)| {
        catalog.days.get(day).is_some_and(|now| (now.digest, now.revision) == *state)
    });
    let unread: Vec<_> = catalog.days.iter().filter(|(day, _)| !known.contains_key(day)).collect();
    if !unread.is_empty() {
        let read = unread.into_par_iter().map(|(day, entry)| {
            let episodes = catalog.read_day(store, *day)?;
            let theirs = episodes.iter().filter(|episode| episode.origin() == Origin::Operator);
            Ok((*day, ((entry.digest, entry.revision), theirs.map(Item::id).collect())))
        });
        known.extend(read.collect::<Result<Vec<_>>>()?);
        store.leave_hint(TURNS_HINT, &known);
    }
    let retracted = &Retracted::load(store)?;
    let kept =
        known.iter().flat_map(|(day, (_, ids))| ids.iter().filter(|id| !retracted.contains(*day, **id)));
    Ok(store.get_all_intact(&Vec::from_iter(kept.copied()))?.into_iter().flatten().collect())
}

/// The sentences of `turns`, without what was pasted, and without the later uses of a template.
pub(super) fn sentences(turns: &[Item<Episode>]) -> Vec<Sentence> {
    let passages = |turn: &Item<Episode>| -> Vec<Passage> {
        stage::judge(turn, None).into_iter().filter_map(|judged| judged.outcome.ok()).collect()
    };
    let passages: Vec<_> = turns.par_iter().map(passages).collect();
    let mut first_said_in = HashMap::new();
    let mut sentences = Vec::new();
    for (turn, passages) in turns.iter().zip(passages) {
        let conversation = turn.conversation_or_id();
        for passage in &passages {
            first_said_in.entry(passage.text.clone()).or_insert_with(|| conversation.clone());
        }
        let is_repeated = |passage: &Passage| first_said_in[&passage.text] != conversation;
        let repeated = passages.iter().filter(|passage| is_repeated(passage));
        let lengths: Vec<usize> = repeated.map(|passage| passage.text.split_whitespace().count()).collect();
        let is_template = lengths.len() > 1 && lengths.iter().sum::<usize>() >= TEMPLATE_WORDS;
        let kept = passages.into_iter().filter(|passage| !is_template || !is_repeated(passage));
        sentences.extend(kept.map(|passage| Sentence { turn: turn.clone(), passage }));
    }
    sentences
}
