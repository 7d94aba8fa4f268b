//! Reading what a chat model sent back.

use serde_json::Value;

use super::settings::Api;

/// Bounds the search for an object in a reply that is full of braces.
const MAX_STARTS: usize = 200;

/// The message of an error body, in any server's form. Gemini's wraps it in a list.
pub(crate) fn error_in(body: &Value) -> Option<String> {
    let error = body.get(0).unwrap_or(body).get("error").filter(|error| !error.is_null())?;
    let message =
        error.as_str().or_else(|| error["message"].as_str()).map_or_else(|| error.to_string(), str::to_owned);
    Some(error["type"].as_str().map_or(message.clone(), |kind| format!("{message} ({kind})")))
}

/// The text of a finished reply, or why there is none. `prompt_bytes` is the size of what was sent.
pub(crate) fn content(api: Api, body: &str, prompt_bytes: usize) -> Result<String, String> {
    // A server may stream although it was asked not to, and report an error in mid-stream.
    let parts: Vec<Value> =
        serde_json::Deserializer::from_str(body).into_iter().collect::<Result<_, _>>().unwrap_or_default();
    let last = parts.last().ok_or("the server's answer is not JSON; check chat.url and chat.api")?;
    if let Some(error) = parts.iter().find_map(error_in) {
        return Err(format!("the server reported: {error}"));
    }
    let (message, reason) = match api {
        Api::Ollama => ("/message/content", &last["done_reason"]),
        _ => ("/choices/0/message/content", &last["choices"][0]["finish_reason"]),
    };
    let content: String = parts.iter().filter_map(|part| part.pointer(message)?.as_str()).collect();
    // No tokenizer packs prose this tightly, so the server has dropped part of the prompt.
    let read = last["usage"]["prompt_tokens"]
        .as_u64()
        .filter(|tokens| *tokens >= 1024 && prompt_bytes as u64 > 7 * tokens);
    match (reason.as_str(), read) {
        (Some("length"), _) => {
            Err("the reply was cut at its length limit; raise chat.reply_tokens".to_owned())
        }
        (_, Some(tokens)) => Err(format!(
            "the server cut the prompt to {tokens} tokens; set chat.context to the context that it really has"
        )),
        (Some("stop"), _) if content.trim().is_empty() => {
            Err("the reply was empty; a thinking model may need chat.think = \"low\"".to_owned())
        }
        (Some("stop"), _) => Ok(content),
        (other, _) => Err(format!("the reply did not finish (reason: {})", other.unwrap_or("none given"))),
    }
}

/// Whether `value` is of the kind that `schema` describes. One good item is enough for a list, since each claim is
/// checked later. A list with none is a misunderstanding, and must not be recorded as "nothing found".
fn resembles(value: &Value, schema: &Value) -> bool {
    match schema["type"].as_str() {
        Some("array") => value.as_array().is_some_and(|items| {
            items.is_empty() || items.iter().any(|item| resembles(item, &schema["items"]))
        }),
        Some("object") => schema["required"][0].as_str().is_none_or(|first| value.get(first).is_some()),
        Some("string") => value.is_string(),
        _ => true,
    }
}

/// The first JSON object, after any thinking, that has what `schema` requires.
pub(crate) fn object_in(content: &str, schema: &Value) -> Result<Value, String> {
    let required = || schema["required"].as_array().into_iter().flatten().filter_map(Value::as_str);
    let object_at = |text: &str| {
        serde_json::Deserializer::from_str(text)
            .into_iter::<Value>()
            .next()?
            .ok()
            .filter(|object| required().all(|name| resembles(&object[name], &schema["properties"][name])))
    };
    let answer = match content.split_once("</think>") {
        Some((_, after)) => after,
        None if content.contains("<think>") => "",
        None => content,
    };
    let found = object_at(content)
        .or_else(|| answer.match_indices('{').take(MAX_STARTS).find_map(|(at, _)| object_at(&answer[at..])));
    found.ok_or_else(|| {
        format!(
            "the reply holds no JSON object with {}, in the shape that was asked for",
            required().collect::<Vec<_>>().join(" and ")
        )
    })
}
