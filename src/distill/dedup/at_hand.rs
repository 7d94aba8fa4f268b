//! Keeps the records that rows name and that elections read again and again.
//!
//! They lie all over the log, so to read one from the store is to unpack a whole segment.

use foldhash::HashMap;

use super::pattern::Pattern;
use crate::engine::flow::Table;
use crate::engine::record::{Body, Id, Item};
use crate::engine::store::Cache;
use crate::error::Result;

/// At least so many of those last used are kept, and at most twice as many.
const RECORDS: usize = 60_000;

pub(super) struct AtHand<T>(Cache<Id, Item<T>>);

impl<T> Default for AtHand<T> {
    fn default() -> Self {
        Self(Cache::new(RECORDS))
    }
}

impl<T: Body> AtHand<T> {
    pub fn keep(&mut self, record: &Item<T>) {
        let _ = self.0.get(record.id(), || Ok((record.clone(), 1)));
    }

    pub fn fetch_all(&mut self, table: &Table<Pattern>, ids: &[Id]) -> Result<Vec<Item<T>>> {
        let fetched = table.fetch_in_parallel::<T>(ids.iter().copied().filter(|id| !self.0.has(id)))?;
        let mut fetched = HashMap::from_iter(fetched.into_iter().map(|record| (record.id(), record)));
        // One that was at hand a moment ago may have made room for another.
        let mut load = |id: Id| Ok((fetched.remove(&id).map_or_else(|| table.fetch(id), Ok)?, 1));
        ids.iter().map(|id| self.0.get(*id, || load(*id)).cloned()).collect()
    }
}
