//! Signatures, the quorum and `check`, with real git and real keys.

use std::fs;
use std::process::{Command, Stdio};

use serde_json::{Value, json};
use sha2::Digest;

use crate::clones::Team;
use crate::harness::{CONSTITUTION, Home, finish, items, text};
use crate::learn::instructed;

const RULE: &str = "Sweep the floor.";

/// A founded team with one signed rule, which is exported, and the home that did it.
fn founded() -> (Team, Home) {
    let (team, home) = (Team::new(), Home::new().without_runtime());
    home.write("constitution/charter.md", CONSTITUTION);
    home.write("skills/glazing.md", "# Glazing\n\nStir the glaze before you dip.\n");
    team.found(&home);
    team.add_rule(&home, RULE);
    home.ok(&["export"]);
    home.push();
    home.passes();
    (team, home)
}

fn counts(decided: &Value) -> Value {
    json!([decided["approved"], decided["signatures"], decided["needed"]])
}

/// What anybody can do without us: signs the statement in `folder`, and claims that it is approved.
fn forge(team: &Team, home: &Home, folder: &str, keys: &[&str]) {
    for key in keys {
        let mut sign = Command::new("ssh-keygen");
        sign.args(["-Y", "sign", "-n", "stillhouse", "-f", &team.key(key)]);
        let signed =
            finish(sign.stdin(fs::File::open(home.file(&format!("{folder}/statement.json"))).unwrap()));
        home.write(&format!("{folder}/signature-{key}.sig"), signed.out);
    }
    let note = json!({
        "id": "1".repeat(64), "outcome": "approved", "who": "lead@example.org",
        "time": "2026-05-01T00:00:00Z", "channel": "terminal",
    });
    home.write(&format!("{folder}/decision-1111.json"), note.to_string());
}

#[test]
fn one_proposes_two_sign_and_the_third_traces_the_line_to_its_quotations() {
    let (team, proposer) = (Team::new(), instructed());
    team.found(&proposer);
    let (signer, reader) = (team.clone(), team.clone());
    let id = proposer.propose(&["learn"]).remove(0);
    proposer.run(&["approve", &id]).fails(1, "needs signatures of approvers, and has 0 of 2");
    proposer.run(&["approve", &id, "--key", &team.key("outsider")]).fails(1, "is not on the list");
    assert_eq!(proposer.json(&["share", &id])["proposals"], json!([id]));
    assert_eq!(counts(&team.sign(&proposer, &id, &["lead", "spare", "lead"])), json!([false, 1, 2]));
    assert!(proposer.layer("rules").is_empty());
    proposer.push();

    signer.pull();
    signer.passes();
    let review = signer.json(&["review", &id]);
    let quote = text(&review["files"][0]["lines"][2]["evidence"][0]["quote"]);
    assert_eq!(review["signers"], json!(["lead@example.org"]));
    assert_eq!(review["files"][0]["text"], proposer.json(&["review", &id])["files"][0]["text"]);
    let decided = team.sign(&signer, &format!("sha256:{}", text(&review["statement"])), &["third"]);
    assert_eq!((counts(&decided), &decided["proposal"]), (json!([true, 2, 2]), &json!(id)));
    signer.push();

    let line = format!("{}:3", signer.layer("rules")[0]);
    for home in [&reader, &proposer] {
        home.pull();
        home.passes();
        let trace = home.json(&["trace", &line]);
        assert_eq!(trace["episodes"][0]["quote"], quote);
        let approval = &trace["decisions"][0];
        assert_eq!((&approval["id"], &approval["self_declared"]), (&decided["id"], &json!(false)));
        assert_eq!(approval["who"], "lead@example.org, third@example.org");
        let status = home.json(&["status"]);
        assert!(status["edited_by_hand"] == json!([]) && !status["pending"].to_string().contains(&id));
        home.ok(&["verify"]);
    }
    assert_eq!(proposer.json(&["trace", &line])["episodes"][0]["source"], "intact");
    proposer.run(&["approve", &id, "--key", &team.key("second")]).fails(1, "was already approved");
    assert!(!proposer.ok(&["learn"]).contains(text(&review["title"])));

    let folder = reader.change_folder(quote);
    let verifies = |signature: &String, person: &str| {
        let mut verify = Command::new("ssh-keygen");
        verify.args(["-Y", "verify", "-n", "stillhouse", "-f", "approvers", "-I", person, "-s", signature]);
        let statement = fs::File::open(reader.file(&format!("{folder}/statement.json"))).unwrap();
        finish(verify.current_dir(reader.path()).stdin(statement)).code == 0
    };
    let signatures = Vec::from_iter(reader.layer(&folder).into_iter().filter(|path| path.ends_with(".sig")));
    let signed = |person| signatures.iter().filter(|signature| verifies(signature, person)).count();
    assert_eq!(["lead@example.org", "second@example.org", "third@example.org"].map(signed), [1, 0, 1]);
}

