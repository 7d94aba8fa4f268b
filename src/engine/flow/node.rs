//! What every kind of stage looks like to the scheduler.

use std::any::Any;
use std::sync::Arc;

use rayon::prelude::*;

use super::checkpoint::{Step, Yield};
use super::context::{Context, Task};
use super::input::{self, Input};
use super::spec::Spec;
use crate::engine::record::{Body, Id, Item, Record, Ref};
use crate::error::{Error, Result};

/// A vector of inputs of any type.
trait Items: Any + Send + Sync {
    fn record_ids(&self) -> Vec<Id>;
}

impl<I: Input> Items for Vec<I> {
    fn record_ids(&self) -> Vec<Id> {
        input::parents(self)
    }
}

/// One partition of a stream.
#[derive(Clone)]
pub(crate) struct Batch {
    /// `None` in a replay, where the stage that made them is gone and only their digest is known.
    items: Option<Arc<dyn Items>>,
    pub yielded: Yield,
    /// False where a model call failed on the way here.
    pub complete: bool,
}

impl Batch {
    pub fn new<I: Input>(items: Vec<I>, step: Option<Ref<Step>>) -> Self {
        Self {
            yielded: Yield { digest: input::digest(&items), step },
            items: Some(Arc::new(items)),
            complete: true,
        }
    }

    pub fn of_digest(digest: Id) -> Self {
        Self { items: None, yielded: Yield { digest, step: None }, complete: true }
    }

    pub fn has_items(&self) -> bool {
        self.items.is_some()
    }

    /// Every record in the batch, if its items are known.
    pub fn record_ids(&self) -> Option<Vec<Id>> {
        self.items.as_ref().map(|items| items.record_ids())
    }

    pub fn items<I: Input>(&self) -> Result<&[I]> {
        let items = self.items.as_deref().and_then(|items| (items as &dyn Any).downcast_ref::<Vec<I>>());
        items.map(Vec::as_slice).ok_or_else(|| Error::invalid("a stage was given a stream of another graph"))
    }
}

/// Turns each partition's input batches into an output batch, in order.
pub(super) type Worker<'a> = Box<dyn FnMut(&Task, &[Batch]) -> Result<Batch> + Send + 'a>;

pub(super) trait Node: Send + Sync {
    /// `resume` is this stage's step in the last partition that the run skips.
    fn worker<'a>(&'a self, run: &'a Context, resume: Option<Ref<Step>>) -> Worker<'a>;

    /// The output of an earlier version of this stage, in today's types, so that the stages after it can still be
    /// computed. `None` where it cannot be had. The caller checks it against the stored digest.
    fn restore(&self, run: &Context, past: &Past) -> Option<Batch>;
}

/// What is known of one partition's pass through an earlier version of a stage.
pub(super) struct Past<'a> {
    pub spec: &'a Spec,
    pub task: &'a Task,
    /// `None` where they are not known, or are not of the types that the stage reads today.
    pub inputs: Option<&'a [Batch]>,
    /// What it stored, if it is a map or a fold.
    pub outputs: &'a [Record],
}

impl Past<'_> {
    /// The stored outputs, if they still fit a `T`.
    pub fn outputs_as<T: Body>(&self) -> Option<Batch> {
        let items: Result<Vec<Item<T>>> = self.outputs.par_iter().map(Record::decode).collect();
        items.ok().map(|items| Batch::new(items, None))
    }
}
