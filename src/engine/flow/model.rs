//! Stages that ask a model.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use rayon::prelude::*;

use super::checkpoint::Step;
use super::context::{Context, Task};
use super::graph::{Graph, Stream};
use super::input::Input;
use super::node::{Batch, Node, Past, Worker};
use super::recorder::{Model, Recorded, Recorder};
use super::spec::{Spec, StageKind};
use crate::engine::record::{Id, Item, Ref};
use crate::error::Result;

/// The settings that a model stage adds to its model's own.
const MODEL: &str = "model";
const REQUEST: &str = "request version";

impl Graph {
    /// Pairs each input with `model`'s answer to `request(input)`. An input whose call fails is left out.
    pub fn model<I: Input, M: Model>(
        &mut self,
        name: &str,
        stream: Stream<I>,
        model: Arc<M>,
        request: impl Fn(&I) -> M::Request + Send + Sync + 'static,
    ) -> Stream<(I, Item<Recorded<M::Answer>>)> {
        self.versioned_model(name, 1, stream, model, request)
    }

    /// As [`Graph::model`], with a version for `request`. Raise it whenever the same input would make another
    /// request. Answers stay recorded under the request itself, so one that is unchanged is not asked again.
    pub fn versioned_model<I: Input, M: Model>(
        &mut self,
        name: &str,
        request_version: u32,
        stream: Stream<I>,
        model: Arc<M>,
        request: impl Fn(&I) -> M::Request + Send + Sync + 'static,
    ) -> Stream<(I, Item<Recorded<M::Answer>>)> {
        self.will_make::<M::Answer>(name);
        let identity = model.spec();
        let spec = Spec { name: name.to_owned(), ..identity.clone() }
            .with(MODEL, &identity.name)
            .with_version_of(REQUEST, request_version);
        let node = ModelNode { name: name.to_owned(), model, identity, request: Box::new(request) };
        self.add(spec, StageKind::Model, &[stream.stage], node)
    }
}

type MakeRequest<I, M> = Box<dyn Fn(&I) -> <M as Model>::Request + Send + Sync>;

struct ModelNode<I, M: Model> {
    name: String,
    model: Arc<M>,
    identity: Spec,
    request: MakeRequest<I, M>,
}

impl<I: Input, M: Model> ModelNode<I, M> {
    fn partition(&self, run: &Context, task: &Task, inputs: &[I]) -> Result<Batch> {
        let mut calls = Vec::new();
        let mut distinct = BTreeMap::new();
        for request in inputs.iter().map(&self.request) {
            let call = Recorder::call_id(&self.identity, &request)?;
            calls.push(call);
            distinct.entry(call).or_insert(request);
        }
        let distinct = Vec::from_iter(distinct);
        let finished = AtomicU64::new(0);
        let one = |(call, request): &(Id, M::Request)| {
            let (answer, called) = run.recorder.answer(&*self.model, &self.identity.name, *call, request)?;
            let finished = finished.fetch_add(1, Ordering::Relaxed) + 1;
            if called {
                run.count_work(&self.name, 1);
                run.report(&self.name, task, finished, distinct.len() as u64);
            }
            Ok((*call, answer))
        };
        // One request a job, so that no worker idles while another has a queue.
        let answers: HashMap<_, _> =
            run.pool.install(|| distinct.par_iter().with_max_len(1).map(one).collect::<Result<_>>())?;
        let answered = |(input, call): (&I, &Id)| Some((input.clone(), answers.get(call)?.clone()?));
        let pairs: Vec<_> = inputs.iter().zip(&calls).filter_map(answered).collect();
        let complete = pairs.len() == inputs.len();
        let mut batch = Batch::new(pairs, None);
        batch.complete = complete;
        Ok(batch)
    }
}

impl<I: Input, M: Model> Node for ModelNode<I, M> {
    fn worker<'a>(&'a self, run: &'a Context, _: Option<Ref<Step>>) -> Worker<'a> {
        Box::new(move |task, batches| self.partition(run, task, batches[0].items()?))
    }

    /// Looks up the answers of the model as it then was. An input with none is left out, as a failed call was.
    fn restore(&self, run: &Context, past: &Past) -> Option<Batch> {
        let mut identity = past.spec.clone();
        identity.name = identity.settings.remove(MODEL)?;
        identity.settings.remove(REQUEST);
        let mut pairs = Vec::new();
        for input in past.inputs?[0].items::<I>().ok()? {
            let call = Recorder::call_id(&identity, &(self.request)(input)).ok()?;
            pairs.extend(run.recorder.recall_call::<M>(call).ok()?.map(|answer| (input.clone(), answer)));
        }
        Some(Batch::new(pairs, None))
    }
}
