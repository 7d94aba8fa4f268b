//! Claude Code: `{type, uuid, timestamp, message: {role, content}}`.

use serde_json::Value;

use super::injected::user_turns;
use super::thread::Place;
use super::turn::{Line, Turn, parts, texts};
use crate::engine::record::Id;
use crate::source::episode::Origin;
use crate::source::json::text;

pub(super) const VERSION: u32 = 4;

const BOOKKEEPING: [&str; 28] = [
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
    "mode",
    "file-history-delta",
    "cost-state",
    "atis-latch",
    "tools-used",
    "worktree-state",
    "relocated",
    "bridge-session",
    "frame-link",
    "tag",
    "session-owner",
    "continued-in",
    "fork-context-ref",
    "api-request",
    "api-request-blob",
    "api-request-shape",
];
/// Lines with one of these set are the program's own, or repeat earlier ones.
const GENERATED: [&str; 4] = ["isMeta", "isCompactSummary", "isVisibleInTranscriptOnly", "isApiErrorMessage"];
const COMMAND_WRAPPERS: [&str; 3] = ["<command-name>", "<command-message>", "<local-command-"];
const REFUSAL: &str = "The user doesn't want to proceed with this tool use.";
/// In a refusal, the person's words follow the first of these, and the program's own may go on with the second.
const FEEDBACK_BOUNDS: [&str; 2] = ["the user said:\n", "\n\nNote: The user's next message"];
/// A shorter id may be unique only within its file.
const UNIQUE_ID_BYTES: usize = 32;

pub(super) fn recognizes(line: &Value) -> bool {
    matches!(text(line, &["type"]), "user" | "assistant") && line["message"].is_object()
        || ["parentUuid", "leafUuid", "isSidechain", "isSnapshotUpdate"]
            .iter()
            .any(|key| line.get(key).is_some())
}

pub(super) fn place(line: &Value) -> Place<'_> {
    Place {
        session: text(line, &["sessionId"]),
        folder: text(line, &["cwd"]),
        remote: "",
        branch: text(line, &["gitBranch"]),
    }
}

/// A copy of `line` in another conversation keeps its `uuid`.
pub(super) fn mark(line: &Value, turns: &mut [Turn]) {
    let uuid = text(line, &["uuid"]);
    for turn in turns.iter_mut().filter(|_| uuid.len() >= UNIQUE_ID_BYTES) {
        turn.marks.push(Id::derive("claude-code turn", &[uuid.as_bytes(), turn.text.as_bytes()]));
    }
}

/// Who is behind a line with the user's role. `sender` is the part of it that has the `origin`.
fn speaker(line: &Value, sender: &Value) -> Origin {
    let is_person = match text(&sender["origin"], &["kind"]) {
        "human" => true,
        "" => !text(line, &["entrypoint"]).starts_with("sdk-"),
        _ => false,
    };
    // In a side chain both parties are other agents.
    if is_person && line["isSidechain"] != true { Origin::Operator } else { Origin::External }
}

/// A tool's result, and then what the person typed if they refused the call.
///
/// Any tool can print the words of a refusal, so one counts only where a field outside the result says so too.
fn tool_result(line: &Value, part: &Value) -> Vec<Turn> {
    let mut result = Turn::result(&part["content"]);
    let is_vouched_for = match line["toolDenialKind"].as_str() {
        Some(kind) => kind == "user-rejected",
        // A command that fails has its exit code before its output.
        None => {
            let outcome = text(line, &["toolUseResult"]).strip_prefix("Error: ");
            part["is_error"] == true && outcome.is_some_and(|outcome| outcome.starts_with(REFUSAL))
        }
    };
    let [opening, closing] = FEEDBACK_BOUNDS;
    let Some(at) = result.text.find(opening).filter(|_| is_vouched_for) else { return vec![result] };
    let feedback = result.text.split_off(at + opening.len());
    let typed = user_turns(&feedback.split(closing).next().into(), speaker(line, line));
    [result].into_iter().chain(typed.into_iter().map(|turn| Turn { refuses: true, ..turn })).collect()
}

/// What the person typed in answer to the agent's questions. An option that they picked is the agent's text.
fn typed_answers(line: &Value) -> Option<Turn> {
    let outcome = &line["toolUseResult"];
    let options = outcome["questions"].as_array()?.iter().flat_map(|question| parts(&question["options"]));
    let labels: Vec<&str> = options.filter_map(|option| option["label"].as_str()).collect();
    let answers = outcome["answers"].as_object()?.values().filter_map(Value::as_str);
    let typed: Vec<&str> =
        answers.filter(|answer| !labels.iter().any(|label| answer.starts_with(label))).collect();
    Some(Turn::said(speaker(line, line), typed.join("\n\n")))
}

/// The words after a slash command, or `None` where the message is no command.
fn command_arguments(content: &Value) -> Option<&str> {
    let message = texts(content).first()?.trim_start();
    let wrapper = COMMAND_WRAPPERS.iter().find(|tag| message.starts_with(**tag))?;
    let arguments =
        message.split_once("<command-args>").and_then(|(_, rest)| rest.rsplit_once("</command-args>"));
    // What a local command printed is no more the person's than a tool's output is.
    Some(arguments.filter(|_| wrapper.starts_with("<command-")).map_or("", |(arguments, _)| arguments))
}

fn user(line: &Value) -> Vec<Turn> {
    let content = &line["message"]["content"];
    let is_from_tool = line.get("sourceToolUseID").is_some() || line.get("toolUseResult").is_some();
    let speaker = if is_from_tool { Origin::External } else { speaker(line, line) };
    if let Some(arguments) = command_arguments(content) {
        return user_turns(&arguments.into(), speaker);
    }
    let results = parts(content).iter().filter(|part| part["type"] == "tool_result");
    let results = results.flat_map(|part| tool_result(line, part));
    results.chain(typed_answers(line)).chain(user_turns(content, speaker)).collect()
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
        let [_, agent] = Turn::speakers(line["isSidechain"] == true);
        let queued = &line["attachment"];
        let mut turns = match kind {
            "user" | "assistant" if GENERATED.iter().any(|flag| line[flag] == true) => Vec::new(),
            "user" | "assistant" if content.is_null() => return Line::without_content(),
            "user" => user(line),
            "assistant" if line["message"]["model"] == "<synthetic>" => Vec::new(),
            "assistant" => self.reply(&line["message"], agent),
            // What the person typed while the agent was at work.
            "attachment"
                if queued["type"] == "queued_command"
                    && matches!(text(queued, &["commandMode"]), "" | "prompt") =>
            {
                user_turns(&queued["prompt"], speaker(line, queued))
            }
            _ if BOOKKEEPING.contains(&kind) => Vec::new(),
            _ => return Line::unknown(&[kind]),
        };
        mark(line, &mut turns);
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
