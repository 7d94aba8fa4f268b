//! The shapes in which records reach a stage.

use rayon::prelude::*;

use crate::engine::record::{Body, Id, Item};
use crate::engine::store::Store;
use crate::error::{Error, Result, StageError};

/// One input of a stage: an [`Item`], or tuples, options and vectors of them.
///
/// The trait is sealed. An input is made only of stored records, which is how the engine knows both
/// whether it has been seen before and what an output's parents are.
pub trait Input: sealed::Records + Clone + Send + Sync + 'static {}

impl<T: sealed::Records + Clone + Send + Sync + 'static> Input for T {}

pub(crate) mod sealed {
    use crate::engine::record::Id;

    pub trait Records {
        /// `Ok` for each record, and `Err` with a length wherever the shape can vary.
        fn walk(&self, visit: &mut dyn FnMut(Result<Id, usize>));
    }
}

impl<T> sealed::Records for Item<T> {
    fn walk(&self, visit: &mut dyn FnMut(Result<Id, usize>)) {
        visit(Ok(self.id()));
    }
}

fn walk_all<I: sealed::Records>(inputs: &[I], visit: &mut dyn FnMut(Result<Id, usize>)) {
    visit(Err(inputs.len()));
    inputs.iter().for_each(|input| input.walk(visit));
}

impl<I: sealed::Records> sealed::Records for Vec<I> {
    fn walk(&self, visit: &mut dyn FnMut(Result<Id, usize>)) {
        walk_all(self, visit);
    }
}

impl<I: sealed::Records> sealed::Records for Option<I> {
    fn walk(&self, visit: &mut dyn FnMut(Result<Id, usize>)) {
        walk_all(self.as_slice(), visit);
    }
}

/// Makes an [`Input`] of a struct whose fields are inputs. Every field must be named.
///
/// The order given here is that of an output's parents, so a change to it changes ids.
macro_rules! named_input {
    ($name:ident { $($field:ident),+ }) => {
        impl $crate::engine::flow::input::sealed::Records for $name {
            fn walk(&self, visit: &mut dyn FnMut(::std::result::Result<$crate::engine::record::Id, usize>)) {
                let Self { $($field),+ } = self;
                $($crate::engine::flow::input::sealed::Records::walk($field, visit);)+
            }
        }
    };
}
pub(crate) use named_input;

/// An input of fixed shape, which a graph's source can read back from a flat list of ids.
pub(crate) trait Load: Input {
    /// What it keeps from one partition to the next.
    type Memory: Default + Send;

    /// The inputs of a partition. It is called on the run's pool.
    fn load(store: &Store, ids: &[Id], memory: &mut Self::Memory) -> Result<Vec<Self>>;
}

macro_rules! tuple_inputs {
    ($($part:ident $at:tt),+) => {
        impl<$($part: sealed::Records),+> sealed::Records for ($($part,)+) {
            fn walk(&self, visit: &mut dyn FnMut(Result<Id, usize>)) {
                $(self.$at.walk(visit);)+
            }
        }
    };
}

tuple_inputs!(A 0, B 1);
tuple_inputs!(A 0, B 1, C 2);
tuple_inputs!(A 0, B 1, C 2, D 3);
tuple_inputs!(A 0, B 1, C 2, D 3, E 4);

/// The records in `input`, each once, in order.
pub(super) fn parents(input: &impl Input) -> Vec<Id> {
    let mut ids = Vec::new();
    input.walk(&mut |part| ids.extend(part.ok()));
    without_repeats(ids)
}

/// The error for a `stage` that failed on the input with these `records`.
pub(super) fn failure(stage: &str, records: &[Id], cause: StageError) -> Error {
    let input = records.first().map_or(String::new(), |record| format!(", given record {record},"));
    Error::of_stage(&format!("stage `{stage}`{input}"), cause)
}

pub(super) fn without_repeats(mut ids: Vec<Id>) -> Vec<Id> {
    let mut seen = foldhash::HashSet::with_capacity_and_hasher(ids.len(), Default::default());
    ids.retain(|id| seen.insert(*id));
    ids
}

/// Equal exactly for the same records in the same shape.
pub(super) fn digest<I: Input>(inputs: &[I]) -> Id {
    let mut bytes = Vec::new();
    walk_all(inputs, &mut |part| match part {
        Ok(id) => bytes.extend_from_slice(id.as_bytes()),
        Err(length) => bytes.extend_from_slice(&(length as u64).to_le_bytes()),
    });
    Id::derive("inputs", &[&bytes])
}

/// Records that one job of the pool reads together.
pub(super) const RECORDS_PER_JOB: usize = 256;

impl<T: Body> Load for Item<T> {
    type Memory = ();

    fn load(store: &Store, ids: &[Id], (): &mut ()) -> Result<Vec<Self>> {
        let jobs = ids.par_chunks(RECORDS_PER_JOB).map(|ids| store.get_all(ids));
        Ok(jobs.collect::<Result<Vec<_>>>()?.into_iter().flatten().collect())
    }
}

/// The [`digest`] of a stream of single records.
pub(super) fn digest_of_records(ids: &[Id]) -> Id {
    let mut bytes = (ids.len() as u64).to_le_bytes().to_vec();
    ids.iter().for_each(|id| bytes.extend_from_slice(id.as_bytes()));
    Id::derive("inputs", &[&bytes])
}
