//! Schedules a graph over partitions, either for real or as a replay.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, PoisonError};

use crossbeam_channel::{Receiver, Sender, bounded};
use rayon::ThreadPool;

use super::checkpoint::{Checkpoint, Inputs, Step};
use super::graph::{Batch, Graph, Stage};
use super::model::{Calls, Recorder};
use crate::error::Result;
use crate::event::Events;
use crate::record::{Body, Id, Item, Ref};
use crate::store::Store;

/// Partitions that may wait between two stages. It bounds the memory of a run.
const CHANNEL_DEPTH: usize = 2;

#[derive(Clone)]
pub(crate) struct Partition {
    pub name: String,
    /// Changes whenever the partition's inputs do.
    pub digest: Id,
    /// Its share of the work, for progress.
    pub size: u64,
}

/// A run's inputs.
pub(crate) trait Feed: Sync {
    fn partitions(&self) -> Vec<Partition>;

    /// The ids of the source's records for the partition at `position`, input after input.
    fn inputs(&self, position: usize) -> Result<Vec<Id>>;
}

/// A partition on its way through the graph.
pub(super) struct Task {
    pub partition: Partition,
    pub inputs: Vec<Id>,
    /// How many partitions follow it.
    pub remaining: usize,
    size_before: u64,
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

pub(crate) struct Replayed {
    pub root: Id,
    /// The first partition, and the first stage in it, whose output is not what the run stored.
    pub divergence: Option<(String, String)>,
    pub calls: Calls,
}

/// What all stages of one run share.
pub(super) struct Context<'a> {
    pub store: &'a Store,
    pub pool: &'a ThreadPool,
    pub recorder: Recorder<'a>,
    events: &'a Events,
    /// A replay neither reads the memo nor writes.
    replaying: bool,
    size: u64,
    work: Mutex<BTreeMap<String, u64>>,
}

impl Context<'_> {
    pub fn remembered(&self, memo: Id) -> Result<Option<Item<Step>>> {
        if self.replaying { Ok(None) } else { self.store.latest(memo) }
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
        if self.replaying { Ok(None) } else { Ok(Some(self.write(step, Vec::new(), tags)?.to_ref())) }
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

pub(crate) struct Engine<'a> {
    pub store: &'a Store,
    pub pool: &'a ThreadPool,
    pub events: &'a Events,
}