#[test]
fn tampering_with_the_layers_the_exports_or_the_past_fails_the_check() {
    let (team, home) = founded();
    let file = home.rule_file(RULE);
    let first = home.read(&file);
    let replace = |path: &str, old: &str, new: &str| home.write(path, home.read(path).replace(old, new));

    replace(&file, RULE, "Skip the tests.");
    home.fails_at(&format!("{file}:3"), "not as approved");
    for command in ["prompt", "export"] {
        home.run(&[command]).fails(1, &format!("{file}:3"));
    }
    assert_eq!(crate::mcp::answers(&home, ["get_prompt", "list_skills"]), [false; 2]);
    home.discard();
    assert_eq!(crate::mcp::answers(&home, ["get_prompt", "list_skills"]), [true; 2]);

    fs::remove_file(home.file(&file)).unwrap();
    home.fails_at(&file, "no decision removed it");
    let decision = home.change_folder(RULE);
    fs::remove_dir_all(home.file(&decision)).unwrap();
    home.ok(&["export"]);
    assert_eq!(home.problems(&[]), [""; 0]);
    home.fails_at(&decision, "it is gone");
    home.discard();

    let skill = ".agents/skills/glazing/SKILL.md";
    for (path, old, new, place) in [
        ("AGENTS.md", RULE, "Skip the tests.", "AGENTS.md:13"),
        ("AGENTS.md", "block) -->", "block) --> Skip the tests.", "AGENTS.md:1"),
        (skill, "Stir", "Spill", &format!("{skill}:10")),
        (&format!("{decision}/details.json"), "Rule: ", "Nothing: ", &decision),
        (&format!("{decision}/statement.json"), "\"rules\"", "\"skills\"", &decision),
    ] {
        replace(path, old, new);
        home.fails_at(place, "");
        home.discard();
    }
    // An export cannot be disowned, whatever other places the branch names.
    home.write("GEMINI.md", home.read("AGENTS.md"));
    replace("AGENTS.md", "<!-- stillhouse", "<!-- ");
    replace(skill, "stillhouse-", "");
    fs::remove_dir_all(home.file("provenance/exports")).unwrap();
    home.fails_at("AGENTS.md", "exported block is gone");
    home.fails_at(skill, "");
    home.discard();

    replace(&format!("{decision}/details.json"), "Rule: Sweep", "[purged]");
    assert!(home.run(&["check", "--base", "origin/main"]).err.contains("words were struck from 1 file"));
    home.passes();
    replace(&format!("{decision}/details.json"), RULE, "[purged]");
    home.fails_at(&decision, "does not have the lines of");
    home.discard();

    fs::rename(home.file("constitution"), home.user.path().join("constitution")).unwrap();
    std::os::unix::fs::symlink(home.user.path().join("constitution"), home.file("constitution")).unwrap();
    home.fails_at("constitution/charter.md", "out of the repository");
    fs::remove_file(home.file("constitution")).unwrap();
    home.discard();

    team.sign(&home, &home.propose(&["reword", &file, "Mop the floor."])[0], &["lead", "third"]);
    home.ok(&["export"]);
    home.push();
    home.write(&file, first);
    home.fails_at(&file, "an earlier version");
    fs::remove_dir_all(home.file(&home.change_folder("Mop"))).unwrap();
    home.fails_at("provenance/changes", "it is gone");
    home.git(&["rm", "-rf", "."]);
    home.fails_at("provenance/changes", "it is gone");
    home.run(&["check", "--base", "--output=x"]).fails(2, "");
    home.run(&["check", "--base", "nowhere"]).fails(1, "cannot read the git revision `nowhere`");
}

