//! Backups, several processes at once, and files from other editors.

use std::fs;

use serde_json::json;

use crate::harness::{CONSTITUTION, Home, files_under, finish, items, repository};

#[test]
fn a_backup_restores_to_the_same_home() {
    let home = Home::layered();
    let elsewhere = Home::bare();
    let archive = elsewhere.file("home.tar.zst").display().to_string();
    fs::remove_file(home.file("README.md")).unwrap();
    let own = home.gated_files();
    home.write("tiny", "[]");
    home.ok(&["backup", &archive]);
    home.ok(&["backup", &archive]);
    home.run(&["backup", "tiny"]).fails(1, "not a sound backup");
    home.run(&["restore", &archive]).fails(1, "not empty");

    elsewhere.ok(&["restore", &archive, "--home", "copy"]);
    let copy = Home::from_files(&files_under(&elsewhere.file("copy"))).without_runtime();
    assert_eq!((copy.gated_files(), copy.json(&["log"])), (own, home.json(&["log"])));
    assert_eq!(copy.json(&["distill"])["root"], home.json(&["replay"])["root"]);
}

#[test]
fn a_damaged_archive_or_one_that_leads_outside_is_refused() {
    let home = Home::knowing();
    let place = Home::bare();
    home.ok(&["backup", "sound"]);
    let sound = fs::read(home.file("sound")).unwrap();
    let mut flipped = sound.clone();
    flipped[sound.len() / 2] ^= 4;
    let mut header = tar::Header::new_old();
    header.as_old_mut().name[..10].copy_from_slice(b"../outside");
    header.set_size(0);
    header.set_cksum();
    let escaping =
        zstd::encode_all([header.as_bytes().as_slice(), &[0; 1024]].concat().as_slice(), 1).unwrap();
    for (bytes, cause) in [
        (&flipped[..], "not a sound backup"),
        (&sound[..sound.len() - 2], "not a sound backup"),
        (&escaping, "`../outside`"),
    ] {
        home.write("bad", bytes);
        place.run(&["restore", &home.file("bad").display().to_string(), "--home", "new"]).fails(3, cause);
        assert_eq!(fs::read_dir(place.path()).unwrap().count(), 0);
    }
}

#[test]
fn a_second_command_waits_with_a_message_up_to_a_limit() {
    let home = Home::knowing();
    home.write("stillhouse.toml", "[store]\nwait_seconds = 1\n");
    let lock = fs::File::open(home.file(".stillhouse/lock")).unwrap();
    lock.lock().unwrap();
    let ran = home.run(&["distill"]);
    ran.fails(1, "waiting up to 1 s");
    ran.fails(1, "store.wait_seconds");
}

#[test]
fn of_two_approvals_of_one_file_one_wins() {
    let home = Home::knowing();
    let proposals = [
        home.propose(&["amend-constitution"]).remove(0),
        home.propose(&["retire", "constitution/shop.md"]).remove(0),
    ];
    let mut outcomes = std::thread::scope(|scope| {
        proposals
            .each_ref()
            .map(|id| scope.spawn(|| finish(&mut home.command(&["approve", id]))))
            .map(|thread| thread.join().unwrap())
    });
    outcomes.sort_by_key(|ran| ran.code);
    assert_eq!(outcomes[0].code, 0);
    outcomes[1].fails(1, "stale");
}

#[test]
fn an_agent_can_append_during_a_distill() {
    let home = Home::from_files(&files_under(&repository("fixtures/sample")));
    let mut distill =
        home.command(&["distill", "--strict"]).stdout(std::process::Stdio::null()).spawn().unwrap();
    let mut appended = 0;
    while distill.try_wait().unwrap().is_none() && appended < 3000 {
        home.episode("2026-04-22", "status", json!({ "beat": appended }));
        appended += 1;
        std::thread::sleep(std::time::Duration::from_millis(5));
    }
    assert!(distill.wait().unwrap().success());
    assert_eq!(home.json(&["distill"])["episodes"], 195 + appended);
}

#[test]
fn settings_knowledge_and_layers_are_read_as_windows_editors_save_them() {
    type Save = fn(&str) -> Vec<u8>;
    let savers: [Save; 4] = [
        |text| text.into(),
        |text| format!("\u{feff}{}", text.replace('\n', "\r\n")).into(),
        |text| {
            format!("\u{feff}{}", text.replace('\n', "\r\n"))
                .encode_utf16()
                .flat_map(u16::to_le_bytes)
                .collect()
        },
        |text| text.chars().map(|latin| latin as u8).collect(),
    ];
    let results = savers.map(|save| {
        let home = Home::of_statements(&["Proof the dough overnight."]);
        home.write("stillhouse.toml", save("# café\n[knowledge]\nmin_support = 1\n"));
        home.write("knowledge.json", save("[\n  \"Crème needs chilling.\"\n]\n"));
        home.write("constitution/charter.md", save(&format!("{CONSTITUTION}- Respect the café's guests.\n")));
        let root = home.json(&["distill"])["root"].clone();
        (root, home.ok(&["prompt"]), home.learn())
    });
    assert!(results.iter().all(|result| *result == results[0]) && results[0].2[0] == "Crème needs chilling.");
}

#[test]
fn every_way_of_saving_a_log_gives_the_same_root() {
    let plain = Home::of_statements(&["Proof the dough overnight.", "Score the loaf before baking."]);
    let log = plain.read("logs/2024-02-01.jsonl");
    let other = Home::of_statements(&[]);
    let utf16: Vec<u8> = format!("\u{feff}[{}]", log.trim().replace('\n', ",\r\n"))
        .encode_utf16()
        .flat_map(u16::to_be_bytes)
        .collect();
    other.write("logs/2024-02-01.jsonl.zst", zstd::encode_all(utf16.as_slice(), 1).unwrap());
    assert_eq!(other.json(&["distill"])["root"], plain.json(&["distill"])["root"]);
    assert_eq!(
        items(&other.json(&["trace", "logs/2024-02-01.jsonl.zst:2"])["episodes"])[0]["quote"],
        "Score the loaf before baking."
    );
}
