//! The main job at the command line.

use serde_json::{Value, json};

use crate::harness::{Home, files_under, finish, items, text};

#[test]
fn demo_shows_a_trace_and_a_replay_and_leaves_its_proposal_pending() {
    let place = Home::bare();
    let out = place.ok(&["demo", "shop"]);
    assert!(
        out.contains("in 17 days") && out.contains("logs/2026-04-") && out.contains("The root matches"),
        "{out}"
    );
    assert!(!place.file("shop/knowledge.json").exists());
    assert_eq!(items(&place.json(&["status", "--home", "shop"])["pending"]).len(), 1);
    assert_eq!(place.json(&["demo", "shop"])["model_calls"], 0, "an earlier demo is reused");
    place.run(&["demo", "."]).fails(1, "is not empty");
}

#[test]
fn the_sample_saturates_and_every_quote_stands_at_its_file_and_line() {
    let home = Home::knowing().without_runtime();
    let run = home.json(&["distill"]);
    let new = |days: &[Value]| days.iter().map(|day| day["new_patterns"].as_u64().unwrap()).sum::<u64>();
    let (early, late) = items(&run["days"]).split_at(8);
    assert!(new(early) > 2 * new(late));
    assert_eq!(new(early) + new(late), home.knowledge().len() as u64);

    for row in home.knowledge() {
        let trace = home.json(&["trace", text(&row["provenance"]["id"])]);
        assert_eq!(json!(items(&trace["episodes"]).len()), row["provenance"]["support"]);
        assert_eq!(items(&trace["decisions"]).len(), 1);
        for source in items(&trace["episodes"]) {
            let log = home.read(text(&source["path"]));
            let line: Value =
                serde_json::from_str(log.lines().nth(source["line"].as_u64().unwrap() as usize - 1).unwrap())
                    .unwrap();
            assert!(text(&line["data"]["content"]).contains(text(&source["quote"])), "{source}");
            assert_eq!((&line["ts"], &source["link"]), (&source["ts"], &json!("recorded")));
            assert!(items(&row["provenance"]["source_episode_ids"]).contains(&line["ts"]));
        }
    }
}

#[test]
fn a_broken_line_is_reported_and_the_others_are_read() {
    let home = Home::new();
    home.note("2024-02-01", "Kettles scale up quickly in hard water.");
    home.append("logs/2024-02-01.jsonl", "{\"ts\": \"2024-02-01\", oops}");
    home.note("2024-02-01", "Descale the kettle every month.");
    home.write("logs/audit.jsonl", "{\"ts\": \"2024-02-01\"}\n");
    let first = home.json(&["ingest"]);
    assert_eq!(
        (&first["episodes"], &first["added"], &first["passed_over"]),
        (&json!(2), &json!(2), &json!(["logs/audit.jsonl"]))
    );
    assert_eq!(
        (&first["skipped"][0]["path"], &first["skipped"][0]["line"]),
        (&json!("logs/2024-02-01.jsonl"), &json!(2))
    );
    assert_eq!(home.json(&["ingest"])["passed_over"], json!([]));
    home.run(&["ingest", "--strict"]).fails(1, "logs/2024-02-01.jsonl:2: not valid JSON");
}

#[test]
fn a_copy_adds_nothing_and_the_future_waits() {
    let home = Home::of_statements(&["Label every jar with its date."]);
    home.ok(&["ingest"]);
    home.write("elsewhere/copy.txt", home.read("logs/2024-02-01.jsonl"));
    assert_eq!(home.json(&["ingest", "elsewhere/copy.txt"])["added"], 0);
    home.note("2999-01-01", "Jars will label themselves.");
    let ingested = home.json(&["ingest"]);
    assert!(ingested["added"] == 0 && text(&ingested["skipped"][0]["reason"]).contains("ahead of the clock"));
}

#[test]
fn a_trace_follows_a_moved_line_and_says_when_the_source_has_changed() {
    let home = Home::of_statements(&["Label every jar with its date."]);
    let log = "logs/2024-02-01.jsonl";
    let id = text(&home.learn()[0]["provenance"]["id"]).to_owned();
    let source = || home.json(&["trace", &id])["episodes"][0].clone();
    home.write(log, format!("\n\n{}", home.read(log)));
    assert_eq!((&source()["line"], &source()["source"]), (&json!(3), &json!("intact")));
    home.write(log, "");
    assert!(home.ok(&["trace", &id]).contains("the source has changed"));
    std::fs::remove_file(home.file(log)).unwrap();
    assert_eq!(
        (&source()["source"], &source()["quote"]),
        (&json!("missing"), &json!("Label every jar with its date."))
    );
}

