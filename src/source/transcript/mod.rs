//! Other agents' transcripts, one file a format. Each reader turns a line into turns.
//!
//! A turn's episode holds its time, origin and text, and nothing that a resumed conversation would change. So
//! the copy there is the same episode. Where a tool gives its copies new times, marks tell them apart.

mod claude_code;
mod codex;
mod copilot;
pub(super) mod cursor;
mod gemini;
mod google_parts;
mod injected;
pub(crate) mod keep;
mod mapped;
mod openai;
mod openclaw;
mod opencode;
mod qwen;
#[cfg(test)]
mod tests;
mod thread;
pub(crate) mod turn;

use serde_json::Value;

use crate::home::sources::Format;
use crate::source::json;
use crate::source::project::Whereabouts;
use crate::source::terms::Terms;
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
pub(super) fn versions() -> [(&'static str, u32); 10] {
    [
        (Format::ClaudeCode.name(), claude_code::VERSION),
        (Format::Codex.name(), codex::VERSION),
        (Format::Openclaw.name(), openclaw::VERSION),
        (Format::Openai.name(), openai::VERSION),
        (Format::Copilot.name(), copilot::VERSION),
        (Format::Gemini.name(), gemini::VERSION),
        (Format::Cursor.name(), cursor::VERSION),
        (Format::Qwen.name(), qwen::VERSION),
        (Format::Opencode.name(), opencode::VERSION),
        (MAPPED, mapped::VERSION),
    ]
}

type Test = fn(&Value) -> bool;

/// The format that `line` can only be of, if there is one.
pub(super) fn recognize(line: &Value) -> Option<Format> {
    // Qwen Code's lines have the envelope of Claude Code's, and Gemini CLI and OpenCode have OpenAI's `messages`.
    let tests: [(Format, Test); 10] = [
        (Format::Stillhouse, |line| line.get("ts").is_some() && line.get("data").is_some()),
        (Format::Codex, codex::recognizes),
        (Format::Qwen, qwen::recognizes),
        (Format::ClaudeCode, claude_code::recognizes),
        (Format::Openclaw, openclaw::recognizes),
        (Format::Copilot, copilot::recognizes),
        (Format::Gemini, gemini::recognizes),
        (Format::Cursor, cursor::recognizes),
        (Format::Opencode, opencode::recognizes),
        (Format::Openai, openai::recognizes),
    ];
    tests.into_iter().find(|(_, recognizes)| recognizes(line)).map(|(format, _)| format)
}

fn place(format: Format, line: &Value) -> Place<'_> {
    match format {
        Format::ClaudeCode | Format::Qwen => claude_code::place(line),
        Format::Codex => codex::place(line),
        Format::Openclaw => openclaw::place(line),
        Format::Copilot => copilot::place(line),
        Format::Gemini => gemini::place(line),
        Format::Opencode => opencode::place(line),
        Format::Stillhouse | Format::Openai | Format::Cursor => Place::default(),
    }
}

/// Where `line` was written, if it says.
pub(super) fn whereabouts(format: Format, line: &Value) -> Option<Whereabouts> {
    place(format, line).whereabouts()
}

/// The messages within `line`, each of which is read after it as a line of its own.
pub(super) fn nested(format: Format, line: &Value) -> &[Value] {
    match format {
        Format::Gemini => gemini::nested(line),
        Format::Opencode => opencode::nested(line),
        _ => &[],
    }
}

/// What the readers remember from line to line of one file.
#[derive(Default)]
pub(super) struct Conversation {
    claude_code: claude_code::State,
    codex: codex::State,
    copilot: copilot::State,
    cursor: cursor::State,
    gemini: gemini::State,
    opencode: opencode::State,
    thread: Thread,
}

impl Conversation {
    /// `None` for our own format, whose lines are episodes as they stand.
    pub fn read(&mut self, format: Format, line: &Value, terms: &Terms, keep: Keep) -> Option<Line> {
        let around = &terms.surroundings;
        let mut read = match format {
            Format::Stillhouse => return None,
            Format::ClaudeCode => self.claude_code.read(line),
            Format::Codex => self.codex.read(line),
            Format::Openclaw => openclaw::read(line),
            Format::Openai => openai::read(line),
            Format::Copilot => self.copilot.read(line),
            Format::Gemini => self.gemini.read(line),
            Format::Cursor => self.cursor.read(line, around),
            Format::Qwen => qwen::read(line),
            Format::Opencode => self.opencode.read(line),
        };
        keep.apply(&mut read);
        let time = if let Line::Turns { time, .. } = &read { time.as_ref() } else { None };
        let day = |day: Option<Day>| day.map(|day| day.to_string()).unwrap_or_default();
        let when = if format == Format::Openai {
            // Each line is a request that repeats its conversation from the start, under a later time.
            self.thread = Thread::default();
            day(time.and_then(|time| timestamp::parse(time).ok()).map(|time| time.day()).or(terms.at))
        } else {
            time.map(json::written).or_else(|| around.name.clone()).unwrap_or_else(|| day(terms.at))
        };
        let mut place = place(format, line);
        place.folder = around.folder.as_deref().unwrap_or(place.folder);
        self.thread.follow(&place, &when, &mut read);
        Some(read)
    }

    /// Where the conversation began. It is given once, after the operator's first turn.
    pub fn take_opening(&mut self) -> Option<Whereabouts> {
        self.thread.take_opening()
    }
}
