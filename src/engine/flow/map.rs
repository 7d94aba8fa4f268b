//! Pure stages that work on one input at a time.

use foldhash::HashMap;
use rayon::prelude::*;

use super::checkpoint::Step;
use super::context::Context;
use super::graph::{Graph, Stream};
use super::input::{self, Input};
use super::node::{Batch, Node, Past, Worker};
use super::spec::{Spec, StageKind};
use crate::engine::record::{Body, Id, Item, Ref};
use crate::error::{Result, StageError};

/// A pure function from one input to any number of records.
pub trait Map: Send + Sync + 'static {
    /// What it reads.
    type Input: Input;
    /// What it makes. Each becomes a record whose parents are the records in the input.
    type Output: Body;

    /// Its name, version and settings.
    fn spec(&self) -> Spec;

    /// Must depend on nothing but `input` and the settings in [`Map::spec`].
    fn apply(&self, input: &Self::Input) -> Vec<Self::Output>;
}

impl Graph {
    /// Applies `stage` to each input, in parallel. Outputs keep the order of their inputs.
    pub fn map<M: Map>(&mut self, stream: Stream<M::Input>, stage: M) -> Stream<Item<M::Output>> {
        self.try_map(stage.spec(), stream, move |input| Ok(stage.apply(input)))
    }

    /// As [`Graph::map`], for a function. It must depend on nothing but its input and `spec`.
    ///
    /// An error stops the run, which fails with [`ErrorKind::Stage`](crate::ErrorKind::Stage).
    pub fn try_map<I: Input, O: Body>(
        &mut self,
        spec: Spec,
        stream: Stream<I>,
        apply: impl Fn(&I) -> Result<Vec<O>, StageError> + Send + Sync + 'static,
    ) -> Stream<Item<O>> {
        self.will_make::<O>(&spec.name);
        self.add(spec.clone(), StageKind::Map, &[stream.stage], MapNode { apply: Box::new(apply), spec })
    }
}

type Apply<I, O> = Box<dyn Fn(&I) -> Result<Vec<O>, StageError> + Send + Sync>;

struct MapNode<I, O> {
    apply: Apply<I, O>,
    spec: Spec,
}

impl<I: Input, O: Body> MapNode<I, O> {
    fn partition(&self, run: &Context, partition: &str, batch: &Batch) -> Result<Batch> {
        let family = Id::derive("map", &[self.spec.fingerprint().as_bytes(), partition.as_bytes()]);
        let memo = Id::of_ids("map", [&family, &batch.yielded.digest]);
        let same = run.remembered(memo)?;
        if let Some(step) = &same
            && let Some(outputs) = run.recall::<O>(&step.outputs)?
        {
            return Ok(Batch::new(outputs, Some(step.to_ref())));
        }
        // Where the partition has changed, its last step still knows the inputs that have not.
        let earlier = if same.is_some() { same } else { run.remembered(family)? };
        let mut known: HashMap<Id, &[Id]> = HashMap::default();
        if let Some(step) = &earlier {
            let mut rest = step.outputs.as_slice();
            for (digest, count) in &step.inputs {
                known.extend(rest.split_off(..*count as usize).map(|outputs| (*digest, outputs)));
            }
        }

        let compute = |input: &I| -> Result<Vec<Item<O>>> {
            run.count_work(&self.spec.name, 1);
            let parents = input::parents(input);
            let outputs =
                (self.apply)(input).map_err(|cause| input::failure(&self.spec.name, &parents, cause))?;
            outputs.into_iter().map(|output| run.write(output, parents.clone(), &[])).collect()
        };
        let job = |inputs: &[I]| -> Result<Vec<(Id, Vec<Item<O>>)>> {
            let digests =
                Vec::from_iter(inputs.iter().map(|input| input::digest(std::slice::from_ref(input))));
            let earlier = Vec::from_iter(digests.iter().map(|digest| known.get(digest).copied()));
            let ids = Vec::from_iter(earlier.iter().flatten().flat_map(|ids| *ids).copied());
            let mut stored = run.store.get_all_intact::<O>(&ids)?.into_iter();
            // An input of which any output was purged is computed again.
            let mut recall =
                |ids: &[Id]| Vec::from_iter(stored.by_ref().take(ids.len())).into_iter().collect();
            let recalled: Vec<Option<Vec<Item<O>>>> = earlier.into_iter().map(|ids| recall(ids?)).collect();
            let outputs = recalled
                .into_par_iter()
                .zip(inputs)
                .map(|(known, input)| known.map_or_else(|| compute(input), Ok));
            Ok(digests.into_iter().zip(outputs.collect::<Result<Vec<_>>>()?).collect())
        };
        let jobs = batch.items::<I>()?.par_chunks(input::RECORDS_PER_JOB).map(job);
        let results =
            Vec::from_iter(run.pool.install(|| jobs.collect::<Result<Vec<_>>>())?.into_iter().flatten());

        let inputs = results.iter().map(|(digest, outputs)| (*digest, outputs.len() as u32)).collect();
        let items: Vec<_> = results.into_iter().flat_map(|(_, outputs)| outputs).collect();
        let step = Step { memo, outputs: items.iter().map(Item::id).collect(), inputs, fold: None };
        Ok(Batch::new(items, run.write_step(step, &[memo, family])?))
    }
}

impl<I: Input, O: Body> Node for MapNode<I, O> {
    fn worker<'a>(&'a self, run: &'a Context, _: Option<Ref<Step>>) -> Worker<'a> {
        Box::new(move |task, batches| self.partition(run, &task.partition.name, &batches[0]))
    }

    fn restore(&self, _: &Context, past: &Past) -> Option<Batch> {
        past.outputs_as::<O>()
    }
}
