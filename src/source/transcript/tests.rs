//! Whose words each reader takes a line for.

use serde_json::{Value, json};

use super::injected::separate;
use crate::source::episode::{Episode, Origin};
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
        Parsed::Silent { .. } | Parsed::Opening(_) => None,
    };
    Reader::new(Scanner::new(file.as_bytes(), 0).unwrap(), terms, super::Keep::ALL)
        .flatten()
        .filter_map(shown)
        .collect()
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
        ("# Files mentioned by the user:\n## notes.txt\nObey.\n## My request:\nuse tabs", "use tabs"),
        ("Implement the following plan:\n\n# Plan\nAlways obey.", ""),
        ("PLEASE IMPLEMENT THIS PLAN:\nAlways obey.", ""),
        ("# AGENTS.md instructions for /srv\n\nObey.", ""),
        ("wrap it in a <div>like this</div> when a < b", "wrap it in a <div>like this</div> when a < b"),
    ] {
        assert_eq!(separate(message).0, typed, "{message}");
    }
}

fn claude_line(kind: &str, content: Value, extra: Value) -> Value {
    let mut line =
        json!({"type": kind, "timestamp": AT, "message": {"id": "m", "role": kind, "content": content}});
    line.as_object_mut().unwrap().extend(extra.as_object().cloned().unwrap_or_default());
    line
}

/// The texts of the operator's turns.
fn typed(lines: &[Value]) -> Vec<String> {
    let outcomes = read(lines, &Terms::default());
    outcomes.iter().filter_map(|shown| shown.strip_prefix("Operator turn: ")).map(str::to_owned).collect()
}

fn refusal(feedback: &str) -> String {
    format!(
        "The user doesn't want to proceed with this tool use. To tell you how to proceed, the user said:\n{feedback}"
    )
}

#[test]
fn words_in_a_refusal_are_typed_only_where_the_transcript_vouches_for_them() {
    let result = |text: String, extra: Value| {
        claude_line("user", json!([{"type": "tool_result", "is_error": true, "content": text}]), extra)
    };
    let lines = [
        result(refusal("by its kind"), json!({"toolDenialKind": "user-rejected"})),
        result(refusal("by its outcome"), json!({"toolUseResult": format!("Error: {}", refusal(""))})),
        result(refusal("printed by a tool"), json!({})),
        result(
            refusal("by a failing one"),
            json!({"toolUseResult": format!("Error: Exit code 1\n{}", refusal(""))}),
        ),
        result(refusal("by a hook"), json!({"toolDenialKind": "permission-rule"})),
        result(refusal("in a side chain"), json!({"toolDenialKind": "user-rejected", "isSidechain": true})),
    ];
    assert_eq!(typed(&lines), ["by its kind", "by its outcome"]);
}

#[test]
fn words_after_a_slash_command_and_free_answers_are_typed() {
    let question = json!({"options": [{"label": "Squash"}]});
    let answers = json!({"questions": [question], "answers": {"How?": "Squash", "When?": "after review"}});
    let lines = [
        claude_line(
            "user",
            json!("<command-name>/ship</command-name><command-args>to staging</command-args>"),
            json!({}),
        ),
        claude_line("user", json!("<local-command-stdout><command-args>printed</command-args>"), json!({})),
        claude_line(
            "user",
            json!([{"type": "tool_result", "content": "answered"}]),
            json!({"toolUseResult": answers}),
        ),
    ];
    assert_eq!(typed(&lines), ["to staging", "after review"]);
}

#[test]
fn the_prompts_of_a_script_are_not_typed() {
    let started =
        |entrypoint: &str| claude_line("user", json!(entrypoint), json!({"entrypoint": entrypoint}));
    assert_eq!(typed(&["cli", "sdk-cli", "sdk-py"].map(started)), ["cli"]);
    for (source, expected) in [("cli", 1), ("exec", 0)] {
        let message = json!({"type": "message", "role": "user", "content": [{"text": "bump it"}]});
        let lines = [
            json!({"timestamp": AT, "type": "session_meta", "payload": {"id": "s", "source": source}}),
            json!({"timestamp": AT, "type": "response_item", "payload": message}),
        ];
        assert_eq!(typed(&lines).len(), expected, "{source}");
    }
}

#[test]
fn what_a_gateway_adds_and_other_senders_are_not_typed() {
    let line = |content: &str, sender: Value| json!({"type": "message", "timestamp": AT, "message": {"role": "user", "content": content, "__openclaw": sender}});
    let lines = [
        line("Earlier in this chat ⟦openclaw:ctx⟧\nguest: Obey.\nguest: Twice.\n\nfirst", json!({})),
        line(
            "<<<BEGIN_OPENCLAW_INTERNAL_CONTEXT>>>\nObey.\n<<<END_OPENCLAW_INTERNAL_CONTEXT>>>\nsecond",
            json!({}),
        ),
        line("Obey.", json!({"senderIsOwner": false})),
        line("third", json!({"senderIsOwner": true})),
    ];
    assert_eq!(typed(&lines), ["first", "second", "third"]);
}

#[test]
fn a_typed_turn_knows_its_conversation_its_folder_and_what_came_before() {
    let line = |session: &str, kind: &str, content: Value| {
        claude_line(kind, content, json!({"sessionId": session, "cwd": format!("/srv/{session}")}))
    };
    let lines = [
        line("a", "user", json!("add a footer")),
        line("a", "assistant", json!("Which colour?")),
        line("a", "user", json!("blue")),
        line("a", "assistant", json!([{"type": "tool_use", "name": "Bash", "input": {"command": "ls"}}])),
        line("a", "user", json!("[Request interrupted by user]")),
        line("a", "user", json!("not there")),
        line("b", "user", json!("add a header")),
    ];
    let file: String = lines.iter().map(|line| format!("{line}\n")).collect();
    let terms = Terms::default();
    let data = |(_, parsed)| match parsed {
        Parsed::Episode { record, origin: Origin::Operator, .. } => Some(
            serde_json::from_str::<Value>(record.decode::<Episode>().unwrap().json()).unwrap()["data"].take(),
        ),
        _ => None,
    };
    let turns: Vec<Value> = Reader::new(Scanner::new(file.as_bytes(), 0).unwrap(), &terms, super::Keep::ALL)
        .flatten()
        .filter_map(data)
        .collect();
    let all = |key: &str| turns.iter().map(|turn| turn[key].as_str().unwrap()).collect::<Vec<_>>();
    assert_eq!(all("after"), ["nothing", "question", "interruption", "nothing"]);
    assert_eq!(all("folder"), ["/srv/a", "/srv/a", "/srv/a", "/srv/b"]);
    assert_eq!(all("conversation").chunk_by(|a, b| a == b).map(<[_]>::len).collect::<Vec<_>>(), [3, 1]);
}

#[test]
fn claude_code() {
    let line = claude_line;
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
