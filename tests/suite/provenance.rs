//! What a clone knows of its past, with real git.

use serde_json::{Value, json};

use crate::clones::Team;
use crate::harness::{Home, files_under, finish, items, repository, text};
use crate::learn::instructed;

const MIGRATION: &str = "Never edit a migration after it has been applied.";

fn quotes(trace: &Value) -> Vec<&str> {
    items(&trace["episodes"]).iter().map(|source| text(&source["quote"])).collect()
}

/// A home with its rules approved and exported.
fn with_rules() -> Home {
    let home = instructed();
    home.approve_all(&["learn"]);
    home.ok(&["export", "AGENTS.md"]);
    home
}

fn public_text(home: &Home) -> String {
    home.layer("provenance").iter().map(|path| home.read(path)).collect()
}

#[test]
fn a_clone_blames_traces_and_logs_every_layer_as_the_original_does() {
    let (team, home) = (Team::new(), Home::layered());
    home.ok(&["export"]);
    team.publish(&home);
    let clone = team.clone();
    assert!(!clone.file("knowledge.json").exists());
    clone.passes();
    assert!(!clone.file(".stillhouse").exists());

    let brief = |home: &Home, file: &str| {
        let line = |it: &Value| json!([it["author"], it["decision"]["id"], it["support"], it["said"]]);
        Vec::from_iter(items(&home.json(&["blame", file])["lines"]).iter().map(line))
    };
    for file in items(&home.json(&["prompt"])["files"]) {
        assert_eq!(brief(&clone, text(file)), brief(&home, text(file)), "{file}");
    }
    let line = text(&clone.json(&["export"])["rules"][0]).to_owned();
    let [theirs, ours] = [&home, &clone].map(|home| home.json(&["trace", &line]));
    assert!(quotes(&ours).len() >= 3 && quotes(&ours).iter().all(|quote| quotes(&theirs).contains(quote)));
    let mut log = home.json(&["log"]).as_array().unwrap().clone();
    log.retain(|decided| decided["command"] != "distill");
    assert_eq!(items(&clone.json(&["log"])), log);
    assert!(clone.ok(&["log"]).contains("by tester (self-declared, script)"));
    assert!(!quotes(&clone.json(&["trace", text(&log[0]["id"])])).is_empty());
    assert_eq!(clone.json(&["status"])["edited_by_hand"], json!([]));
    assert_eq!(clone.json(&["export"])["written"], json!([]));
    assert_eq!(clone.json(&["share"])["written"], json!([]));
    clone.ok(&["verify"]);
}

#[test]
fn only_cited_quotations_leave_the_store_and_they_can_be_left_out() {
    let home = with_rules();
    home.chat("2026-03-04", "user", json!("Always phone Quillfeather before a release."));
    home.ok(&["reject", &home.propose(&["learn"])[0]]);
    home.write("rules/deploy.md", "Deploy with DB_PASS=Zq7vTr0ub4dor9x set.\n");
    let preview = home.json(&["share", "--dry-run"]);
    assert!(items(&preview["quotations"]).contains(&json!(MIGRATION)) && !home.file("provenance").exists());
    assert!(home.ok(&["share"]).contains(MIGRATION));
    let public = public_text(&home);
    for private in ["orders of", "espresso", "Quillfeather", "Zq7vTr0ub4dor9x", home.path().to_str().unwrap()]
    {
        assert!(!public.contains(private), "{private}");
    }
    assert!(public.contains("\"quote\""));

    home.ok(&["share", "--no-quotations"]);
    home.approve_all(&["add-rule", "Read the orders first.", "--from", "chats/2026-03-02.jsonl:1"]);
    assert!(
        !public_text(&home).contains("\"quote\"") && public_text(&home).contains("Read the orders first.")
    );
    home.ok(&["export"]);
    let team = Team::new();
    team.publish(&home);
    let clone = team.clone();
    clone.passes();
    let line = format!("{}:3", clone.rule_file(MIGRATION));
    assert_eq!(clone.json(&["trace", &line])["episodes"][0]["path"], "chats/2026-03-01.jsonl");
    assert!(clone.ok(&["trace", &line]).contains("the quotation was not shared"));
    home.ok(&["share", "--quotations"]);
    home.push();
    clone.pull();
    assert_eq!(quotes(&clone.json(&["trace", &line])), [MIGRATION]);
}

#[test]
fn a_colleagues_conversations_add_support_and_take_nothing_away() {
    let (team, home) = (Team::new(), with_rules());
    team.publish(&home);
    let clone = team.clone().with_runtime();
    clone.write("knowledge.json", home.read("knowledge.json"));
    let again = "Never edit a migration once it is applied, write a new one.";
    clone.chat("2026-04-01", "user", json!(again));
    assert_eq!(clone.propose(&["learn"]), [""; 0]);
    let knowledge = clone.json(&["review", &clone.propose(&["distill"])[0]]);
    assert!(items(&knowledge["patterns"]).iter().all(|row| row["change"] == "added"), "{knowledge}");

    let file = clone.rule_file(MIGRATION);
    let support = |home: &Home| home.json(&["blame", &file])["lines"][2]["support"].clone();
    assert_eq!((support(&clone), support(&home)), (json!(2), json!(1)));
    assert_eq!(clone.json(&["share"])["quotations"], json!([again]));
    clone.push();
    home.pull();
    assert_eq!(quotes(&home.json(&["trace", &file])), [MIGRATION, again]);
    assert_eq!(support(&clone), 2);
}

