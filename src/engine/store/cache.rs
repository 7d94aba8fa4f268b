//! A size-bounded cache of decoded values.

use std::collections::hash_map::Entry;
use std::hash::Hash;

use foldhash::{HashMap, HashMapExt};

use crate::error::Result;

/// Keeps what was used in this round or the last; a round ends when it has filled `round_size`.
pub(crate) struct Cache<K, V> {
    current: HashMap<K, (V, usize)>,
    previous: HashMap<K, (V, usize)>,
    size: usize,
    round_size: usize,
}

impl<K: Hash + Eq, V> Cache<K, V> {
    pub fn new(round_size: usize) -> Self {
        Self { current: HashMap::new(), previous: HashMap::new(), size: 0, round_size }
    }

    pub fn has(&self, key: &K) -> bool {
        self.current.contains_key(key) || self.previous.contains_key(key)
    }

    pub fn clear(&mut self) {
        *self = Self::new(self.round_size);
    }

    pub fn take(&mut self, key: &K) -> Option<V> {
        let current = self.current.remove(key).inspect(|(_, size)| self.size -= size);
        current.or_else(|| self.previous.remove(key)).map(|(value, _)| value)
    }

    /// `load` gives the value and its size.
    pub fn get(&mut self, key: K, load: impl FnOnce() -> Result<(V, usize)>) -> Result<&V> {
        if self.size > self.round_size {
            self.previous = std::mem::take(&mut self.current);
            self.size = 0;
        }
        Ok(match self.current.entry(key) {
            Entry::Occupied(held) => &held.into_mut().0,
            Entry::Vacant(place) => {
                let (value, size) = self.previous.remove(place.key()).map_or_else(load, Ok)?;
                self.size += size;
                &place.insert((value, size)).0
            }
        })
    }
}
