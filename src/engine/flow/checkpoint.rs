//! The engine's own records: what each stage did with a partition, and where a run stood after it.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::pieces;
use crate::engine::record::{Body, Id, Item, Ref};
use crate::engine::store::Store;
use crate::error::Result;

/// One stage's work on one partition.
#[derive(Serialize, Deserialize)]
pub(crate) struct Step {
    /// The stage's fingerprint, its inputs and, for a fold, its state, in one hash.
    pub(super) memo: Id,
    pub outputs: Vec<Id>,
    /// For a map: each input's digest, and how many of the outputs are its own.
    pub(super) inputs: Vec<(Id, u32)>,
    pub(super) fold: Option<Changes>,
}

impl Body for Step {
    const KIND: &'static str = "step";
}

/// How a fold's table changed in one partition.
#[derive(Serialize, Deserialize)]
pub(super) struct Changes {
    pub previous: Option<Ref<Step>>,
    /// Equal for equal histories of changes.
    pub state: Id,
    /// The key of each output.
    pub keys: Vec<Id>,
    pub removed: Vec<Id>,
    /// Changes since the table was last listed whole.
    pub backlog: u64,
    /// The whole table, now and then, so that reading it never costs much more than its size.
    pub whole: Option<Vec<(Id, Id)>>,
}

impl Step {
    /// Names the hint that lists a fold's whole table after `step`.
    pub(super) fn table_hint(step: Ref<Step>) -> String {
        format!("table-{}", step.id())
    }

    /// A fold's table after `last`: the latest version of each key.
    pub(super) fn table(store: &Store, last: Option<Ref<Step>>) -> Result<BTreeMap<Id, Id>> {
        if let Some(whole) = last.and_then(|step| store.hint::<Vec<(Id, Id)>>(&Self::table_hint(step))) {
            return Ok(whole.into_iter().collect());
        }
        let mut table = BTreeMap::new();
        let mut steps = Vec::new();
        let mut next = last;
        while let Some(step) = next.take().map(|step| pieces::get(store, step)).transpose()? {
            match step.fold.as_ref() {
                Some(Changes { whole: Some(whole), .. }) => table.extend(whole.iter().copied()),
                Some(changes) => {
                    next = changes.previous;
                    steps.push(step);
                }
                None => {}
            }
        }
        for step in steps.iter().rev() {
            let Some(changes) = &step.fold else { continue };
            for key in &changes.removed {
                table.remove(key);
            }
            table.extend(changes.keys.iter().copied().zip(step.outputs.iter().copied()));
        }
        Ok(table)
    }
}

/// What a stage gave for a partition.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Yield {
    pub digest: Id,
    pub step: Option<Ref<Step>>,
}

/// The ids that the source read for a partition. They stand apart, so that a chain of checkpoints is quick to walk.
#[derive(Serialize, Deserialize)]
pub(super) struct Inputs(pub Vec<Id>);

impl Body for Inputs {
    const KIND: &'static str = "inputs";
}

/// Where a run stood after a partition.
#[derive(Serialize, Deserialize)]
pub(crate) struct Checkpoint {
    /// The graph and the inputs of this and every earlier partition, in one hash. Absent after a failed
    /// model call, so that the next run tries again.
    pub(super) memo: Option<Id>,
    pub partition: String,
    pub previous: Option<Ref<Checkpoint>>,
    pub(super) inputs: Ref<Inputs>,
    pub(super) size: u64,
    pub(super) stages: BTreeMap<String, Yield>,
    pub root: Id,
}

impl Body for Checkpoint {
    const KIND: &'static str = "checkpoint";
}

impl Checkpoint {
    /// Every checkpoint up to `last`, oldest first.
    pub fn chain(store: &Store, last: Option<Ref<Self>>) -> Result<Vec<Item<Self>>> {
        let mut chain = Vec::new();
        let mut next = last;
        while let Some(checkpoint) = next.map(|checkpoint| store.get(checkpoint)).transpose()? {
            next = checkpoint.previous;
            chain.push(checkpoint);
        }
        chain.reverse();
        Ok(chain)
    }

    pub fn inputs(&self, store: &Store) -> Result<Vec<Id>> {
        Ok(pieces::get(store, self.inputs)?.0.clone())
    }

    /// Of all that `stage` gave in this partition.
    pub fn digest(&self, stage: &str) -> Option<Id> {
        Some(self.stages.get(stage)?.digest)
    }

    pub(super) fn step(&self, stage: &str) -> Option<Ref<Step>> {
        self.stages.get(stage)?.step
    }

    /// The records that a map or a fold made in this partition.
    pub fn output_ids(&self, store: &Store, stage: &str) -> Result<Vec<Id>> {
        self.step(stage).map_or(Ok(Vec::new()), |step| Ok(pieces::get(store, step)?.outputs.clone()))
    }

    /// Without any that were purged.
    pub fn outputs<T: Body>(&self, store: &Store, stage: &str) -> Result<Vec<Item<T>>> {
        Ok(store.get_all_intact(&self.output_ids(store, stage)?)?.into_iter().flatten().collect())
    }

    /// A fold's table as it stood here: the latest version of each key.
    pub fn table(&self, store: &Store, stage: &str) -> Result<BTreeMap<Id, Id>> {
        Step::table(store, self.step(stage))
    }
}
