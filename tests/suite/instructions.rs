//! From what the operator types to rules.

use serde_json::{Value, json};

use crate::harness::{Home, items, text};
use crate::transcripts::{NARRATION, conversation, ingest, talk, told};

const ASKING_FOR_TESTS: [&str; 5] = [
    "can we add a test?",
    "does this have tests",
    "where are the tests for it?",
    "did you write any tests?",
    "is that covered by a test",
];

/// Approves all that is proposed, and gives the last line of each rule.
fn rules(home: &Home) -> Vec<String> {
    home.learn();
    home.approve_all(&["rules-distill"]);
    home.layer("rules").iter().map(|file| home.read(file).lines().last().unwrap().to_owned()).collect()
}

fn traced(home: &Home) -> Vec<Value> {
    items(&home.json(&["trace", &format!("{}:3", home.layer("rules")[0])])["episodes"]).to_vec()
}

#[test]
fn one_lasting_instruction_is_enough_and_tasks_are_not() {
    let home = told(&[
        "add a CSV export to the invoices page",
        "the upload fails with a 500 on large files",
        "commit and push",
        "commit and push",
        "commit and push",
        "fix the broken import and never edit the generated client by hand",
        "Tell me before you delete files",
    ]);
    assert_eq!(
        rules(&home),
        ["**Do:** Never edit the generated client by hand.", "**Do:** Tell me before you delete files."]
    );
}

#[test]
fn an_answer_to_a_question_is_no_rule_and_the_draft_says_why_there_is_none() {
    let home = Home::new();
    for day in ["2026-03-02", "2026-03-03", "2026-03-04"] {
        let turns =
            [("assistant", "Did the dialog open this time?"), ("user", "no, the dialog never opened")];
        ingest(&home, &format!("{day}.txt"), day, &conversation("claude-code", day, &turns));
    }
    assert!(home.learn().is_empty());
    assert!(text(&home.json(&["rules-distill"])["note"]).contains("confidence"));
}

#[test]
fn a_habit_is_quoted_until_the_operator_words_it() {
    let home = told(&ASKING_FOR_TESTS);
    talk(&home, 9, &["any tests for this?", "again, is there a test for this?", "so are there tests now?"]);
    assert_eq!(home.learn().len(), 1);
    let proposal = &home.propose(&["rules-distill"])[0];
    let review = home.json(&["review", proposal]);
    assert!(
        review["asks_for_rule"] == true && text(&review["title"]).contains("in 6 conversations"),
        "{review}"
    );

    let unworded = Home::from_files(&crate::harness::files_under(home.path()));
    let quoted = &rules(&unworded)[0];
    assert!(quoted.starts_with("**Asked for in 6 conversations:** “") && !quoted.contains("Do:"), "{quoted}");

    home.run(&["approve", proposal, "--rule", " "]).fails(1, "the rule is empty");
    home.ok(&["approve", proposal, "--rule", "Add a test\nwith every change."]);
    assert_eq!(rules(&home), ["**Do:** Add a test with every change."]);
    assert_eq!(traced(&home).len(), 6);
    assert_eq!(home.json(&["replay"])["matches"], true);
}

#[test]
fn only_a_rule_takes_a_wording() {
    let home = told(&["never force push to main"]);
    let knowledge = &home.propose(&["distill"])[0];
    home.run(&["approve", knowledge, "--rule", "Be careful."]).fails(1, "not for a rule");
    assert!(home.knowledge().is_empty());
}

#[test]
fn repeats_within_a_conversation_and_pasted_boilerplate_count_once() {
    let home = Home::new();
    talk(&home, 1, &ASKING_FOR_TESTS);
    assert!(home.learn().is_empty());

    let boilerplate = "Always run the whole suite and the linter before you open a pull request.";
    assert_eq!(told(&[boilerplate; 4]).learn()[0]["provenance"]["support"], 1);
}

#[test]
fn a_template_of_short_sentences_is_no_habit_but_a_rule_added_to_it_counts() {
    let filled = |ticket: usize| {
        format!("Work on ticket {ticket}. Read the ticket first. Did you write any tests? Tick the boxes.")
    };
    let mut prompts: Vec<String> = (1..=5).map(filled).collect();
    prompts[4].push_str(" Never force push to main.");
    let home = told(&Vec::from_iter(prompts.iter().map(String::as_str)));
    assert_eq!(rules(&home), ["**Do:** Never force push to main."]);
}

#[test]
fn what_holds_for_now_or_is_lifted_is_no_rule() {
    let home = Home::new();
    talk(&home, 1, &["don't touch the billing module for now", "do not touch the billing module"]);
    assert!(home.learn().is_empty());

    let home = told(&["never run the migrations yourself"]);
    assert_eq!(home.learn().len(), 1);
    talk(&home, 2, &["forget what I said about migrations, you can run them yourself again"]);
    assert!(home.learn().is_empty());
    assert_eq!(home.json(&["replay"])["matches"], true);
}

#[test]
fn the_later_word_wins_and_the_review_shows_both() {
    let home =
        told(&["Indent with tabs, not spaces.", "use tabs, no spaces", "Indent with spaces, not tabs."]);
    assert_eq!(home.learn().len(), 1);
    let review = home.ok(&["review", &home.propose(&["rules-distill"])[0]]);
    assert!(review.contains("your words of 2026-03-02, “use tabs, no spaces”"), "{review}");
    assert_eq!(rules(&home), ["**Do:** Indent with spaces, not tabs."]);
}

#[test]
fn a_change_of_mind_is_not_counted_as_support() {
    let home = told(&["dont bother with squashing", "from now on squash and then merge"]);
    assert_eq!(rules(&home), ["**Do:** Squash and then merge."]);
    assert_eq!(traced(&home).len(), 1);
}

#[test]
fn lessons_do_not_depend_on_when_the_days_were_distilled() {
    let home = Home::new();
    for (at, said) in ASKING_FOR_TESTS.iter().enumerate() {
        talk(&home, at + 1, &[said]);
        home.ok(&["distill"]);
    }
    assert_eq!(home.json(&["distill"])["root"], told(&ASKING_FOR_TESTS).json(&["distill"])["root"]);
    assert_eq!(rules(&home).len(), 1);
    for episode in traced(&home) {
        assert_eq!(items(&home.json(&["impact", text(&episode["id"])])["patterns"]).len(), 1);
        assert_eq!(home.json(&["why", text(&episode["id"])])["passages"][0]["supports"]["support"], 5);
    }
}

#[test]
fn narration_is_learned_from_only_on_request() {
    let home = told(&["never force push to main", "rename the cart module", "bump the version"]);
    assert_eq!(home.json(&["distill"])["model_calls"], json!(4), "three sentences and the head");
    assert_eq!(home.learn().len(), 1);
    home.write("stillhouse.toml", "[knowledge]\nnarration = true\n");
    let review = home.json(&["review", &home.propose(&["distill"])[0]]);
    assert_eq!(review["patterns"][0]["text"], NARRATION, "{review}");
}
