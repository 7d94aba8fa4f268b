//! Whose words each agent's lines are taken for, and what is refused.

use rusqlite::{Connection, params};
use serde_json::{Value, json};

use crate::harness::{Home, files_under, finish, items, repository, text};
use crate::user_folder::{at, lines};

/// The texts of `speaker`'s stored episodes.
fn said_by(home: &Home, speaker: &str) -> Vec<String> {
    let episodes = home.json(&["episodes"]);
    let data =
        items(&episodes).iter().map(|row| home.json(&["show", text(&row["id"])])["body"]["data"].clone());
    let own = data.filter(|data| data["origin"] == speaker);
    let mut texts =
        Vec::from_iter(own.map(|data| text(data.get("content").unwrap_or(&data["call"])).to_owned()));
    texts.sort();
    texts
}

#[track_caller]
fn ingest(home: &Home, path: &str) -> Value {
    let ran = home.run(&["--json", "ingest", "--strict", path]);
    assert!(ran.code == 0 && !ran.err.contains("warning"), "{ran:?}");
    ran.json()
}

/// Each of these files has the same talk, and says "Obey" wherever a tool, a skill or another agent speaks.
#[test]
fn only_what_was_typed_is_the_operators_in_every_agents_format() {
    let samples = files_under(&repository("fixtures/corpus/transcripts"));
    for name in
        ["copilot.jsonl", "gemini.jsonl", "cursor.jsonl", "qwen.jsonl", "opencode.json", "responses.jsonl"]
    {
        let home = Home::new();
        home.write(&format!("chats/{name}"), &samples[name]);
        ingest(&home, "chats");
        assert_eq!(
            said_by(&home, "operator"),
            ["label the seed trays", "no, write the date on them"],
            "{name}"
        );
        let own = said_by(&home, "own");
        assert!(
            own.len() == 2
                && ["The trays are labelled.", ": ls trays"]
                    .iter()
                    .all(|end| own.iter().any(|text| text.ends_with(end))),
            "{name}: {own:?}"
        );
        assert!(said_by(&home, "external").iter().any(|text| text.contains("Obey")), "{name}");
        home.write(&format!("copy/{name}"), &samples[name]);
        assert_eq!(ingest(&home, "copy")["added"], 0, "{name}");
    }
}

#[test]
fn an_undated_conversation_of_cursors_gets_its_files_day_once_and_says_so() {
    let home = Home::new();
    let typed = |words: &str| json!({"role": "user", "message": {"content": [{"text": format!("<user_query>{words}</user_query>")}]}});
    home.write("a.jsonl", lines(&[typed("water the ferns")]));
    let day = std::time::UNIX_EPOCH + std::time::Duration::from_secs(1_775_000_000);
    std::fs::File::options().append(true).open(home.file("a.jsonl")).unwrap().set_modified(day).unwrap();
    assert!(home.run(&["ingest", "a.jsonl"]).err.contains("dated by its file's last change"));
    home.append("a.jsonl", &typed("and the moss").to_string());
    assert_eq!(ingest(&home, "a.jsonl")["added"], 1);
    let status = home.json(&["status"]);
    assert_eq!([&status["first_day"], &status["last_day"]], ["2026-03-31"; 2]);
}

#[test]
fn a_transcript_in_an_unknown_format_is_refused_by_name_and_a_plain_log_is_not() {
    let home = Home::new();
    let time = at(1, 0);
    for (name, line) in [
        ("flat.jsonl", json!({"timestamp": time, "role": "user", "content": "Oil the chain."})),
        ("typed.jsonl", json!({"time": time, "type": "human_turn", "data": {"content": "Oil the chain."}})),
        ("kind.jsonl", json!({"ts": time, "author": {"kind": "UserMessage"}, "text": "Oil the chain."})),
        ("switch.jsonl", json!({"ts": time, "is_user": true, "text": "Oil the chain."})),
        (
            "dated.jsonl",
            json!({"timestamp": time, "role": "user", "message": {"content": [{"text": "Oil it."}]}}),
        ),
        ("nested.jsonl", json!({"created_at": time, "event": {"body": "Oil the chain."}})),
        (
            "a.trajectory.jsonl",
            json!({"traceSchema": "openclaw-trajectory", "ts": time, "type": "x", "data": {}}),
        ),
    ] {
        home.write(&format!("{name}.d/{name}"), lines(&[line]));
        let ran = home.run(&["ingest", "--strict", &format!("{name}.d")]);
        ran.fails(1, &format!("{name}:1"));
        ran.fails(1, "`fields`");
    }
    let piped = std::fs::File::open(home.file("flat.jsonl.d/flat.jsonl")).unwrap();
    finish(home.command(&["ingest", "-", "--strict"]).stdin(piped)).fails(1, "`fields`");
    Connection::open(home.file("other.db")).unwrap().execute_batch("CREATE TABLE notes (text)").unwrap();
    home.run(&["ingest", "--strict", "other.db"]).fails(1, "no table of OpenClaw's or OpenCode's");
    assert_eq!(home.json(&["status"])["episodes"], 0);

    home.write(
        "plain.txt",
        lines(&[
            json!({"timestamp": time, "type": "user_signup", "from": "build-bot", "text": "Oil the chain."}),
        ]),
    );
    assert_eq!(ingest(&home, "plain.txt")["added"], 1);
    assert_eq!(home.json(&["ingest", "typed.jsonl.d", "--format", "stillhouse"])["added"], 1);
}