#[test]
fn date_flags_limit_what_is_newly_taken_in_and_a_dry_run_keeps_nothing() {
    let home = Home::new();
    ["2024-02-01", "2024-02-02", "2024-02-03", "2024-02-04"]
        .iter()
        .for_each(|day| home.note(day, "Sweep the yard before it rains."));
    let before = files_under(home.path());
    assert_eq!(home.json(&["distill", "--dry-run"])["patterns"]["uncategorized"], 1);
    assert_eq!(files_under(home.path()), before);

    let days = |args: &[&str]| {
        items(&home.json(args)["days"])
            .iter()
            .map(|day| text(&day["date"])[8..].to_owned())
            .collect::<Vec<_>>()
    };
    assert_eq!(days(&["distill", "--days", "1"]), ["04"]);
    assert_eq!(days(&["distill", "--until", "2024-02-01"]), ["01", "04"]);
    assert_eq!(days(&["distill", "--since", "2024-02-03", "--dry-run"]), ["01", "03", "04"]);
    assert_eq!(days(&["distill", "--days", "1"]), ["01", "04"]);
}

#[test]
fn mistakes_get_a_cause_and_a_next_step() {
    let nowhere = Home::bare();
    nowhere.run(&["distill"]).fails(1, "stillhouse init");
    assert!(files_under(nowhere.path()).is_empty());

    let home = Home::new();
    home.run(&["replay"]).fails(1, "stillhouse distill");
    home.run(&["trace", "abcdef"]).fails(1, "no record");
    home.run(&["distill", "--since", "yesterday"]).fails(2, "YYYY-MM-DD");
    home.write("knowledge.json", "[\n  \"kept\",\n  oops\n]");
    home.run(&["distill"]).fails(1, "line 3");
    home.write("stillhouse.toml", "[dedup]\ntreshold = 0.5\n");
    home.run(&["status"]).fails(1, "line 2 at `treshold`");
    home.write("stillhouse.toml", "[dedup]\nthreshold = 7.0\n");
    home.run(&["status"]).fails(1, "dedup.threshold");
}

#[test]
fn the_home_comes_from_the_flag_then_the_variables() {
    let here = Home::new();
    let named = Home::new();
    let older = Home::new();
    let chosen = |command: &mut std::process::Command| {
        std::path::PathBuf::from(text(&finish(command.arg("--json")).json()["home"]))
    };
    let mut status = here.command(&["status"]);
    assert_eq!(
        chosen(here.command(&["status"]).env("MOLTBOOK_HOME", older.path())),
        older.path().canonicalize().unwrap()
    );
    status.env("MOLTBOOK_HOME", older.path()).env("STILLHOUSE_HOME", named.path());
    assert_eq!(chosen(&mut status), named.path().canonicalize().unwrap());
    assert_eq!(
        chosen(here.command(&["status", "--home", "."]).env("STILLHOUSE_HOME", named.path())),
        here.path().canonicalize().unwrap()
    );
}

#[test]
fn offline_the_error_says_what_to_put_where() {
    let mut home = Home::of_statements(&["Oil the hinges in autumn."]);
    let server = tiny_http::Server::http("127.0.0.1:0").unwrap();
    home.env = vec![
        ("STILLHOUSE_CACHE", home.file("cache").display().to_string()),
        ("HF_ENDPOINT", format!("http://{}", server.server_addr())),
    ];
    std::thread::spawn(move || {
        server.incoming_requests().for_each(|request| drop(request.respond(tiny_http::Response::empty(503))))
    });
    let ran = home.run(&["distill"]);
    ran.fails(1, "copy onnx/model_quantized.onnx and tokenizer.json");
    ran.fails(1, &home.file("cache/models").display().to_string());
    assert!(home.ok(&["doctor"]).contains("not there yet"));
}

#[test]
fn doctor_names_what_it_found_and_graph_prints_both_forms() {
    let home = Home::knowing();
    assert!(home.ok(&["doctor"]).contains("384 dimensions"));
    assert!(
        home.ok(&["graph"])
            .lines()
            .any(|line| line.starts_with("dedup") && line.contains("fold") && line.contains("← evidence"))
    );
    assert!(home.ok(&["graph", "--mermaid"]).starts_with("flowchart TD\n"));
    let ran = home.without_runtime().run(&["doctor"]);
    assert!(ran.code == 3 && ran.out.contains("ORT_DYLIB_PATH"), "{ran:?}");
}

#[test]
fn terminal_escapes_in_an_episode_stay_text() {
    let home =
        Home::of_statements(&["The banner prints \u{1b}[2J and \u{9b}31m and \u{202e} before each login."]);
    let proposal = home.propose(&["distill"]).remove(0);
    let episode = home.json(&["episodes"])[0]["id"].clone();
    let pattern = home.json(&["review", &proposal])["patterns"][0]["id"].clone();
    for args in [
        &["distill"][..],
        &["review"],
        &["episodes"],
        &["show", text(&episode)],
        &["trace", text(&pattern)],
        &["trace", text(&pattern), "--json"],
    ] {
        let out = home.ok(args);
        assert!(out.contains("banner") && !out.contains(['\u{1b}', '\u{9b}', '\u{202e}']), "{args:?}: {out}");
    }
}
