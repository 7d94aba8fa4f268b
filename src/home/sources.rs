//! The `[[source]]` sections of the settings: places besides `logs` that every distill reads.

use std::path::{Path, PathBuf};
use std::str::FromStr;

use serde::{Deserialize, Serialize};

use crate::error::Error;
use crate::time::Day;

/// The layout of a log's lines.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Format {
    /// `{"ts", "type", "data"}`, as in a home's `logs`.
    Stillhouse,
    /// A transcript of Claude Code.
    ClaudeCode,
    /// A rollout of Codex CLI.
    Codex,
    /// A session of OpenClaw.
    Openclaw,
    /// One `{"messages": […]}` a line.
    Openai,
}

impl Format {
    pub(crate) const ALL: [Self; 5] =
        [Self::Stillhouse, Self::ClaudeCode, Self::Codex, Self::Openclaw, Self::Openai];

    /// The name that settings, flags and JSON use.
    pub fn name(self) -> &'static str {
        match self {
            Self::Stillhouse => "stillhouse",
            Self::ClaudeCode => "claude-code",
            Self::Codex => "codex",
            Self::Openclaw => "openclaw",
            Self::Openai => "openai",
        }
    }
}

impl FromStr for Format {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self, Error> {
        crate::text::phrasing::one_of("format", name, &Self::ALL, Self::name)
    }
}

/// Where the lines of any other JSONL keep their parts. Each is a dotted path, such as `event.body`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Mapping {
    pub text: String,
    pub time: Option<String>,
    /// Without it, every line is the agent's own.
    pub speaker: Option<String>,
    /// The values of `speaker` that mean the operator.
    #[serde(default)]
    pub operator: Vec<String>,
    /// Those that mean the agent. Any other is external.
    #[serde(default)]
    pub own: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct SourceSettings {
    pub path: String,
    pub format: Option<Format>,
    pub at: Option<Day>,
    pub fields: Option<Mapping>,
}

impl SourceSettings {
    /// `~` is the user's folder, and a relative path starts at the home.
    pub fn place(&self, root: &Path) -> PathBuf {
        match (Path::new(&self.path).strip_prefix("~"), dirs::home_dir()) {
            (Ok(rest), Some(user)) => user.join(rest),
            _ => root.join(&self.path),
        }
    }

    /// Each rule that the section must meet, with whether it does.
    pub fn rules(&self) -> [(bool, &'static str); 3] {
        let names_speakers = |fields: &Mapping| {
            fields.speaker.is_some() != (fields.operator.is_empty() && fields.own.is_empty())
        };
        [
            (!self.path.is_empty(), "source.path must name a file or a folder"),
            (
                self.format.is_none() || self.fields.is_none(),
                "source.format and source.fields exclude each other",
            ),
            (
                self.fields.as_ref().is_none_or(names_speakers),
                "source.fields.speaker goes with a list of its values in `operator`, `own` or both",
            ),
        ]
    }
}