#[test]
fn a_draft_leaves_a_colleagues_lines_of_the_identity_in_place() {
    let (team, home) = (Team::new(), Home::layered());
    team.publish(&home);
    let clone = team.clone().with_runtime();
    std::fs::create_dir(clone.file("logs")).unwrap();
    for day in ["2026-06-01", "2026-06-02", "2026-06-03"] {
        clone.note(day, "I am the kind of assistant that answers in short sentences.");
    }
    clone.learn();
    let before = clone.read("identity.md");
    assert_eq!(clone.approve_all(&["distill-identity"]).len(), 1);
    assert!(
        clone.read("identity.md").starts_with(&before)
            && clone.read("identity.md").contains("short sentences")
    );
}

#[test]
fn two_branches_merge_and_export_mends_the_block() {
    let (team, home) = (Team::new(), Home::new().without_runtime());
    home.write("AGENTS.md", "# Kiln\n");
    team.found(&home);
    let other = team.clone();
    team.add_rule(&home, "Sweep the floor.");
    team.add_rule(&other, "Oil the hinges.");
    home.push();
    other.commit_all();
    other.pull();
    other.passes();
    other.ok(&["export"]);
    other.push();
    home.pull();
    assert_eq!(home.json(&["status"])["edited_by_hand"], json!([]));

    for (clone, rule) in [(&home, "Stack the shelves."), (&other, "Stoke the fire.")] {
        team.add_rule(clone, rule);
        clone.fails_at("AGENTS.md:", "run `stillhouse export`");
        clone.ok(&["export"]);
    }
    home.push();
    other.commit_all();
    let mut pull = std::process::Command::new("git");
    pull.args([
        "-c",
        "user.name=t",
        "-c",
        "user.email=t@example.org",
        "pull",
        "--no-rebase",
        "origin",
        "main",
    ]);
    assert!(finish(pull.current_dir(other.path())).out.contains("Merge conflict in AGENTS.md"));
    other.fails_at("AGENTS.md:3", "markers");
    let conflicted = other.read("AGENTS.md");
    other.write("AGENTS.md", conflicted.replacen("=======\n", "=======\nA line of my own.\n", 1));
    other.run(&["export"]).fails(1, "takes in lines of your own");
    other.write("AGENTS.md", conflicted);
    other.ok(&["export"]);
    let merged = other.read("AGENTS.md");
    assert!(merged.starts_with("# Kiln\n\n<!--") && merged.matches("\n- ").count() == 4, "{merged}");
    other.passes();
}

#[test]
fn a_purge_cleans_the_folder_and_leaves_its_signatures_valid() {
    let (team, home) = (Team::new(), instructed());
    home.chat("2026-03-04", "user", json!("Always phone Quillfeather before a release."));
    team.found(&home);
    let is_it = |id: &String| text(&home.json(&["review", id])["title"]).contains("Quillfeather");
    let rule = home.propose(&["learn"]).into_iter().find(is_it).unwrap();
    home.ok(&["approve", &rule, "--key", &team.key("lead"), "--reason", "Quillfeather asked for it"]);
    team.sign(&home, &rule, &["second"]);
    home.ok(&["export", "AGENTS.md"]);
    home.push();
    let clone = team.clone();

    let purged = home.run(&["approve", &home.propose(&["forget", "--purge", "--text", "Quillfeather"])[0]]);
    assert!(purged.code == 0 && purged.err.contains("git's history still holds it"), "{purged:?}");
    assert!(home.holders("quillfeather").iter().all(|path| path.starts_with(".git/")));
    home.fails_at("provenance:1", "0 of the 2 signatures");
    home.push();
    clone.git(&["tag", "before"]);
    clone.pull();
    let removal = text(&clone.json(&["status"])["pending"][0]["id"]).to_owned();
    assert!(
        clone.ok(&["review", &removal]).contains("removes a file of the rules whose name or text was purged")
    );
    assert_eq!(team.sign(&clone, &removal, &["second", "third"])["approved"], true);
    assert_eq!(clone.problems(&["--base", "before"]), [""; 0]);
    assert!(!clone.ok(&["log"]).contains("Quillfeather"));
    home.ok(&["verify"]);
}

#[test]
fn generated_files_with_neither_store_nor_folder_are_named() {
    let home = with_rules();
    let copy = Home::from_files(&home.gated_files());
    for _ in 0..2 {
        assert!(copy.run(&["log"]).err.contains("neither in a store here nor in a provenance folder"));
    }
    assert!(copy.problems(&[])[0].starts_with("provenance:1: there is no such folder"));
    assert_eq!(home.run(&["log"]).err, "");
    let rule = home.rule_file(MIGRATION);
    let bare = Home::bare();
    bare.write(&rule, home.read(&rule));
    bare.run(&["blame", &rule]).fails(1, "neither in a store here nor in a provenance folder");

    // The folder arrives after the store has taken the files for imported.
    home.ok(&["share"]);
    home.layer("provenance").iter().for_each(|path| copy.write(path, home.read(path)));
    assert_eq!(copy.json(&["blame", &rule])["lines"][2]["decision"]["approved"], true);
    let records = copy.json(&["verify"])["records"].clone();
    assert_eq!(copy.json(&["verify"])["records"], records);
}

#[test]
fn a_folder_of_format_1_checks_and_traces() {
    let home = Home::from_files(&files_under(&repository("fixtures/provenance-1"))).without_runtime();
    assert_eq!(home.problems(&[]), [""; 0]);
    let trace = home.json(&["trace", text(&home.json(&["export"])["rules"][0])]);
    assert!(!quotes(&trace)[0].is_empty());
    assert_eq!(trace["decisions"][0]["signers"], json!(["lead@example.org", "second@example.org"]));
    let outcomes = Vec::from_iter(items(&home.json(&["log"])).iter().map(|it| it["approved"] == true));
    assert_eq!(outcomes, [false, true, true]);
    assert_eq!(home.json(&["status"])["pending"][0]["signatures"], 1);
}
