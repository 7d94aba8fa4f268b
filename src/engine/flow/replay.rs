//! Replays a stored run with whatever stages the program has today.
//!
//! The graph that is replayed is the run's own, so a stage that has been added since plays no part. A stage whose
//! spec is unchanged is computed again. The outputs of any other are taken from the record, where their hashes and
//! links are checked, and are handed on to the stages after it.

use std::any::TypeId;
use std::collections::{BTreeSet, HashSet};
use std::sync::{Arc, Mutex, PoisonError};

use rayon::prelude::*;

use super::checkpoint::{Checkpoint, Step};
use super::context::{Context, Partition, Task};
use super::graph::{Graph, Stage};
use super::input;
use super::node::{Batch, Node, Past, Worker};
use super::recorder::{Calls, Recorder};
use super::run::{Engine, next_root};
use super::schedule::flow;
use super::spec::{Declared, StageInfo, StageKind};
use crate::engine::record::{Id, Item, Record, Ref};
use crate::error::{Error, Result};

/// A stored run.
pub(crate) struct Recording<'a> {
    pub graph: Declared,
    pub chain: &'a [Item<Checkpoint>],
    /// The model calls that failed in it.
    pub failed: &'a [Id],
}

pub(crate) struct Replayed {
    pub root: Id,
    /// The first partition, and the first stage in it, whose output is not what the run stored.
    pub divergence: Option<(String, String)>,
    /// The stages that were not computed again, in one partition or in all.
    pub from_record: BTreeSet<String>,
    pub calls: Calls,
}

/// What the stages of one replay share.
struct Shared {
    chain: Vec<Item<Checkpoint>>,
    from_record: Mutex<BTreeSet<String>>,
}

/// A stage of the stored run.
struct StoredStage {
    then: StageInfo,
    /// Today's stage of the same name and kind.
    today: Option<Stage>,
    /// Whether today's stage reads the types that its inputs in the stored graph give today.
    fits_inputs: bool,
    shared: Arc<Shared>,
}

impl StoredStage {
    /// The stored outputs of a map or a fold. Each must be whole, and made from this partition's inputs.
    fn checked_outputs(
        &self,
        run: &Context,
        checkpoint: &Checkpoint,
        inputs: &[Batch],
    ) -> Result<Vec<Record>> {
        let name = &self.then.spec.name;
        let given: Option<HashSet<Id>> = inputs.first().and_then(Batch::record_ids).map(HashSet::from_iter);
        let check = |id: &Id| {
            let record = run.store.record(*id)?;
            let fault = |what: &str| format!("{} {} of stage `{name}` {what}", record.kind, id.short());
            if record.body.is_none() || record.redacted && record.irreplaceable {
                return Err(Error::not_found(fault("was purged")));
            }
            if record.redacted {
                return Err(Error::damaged(fault("does not match its hash")));
            }
            let others: Vec<Id> = record
                .parents
                .iter()
                .copied()
                .filter(|parent| given.as_ref().is_none_or(|given| !given.contains(parent)))
                .collect();
            // A row also names its last version, and what its fold has looked up or asked.
            let is_foreign = if self.then.kind == StageKind::Fold {
                others.len() == record.parents.len()
            } else {
                !others.is_empty()
            };
            if given.is_some() && is_foreign {
                return Err(Error::damaged(fault("was not made from the stage's inputs")));
            }
            for parent in others {
                if !run.store.contains(parent)? {
                    return Err(Error::damaged(fault("names a parent that is missing")));
                }
            }
            Ok(record)
        };
        let ids = checkpoint.output_ids(run.store, name)?;
        run.pool.install(|| ids.par_iter().map(check).collect())
    }

    fn take_from_record(&self, run: &Context, task: &Task, inputs: &[Batch]) -> Result<Batch> {
        let name = &self.then.spec.name;
        self.shared.from_record.lock().unwrap_or_else(PoisonError::into_inner).insert(name.clone());
        let checkpoint = &self.shared.chain[self.shared.chain.len() - 1 - task.remaining];
        let outputs = self.checked_outputs(run, checkpoint, inputs)?;
        let digest = match self.then.kind {
            // From the records themselves, so that the root rests on them and not on the checkpoint's word.
            StageKind::Map | StageKind::Fold => {
                input::digest_of_records(&Vec::from_iter(outputs.iter().map(|record| record.id)))
            }
            _ => checkpoint.digest(name).unwrap_or_default(),
        };
        let inputs = Some(inputs).filter(|inputs| self.fits_inputs && inputs.iter().all(Batch::has_items));
        let past = Past { spec: &self.then.spec, task, inputs, outputs: &outputs };
        let restored =
            self.today.as_ref().and_then(|today| run.pool.install(|| today.node.restore(run, &past)));
        Ok(restored
            .filter(|batch| batch.yielded.digest == digest)
            .unwrap_or_else(|| Batch::of_digest(digest)))
    }
}

