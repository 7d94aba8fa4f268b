//! GitHub Copilot CLI: `{type, id, parentId, timestamp, data}`.

use std::collections::HashSet;

use serde_json::Value;

use super::injected::user_turns;
use super::thread::Place;
use super::turn::{Line, Turn, parts};
use crate::source::episode::Origin;
use crate::source::json::{field, text};

pub(super) const VERSION: u32 = 1;

/// Every release adds events, so those that hold no turn are known by what stands before the first dot of their type.
const FAMILIES: &str = "abort assistant auto_mode_switch capabilities command commands elicitation exit_plan_mode \
    external_tool hook mcp mcp_app model pending_messages permission sampling session session_limits_exhausted skill \
    subagent system tool tool_search user_input";

fn is_known(kind: &str) -> bool {
    FAMILIES.split(' ').any(|family| kind.split('.').next() == Some(family))
}

pub(super) fn recognizes(line: &Value) -> bool {
    let kind = text(line, &["type"]);
    let is_event =
        line.get("parentId").is_some() && (kind == "user.message" || kind.contains('.') && is_known(kind));
    line["data"].is_object() && (is_event || kind == "session.start" && line["data"]["sessionId"].is_string())
}

pub(super) fn place(line: &Value) -> Place<'_> {
    let data = &line["data"];
    let context = match text(line, &["type"]) {
        "session.start" | "session.resume" => &data["context"],
        "session.context_changed" => data,
        _ => return Place::default(),
    };
    Place {
        session: text(data, &["sessionId"]),
        folder: text(context, &["cwd"]),
        remote: text(context, &["repository"]),
        branch: text(context, &["branch"]),
    }
}

#[derive(Default)]
pub(super) struct State {
    /// A call is written twice: when it is requested, and when it starts.
    calls: HashSet<String>,
}

impl State {
    pub fn read(&mut self, line: &Value) -> Line {
        let kind = text(line, &["type"]);
        let data = &line["data"];
        let is_subagent = field(line, &["agentId"]).or(field(data, &["parentToolCallId"])).is_some();
        let [person, agent] = Turn::speakers(is_subagent);
        let turns = match kind {
            "user.message" if data["content"].is_null() => return Line::without_content(),
            "user.message" => {
                let is_typed = matches!(text(data, &["source"]), "" | "user")
                    && data["isAutopilotContinuation"] != true
                    && data["agentMode"] != "shell";
                user_turns(&data["content"], if is_typed { person } else { Origin::External })
            }
            "assistant.message" => {
                let calls = parts(&data["toolRequests"]).iter().filter_map(|call| self.call(agent, call));
                [Turn::said(agent, text(data, &["content"]))].into_iter().chain(calls).collect()
            }
            "tool.execution_start" => Vec::from_iter(self.call(agent, data)),
            "tool.execution_complete" => {
                let output = field(&data["result"], &["content"]).unwrap_or(&data["error"]["message"]);
                vec![Turn::result(output)]
            }
            "permission.completed" if data["result"]["kind"] == "denied-interactively-by-user" => {
                let typed = user_turns(&data["result"]["feedback"], person);
                typed.into_iter().map(|turn| Turn { refuses: true, ..turn }).collect()
            }
            "system.message" | "system.notification" | "skill.invoked" => {
                vec![Turn::context(text(data, &["content"]))]
            }
            _ if is_known(kind) => Vec::new(),
            _ => return Line::unknown(&[kind]),
        };
        Line::of(line.get("timestamp"), turns)
    }

    fn call(&mut self, origin: Origin, call: &Value) -> Option<Turn> {
        let (id, tool) = (text(call, &["toolCallId"]), text(call, &["toolName", "name"]));
        let is_new = !tool.is_empty() && (id.is_empty() || self.calls.insert(id.to_owned()));
        is_new.then(|| Turn::call(origin, tool, &call["arguments"]))
    }
}
