//! Ordered stages that keep a table of rows.

use std::collections::BTreeMap;

use super::checkpoint::{Changes, Step};
use super::graph::{Batch, Graph, Node, StageKind, Stream, Worker};
use super::input::{self, Input};
use super::model::{Model, Recorded, Recorder};
use super::run::{Context, Task};
use super::spec::Spec;
use crate::error::Result;
use crate::record::{Body, Id, Item, Ref};

/// A stage that sees every input in order and keeps its state in a [`Table`].
///
/// After each partition, every row that changed is stored as a new version. Its parents are its last
/// version and the inputs during which it was written. Those versions are the stage's output.
pub trait Fold: Send + Sync + 'static {
    /// What it reads.
    type Input: Input;
    /// A row of its table.
    type Row: Body;
    /// Anything that speeds up [`Fold::step`], or `()`. It is not stored.
    type Index: Send;

    /// Its name, version and settings.
    fn spec(&self) -> Spec;

    /// Builds the index when a run starts or resumes, which is always between two partitions.
    fn index(&self, table: &Table<Self::Row>) -> Result<Self::Index>;

    /// Takes in one input. It must act the same with a rebuilt index as with one kept all along.
    fn step(&self, table: &mut Table<Self::Row>, index: &mut Self::Index, input: &Self::Input) -> Result<()>;
}

/// A fold's rows, by key.
pub struct Table<'a, R> {
    recorder: &'a Recorder<'a>,
    stored: BTreeMap<Id, Item<R>>,
    changed: BTreeMap<Id, (R, Vec<Id>)>,
    removed: Vec<Id>,
    /// The current input's records, and the answers asked for since.
    sources: Vec<Id>,
    complete: bool,
}

impl<R: Body> Table<'_, R> {
    /// The row under `key`.
    pub fn get(&self, key: Id) -> Option<&R> {
        self.changed.get(&key).map(|(row, _)| row).or_else(|| self.stored.get(&key).map(|row| &**row))
    }

    /// Adds or replaces a row, and links it to the current input.
    pub fn put(&mut self, key: Id, row: R) {
        let mut parents = match self.changed.remove(&key) {
            Some((_, parents)) => parents,
            None => self.stored.get(&key).map(Item::id).into_iter().collect(),
        };
        parents.extend(&self.sources);
        self.changed.insert(key, (row, parents));
    }

    /// Takes a row out of the table. Its stored versions stay in the log.
    pub fn remove(&mut self, key: Id) {
        self.changed.remove(&key);
        if self.stored.remove(&key).is_some() {
            self.removed.push(key);
        }
    }

    /// Every row, in an order that is the same in every run.
    pub fn rows(&self) -> impl Iterator<Item = (Id, &R)> {
        let unchanged = self.stored.iter().filter(|(key, _)| !self.changed.contains_key(key));
        unchanged
            .map(|(key, row)| (*key, &**row))
            .chain(self.changed.iter().map(|(key, (row, _))| (*key, row)))
    }

    /// A record that a row names.
    pub fn fetch<T: Body>(&self, id: Id) -> Result<Item<T>> {
        self.recorder.store.get(Ref::assume(id))
    }

    /// A recorded model call in mid-step; `None` where it failed. Rows written after it are linked to it.
    pub fn ask<M: Model>(
        &mut self,
        model: &M,
        request: &M::Request,
    ) -> Result<Option<Item<Recorded<M::Answer>>>> {
        let answer = self.recorder.ask(model, request)?;
        self.sources.extend(answer.as_ref().map(Item::id));
        self.complete &= answer.is_some();
        Ok(answer)
    }
}

impl Graph {
    /// Passes each input through `stage`, in order, and gives the row versions that result.
    pub fn fold<F: Fold>(&mut self, stream: Stream<F::Input>, stage: F) -> Stream<Item<F::Row>> {
        let spec = stage.spec();
        self.add(spec.clone(), StageKind::Fold, &[stream.stage], FoldNode { stage, spec })
    }
}

struct FoldNode<F> {
    stage: F,
    spec: Spec,
}

