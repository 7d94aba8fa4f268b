//! Episodes that say a sentence, and those that only share its subject.

use serde_json::{Value, json};

use crate::harness::{Home, items, text};
use crate::transcripts::told;

const STRAY: &str = "A courier van with heavy parcels often waits an hour at the dock, because the only pallet jack is busy in the cold store.";
const LESSON: [&str; 3] = [
    "Book a pallet jack before a courier van arrives at the dock, so that staff can unload every parcel within the hour.",
    "Before a courier van arrives at the dock, book a pallet jack so that staff can unload every parcel within the hour.",
    "So that staff can unload every parcel within the hour, a pallet jack should be booked before a courier van arrives at the dock.",
];
const CHANGED: &str = "Book a pallet jack before a courier van arrives at the dock, so that staff can inspect every parcel within the hour.";

/// One pattern, founded by a sentence that no other episode says.
fn home() -> Home {
    let home = Home::new();
    for (said, day) in [STRAY, LESSON[0], CHANGED, LESSON[1], LESSON[2]].into_iter().zip(1..) {
        home.note(&format!("2024-02-0{day}"), said);
    }
    home
}

fn saying(trace: &Value) -> Vec<bool> {
    items(&trace["episodes"]).iter().map(|source| source["says"] == true).collect()
}

#[test]
fn a_pattern_takes_the_wording_that_most_say_and_keeps_its_key() {
    let home = home();
    home.write("stillhouse.toml", "[knowledge]\nmin_support = 1\n");
    home.approve_all(&["distill", "--until", "2024-02-01"]);
    let founded = home.knowledge().remove(0);
    assert!(text(&founded["pattern"]).contains("waits an hour"));

    let proposal = home.propose(&["distill"]).remove(0);
    assert!(
        home.ok(&["review", &proposal])
            .contains("(said in 1→3, same subject in 0→2)\n    was: A courier van")
    );
    home.ok(&["approve", &proposal]);
    let row = home.row("pallet jack");
    assert!(LESSON.contains(&text(&row["pattern"])), "{row}");
    let counts = ["id", "support", "said"].map(|field| row["provenance"][field].clone());
    assert_eq!(counts, [founded["provenance"]["id"].clone(), json!(5), json!(3)]);
}

#[test]
fn a_trace_lists_first_those_that_say_it_and_a_changed_fact_is_not_one() {
    let home = home();
    home.learn();
    let home = home.without_runtime();
    let key = home.row("pallet jack")["provenance"]["id"].clone();
    let trace = home.json(&["trace", text(&key)]);
    assert_eq!(saying(&trace), [true, true, true, false, false]);
    assert!(items(&trace["episodes"])[3..].iter().any(|source| source["quote"] == CHANGED));
    let shown = home.ok(&["trace", text(&key)]);
    assert!(
        shown.contains("said in 3, same subject in 2") && shown.matches("  says\n").count() == 3,
        "{shown}"
    );
}

#[test]
fn a_row_that_the_operator_has_reworded_keeps_its_words_and_is_counted_by_them() {
    let home = home();
    home.approve_all(&["distill", "--until", "2024-02-04"]);
    let ours = "Never lend the pallet jack to the neighbours.";
    home.write(
        "knowledge.json",
        home.read("knowledge.json").replace(text(&home.row("pallet")["pattern"]), ours),
    );
    home.learn();
    assert_eq!(home.row(ours)["provenance"]["said"], 0);
}

#[test]
fn a_pattern_is_still_counted_once_its_wording_has_settled() {
    let home = Home::new();
    for day in 1..=20 {
        home.note(&format!("2024-02-{day:02}"), if day % 5 == 0 { CHANGED } else { LESSON[day % 2] });
    }
    let row = home.learn().remove(0);
    assert_eq!([&row["provenance"]["support"], &row["provenance"]["said"]], [20, 16]);
    let trace = home.json(&["trace", text(&row["provenance"]["id"])]);
    assert_eq!(saying(&trace).iter().filter(|says| **says).count(), 16);
}

#[test]
fn review_blame_and_report_count_what_says_the_line_as_it_stands() {
    let home = Home::knowing();
    let proposal = home.propose(&["distill-identity"]).remove(0);
    let line = home.json(&["review", &proposal])["files"][0]["lines"][0].clone();
    assert!(line["said"].as_u64() >= Some(2) && line["evidence"][0]["says"] == true, "{line}");
    home.ok(&["approve", &proposal]);
    assert_eq!(home.json(&["blame", "identity.md"])["lines"][0]["said"], line["said"]);
    let count = format!("said in {}", line["said"]);
    assert!(home.ok(&["blame", "identity.md"]).contains(&count));
    home.ok(&["report", "--html", "report.html"]);
    assert!(home.read("report.html").contains(&count));

    let rules = told(&["always run the linter before you push"; 3]);
    rules.learn();
    let proposal = rules.propose(&["rules-distill"]).remove(0);
    rules.ok(&["approve", &proposal, "--rule", "Never run the linter before you push."]);
    let line = &rules.json(&["blame", &rules.layer("rules")[0]])["lines"][2];
    assert_eq!([&line["support"], &line["said"]], [3, 0], "{line}");
}

#[test]
fn a_long_knowledge_proposal_leads_with_what_was_said_most_and_groups_the_rest() {
    let things = ["ladder", "kettle", "tractor", "printer", "freezer", "gate", "pump", "radio", "scale"];
    let faults = [
        "rattles in a high wind",
        "rusts near the salt bins",
        "was bought second hand",
        "belongs in the north barn",
        "needs a new part every spring",
    ];
    let statements: Vec<String> =
        things.iter().flat_map(|thing| faults.map(|fault| format!("The {thing} {fault}."))).collect();
    let home = Home::of_statements(&Vec::from_iter(statements.iter().map(String::as_str)));
    home.write("stillhouse.toml", "[knowledge]\nmin_support = 1\n[dedup]\nthreshold = 0.95\n");
    ["2024-01-01", "2024-01-02"]
        .iter()
        .for_each(|day| home.note(day, "Back up the ledger before closing the month."));
    let proposal = home.propose(&["distill"]).remove(0);
    let review = home.json(&["review", &proposal]);
    let rows = items(&review["patterns"]);
    let leading = rows.iter().take_while(|row| row["group"].is_null()).count();
    assert!(rows.len() == 46 && leading == 20 && text(&rows[0]["text"]).contains("ledger"), "{review}");
    assert!(rows[leading..].iter().all(|row| row["group"].is_string()));
    let shown = |args: &[&str]| home.ok(args).lines().filter(|line| line.starts_with("+ ")).count();
    assert!(shown(&["review", &proposal]) < 32 && shown(&["review", &proposal, "--full"]) == 46);
}
