//! Today's readers, on a home whose transcripts a worse reader has read.

use std::collections::BTreeSet;
use std::fs;

use serde_json::{Value, json};

use super::scratch::{Scratch, approve, distill, replay};
use crate::draft::{DraftKind, DraftOptions};
use crate::engine::record::{Id, Record};
use crate::handle::Stillhouse;
use crate::home::stamp;
use crate::query::episodes::{EpisodeRow, EpisodesOptions};
use crate::source::catalog::Catalog;
use crate::source::ingest::{IngestOptions, Intake};
use crate::source::locate::SourceState;
use crate::source::terms::Terms;
use crate::source::versions::ReaderVersions;
use crate::source::{Ingested, Keep};

const FILE: &str = "chats/one.jsonl";
const LESSON: &str = "Always water the seedlings before sunrise.";
const SECRET: &str = "The quince supplier lives at Marlowe Yard.";

/// A line of Claude Code's, at the given hour of a day in February.
fn turn(day: usize, hour: usize, text: &str) -> Value {
    json!({
        "type": "user",
        "uuid": format!("{day:016}{hour:016}"),
        "sessionId": format!("day-{day}"),
        "timestamp": format!("2026-02-0{day}T{hour:02}:00:00Z"),
        "message": {"role": "user", "content": text},
    })
}

fn jsonl(lines: &[Value]) -> String {
    lines.iter().map(|line| format!("{line}\n")).collect()
}

/// The transcript. The program wrote its last line, which today's reader leaves out.
fn transcript() -> Vec<Value> {
    let mut generated = turn(3, 11, "Caveat: what follows was written by a command.");
    generated["isMeta"] = true.into();
    vec![turn(1, 9, LESSON), turn(2, 9, LESSON), turn(3, 9, LESSON), turn(3, 10, SECRET), generated]
}

/// What today's reader has to be given to store what the worse one did: that left a label in each turn, and took
/// the program's line for the operator's.
fn as_misread(mut lines: Vec<Value>) -> Vec<Value> {
    for line in &mut lines {
        line["message"]["content"] =
            format!("# Message\n{}", line["message"]["content"].as_str().unwrap()).into();
        line["isMeta"] = false.into();
    }
    lines
}

/// Leaves the store as if this `version` of each reader had made `misread` of a file that holds `actual`.
fn read_with(scratch: &Scratch, version: u32, misread: &[Value], actual: &[Value], terms: &Terms) {
    scratch.write(FILE, &jsonl(misread));
    let home = scratch.enter();
    let pool = rayon::ThreadPoolBuilder::new().build().unwrap();
    let readers =
        ReaderVersions(ReaderVersions::today(Keep::ALL).0.into_keys().map(|name| (name, version)).collect());
    let mut intake = Intake::new(&home, &pool, Keep::ALL).unwrap().posing_as(readers);
    intake.place(&home.root.join(FILE), terms).unwrap();
    intake.finish().unwrap();
    scratch.write(FILE, &jsonl(actual));
    let mut catalog: Catalog = home.store.slot().unwrap();
    catalog.files.get_mut(FILE).unwrap().stamp = Some(stamp::of(&home.root.join(FILE).metadata().unwrap()));
    home.store.set_slot(&catalog).unwrap();
    home.store.commit().unwrap();
}

fn new_home() -> Scratch {
    let scratch = Scratch::empty();
    scratch.write("stillhouse.toml", "");
    scratch
}

fn misread_home() -> Scratch {
    let scratch = new_home();
    read_with(&scratch, 0, &as_misread(transcript()), &transcript(), &Terms::default());
    scratch
}

/// Does `work` while the transcript is out of reach, so that an ingest cannot read it again.
fn before_the_upgrade<T>(scratch: &Scratch, work: impl FnOnce(&Stillhouse) -> T) -> T {
    fs::rename(scratch.path().join("chats"), scratch.path().join("away")).unwrap();
    let outcome = work(&scratch.open());
    fs::rename(scratch.path().join("away"), scratch.path().join("chats")).unwrap();
    outcome
}

fn episodes(house: &Stillhouse) -> Vec<EpisodeRow> {
    house.episodes(&EpisodesOptions::default()).unwrap()
}

