//! Skills, rules, identity and amendments by the built-in writer.

use serde_json::json;

use crate::harness::{Home, files_under, items, text};

#[test]
fn every_generated_line_traces_to_episodes_and_a_decision() {
    let home = Home::layered().without_runtime();
    assert!(home.layer("skills").len() >= 3);
    let logs: String = home.layer("logs").iter().map(|log| home.read(log)).collect::<String>().to_lowercase();
    for file in items(&home.json(&["prompt"])["files"]).iter().map(text) {
        let blame = home.json(&["blame", file]);
        let generated: Vec<_> = items(&blame["lines"])
            .iter()
            .filter(|line| line["author"] == "quoted" && line["text"] != "")
            .collect();
        assert!(!generated.is_empty(), "{file}");
        for line in generated.iter().filter(|line| line["support"] != 0).chain(generated.first()) {
            let trace = home.json(&["trace", &format!("{file}:{}", line["line"])]);
            assert!(
                !items(&trace["episodes"]).is_empty()
                    && items(&trace["decisions"]).contains(&line["decision"]),
                "{line}"
            );
            let said = text(&line["text"]).trim_end_matches('.').to_lowercase();
            let ending = said
                .split_whitespace()
                .rev()
                .take(3)
                .collect::<Vec<_>>()
                .into_iter()
                .rev()
                .collect::<Vec<_>>()
                .join(" ");
            assert!(line["support"] == 0 || logs.contains(&ending), "invented: {line}");
        }
    }
    assert_eq!(home.json(&["replay"])["matches"], true);
}

#[test]
fn a_rule_traces_through_a_skill_and_a_pattern_with_a_decision_at_each_step() {
    let home = Home::layered();
    let rule = home.layer("rules").remove(0);
    let line = home.read(&rule).lines().position(|line| line.starts_with("**Do:**")).unwrap() + 1;
    let trace = home.json(&["trace", &format!("{rule}:{line}")]);
    let steps = &items(&trace["steps"])[..3];
    assert!(text(&steps[1]["name"]).starts_with("skills/") && steps[2]["kind"] == "pattern", "{trace}");
    assert!(steps.iter().all(|step| items(&step["decisions"]).len() == 1));
    assert_eq!(items(&trace["decisions"]).len(), 3);
}

#[test]
fn the_prompt_has_the_layers_in_order_and_no_knowledge() {
    let home = Home::layered();
    home.write("skills/notes.txt", "A stray file.");
    home.write("knowledge.json", "[\"Only knowledge says this.\"]");
    let ran = home.run(&["prompt"]);
    let first_line = |path: &str| {
        home.read(path)
            .lines()
            .find(|line| path == "identity.md" || line.starts_with("# "))
            .unwrap()
            .to_owned()
    };
    let order = ["identity.md", "constitution/shop.md", &home.layer("skills")[0], &home.layer("rules")[0]]
        .map(|path| ran.out.find(&first_line(path)).unwrap());
    assert!(order.is_sorted() && ran.err.contains("tokens"));
    assert!(
        ["Only knowledge", "stray", "origin: stillhouse", "in the morning"]
            .iter()
            .all(|absent| !ran.out.contains(absent)),
        "{}",
        ran.out
    );
}

#[test]
fn with_too_little_input_a_command_says_what_supplies_it() {
    let home = Home::bare();
    home.ok(&["init"]);
    for (command, supplier) in [
        ("insight", "distill"),
        ("rules-distill", "insight"),
        ("distill-identity", "distill"),
        ("amend-constitution", "distill"),
    ] {
        assert!(home.ok(&[command]).contains(&format!("`stillhouse {supplier}`")), "{command}");
    }
}

#[test]
fn what_is_covered_is_not_proposed_again_and_new_patterns_extend_their_skill() {
    let home = Home::layered();
    for command in ["insight", "distill-identity", "amend-constitution"] {
        assert_eq!(home.propose(&[command]), [""; 0], "{command}");
    }
    for day in ["2026-04-23", "2026-04-24", "2026-04-25"] {
        home.note(day, "Put an unsubscribe link at the top of the newsletter.");
    }
    home.learn();
    let skills = home.layer("skills");
    let proposals = home.propose(&["insight"]);
    let file = &home.json(&["review", &proposals[0]])["files"][0];
    assert!(
        proposals.len() == 1 && file["change"] == "updated" && text(&file["path"]).contains("newsletter"),
        "{file}"
    );
    home.ok(&["approve", &proposals[0]]);
    assert_eq!(home.layer("skills"), skills);
}

