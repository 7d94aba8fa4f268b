//! How a file is to be read.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::project::Limit;
use crate::home::sources::{Format, Mapping};
use crate::time::Day;

/// What a file's lines do not say about themselves. It is stored, so that the file can be read again alike.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Terms {
    pub format: Option<Format>,
    pub at: Option<Day>,
    pub fields: Option<Mapping>,
    /// The absolute folder of the project that its source is limited to.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub project: Option<PathBuf>,
    #[serde(default, skip_serializing_if = "Surroundings::is_empty")]
    pub surroundings: Surroundings,
}

/// What a file's place and name say of it, for a format whose lines do not.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Surroundings {
    /// The working folder.
    pub folder: Option<String>,
    /// The conversation's.
    pub name: Option<String>,
    /// For a file that opens without a time: the day of its last change when it was first read.
    pub day: Option<Day>,
    pub is_subagent: bool,
}

impl Surroundings {
    pub fn is_empty(&self) -> bool {
        *self == Self::default()
    }
}

impl Terms {
    /// Of the lines that have no time.
    pub fn day(&self) -> Option<Day> {
        self.at.or(self.surroundings.day)
    }

    pub fn limit(&self) -> Option<Limit> {
        self.project.as_deref().map(Limit::to)
    }
}
