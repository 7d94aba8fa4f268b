//! A source that is read whole, and holds several projects.

use serde_json::{Value, json};

use crate::harness::{Home, items, text};
use crate::mailbox::answering;
use crate::user_folder::codex;

const SAID: [(&str, &str); 6] = [
    ("/home/ana/kiln", "No, use uv, not poetry."),
    ("/Users/ana/kiln/src", "Don't use poetry, use uv."),
    ("/home/ana/worktrees/kiln/cones", "Always use uv instead of poetry."),
    ("/home/ana/loom", "No, use poetry, not uv."),
    ("/home/ana/loom", "Don't use uv, use poetry."),
    ("/home/ana/loom", "Always use poetry instead of uv."),
];

fn talk(home: &Home, days: std::ops::Range<usize>) {
    for day in days {
        home.write(&format!("chats/{day}.jsonl"), codex(SAID[day].0, None, day as u32 + 1, SAID[day].1));
    }
}

fn titles(home: &Home, result: &Value) -> Vec<String> {
    let title = |id| text(&home.json(&["review", text(id)])["title"]).to_owned();
    let mut titles = Vec::from_iter(items(&result["proposals"]).iter().map(title));
    titles.sort();
    titles
}

#[test]
fn each_project_keeps_its_rule_and_its_name_up_to_the_export() {
    let home = Home::of_chats("");
    talk(&home, 0..3);
    let alone = home.run(&["--json", "learn"]);
    assert_eq!(
        (titles(&home, &alone.json()), alone.err.contains("mix")),
        (vec!["Rule: Always use uv instead of poetry".into()], false)
    );

    talk(&home, 3..6);
    let mixed = home.run(&["--json", "learn"]);
    assert!(mixed.err.contains("mix 2 projects: kiln, loom"), "{mixed:?}");
    let expected =
        ["Rule for kiln: Always use uv instead of poetry", "Rule for loom: Always use poetry instead of uv"];
    assert_eq!(titles(&home, &mixed.json()), expected);
    for id in items(&mixed.json()["proposals"]) {
        assert!(!home.ok(&["review", text(id)]).contains("conflicts with"));
        home.ok(&["approve", text(id), "--rule", "Stay with the installer that we have."]);
    }
    home.ok(&["export"]);
    for project in ["kiln", "loom"] {
        assert!(home.read("AGENTS.md").contains(&format!("\n- In {project} only: Stay with the installer")));
    }
    assert!(home.propose(&["learn"]).is_empty() && !home.ok(&["audit"]).contains("uplicate"));

    let at_once = Home::of_chats("");
    talk(&at_once, 0..6);
    assert_eq!(at_once.json(&["distill"])["root"], mixed.json()["root"]);
    assert_eq!(home.json(&["replay", "--strict"])["matches"], true);
}

#[test]
fn a_source_that_is_narrowed_later_stops_proposing_from_the_other_project() {
    let home = Home::of_chats("");
    talk(&home, 0..6);
    assert_eq!(home.propose(&["learn"]).len(), 2);
    home.write("stillhouse.toml", "[[source]]\npath = \"chats\"\nproject = \"/home/ana/kiln\"\n");
    let narrowed = home.run(&["--json", "learn"]);
    assert!(narrowed.err.contains("learns only from kiln"), "{narrowed:?}");
    assert_eq!(titles(&home, &narrowed.json()), ["Rule: Always use uv instead of poetry"]);
}

#[test]
fn a_chat_model_sees_one_project_at_a_time() {
    let home = Home::of_chats("[chat]\napi = \"files\"\n");
    talk(&home, 0..6);
    let lessons = [
        ("Always use uv", "rule", "Use uv for installs."),
        ("Always use poetry", "rule", "Use poetry for installs."),
    ];
    let (learned, requests) = answering(&home, &["learn"], |request| {
        let group = |(_, _, rule): &(_, _, &str)| {
            let cites = request.numbers(rule);
            let group = json!({"cites": cites, "verdict": "new", "of": "", "title": rule, "do": rule, "when": "", "why": ""});
            (!cites.is_empty()).then_some(group)
        };
        match request.task.as_str() {
            "turns" => request.finding(&lessons),
            _ => json!({"groups": Vec::from_iter(lessons.iter().filter_map(group))}),
        }
    });
    let has_both =
        |text: &str| ["Always use uv", "Always use poetry"].iter().all(|words| text.contains(words));
    assert!(requests.len() == 4 && !requests.iter().any(|request| has_both(&request.text)), "{requests:?}");
    let titles = titles(&home, &learned);
    assert!(
        titles.len() == 2
            && titles[0].starts_with("Rule for kiln: Use uv")
            && titles[1].starts_with("Rule for loom: Use poetry"),
        "{titles:?}"
    );
}
