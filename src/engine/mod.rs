//! An event store in a folder, and a typed dataflow graph over it, with memoization, lineage and replay.
//! It knows nothing of agents, and needs no home, model or download.
//!
//! ```
//! use serde::{Deserialize, Serialize};
//! use stillhouse::engine::{Body, Graph, Spec, Store};
//!
//! #[derive(Serialize, Deserialize)]
//! struct Line(String);
//! impl Body for Line { const KIND: &'static str = "line"; }
//!
//! #[derive(Serialize, Deserialize)]
//! struct Number(i64);
//! impl Body for Number { const KIND: &'static str = "number"; }
//!
//! # let folder = tempfile::tempdir()?;
//! let mut store = Store::open(&folder)?;
//! store.append("2026-01-05", [Line("12".into()), Line("30".into())])?;
//!
//! let (mut graph, lines) = Graph::new::<Line>();
//! graph.try_map(Spec::new("parse", 1), lines, |line| Ok(vec![Number(line.0.parse()?)]));
//! let run = store.run(&graph)?;
//!
//! let numbers = store.outputs::<Number>(run.id, "parse")?;
//! assert_eq!(store.sources::<Line>(numbers[1].id())?[0].0, "30");
//! assert_eq!(store.run(&graph)?.work["parse"], 0);
//! assert!(store.replay(&graph, run.id)?.matches);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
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

mod embedded;
mod events;
pub(crate) mod flow;
mod links;
pub(crate) mod record;
mod runs;
pub(crate) mod store;

pub use embedded::Store;
pub use flow::{
    CallError, Fold, Graph, Input, Map, Model, Recorded, Spec, StageInfo, StageKind, Stream, Table,
};
pub use record::{Body, Id, Item};
pub use runs::{Replay, Run};

pub use crate::error::StageError;
