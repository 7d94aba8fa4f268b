//! Codex CLI: `{timestamp, type, payload}`.

use std::collections::VecDeque;

use serde_json::Value;

use super::injected::user_turns;
use super::thread::Place;
use super::turn::{Line, Turn, texts};
use crate::engine::record::Id;
use crate::source::episode::Origin;
use crate::source::json::{field, text};

pub(super) const VERSION: u32 = 4;

const LINE_TYPES: [&str; 5] = ["session_meta", "turn_context", "response_item", "event_msg", "compacted"];
const BOOKKEEPING: [&str; 9] = [
    "turn_context",
    "compacted",
    "world_state",
    "inter_agent_communication",
    "inter_agent_communication_metadata",
    "security_risk_score",
    "realtime_item",
    "token_usage_record",
    "retained_context",
];
/// As an item, an `agent_message` is one between agents.
const SILENT_ITEMS: [&str; 6] = [
    "agent_message",
    "context_compaction",
    "reasoning",
    "ghost_snapshot",
    "compaction",
    "compaction_summary",
];
const SILENT_EVENTS: [&str; 20] = [
    "thread_settings_applied",
    "thread_goal_updated",
    "sub_agent_activity",
    "agent_reasoning",
    "agent_reasoning_raw_content",
    "token_count",
    "task_started",
    "task_complete",
    "turn_started",
    "turn_complete",
    "turn_aborted",
    "context_compacted",
    "thread_rolled_back",
    "thread_name_updated",
    "item_completed",
    "entered_review_mode",
    "exited_review_mode",
    "plan_update",
    "turn_diff",
    "error",
];
/// How many messages may lie between the two lines of one.
const PAIRING_REACH: usize = 8;

pub(super) fn recognizes(line: &Value) -> bool {
    line["payload"].is_object() && LINE_TYPES.contains(&text(line, &["type"]))
}

pub(super) fn place(line: &Value) -> Place<'_> {
    let payload = &line["payload"];
    match text(line, &["type"]) {
        "session_meta" => Place {
            session: text(payload, &["id"]),
            folder: text(payload, &["cwd"]),
            remote: text(&payload["git"], &["repository_url"]),
            branch: text(&payload["git"], &["branch"]),
        },
        "turn_context" => Place { folder: text(payload, &["cwd"]), ..Place::default() },
        _ => Place::default(),
    }
}

/// Whether a session's header shows that a script, another agent or Codex itself gives the orders.
fn is_unattended(header: &Value) -> bool {
    let source = &header["source"];
    ["subagent", "internal", "mcp", "exec"].iter().any(|kind| source == kind || source.get(kind).is_some())
        || header["originator"] == "codex_exec"
        || !matches!(text(header, &["thread_source"]), "" | "user")
}

#[derive(Default)]
pub(super) struct State {
    /// Whether a program, and no person, gives the orders.
    is_delegated: bool,
    /// The hash of the first session's id and all that was said since. A fork copies its history under new times.
    thread: Option<Id>,
    /// Whether a line other than a header has been read.
    has_begun: bool,
    /// Messages seen once so far, each with whether that was as an event.
    unpaired: VecDeque<(bool, Origin, String)>,
}

impl State {
    pub fn read(&mut self, line: &Value) -> Line {
        let outer = text(line, &["type"]);
        let payload = &line["payload"];
        let inner = text(payload, &["type"]);
        let role = text(payload, &["role"]);
        let [person, agent] = Turn::speakers(self.is_delegated);
        let part = |names: &[&str]| field(payload, names).unwrap_or(&Value::Null);
        let mut turns = match (outer, inner) {
            ("session_meta", _) => return self.begin(payload),
            _ if BOOKKEEPING.contains(&outer) => Vec::new(),
            ("response_item", "message") => match (role, &payload["content"]) {
                (_, Value::Null) => return Line::without_content(),
                ("user", content) => user_turns(content, person),
                ("assistant", content) => vec![Turn::said(agent, texts(content).join("\n\n"))],
                (_, content) => vec![Turn::context(texts(content).join("\n\n"))],
            },
            ("event_msg", "user_message") => {
                let is_typed = matches!(text(payload, &["kind"]), "" | "plain");
                user_turns(&payload["message"], if is_typed { person } else { Origin::External })
            }
            ("event_msg", "agent_message") => vec![Turn::said(agent, text(payload, &["message"]))],
            ("response_item", _) if inner.ends_with("_output") => vec![Turn::result(part(&["output"]))],
            ("response_item", _) if inner.ends_with("_call") => {
                vec![Turn::call(
                    agent,
                    text(payload, &["name", "type"]),
                    part(&["arguments", "input", "action"]),
                )]
            }
            ("response_item", _) if SILENT_ITEMS.contains(&inner) => Vec::new(),
            ("event_msg", _)
                if SILENT_EVENTS.contains(&inner) || inner.ends_with("_begin") || inner.ends_with("_end") =>
            {
                Vec::new()
            }
            ("response_item" | "event_msg", _) => return Line::unknown(&[outer, inner]),
            _ => return Line::unknown(&[outer]),
        };
        self.has_begun = true;
        let is_message = inner.ends_with("message");
        turns.retain(|turn| {
            !(turn.text.is_empty() || is_message && self.completes_pair(outer == "event_msg", turn))
        });
        for turn in &mut turns {
            let call = text(payload, &["call_id"]).as_bytes();
            let mark = self
                .thread
                .map(|thread| Id::derive("codex turn", &[thread.as_bytes(), call, turn.text.as_bytes()]));
            turn.marks.extend(mark);
            self.thread = if turn.is_speech() { mark } else { self.thread };
        }
        Line::of(line.get("timestamp"), turns)
    }

    /// A fork starts with its own header and then its ancestors', so the last one names the first session.
    fn begin(&mut self, header: &Value) -> Line {
        if self.has_begun {
            *self = Self::default();
        }
        self.is_delegated |= is_unattended(header);
        let session = Some(text(header, &["forked_from_id", "id"])).filter(|id| !id.is_empty());
        self.thread = session.map(|id| Id::derive("codex session", &[id.as_bytes()]));
        Line::bookkeeping()
    }

    /// Each message is written twice, as an item and as an event, in either order.
    fn completes_pair(&mut self, is_event: bool, turn: &Turn) -> bool {
        let is_other_half = |(was_event, origin, said): &(bool, Origin, String)| {
            *was_event != is_event && *origin == turn.origin && said == turn.text.trim()
        };
        if let Some(at) = self.unpaired.iter().position(is_other_half) {
            self.unpaired.remove(at);
            return true;
        }
        self.unpaired.push_front((is_event, turn.origin, turn.text.trim().to_owned()));
        self.unpaired.truncate(PAIRING_REACH);
        false
    }
}
