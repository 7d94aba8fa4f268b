//! What a reader makes of a line, and the helpers that all readers share.

use serde::Serialize;
use serde_json::{Value, json};

use crate::engine::record::Id;
use crate::source::episode::{Origin, TURN, text_mark};
use crate::source::json;
use crate::text::phrasing::abridge;

pub(super) const CALL: &str = "tool_call";
pub(super) const RESULT: &str = "tool_result";
const CALL_TITLE_CHARS: usize = 300;

/// One thing said or done in a conversation.
#[derive(Debug)]
pub(in crate::source) struct Turn {
    pub(super) kind: &'static str,
    pub(super) origin: Origin,
    pub(super) text: String,
    /// A turn that shares one of these with a stored episode is a copy of it.
    pub marks: Vec<Id>,
    /// It was typed while refusing a tool call.
    pub(super) refuses: bool,
    pub(super) setting: Option<Setting>,
}

/// What the agent had just done when the operator typed a turn.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Occasion {
    /// The turn opens its conversation, or the log does not say.
    #[default]
    Nothing,
    Reply,
    /// A reply that ended by asking something.
    Question,
    ToolCall,
    /// Work that the operator broke off.
    Interruption,
    /// A tool call that the operator refused.
    Refusal,
}

/// Where and when in a conversation the operator typed a turn.
#[derive(Debug)]
pub(super) struct Setting {
    pub conversation: String,
    /// Empty where the transcript names none.
    pub folder: String,
    pub occasion: Occasion,
    /// The [`text_mark`] of what the agent had last said or called; empty where there is nothing.
    pub follows: String,
}

impl Turn {
    pub(super) fn said(origin: Origin, text: impl Into<String>) -> Self {
        Self { kind: TURN, origin, text: text.into(), marks: Vec::new(), refuses: false, setting: None }
    }

    /// Whose the user's turns are, and whose the assistant's. Where a program gives the orders, neither is learned from.
    pub(super) fn speakers(is_delegated: bool) -> [Origin; 2] {
        if is_delegated { [Origin::External; 2] } else { [Origin::Operator, Origin::Own] }
    }

    /// What a program put into the conversation.
    pub(super) fn context(text: impl Into<String>) -> Self {
        Self { kind: "context", ..Self::said(Origin::External, text) }
    }

    pub(super) fn call(origin: Origin, tool: &str, input: &Value) -> Self {
        let input =
            input.as_str().and_then(|text| serde_json::from_str(text).ok()).unwrap_or_else(|| input.clone());
        let command = json::field(&input, &["command", "cmd"]).unwrap_or(&input);
        Self { kind: CALL, ..Self::said(origin, format!("{tool}: {}", json::written(command))) }
    }

    pub(super) fn result(output: &Value) -> Self {
        let text = if output.is_object() { json::written(output) } else { texts(output).join("\n") };
        Self { kind: RESULT, ..Self::said(Origin::External, text) }
    }

    pub(super) fn is_speech(&self) -> bool {
        self.kind == TURN
    }

    pub(super) fn is_context(&self) -> bool {
        self.kind == "context"
    }

    /// That of the episode that it will be.
    pub(super) fn text_mark(&self) -> String {
        if self.is_speech() {
            text_mark(&self.text)
        } else {
            text_mark(&abridge(&self.text, CALL_TITLE_CHARS))
        }
    }

    /// A tool call is kept as a title, which is shown and searched and never learned from.
    pub fn into_episode(self, ts: Value, format: &str) -> Value {
        let mut data = json!({"format": format, "origin": self.origin});
        if self.kind == CALL {
            data["title"] = abridge(&self.text, CALL_TITLE_CHARS).into();
            data["call"] = self.text.into();
        } else {
            data["content"] = self.text.into();
        }
        if let Some(Setting { conversation, folder, occasion, follows }) = self.setting {
            data["conversation"] = conversation.into();
            data["after"] = json!(occasion);
            for (name, value) in [("folder", folder), ("follows", follows)] {
                if !value.is_empty() {
                    data[name] = value.into();
                }
            }
        }
        let mut episode = json!({"ts": ts, "type": self.kind});
        episode["data"] = data;
        episode
    }
}

pub(in crate::source) enum Line {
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
    pub(super) fn of(time: Option<&Value>, mut turns: Vec<Turn>) -> Self {
        turns.retain(|turn| !turn.text.trim().is_empty());
        Self::Turns { time: time.cloned(), turns }
    }

    pub(super) fn bookkeeping() -> Self {
        Self::of(None, Vec::new())
    }

    pub(super) fn unknown(names: &[&str]) -> Self {
        let names: Vec<_> = names.iter().map(|name| if name.is_empty() { "(none)" } else { name }).collect();
        Self::Unknown(abridge(&names.join("/"), 80))
    }

    pub(super) fn without_content() -> Self {
        Self::Broken("a message without content".to_owned())
    }
}

/// The texts of a content that is a string or a list of parts. Images and thinking have none.
pub(crate) fn texts(content: &Value) -> Vec<&str> {
    let is_thought = |part: &Value| ["thinking", "reasoning"].contains(&json::text(part, &["type"]));
    let parts = parts(content).iter().filter(|part| !is_thought(part));
    parts.filter_map(|part| part.as_str().or_else(|| part["text"].as_str())).collect()
}

pub(crate) fn parts(content: &Value) -> &[Value] {
    content.as_array().map_or(std::slice::from_ref(content), Vec::as_slice)
}
