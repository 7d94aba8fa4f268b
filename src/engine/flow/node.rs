//! What every kind of stage looks like to the scheduler.

use std::any::Any;
use std::sync::Arc;

use super::checkpoint::{Step, Yield};
use super::context::{Context, Task};
use super::input::{self, Input};
use crate::engine::record::Ref;
use crate::error::{Error, Result};

/// One partition of a stream.
#[derive(Clone)]
pub(crate) struct Batch {
    items: Arc<dyn Any + Send + Sync>,
    pub yielded: Yield,
    /// False where a model call failed on the way here.
    pub complete: bool,
}

impl Batch {
    pub fn new<I: Input>(items: Vec<I>, step: Option<Ref<Step>>) -> Self {
        Self {
            yielded: Yield { digest: input::digest(&items), step },
            items: Arc::new(items),
            complete: true,
        }
    }

    pub fn items<I: Input>(&self) -> Result<&[I]> {
        let items = self.items.downcast_ref::<Vec<I>>();
        items.map(Vec::as_slice).ok_or_else(|| Error::invalid("a stage was given a stream of another graph"))
    }
}

/// Turns each partition's input batches into an output batch, in order.
pub(super) type Worker<'a> = Box<dyn FnMut(&Task, &[Batch]) -> Result<Batch> + Send + 'a>;

pub(super) trait Node: Send + Sync {
    /// `resume` is this stage's step in the last partition that the run skips.
    fn worker<'a>(&'a self, run: &'a Context, resume: Option<Ref<Step>>) -> Worker<'a>;
}
