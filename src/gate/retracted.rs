//! Which episodes are forgotten. A decision names ids, and holds for the turns whatever ids they have since had.

use super::queue::Queue;
use crate::distill::runs::feed::Excluded;
use crate::engine::record::Id;
use crate::engine::store::Store;
use crate::error::Result;
use crate::source::turns::Turns;
use crate::time::Day;

pub(crate) struct Retracted {
    /// Those that decisions named, and all that have taken their places.
    episodes: Excluded,
    turns: Turns,
}

impl Retracted {
    pub fn load(store: &Store) -> Result<Self> {
        let none = Self { episodes: Excluded::new(), turns: Turns::load(store)? };
        Ok(none.and(&store.slot::<Queue>()?.retracted))
    }

    /// As it would be if `more` were forgotten too.
    pub fn and(mut self, more: &Excluded) -> Self {
        for (day, episodes) in more {
            self.episodes.entry(*day).or_default().extend(episodes);
            for heir in episodes.iter().flat_map(|episode| self.turns.later(*episode)) {
                self.episodes.entry(heir.time.day()).or_default().insert(heir.id);
            }
        }
        self
    }

    pub fn contains(&self, day: Day, episode: Id) -> bool {
        self.episodes.get(&day).is_some_and(|episodes| episodes.contains(&episode))
    }

    /// Those that a run would otherwise take in.
    pub fn into_current(mut self) -> Excluded {
        self.episodes
            .values_mut()
            .for_each(|episodes| episodes.retain(|episode| !self.turns.is_superseded(*episode)));
        self.episodes
    }
}
