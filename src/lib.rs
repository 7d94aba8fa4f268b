//! Stillhouse distills an AI agent's activity logs into knowledge, skills, rules, an identity and
//! amendments to its constitution. A person approves every change, every line traces to the episodes
//! behind it, and every history replays to the same hash.
//!
//! [`Stillhouse`] is the handle on an agent's home:
//!
//! ```
//! use stillhouse::{Approval, DistillOptions, ReplayOptions, Stillhouse};
//!
//! # let folder = tempfile::tempdir()?;
//! # std::fs::create_dir(folder.path().join("logs"))?;
//! # let (folder, _kept) = (folder.path().to_owned(), folder);
//! for day in ["2026-01-05", "2026-01-06", "2026-01-07"] {
//!     let episode = serde_json::json!({"ts": day, "data": "Drain a node before you reboot it."});
//!     std::fs::write(folder.join(format!("logs/{day}.jsonl")), episode.to_string())?;
//! }
//! let home = Stillhouse::open(&folder)?;
//! let run = home.distill(&DistillOptions::default())?;
//! home.approve(&run.proposals[0].to_string(), &Approval::default())?;
//!
//! assert_eq!(home.trace(&run.best[0].id.to_string())?.episodes.len(), 3);
//! assert!(home.replay(&ReplayOptions::default())?.matches);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! Options and results may gain fields, so start from `Default::default()` and set what you need.
//! To leave out the command line, the review desk and MCP, turn off the default features.
//!
//! [`engine`] is the event store and the dataflow graph underneath, which any program can embed by itself.
//! [`Stillhouse::with_stages`] adds stages of your own to a home's graph.

// Some of the handle's inner calls serve only one of the fronts.
#![cfg_attr(not(all(feature = "web", feature = "mcp")), allow(dead_code))]

// Each module uses only those above it.
mod error;

mod event;
mod time;

mod disk;

pub mod engine;

mod text;

mod model;

mod home;

mod source;

mod distill;

mod gate;

mod rulebook;

mod draft;

mod export;

mod query;

mod team;

mod learn;

mod setup;

mod care;

mod handle;

#[cfg(feature = "web")]
mod web;

#[cfg(feature = "mcp")]
mod mcp;

#[cfg(feature = "cli")]
#[doc(hidden)]
pub mod cli;

#[cfg(feature = "python")]
mod python;

#[cfg(any(fuzzing, test))]
pub mod fuzz;

#[cfg(test)]
mod releases;

/// The parts of [`engine`] that a stage for [`Stillhouse::with_stages`] is made of.
pub mod flow {
    pub use crate::engine::{
        CallError, Fold, Graph, Input, Map, Model, Recorded, Spec, StageInfo, StageKind, Stream, Table,
    };
}

pub use care::backup::Archived;
pub use care::repair::Repaired;
pub use care::verify::Verified;
pub use distill::runs::compare::{Diff, RecipeChange, Reclassified, Regrouped, Weakened};
pub use distill::runs::replay::{Drift, ReplayOptions};
pub use distill::{Class, DayTally, Passage, Pattern, PatternBrief, Replay, Streams, Verdict};
pub use draft::{DraftKind, DraftOptions, Drafted, SetAside};
pub use engine::record::{Body, Id, Item};
pub use error::{Error, ErrorKind, Result};
pub use event::Event;
pub use export::ExportOptions;
pub use export::change::Exported;
pub use gate::propose::distill::{DistillOptions, Distilled};
pub use gate::propose::forget::ForgetOptions;
pub use gate::propose::reprocess::{Comparison, ReprocessOptions, Reprocessed};
pub use gate::propose::upgrade::Upgrade;
pub use gate::purge::copies::{OtherCopy, Shared};
pub use gate::reviewed::{
    Change, DiffLine, FileChange, Forgotten, Nearest, PatternChange, ProposalState, Review,
};
pub use gate::{Approval, Channel, Decided, Rejection};
pub use handle::Stillhouse;
pub use home::consent::Consent;
pub use home::documents::Author;
pub use home::prompt::Prompt;
pub use home::provenance::problem::Problem;
pub use home::sources::Format;
pub use learn::{LearnOptions, Learned};
pub use model::Embedding;
pub use model::chat::ChatUsage;
pub use query::audit::results::{Audit, AuditedRule, Quotation, RuleLine, RulePair};
pub use query::audit::skills::AuditedSkill;
pub use query::audit::verdict::RuleVerdict;
pub use query::episodes::{EpisodeRow, EpisodesOptions};
pub use query::lineage::blame::{Blame, BlamedLine};
pub use query::lineage::impact::{Impact, LayerLine, LineUptake};
pub use query::lineage::sentence::{Neighbour, Sentence};
pub use query::lineage::trace::{Step, Trace};
pub use query::lineage::why::Why;
pub use query::search::{Hit, HitKind, SearchOptions};
pub use query::status::{Pending, Status};
pub use query::uptake::{RisenWord, Uptake, UptakeState};
pub use rulebook::since::DatedBy;
pub use setup::start::{InitOptions, Started};
pub use source::citation::{Link, Source};
pub use source::discover::Conversations;
pub use source::locate::{Location, SourceState};
pub use source::{Episode, Field, IngestOptions, Ingested, Origin, Skipped};
pub use team::check::Checked;
pub use team::share::{Published, ShareOptions};
pub use time::Day;
