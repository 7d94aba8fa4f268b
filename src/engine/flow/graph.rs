//! Declaring stages and the streams between them.

use std::any::TypeId;
use std::marker::PhantomData;
use std::sync::Arc;

use super::checkpoint::Step;
use super::context::Context;
use super::input::{Input, Load};
use super::node::{Batch, Node, Past, Worker};
use super::reserved::Reserved;
use super::spec::{Declared, Spec, StageInfo, StageKind};
use crate::engine::record::{Body, Id, Item, Ref};
use crate::error::{Error, Result};

/// The output of a stage, to be given as the input of others in the same graph.
pub struct Stream<I> {
    pub(super) stage: usize,
    input: PhantomData<fn() -> I>,
}

impl<I> Clone for Stream<I> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<I> Copy for Stream<I> {}

#[derive(Clone)]
pub(super) struct Stage {
    pub info: StageInfo,
    pub inputs: Vec<usize>,
    /// The type of the items that it gives.
    pub output: TypeId,
    pub node: Arc<dyn Node>,
}

/// Stages joined by typed streams. A stage can read only earlier ones, so there are no cycles.
pub struct Graph {
    pub(super) stages: Vec<Stage>,
    /// The stages whose outputs the root covers. With none, it covers all.
    pub(super) rooted: Vec<usize>,
    /// What the stages that are added from now on may not make.
    pub(super) reserved: Reserved,
    /// The first fault in declaring it. A run reports it, so that declaring cannot fail.
    fault: Option<Error>,
}

/// The setting of a source that names the kind of its events.
const EVENT_KIND: &str = "kind";

impl Graph {
    /// A graph that starts from the events of type `E`, and the stream of those.
    pub fn new<E: Body>() -> (Self, Stream<Item<E>>) {
        Self::with_source(Spec::new("events", 1).with(EVENT_KIND, E::KIND))
    }

    pub(super) fn empty() -> Self {
        Self { stages: Vec::new(), rooted: Vec::new(), reserved: Reserved::default(), fault: None }
    }

    pub(crate) fn event_kind(&self) -> &str {
        self.stages[0].info.spec.settings.get(EVENT_KIND).map_or("", String::as_str)
    }

    pub(crate) fn reserve(&mut self, kinds: Reserved) {
        self.reserved = kinds;
    }

    /// Notes that the stage `name` makes records of type `T`.
    pub(super) fn will_make<T: Body>(&mut self, name: &str) {
        self.fault = self.fault.take().or(self.reserved.check::<T>(&format!("stage `{name}`")).err());
    }

    pub(super) fn rooted(&self) -> Vec<usize> {
        if self.rooted.is_empty() { (0..self.stages.len()).collect() } else { self.rooted.clone() }
    }

    pub(crate) fn with_source<I: Load>(spec: Spec) -> (Self, Stream<I>) {
        let mut graph = Self::empty();
        let source = graph.add(spec, StageKind::Source, &[], Source::<I>(PhantomData));
        (graph, source)
    }

    pub(super) fn add<I: Input>(
        &mut self,
        spec: Spec,
        kind: StageKind,
        inputs: &[usize],
        node: impl Node + 'static,
    ) -> Stream<I> {
        let names =
            inputs.iter().filter_map(|at| self.stages.get(*at)).map(|stage| stage.info.spec.name.clone());
        let info = StageInfo { spec, kind, inputs: names.collect() };
        self.stages.push(Stage {
            info,
            inputs: inputs.to_vec(),
            output: TypeId::of::<I>(),
            node: Arc::new(node),
        });
        Stream { stage: self.stages.len() - 1, input: PhantomData }
    }

    /// Filters, regroups or reorders each partition of a stream. `arrange` must be pure.
    pub fn select<A: Input, O: Input>(
        &mut self,
        spec: Spec,
        stream: Stream<A>,
        arrange: impl Fn(&[A]) -> Vec<O> + Send + Sync + 'static,
    ) -> Stream<O> {
        let node = Arrange(move |batches: &[Batch]| Ok(Batch::new(arrange(batches[0].items()?), None)));
        self.add(spec, StageKind::Join, &[stream.stage], node)
    }

