//! Runs the commands in the docs.

use crate::harness::{Home, repository, text};

/// Runs each `$ ` line of a page in one shell-like folder, and gives the last output.
///
/// In a page, `ID` stands for each proposal that waits, `RUN` for the home's run, and `NAME` for the first file of its folder.
pub fn follow(page: &str, mut home: Home) -> String {
    let source = std::fs::read_to_string(repository(page)).unwrap();
    let mut last = String::new();
    let mut folder = String::new();
    for line in source.lines().filter_map(|line| line.strip_prefix("$ ")) {
        if let Some(entered) = line.strip_prefix("cd ") {
            folder = format!("{entered}/");
            home.env.push(("STILLHOUSE_HOME", home.file(entered).display().to_string()));
            continue;
        }
        let fill = |word: &str| match word.split_once("/NAME.md") {
            Some((layer, line)) => {
                home.layer(&format!("{folder}{layer}"))[0][folder.len()..].to_owned() + line
            }
            None => word.trim_matches('"').replace('␣', " "),
        };
        let joined = line
            .split('"')
            .enumerate()
            .map(|(at, part)| if at % 2 == 1 { part.replace(' ', "␣") } else { part.to_owned() });
        let words: Vec<String> =
            joined.collect::<String>().strip_prefix("stillhouse ").unwrap().split(' ').map(fill).collect();
        let run = || text(&home.json(&["status"])["run"]).to_owned();
        let words: Vec<String> =
            words.into_iter().map(|word| if word == "RUN" { run() } else { word }).collect();
        let words: Vec<&str> = words.iter().map(String::as_str).collect();
        if words == ["approve", "ID"] {
            assert!(!home.approve_all(&["review"]).is_empty(), "nothing to approve in {page}");
        } else {
            last = home.ok(&words);
        }
    }
    last
}

#[test]
fn the_tutorial_goes_from_logs_to_a_traced_rule() {
    let trace = follow("docs/tutorial.md", Home::bare());
    assert!(
        ["rules/", "skills/", "pattern ", "approved by", "logs/2026-04-"]
            .iter()
            .all(|step| trace.contains(step)),
        "{trace}"
    );
}

#[test]
fn the_coding_sample_leads_without_a_terminal_to_a_traced_line() {
    let home = Home::bare();
    home.ok(&["init", "--source", repository("fixtures/coding/transcripts").to_str().unwrap()]);
    home.approve_all(&["learn"]);
    let exported = home.json(&["export"]);
    assert_eq!(exported["written"], serde_json::json!(["AGENTS.md", "CLAUDE.md"]));
    let trace = home.ok(&["trace", text(&exported["rules"][0])]);
    assert!(
        ["rules/", "approved by", "the agent: ", "the operator: "].iter().all(|step| trace.contains(step)),
        "{trace}"
    );
    assert!(!home.read("AGENTS.md").contains(".env") && !home.read("knowledge.json").contains(".env"));
}

#[test]
fn the_worked_questions_run() {
    assert!(follow("docs/questions.md", Home::layered()).contains("Changes of recipe"));
}
