//! The parts of a message in Google's API, as Gemini CLI and Qwen Code store them.

use serde_json::Value;

use super::injected::user_turns;
use super::turn::{Turn, parts, texts};
use crate::source::episode::Origin;
use crate::source::json::{field, text};

/// The text of the files that a person names with `@` follows their words, after this.
const ATTACHED_FILES: &str = "--- Content from referenced files ---";

/// What `speaker` typed, and what the tool has added to it.
pub(super) fn typed(content: &Value, speaker: Origin) -> Vec<Turn> {
    let whole = texts(content).join("\n\n");
    let (own, attached) = whole.split_once(ATTACHED_FILES).unwrap_or((&whole, ""));
    [Turn::context(attached.trim())].into_iter().chain(user_turns(&own.into(), speaker)).collect()
}

/// What the agent said, without its thoughts.
pub(super) fn said(content: &Value, origin: Origin) -> Turn {
    let spoken = parts(content).iter().filter(|part| part["thought"] != true);
    Turn::said(origin, spoken.flat_map(texts).collect::<Vec<_>>().join("\n\n"))
}

/// Each part of `content` that has `key`, without that wrapping.
pub(super) fn each<'a>(content: &'a Value, key: &'a str) -> impl Iterator<Item = &'a Value> {
    parts(content).iter().filter_map(move |part| part.get(key))
}

pub(super) fn call(call: &Value, origin: Origin) -> Turn {
    Turn::call(origin, text(call, &["name"]), &call["args"])
}

/// `response` is a `functionResponse`.
pub(super) fn result(response: &Value) -> Turn {
    let response = &response["response"];
    Turn::result(field(response, &["output", "error"]).unwrap_or(response))
}
