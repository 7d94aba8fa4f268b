//! The record of what a repair could not keep, by which `verify` tells that loss from new damage.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use crate::engine::record::{Body, Id};

/// What a repair could not keep. Links to these records may lead nowhere.
#[derive(Serialize, Deserialize)]
pub(crate) struct Gaps {
    pub missing: BTreeSet<Id>,
}

impl Body for Gaps {
    const KIND: &'static str = "gaps";
    const IRREPLACEABLE: bool = true;
}
