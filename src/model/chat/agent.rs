//! The coding agents whose commands can stand in for a model, and the flags that keep each to answering.

use std::ffi::OsString;
use std::path::Path;

use serde::{Deserialize, Serialize};

use crate::error::{At, Result};

/// Gemini CLI has no flag that takes its tools away, but it hides those that a policy denies.
const DENY_ALL: &str = "[[rule]]\ntoolName = \"*\"\ndecision = \"deny\"\npriority = 999\n";

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Agent {
    Claude,
    Codex,
    Gemini,
}

impl Agent {
    pub const ALL: [Self; 3] = [Self::Claude, Self::Codex, Self::Gemini];

    /// Its name in the settings, which is that of its command too.
    pub fn name(self) -> &'static str {
        match self {
            Self::Claude => "claude",
            Self::Codex => "codex",
            Self::Gemini => "gemini",
        }
    }

    pub fn title(self) -> &'static str {
        match self {
            Self::Claude => "Claude Code",
            Self::Codex => "Codex",
            Self::Gemini => "Gemini CLI",
        }
    }

    /// Those whose command is on the `PATH`. None is run.
    pub fn installed() -> Vec<Self> {
        Self::ALL.into_iter().filter(|agent| which::which(agent.name()).is_ok()).collect()
    }

    /// With these it answers the prompt on stdin once, with no tools. `scratch` takes any file that they name.
    pub(super) fn arguments(self, model: &str, scratch: &Path) -> Result<Vec<OsString>> {
        let words = |flags: &str| Vec::from_iter(flags.split_whitespace().map(OsString::from));
        let mut arguments = match self {
            Self::Claude => {
                let mut flags = words(
                    r#"--print --output-format text --no-session-persistence --strict-mcp-config
                       --disable-slash-commands --settings {"disableAllHooks":true} --tools"#,
                );
                flags.push(OsString::new());
                flags
            }
            // Its MCP servers come from the user's configuration, and only leaving that out stops them all.
            Self::Codex => words(
                r#"exec --ephemeral --skip-git-repo-check --ignore-user-config --sandbox read-only --color never
                   -c features.shell_tool=false -c features.unified_exec=false -c features.apps=false
                   -c features.plugins=false -c features.multi_agent=false -c web_search="disabled""#,
            ),
            Self::Gemini => {
                let policy = scratch.join("no-tools.toml");
                std::fs::write(&policy, DENY_ALL).at("write", &policy)?;
                let mut flags = words(
                    "--output-format text --skip-trust --extensions none --allowed-mcp-server-names none --policy",
                );
                flags.extend([policy.into(), "--prompt".into(), "Reply to the request above.".into()]);
                flags
            }
        };
        if !model.is_empty() {
            // In one argument, so that a name cannot pass for a flag.
            arguments.push(format!("--model={model}").into());
        }
        if self == Self::Codex {
            arguments.push("-".into());
        }
        Ok(arguments)
    }
}
