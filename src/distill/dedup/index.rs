//! What dedup keeps in memory beside its table.

use std::collections::{BTreeMap, HashSet};

use super::election::Recent;
use super::evidence::Evidence;
use super::instructions::Instructions;
use super::shortlist::Shortlist;
use crate::engine::record::Id;
use crate::time::Day;

#[derive(Default)]
pub(crate) struct Index {
    pub(super) rows: Shortlist,
    pub(super) instructions: Instructions,
    pub(super) day: Option<Day>,
    pub(super) texts_today: HashSet<(Id, Option<Id>)>,
    pub(super) pairs_asked_today: u32,
    pub(super) episode: Id,
    /// Rows that the current episode has supported.
    pub(super) supported: HashSet<Id>,
    /// The day's passages that have joined a row, by its key.
    pub(super) joined: BTreeMap<Id, Vec<Evidence>>,
    pub(super) recent: Recent,
}