    /// Combines the same partition of two streams. `arrange` must be pure.
    pub fn join<A: Input, B: Input, O: Input>(
        &mut self,
        spec: Spec,
        (left, right): (Stream<A>, Stream<B>),
        arrange: impl Fn(&[A], &[B]) -> Vec<O> + Send + Sync + 'static,
    ) -> Stream<O> {
        let node = Arrange(move |batches: &[Batch]| {
            Ok(Batch::new(arrange(batches[0].items()?, batches[1].items()?), None))
        });
        self.add(spec, StageKind::Join, &[left.stage, right.stage], node)
    }

    pub(crate) fn include_in_root<I>(&mut self, stream: Stream<I>) {
        self.rooted.push(stream.stage);
    }

    /// The stages, each after those that it reads.
    pub fn stages(&self) -> Vec<StageInfo> {
        self.stages.iter().map(|stage| stage.info.clone()).collect()
    }

    /// Puts the stage that `declare` adds in the place of its namesake, as a later release would have it.
    #[cfg(test)]
    pub(crate) fn replace<A, O>(&mut self, declare: impl FnOnce(&mut Self, Stream<A>) -> Stream<O>) {
        declare(self, Stream { stage: 0, input: PhantomData });
        let Stage { info, output, node, .. } = self.stages.pop().unwrap();
        let old = self.stages.iter_mut().find(|old| old.info.spec.name == info.spec.name).unwrap();
        old.info.spec = info.spec;
        old.output = output;
        old.node = node;
    }

    pub(crate) fn declared(&self) -> Declared {
        let rooted = self.rooted().into_iter().map(|at| self.stages[at].info.spec.name.clone());
        Declared { stages: self.stages(), rooted: rooted.collect() }
    }

    pub(super) fn fingerprint(&self) -> Result<Id> {
        self.fault.clone().map_or(Ok(()), Err)?;
        for (at, stage) in self.stages.iter().enumerate() {
            let name = &stage.info.spec.name;
            if self.stages[..at].iter().any(|earlier| earlier.info.spec.name == *name) {
                return Err(
                    Error::invalid(format!("two stages are named `{name}`")).with_hint("rename one of them")
                );
            }
            if stage.inputs.iter().any(|input| *input >= at) {
                return Err(Error::invalid(format!("stage `{name}` was given a stream of another graph")));
            }
        }
        Ok(Id::derive("graph", &[&crate::engine::record::codec::encode(&(self.stages(), &self.rooted))?]))
    }
}

pub(super) struct Source<I>(PhantomData<fn() -> I>);

impl<I: Load> Node for Source<I> {
    fn worker<'a>(&'a self, run: &'a Context, _: Option<Ref<Step>>) -> Worker<'a> {
        let mut memory = I::Memory::default();
        Box::new(move |task, _| {
            Ok(Batch::new(run.pool.install(|| I::load(run.store, &task.inputs, &mut memory))?, None))
        })
    }

    fn restore(&self, run: &Context, past: &Past) -> Option<Batch> {
        let inputs = I::load(run.store, &past.task.inputs, &mut I::Memory::default()).ok()?;
        Some(Batch::new(inputs, None))
    }
}

struct Arrange<F>(F);

impl<F: Fn(&[Batch]) -> Result<Batch> + Send + Sync> Node for Arrange<F> {
    fn worker<'a>(&'a self, _: &'a Context, _: Option<Ref<Step>>) -> Worker<'a> {
        Box::new(|_, batches| self.0(batches))
    }

    /// A join stores nothing, but its new version may well arrange these inputs as the old one did.
    fn restore(&self, _: &Context, past: &Past) -> Option<Batch> {
        self.0(past.inputs?).ok()
    }
}