impl Node for StoredStage {
    fn worker<'a>(&'a self, run: &'a Context, _: Option<Ref<Step>>) -> Worker<'a> {
        let unchanged =
            self.today.as_ref().filter(|today| self.fits_inputs && today.info.spec == self.then.spec);
        let mut compute = unchanged.map(|today| today.node.worker(run, None));
        Box::new(move |task, inputs| {
            // For good, since a fold that has missed one partition no longer has its table.
            if !inputs.iter().all(Batch::has_items) {
                compute = None;
            }
            match &mut compute {
                Some(compute) => compute(task, inputs),
                None => self.take_from_record(run, task, inputs),
            }
        })
    }

    fn restore(&self, run: &Context, past: &Past) -> Option<Batch> {
        self.today.as_ref()?.node.restore(run, past)
    }
}

/// The graph `then`, each of whose stages has its namesake in `today` to work with.
fn stored_graph(then: Declared, today: &Graph, shared: &Arc<Shared>) -> Result<Graph> {
    let types_today: Vec<TypeId> = today.stages.iter().map(|stage| stage.output).collect();
    let mut unclaimed = today.stages.clone();
    let mut graph = Graph::empty();
    let position = |graph: &Graph, name: &String| {
        let found = graph.stages.iter().position(|stage| stage.info.spec.name == *name);
        found.ok_or_else(|| Error::damaged(format!("a run's recipe names the stage `{name}` and lacks it")))
    };
    for info in then.stages {
        let inputs: Vec<usize> =
            info.inputs.iter().map(|name| position(&graph, name)).collect::<Result<_>>()?;
        let namesake = unclaimed
            .iter()
            .position(|stage| stage.info.spec.name == info.spec.name && stage.info.kind == info.kind);
        let today = namesake.map(|at| unclaimed.swap_remove(at));
        let given = inputs.iter().map(|at| graph.stages[*at].output);
        let fits_inputs =
            today.as_ref().is_some_and(|today| today.inputs.iter().map(|at| types_today[*at]).eq(given));
        let output = today.as_ref().map_or(TypeId::of::<()>(), |today| today.output);
        let node = StoredStage { then: info.clone(), today, fits_inputs, shared: Arc::clone(shared) };
        graph.stages.push(Stage { info, inputs, output, node: Arc::new(node) });
    }
    graph.rooted = then.rooted.iter().map(|name| position(&graph, name)).collect::<Result<_>>()?;
    Ok(graph)
}

impl Engine<'_> {
    /// Derives the root of `recording` again, and compares each stage's output as it goes. No model is called,
    /// except the one that `recompute` names.
    pub fn replay(&self, today: &Graph, recording: Recording, recompute: Option<String>) -> Result<Replayed> {
        today.fingerprint()?;
        let Recording { graph, chain, failed } = recording;
        let shared = Arc::new(Shared { chain: chain.to_vec(), from_record: Mutex::default() });
        let graph = stored_graph(graph, today, &shared)?;
        let partition = |stored: &Item<Checkpoint>| Partition {
            name: stored.partition.clone(),
            digest: stored.id(),
            size: stored.size,
        };
        let partitions: Vec<_> = chain.iter().map(partition).collect();
        let run = self.context(&graph, &partitions, Recorder::replaying(self.store, failed, recompute), true);
        let mut root = Id::default();
        let mut divergence = None;
        flow(&graph, &run, &partitions, &|at| chain[at].inputs(self.store), None, &mut |task, batches| {
            root = next_root(&graph, root, task, batches);
            let stored = &chain[chain.len() - 1 - task.remaining];
            for (name, batch) in graph.stages.iter().map(|stage| &stage.info.spec.name).zip(batches) {
                if stored.digest(name) != Some(batch.yielded.digest) {
                    divergence.get_or_insert_with(|| (task.partition.name.clone(), name.clone()));
                }
            }
            Ok(())
        })?;
        let from_record =
            std::mem::take(&mut *shared.from_record.lock().unwrap_or_else(PoisonError::into_inner));
        Ok(Replayed { root, divergence, from_record, calls: run.recorder.finish() })
    }
}
