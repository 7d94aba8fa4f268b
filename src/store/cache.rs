//! A size-bounded cache of decoded values.

use std::collections::HashMap;
use std::hash::Hash;
use std::sync::Arc;

use crate::error::Result;

/// Keeps what was used in this round or the last; a round ends when it has filled `round_bytes`.
pub(super) struct Cache<K, V> {
    current: HashMap<K, (Arc<V>, usize)>,
    previous: HashMap<K, (Arc<V>, usize)>,
    bytes: usize,
    round_bytes: usize,
}

impl<K: Hash + Eq, V> Cache<K, V> {
    pub fn new(round_bytes: usize) -> Self {
        Self { current: HashMap::new(), previous: HashMap::new(), bytes: 0, round_bytes }
    }

    /// `load` gives the value and its size.
    pub fn get(&mut self, key: K, load: impl FnOnce() -> Result<(V, usize)>) -> Result<Arc<V>> {
        if let Some((value, _)) = self.current.get(&key) {
            return Ok(Arc::clone(value));
        }
        let (value, size) = match self.previous.remove(&key) {
            Some(kept) => kept,
            None => load().map(|(value, size)| (Arc::new(value), size))?,
        };
        if self.bytes > self.round_bytes {
            self.previous = std::mem::take(&mut self.current);
            self.bytes = 0;
        }
        self.bytes += size;
        self.current.insert(key, (Arc::clone(&value), size));
        Ok(value)
    }
}
