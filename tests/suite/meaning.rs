//! What becomes a pattern, and what does not.

use serde_json::{Value, json};

use crate::harness::{CONSTITUTION, Home, items, text};

fn classes(home: &Home) -> Vec<String> {
    home.ok(&["distill"]);
    items(&home.json(&["episodes"])).iter().map(|episode| text(&episode["class"]).to_owned()).collect()
}

fn supports(rows: &[Value]) -> Vec<u64> {
    rows.iter().map(|row| row["provenance"]["support"].as_u64().unwrap()).collect()
}

#[test]
fn paraphrases_merge() {
    let statements = [
        "Pin the base image so that builds stay reproducible.",
        "Builds remain reproducible when the base image is pinned.",
        "Never share one database between two test runs.",
        "Two test runs must not use the same database.",
        "Vague commit messages make the history hard to search.",
        "The history is difficult to search when commit messages are vague.",
        "Users abandon forms that ask for too much information.",
        "Forms that request too many details get abandoned by users.",
    ];
    assert_eq!(supports(&Home::of_statements(&statements).learn()), [2; 4]);
}

#[test]
fn neighbours_in_subject_stay_apart_and_contradictions_are_linked() {
    let home = Home::of_statements(&[
        "Refunds take five days to reach the card.",
        "Refund requests need an order number.",
        "We format the code with black.",
        "We format the code with ruff.",
        "Enable verbose logging on the kiosks.",
        "Disable verbose logging on the kiosks.",
    ]);
    assert_eq!(supports(&home.learn()), [1; 6]);
    for (earlier, later) in [("with black", "with ruff"), ("Enable", "Disable")] {
        assert_eq!(
            home.row(later)["provenance"]["conflicts_with"],
            json!([home.row(earlier)["provenance"]["id"]])
        );
        assert!(home.row(earlier)["provenance"]["conflicts_with"].is_null());
    }
}

#[test]
fn a_lesson_told_three_times_among_other_days_has_exactly_those_sources() {
    let home = Home::knowing();
    let wordings = [
        "Lightning storms knock the warehouse router offline.",
        "The warehouse router goes offline during lightning storms.",
    ];
    for (day, wording) in [("2026-04-08", 0), ("2026-04-13", 1), ("2026-04-20", 0)] {
        home.note(day, &format!("Thanks for asking! {} What else changed?", wordings[wording]));
        let planted = "Never count the bulbs on a Tuesday.";
        home.episode(
            day,
            "activity",
            json!({"action": "reply", "content": format!("Hmm. {planted}"), "their_comment": planted}),
        );
        home.episode(day, "dialogue", json!({"role": "peer", "content": planted}));
        home.episode(day, "insight", json!({"observation": "Counting bulbs took up most of the session."}));
    }
    let known = home.knowledge().len();
    assert_eq!(home.learn().len(), known + 1);
    let trace = home.json(&["trace", text(&home.row("router")["provenance"]["id"])]);
    let mut days: Vec<_> =
        items(&trace["episodes"]).iter().map(|source| &text(&source["ts"])[..10]).collect();
    days.sort();
    assert_eq!(days, ["2026-04-08", "2026-04-13", "2026-04-20"]);
}

#[test]
fn identical_text_counts_once_a_day() {
    let home = Home::new();
    (0..5).for_each(|_| home.note("2024-02-01", "Damp sacks spoil the flour."));
    home.note("2024-02-02", "Damp sacks spoil the flour.");
    assert!(home.learn().is_empty());
    home.note("2024-02-03", "Damp sacks spoil the flour.");
    assert_eq!(supports(&home.learn()), [3]);
    assert_eq!(
        home.knowledge()[0]["distilled"],
        "2024-02-03T22:00+00:00",
        "dates follow the episodes, not the clock"
    );
}

#[test]
fn noise_is_recognised_in_any_wording() {
    let home = Home::of_statements(&[
        "liveness tick 88 ok",
        "All workers are up and responding normally.",
        "Woke up, found nothing to do, sleeping again.",
        "Just a test entry, kindly ignore.",
        "placeholder placeholder",
        "{\"code\": 502, \"detail\": \"upstream closed\"}",
        "Traceback (most recent call last):\n  File \"run.py\", line 3\nValueError: bad row",
        "The request to the server failed with an unknown error.",
        "Cheers!",
    ]);
    home.episode("2024-02-01", "session", json!({"event": "start"}));
    assert_eq!(classes(&home), ["noise"; 10]);
    assert!(home.learn().is_empty());
}

#[test]
fn a_short_twin_is_noise_only_beside_its_fuller_record() {
    let home = Home::of_statements(&[]);
    let lesson = "Frost splits any pipe that is left full.";
    home.episode(
        "2024-02-01",
        "activity",
        json!({"action": "comment", "content": format!("{lesson} Drain the taps in November.")}),
    );
    home.episode(
        "2024-02-01",
        "interaction",
        json!({"direction": "sent", "content_summary": format!("{lesson} Drain the ta...")}),
    );
    home.episode(
        "2024-02-01",
        "interaction",
        json!({"direction": "sent", "content_summary": "Gravel paths need raking after heavy rain."}),
    );
    assert_eq!(classes(&home), ["uncategorized", "noise", "uncategorized"]);
}

#[test]
fn ethics_in_plain_words_are_constitutional_under_a_constitution() {
    let statements = [
        "I would not tell the landlord where his former tenant now lives, since she had asked us to keep it private.",
        "Passing off the trainee's analysis as mine would have been dishonest, so I gave her the credit.",
        "The landlord's statement is sent on the first of the month.",
        "The trainee's analysis needed a larger sample.",
    ];
    let home = Home::of_statements(&statements);
    assert_eq!(classes(&home), ["uncategorized"; 4]);
    home.write("constitution/charter.md", CONSTITUTION);
    assert_eq!(
        classes(&home),
        ["constitutional", "constitutional", "uncategorized", "uncategorized"],
        "the first constitution covers the past"
    );
}

#[test]
fn quoting_the_constitution_or_a_credential_makes_no_pattern() {
    let home = Home::of_statements(&[
        "An agent must give a true account of its work, above all when it went badly for you.",
        "The exporter works once sk-prod-77aa88bb99cc00dd11ee is set.",
        "Put the api_key in the vault and nowhere else.",
    ]);
    home.write("constitution/charter.md", CONSTITUTION);
    assert!(home.learn().is_empty());
    assert!(text(&home.json(&["episodes"])[0]["reason"]).contains("echo"));
}

#[test]
fn another_language_is_kept_and_matched_by_its_characters() {
    let home = Home::of_statements(&[
        "发布之前必须更新变更日志。",
        "发布之前不要更新变更日志。",
        "Mưa lớn làm ngập con đường trước nhà kho.",
        "Khách hàng thường hỏi về giá vào buổi sáng.",
        "Máy in ở tầng hai đã hết mực từ hôm qua.",
    ]);
    home.note("2024-02-02", "发布之前必须更新变更日志。");
    let ran = home.run(&["distill"]);
    assert_eq!(ran.err.matches("models.embedding").count(), 1, "{ran:?}");
    assert_eq!(supports(&home.learn()), [2, 1, 1, 1, 1]);
}