impl<F: Fold> Node for FoldNode<F> {
    fn worker<'a>(&'a self, run: &'a Context, resume: Option<Ref<Step>>) -> Worker<'a> {
        let mut folding = Folding { node: self, run, last: resume, loaded: None };
        Box::new(move |task, batches| folding.partition(task, &batches[0]))
    }
}

struct Folding<'a, F: Fold> {
    node: &'a FoldNode<F>,
    run: &'a Context<'a>,
    last: Option<Ref<Step>>,
    /// Read only once a partition has to be computed.
    loaded: Option<(Table<'a, F::Row>, F::Index)>,
}

impl<'a, F: Fold> Folding<'a, F> {
    fn load(&self) -> Result<(Table<'a, F::Row>, F::Index)> {
        let row = |(key, version)| Ok((key, self.run.store.get(Ref::assume(version))?));
        let table = Table {
            recorder: &self.run.recorder,
            stored: Step::table(self.run.store, self.last)?.into_iter().map(row).collect::<Result<_>>()?,
            changed: BTreeMap::new(),
            removed: Vec::new(),
            sources: Vec::new(),
            complete: true,
        };
        let index = self.node.stage.index(&table)?;
        Ok((table, index))
    }

    fn partition(&mut self, task: &Task, batch: &Batch) -> Result<Batch> {
        let (run, spec) = (self.run, &self.node.spec);
        let last = self.last.map(|step| run.store.get(step)).transpose()?;
        let last = last.as_ref().and_then(|step| step.fold.as_ref());
        let (state, backlog) = last.map_or((Id::default(), 0), |changes| (changes.state, changes.backlog));
        let start = Id::of_ids("fold", [&spec.fingerprint(), &state, &batch.yielded.digest]);
        let memo = Id::derive("fold", &[start.as_bytes(), task.partition.name.as_bytes()]);
        if let Some(step) = run.remembered(memo)?
            && let Some(rows) = run.recall::<F::Row>(&step.outputs)?
        {
            (self.last, self.loaded) = (Some(step.to_ref()), None);
            return Ok(Batch::new(rows, self.last));
        }

        let (mut table, mut index) = self.loaded.take().map_or_else(|| self.load(), Ok)?;
        let inputs = batch.items::<F::Input>()?;
        table.complete = true;
        for input in inputs {
            table.sources = input::parents(input);
            self.node.stage.step(&mut table, &mut index, input)?;
        }
        run.count_work(&spec.name, inputs.len() as u64);

        let (mut keys, mut rows) = (Vec::new(), Vec::new());
        for (key, (row, parents)) in std::mem::take(&mut table.changed) {
            let version = run.write(row, input::without_repeats(parents), &[key])?;
            table.stored.insert(key, version.clone());
            keys.push(key);
            rows.push(version);
        }
        let outputs: Vec<Id> = rows.iter().map(Item::id).collect();
        let mut removed = std::mem::take(&mut table.removed);
        removed.sort();
        let parts = [&keys, &outputs, &removed].map(|ids| Id::of_ids("rows", ids));
        let backlog = backlog + 16 + (keys.len() + removed.len()) as u64;
        let whole = (backlog > 4 * table.stored.len() as u64 + 1024)
            .then(|| table.stored.iter().map(|(key, row)| (*key, row.id())).collect());
        let changes = Changes {
            previous: self.last,
            state: Id::of_ids("state", [&state].into_iter().chain(&parts)),
            keys,
            removed,
            backlog: if whole.is_some() { 0 } else { backlog },
            whole,
        };
        // A step with a failed call is never reused, and must not share an id with one that is.
        let (memo, tags) = if table.complete { (memo, vec![memo]) } else { (Id::default(), vec![]) };
        self.last = run.write_step(Step { memo, outputs, inputs: Vec::new(), fold: Some(changes) }, &tags)?;
        let mut output = Batch::new(rows, self.last);
        output.complete = table.complete;
        self.loaded = Some((table, index));
        Ok(output)
    }
}
