//! OpenAI chat: one `{"messages": [{role, content}]}` a line, or one object of the Responses API.

use serde_json::Value;

use super::injected::user_turns;
use super::turn::{Line, Turn, parts, texts};
use crate::engine::record::Id;
use crate::source::episode::Origin;
use crate::source::json::{field, text};
use crate::text::timestamp;

pub(super) const VERSION: u32 = 5;

pub(super) fn recognizes(line: &Value) -> bool {
    line["messages"].is_array() || is_response(line)
}

fn is_response(line: &Value) -> bool {
    line["output"].is_array() && (line["object"] == "response" || line["input"].is_array())
}

fn turns(message: &Value) -> Vec<Turn> {
    let content = &message["content"];
    match text(message, &["role", "type"]) {
        "" if message.is_string() => user_turns(message, Origin::Operator),
        "function_call" => vec![Turn::call(Origin::Own, text(message, &["name"]), &message["arguments"])],
        "function_call_output" => vec![Turn::result(&message["output"])],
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
/// the first by the second too, and any near the operator's words by its neighbours. Turns are copies only within one `day`,
/// if that is given.
fn mark(mut turns: Vec<&mut Turn>, day: Option<String>) {
    let named = |turn: &&mut Turn| {
        Id::derive("openai turn", &Vec::from_iter([&turn.text].into_iter().chain(&day).map(String::as_bytes)))
    };
    let texts: Vec<Id> = turns.iter().map(named).collect();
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
    let messages: Vec<&Value> = match line["messages"].as_array() {
        Some(messages) => messages.iter().collect(),
        None if is_response(line) => parts(&line["input"]).iter().chain(parts(&line["output"])).collect(),
        None => return Line::unknown(&[text(line, &["type", "object"])]),
    };
    let mut turns: Vec<Turn> =
        messages.into_iter().flat_map(turns).filter(|turn| !turn.text.trim().is_empty()).collect();
    let time = field(line, &["timestamp", "ts", "created", "created_at"]);
    // A response is made anew, so the same exchange on another day has happened again.
    let made = time.filter(|_| is_response(line)).and_then(|time| timestamp::parse(time).ok());
    mark(
        turns.iter_mut().filter(|turn| !turn.is_context()).collect(),
        made.map(|time| time.day().to_string()),
    );
    Line::of(time, turns)
}
