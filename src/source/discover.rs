//! Finds the conversations of this user's coding agents.

use std::path::{Path, PathBuf};

use rayon::prelude::*;
use serde::Serialize;

use super::files::Found;
use super::project::Limit;
use super::survey::Survey;
use crate::home::agents;

/// The conversations that one agent has kept.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Conversations {
    /// The agent's name.
    pub agent: &'static str,
    /// How many there are. The files of subagents do not count.
    pub conversations: u64,
    /// The folders and databases that they are in.
    pub paths: Vec<String>,
    /// Whether the agent deletes them after 30 days, unless it is told otherwise.
    pub expires: bool,
}

/// The files at `place`, but for those of subagents.
fn transcripts(place: &Path) -> Vec<PathBuf> {
    let mut logs = place.canonicalize().map(Found::at).unwrap_or_default().logs;
    logs.retain(|path| {
        !path.strip_prefix(place).is_ok_and(|inner| inner.iter().any(|step| step == "subagents"))
    });
    logs
}

fn count(file: &Path, limit: Option<&Limit>) -> u64 {
    let survey = Survey::of(file, limit);
    let count = match limit {
        Some(limit) => survey.openings.iter().filter(|place| limit.includes(place)).count(),
        None => survey.openings.len().max(usize::from(survey.format.is_some())),
    };
    count as u64
}

/// Whether [`conversations`] would give any. It stops at the first.
pub(crate) fn any(limit: &Limit) -> bool {
    let mut places = agents::ALL.iter().flat_map(agents::CodingAgent::transcript_places);
    places.any(|place| transcripts(&place).par_iter().any(|file| count(file, Some(limit)) > 0))
}

/// For each agent that has any within `limit`.
pub(crate) fn conversations(limit: Option<&Limit>) -> Vec<Conversations> {
    let of_agent = |agent: &agents::CodingAgent| {
        let mut found =
            Conversations { agent: agent.title, conversations: 0, paths: Vec::new(), expires: agent.forgets };
        for place in agent.transcript_places() {
            let conversations: u64 = transcripts(&place).par_iter().map(|file| count(file, limit)).sum();
            found.conversations += conversations;
            if conversations > 0 {
                found.paths.push(place.display().to_string());
            }
        }
        found
    };
    agents::ALL.iter().map(of_agent).filter(|found| found.conversations > 0).collect()
}
