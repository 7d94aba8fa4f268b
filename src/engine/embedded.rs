//! The store as another program embeds it.

use std::collections::{BTreeMap, HashSet};
use std::path::Path;
use std::time::Duration;

use rayon::ThreadPool;

use super::events::{self, Appended, Partitions};
use super::flow::{Engine, Graph};
use super::links;
use super::record::{Body, Id, Item, Record};
use super::runs::{self, Replay, Run, RunList, StoredRun};
use super::store::{self, Slot};
use crate::error::{Error, ErrorKind, Result};
use crate::event::Events;

/// How long [`Store::open`] waits for whoever has the folder.
const WAIT: Duration = Duration::from_secs(10);

/// Events, and all that graphs have made of them, in a folder.
///
/// Only one `Store` at a time has a folder, until it is dropped. What a call has stored is on the disk when it returns.
pub struct Store {
    records: store::Store,
    pool: ThreadPool,
    events: Events,
}

/// The usual hints name commands and settings, which only a home has.
fn for_embedders<T>(call: impl FnOnce() -> Result<T>) -> Result<T> {
    call().map_err(|error| match error.kind() {
        ErrorKind::Damaged => {
            error.with_hint("restore the folder from a copy, or append the events to a new store")
        }
        ErrorKind::Busy => error.with_hint("drop the other `Store` first; threads can share one"),
        _ => error,
    })
}

impl Store {
    /// Opens the store in `folder`, or begins one there if the folder is new or empty.
    pub fn open(folder: impl AsRef<Path>) -> Result<Self> {
        let folder = folder.as_ref();
        let refuse = |what: &str| {
            Error::invalid(format!("{} {what}", folder.display())).with_hint("name a new or empty folder")
        };
        if !store::Store::may_take(folder)? {
            return Err(refuse("has other files, and no store"));
        }
        let events = Events::default();
        let records = for_embedders(|| store::Store::open(folder, WAIT, &events))?;
        if records.slot_names().iter().any(|name| ![Partitions::NAME, RunList::NAME].contains(&name.as_str()))
        {
            return Err(refuse("is the store of an agent's home, which `Stillhouse::open` opens"));
        }
        let pool = rayon::ThreadPoolBuilder::new().build();
        let pool =
            pool.map_err(|cause| Error::new(ErrorKind::Io, format!("cannot start threads: {cause}")))?;
        Ok(Self { records, pool, events })
    }

    fn engine(&self) -> Engine<'_> {
        Engine { store: &self.records, pool: &self.pool, events: &self.events }
    }

    fn record(&self, id: Id) -> Result<Record> {
        self.records.find(id)?.ok_or_else(|| Error::not_found(format!("the store has no record {id}")))
    }

    /// Adds `events` to the end of `partition`, all of them or none, and gives their ids.
    ///
    /// A run takes partitions in the order of their names as text, so `2026-01-05` sorts well and `day 9` does not. Each is
    /// held in memory whole, and is read again when it grows. Equal events have one id, and count each time.
    pub fn append<E: Body>(
        &mut self,
        partition: &str,
        events: impl IntoIterator<Item = E>,
    ) -> Result<Vec<Id>> {
        let events = events.into_iter().collect();
        let ids = for_embedders(|| self.pool.install(|| events::append(&self.records, partition, events)))?;
        self.records.compact_if_wasteful();
        Ok(ids)
    }

    /// Passes the events that `graph` starts from through it. No work is done that the store remembers.
    pub fn run(&mut self, graph: &Graph) -> Result<Run> {
        let run = for_embedders(|| runs::run(&self.engine(), graph))?;
        self.records.compact_if_wasteful();
        Ok(run)
    }

    /// The id of every run, the one made most recently last.
    pub fn runs(&self) -> Result<Vec<Id>> {
        for_embedders(|| Ok(self.records.slot::<RunList>()?.0))
    }

    /// What the map or fold named `stage` made in `run`, partition after partition. For a fold, those are all the versions
    /// of its rows.
    pub fn outputs<T: Body>(&self, run: Id, stage: &str) -> Result<Vec<Item<T>>> {
        for_embedders(|| StoredRun::named(&self.records, run)?.outputs(&self.records, stage))
    }

    /// The rows of the fold named `stage` at the end of `run`, by key.
    pub fn table<R: Body>(&self, run: Id, stage: &str) -> Result<BTreeMap<Id, Item<R>>> {
        for_embedders(|| StoredRun::named(&self.records, run)?.table(&self.records, stage))
    }

    /// The event or output with this id. A model's answer is a [`Recorded<T>`](super::Recorded).
    pub fn get<T: Body>(&self, id: Id) -> Result<Item<T>> {
        for_embedders(|| self.record(id)?.decode())
    }

    /// The records of type `T` that the record `id` was made from, over any number of stages. For a fold's row, they come in
    /// the order in which it took them in.
    pub fn sources<T: Body>(&self, id: Id) -> Result<Vec<Item<T>>> {
        for_embedders(|| links::sources(&self.records, self.record(id)?))
    }

    /// The records of type `T` that were made from the record `id`, over any number of stages and in any run.
    pub fn dependents<T: Body>(&self, id: Id) -> Result<Vec<Item<T>>> {
        for_embedders(|| links::dependents(&self.records, self.record(id)?.id))
    }

    /// Computes `run` again with the stages of `graph`, from its events and the recorded answers. It calls no model.
    pub fn replay(&self, graph: &Graph, run: Id) -> Result<Replay> {
        for_embedders(|| StoredRun::named(&self.records, run)?.replay(&self.engine(), graph))
    }

    /// Checks every hash, link and index, and gives the head of the chain over all records. `earlier_head` is one that it
    /// gave before; the log must still pass through it. Any fault is an [`ErrorKind::Damaged`] error.
    pub fn verify(&self, earlier_head: Option<Id>) -> Result<Id> {
        for_embedders(|| {
            let mut partitions = Partitions::default();
            let mut runs = HashSet::new();
            let audit = self.records.audit(|record| {
                if record.is::<Appended>() {
                    partitions.note(&record.decode()?);
                } else if record.is::<StoredRun>() {
                    runs.insert(record.id);
                }
                Ok(())
            })?;
            audit.check_links(|_| false)?;
            if partitions != self.records.slot()? || runs != HashSet::from_iter(self.runs()?) {
                return Err(Error::damaged("its lists of partitions and runs do not match its records"));
            }
            audit.check_passes_through(earlier_head).map(|()| audit.tip.head)
        })
    }
}
