//! Credentials stay out of the store, the layers, the exports and all output.

use serde_json::json;

use crate::harness::{Home, files_under, items, repository, text};

const DAYS: [&str; 3] = ["2026-03-02", "2026-03-03", "2026-03-04"];
const TOLD: [&str; 3] = [
    "Always log in with the password Tr0ub4dor-3x.",
    "Always use admin / Zx9Kq2Lm7 for Grafana.",
    "Always connect to redis://:Vq7wLp2x@cache.internal for the queue.",
];
const SECRETS: [&str; 5] = ["Tr0ub4dor", "Zx9Kq2Lm7", "Vq7wLp2x", "Plum9tree", "walnutgrove"];

/// All that the commands show of a home.
fn shown(home: &Home) -> String {
    let mut commands =
        Vec::from(["episodes", "log", "prompt", "status", "review"].map(|name| vec![name.to_owned()]));
    commands.push(["report", "--html", "-"].map(str::to_owned).into());
    commands.push(["search", "log in with the password, mysql, DB_PASS"].map(str::to_owned).into());
    for episode in items(&home.json(&["episodes"])) {
        commands.extend(
            ["show", "trace", "why"].map(|name| vec![name.to_owned(), text(&episode["id"]).to_owned()]),
        );
    }
    let both_ways = |command: &Vec<String>| {
        let args = Vec::from_iter(command.iter().map(String::as_str));
        home.ok(&args) + &home.json(&args).to_string()
    };
    commands.iter().map(both_ways).collect()
}

fn assert_none_in(output: &str) {
    for secret in SECRETS {
        assert!(!output.to_lowercase().contains(&secret.to_lowercase()), "{secret} is shown");
    }
}

#[test]
fn a_transcript_is_masked_before_it_is_stored_and_still_leads_to_its_lines() {
    let home = Home::of_chats("");
    for (day, told) in DAYS.into_iter().zip(TOLD) {
        home.tool(day, "mysql -pPlum9tree shop && cat .env", "DB_PASS=walnutgrove\nmax_tokens: 4096");
        home.chat(day, "user", json!(format!("{told} Never log passwords.")));
    }
    home.learn();
    home.approve_all(&["rules-distill"]);
    home.ok(&["export"]);
    assert_eq!(SECRETS.map(|secret| home.holders(secret)).concat(), [""; 0]);
    assert!(
        !home.holders("max_tokens: 4096").is_empty()
            && home.read("CLAUDE.md").contains("Never log passwords.")
    );
    // The last line of the file is now another one, so the lines are found by reading it again.
    home.chat(DAYS[0], "user", json!("Thanks."));
    let trace = home.json(&["trace", &format!("{}:3", home.layer("rules")[0])]);
    assert_eq!(items(&trace["episodes"]).len(), 3);
    for source in items(&trace["episodes"]) {
        assert_eq!((&source["line"], &source["source"]), (&json!(3), &json!("intact")));
        assert_eq!(source["prompted_by"], "Bash: mysql -p[credential] shop && cat .env");
    }
}

#[test]
fn what_is_stored_as_it_stands_is_masked_wherever_it_is_shown() {
    let home = Home::new();
    for (day, told) in DAYS.into_iter().zip(TOLD) {
        home.episode(day, "note", json!({"content": told, "origin": "operator", "password": "walnutgrove"}));
    }
    home.episode(DAYS[0], "note", json!({"content": "The password is \"big tree. Always walnutgrove first\" here.", "origin": "operator"}));
    home.write("rules/mine.md", "# Database\n\nRun mysql -pPlum9tree shop.\n");
    assert!(home.learn().is_empty());
    assert_none_in(&shown(&home));
    assert_eq!(home.json(&["search", "Zx9Kq2Lm7"]), json!([]));
    assert!(home.run(&["export"]).err.contains("rules/mine.md:3 seems to hold a credential"));
    let exported = home.read("AGENTS.md");
    let line = 1 + exported.lines().position(|line| line == "Run mysql -p[credential] shop.").unwrap();
    assert_eq!(home.json(&["trace", &format!("AGENTS.md:{line}")])["steps"][0]["name"], "rules/mine.md:3");

    stillhouse::Stillhouse::open(home.path())
        .unwrap()
        .record("note", &json!("export DB_PASS=Heron4711"))
        .unwrap();
    assert!(
        files_under(home.path()).values().all(|bytes| memchr::memmem::find(bytes, b"Heron4711").is_none())
    );
}

#[test]
fn the_operators_own_words_at_the_gate_keep_no_credential() {
    let home = Home::of_chats("");
    DAYS.iter().for_each(|day| home.chat(day, "user", json!("Never log passwords.")));
    home.learn();
    let rule = home.propose(&["rules-distill"]).remove(0);
    home.run(&["approve", &rule, "--rule", TOLD[0]]).fails(1, "seems to hold a credential");
    home.ok(&["approve", &rule, "--reason", TOLD[1]]);
    assert_eq!(SECRETS.map(|secret| home.holders(secret)).concat(), [""; 0]);
}

