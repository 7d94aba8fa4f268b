//! Follows the links between records, in either direction and as far as they go.

use std::collections::{HashSet, VecDeque};

use super::record::{Body, Id, Item, Record};
use super::store::Store;
use crate::error::Result;

/// The `T`s that `start` was made from, directly or not. A record comes after those that it was made from.
pub(super) fn sources<T: Body>(store: &Store, start: Record) -> Result<Vec<Item<T>>> {
    let mut found = Vec::new();
    let mut seen = HashSet::new();
    // A row can have as many earlier versions as there are partitions, which is too deep for recursion.
    let mut path = vec![(start, 0)];
    while let Some((record, followed)) = path.pop() {
        match record.parents.get(followed).copied() {
            Some(parent) => {
                path.push((record, followed + 1));
                if seen.insert(parent) {
                    path.push((store.record(parent)?, 0));
                }
            }
            None if record.is::<T>() && !path.is_empty() => found.push(record.decode()?),
            None => {}
        }
    }
    Ok(found)
}

/// The `T`s that were made from `start`, directly or not, nearest first.
pub(super) fn dependents<T: Body>(store: &Store, start: Id) -> Result<Vec<Item<T>>> {
    let mut found = Vec::new();
    let mut seen = HashSet::new();
    let mut open = VecDeque::from([start]);
    while let Some(id) = open.pop_front() {
        for child in store.children(id)?.iter().filter(|child| seen.insert(child.id)) {
            open.push_back(child.id);
            if child.is::<T>() {
                found.push(child.decode()?);
            }
        }
    }
    Ok(found)
}
