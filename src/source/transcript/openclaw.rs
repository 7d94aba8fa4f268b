//! OpenClaw and pi: `{type: "message", timestamp, message: {role, content}}`.

use std::sync::LazyLock;

use regex::Regex;
use serde_json::Value;

use super::injected::user_turns;
use super::thread::Place;
use super::turn::{Line, Turn, parts, texts};
use crate::source::episode::Origin;
use crate::source::json::{field, text};

pub(super) const VERSION: u32 = 4;

const BOOKKEEPING: [&str; 10] = [
    "usage",
    "context_edit",
    "session",
    "custom",
    "compaction",
    "branch_summary",
    "model_change",
    "thinking_level_change",
    "label",
    "session_info",
];

/// What the gateway puts around a message: its own notes, labelled JSON or chat history, system events, a time
/// stamp, a message id, and untrusted context up to the end.
static ENVELOPE: LazyLock<Regex> = LazyLock::new(|| {
    let shapes = [
        r"(?s:<<<BEGIN_OPENCLAW_INTERNAL_CONTEXT>>>.*?(?:<<<END_OPENCLAW_INTERNAL_CONTEXT>>>|\z))",
        r"(?m:^[^\n]*⟦openclaw:ctx⟧[^\n]*(?:\n```json(?s:.*?)\n```|(?:\n[^\r\n][^\n]*)*))",
        r"(?m:^[^\n]*\(untrusted[^\n]*\):\s*```json\n(?s:.*?)\n```)",
        r"(?m:^Untrusted context \((?s:.*))",
        r"(?m:^System(?: \(untrusted\))?: \[[^\n]*)",
        r"(?m:^\[[^\]\n]*[0-9]{4}-[0-9]{2}-[0-9]{2}[ T][0-9]{2}:[0-9]{2}[^\]\n]*\] *)",
        r"(?m:^\[message_id: [^\]\n]*\])",
    ];
    Regex::new(&shapes.join("|")).expect("the built-in expression is valid")
});

pub(super) fn recognizes(line: &Value) -> bool {
    match text(line, &["type"]) {
        "message" => line["message"]["role"].is_string(),
        "session" => line.get("id").is_some() && line.get("cwd").is_some(),
        _ => false,
    }
}

pub(super) fn place(line: &Value) -> Place<'_> {
    match text(line, &["type"]) {
        "session" => Place { session: text(line, &["id"]), folder: text(line, &["cwd"]), ..Place::default() },
        _ => Place::default(),
    }
}

fn user(message: &Value) -> Vec<Turn> {
    let is_person = matches!(text(&message["provenance"], &["kind"]), "" | "external_user")
        && message["__openclaw"]["senderIsOwner"] != false;
    let whole = texts(&message["content"]).join("\n\n");
    // A time stamp alone is not worth an episode.
    let envelope: Vec<_> = ENVELOPE
        .find_iter(&whole)
        .map(|found| found.as_str())
        .filter(|found| !found.starts_with('[') || found.contains('\n'))
        .collect();
    let mut turns = vec![Turn::context(envelope.join("\n"))];
    turns.extend(user_turns(
        &ENVELOPE.replace_all(&whole, "").into(),
        if is_person { Origin::Operator } else { Origin::External },
    ));
    turns
}

pub(super) fn read(line: &Value) -> Line {
    let kind = text(line, &["type"]);
    let message = &line["message"];
    let content = &message["content"];
    let turns = match (kind, text(message, &["role"])) {
        ("message", "bashExecution") => vec![Turn::result(&message["output"])],
        ("message", "compactionSummary" | "branchSummary") => Vec::new(),
        ("message", _) if content.is_null() => return Line::without_content(),
        ("message", "user") => user(message),
        // The gateway's copy of something that it delivered.
        ("message", "assistant")
            if matches!(text(message, &["model"]), "delivery-mirror" | "gateway-injected") =>
        {
            vec![Turn::context(texts(content).join("\n\n"))]
        }
        ("message", "assistant") => {
            let calls = parts(content).iter().filter(|part| part["type"] == "toolCall");
            let calls = calls.map(|call| Turn::call(Origin::Own, text(call, &["name"]), &call["arguments"]));
            [Turn::said(Origin::Own, texts(content).join("\n\n"))].into_iter().chain(calls).collect()
        }
        ("message", "toolResult") => vec![Turn::result(content)],
        ("message", _) => vec![Turn::context(texts(content).join("\n\n"))],
        ("custom_message", _) => vec![Turn::context(texts(&line["content"]).join("\n\n"))],
        _ if BOOKKEEPING.contains(&kind) => Vec::new(),
        _ => return Line::unknown(&[kind]),
    };
    Line::of(field(line, &["timestamp"]).or_else(|| field(message, &["timestamp"])), turns)
}
