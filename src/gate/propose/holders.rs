//! Finds the episodes that a forget or a purge is about.

use std::collections::BTreeSet;

use crate::distill::passages::standalone;
use crate::distill::passages::twins::{TWIN_SECONDS, pair_twins};
use crate::distill::runs::feed::Excluded;
use crate::engine::record::{Id, Item};
use crate::engine::store::Store;
use crate::error::Result;
use crate::source::Episode;
use crate::source::catalog::Catalog;
use crate::source::turns::Turns;
use crate::text::phrasing::abridge;

/// The stored episodes that hold something.
#[derive(Default)]
pub(super) struct Holders {
    pub current: Vec<Item<Episode>>,
    /// Earlier readings of turns.
    pub superseded: BTreeSet<Id>,
}

impl Holders {
    pub fn find(store: &Store, holds: impl Fn(&Episode) -> bool) -> Result<Self> {
        let turns = Turns::load(store)?;
        let mut holders = Self::default();
        store.scan(|record| {
            if record.is::<Episode>() && record.body.is_some() {
                let episode = record.decode::<Episode>()?;
                match holds(&episode) {
                    true if turns.is_superseded(record.id) => _ = holders.superseded.insert(record.id),
                    true => holders.current.push(episode),
                    false => {}
                }
            }
            Ok(())
        })?;
        Ok(holders)
    }
}

pub(super) fn by_day<'a>(episodes: impl IntoIterator<Item = &'a Item<Episode>>) -> Excluded {
    let mut days = Excluded::new();
    episodes.into_iter().for_each(|episode| _ = days.entry(episode.day()).or_default().insert(episode.id()));
    days
}

/// The other records of the actions that `episodes` record: each one's fuller twin, and all short twins of that.
pub(super) fn twins(store: &Store, episodes: &[Item<Episode>]) -> Result<Vec<Item<Episode>>> {
    let catalog: Catalog = store.slot()?;
    let named: BTreeSet<Id> = episodes.iter().map(Item::id).collect();
    let mut twins = Vec::new();
    for day in by_day(episodes).into_keys() {
        // The records of one action can lie on both sides of midnight.
        let mut around = Vec::new();
        for offset in -1..=1 {
            around.extend(catalog.read_day(store, day.start().plus_days(offset).day())?);
        }
        let is_near = |other: &&Item<Episode>| {
            other.day() == day
                || episodes.iter().any(|named| named.time().seconds_since(other.time()).abs() <= TWIN_SECONDS)
        };
        let paired = pair_twins(around.iter().filter(is_near));
        let action = |at: usize| paired[at].repeats.as_ref().unwrap_or(&paired[at].episode).id();
        let actions: BTreeSet<Id> =
            (0..paired.len()).filter(|at| named.contains(&paired[*at].episode.id())).map(action).collect();
        twins.extend(
            (0..paired.len())
                .filter(|at| actions.contains(&action(*at)))
                .map(|at| paired[at].episode.clone()),
        );
    }
    let mut seen = named;
    twins.retain(|twin| seen.insert(twin.id()));
    Ok(twins)
}

/// The other episodes of the same days that have one of the longer sentences of `episodes`.
pub(super) fn repeats(store: &Store, episodes: &[Item<Episode>]) -> Result<Vec<Item<Episode>>> {
    let openings = |episode: &Episode| -> Vec<String> {
        let sentences = episode.spoken().flat_map(|field| {
            standalone::judge_all(&field.text).into_iter().map(|(span, _)| &field.text[span])
        });
        sentences.filter(|sentence| sentence.len() >= 40).map(|sentence| abridge(sentence, 100)).collect()
    };
    let said: BTreeSet<String> = episodes.iter().flat_map(|episode| openings(episode)).collect();
    let catalog: Catalog = store.slot()?;
    let mut repeats = Vec::new();
    for (day, named) in by_day(episodes) {
        let others = catalog.read_day(store, day)?.into_iter().filter(|other| !named.contains(&other.id()));
        repeats.extend(others.filter(|other| openings(other).iter().any(|sentence| said.contains(sentence))));
    }
    Ok(repeats)
}
