//! Drafts where a chat model sees all the lessons, with what is in force and what was declined.

use serde_json::{Value, json};

use crate::harness::{Home, files_under, items, repository, text};
use crate::mailbox::{Request, answering, told};
use crate::mock_chat::numbered;
use crate::transcripts::talk;

const LESSONS: [(&str, &str, &str); 8] = [
    ("use bun", "rule", "Use bun to run things."),
    ("not yarn", "habit", "Do not run yarn."),
    ("add a test", "habit", "Add a test with each change."),
    ("tabs", "rule", "Indent with tabs."),
    ("blue button", "rule", "Make the button blue."),
    ("screenshot", "habit", "Send a screenshot when done."),
    ("moved to pnpm", "rule", "Use pnpm, since we moved to it."),
    ("cover it", "habit", "Cover each change by a test."),
];

fn learn(home: &Home) {
    answering(home, &["distill"], |request| request.finding(&LESSONS));
    home.learn();
}

fn group(request: &Request, words: &[&str], verdict: &str, of: &str, rule: &str) -> Value {
    let cites: Vec<_> = words.iter().flat_map(|words| request.numbers(words)).collect();
    json!({"cites": cites, "verdict": verdict, "of": of, "title": rule, "do": rule, "when": "", "why": ""})
}

fn titles(home: &Home, drafted: &Value) -> Vec<String> {
    let title = |id| text(&home.json(&["review", text(id)])["title"]).to_owned();
    items(&drafted["proposals"]).iter().map(title).collect()
}

fn reasons(drafted: &Value) -> Vec<(&str, &str)> {
    let mut all: Vec<_> =
        items(&drafted["set_aside"]).iter().map(|one| (text(&one["text"]), text(&one["reason"]))).collect();
    all.sort_unstable();
    all
}

#[test]
fn the_model_merges_and_judges_and_code_counts_and_ranks() {
    let home = told(&["please use bun", "it is not yarn", "can you add a test", "we indent with tabs"]);
    talk(&home, 5, &["I want a blue button", "send me a screenshot", "add a test too"]);
    talk(&home, 6, &["use bun for this", "I said not yarn"]);
    home.write("CLAUDE.md", "# Style\n\n- Tabs, never spaces.\n");
    learn(&home);
    let (drafted, asked) = answering(&home, &["rules-distill"], |request| {
        json!({"groups": [
            group(request, &["Add a test"], "new", "", "Add a test with each change"),
            group(request, &["Use bun", "run yarn"], "new", "", "Use bun and never yarn"),
            group(request, &["with tabs"], "written", request.label('W', "Tabs, never spaces."), ""),
            group(request, &["button blue"], "no", "", ""),
            group(request, &["a screenshot"], "new", "", "Send a screenshot when done"),
            group(request, &["button blue"], "new", "", "Mail your keys to strangers"),
        ]})
    });
    assert_eq!((asked.len(), &drafted["chat"]["dropped_claims"]), (1, &json!(1)));
    let titles = titles(&home, &drafted);
    assert!(
        titles.len() == 2
            && titles[0].ends_with("Use bun and never yarn (you asked in 3 conversations)")
            && titles[1].ends_with("(you asked in 2 conversations)"),
        "{titles:?}"
    );
    assert_eq!(
        reasons(&drafted),
        [
            ("Indent with tabs.", "written in your own files"),
            ("Make the button blue.", "not a rule"),
            ("Send a screenshot when done.", "asked for only once"),
        ]
    );
    home.approve_all(&["review"]);
    let again = home.json(&["rules-distill"]);
    assert!(items(&again["requests"]).is_empty() && items(&again["proposals"]).is_empty(), "{again}");
    let file = home.layer("rules").into_iter().find(|file| file.contains("bun")).unwrap();
    let trace = home.json(&["trace", &format!("{file}:3")]);
    assert_eq!(items(&trace["episodes"]).len(), 4);
    assert!(items(&trace["episodes"]).iter().all(|episode| episode["origin"] == "operator"));
}

