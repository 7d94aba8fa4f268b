//! Ordered stages that keep a table of rows.

use rayon::prelude::*;

use super::checkpoint::{Changes, Step};
use super::context::{Context, Task};
use super::graph::{Graph, Stream};
use super::input::{self, Input};
use super::node::{Batch, Node, Past, Worker};
use super::pieces;
use super::reserved::Reserved;
use super::spec::{Spec, StageKind};
use super::table::{Stored, Table};
use crate::engine::record::{Body, Id, Item, Ref};
use crate::error::{Result, StageError};

/// How many inputs a fold is shown at a time.
const LOOK_AHEAD: usize = 256;

/// A stage that sees every input in order and keeps its state in a [`Table`].
///
/// After each partition, every row that changed is stored as a new version. Its parents are its last
/// version and the inputs during which it was written. Those versions are the stage's output.
pub trait Fold: Send + Sync + 'static {
    /// What it reads.
    type Input: Input;
    /// A row of its table.
    type Row: Body;
    /// Anything that speeds up [`Fold::step`], or `()`. It is no part of the result.
    type Index: Send;

    /// Its name, version and settings.
    fn spec(&self) -> Spec;

    /// Builds the index when a run starts or resumes, which is always between two partitions.
    fn index(&self, table: &Table<Self::Row>) -> Result<Self::Index>;

    /// Takes in one input. It must act the same with a rebuilt index as with one kept all along.
    fn step(&self, table: &mut Table<Self::Row>, index: &mut Self::Index, input: &Self::Input) -> Result<()>;

    /// Is shown the next few inputs of the partition before it takes them in, to do in bulk or on rayon what
    /// [`Fold::step`] would do for each. How many they are must not change any result.
    fn look_ahead(&self, _index: &mut Self::Index, _inputs: &[Self::Input]) {}

    /// Is called after each partition's last input. A row that it writes is linked to its last version alone.
    fn end_partition(&self, _table: &mut Table<Self::Row>, _index: &mut Self::Index) -> Result<()> {
        Ok(())
    }

    /// The index as bytes, if it is costly to build. The engine keeps the latest few, and may lose them.
    fn save_index(&self, _index: &Self::Index) -> Option<Vec<u8>> {
        None
    }

    /// The reverse of [`Fold::save_index`]. With `None`, the index is built afresh.
    fn restore_index(&self, _saved: &[u8]) -> Option<Self::Index> {
        None
    }
}

impl Graph {
    /// Passes each input through `stage`, in order, and gives the row versions that result.
    pub fn fold<F: Fold>(&mut self, stream: Stream<F::Input>, stage: F) -> Stream<Item<F::Row>> {
        let spec = stage.spec();
        self.will_make::<F::Row>(&spec.name);
        self.add(
            spec.clone(),
            StageKind::Fold,
            &[stream.stage],
            FoldNode { stage, spec, reserved: self.reserved },
        )
    }

    /// As [`Graph::fold`], for a function that needs no index. It must depend on nothing but its arguments and `spec`.
    ///
    /// An error stops the run, which fails with [`ErrorKind::Stage`](crate::ErrorKind::Stage).
    pub fn try_fold<I: Input, R: Body>(
        &mut self,
        spec: Spec,
        stream: Stream<I>,
        step: impl Fn(&mut Table<R>, &I) -> Result<(), StageError> + Send + Sync + 'static,
    ) -> Stream<Item<R>> {
        self.fold(stream, Unindexed { spec, step: Box::new(step) })
    }
}

type StepFunction<I, R> = Box<dyn Fn(&mut Table<R>, &I) -> Result<(), StageError> + Send + Sync>;

struct Unindexed<I, R> {
    spec: Spec,
    step: StepFunction<I, R>,
}

impl<I: Input, R: Body> Fold for Unindexed<I, R> {
    type Input = I;
    type Row = R;
    type Index = ();

    fn spec(&self) -> Spec {
        self.spec.clone()
    }

    fn index(&self, _: &Table<R>) -> Result<()> {
        Ok(())
    }

    fn step(&self, table: &mut Table<R>, (): &mut (), input: &I) -> Result<()> {
        (self.step)(table, input)
            .map_err(|cause| input::failure(&self.spec.name, &input::parents(input), cause))
    }
}

struct FoldNode<F> {
    stage: F,
    spec: Spec,
    reserved: Reserved,
}

impl<F: Fold> Node for FoldNode<F> {
    fn worker<'a>(&'a self, run: &'a Context, resume: Option<Ref<Step>>) -> Worker<'a> {
        let mut folding = Folding { node: self, run, last: resume, loaded: None };
        Box::new(move |task, batches| folding.partition(task, &batches[0]))
    }

