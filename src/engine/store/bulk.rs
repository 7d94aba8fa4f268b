//! Reads many records by their ids, and unpacks each segment once.

use std::sync::Arc;

use rayon::prelude::*;

use super::index::Role;
use super::open::Store;
use super::segment::Segment;
use crate::engine::record::{Body, Id, Item, Ref};
use crate::error::Result;

const LOOKUPS_PER_LOCK: usize = 256;

/// The newest segment that may hold an id, and the id's position among those asked for.
type Place = (Option<u32>, usize);

fn is_together(a: &Place, b: &Place) -> bool {
    a.0 == b.0
}

impl Store {
    /// As [`Self::get_intact`] for each of `ids`.
    pub fn get_all_intact<T: Body>(&self, ids: &[Id]) -> Result<Vec<Option<Item<T>>>> {
        let mut items = vec![None; ids.len()];
        for together in self.places(ids)?.chunk_by(is_together) {
            let segment = together[0].0.map(|number| self.segment(number)).transpose()?;
            for (_, at) in together {
                items[*at] = self.get_from(segment.as_deref(), ids[*at])?;
            }
        }
        Ok(items)
    }

    /// As [`Self::get`] for each of `ids`.
    pub fn get_all<T: Body>(&self, ids: &[Id]) -> Result<Vec<Item<T>>> {
        self.require_all(self.get_all_intact(ids)?, ids)
    }

    /// As [`Self::get_all`], for records that lie all over the log. It uses the caller's rayon pool, and keeps their
    /// segments out of the cache, where they would only push out those that are read again.
    pub fn get_scattered<T: Body>(&self, ids: &[Id]) -> Result<Vec<Item<T>>> {
        let places = self.places(ids)?;
        let read = |together: &[Place]| -> Result<Vec<_>> {
            let segment = together[0].0.map(|number| self.segment_in_passing(number)).transpose()?;
            together.iter().map(|(_, at)| Ok((*at, self.get_from(segment.as_deref(), ids[*at])?))).collect()
        };
        let found = places.par_chunk_by(is_together).map(read).collect::<Result<Vec<_>>>()?;
        let mut items = vec![None; ids.len()];
        found.into_iter().flatten().for_each(|(at, item)| items[at] = item);
        self.require_all(items, ids)
    }

    /// In the order of the log.
    fn places(&self, ids: &[Id]) -> Result<Vec<Place>> {
        let mut places = Vec::with_capacity(ids.len());
        for ids in ids.chunks(LOOKUPS_PER_LOCK) {
            let mut state = self.sound_state()?;
            for id in ids {
                let segment =
                    state.log.segments_with(Role::Own, (id.leading_bits(), id.leading_bits()))?.pop();
                places.push((segment, places.len()));
            }
        }
        places.sort_unstable();
        Ok(places)
    }

    fn segment_in_passing(&self, number: u32) -> Result<Arc<Segment>> {
        let packed = self.sound_state()?.log.packed_segment(number)?;
        packed.map_or_else(|| self.segment(number), |bytes| Segment::from_bytes(&bytes).map(Arc::new))
    }

    /// It looks elsewhere if the record is not in `segment`, as when it is not committed yet.
    fn get_from<T: Body>(&self, segment: Option<&Segment>, id: Id) -> Result<Option<Item<T>>> {
        let mut records = segment.into_iter().flat_map(|segment| &segment.records);
        match records.rfind(|record| record.id == id && record.body.is_some()) {
            Some(record) => record.check().and_then(|()| record.decode()).map(Some),
            None => self.get_intact(Ref::assume(id)),
        }
    }

    /// Reads a missing one again, for the error that says why it is missing.
    fn require_all<T: Body>(&self, items: Vec<Option<Item<T>>>, ids: &[Id]) -> Result<Vec<Item<T>>> {
        items
            .into_iter()
            .zip(ids)
            .map(|(item, id)| item.map_or_else(|| self.get(Ref::assume(*id)), Ok))
            .collect()
    }
}