fn excerpts(house: &Stillhouse) -> Vec<String> {
    episodes(house).into_iter().map(|episode| episode.excerpt).collect()
}

fn id_of(house: &Stillhouse, words: &str) -> Vec<String> {
    vec![episodes(house).iter().find(|episode| episode.excerpt.contains(words)).unwrap().id.to_string()]
}

fn ingest(scratch: &Scratch, paths: &[&str]) -> Ingested {
    let paths = paths.iter().map(|path| scratch.path().join(path)).collect();
    scratch.open().ingest(&IngestOptions { paths, ..IngestOptions::default() }).unwrap()
}

fn assert_nothing_stored_has(scratch: &Scratch, word: &str) {
    let check = |record: &Record| {
        let body = String::from_utf8_lossy(record.body.as_deref().unwrap_or_default());
        assert!(!body.contains(word), "a {} has it", record.kind);
        Ok(())
    };
    scratch.enter().store.scan(check).unwrap();
}

/// Destroys the event log, so that only the ledger and the files are left to repair from.
fn lose_the_log(scratch: &Scratch) {
    let (_, generation) = scratch.enter().store.close();
    fs::remove_file(generation.join("log/db")).unwrap();
    assert!(!scratch.open().repair().unwrap().log_was_whole);
}

#[test]
fn a_transcript_that_is_read_again_gives_the_root_of_a_fresh_home() {
    let scratch = misread_home();
    let old = before_the_upgrade(&scratch, distill);
    let house = scratch.open();
    let new = distill(&house);
    assert_eq!((old.ingested.episodes, new.ingested.episodes, new.ingested.superseded), (5, 4, 5));
    assert!(new.upgrade.unwrap().cause.contains("better readers have replaced 5 episodes"));
    assert_eq!(excerpts(&house), [LESSON, LESSON, LESSON, SECRET]);
    assert_eq!((house.status().unwrap().undistilled, ingest(&scratch, &[]).superseded), (0, 0));

    let fresh = new_home();
    fresh.write(FILE, &jsonl(&transcript()));
    ingest(&fresh, &[FILE]);
    assert_eq!(distill(&fresh.open()).root, new.root);
    assert!(replay(&house, old.run).unwrap().matches);
    house.verify(None).unwrap();
}

#[test]
fn a_trace_and_a_rewording_follow_the_turn() {
    let scratch = misread_home();
    let (old_id, rule) = before_the_upgrade(&scratch, |house| {
        approve(house, &distill(house).proposals);
        let rule = house.draft(DraftKind::Rules, &DraftOptions::default()).unwrap().proposals;
        (id_of(house, "seedlings").remove(0), approve(house, &rule).id.to_string())
    });
    scratch
        .write("knowledge.json", &scratch.read("knowledge.json").replace(LESSON, "Seedlings drink at dawn."));
    let house = scratch.open();
    approve(&house, &distill(&house).proposals);
    assert_eq!((scratch.rows("dawn").len(), scratch.rows("").len()), (1, 1));

    let current: Vec<Id> = episodes(&house).iter().map(|episode| episode.id).collect();
    let sources = house.trace(&rule).unwrap().episodes;
    assert_eq!(
        BTreeSet::from_iter(sources.iter().map(|source| source.id)),
        current[..3].iter().copied().collect()
    );
    assert!(sources.iter().all(|source| source.source == SourceState::Intact && source.quote == LESSON));
    assert_eq!(house.why(&old_id).unwrap().id, current[0]);
    assert!(!house.impact(&current[0].to_string()).unwrap().lines.is_empty());
}

#[test]
fn a_forgotten_turn_stays_forgotten_until_that_is_reverted() {
    let scratch = misread_home();
    let house = scratch.open();
    let decision = approve(&house, &house.forget(&id_of(&house, "quince"), false).unwrap());
    assert_eq!(distill(&house).classes.values().sum::<u64>(), 3);
    assert_eq!((excerpts(&house).len(), house.status().unwrap().forgotten), (3, 1));
    lose_the_log(&scratch);
    ingest(&scratch, &[FILE]);
    assert_eq!(excerpts(&house), [LESSON; 3]);

    approve(&house, &house.revert(&decision.id.to_string()).unwrap());
    assert_eq!(excerpts(&house), [LESSON, LESSON, LESSON, SECRET]);
}

