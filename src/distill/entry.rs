//! What the distill graph starts from: an episode with the layer text that was in force for it.

use super::classify::constitution::Constitution;
use super::classify::echo::Echoes;
use super::logic;
use crate::engine::flow::{Load, Loader, Spec, named_input};
use crate::engine::record::{Id, Item};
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

impl Load for Entry {
    fn load(loader: &mut Loader) -> Result<Self> {
        Ok(Self {
            episode: Load::load(loader)?,
            echoes: Load::load(loader)?,
            constitution: Load::load(loader)?,
        })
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
