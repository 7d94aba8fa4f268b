//! Hosted APIs, by mocks that refuse what their documentation says they refuse.

use serde_json::json;

use crate::harness::Home;
use crate::mock_chat::{Answer, Asked, MockChat};

fn refusing(message: &str) -> Answer {
    (400, json!({"error": {"message": message}}).to_string())
}

/// OpenAI's reasoning models name one fault at a time.
fn openai(asked: &Asked) -> Option<Answer> {
    if asked.body.get("max_tokens").is_some() {
        return Some(refusing("Unsupported parameter: 'max_tokens'. Use 'max_completion_tokens' instead."));
    }
    asked.body.get("temperature").map(|_| refusing("Unsupported value: 'temperature' does not support 0.2."))
}

fn gemini(asked: &Asked) -> Option<Answer> {
    let has_bounds = asked.schema().to_string().contains("maxItems");
    has_bounds.then(|| refusing("The specified schema produces a constraint that has too many states."))
}

fn anthropic(asked: &Asked) -> Option<Answer> {
    let has_schema = asked.body.get("response_format").is_some();
    has_schema.then(|| refusing("response_format: this is not supported"))
}

#[test]
fn each_provider_gets_a_request_that_it_takes_and_is_not_refused_twice_for_the_same() {
    type Refusal = fn(&Asked) -> Option<Answer>;
    let providers: [(Refusal, &str, &str, usize); 3] = [
        (openai, "/v1", "tiny", 2),
        (gemini, "/v1beta/openai/", "models/tiny", 1),
        (anthropic, "", "tiny", 2),
    ];
    for (refusal, path, listed, refusals) in providers {
        let home = Home::knowing();
        let base = if path.is_empty() { "/v1" } else { path.trim_end_matches('/') };
        let mock = MockChat::start(&home, "api = \"openai\"\nconcurrency = 1", move |asked| {
            match asked.route.strip_prefix(base) {
                Some("/models") => (200, json!({"data": [{"id": listed}]}).to_string()),
                Some("/chat/completions") => refusal(asked).unwrap_or_else(|| asked.saying(asked.draft())),
                _ => (404, String::new()),
            }
        });
        home.write(
            "stillhouse.toml",
            home.read("stillhouse.toml").replace("\"\nmodel", &format!("{path}\"\nmodel")),
        );
        let proposals = home.propose(&["insight"]).len();
        let asked = mock.asked();
        assert!(
            proposals > 1 && asked.len() == proposals + refusals,
            "{path}: {} for {proposals}",
            asked.len()
        );
        assert!(asked[0].body["messages"][0]["content"].to_string().contains("in this shape"));
        home.ok(&["doctor"]);
    }
}

#[test]
fn a_refusal_that_names_nothing_to_give_up_is_reported() {
    let home = Home::knowing();
    let mock = MockChat::start(&home, "api = \"openai\"", |_| refusing("Your credit balance is too low."));
    home.run(&["distill-identity"]).fails(1, "credit balance");
    assert_eq!(mock.asked().len(), 1);
}
