//! A typed dataflow graph over stored records, with memoization, lineage and replay.
//!
//! A run passes through ordered *partitions*; in Stillhouse's own graph each is a day. Every stage has
//! a thread, and bounded channels carry one partition at a time from stage to stage, so that stages
//! overlap. Work on single items is spread over rayon.
//!
//! | stage | does | is repeated |
//! |---|---|---|
//! | [`Map`] | makes records from one input | when that input or the stage's [`Spec`] changes |
//! | [`Fold`] | updates a table of rows, input by input | from the first partition that changed |
//! | [`Model`] | asks something that cannot be reproduced | never: the answer is recorded |
//!
//! [`Graph::select`] and [`Graph::join`] arrange records into a stage's inputs. The engine links every
//! record to the inputs that it was made from, so a stage has no lineage to write.

pub(crate) mod checkpoint;
mod context;
mod fold;
pub(crate) mod graph;
pub(crate) mod input;
mod map;
mod model;
mod node;
mod recorder;
mod replay;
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
pub(crate) use input::{Load, Loader, named_input};
pub use map::Map;
pub use recorder::{CallError, Model, Recorded};
pub(crate) use recorder::{Calls, Recorder};
pub(crate) use replay::{Recording, Replayed};
pub(crate) use run::{Engine, Feed, Outcome};
pub(crate) use spec::Declared;
pub use spec::{Spec, StageInfo, StageKind};
pub use table::Table;
