//! What a stage is given while it works: the partition in hand, and the run that it is part of.

use std::collections::BTreeMap;
use std::sync::{Mutex, PoisonError};

use rayon::ThreadPool;

use super::checkpoint::Step;
use super::pieces;
use super::recorder::Recorder;
use crate::engine::record::{Body, Id, Item, Ref};
use crate::engine::store::Store;
use crate::error::Result;
use crate::event::Events;

#[derive(Clone)]
pub(crate) struct Partition {
    pub name: String,
    /// Changes whenever the partition's inputs do.
    pub digest: Id,
    /// Its share of the work, for progress.
    pub size: u64,
}

/// A partition on its way through the graph.
pub(crate) struct Task {
    pub partition: Partition,
    pub inputs: Vec<Id>,
    /// How many partitions follow it.
    pub remaining: usize,
    pub(super) size_before: u64,
}

/// What all stages of one run share.
pub(super) struct Context<'a> {
    pub store: &'a Store,
    pub pool: &'a ThreadPool,
    pub recorder: Recorder<'a>,
    pub(super) events: &'a Events,
    /// A replay neither reads the memo nor writes.
    pub(super) replaying: bool,
    pub(super) size: u64,
    pub(super) work: Mutex<BTreeMap<String, u64>>,
}

impl Context<'_> {
    pub fn remembered(&self, memo: Id) -> Result<Option<Item<Step>>> {
        if self.replaying { Ok(None) } else { pieces::latest(self.store, memo) }
    }

    /// Remembered outputs, or `None` where one has been purged and must be made again.
    pub fn recall<T: Body>(&self, ids: &[Id]) -> Result<Option<Vec<Item<T>>>> {
        let intact = self.store.get_all_intact(ids)?;
        Ok(intact.into_iter().collect())
    }

    pub fn write<T: Body>(&self, value: T, parents: Vec<Id>, tags: &[Id]) -> Result<Item<T>> {
        let (item, mut record) = Item::seal(value, parents)?;
        if !self.replaying {
            record.tags = tags.to_vec();
            self.store.insert(record)?;
        }
        Ok(item)
    }

    pub fn write_step(&self, step: Step, tags: &[Id]) -> Result<Option<Ref<Step>>> {
        if self.replaying { Ok(None) } else { pieces::put(self.store, step, tags).map(Some) }
    }

    pub fn count_work(&self, stage: &str, inputs: u64) {
        let mut work = self.work.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(count) = work.get_mut(stage) {
            *count += inputs;
        }
    }

    /// Reports that `stage` is `done` out of `total` of the way through `task`.
    pub fn report(&self, stage: &str, task: &Task, done: u64, total: u64) {
        self.events.progress(stage, task.size_before + task.partition.size * done / total.max(1), self.size);
    }
}