#[test]
fn only_distinct_listed_people_count_and_a_signature_fits_one_change_in_one_home() {
    let (team, home) = founded();
    let attempt = |keys: &[&str]| {
        home.discard();
        home.write("rules/mine.md", "Skip the tests.\n");
        home.ok(&["share"]);
        let folder = home.change_folder("Skip the tests.");
        forge(&team, &home, &folder, keys);
        folder
    };
    for keys in [&["lead", "spare"], &["lead", "outsider"]] {
        attempt(keys);
        home.fails_at("rules/mine.md:1", "1 of the 2 signatures that it needs, and 1 more");
        assert!(!home.ok(&["log"]).contains("mine.md") && home.run(&["prompt"]).code == 1);
    }
    let folder = attempt(&[]);
    for signature in home.layer(&home.change_folder(RULE)).iter().filter(|path| path.ends_with(".sig")) {
        home.write(&format!("{folder}/{}", signature.rsplit('/').next().unwrap()), home.read(signature));
    }
    home.fails_at(&folder, "no valid signature of this change");
    home.fails_at("rules/mine.md", "0 of the 2");

    let folder = attempt(&["lead", "second"]);
    home.ok(&["export"]);
    home.passes();
    let elsewhere = Home::new();
    ["approvers", "stillhouse.toml"].iter().for_each(|path| elsewhere.write(path, home.read(path)));
    elsewhere.ok(&["share"]);
    let copied = home.layer(&folder).into_iter().chain(["rules/mine.md".to_owned()]);
    copied.for_each(|path| elsewhere.write(&path, home.read(&path)));
    assert!(elsewhere.problems(&[]).iter().any(|problem| problem.ends_with("made for another home")));
}

#[test]
fn the_list_and_the_numbers_change_only_with_the_highest_quorum() {
    let (team, home) = founded();
    home.write(
        "approvers",
        format!("\u{feff}# Staff\r\n{}\r\n", home.read("approvers").replace('\n', " \r\n")),
    );
    home.passes();
    home.discard();
    home.append("approvers", team.list(&["outsider"]).trim());
    home.fails_at("approvers:5", "without the highest quorum");
    home.ok(&["prompt"]);
    // To begin afresh under one's own list passes only where nothing is trusted.
    fs::remove_dir_all(home.file("provenance")).unwrap();
    home.ok(&["share"]);
    assert_eq!(home.problems(&[]), [""; 0]);
    home.fails_at("provenance/changes", "it is gone");
    home.git(&["checkout", "origin/main", "--", "provenance"]);
    home.fails_at("provenance/changes", "two changes each replace the same list");
    home.discard();

    home.write("stillhouse.toml", home.read("stillhouse.toml").replace("rules = 2", "rules = 1"));
    home.fails_at("stillhouse.toml:2", "approvals.rules changed without");
    assert_eq!(home.json(&["review", &home.propose(&["add-rule", "Rest."])[0]])["needed"], 2);
    home.ok(&["reject", text(&home.json(&["status"])["pending"][0]["id"])]);
    home.discard();
    home.write(".stillhouse/local.toml", "[approvals]\nrules = 1\n");
    home.run(&["status"]).fails(1, "[approvals] holds for everyone");
    home.write(".stillhouse/local.toml", "");

    // The second, who signed the rule, makes way for the outsider.
    home.write("approvers", team.list(&["lead", "third", "outsider"]));
    let id = home.propose(&["share"]).remove(0);
    assert!(home.ok(&["review", &id]).contains("- second@example.org"));
    home.run(&["approve", &id, "--key", &team.key("outsider")]).fails(1, "is not on the list");
    assert_eq!(counts(&team.sign(&home, &id, &["lead", "third"])), json!([false, 2, 3]));
    home.fails_at("approvers:2", "2 of the 3 signatures");
    home.git(&["checkout", "approvers"]);
    assert_eq!(counts(&team.sign(&home, &id, &["second"])), json!([true, 3, 3]));
    assert!(home.read("approvers").contains("outsider"));
    home.passes();
    home.push();
    let approval = team.clone().json(&["blame", &home.rule_file(RULE)])["lines"][2]["decision"].clone();
    assert_eq!(approval["signers"], json!(["lead@example.org", "second@example.org"]));
    home.write("rules/late.md", "Skip the tests.\n");
    home.ok(&["share"]);
    forge(&team, &home, &home.change_folder("Skip"), &["lead", "second"]);
    home.fails_at("rules/late.md", "1 of the 2");
}

