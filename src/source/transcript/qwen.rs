//! Qwen Code: the envelope of Claude Code around `message: {role, parts}`.

use serde_json::Value;

use super::google_parts::{call, each, result, said, typed};
use super::turn::{Line, Turn};
use crate::source::episode::Origin;
use crate::source::json::{field, text};

pub(super) const VERSION: u32 = 1;

/// The others are notifications, schedules and messages between agents.
const TYPED_SUBTYPES: [&str; 3] = ["", "mid_turn_user_message", "realtime_message"];

pub(super) fn recognizes(line: &Value) -> bool {
    line.get("sessionId").is_some()
        && (line["message"]["parts"].is_array() || line.get("systemPayload").is_some())
}

pub(super) fn read(line: &Value) -> Line {
    let content = &line["message"]["parts"];
    let [person, agent] = Turn::speakers(line["isSidechain"] == true || field(line, &["agentId"]).is_some());
    let mut turns: Vec<_> = each(content, "functionResponse").map(result).collect();
    match text(line, &["type"]) {
        "user" | "assistant" if content.is_null() => return Line::without_content(),
        "user" => {
            let is_typed = TYPED_SUBTYPES.contains(&text(line, &["subtype"]))
                && matches!(text(line, &["provenance"]), "" | "real_user");
            let words = field(&line["systemPayload"], &["displayText"]).unwrap_or(content);
            turns.extend(typed(words, if is_typed { person } else { Origin::External }));
        }
        "assistant" => {
            turns.push(said(content, agent));
            turns.extend(each(content, "functionCall").map(|called| call(called, agent)));
        }
        "tool_result" | "system" => {}
        other => return Line::unknown(&[other]),
    }
    super::claude_code::mark(line, &mut turns);
    Line::of(line.get("timestamp"), turns)
}