#[test]
fn a_rule_is_not_made_of_a_bare_condition_or_a_remark_on_a_claim() {
    let home = Home::new();
    let caching = "# Caching\n\n## Problem\n- Old cache entries cause wrong totals in the monthly report.\n\n\
        ## Solution\n- Clear the cache before each release build.\n\n\
        ## When to Use\n- When a stale cache breaks the release build.\n";
    home.write("skills/caching.md", caching);
    home.write("skills/tides.md", "# Tides\n\n- The claim about spring tides needs a better source.\n");
    home.write("skills/bread.md", "# Bread\n\n## Solution\n- Weigh the flour on the large scale.\n");
    home.approve_all(&["rules-distill"]);
    let rules: String = home.layer("rules").iter().map(|rule| home.read(rule)).collect();
    assert!(rules.contains("**Do:** Clear the cache before each release build."), "{rules}");
    assert!(!rules.contains("When a stale cache") && !rules.contains("spring tides"), "{rules}");
}

#[test]
fn a_rule_that_the_agent_repeats_gains_no_support() {
    let home = Home::layered();
    let rules: Vec<String> = home.layer("rules").iter().map(|rule| home.read(rule)).collect();
    for day in ["2026-04-23", "2026-04-24", "2026-04-25"] {
        for action in
            rules.iter().flat_map(|rule| rule.lines()).filter_map(|line| line.strip_prefix("**Do:** "))
        {
            home.note(day, action);
            home.note(day, &format!("As my rules say: {action}"));
        }
    }
    let run = home.json(&["distill"]);
    assert_eq!(run["proposals"], json!([]));
    assert_eq!(items(&run["days"]).last().unwrap()["classes"]["noise"], 2 * rules.len());
}

#[test]
fn amendments_keep_the_structure_and_do_not_grow_a_clause_without_end() {
    let home = Home::knowing();
    let path = "constitution/shop.md";
    let original = home.read(path).replace('\n', "\r\n");
    home.write(path, &original);
    let confessions = [
        "I admitted to a customer that I had lied about her order being shipped, and apologised for the deception.",
        "I told the operator about my pricing mistake the same morning, because hiding it would have been dishonest.",
        "I refused to invent a harvest date for old stock, because that would deceive the buyer.",
    ];
    let mut approvals = 0;
    for (month, confession) in ["2026-05", "2026-06", "2026-07"].into_iter().zip(confessions) {
        // Each is told on more days than the one before, and so takes its place.
        (0..4 + approvals).for_each(|later| home.note(&format!("{month}-{:02}", 10 + later), confession));
        home.learn();
        approvals += home.approve_all(&["amend-constitution"]).len();
        let amended = home.read(path);
        assert_eq!(amended.matches("\r\n").count(), original.lines().count());
        assert!(
            amended
                .lines()
                .zip(original.lines())
                .all(|(new, old)| new.starts_with(old) && new.len() <= old.len() + 420),
            "{amended}"
        );
    }
    assert!(approvals >= 2);
}

#[test]
fn a_rejected_skill_and_a_line_left_out_do_not_come_back() {
    let home = Home::knowing();
    let proposals = home.propose(&["insight"]);
    home.ok(&["reject", &proposals[0]]);
    let file = &home.json(&["review", &proposals[1]])["files"][0];
    let line = items(&file["lines"]).iter().find(|line| line["support"] != 0).unwrap();
    home.ok(&["approve", &proposals[1], "--except", &format!("{}:{}", text(&file["path"]), line["line"])]);
    assert!(!home.read(text(&file["path"])).contains(text(&line["text"])));
    assert_eq!(home.propose(&["insight"]), proposals[2..]);
}