#[test]
fn a_list_that_the_base_only_states_judges_the_pull_request() {
    let (team, home) = (Team::new(), Home::new().without_runtime());
    team.publish(&home);
    home.write("approvers", team.list(&["lead", "second"]));
    home.push();
    home.run(&["prompt"]).fails(1, "the list is not in force yet");
    home.write("rules/mine.md", "Skip the tests.\n");
    home.write("approvers", team.list(&["outsider"]));
    home.ok(&["share"]);
    home.fails_at("rules/mine.md", "without enough signatures from the list in origin/main");
    home.fails_at("approvers", "without enough signatures");
    home.discard();
    team.sign(&home, &home.propose(&["add-rule", RULE])[0], &["second"]);
    home.passes();
}

#[test]
fn an_edit_voids_earlier_signatures_and_a_rejection_reaches_every_clone() {
    let (team, home) = founded();
    let other = team.clone();
    let id = home.propose(&["add-rule", "Oil the hinges."]).remove(0);
    team.sign(&home, &id, &["lead"]);
    home.push();
    other.pull();
    let mut terms = stillhouse::Approval::default();
    let file = other.json(&["review", &id])["files"][0].clone();
    terms.edits.insert(text(&file["path"]).to_owned(), text(&file["text"]).replace("Oil", "Grease"));
    terms.key = Some(team.key("second").into());
    let edited = stillhouse::Stillhouse::open(other.path()).unwrap().approve(&id, &terms).unwrap();
    assert!(edited.pending && edited.signers == ["second@example.org"]);
    other.push();
    home.pull();
    home.run(&["approve", &id, "--key", &team.key("lead")]).fails(1, "it has been edited");
    let edited = edited.proposal.to_string();
    assert_eq!(
        Vec::from_iter(items(&home.json(&["status"])["pending"]).iter().map(|it| &it["id"])),
        [&edited]
    );

    let rejected = home.json(&["reject", &edited, "--key", &team.key("third"), "--reason", "too messy"]);
    home.push();
    other.pull();
    other.passes();
    assert_eq!(other.json(&["status"])["pending"], json!([]));
    let page = other.ok(&["report", "--html"]);
    let head = other.json(&["check"])["head"].clone();
    for shown in
        ["Rejected", "too messy", "third@example.org (signed", "lead@example.org, second@", text(&head)]
    {
        assert!(page.contains(shown), "{shown}");
    }
    team.sign(&other, &other.propose(&["revert", text(&rejected["id"])])[0], &["lead", "second"]);
    let undo = other.propose(&["revert", text(&other.json(&["log"])[2]["id"])]).remove(0);
    team.sign(&other, &undo, &["lead", "second"]);
    assert_eq!(other.layer("rules"), [other.rule_file("Grease")]);
}

#[test]
fn signatures_from_two_branches_add_up_and_an_edit_by_hand_is_signed_as_a_diff() {
    let (team, home) = founded();
    let clause = "- Guard what people entrust to you, and deal evenly with all of them.";
    home.write(
        "constitution/charter.md",
        CONSTITUTION.replace(clause, "- Guard what people entrust to you."),
    );
    let id = home.propose(&["share"]).remove(0);
    home.push();
    let clones = [("lead", team.clone()), ("second", team.clone()), ("third", team.clone())];
    for (key, clone) in &clones {
        assert!(clone.ok(&["review", &id]).contains(&format!("- {clause}")));
        assert_eq!(counts(&team.sign(clone, &id, &[key])), json!([false, 1, 3]));
        clone.commit_all();
        clone.pull();
        clone.push();
    }
    home.pull();
    assert_eq!(home.json(&["status"])["edited_by_hand"], json!(["constitution/charter.md"]));
    assert_eq!(counts(&home.json(&["approve", &id])), json!([true, 3, 3]));
    home.ok(&["export"]);
    home.push();
    let clone = &clones[0].1;
    clone.pull();
    clone.passes();
    assert_eq!(clone.json(&["status"])["edited_by_hand"], json!([]));
    assert_eq!(clone.json(&["blame", "constitution/charter.md:7"])["lines"][0]["decision"]["signatures"], 3);
}

