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

fn count(place: &Path, limit: Option<&Limit>) -> u64 {
    let in_file = |path: &PathBuf| {
        let survey = Survey::of(path, limit);
        match limit {
            _ if path.strip_prefix(place).is_ok_and(|inner| inner.iter().any(|step| step == "subagents")) => {
                0
            }
            Some(limit) => survey.openings.iter().filter(|place| limit.includes(place)).count(),
            None => survey.openings.len().max(usize::from(survey.format.is_some())),
        }
    };
    Found::at(place.canonicalize().ok()).logs.par_iter().map(in_file).sum::<usize>() as u64
}

/// For each agent that has any within `limit`.
pub(crate) fn conversations(limit: Option<&Limit>) -> Vec<Conversations> {
    let of_agent = |agent: &agents::CodingAgent| {
        let mut found =
            Conversations { agent: agent.title, conversations: 0, paths: Vec::new(), expires: agent.forgets };
        for place in agent.transcript_places() {
            let conversations = count(&place, limit);
            found.conversations += conversations;
            if conversations > 0 {
                found.paths.push(place.display().to_string());
            }
        }
        found
    };
    agents::ALL.iter().map(of_agent).filter(|found| found.conversations > 0).collect()
}