#[test]
fn a_purge_erases_a_turn_under_every_id_whether_it_comes_before_the_upgrade_or_after() {
    for is_before in [true, false] {
        let scratch = misread_home();
        let house = scratch.open();
        before_the_upgrade(&scratch, distill);
        if !is_before {
            distill(&house);
        }
        approve(&house, &house.forget(&id_of(&house, "quince"), true).unwrap());
        for _ in ["as it is", "after a repair"] {
            ingest(&scratch, &[FILE]);
            distill(&house);
            assert_eq!(excerpts(&house), [LESSON; 3]);
            assert_nothing_stored_has(&scratch, "Marlowe");
            house.verify(None).unwrap();
            lose_the_log(&scratch);
        }
    }
}

#[test]
fn a_file_that_has_moved_is_not_doubled() {
    let scratch = misread_home();
    fs::rename(scratch.path().join("chats"), scratch.path().join("archive")).unwrap();
    ingest(&scratch, &["archive"]);
    assert_eq!(excerpts(&scratch.open()), [LESSON, LESSON, LESSON, SECRET]);
}

#[test]
fn episodes_stay_whose_file_is_gone_or_no_longer_holds_them() {
    let scratch = misread_home();
    fs::remove_file(scratch.path().join(FILE)).unwrap();
    assert_eq!(ingest(&scratch, &[]).episodes, 5);

    scratch.write(FILE, &jsonl(&[transcript().remove(0), turn(2, 15, "Oil the hinges.")]));
    let ingested = ingest(&scratch, &[FILE]);
    assert_eq!((ingested.episodes, ingested.superseded), (6, 1));
}

#[test]
fn a_file_that_was_named_once_gives_no_later_lines_until_it_is_named_again() {
    let scratch = misread_home();
    before_the_upgrade(&scratch, distill);
    scratch.write(FILE, &(scratch.read(FILE) + &jsonl(&[turn(3, 15, "Oil the hinges.")])));
    ingest(&scratch, &[]);
    assert_eq!(excerpts(&scratch.open()), [LESSON, LESSON, LESSON, SECRET]);
    assert!(distill(&scratch.open()).upgrade.unwrap().cause.contains("replaced 5 episodes"));
    assert!(distill(&scratch.open()).upgrade.is_none());
    assert_eq!(ingest(&scratch, &[FILE]).added, 1);
}

#[test]
fn turns_without_a_time_are_followed_when_one_is_divided_and_the_rest_shift() {
    let conversation = |texts: &[&str]| {
        vec![
            json!({"messages": Vec::from_iter(texts.iter().map(|text| json!({"role": "user", "content": text})))}),
        ]
    };
    let scratch = new_home();
    let parts = [SECRET, "Her gate code is on the shed door."];
    let terms = Terms { at: "2026-02-01".parse().ok(), ..Terms::default() };
    read_with(
        &scratch,
        0,
        &conversation(&[&parts.join(" "), LESSON]),
        &conversation(&[parts[0], parts[1], LESSON]),
        &terms,
    );
    let house = scratch.open();
    approve(&house, &house.forget(&id_of(&house, "quince"), false).unwrap());
    assert_eq!(ingest(&scratch, &[]).episodes, 3);
    assert_eq!(excerpts(&house), [LESSON]);
}

#[test]
fn a_reader_that_goes_back_to_an_older_reading_restores_it() {
    let scratch = new_home();
    read_with(&scratch, 100, &transcript(), &transcript(), &Terms::default());
    read_with(&scratch, 0, &as_misread(transcript()), &transcript(), &Terms::default());
    assert!(excerpts(&scratch.open()).iter().all(|excerpt| excerpt.starts_with("# Message")));
    ingest(&scratch, &[]);
    assert_eq!(excerpts(&scratch.open()), [LESSON, LESSON, LESSON, SECRET]);
    scratch.open().verify(None).unwrap();
}
