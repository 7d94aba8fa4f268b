//! States a reply's shape in a prompt, since a program, a file and some servers cannot be held to a schema.

use serde_json::Value;

/// `schema` as an outline, such as `{"lines": [{"cites": [number, …], "text": string}, … at most 5]}`.
pub(super) fn outline(schema: &Value) -> String {
    let bound =
        |key: &str, words: &str| schema.get(key).map_or(String::new(), |limit| format!("{words}{limit}"));
    if let Some(choices) = schema["enum"].as_array() {
        return choices.iter().map(Value::to_string).collect::<Vec<_>>().join(" or ");
    }
    match schema["type"].as_str() {
        Some("object") => {
            let fields = schema["properties"].as_object().into_iter().flatten();
            let fields: Vec<_> =
                fields.map(|(name, field)| format!("\"{name}\": {}", outline(field))).collect();
            format!("{{{}}}", fields.join(", "))
        }
        Some("array") => format!("[{}, …{}]", outline(&schema["items"]), bound("maxItems", " at most ")),
        Some("integer") => "number".to_owned(),
        _ if schema.get("maxLength").is_some() => {
            format!("string{} characters", bound("maxLength", " of under "))
        }
        _ => "string".to_owned(),
    }
}
