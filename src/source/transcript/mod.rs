//! Other agents' transcripts, one file a format. Each reader turns a line into turns.
//!
//! A turn's episode holds its time, origin and text, and nothing that a resumed conversation would change. So
//! the copy there is the same episode. Where a tool gives its copies new times, marks tell them apart.

mod claude_code;
mod codex;
mod injected;
pub(crate) mod keep;
mod mapped;
mod openai;
mod openclaw;
#[cfg(test)]
mod tests;
mod thread;
pub(crate) mod turn;

use serde_json::Value;

use crate::home::sources::Format;
use crate::source::json;
use crate::text::timestamp;
use crate::time::Day;
use keep::Keep;
use thread::{Place, Thread};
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
    thread: Thread,
}

impl Conversation {
    /// `None` for our own format, whose lines are episodes as they stand. `at` is the day of undated lines.
    pub fn read(&mut self, format: Format, line: &Value, at: Option<Day>, keep: Keep) -> Option<Line> {
        let (mut read, place) = match format {
            Format::Stillhouse => return None,
            Format::ClaudeCode => (self.claude_code.read(line), claude_code::place(line)),
            Format::Codex => (self.codex.read(line), codex::place(line)),
            Format::Openclaw => (openclaw::read(line), openclaw::place(line)),
            Format::Openai => (openai::read(line), Place::default()),
        };
        keep.apply(&mut read);
        let time = if let Line::Turns { time, .. } = &read { time.as_ref() } else { None };
        let day = |day: Option<Day>| day.map(|day| day.to_string()).unwrap_or_default();
        let when = if format == Format::Openai {
            // Each line is a request that repeats its conversation from the start, under a later time.
            self.thread = Thread::default();
            day(time.and_then(|time| timestamp::parse(time).ok()).map(|time| time.day()).or(at))
        } else {
            time.map_or_else(|| day(at), json::written)
        };
        self.thread.follow(&place, &when, &mut read);
        Some(read)
    }
}
