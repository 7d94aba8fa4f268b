//! A size-bounded cache of decoded values.

use std::collections::hash_map::Entry;
use std::hash::Hash;

use foldhash::{HashMap, HashMapExt};

use crate::error::Result;

/// Keeps what was used in this round or the last; a round ends when it has filled `round_bytes`.
pub(super) struct Cache<K, V> {
    current: HashMap<K, (V, usize)>,
    previous: HashMap<K, (V, usize)>,
    bytes: usize,
    round_bytes: usize,
}

impl<K: Hash + Eq, V> Cache<K, V> {
    pub fn new(round_bytes: usize) -> Self {
        Self { current: HashMap::new(), previous: HashMap::new(), bytes: 0, round_bytes }
    }

    pub fn has(&self, key: &K) -> bool {
        self.current.contains_key(key) || self.previous.contains_key(key)
    }

    pub fn clear(&mut self) {
        *self = Self::new(self.round_bytes);
    }

    /// `load` gives the value and its size.
    pub fn get(&mut self, key: K, load: impl FnOnce() -> Result<(V, usize)>) -> Result<&V> {
        if self.bytes > self.round_bytes {
            self.previous = std::mem::take(&mut self.current);
            self.bytes = 0;
        }
        Ok(match self.current.entry(key) {
            Entry::Occupied(held) => &held.into_mut().0,
            Entry::Vacant(place) => {
                let (value, size) = self.previous.remove(place.key()).map_or_else(load, Ok)?;
                self.bytes += size;
                &place.insert((value, size)).0
            }
        })
    }
}