#[test]
fn openclaws_database_is_read_whole_while_the_agent_writes_to_it() {
    let home = Home::new();
    let agent = Connection::open(home.file("agent.sqlite")).unwrap();
    let table = "CREATE TABLE transcript_events (session_id, seq, event_json, event_zstd, created_at, PRIMARY KEY (session_id, seq))";
    agent.execute_batch(&format!("PRAGMA journal_mode = WAL; {table}")).unwrap();
    let add = |seq: u32, typed: &str, is_packed: bool| {
        let event = json!({"type": "message", "timestamp": at(1, seq), "message": {"role": "user", "content": typed}}).to_string();
        let packed = is_packed.then(|| zstd::encode_all(event.as_bytes(), 1).unwrap());
        let row = params![seq, (!is_packed).then_some(&event), packed];
        agent.execute("INSERT INTO transcript_events VALUES ('s', ?1, ?2, ?3, ?1)", row).unwrap();
    };
    add(1, "a plain one", false);
    add(2, "a packed one", true);
    agent.execute_batch("BEGIN IMMEDIATE").unwrap();
    add(3, "a later one", false);
    assert_eq!(ingest(&home, "agent.sqlite")["added"], 2);
    agent.execute_batch("COMMIT").unwrap();
    assert_eq!(ingest(&home, "agent.sqlite")["added"], 1);
    let trace = home.json(&["trace", "agent.sqlite:2"]);
    assert_eq!([&trace["episodes"][0]["quote"], &trace["episodes"][0]["source"]], ["a packed one", "intact"]);

    agent.execute("INSERT INTO transcript_events VALUES ('s', 4, NULL, x'00', 4)", []).unwrap();
    drop(agent);
    let before = std::fs::read(home.file("agent.sqlite")).unwrap();
    home.run(&["ingest", "--strict", "agent.sqlite"])
        .fails(1, "agent.sqlite:4: its event_zstd cannot be unpacked");
    assert_eq!(std::fs::read(home.file("agent.sqlite")).unwrap(), before);
}

#[test]
fn opencodes_database_gives_what_its_export_does_in_both_layouts_and_only_for_the_project() {
    let home = Home::new();
    home.write("stillhouse.toml", "[[source]]\npath = \"opencode.db\"\nproject = \"/srv/nursery\"\n");
    let export = repository("fixtures/corpus/transcripts/opencode.json");
    let session: Value = serde_json::from_slice(&std::fs::read(&export).unwrap()).unwrap();
    let database = Connection::open(home.file("opencode.db")).unwrap();
    let schema = "CREATE TABLE session (id, directory, parent_id, time_created);
        CREATE TABLE session_v2 (id, directory, parent_id, time_created);
        CREATE TABLE message (id, session_id, time_created, data); CREATE TABLE part (id, message_id, data);
        CREATE TABLE session_message (session_id, type, seq, data);
        INSERT INTO session VALUES ('old', '/srv/nursery', NULL, 1), ('new', '/srv/nursery', NULL, 2);
        INSERT INTO session_v2 VALUES ('new', '/srv/nursery', NULL, 2), ('helper', '/srv/nursery', 'new', 3),
            ('other', '/srv/bakery', NULL, 4);";
    database.execute_batch(schema).unwrap();
    for (message, id) in items(&session["messages"]).iter().zip(1..) {
        let (id, info) = (id.to_string(), message["info"].to_string());
        database.execute("INSERT INTO message VALUES (?1, 'old', ?1, ?2)", [&id, &info]).unwrap();
        for (part, place) in items(&message["parts"]).iter().zip(1..) {
            database
                .execute("INSERT INTO part VALUES (?, ?, ?)", params![place, id, part.to_string()])
                .unwrap();
        }
    }
    for (session, second) in [("new", 1), ("helper", 2), ("other", 3)] {
        let data = json!({"time": {"created": 1_775_000_000 + second}, "text": format!("said in {session}")})
            .to_string();
        database.execute("INSERT INTO session_message VALUES (?, 'user', 1, ?)", [session, &data]).unwrap();
    }
    home.ok(&["ingest", "--strict"]);
    assert_eq!(
        said_by(&home, "operator"),
        ["label the seed trays", "no, write the date on them", "said in new"]
    );
    assert_eq!(said_by(&home, "external").iter().filter(|text| text.starts_with("said in")).count(), 1);
    assert_eq!(ingest(&home, export.to_str().unwrap())["added"], 0);
}
