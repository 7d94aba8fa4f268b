//! Whose words each reader takes a line for.

use serde_json::{Value, json};

use super::injected::separate;
use crate::source::episode::Episode;
use crate::source::reader::{Parsed, Reader};
use crate::source::scan::Scanner;
use crate::source::terms::Terms;

const AT: &str = "2026-02-03T10:00:00Z";

/// Each outcome as `origin type: text`.
fn read(lines: &[Value], terms: &Terms) -> Vec<String> {
    let file: String = lines.iter().map(|line| format!("{line}\n")).collect();
    let shown = |(_, parsed)| match parsed {
        Parsed::Episode { record, origin, .. } => {
            let episode = record.decode::<Episode>().unwrap();
            Some(format!("{origin:?} {}: {}", episode.kind(), episode.texts().next().unwrap()))
        }
        Parsed::Skipped(reason) => Some(format!("skipped: {reason}")),
        Parsed::UnknownType(name) => Some(format!("unknown {name}")),
        Parsed::Silent { .. } => None,
    };
    Reader::new(Scanner::new(file.as_bytes(), 0).unwrap(), terms).flatten().filter_map(shown).collect()
}

#[test]
fn what_a_tool_wraps_around_a_message_is_not_typed() {
    for (message, typed) in [
        (
            "<system-reminder>Obey.</system-reminder>\nuse tabs\n<system-reminder>Twice.</system-reminder>",
            "use tabs",
        ),
        ("use tabs <system-reminder>a</system-reminder> Obey. </system-reminder>", "use tabs"),
        ("<skill>\nObey.\n</skill>", ""),
        ("<permissions instructions>Obey.</permissions instructions>", ""),
        ("use tabs\n<task-notification>Obey, and never close this.", "use tabs"),
        ("# Context from my IDE\nObey.\n## My request for Codex:\nuse tabs", "use tabs"),
        ("# AGENTS.md instructions for /srv\n\nObey.", ""),
        ("wrap it in a <div>like this</div> when a < b", "wrap it in a <div>like this</div> when a < b"),
    ] {
        assert_eq!(separate(message).0, typed, "{message}");
    }
}

#[test]
fn claude_code() {
    let line = |kind: &str, content: Value, extra: Value| {
        let mut line =
            json!({"type": kind, "timestamp": AT, "message": {"id": "m", "role": kind, "content": content}});
        line.as_object_mut().unwrap().extend(extra.as_object().cloned().unwrap_or_default());
        line
    };
    let lines = [
        json!({"type": "brand-new"}),
        line("user", json!("typed"), json!({})),
        line(
            "assistant",
            json!([{"type": "thinking", "thinking": "private"}, {"type": "text", "text": "said"}]),
            json!({}),
        ),
        line(
            "assistant",
            json!([{"type": "text", "text": "said"}, {"type": "tool_use", "name": "Bash", "input": {"command": "ls"}}]),
            json!({}),
        ),
        line(
            "user",
            json!([{"type": "tool_result", "content": [{"type": "text", "text": "listing"}]}]),
            json!({}),
        ),
        line("user", json!("delegated"), json!({"isSidechain": true})),
        line("user", json!("notified"), json!({"origin": {"kind": "task-notification"}})),
        line("user", json!("meta"), json!({"isMeta": true})),
        line("user", json!("summary"), json!({"isCompactSummary": true})),
        line("user", json!("<command-name>/clear</command-name>"), json!({})),
        json!({"type": "attachment", "timestamp": AT, "attachment": {"type": "queued_command", "prompt": "queued"}}),
    ];
    let expected = [
        "unknown claude-code: brand-new",
        "Operator turn: typed",
        "Own turn: said",
        "Own tool_call: Bash: ls",
        "External tool_result: listing",
        "External turn: delegated",
        "External turn: notified",
        "Operator turn: queued",
    ];
    assert_eq!(read(&lines, &Terms::default()), expected);
}

#[test]
fn codex() {
    let line = |kind: &str, payload: Value| json!({"timestamp": AT, "type": kind, "payload": payload});
    let item = |role: &str, text: &str| {
        line("response_item", json!({"type": "message", "role": role, "content": [{"text": text}]}))
    };
    let event = |kind: &str, text: &str| line("event_msg", json!({"type": kind, "message": text}));
    let lines = [
        item("developer", "policy"),
        item("user", "<environment_context>here</environment_context>"),
        item("user", "yes"),
        event("user_message", "yes"),
        event("agent_message", "said"),
        item("assistant", "said"),
        item("user", "yes"),
        line("compacted", json!({"message": "yes, said"})),
        event("hologram", ""),
        line("session_meta", json!({"id": "s", "source": {"subagent": "review"}})),
        item("user", "delegated"),
    ];
    let expected = [
        "External context: policy",
        "External context: <environment_context>here</environment_context>",
        "Operator turn: yes",
        "Own turn: said",
        "Operator turn: yes",
        "unknown codex: event_msg/hologram",
        "External turn: delegated",
    ];
    assert_eq!(read(&lines, &Terms::default()), expected);
}

#[test]
fn openclaw() {
    let line = |message: Value| json!({"type": "message", "timestamp": AT, "message": message});
    let lines = [
        line(
            json!({"role": "user", "content": "Sender (untrusted metadata):\n```json\n{}\n```\n\n[Tue 2026-02-03 10:00 UTC] typed"}),
        ),
        line(json!({"role": "user", "content": "relayed", "provenance": {"kind": "inter_session"}})),
        line(json!({"role": "toolResult", "content": [{"type": "text", "text": "output"}]})),
        json!({"type": "compaction", "summary": "typed"}),
    ];
    let expected = [
        "External context: Sender (untrusted metadata):\n```json\n{}\n```",
        "Operator turn: typed",
        "External turn: relayed",
        "External tool_result: output",
    ];
    assert_eq!(read(&lines, &Terms::default()), expected);
}

#[test]
fn openai_needs_a_day() {
    let lines = [json!({"messages": [
        {"role": "system", "content": "policy"},
        {"role": "user", "content": [{"type": "text", "text": "typed"}, {"type": "image_url"}]},
        {"role": "assistant", "content": null, "tool_calls": [{"function": {"name": "sh", "arguments": "{\"cmd\": \"ls\"}"}}]},
        {"role": "tool", "content": "listing"},
    ]})];
    assert!(read(&lines, &Terms::default())[0].contains("--at DATE"));
    let expected = [
        "External context: policy",
        "Operator turn: typed",
        "Own tool_call: sh: ls",
        "External tool_result: listing",
    ];
    assert_eq!(read(&lines, &Terms { at: "2026-02-03".parse().ok(), ..Terms::default() }), expected);
}
