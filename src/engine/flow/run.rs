//! Runs a graph over partitions, and stores a checkpoint after each.

use std::collections::BTreeMap;
use std::sync::{Mutex, PoisonError};

use rayon::ThreadPool;

use super::checkpoint::{Checkpoint, Inputs};
use super::context::{Context, Partition, Task};
use super::graph::Graph;
use super::node::Batch;
use super::pieces;
use super::recorder::{Calls, Recorder};
use super::schedule::flow;
use crate::engine::record::{Id, Item};
use crate::engine::store::Store;
use crate::error::Result;
use crate::event::Events;

/// A run's inputs.
pub(crate) trait Feed: Sync {
    fn partitions(&self) -> Vec<Partition>;

    /// The ids of the source's records for the partition at `position`, input after input.
    fn inputs(&self, position: usize) -> Result<Vec<Id>>;
}

/// Where a run starts.
pub(crate) struct Resumption {
    /// What each partition's checkpoint is remembered under.
    memos: Vec<Id>,
    /// The first partition without one.
    pub start: usize,
    last: Option<Item<Checkpoint>>,
}

pub(crate) struct Outcome {
    /// `None` where there are no partitions.
    pub last: Option<Item<Checkpoint>>,
    /// How many partitions were checkpointed already.
    pub skipped: usize,
    /// Inputs that each stage worked on rather than remembered.
    pub work: BTreeMap<String, u64>,
    pub calls: Calls,
}

pub(crate) struct Engine<'a> {
    pub store: &'a Store,
    pub pool: &'a ThreadPool,
    pub events: &'a Events,
}

impl<'a> Engine<'a> {
    pub(super) fn context(
        &self,
        graph: &Graph,
        partitions: &[Partition],
        recorder: Recorder<'a>,
        replaying: bool,
    ) -> Context<'a> {
        Context {
            store: self.store,
            pool: self.pool,
            recorder,
            events: self.events,
            replaying,
            size: partitions.iter().map(|partition| partition.size).sum(),
            work: Mutex::new(graph.stages.iter().map(|stage| (stage.info.spec.name.clone(), 0)).collect()),
        }
    }

    pub fn resumption(&self, graph: &Graph, partitions: &[Partition]) -> Result<Resumption> {
        let mut memo = graph.fingerprint()?;
        let chain = |partition: &Partition| {
            memo = Id::derive(
                "checkpoint",
                &[memo.as_bytes(), partition.name.as_bytes(), partition.digest.as_bytes()],
            );
            memo
        };
        let memos: Vec<Id> = partitions.iter().map(chain).collect();
        let mut start = partitions.len();
        let mut last = None::<Item<Checkpoint>>;
        while start > 0 {
            last = self.store.latest(memos[start - 1])?;
            if last.is_some() {
                break;
            }
            start -= 1;
        }

        Ok(Resumption { memos, start, last })
    }

    /// Runs `graph`, starting after the longest run of partitions that is already checkpointed.
    pub fn run(&self, graph: &Graph, feed: &dyn Feed) -> Result<Outcome> {
        let partitions = feed.partitions();
        let Resumption { memos, start, mut last } = self.resumption(graph, &partitions)?;
        let run = self.context(graph, &partitions[start..], Recorder::new(self.store), false);
        let mut position = start;
        let mut complete = true;
        let inputs = |at| feed.inputs(start + at);
        let flowed = flow(graph, &run, &partitions[start..], &inputs, last.clone(), &mut |task, batches| {
            complete &= batches.iter().all(|batch| batch.complete);
            let yields = graph
                .stages
                .iter()
                .zip(batches)
                .map(|(stage, batch)| (stage.info.spec.name.clone(), batch.yielded.clone()));
            let checkpoint = Checkpoint {
                memo: complete.then_some(memos[position]),
                partition: task.partition.name.clone(),
                previous: last.as_ref().map(Item::to_ref),
                inputs: pieces::put(self.store, Inputs(task.inputs.clone()), &[])?,
                size: task.partition.size,
                stages: yields.collect(),
                root: next_root(graph, last.as_ref().map_or(Id::default(), |last| last.root), task, batches),
            };
            let tags = Vec::from_iter(checkpoint.memo);
            last = Some(run.write(checkpoint, Vec::new(), &tags)?);
            position += 1;
            self.store.commit_if_due()
        });
        if flowed.is_err() {
            // Finished work is sound whatever stopped the run, and the first error is the one to report.
            let _ = self.store.commit();
        }
        flowed?;
        let work = std::mem::take(&mut *run.work.lock().unwrap_or_else(PoisonError::into_inner));
        Ok(Outcome { last, skipped: start, work, calls: run.recorder.finish() })
    }
}

pub(super) fn next_root(graph: &Graph, root: Id, task: &Task, batches: &[Batch]) -> Id {
    let outputs =
        Id::of_ids("outputs", graph.rooted().into_iter().map(|stage| &batches[stage].yielded.digest));
    Id::derive("root", &[root.as_bytes(), task.partition.name.as_bytes(), outputs.as_bytes()])
}
