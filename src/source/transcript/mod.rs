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

use serde_json::{Value, json};

pub(super) use mapped::read as read_mapped;

use super::episode::TURN;
use super::{Origin, json};
use crate::home::sources::Format;
use crate::home::text::abridge;
use crate::record::Id;

const CALL_TITLE_CHARS: usize = 300;

/// One thing said or done in a conversation.
#[derive(Debug)]
pub(super) struct Turn {
    kind: &'static str,
    origin: Origin,
    text: String,
    /// A turn that shares one of these with a stored episode is a copy of it.
    pub marks: Vec<Id>,
}

impl Turn {
    fn said(origin: Origin, text: impl Into<String>) -> Self {
        Self { kind: TURN, origin, text: text.into(), marks: Vec::new() }
    }

    /// What a program put into the conversation.
    fn context(text: impl Into<String>) -> Self {
        Self { kind: "context", ..Self::said(Origin::External, text) }
    }

    fn call(origin: Origin, tool: &str, input: &Value) -> Self {
        let input =
            input.as_str().and_then(|text| serde_json::from_str(text).ok()).unwrap_or_else(|| input.clone());
        let command = json::field(&input, &["command", "cmd"]).unwrap_or(&input);
        Self { kind: "tool_call", ..Self::said(origin, format!("{tool}: {}", json::written(command))) }
    }

    fn result(output: &Value) -> Self {
        let text = if output.is_object() { json::written(output) } else { texts(output).join("\n") };
        Self { kind: "tool_result", ..Self::said(Origin::External, text) }
    }

    fn is_speech(&self) -> bool {
        self.kind == TURN
    }

    /// A tool call is kept as a title, which is shown and searched and never learned from.
    pub fn into_episode(self, ts: Value, format: &str) -> Value {
        let mut data = json!({"format": format, "origin": self.origin});
        if self.kind == "tool_call" {
            data["title"] = abridge(&self.text, CALL_TITLE_CHARS).into();
            data["call"] = self.text.into();
        } else {
            data["content"] = self.text.into();
        }
        let mut episode = json!({"ts": ts, "type": self.kind});
        episode["data"] = data;
        episode
    }
}

pub(super) enum Line {
    /// None for a line that only keeps the tool's books.
    Turns {
        time: Option<Value>,
        turns: Vec<Turn>,
    },
    /// Of a type, named here, that the reader does not know.
    Unknown(String),
    Broken(String),
}

impl Line {
    fn of(time: Option<&Value>, mut turns: Vec<Turn>) -> Self {
        turns.retain(|turn| !turn.text.trim().is_empty());
        Self::Turns { time: time.cloned(), turns }
    }

    fn bookkeeping() -> Self {
        Self::of(None, Vec::new())
    }

    fn unknown(names: &[&str]) -> Self {
        let names: Vec<_> = names.iter().map(|name| if name.is_empty() { "(none)" } else { name }).collect();
        Self::Unknown(abridge(&names.join("/"), 80))
    }

    fn without_content() -> Self {
        Self::Broken("a message without content".to_owned())
    }
}

/// The texts of a content that is a string or a list of parts. Images and thinking have none.
fn texts(content: &Value) -> Vec<&str> {
    let is_thought = |part: &Value| ["thinking", "reasoning"].contains(&json::text(part, &["type"]));
    let parts = parts(content).iter().filter(|part| !is_thought(part));
    parts.filter_map(|part| part.as_str().or_else(|| part["text"].as_str())).collect()
}

fn parts(content: &Value) -> &[Value] {
    content.as_array().map_or(std::slice::from_ref(content), Vec::as_slice)
}

/// The format that `line` can only be of, if there is one.
pub(super) fn recognize(line: &Value) -> Option<Format> {
    match () {
        () if line.get("ts").is_some() && line.get("data").is_some() => Some(Format::Stillhouse),
        () if codex::recognizes(line) => Some(Format::Codex),
        () if claude_code::recognizes(line) => Some(Format::ClaudeCode),
        () if openclaw::recognizes(line) => Some(Format::Openclaw),
        () if openai::recognizes(line) => Some(Format::Openai),
        () => None,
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
