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
fn four_commands_lead_from_transcripts_to_a_traced_line_of_agents_md() {
    let home = Home::bare();
    let page = std::fs::read_to_string(repository("docs/agents.md")).unwrap();
    let commands: Vec<_> = page.lines().filter_map(|line| line.strip_prefix("$ stillhouse ")).collect();
    let transcripts = repository("fixtures/coding/transcripts");
    let mut last = String::new();
    for command in &commands {
        let fill = |word| match word {
            "TRANSCRIPTS" => transcripts.to_str().unwrap(),
            "AGENTS.md:LINE" => last.split_whitespace().next_back().unwrap(),
            word => word,
        };
        last = home.ok(&command.split(' ').map(fill).collect::<Vec<_>>());
        home.approve_all(&["review"]);
    }
    assert!(
        commands.len() == 4
            && ["rules/", "approved by", "the agent: ", "the operator: "]
                .iter()
                .all(|step| last.contains(step)),
        "{last}"
    );
    assert!(!home.read("AGENTS.md").contains(".env") && !home.read("knowledge.json").contains(".env"));
}

#[test]
fn the_worked_questions_run() {
    assert!(follow("docs/questions.md", Home::layered()).contains("Changes of recipe"));
}