#[test]
fn a_setting_decides_how_much_tool_output_is_kept_and_can_be_changed_back() {
    let home = Home::of_chats("");
    let filler = |kib: usize| "one more line of output\n".repeat(43 * kib);
    home.tool(DAYS[0], "cat notes", &format!("aardvark {} bobcat {} capybara", filler(8), filler(80)));
    home.chat(DAYS[0], "user", json!("Never log passwords."));
    let needed = [true, false, false];
    let cases = [
        ("", needed, 3),
        ("[knowledge]\nnarration = true", [true, true, false], 3),
        ("[store]\ntool_output = \"all\"", [true; 3], 3),
        ("[store]\ntool_output = \"none\"", [false; 3], 2),
        ("", needed, 3),
    ];
    for (settings, kept, episodes) in cases {
        home.write("stillhouse.toml", format!("[[source]]\npath = \"chats\"\n{settings}"));
        assert_eq!(home.json(&["distill"])["episodes"], episodes, "{settings}");
        let is_found = |word| !items(&home.json(&["search", word, "--kind", "episode"])).is_empty();
        assert_eq!(["aardvark", "bobcat", "capybara"].map(is_found), kept, "{settings}");
    }
    home.ok(&["verify"]);
    home.write("stillhouse.toml", "[store]\ntool_output = \"none\"\n[knowledge]\nnarration = true");
    home.run(&["distill"]).fails(1, "narration needs tool output");
}

#[test]
fn the_credentials_that_the_first_release_stored_are_proposed_for_a_purge() {
    let home = Home::bare();
    home.ok(&["restore", repository("fixtures/format-1-credentials/home.tar.zst").to_str().unwrap()]);
    assert!(SECRETS.iter().all(|secret| !home.holders(secret).is_empty()));
    assert!(home.layer("rules").iter().any(|rule| rule.contains("tr0ub4dor")));
    assert_none_in(&(home.ok(&["report", "--html", "-"]) + &home.json(&["prompt"]).to_string()));
    assert!(home.ok(&["show", "chats/2026-03-02.jsonl:3"]).contains("password [credential]"));
    // Its turns cannot be read again, so the one with a credential has to go whole.
    std::fs::remove_file(home.file("chats/2026-03-05.jsonl")).unwrap();

    for text in ["DB_PASS=Qq1Ww2Ee3r\n", "Ask for the password.\n"] {
        home.write("identity.md", text);
        home.ok(&["status"]);
    }
    let distilled = home.json(&["distill"]);
    let proposals = [&distilled["proposals"][0], &distilled["credential_purge"]].map(text);
    assert_eq!(home.json(&["distill"])["credential_purge"], proposals[1]);
    let review = home.json(&["review", proposals[1]]);
    assert_eq!((&review["purge"], &review["forgets"]), (&json!(true), &json!(1)));
    assert_none_in(&json!([&review["patterns"], &review["episodes"]]).to_string());
    proposals.iter().for_each(|proposal| drop(home.ok(&["approve", proposal])));

    assert_eq!(SECRETS.map(|secret| home.holders(secret)).concat(), [""; 0]);
    assert_none_in(&shown(&home));
    assert!(
        home.ok(&["episodes"]).contains("password [credential]") && home.holders("Qq1Ww2Ee3r").is_empty()
    );
    let [rule] = &home.layer("rules")[..] else { panic!("{:?}", home.layer("rules")) };
    assert_eq!(items(&home.json(&["trace", rule])["episodes"]).len(), 3);
    assert!(home.read("AGENTS.md").contains("Never push to main"));
    for _ in ["as it is", "after a repair"] {
        home.ok(&["verify"]);
        home.ok(&["replay"]);
        home.ok(&["distill"]);
        assert_eq!(home.json(&["status"])["pending"], json!([]));
        std::fs::remove_file(home.file(".stillhouse/HEAD")).unwrap();
        home.ok(&["repair"]);
    }
}

#[test]
fn a_backup_of_a_project_folder_has_the_homes_own_files_and_no_others() {
    let home = Home::layered();
    home.ok(&["export"]);
    home.approve_all(&["retire", &home.layer("rules")[0]]);
    home.write("prompts/rule.md", "Be brief.");
    let own = files_under(home.path()).into_keys().filter(|path| !path.starts_with(".stillhouse/"));
    let own = Vec::from_iter(own);
    for path in [
        ".env",
        "node_modules/x/index.js",
        "logs/server.log",
        "rules/firewall.conf",
        ".agents/skills/theirs/SKILL.md",
    ] {
        home.write(path, "not ours");
    }
    let archive = home.file("home.tar.zst");
    home.ok(&["backup", archive.to_str().unwrap()]);
    let restored = Home::bare();
    restored.ok(&["restore", archive.to_str().unwrap()]);
    let paths = files_under(restored.path()).into_keys().filter(|path| !path.starts_with(".stillhouse/"));
    assert_eq!(Vec::from_iter(paths), Vec::from_iter(own.into_iter().filter(|path| path != "README.md")));
}