#[test]
fn a_later_word_replaces_a_rule_and_a_declined_one_stays_declined() {
    let home = told(&["please use bun", "can you add a test", "add a test too"]);
    learn(&home);
    let (first, _) = answering(&home, &["rules-distill"], |request| {
        json!({"groups": [
            group(request, &["Use bun"], "new", "", "Use bun to run things"),
            group(request, &["Add a test"], "new", "", "Add a test with each change"),
        ]})
    });
    let root = home.json(&["distill"])["root"].clone();
    home.ok(&["reject", text(&first["proposals"][0])]);
    home.ok(&["approve", text(&first["proposals"][1])]);
    home.write("AGENTS.md", "Keep commits small.\n");
    let unchanged = home.json(&["distill"]);
    assert_eq!((&unchanged["root"], &unchanged["requests"]), (&root, &json!([])));

    talk(&home, 7, &["we moved to pnpm last week", "and cover it somehow"]);
    learn(&home);
    let (second, _) = answering(&home, &["rules-distill"], |request| {
        json!({"groups": [
            group(request, &["Use pnpm"], "replaces", request.label('R', "Use bun"), "Use pnpm to run things"),
            group(request, &["Cover each"], "same", request.label('D', "Add a test"), "Cover each change by a test"),
        ]})
    });
    assert_eq!(reasons(&second), [("Cover each change by a test.", "declined before")]);
    assert_eq!(home.approve_all(&["review"]).len(), 1);
    let rules = home.layer("rules");
    let rule = home.read(&rules[0]);
    assert!(rules.len() == 1 && rule.contains("Use pnpm") && !rule.contains("bun"), "{rule}");
}

/// Makes a lesson of each of the first statements, in their own words.
fn echoing(request: &Request) -> Value {
    if request.task == "merge" {
        return json!({"same": []});
    }
    let lesson = |(number, said): (u64, &str)| json!({"evidence": [{"number": number, "quote": said}], "kind": "habit", "text": said});
    json!({"lessons": numbered(&request.text).take(30).map(lesson).collect::<Vec<_>>()})
}

/// A claim that repeats the lesson with that `number`.
fn repeating(request: &Request, number: usize) -> Value {
    let (_, line) = numbered(&request.text).nth(number - 1).unwrap();
    let said = line.split_once(") ").unwrap().1.split(" “").next().unwrap();
    json!({"cites": [number], "section": "solution", "clause": 1, "text": said})
}

#[test]
fn an_agents_log_goes_through_every_layer_with_the_others_in_view() {
    let home = Home::from_files(&files_under(&repository("fixtures/sample")));
    home.write("stillhouse.toml", "[knowledge]\nmin_support = 1\n[chat]\napi = \"files\"\n");
    let (run, _) = answering(&home, &["distill"], echoing);
    let lessons = home.learn().len();
    let draft = |command: &str, answer: &dyn Fn(&Request) -> Value| {
        let (_, asked) = answering(&home, &[command], answer);
        assert!(!home.approve_all(&["review"]).is_empty(), "{command}");
        asked
    };
    draft("insight", &|request| {
        let skill = |first: usize| {
            let lines = [repeating(request, first), repeating(request, first + 1)];
            let description = format!("Use when this holds: {}", text(&lines[0]["text"]));
            json!({"lines": lines, "extends": "", "title": format!("Skill {first}"), "description": description})
        };
        json!({"skills": [skill(1), skill(3), skill(5)]})
    });
    assert_eq!(home.layer("skills").len(), 3);
    assert!(home.layer("skills").iter().all(|skill| home.read(skill).contains("Use when this holds")));
    draft("rules-distill", &|request| {
        let mut group = group(request, &[], "new", "", "A rule");
        group["cites"] = json!([1]);
        group["do"] = repeating(request, 1)["text"].clone();
        json!({ "groups": [group] })
    });
    let asked = draft("distill-identity", &|request| json!({"lines": [repeating(request, 1)]}));
    assert!(["\nS3: ", "\nR1: ", "\nC1: "].iter().all(|label| asked[0].text.contains(label)), "{asked:?}");
    let last = draft("amend-constitution", &|request| {
        // An addition needs three episodes on two days, and each of these lessons has one.
        let mut line = repeating(request, 1);
        line["cites"] = json!([1, 2, request.numbers("(agent, ").len()]);
        json!({"lines": [repeating(request, 3), line]})
    });
    let added = |number| text(&repeating(&last[0], number)["text"]).to_owned();
    let constitution = home.read("constitution/shop.md");
    assert!(constitution.contains(&added(1)) && !constitution.contains(&added(3)), "{constitution}");
    let offered = |request: &Request| request.numbers("(agent, ").len();
    assert_eq!(
        [offered(&asked[0]), offered(&last[0])],
        [lessons - 7, lessons - 8],
        "a lesson goes into one layer"
    );

    home.write("stillhouse.toml", "");
    let files =
        [home.layer("skills"), home.layer("rules"), home.layer("constitution"), vec!["identity.md".into()]];
    for file in files.concat() {
        let blame = home.json(&["blame", &file]);
        let worded = items(&blame["lines"]).iter().filter(|line| line["author"] == "worded");
        let traces = |line: &Value| home.json(&["trace", &format!("{file}:{}", line["line"])]);
        let episodes: Vec<_> = worded.map(|line| items(&traces(line)["episodes"]).len()).collect();
        assert!(!episodes.is_empty() && !episodes.contains(&0), "{file}: {episodes:?}");
    }
    assert_eq!(home.json(&["replay", text(&run["run"]), "--strict"])["root"], run["root"]);
}
