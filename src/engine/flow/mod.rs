//! The dataflow graph: its stages, and how they are scheduled, remembered and replayed.

pub(crate) mod checkpoint;
mod context;
mod fold;
pub(crate) mod graph;
pub(crate) mod input;
mod map;
mod model;
mod node;
pub(crate) mod pieces;
mod recorder;
mod replay;
mod reserved;
mod run;
mod schedule;
mod spec;
mod table;
#[cfg(test)]
mod tests;

pub(crate) use checkpoint::Checkpoint;
pub(crate) use context::Partition;
pub use fold::Fold;
pub use graph::{Graph, Stream};
pub use input::Input;
pub(crate) use input::{Load, named_input};
pub use map::Map;
pub use recorder::{CallError, Model, Recorded};
pub(crate) use recorder::{Calls, Recorder};
pub(crate) use replay::{Recording, Replayed};
pub(crate) use reserved::Reserved;
pub(crate) use run::{Engine, Feed, Outcome};
pub(crate) use spec::Declared;
pub use spec::{Spec, StageInfo, StageKind};
pub use table::Table;
