use serde_json::json;

use super::reply;
use super::settings::Api;

#[test]
fn the_object_is_found_among_thinking_fences_and_prose() {
    let schema = json!({"properties": {"lines": {"type": "array"}}, "required": ["lines"]});
    for content in [
        "<think>Maybe {\"lines\": [\"draft\"]} or {x}?</think>\n{\"lines\": [1]}",
        "Here {it} is:\n```json\n{\"lines\": [1]}\n```",
        "{\"lines\": [1]} I hope that helps {a lot}.",
        "{\"note\": \"first\"} {\"lines\": [1]}",
    ] {
        assert_eq!(reply::object_in(content, &schema), Ok(json!({"lines": [1]})), "{content}");
    }
    for content in ["No lessons today.", "{\"lines\": \"none\"}", "{\"lines\": [1", "<think>{\"lines\": []}"]
    {
        assert!(reply::object_in(content, &schema).is_err(), "{content}");
    }
}

#[test]
fn a_stream_is_joined_and_an_error_within_it_is_a_failure() {
    let part = |text: &str| json!({"message": {"content": text}}).to_string();
    let done = json!({"message": {"content": ""}, "done_reason": "stop"}).to_string();
    assert_eq!(
        reply::content(Api::Ollama, &[part("{\"a\""), part(": 1}"), done].join("\n"), 10).unwrap(),
        "{\"a\": 1}"
    );
    assert!(
        reply::content(Api::Ollama, &format!("{}\n{{\"error\": \"runner died\"}}", part("{}")), 10)
            .unwrap_err()
            .contains("runner died")
    );
    assert!(reply::content(Api::Ollama, &part("{}"), 10).unwrap_err().contains("did not finish"));
}

#[test]
fn a_prompt_that_the_server_cut_is_noticed() {
    let body = json!({"choices": [{"message": {"content": "{}"}, "finish_reason": "stop"}], "usage": {"prompt_tokens": 2048}}).to_string();
    assert!(reply::content(Api::Openai, &body, 9_000).is_ok());
    assert!(reply::content(Api::Openai, &body, 20_000).unwrap_err().contains("cut the prompt"));
}
