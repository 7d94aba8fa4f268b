//! Gemini CLI: a header, and then `{id, timestamp, type, content}`. Earlier releases wrote one object with `messages`.

use std::collections::HashSet;

use serde_json::Value;

use super::google_parts::{call, each, result, said, typed};
use super::thread::Place;
use super::turn::{Line, Turn, parts};
use crate::engine::record::Id;
use crate::source::json::{field, text};

pub(super) const VERSION: u32 = 1;

/// Lines that revise earlier ones. What was typed before a rewind has still been typed, so they take nothing back.
const REVISIONS: [&str; 3] = ["$set", "$patch", "$rewindTo"];

fn is_header(line: &Value) -> bool {
    line["sessionId"].is_string() && line["projectHash"].is_string()
}

pub(super) fn recognizes(line: &Value) -> bool {
    is_header(line) || line["type"] == "gemini" && line.get("content").is_some()
}

pub(super) fn place(line: &Value) -> Place<'_> {
    Place { session: text(line, &["sessionId"]), ..Place::default() }
}

/// The messages that a line holds within it.
pub(super) fn nested(line: &Value) -> &[Value] {
    line["messages"].as_array().or(line["$set"]["messages"].as_array()).map_or(&[], Vec::as_slice)
}

#[derive(Default)]
pub(super) struct State {
    is_subagent: bool,
    /// A message is written again whenever it changes, and a tool's result stands in two messages.
    seen: HashSet<Id>,
}

impl State {
    pub fn read(&mut self, line: &Value) -> Line {
        if is_header(line) {
            *self = Self { is_subagent: line["kind"] == "subagent", ..Self::default() };
            return Line::bookkeeping();
        }
        let [person, agent] = Turn::speakers(self.is_subagent);
        let (id, content) = (text(line, &["id"]), &line["content"]);
        let response = |response: &Value| (text(response, &["id"]).to_owned(), result(response));
        let mut turns: Vec<(String, Turn)> = each(content, "functionResponse").map(response).collect();
        match text(line, &["type"]) {
            "user" => {
                let words = typed(field(line, &["displayContent"]).unwrap_or(content), person);
                turns.extend(words.into_iter().map(|turn| (id.to_owned(), turn)));
            }
            "gemini" => {
                turns.push((id.to_owned(), said(content, agent)));
                for called in parts(&line["toolCalls"]).iter().filter(|called| called.is_object()) {
                    turns.push((format!("{id} {}", called["id"]), call(called, agent)));
                    turns.extend(each(&called["result"], "functionResponse").map(response));
                }
            }
            "info" | "warning" | "error" => {}
            "" if REVISIONS.iter().any(|key| line.get(key).is_some()) => {}
            other => return Line::unknown(&[other]),
        }
        turns.retain(|(id, turn)| {
            self.seen.insert(Id::derive("gemini turn", &[id.as_bytes(), turn.text.as_bytes()]))
        });
        Line::of(line.get("timestamp"), turns.into_iter().map(|(_, turn)| turn).collect())
    }
}