    fn restore(&self, _: &Context, past: &Past) -> Option<Batch> {
        past.outputs_as::<F::Row>()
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
    /// Names the saved index for the table as it stands. The name has the fingerprint, because other logic
    /// may lay its index out differently, and the last step, because an index fits only one table.
    fn hint(&self) -> Option<String> {
        self.last
            .map(|step| format!("fold-{}", Id::of_ids("fold", [&self.node.spec.fingerprint(), &step.id()])))
    }

    fn load(&self) -> Result<(Table<'a, F::Row>, F::Index)> {
        let table =
            Table::new(&self.run.recorder, self.node.reserved, Step::table(self.run.store, self.last)?);
        let saved =
            self.hint().and_then(|name| self.node.stage.restore_index(&self.run.store.hint_bytes(&name)?));
        let index = saved.map_or_else(|| self.node.stage.index(&table), Ok)?;
        Ok((table, index))
    }

    fn save(&self, table: &Table<F::Row>, index: &F::Index) {
        let store = self.run.store;
        if let Some((name, step)) = self.hint().filter(|name| !store.has_hint(name)).zip(self.last)
            && let Some(saved) = self.node.stage.save_index(index)
        {
            store.leave_hint_bytes(&name, &saved);
            store.leave_hint(&Step::table_hint(step), &table.versions());
        }
    }

    fn partition(&mut self, task: &Task, batch: &Batch) -> Result<Batch> {
        let run = self.run;
        let FoldNode { stage, spec, .. } = self.node;
        let last = self.last.map(|step| pieces::get(run.store, step)).transpose()?;
        let last = last.as_ref().and_then(|step| step.fold.as_ref());
        let (state, backlog) = last.map_or((Id::default(), 0), |changes| (changes.state, changes.backlog));
        // A stored step may be reused only if all four of these are the same. Without the fingerprint, new logic
        // would be given old rows. Without the table's state, a late episode would change its own day and no
        // later one. Without the inputs, it would not even change that. And without the partition's name, two
        // partitions with no inputs would share one step, which can name only one step before it.
        // The tests in `flow/tests.rs` compare a run that reuses steps with one from scratch.
        let start = Id::of_ids("fold", [&spec.fingerprint(), &state, &batch.yielded.digest]);
        let memo = Id::derive("fold", &[start.as_bytes(), task.partition.name.as_bytes()]);
        if let Some(step) = run.remembered(memo)?
            && let Some(rows) = run.recall::<F::Row>(&step.outputs)?
        {
            self.last = Some(step.to_ref());
            self.loaded = None;
            return Ok(Batch::new(rows, self.last));
        }

        let (mut table, mut index) = self.loaded.take().map_or_else(|| self.load(), Ok)?;
        let inputs = batch.items::<F::Input>()?;
        table.complete = true;
        for inputs in inputs.chunks(LOOK_AHEAD) {
            run.pool.install(|| stage.look_ahead(&mut index, inputs));
            for input in inputs {
                table.sources = input::parents(input);
                stage.step(&mut table, &mut index, input)?;
            }
        }
        table.sources.clear();
        run.pool.install(|| stage.end_partition(&mut table, &mut index))?;
        run.count_work(&spec.name, inputs.len() as u64);

        let (keys, changed): (Vec<Id>, Vec<_>) = std::mem::take(&mut table.changed).into_iter().unzip();
        let write =
            |((row, parents), key): (_, &Id)| run.write(row, input::without_repeats(parents), &[*key]);
        let rows: Vec<Item<F::Row>> =
            run.pool.install(|| changed.into_par_iter().zip(&keys).map(write).collect::<Result<_>>())?;
        for (key, version) in keys.iter().zip(&rows) {
            table.stored.insert(*key, Stored { version: version.id(), row: version.clone().into() });
        }
        let outputs: Vec<Id> = rows.iter().map(Item::id).collect();
        let mut removed = std::mem::take(&mut table.removed);
        removed.sort();
        // The new state is the old one and all that changed, so it names the table without reading any of it.
        let parts = [&keys, &outputs, &removed].map(|ids| Id::of_ids("rows", ids));
        // Reading the table means walking back through the steps, each of which costs about as much as 16 rows.
        // Once that walk is much longer than the table, the table is listed whole and the walk ends here.
        let backlog = backlog + 16 + (keys.len() + removed.len()) as u64;
        let whole = (backlog > 4 * table.stored.len() as u64 + 1024).then(|| table.versions());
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
        // The next run starts after the last partition, or before it if that has grown.
        if task.remaining <= 1 {
            self.save(&table, &index);
        }
        self.loaded = Some((table, index));
        Ok(output)
    }
}
