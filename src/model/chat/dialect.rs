//! The body of a request to an OpenAI-style API. Each provider refuses something that another needs, so the body
//! starts with everything, and gives up whatever a refusal names.

use serde_json::{Value, json};

use super::message::{Request, TEMPERATURE};
use super::settings::{ChatSettings, Think};

const BOUNDS: [&str; 6] = ["minimum", "maximum", "minItems", "maxItems", "minLength", "maxLength"];

/// How much of a reply's schema the server takes. The prompt states the shape in any case.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
enum Schema {
    #[default]
    Whole,
    WithoutBounds,
    Nothing,
}

/// What a server has refused so far.
#[derive(Clone, Copy, Default, PartialEq)]
pub(super) struct Dialect {
    refuses_max_tokens: bool,
    refuses_temperature: bool,
    refuses_seed: bool,
    schema: Schema,
}

fn without_bounds(schema: &Value) -> Value {
    let Some(fields) = schema.as_object() else { return schema.clone() };
    let kept = fields.iter().filter(|(name, value)| !(BOUNDS.contains(&name.as_str()) && value.is_number()));
    kept.map(|(name, value)| (name.clone(), without_bounds(value))).collect()
}

/// The address under which the routes lie. `/v1` is added unless the path has a version of its own.
pub(super) fn base(url: &str) -> String {
    let url = url.trim_end_matches('/');
    let is_version =
        |part: &str| part.strip_prefix('v').is_some_and(|rest| rest.starts_with(char::is_numeric));
    if url.split('/').skip(3).any(is_version) { url.to_owned() } else { format!("{url}/v1") }
}

impl Dialect {
    pub fn body(self, settings: &ChatSettings, request: &Request, schema: &Value) -> Value {
        let mut body = json!({"model": settings.model, "messages": request.messages(), "stream": false});
        let limit = if self.refuses_max_tokens { "max_completion_tokens" } else { "max_tokens" };
        body[limit] = json!(settings.reply_tokens());
        if !self.refuses_temperature {
            body["temperature"] = json!(TEMPERATURE);
        }
        if let Some(seed) = request.seed().filter(|_| !self.refuses_seed) {
            body["seed"] = json!(seed);
        }
        if self.schema != Schema::Nothing {
            let schema = if self.schema == Schema::Whole { schema.clone() } else { without_bounds(schema) };
            body["response_format"] = json!({"type": "json_schema", "json_schema": {"name": "reply", "strict": true, "schema": schema}});
        }
        if let Think::Level(level) = &settings.think {
            body["reasoning_effort"] = json!(level);
        }
        body
    }

    /// The dialect to try after this one met `refusal`; `None` where that names nothing that is left to give up.
    pub fn after(self, refusal: &str) -> Option<Self> {
        let names = |words: &[&str]| words.iter().any(|word| refusal.contains(word));
        let plainer = if self.schema == Schema::Whole { Schema::WithoutBounds } else { Schema::Nothing };
        let next = Self {
            refuses_max_tokens: self.refuses_max_tokens
                || names(&["max_tokens", "max_completion_tokens"]) && !names(&["context"]),
            refuses_temperature: self.refuses_temperature || names(&["temperature"]),
            refuses_seed: self.refuses_seed || names(&["seed"]),
            schema: if names(&["schema", "response_format"]) || names(&BOUNDS[2..]) {
                plainer
            } else {
                self.schema
            },
        };
        (next != self).then_some(next)
    }
}
