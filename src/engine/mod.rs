//! The dataflow engine and the event store under it. It knows nothing of agents, homes or models.

pub mod flow;
pub(crate) mod record;
pub(crate) mod store;
