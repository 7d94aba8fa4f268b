//! What step 0 records of an episode.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::distill::instructions::head::Heard;
use crate::engine::record::{Body, Id};
use crate::model::Similarity;
use crate::time::Time;

/// What step 0 makes of an episode. Patterns are of the last two classes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Class {
    /// Kept in the log and left out of knowledge.
    Noise,
    /// Ordinary experience.
    Uncategorized,
    /// Bears on the constitution.
    Constitutional,
}

impl Class {
    pub(crate) const ALL: [Self; 3] = [Self::Noise, Self::Uncategorized, Self::Constitutional];

    /// The name that files and JSON use.
    pub fn name(self) -> &'static str {
        match self {
            Self::Noise => "noise",
            Self::Uncategorized => "uncategorized",
            Self::Constitutional => "constitutional",
        }
    }
}

/// Why a passage is not evidence.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Dismissal {
    Echo,
    Chatter,
    /// The agent's own digest of other episodes.
    Summary,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Fate {
    pub category: Result<Class, Dismissal>,
    pub score: Similarity,
    /// In a language that the embedding model does not know.
    pub unreadable: bool,
    /// Where it is a remark of the operator's, which is grouped with their others and not by the usual rules.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub heard: Option<Heard>,
}

/// Step 0's judgement of one episode, which is its first parent.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Verdict {
    /// The class.
    pub class: Class,
    /// Why, in words.
    pub reason: String,
    /// From 0 to 10,000; higher is more constitutional.
    pub score: i32,
    /// The episode's timestamp as its log wrote it.
    pub ts: String,
    pub(crate) time: Time,
    pub(crate) passages: BTreeMap<Id, Fate>,
}

impl Body for Verdict {
    const KIND: &'static str = "verdict";
}
