//! What a stage says about itself, and so what its results are remembered under.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::engine::record::Id;

/// A stage's name, the version of its logic and every setting that can change its output.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Spec {
    /// Unique within a graph.
    pub name: String,
    /// Raise it whenever the same inputs would give other outputs.
    pub version: u32,
    /// The settings, as text.
    pub settings: BTreeMap<String, String>,
}

impl Spec {
    /// A stage without settings.
    pub fn new(name: impl Into<String>, version: u32) -> Self {
        Self { name: name.into(), version, settings: BTreeMap::new() }
    }

    /// Adds a setting.
    #[must_use]
    pub fn with(mut self, name: &str, value: impl ToString) -> Self {
        self.settings.insert(name.to_owned(), value.to_string());
        self
    }

    /// Adds the version of a `part` of the logic that several stages share. Version 1 adds nothing, so that work
    /// which was stored before the part had a version still counts.
    #[must_use]
    pub(crate) fn with_version_of(self, part: &str, version: u32) -> Self {
        if version == 1 { self } else { self.with(part, version) }
    }

    pub(crate) fn fingerprint(&self) -> Id {
        let version = self.version.to_le_bytes();
        let mut parts = vec![self.name.as_bytes(), &version];
        parts.extend(self.settings.iter().flat_map(|(name, value)| [name.as_bytes(), value.as_bytes()]));
        Id::derive("stage", &parts)
    }
}

/// How the engine treats a stage.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum StageKind {
    /// Reads each partition's records from the store.
    Source,
    /// Arranges records and makes none.
    Join,
    /// See [`Map`](super::Map).
    Map,
    /// See [`Fold`](super::Fold).
    Fold,
    /// See [`Model`](super::Model).
    Model,
}

/// A stage as it was declared.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct StageInfo {
    /// Its name, version and settings.
    pub spec: Spec,
    /// How the engine treats it.
    pub kind: StageKind,
    /// The names of the stages that it reads.
    pub inputs: Vec<String>,
}

/// All that a run has to keep of its graph in order to be replayed by a later one.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Declared {
    pub stages: Vec<StageInfo>,
    /// The names of the stages whose outputs the root covers, in order.
    pub rooted: Vec<String>,
}
