//! The events of an embedded store, by kind and partition.

use std::collections::BTreeMap;

use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::flow::{Feed, Partition, Reserved};
use super::record::{Body, Id, Item, Record, Ref};
use super::store::{Slot, Store};
use crate::error::Result;

/// Events that were appended together.
#[derive(Serialize, Deserialize)]
pub(super) struct Appended {
    kind: String,
    partition: String,
    previous: Option<Ref<Appended>>,
    events: Vec<Id>,
}

impl Body for Appended {
    const KIND: &'static str = "stillhouse.appended";
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
struct End {
    last: Ref<Appended>,
    events: u64,
}

/// Where each partition ends, by the kind of its events and its name.
#[derive(Default, PartialEq, Serialize, Deserialize)]
pub(super) struct Partitions(BTreeMap<String, BTreeMap<String, End>>);

impl Slot for Partitions {
    const NAME: &'static str = "partitions";
}

impl Partitions {
    fn end(&self, kind: &str, partition: &str) -> Option<End> {
        self.0.get(kind)?.get(partition).copied()
    }

    pub fn note(&mut self, appended: &Item<Appended>) {
        let earlier = self.end(&appended.kind, &appended.partition).map_or(0, |end| end.events);
        let end = End { last: appended.to_ref(), events: earlier + appended.events.len() as u64 };
        self.0.entry(appended.kind.clone()).or_default().insert(appended.partition.clone(), end);
    }
}

/// Nothing is written unless every event can be.
pub(super) fn append<E: Body>(store: &Store, partition: &str, events: Vec<E>) -> Result<Vec<Id>> {
    Reserved::default().check::<E>("an append")?;
    let sealed = events.into_par_iter().map(|event| Ok(Item::seal(event, Vec::new())?.1));
    let records: Vec<Record> = sealed.collect::<Result<_>>()?;
    let ids = Vec::from_iter(records.iter().map(|record| record.id));
    if ids.is_empty() {
        return Ok(ids);
    }
    records.into_iter().try_for_each(|record| store.insert(record).map(drop))?;
    let mut partitions: Partitions = store.slot()?;
    let previous = partitions.end(E::KIND, partition).map(|end| end.last);
    let appended =
        Appended { kind: E::KIND.to_owned(), partition: partition.to_owned(), previous, events: ids.clone() };
    partitions.note(&store.put(appended, Vec::new())?);
    store.set_slot(&partitions)?;
    store.commit().map(|()| ids)
}

/// The events of one kind, as the inputs of a run.
pub(super) struct EventFeed<'a> {
    store: &'a Store,
    ends: Vec<(String, End)>,
}

impl<'a> EventFeed<'a> {
    pub fn new(store: &'a Store, kind: &str) -> Result<Self> {
        let ends = store.slot::<Partitions>()?.0.remove(kind).unwrap_or_default();
        Ok(Self { store, ends: ends.into_iter().collect() })
    }
}

impl Feed for EventFeed<'_> {
    fn partitions(&self) -> Vec<Partition> {
        let partition = |(name, end): &(String, End)| Partition {
            name: name.clone(),
            digest: end.last.id(),
            size: end.events,
        };
        self.ends.iter().map(partition).collect()
    }

    fn inputs(&self, position: usize) -> Result<Vec<Id>> {
        let mut appends = Vec::new();
        let mut next = Some(self.ends[position].1.last);
        while let Some(appended) = next.map(|appended| self.store.get(appended)).transpose()? {
            next = appended.previous;
            appends.push(appended);
        }
        Ok(appends.iter().rev().flat_map(|appended| &appended.events).copied().collect())
    }
}