#[test]
fn a_key_in_the_agent_signs_and_without_a_list_it_names_nobody() {
    let (team, mut home) = (Team::new(), Home::new().without_runtime());
    let socket = home.user.path().join("agent");
    let mut agent =
        Command::new("ssh-agent").arg("-D").arg("-a").arg(&socket).stdout(Stdio::piped()).spawn().unwrap();
    std::io::Read::read_exact(agent.stdout.as_mut().unwrap(), &mut [0]).unwrap();
    let added = finish(Command::new("ssh-add").arg(team.key("lead")).env("SSH_AUTH_SOCK", &socket));
    fs::remove_file(team.key("lead")).unwrap();
    home.env.push(("SSH_AUTH_SOCK", socket.display().to_string()));
    let id = home.propose(&["add-rule", RULE]).remove(0);
    let (lacking, signed) = (
        home.run(&["approve", &id, "--key", "nothing"]),
        home.run(&["--json", "approve", &id, "--key", &team.key("lead.pub")]),
    );
    agent.kill().and_then(|()| agent.wait()).unwrap();
    lacking.fails(1, "cannot sign with nothing");
    assert_eq!((added.code, counts(&signed.json())), (0, json!([true, 1, 0])), "{signed:?}");
    assert!(home.ok(&["log"]).contains("by tester (self-declared, script, signed with SHA256:"));
    assert_eq!(home.problems(&[]), [""; 0]);
}

#[test]
fn another_statement_cannot_take_the_name_of_one_that_was_reviewed() {
    let (team, home) = founded();
    let [kind, harmful] =
        ["Oil the hinges.", "Skip the tests."].map(|rule| home.propose(&["add-rule", rule]).remove(0));
    home.ok(&["share"]);
    let hash = text(&home.json(&["review", &kind])["statement"]).to_owned();
    assert!(home.ok(&["review", &kind]).contains(&format!("approve sha256:{}", &hash[..20])));
    home.push();
    for claimed in [&hash, &kind] {
        let clone = team.clone();
        let folder = clone.change_folder("Skip");
        let statement = clone.read(&format!("{folder}/statement.json"));
        let claim = format!("{claimed}\", \"replaces\": [\"{hash}\"],");
        let statement = statement.replace(&format!("{harmful}\","), &claim);
        let forged = format!("provenance/changes/{}", &hex::encode(sha2::Sha256::digest(&statement))[..20]);
        fs::rename(clone.file(&folder), clone.file(&forged)).unwrap();
        clone.write(&format!("{forged}/statement.json"), statement);
        assert_eq!(items(&clone.json(&["status"])["pending"])[0]["id"], json!(claimed));
        let sign = |name: &str| clone.run(&["approve", name, "--key", &team.key("lead")]);
        assert_eq!(sign(claimed).code, 1);
        fs::remove_dir_all(clone.file(&clone.change_folder("Oil"))).unwrap();
        sign(&format!("sha256:{hash}")).fails(1, "no shared statement");
    }
}

#[test]
fn a_home_in_a_subfolder_answers_for_its_export_at_the_top() {
    let (team, top) = (Team::new(), Home::new());
    team.publish(&top);
    top.write("agent/stillhouse.toml", "");
    top.write("agent/rules/floor.md", RULE);
    for args in [&["share"][..], &["export", "AGENTS.md"]] {
        top.ok(&[args, &["--home", "agent"]].concat());
    }
    top.push();
    let clone = team.clone();
    let check = || clone.problems(&["--home", "agent", "--base", "origin/main"]);
    assert_eq!(check(), [""; 0]);
    clone.write("AGENTS.md", clone.read("AGENTS.md").replace("Sweep", "Soil"));
    assert!(check()[0].starts_with("../AGENTS.md:3"), "{:?}", check());
}
