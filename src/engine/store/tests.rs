use std::fs;
use std::path::Path;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::open::Store;
use crate::disk;
use crate::engine::record::{Body, Id, Item, Prefix};
use crate::error::{ErrorKind, Result};
use crate::event::Events;

#[derive(Debug, Serialize, Deserialize)]
struct Note(u32);

impl Body for Note {
    const KIND: &'static str = "note";
    const IRREPLACEABLE: bool = true;
}

fn open(folder: &Path) -> Result<Store> {
    Store::open(folder, Duration::ZERO, &Events::default())
}

fn commit_note(folder: &Path, number: u32) -> Item<Note> {
    let store = open(folder).unwrap();
    let note = store.put(Note(number), vec![]).unwrap();
    store.commit().unwrap();
    note
}

#[test]
fn records_are_found_by_id_prefix_tag_and_parent_across_merges() {
    let folder = tempfile::tempdir().unwrap();
    let store = open(folder.path()).unwrap();
    let root = store.put(Note(0), vec![]).unwrap();
    let tag = Id::derive("test", &[]);
    let mut notes = Vec::new();
    for number in 1..=6000 {
        let (note, record) = Item::seal(Note(number), vec![root.id()]).unwrap();
        assert!(store.insert(record.clone().tagged(tag)).unwrap());
        assert!(!store.insert(record).unwrap());
        notes.push(note);
        if number % 500 == 0 {
            store.commit().unwrap();
        }
    }
    drop(store);

    let store = open(folder.path()).unwrap();
    assert!(store.state().log.manifest.tables.len() < 6);
    for note in &notes {
        assert_eq!(store.get(note.to_ref()).unwrap().0, note.0);
    }
    assert_eq!(store.children(root.id()).unwrap().len(), 6000);
    assert_eq!(store.latest::<Note>(tag).unwrap().unwrap().0, 6000);
    let by_prefix = store.with_id_prefix(&Prefix::parse(&notes[77].id().short()).unwrap()).unwrap();
    assert_eq!(by_prefix.iter().map(|record| record.id).collect::<Vec<_>>(), [notes[77].id()]);
    assert_eq!(store.audit(|_| Ok(())).unwrap().tip.records, 6001);
}

#[test]
fn what_is_not_committed_is_not_kept() {
    let folder = tempfile::tempdir().unwrap();
    let note = open(folder.path()).unwrap().put(Note(1), vec![]).unwrap();
    assert!(open(folder.path()).unwrap().find(note.id()).unwrap().is_none());
}

#[test]
fn a_log_that_lost_its_end_is_refused() {
    let folder = tempfile::tempdir().unwrap();
    let earlier = tempfile::tempdir().unwrap();
    let log = folder.path().join("gen-1/log");
    commit_note(folder.path(), 1);
    disk::copy_folder(&log, earlier.path()).unwrap();
    commit_note(folder.path(), 2);
    fs::remove_dir_all(&log).unwrap();
    disk::copy_folder(earlier.path(), &log).unwrap();
    assert_eq!(open(folder.path()).err().unwrap().kind(), ErrorKind::Damaged);
}

#[test]
fn a_commit_cut_short_after_the_log_is_finished_at_the_next_open() {
    let folder = tempfile::tempdir().unwrap();
    let head = folder.path().join("HEAD");
    let ledger = folder.path().join("gen-1/ledger.jsonl");
    commit_note(folder.path(), 1);
    let old_head = fs::read(&head).unwrap();
    let second = commit_note(folder.path(), 2);
    let whole_ledger = fs::read(&ledger).unwrap();
    fs::write(&head, old_head).unwrap();
    fs::write(&ledger, &whole_ledger[..whole_ledger.len() - 30]).unwrap();

    let store = open(folder.path()).unwrap();
    assert_eq!(store.get(second.to_ref()).unwrap().0, 2);
    assert_eq!(fs::read(&ledger).unwrap(), whole_ledger);
}

#[test]
fn an_altered_ledger_fails_the_audit() {
    let folder = tempfile::tempdir().unwrap();
    commit_note(folder.path(), 7);
    let ledger = folder.path().join("gen-1/ledger.jsonl");
    fs::write(&ledger, fs::read_to_string(&ledger).unwrap().replace("\"body\":7", "\"body\":8")).unwrap();
    let error = open(folder.path()).unwrap().audit(|_| Ok(())).err().unwrap();
    assert!(error.to_string().contains("ledger differs from the event log at line 1"), "{error}");
}