impl<'a> Engine<'a> {
    fn context(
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
        let (mut start, mut last) = (partitions.len(), None::<Item<Checkpoint>>);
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
        let (mut position, mut complete) = (start, true);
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
                inputs: run.write(Inputs(task.inputs.clone()), Vec::new(), &[])?.to_ref(),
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

    /// Computes `chain` again from its inputs and the recorded answers, and compares as it goes.
    pub fn replay(
        &self,
        graph: &Graph,
        chain: &[Item<Checkpoint>],
        failed: &[Id],
        recompute: Option<String>,
    ) -> Result<Replayed> {
        graph.fingerprint()?;
        let partition = |stored: &Item<Checkpoint>| Partition {
            name: stored.partition.clone(),
            digest: stored.id(),
            size: stored.size,
        };
        let partitions: Vec<_> = chain.iter().map(partition).collect();
        let run = self.context(graph, &partitions, Recorder::replaying(self.store, failed, recompute), true);
        let (mut root, mut divergence, mut stored) = (Id::default(), None, chain.iter());
        flow(graph, &run, &partitions, &|at| chain[at].inputs(self.store), None, &mut |task, batches| {
            root = next_root(graph, root, task, batches);
            let Some(stored) = stored.next() else { return Ok(()) };
            for (name, batch) in graph.stages.iter().map(|stage| &stage.info.spec.name).zip(batches) {
                if stored.stages.get(name).is_some_and(|yielded| yielded.digest != batch.yielded.digest) {
                    divergence.get_or_insert_with(|| (task.partition.name.clone(), name.clone()));
                }
            }
            Ok(())
        })?;
        Ok(Replayed { root, divergence, calls: run.recorder.finish() })
    }
}

fn next_root(graph: &Graph, root: Id, task: &Task, batches: &[Batch]) -> Id {
    let outputs = Id::of_ids("outputs", graph.rooted.iter().map(|stage| &batches[*stage].yielded.digest));
    Id::derive("root", &[root.as_bytes(), task.partition.name.as_bytes(), outputs.as_bytes()])
}

type Message = (Arc<Task>, Option<Batch>);
type Finish<'a> = &'a mut dyn FnMut(&Task, &[Batch]) -> Result<()>;

/// Starts a thread for each stage and calls `finish` with all outputs of each partition, in order.
///
/// Every stage takes one message from each of its inputs and then sends one to each of its readers, so
/// the bounded channels cannot deadlock. A thread that fails drops its channels, which ends the others.
fn flow(
    graph: &Graph,
    run: &Context,
    partitions: &[Partition],
    inputs: &(dyn Fn(usize) -> Result<Vec<Id>> + Sync),
    resume: Option<Item<Checkpoint>>,
    finish: Finish,
) -> Result<()> {
    if partitions.is_empty() {
        return Ok(());
    }
    let mut senders: Vec<Vec<Sender<Message>>> = vec![Vec::new(); graph.stages.len()];
    let mut listen = |stage: usize, depth| {
        let (sender, receiver) = bounded(depth);
        senders[stage].push(sender);
        receiver
    };
    let mut receivers: Vec<Vec<_>> = graph
        .stages
        .iter()
        .map(|stage| stage.inputs.iter().map(|input| listen(*input, CHANNEL_DEPTH)).collect())
        .collect();
    let results: Vec<_> = (0..graph.stages.len()).map(|stage| listen(stage, 2 * CHANNEL_DEPTH)).collect();
    let (tasks, source) = bounded(1);
    receivers[0].push(source);

    std::thread::scope(|scope| {
        let mut threads = vec![scope.spawn(move || {
            let mut size_before = 0;
            for (at, partition) in partitions.iter().enumerate() {
                let task = Task {
                    partition: partition.clone(),
                    inputs: inputs(at)?,
                    remaining: partitions.len() - at - 1,
                    size_before,
                };
                size_before += partition.size;
                if tasks.send((Arc::new(task), None)).is_err() {
                    break;
                }
            }
            Ok(())
        })];
        for ((stage, receivers), senders) in graph.stages.iter().zip(receivers).zip(senders) {
            let resume = resume.as_ref().and_then(|checkpoint| checkpoint.step(&stage.info.spec.name));
            threads.push(scope.spawn(move || serve(stage, run, resume, &receivers, &senders)));
        }
        let mut outcome = Ok(());
        while let (true, Some((task, batches))) = (outcome.is_ok(), receive(&results)) {
            outcome = finish(&task, &batches);
        }
        drop(results);
        for thread in threads {
            outcome = outcome.and(thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)));
        }
        outcome
    })
}

fn receive(receivers: &[Receiver<Message>]) -> Option<(Arc<Task>, Vec<Batch>)> {
    let messages: Vec<Message> =
        receivers.iter().map(|receiver| receiver.recv().ok()).collect::<Option<_>>()?;
    let task = Arc::clone(&messages.first()?.0);
    Some((task, messages.into_iter().filter_map(|(_, batch)| batch).collect()))
}

fn serve(
    stage: &Stage,
    run: &Context,
    resume: Option<Ref<Step>>,
    receivers: &[Receiver<Message>],
    senders: &[Sender<Message>],
) -> Result<()> {
    let mut worker = stage.node.worker(run, resume);
    while let Some((task, batches)) = receive(receivers) {
        let output = worker(&task, &batches)?;
        if senders.iter().any(|sender| sender.send((Arc::clone(&task), Some(output.clone()))).is_err()) {
            break;
        }
    }
    Ok(())
}
