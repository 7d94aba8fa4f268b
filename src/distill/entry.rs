//! What the distill graph starts from: an episode with the layer text that was in force for it.

use rayon::prelude::*;

use super::classify::constitution::Constitution;
use super::classify::echo::Echoes;
use super::logic;
use crate::engine::flow::{Load, Spec, named_input};
use crate::engine::record::{Body, Id, Item, Ref};
use crate::engine::store::Store;
use crate::error::Result;
use crate::source::Episode;
use crate::text::lists;

/// One input of the graph's source.
#[derive(Clone)]
pub(crate) struct Entry {
    pub episode: Item<Episode>,
    pub echoes: Item<Echoes>,
    pub constitution: Item<Constitution>,
}

named_input!(Entry { episode, echoes, constitution });

impl Entry {
    /// Its version covers how a layer's text becomes echoes and clauses: `Echoes::add`, `markdown::clauses`, and
    /// the feed's choice of the text in force.
    pub fn spec() -> Spec {
        logic::with_lists(Spec::new("entries", 3), &[lists::ABBREVIATIONS])
    }
}

/// The record `id`. The layers seldom change, so it is mostly the `last` that was read.
fn current<T: Body>(store: &Store, id: Id, last: &mut Option<Item<T>>) -> Result<Item<T>> {
    let item = last.take().filter(|item| item.id() == id).map_or_else(|| store.get(Ref::assume(id)), Ok)?;
    Ok(last.insert(item).clone())
}

impl Load for Entry {
    type Memory = (Option<Item<Echoes>>, Option<Item<Constitution>>);

    fn load(store: &Store, ids: &[Id], (echoes, constitution): &mut Self::Memory) -> Result<Vec<Self>> {
        let episodes = Vec::from_iter(EntryIds::all_in(ids).map(|entry| entry.episode));
        let episodes = Item::<Episode>::load(store, &episodes, &mut ())?;
        // The next stage would otherwise parse them all, on one thread.
        episodes.par_iter().for_each(|episode| _ = episode.fields());
        let entry = |(episode, ids): (_, EntryIds)| {
            Ok(Self {
                episode,
                echoes: current(store, ids.echoes, echoes)?,
                constitution: current(store, ids.constitution, constitution)?,
            })
        };
        episodes.into_iter().zip(EntryIds::all_in(ids)).map(entry).collect()
    }
}

/// The ids of an [`Entry`]. A day's inputs are stored as one flat list of them.
pub(crate) struct EntryIds {
    pub episode: Id,
    pub echoes: Id,
    pub constitution: Id,
}

impl EntryIds {
    pub fn flat(&self) -> [Id; 3] {
        [self.episode, self.echoes, self.constitution]
    }

    pub fn all_in(inputs: &[Id]) -> impl Iterator<Item = Self> {
        inputs.as_chunks().0.iter().map(|&[episode, echoes, constitution]| Self {
            episode,
            echoes,
            constitution,
        })
    }
}
