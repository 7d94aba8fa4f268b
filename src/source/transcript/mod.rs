//! Other agents' transcripts, one file a format. Each reader turns a line into turns.
//!
//! A turn's episode holds its time, origin and text, and nothing of the session around it. So the copy in a
//! resumed conversation is the same episode. Where a tool gives its copies new times, marks tell them apart.

mod claude_code;
mod codex;
mod injected;
mod mapped;
mod openai;
mod openclaw;
#[cfg(test)]
mod tests;
pub(crate) mod turn;

use serde_json::Value;

use crate::home::sources::Format;
use turn::Line;

pub(super) use mapped::read as read_mapped;

/// The name of the reader that a source's `fields` drive. The others have the names of their formats.
pub(super) const MAPPED: &str = "mapped";

/// Each reader's name and version. Raise a version whenever the same file would give other episodes or marks,
/// also where the change is in code that the readers share. Its files are then read again.
pub(super) fn versions() -> [(&'static str, u32); 5] {
    [
        (Format::ClaudeCode.name(), claude_code::VERSION),
        (Format::Codex.name(), codex::VERSION),
        (Format::Openclaw.name(), openclaw::VERSION),
        (Format::Openai.name(), openai::VERSION),
        (MAPPED, mapped::VERSION),
    ]
}

/// The format that `line` can only be of, if there is one.
pub(super) fn recognize(line: &Value) -> Option<Format> {
    if line.get("ts").is_some() && line.get("data").is_some() {
        Some(Format::Stillhouse)
    } else if codex::recognizes(line) {
        Some(Format::Codex)
    } else if claude_code::recognizes(line) {
        Some(Format::ClaudeCode)
    } else if openclaw::recognizes(line) {
        Some(Format::Openclaw)
    } else if openai::recognizes(line) {
        Some(Format::Openai)
    } else {
        None
    }
}

/// What the readers remember from line to line of one file.
#[derive(Default)]
pub(super) struct Conversation {
    claude_code: claude_code::State,
    codex: codex::State,
}

impl Conversation {
    /// `None` for our own format, whose lines are episodes as they stand.
    pub fn read(&mut self, format: Format, line: &Value) -> Option<Line> {
        match format {
            Format::Stillhouse => None,
            Format::ClaudeCode => Some(self.claude_code.read(line)),
            Format::Codex => Some(self.codex.read(line)),
            Format::Openclaw => Some(openclaw::read(line)),
            Format::Openai => Some(openai::read(line)),
        }
    }
}