#[test]
fn a_missing_head_never_starts_an_empty_store() {
    let folder = tempfile::tempdir().unwrap();
    commit_note(folder.path(), 1);
    fs::remove_file(folder.path().join("HEAD")).unwrap();
    assert_eq!(open(folder.path()).err().unwrap().kind(), ErrorKind::Damaged);
}

#[test]
fn a_half_written_snapshot_does_not_block_opening() {
    let folder = tempfile::tempdir().unwrap();
    let note = commit_note(folder.path(), 1);
    fs::write(folder.path().join("gen-1/log/snap.00000000000000FF.generating"), "torn").unwrap();
    assert_eq!(open(folder.path()).unwrap().get(note.to_ref()).unwrap().0, 1);
}

#[test]
fn a_newer_format_is_refused_by_name() {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("HEAD"), r#"{"format": 2}"#).unwrap();
    let error = open(folder.path()).err().unwrap();
    assert_eq!(error.kind(), ErrorKind::Unsupported);
    assert!(error.to_string().contains("format 2"));
}

#[test]
fn a_second_opener_gives_up_at_the_limit() {
    let folder = tempfile::tempdir().unwrap();
    let _first = open(folder.path()).unwrap();
    assert_eq!(open(folder.path()).err().unwrap().kind(), ErrorKind::Busy);
}

#[test]
fn many_small_commits_take_about_the_room_of_one() {
    let taken = |commits: u32| {
        let folder = tempfile::tempdir().unwrap();
        for commit in 0..commits {
            let store = open(folder.path()).unwrap();
            (0..3000 / commits).for_each(|at| drop(store.put(Note(commit * 3000 + at), vec![]).unwrap()));
            store.commit().unwrap();
        }
        let store = open(folder.path()).unwrap();
        assert_eq!((store.audit(|_| Ok(())).unwrap().tip.records, store.generation()), (3000, 1));
        let bytes = store.state().log.db.bytes_on_disk();
        (bytes, store.has_hint("compacted"))
    };
    let ((many, was_compacted), (one, _)) = (taken(30), taken(1));
    assert!(was_compacted && many <= 3 * one, "{many} and {one}");
}

#[test]
fn a_compaction_that_is_killed_at_any_step_loses_nothing() {
    let steps: [fn(&Path); 3] = [
        |generation| fs::write(generation.join("log.new/db"), "torn").unwrap(),
        |generation| fs::rename(generation.join("log"), generation.join("log.old")).unwrap(),
        |generation| fs::rename(generation.join("log.new"), generation.join("log.old")).unwrap(),
    ];
    for step in steps {
        let folder = tempfile::tempdir().unwrap();
        let note = commit_note(folder.path(), 1);
        let generation = folder.path().join("gen-1");
        disk::copy_folder(&generation.join("log"), &generation.join("log.new")).unwrap();
        step(&generation);
        let store = open(folder.path()).unwrap();
        assert_eq!(store.get(note.to_ref()).unwrap().0, 1);
        assert!(
            store.audit(|_| Ok(())).is_ok()
                && ["log.new", "log.old"].iter().all(|it| !generation.join(it).exists())
        );
    }
}

#[test]
fn a_reader_beside_a_writer_sees_the_last_commit_and_keeps_nothing() {
    let folder = tempfile::tempdir().unwrap();
    let writer = open(folder.path()).unwrap();
    for number in 0..3 {
        let committed = writer.put(Note(number), vec![]).unwrap();
        writer.commit().unwrap();
        let pending = writer.put(Note(100 + number), vec![]).unwrap();
        let reader = Store::open_to_read(folder.path(), Duration::from_secs(60), &Events::default()).unwrap();
        assert!(reader.contains(committed.id()).unwrap() && !reader.contains(pending.id()).unwrap());
        reader.put(Note(999), vec![]).unwrap();
        assert_eq!(reader.commit().unwrap_err().kind(), ErrorKind::Busy);
    }
    writer.commit().unwrap();
    assert_eq!(writer.audit(|_| Ok(())).unwrap().tip.records, 6);
}
