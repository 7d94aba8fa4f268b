//! OpenAI chat: one `{"messages": [{role, content}]}` a line.

use serde_json::Value;

use super::injected::user_turns;
use super::turn::{Line, Turn, parts, texts};
use crate::engine::record::Id;
use crate::source::episode::Origin;
use crate::source::json::{field, text};

pub(super) const VERSION: u32 = 4;

pub(super) fn recognizes(line: &Value) -> bool {
    line["messages"].is_array()
}

fn turns(message: &Value) -> Vec<Turn> {
    let content = &message["content"];
    match text(message, &["role"]) {
        "user" => {
            let results = parts(content).iter().filter(|part| part["type"] == "tool_result");
            results
                .map(|part| Turn::result(&part["content"]))
                .chain(user_turns(content, Origin::Operator))
                .collect()
        }
        "assistant" => {
            let calls = parts(&message["tool_calls"])
                .iter()
                .map(|call| &call["function"])
                .chain([&message["function_call"]]);
            let calls = calls.filter(|call| call.is_object());
            let calls = calls.map(|call| Turn::call(Origin::Own, text(call, &["name"]), &call["arguments"]));
            [Turn::said(Origin::Own, texts(content).join("\n\n"))].into_iter().chain(calls).collect()
        }
        "tool" | "function" => vec![Turn::result(content)],
        _ => vec![Turn::context(texts(content).join("\n\n"))],
    }
}

/// A request repeats its conversation so far, or the end of it. So a turn is known by all that came before it,
/// the first by the second too, and any near the operator's words by its neighbours.
fn mark(mut turns: Vec<&mut Turn>) {
    let texts: Vec<Id> =
        turns.iter().map(|turn| Id::derive("openai turn", &[turn.text.as_bytes()])).collect();
    let mut thread = texts.first().copied().unwrap_or_default();
    for at in 1..turns.len() {
        thread = Id::of_ids("openai thread", [&thread, &texts[at]]);
        turns[at].marks.push(thread);
        if at == 1 {
            turns[0].marks.push(Id::of_ids("openai opening", [&thread]));
        } else if turns[at - 2..=at].iter().any(|turn| turn.origin == Origin::Operator) {
            (at - 2..=at).for_each(|member| {
                turns[member]
                    .marks
                    .push(Id::of_ids("openai exchange", texts[at - 2..=at].iter().chain([&texts[member]])))
            });
        }
    }
}

pub(super) fn read(line: &Value) -> Line {
    let Some(messages) = line["messages"].as_array() else {
        return Line::unknown(&[text(line, &["type", "object"])]);
    };
    let mut turns: Vec<Turn> =
        messages.iter().flat_map(turns).filter(|turn| !turn.text.trim().is_empty()).collect();
    mark(turns.iter_mut().filter(|turn| !turn.is_context()).collect());
    Line::of(field(line, &["timestamp", "ts", "created", "created_at"]), turns)
}
