//! OpenCode: a session as `opencode export` prints it, `{info, messages}`, or as its database gives it.
//!
//! A message of release 1 is `{info: {role, time}, parts}`, and one of release 2 is `{type, time, …}`.

use serde_json::Value;

use super::injected::user_turns;
use super::thread::Place;
use super::turn::{Line, Turn, parts};
use crate::source::episode::Origin;
use crate::source::json::{field, text};
use crate::text::timestamp;

pub(super) const VERSION: u32 = 1;

const BOOKKEEPING: [&str; 5] =
    ["compaction", "agent-switched", "model-switched", "location-switched", "idle"];

/// True of a session's line, which comes before any of its messages.
pub(super) fn recognizes(line: &Value) -> bool {
    line["info"]["id"].is_string() && line["messages"].is_array()
}

pub(super) fn place(line: &Value) -> Place<'_> {
    let info = if recognizes(line) { &line["info"] } else { &Value::Null };
    let folder = info["directory"].as_str().or(info["location"]["directory"].as_str());
    Place { session: text(info, &["id"]), folder: folder.unwrap_or_default(), ..Place::default() }
}

pub(super) fn nested(line: &Value) -> &[Value] {
    line["messages"].as_array().map_or(&[], Vec::as_slice)
}

/// `is_complete` says that the whole message is.
fn reply(part: &Value, agent: Origin, is_complete: bool) -> Vec<Turn> {
    let state = &part["state"];
    let is_growing = !is_complete && !part["time"]["start"].is_null() && part["time"]["end"].is_null();
    match text(part, &["type"]) {
        "text" if part["synthetic"] == true => vec![Turn::context(text(part, &["text"]))],
        "text" if !is_growing => vec![Turn::said(agent, text(part, &["text"]))],
        "tool" if !matches!(text(state, &["status"]), "pending" | "streaming") => {
            let output = field(state, &["error", "output", "content"]).unwrap_or(&Value::Null);
            vec![Turn::call(agent, text(part, &["tool", "name"]), &state["input"]), Turn::result(output)]
        }
        _ => Vec::new(),
    }
}

fn request(content: &Value, person: Origin) -> Vec<Turn> {
    let texts = parts(content).iter().filter(|part| part["type"] == "text");
    let (added, typed): (Vec<_>, Vec<_>) =
        texts.partition(|part| part["synthetic"] == true || part["ignored"] == true);
    let joined =
        |parts: Vec<&Value>| Vec::from_iter(parts.into_iter().map(|part| text(part, &["text"]))).join("\n\n");
    [Turn::context(joined(added))].into_iter().chain(user_turns(&joined(typed).into(), person)).collect()
}

#[derive(Default)]
pub(super) struct State {
    /// Another session started this one, so both parties are agents.
    is_subagent: bool,
}

impl State {
    pub fn read(&mut self, line: &Value) -> Line {
        if recognizes(line) {
            self.is_subagent = field(&line["info"], &["parentID"]).is_some();
            return Line::bookkeeping();
        }
        let [person, agent] = Turn::speakers(self.is_subagent);
        let info = line.get("info").unwrap_or(line);
        let content = field(line, &["parts", "content"]).unwrap_or(&Value::Null);
        let turns = match text(info, &["role", "type"]) {
            "user" if content.is_null() => user_turns(&line["text"], person),
            "user" => request(content, person),
            // A summary repeats what came before it.
            "assistant" if info["summary"] == true => Vec::new(),
            "assistant" => {
                let is_complete = !info["time"]["completed"].is_null();
                parts(content).iter().flat_map(|part| reply(part, agent, is_complete)).collect()
            }
            "synthetic" | "system" | "skill" => vec![Turn::context(text(line, &["text"]))],
            "shell" => vec![Turn::result(&line["output"])],
            kind if BOOKKEEPING.contains(&kind) => Vec::new(),
            kind => return Line::unknown(&[kind]),
        };
        // Milliseconds since 1970 would be shown as they stand.
        let created = &info["time"]["created"];
        let written = timestamp::parse(created).map(|time| time.format("%Y-%m-%dT%H:%M:%S%.3fZ").into());
        Line::of(Some(written.as_ref().unwrap_or(created)), turns)
    }
}
