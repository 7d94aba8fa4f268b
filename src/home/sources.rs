//! The `[[source]]` sections of the settings: places besides `logs` that every distill reads.

use std::path::{Path, PathBuf};
use std::str::FromStr;

use serde::{Deserialize, Serialize};

use crate::disk;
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
    /// A session of OpenClaw or pi, or the database of OpenClaw.
    Openclaw,
    /// One `{"messages": […]}`, or one object of the Responses API, a line.
    Openai,
    /// The events of GitHub Copilot CLI.
    Copilot,
    /// A session of Gemini CLI.
    Gemini,
    /// An agent transcript of Cursor.
    Cursor,
    /// A session of Qwen Code.
    Qwen,
    /// The database of OpenCode, or a session that it has exported.
    Opencode,
}

impl Format {
    pub(crate) const ALL: [Self; 10] = [
        Self::Stillhouse,
        Self::ClaudeCode,
        Self::Codex,
        Self::Openclaw,
        Self::Openai,
        Self::Copilot,
        Self::Gemini,
        Self::Cursor,
        Self::Qwen,
        Self::Opencode,
    ];

    /// The name that settings, flags and JSON use.
    pub fn name(self) -> &'static str {
        match self {
            Self::Stillhouse => "stillhouse",
            Self::ClaudeCode => "claude-code",
            Self::Codex => "codex",
            Self::Openclaw => "openclaw",
            Self::Openai => "openai",
            Self::Copilot => "copilot",
            Self::Gemini => "gemini",
            Self::Cursor => "cursor",
            Self::Qwen => "qwen",
            Self::Opencode => "opencode",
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
    /// A folder of the one project whose conversations are read.
    pub project: Option<String>,
    /// The place need not exist, or hold anything.
    #[serde(default)]
    pub optional: bool,
}

/// `~` is the user's folder, and a relative path starts at the home.
fn resolve(root: &Path, path: &str) -> PathBuf {
    root.join(disk::from_user(path.as_ref()).unwrap_or_else(|| path.into()))
}

impl SourceSettings {
    pub fn place(&self, root: &Path) -> PathBuf {
        resolve(root, &self.path)
    }

    pub fn project_place(&self, root: &Path) -> Option<PathBuf> {
        self.project.as_ref().map(|project| resolve(root, project).components().collect())
    }

    /// Each rule that the section must meet, with whether it does.
    pub fn rules(&self) -> [(bool, &'static str); 5] {
        let names_speakers = |fields: &Mapping| {
            fields.speaker.is_some() != (fields.operator.is_empty() && fields.own.is_empty())
        };
        [
            (!self.path.is_empty(), "source.path must name a file or a folder"),
            (
                self.project.as_deref() != Some(""),
                "source.project must name the project's folder, such as \".\"",
            ),
            (
                self.project.is_none() || self.fields.is_none(),
                "source.project and source.fields exclude each other, since mapped lines name no folder",
            ),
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
