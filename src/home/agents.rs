//! The coding agents: where each keeps its transcripts, and which files it loads.

use std::path::PathBuf;

use super::sources::Format;
use crate::disk;

pub(crate) const AGENTS_FILE: &str = "AGENTS.md";
pub(crate) const OVERRIDE_FILE: &str = "AGENTS.override.md";
pub(crate) const CLAUDE_FILE: &str = "CLAUDE.md";
pub(crate) const SHARED_SKILLS: &str = ".agents/skills";
pub(crate) const CLAUDE_SKILLS: &str = ".claude/skills";

pub(crate) struct CodingAgent {
    pub title: &'static str,
    pub format: Format,
    /// The variable that moves its folder, and the way from there to that folder.
    variable: (&'static str, &'static str),
    /// Its folder otherwise, from the user's.
    usual_folder: &'static str,
    /// From its folder.
    transcripts: &'static [&'static str],
    /// It deletes transcripts after 30 days, unless it is told otherwise.
    pub forgets: bool,
    /// The instruction files of a project, of which it loads the first that exists.
    pub loads: &'static [&'static str],
    /// It also loads the files that those name with an `@`.
    pub follows_imports: bool,
    /// The instruction file to create where there is none.
    pub usual_file: &'static str,
    /// The file in its folder that it loads in every project.
    pub personal_file: Option<&'static str>,
    pub skills: &'static str,
}

/// What most agents have in common.
const USUAL: CodingAgent = CodingAgent {
    title: "",
    format: Format::Stillhouse,
    variable: ("", ""),
    usual_folder: "",
    transcripts: &[],
    forgets: false,
    loads: &[AGENTS_FILE],
    follows_imports: false,
    usual_file: AGENTS_FILE,
    personal_file: None,
    skills: SHARED_SKILLS,
};

const CLAUDE_CODE: CodingAgent = CodingAgent {
    title: "Claude Code",
    format: Format::ClaudeCode,
    variable: ("CLAUDE_CONFIG_DIR", ""),
    usual_folder: ".claude",
    transcripts: &["projects"],
    forgets: true,
    loads: &[CLAUDE_FILE, ".claude/CLAUDE.md"],
    follows_imports: true,
    usual_file: CLAUDE_FILE,
    personal_file: Some(CLAUDE_FILE),
    skills: CLAUDE_SKILLS,
};

const CODEX: CodingAgent = CodingAgent {
    title: "Codex",
    format: Format::Codex,
    variable: ("CODEX_HOME", ""),
    usual_folder: ".codex",
    transcripts: &["sessions", "archived_sessions"],
    loads: &[OVERRIDE_FILE, AGENTS_FILE],
    personal_file: Some(AGENTS_FILE),
    ..USUAL
};

pub(crate) const GEMINI: CodingAgent = CodingAgent {
    title: "Gemini CLI",
    format: Format::Gemini,
    variable: ("GEMINI_CLI_HOME", ".gemini"),
    usual_folder: ".gemini",
    transcripts: &["tmp"],
    forgets: true,
    loads: &["GEMINI.md"],
    follows_imports: true,
    usual_file: "GEMINI.md",
    personal_file: Some("GEMINI.md"),
    ..USUAL
};

/// OpenClaw and pi share a format, and the first entry for a format speaks for it in an export.
pub(crate) static ALL: [CodingAgent; 9] = [
    CLAUDE_CODE,
    CODEX,
    GEMINI,
    CodingAgent {
        title: "Copilot CLI",
        format: Format::Copilot,
        variable: ("COPILOT_HOME", ""),
        usual_folder: ".copilot",
        transcripts: &["session-state"],
        personal_file: Some("copilot-instructions.md"),
        ..USUAL
    },
    CodingAgent {
        title: "Cursor",
        format: Format::Cursor,
        usual_folder: ".cursor",
        transcripts: &["projects"],
        ..USUAL
    },
    CodingAgent {
        title: "Qwen Code",
        format: Format::Qwen,
        variable: ("QWEN_HOME", ""),
        usual_folder: ".qwen",
        transcripts: &["projects"],
        personal_file: Some("QWEN.md"),
        ..USUAL
    },
    CodingAgent {
        title: "OpenCode",
        format: Format::Opencode,
        variable: ("XDG_DATA_HOME", "opencode"),
        usual_folder: ".local/share/opencode",
        transcripts: &["opencode.db"],
        loads: &[AGENTS_FILE, CLAUDE_FILE],
        ..USUAL
    },
    CodingAgent {
        title: "OpenClaw",
        format: Format::Openclaw,
        variable: ("OPENCLAW_STATE_DIR", ""),
        usual_folder: ".openclaw",
        transcripts: &["agents"],
        ..USUAL
    },
    CodingAgent {
        title: "pi",
        format: Format::Openclaw,
        variable: ("PI_CODING_AGENT_DIR", ""),
        usual_folder: ".pi/agent",
        transcripts: &["sessions"],
        ..USUAL
    },
];

impl CodingAgent {
    /// This user's, whether or not it exists.
    pub fn folder(&self) -> Option<PathBuf> {
        let (name, inner) = self.variable;
        let moved = std::env::var_os(name).filter(|path| !path.is_empty());
        let moved =
            moved.and_then(|path| std::path::absolute(disk::from_user(path.as_ref())?.join(inner)).ok());
        moved.or_else(|| Some(dirs::home_dir()?.join(self.usual_folder)))
    }

    pub fn transcript_places(&self) -> Vec<PathBuf> {
        self.folder()
            .iter()
            .flat_map(|folder| self.transcripts.iter().map(|place| folder.join(place)))
            .collect()
    }
}
