//! Gives each stage a thread, and passes the partitions from stage to stage over bounded channels.

use std::sync::Arc;

use crossbeam_channel::{Receiver, Sender, bounded};

use super::checkpoint::{Checkpoint, Step};
use super::context::{Context, Partition, Task};
use super::graph::{Graph, Stage};
use super::node::Batch;
use crate::engine::record::{Id, Item, Ref};
use crate::error::Result;

/// Partitions that may wait between two stages. It bounds the memory of a run.
const CHANNEL_DEPTH: usize = 2;

pub(crate) type Message = (Arc<Task>, Option<Batch>);
type Finish<'a> = &'a mut dyn FnMut(&Task, &[Batch]) -> Result<()>;

/// Starts a thread for each stage and calls `finish` with all outputs of each partition, in order.
///
/// Every stage takes one message from each of its inputs and then sends one to each of its readers, so
/// the bounded channels cannot deadlock. A thread that fails drops its channels, which ends the others.
pub(super) fn flow(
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
