//! A fold's state: rows by key, each read from the store when it is first needed.

use std::cell::OnceCell;
use std::collections::BTreeMap;

use super::recorder::{Model, Recorded, Recorder};
use super::reserved::Reserved;
use crate::engine::record::{Body, Id, Item, Ref};
use crate::error::Result;

/// A row's latest stored version.
pub(super) struct Stored<R> {
    pub version: Id,
    pub row: OnceCell<Item<R>>,
}

/// A fold's rows, by key.
pub struct Table<'a, R> {
    recorder: &'a Recorder<'a>,
    reserved: Reserved,
    pub(super) stored: BTreeMap<Id, Stored<R>>,
    /// Rows written in this partition, each with its parents.
    pub(super) changed: BTreeMap<Id, (R, Vec<Id>)>,
    pub(super) removed: Vec<Id>,
    /// The current input's records, and the answers asked for since.
    pub(super) sources: Vec<Id>,
    pub(super) complete: bool,
}

impl<'a, R: Body> Table<'a, R> {
    pub(super) fn new(
        recorder: &'a Recorder<'a>,
        reserved: Reserved,
        versions: impl IntoIterator<Item = (Id, Id)>,
    ) -> Self {
        let stored = versions
            .into_iter()
            .map(|(key, version)| (key, Stored { version, row: OnceCell::new() }))
            .collect();
        Self {
            recorder,
            reserved,
            stored,
            changed: BTreeMap::new(),
            removed: Vec::new(),
            sources: Vec::new(),
            complete: true,
        }
    }

    pub(super) fn versions(&self) -> Vec<(Id, Id)> {
        self.stored.iter().map(|(key, stored)| (*key, stored.version)).collect()
    }

    /// Whether there is a row under `key`. It reads nothing.
    pub fn contains(&self, key: Id) -> bool {
        self.changed.contains_key(&key) || self.stored.contains_key(&key)
    }

    /// The row under `key`.
    pub fn get(&self, key: Id) -> Result<Option<&R>> {
        if let Some((row, _)) = self.changed.get(&key) {
            return Ok(Some(row));
        }
        let Some(stored) = self.stored.get(&key) else { return Ok(None) };
        if stored.row.get().is_none() {
            let _ = stored.row.set(self.fetch(stored.version)?);
        }
        Ok(stored.row.get().map(|row| &**row))
    }

    /// Adds or replaces a row, and links it to the current input.
    pub fn put(&mut self, key: Id, row: R) {
        let mut parents = match self.changed.remove(&key) {
            Some((_, parents)) => parents,
            None => self.stored.get(&key).map(|stored| stored.version).into_iter().collect(),
        };
        parents.extend(&self.sources);
        self.changed.insert(key, (row, parents));
    }

    /// As [`Table::put`], with links to `records` in place of those to the current input.
    pub(crate) fn put_citing(&mut self, key: Id, row: R, records: &[Id]) {
        let input = std::mem::replace(&mut self.sources, records.to_vec());
        self.put(key, row);
        self.sources = input;
    }

    /// Takes a row out of the table. Its stored versions stay in the log.
    pub fn remove(&mut self, key: Id) {
        self.changed.remove(&key);
        if self.stored.remove(&key).is_some() {
            self.removed.push(key);
        }
    }

    /// Every row, in the order of the keys.
    pub fn rows(&self) -> Result<Vec<(Id, &R)>> {
        let unread: Vec<_> = self.stored.values().filter(|stored| stored.row.get().is_none()).collect();
        for (stored, row) in unread.iter().zip(self.fetch_all(unread.iter().map(|stored| stored.version))?) {
            let _ = stored.row.set(row);
        }
        let mut rows: BTreeMap<Id, &R> =
            self.stored.iter().filter_map(|(key, stored)| Some((*key, &**stored.row.get()?))).collect();
        rows.extend(self.changed.iter().map(|(key, (row, _))| (*key, row)));
        Ok(rows.into_iter().collect())
    }

    /// A record that a row names.
    pub fn fetch<T: Body>(&self, id: Id) -> Result<Item<T>> {
        self.recorder.store.get(Ref::assume(id))
    }

    pub(crate) fn fetch_all<T: Body>(&self, ids: impl IntoIterator<Item = Id>) -> Result<Vec<Item<T>>> {
        self.recorder.store.get_all(&Vec::from_iter(ids))
    }

    /// For records that lie far apart. Only for the calls of a fold that are made on the run's pool.
    pub(crate) fn fetch_scattered<T: Body>(&self, ids: impl IntoIterator<Item = Id>) -> Result<Vec<Item<T>>> {
        self.recorder.store.get_scattered(&Vec::from_iter(ids))
    }

    /// A recorded model call in mid-step; `None` where it failed. Rows written after it are linked to it.
    pub fn ask<M: Model>(
        &mut self,
        model: &M,
        request: &M::Request,
    ) -> Result<Option<Item<Recorded<M::Answer>>>> {
        self.reserved.check::<M::Answer>("a model that a fold asks")?;
        let answer = self.recorder.ask(model, request)?;
        self.sources.extend(answer.as_ref().map(Item::id));
        self.complete &= answer.is_some();
        Ok(answer)
    }
}