#[test]
fn at_most_five_are_proposed_and_the_rest_are_counted() {
    let subjects = ["violin", "glacier", "sourdough", "telescope", "beehive", "submarine", "chess"];
    let frames = [
        [
            "Rosin the bow lightly.",
            "Violin strings go flat in a cold room.",
            "A violin bow needs new hair every year.",
            "Tune the violin before each rehearsal.",
        ],
        [
            "Glacier ice hides deep crevasses.",
            "Rope up before crossing a glacier.",
            "A glacier melts fastest at its snout.",
            "Crampons grip well on glacier ice.",
        ],
        [
            "Feed the sourdough starter daily.",
            "Sourdough bread needs a long proof.",
            "A hot oven gives sourdough its crust.",
            "Rye flour makes sourdough dense.",
        ],
        [
            "Let the telescope cool outside first.",
            "Dew fogs the telescope's lens.",
            "A telescope needs a steady mount.",
            "City lights wash out a telescope's view.",
        ],
        [
            "Smoke calms the bees in a hive.",
            "A beehive swarms when it is crowded.",
            "Mites weaken a beehive over winter.",
            "Leave honey in the beehive for the bees.",
        ],
        [
            "A submarine dives by flooding its tanks.",
            "Sonar reveals a noisy submarine.",
            "Air goes stale inside a submarine.",
            "Seal each hatch of the submarine.",
        ],
        [
            "Castle early in a chess game.",
            "Chess openings fight for the centre.",
            "Time trouble loses chess games.",
            "Pawns decide most chess endgames.",
        ],
    ];
    let home = Home::of_statements(&frames.concat());
    home.learn();
    let first = home.json(&["insight"]);
    assert_eq!((items(&first["proposals"]).len(), &first["waiting"]), (5, &json!(2)));

    let declining = Home::from_files(&files_under(home.path()));
    declining.ok(&["reject", text(&first["proposals"][0])]);
    assert_eq!(declining.json(&["insight"])["proposals"], json!(items(&first["proposals"])[1..]));
    items(&first["proposals"])[1..].iter().for_each(|id| drop(declining.ok(&["reject", text(id)])));
    assert_eq!(declining.propose(&["insight"]), [""; 0], "the next worst do not move up");

    home.approve_all(&["insight"]);
    home.approve_all(&["insight"]);
    let names = home.layer("skills").join(" ");
    assert!(subjects.iter().all(|subject| names.contains(subject)), "{names}");
}

#[test]
fn the_report_counts_what_happened() {
    let home = Home::knowing();
    let proposals = home.propose(&["insight"]);
    home.ok(&["reject", &proposals[0]]);
    let report = home.json(&["report"]);
    assert_eq!(
        (&report["adoption_rate"], items(&report["days"]).len(), items(&report["pending"]).len()),
        (&json!(0.5), 17, proposals.len() - 1)
    );
    assert!(
        report["dedup"]["merged"].as_u64() > Some(30) && report["dedup"]["conflicts"].as_u64() >= Some(1)
    );
    assert!((0.05..0.5).contains(&report["sameness"].as_f64().unwrap()));
    assert!(home.ok(&["report"]).contains('█'));
}

#[test]
fn categories_survive_a_save_by_the_original_agent() {
    let proposed = |save: fn(&mut serde_json::Value)| {
        let home = Home::knowing();
        let mut rows = home.knowledge();
        rows.iter_mut().for_each(save);
        home.write("knowledge.json", serde_json::to_string_pretty(&rows).unwrap());
        assert!(home.propose(&["distill"]).is_empty());
        let amendment = home.propose(&["amend-constitution"]).remove(0);
        home.json(&["review", &amendment])["files"][0]["text"].clone()
    };
    fn drop_category(row: &mut serde_json::Value) {
        assert!(row.as_object_mut().unwrap().remove("category").is_some());
    }
    let untouched = proposed(|row| assert_eq!(row["category"], row["provenance"]["category"]));
    assert_eq!(proposed(drop_category), untouched);
    let of_an_earlier_release = |row: &mut serde_json::Value| {
        drop_category(row);
        drop_category(&mut row["provenance"]);
    };
    assert_eq!(proposed(of_an_earlier_release), untouched);
}
