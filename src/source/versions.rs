//! The versions of the readers, by which an ingest knows what it has to read again.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::transcript;
use crate::home::sources::Format;

/// That of the reader of our own format.
const OWN_VERSION: u32 = 1;
const FIRST_RELEASE: [&str; 6] = ["stillhouse", "claude-code", "codex", "openclaw", "openai", "mapped"];

/// The version of each reader that a program had, by name.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct ReaderVersions(pub BTreeMap<String, u32>);

/// Those of the first release, which recorded none.
impl Default for ReaderVersions {
    fn default() -> Self {
        Self(FIRST_RELEASE.map(|name| (name.to_owned(), 1)).into())
    }
}

impl ReaderVersions {
    pub fn today() -> Self {
        let all = transcript::versions().into_iter().chain([(Format::Stillhouse.name(), OWN_VERSION)]);
        Self(all.map(|(name, version)| (name.to_owned(), version)).collect())
    }

    /// These are left out of what is stored.
    pub fn are_the_first(&self) -> bool {
        self.0.len() == FIRST_RELEASE.len() && FIRST_RELEASE.iter().all(|name| self.0.get(*name) == Some(&1))
    }

    pub fn agree_on(&self, other: &Self, reader: &str) -> bool {
        self.0.get(reader) == other.0.get(reader)
    }
}
