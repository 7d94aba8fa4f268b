//! Claude Code: `{type, uuid, timestamp, message: {role, content}}`.

use serde_json::Value;

use super::injected::user_turns;
use super::turn::{Line, Turn, parts, texts};
use crate::engine::record::Id;
use crate::source::episode::Origin;
use crate::source::json::text;

pub(super) const VERSION: u32 = 1;

const BOOKKEEPING: [&str; 12] = [
    "summary",
    "system",
    "progress",
    "attachment",
    "file-history-snapshot",
    "queue-operation",
    "custom-title",
    "ai-title",
    "last-prompt",
    "permission-mode",
    "agent-name",
    "pr-link",
];
/// Lines with one of these set are the program's own, or repeat earlier ones.
const GENERATED: [&str; 4] = ["isMeta", "isCompactSummary", "isVisibleInTranscriptOnly", "isApiErrorMessage"];
const COMMAND_WRAPPERS: [&str; 3] = ["<command-name>", "<command-message>", "<local-command-"];
/// A shorter id may be unique only within its file.
const UNIQUE_ID_BYTES: usize = 32;

pub(super) fn recognizes(line: &Value) -> bool {
    matches!(text(line, &["type"]), "user" | "assistant") && line["message"].is_object()
        || ["parentUuid", "leafUuid", "isSidechain", "isSnapshotUpdate"]
            .iter()
            .any(|key| line.get(key).is_some())
}

#[derive(Default)]
pub(super) struct State {
    /// The `message.id` of the reply under way, and what its lines have held.
    reply: (String, Vec<String>),
}

impl State {
    pub fn read(&mut self, line: &Value) -> Line {
        let kind = text(line, &["type"]);
        let content = &line["message"]["content"];
        // In a side chain both parties are other agents.
        let unless_aside = |origin| if line["isSidechain"] == true { Origin::External } else { origin };
        let person = |sender: &Value| match text(&sender["origin"], &["kind"]) {
            "" | "human" if line.get("sourceToolUseID").is_none() && line.get("toolUseResult").is_none() => {
                unless_aside(Origin::Operator)
            }
            _ => Origin::External,
        };
        let is_command = || {
            texts(content)
                .first()
                .is_some_and(|first| COMMAND_WRAPPERS.iter().any(|tag| first.trim_start().starts_with(tag)))
        };
        let queued = &line["attachment"];
        let mut turns = match kind {
            "user" | "assistant" if GENERATED.iter().any(|flag| line[flag] == true) => Vec::new(),
            "user" | "assistant" if content.is_null() => return Line::without_content(),
            "user" if is_command() => Vec::new(),
            "user" => {
                let results = parts(content).iter().filter(|part| part["type"] == "tool_result");
                results
                    .map(|part| Turn::result(&part["content"]))
                    .chain(user_turns(content, person(line)))
                    .collect()
            }
            "assistant" if line["message"]["model"] == "<synthetic>" => Vec::new(),
            "assistant" => self.reply(&line["message"], unless_aside(Origin::Own)),
            // What the person typed while the agent was at work.
            "attachment"
                if queued["type"] == "queued_command"
                    && matches!(text(queued, &["commandMode"]), "" | "prompt") =>
            {
                user_turns(&queued["prompt"], person(queued))
            }
            _ if BOOKKEEPING.contains(&kind) => Vec::new(),
            _ => return Line::unknown(&[kind]),
        };
        let uuid = text(line, &["uuid"]);
        for turn in turns.iter_mut().filter(|_| uuid.len() >= UNIQUE_ID_BYTES) {
            turn.marks.push(Id::derive("claude-code turn", &[uuid.as_bytes(), turn.text.as_bytes()]));
        }
        Line::of(line.get("timestamp"), turns)
    }

    fn reply(&mut self, message: &Value, origin: Origin) -> Vec<Turn> {
        let id = text(message, &["id"]);
        let content = &message["content"];
        if id.is_empty() || self.reply.0 != id {
            self.reply = (id.to_owned(), Vec::new());
        }
        let calls = parts(content).iter().filter(|part| part["type"] == "tool_use");
        let mut turns = vec![Turn::said(origin, texts(content).join("\n\n"))];
        turns.extend(calls.map(|call| Turn::call(origin, text(call, &["name"]), &call["input"])));
        turns.retain(|turn| !self.reply.1.contains(&turn.text));
        self.reply.1.extend(turns.iter().map(|turn| turn.text.clone()));
        turns
    }
}
