//! The versions of the readers, by which an ingest knows what it has to read again.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::transcript::{self, keep::Keep};
use crate::home::sources::Format;

/// That of the reader of our own format.
const OWN_VERSION: u32 = 1;
/// Stands among the versions for the bytes that were kept of each tool result, since a change has the same effect.
pub(crate) const KEPT: &str = "tool output";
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
    pub fn today(keep: Keep) -> Self {
        let all = transcript::versions()
            .into_iter()
            .chain([(Format::Stillhouse.name(), OWN_VERSION), (KEPT, keep.0)]);
        Self(all.map(|(name, version)| (name.to_owned(), version)).collect())
    }

    /// For a day that several have added to. They agree with no transcript reader, so the day is always looked at.
    pub fn forget_transcript_readers(&mut self) {
        self.0.retain(|name, _| name == Format::Stillhouse.name() || name == KEPT);
    }

    pub fn keep(&self) -> Keep {
        self.0.get(KEPT).map_or(Keep::ALL, |bytes| Keep(*bytes))
    }

    /// Those before them stored credentials as they were typed.
    pub fn mask_credentials(&self) -> bool {
        self.0.contains_key(KEPT)
    }

    /// These are left out of what is stored.
    pub fn are_the_first(&self) -> bool {
        self.0.len() == FIRST_RELEASE.len() && FIRST_RELEASE.iter().all(|name| self.0.get(*name) == Some(&1))
    }

    pub fn agree_on(&self, other: &Self, reader: &str) -> bool {
        self.0.get(reader) == other.0.get(reader)
            && (reader == Format::Stillhouse.name() || self.keep() == other.keep())
    }
}
