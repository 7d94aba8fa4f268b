//! The reader on files as people and programs really save them.

use std::io::Write;

use serde_json::json;

use super::episode::{Episode, Origin};
use super::reader::{Parsed, Reader};
use super::scan::Scanner;
use super::terms::Terms;
use crate::engine::record::Id;

const FIRST: &str = r#"{"ts": "2025-05-01T08:00:00Z", "type": "note", "data": {"content": "Café {menus} \"change\" daily."}}"#;
const SECOND: &str = r#"{"ts": "2025-05-01T09:00:00Z", "type": "note", "data": {"content": "Ovens cool.", "n": [1, {"a": 2}]}}"#;

/// The episodes, and the line and reason of what was skipped.
fn read(bytes: &[u8]) -> (Vec<Id>, Vec<(u64, String)>) {
    let mut ids = Vec::new();
    let mut skipped = Vec::new();
    for (line, parsed) in
        Reader::new(Scanner::new(bytes, bytes.len() as u64).unwrap(), &Terms::default(), super::Keep::ALL)
            .flatten()
    {
        match parsed {
            Parsed::Episode { record, .. } => ids.push(record.id),
            Parsed::Skipped(reason) | Parsed::UnknownType(reason) => skipped.push((line, reason)),
            Parsed::Opening(_) | Parsed::Silent { .. } => {}
        }
    }
    (ids, skipped)
}

fn pretty(line: &str) -> String {
    format!("{:#}", serde_json::from_str::<serde_json::Value>(line).unwrap())
}

fn gzip(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    encoder.write_all(bytes).unwrap();
    encoder.finish().unwrap()
}

#[test]
fn every_way_of_saving_gives_the_same_episodes() {
    let plain = format!("{FIRST}\n{SECOND}\n");
    let expected = read(plain.as_bytes());
    assert_eq!((expected.0.len(), expected.1.len()), (2, 0));
    let utf16 = |mark: &str, bytes: fn(u16) -> [u8; 2]| {
        format!("{mark}{plain}").encode_utf16().flat_map(bytes).collect::<Vec<u8>>()
    };
    let reordered = r#"{"data":{"content":"Caf\u00e9 {menus} \"change\" daily."},"type":"note","ts":"2025-05-01T08:00:00Z"}"#;
    let variants: Vec<(&str, Vec<u8>)> = vec![
        ("marks", format!("\u{feff}{FIRST}\n\u{feff}{SECOND}\n").into()),
        ("CRLF and blank lines", format!("\r\n{FIRST}\r\n\r\n  {SECOND}\r\n").into()),
        ("CR", format!("{FIRST}\r{SECOND}\r").into()),
        ("no final line end", format!("{FIRST}\n{SECOND}").into()),
        ("UTF-16 LE", utf16("\u{feff}", u16::to_le_bytes)),
        ("UTF-16 BE", utf16("\u{feff}", u16::to_be_bytes)),
        ("UTF-16 unmarked", utf16("", u16::to_le_bytes)),
        ("gzip", gzip(plain.as_bytes())),
        ("zstd", zstd::encode_all(plain.as_bytes(), 1).unwrap()),
        ("key order, escapes, 1.0", format!("{reordered}\n{}\n", SECOND.replace("[1,", "[1.0,")).into()),
        ("array", format!("[{FIRST},{SECOND}]").into()),
        ("pretty array", pretty(&format!("[{FIRST},{SECOND}]")).into()),
        ("pretty objects", format!("{}\n{}\n", pretty(FIRST), pretty(SECOND)).into()),
    ];
    for (name, bytes) in variants {
        assert_eq!(read(&bytes), expected, "{name}");
    }
}

#[test]
fn a_bad_line_costs_only_itself_and_says_why() {
    let deep = format!("{{\"ts\": 1746086400, \"data\": {}{}}}", "[".repeat(5000), "]".repeat(5000));
    let long = format!("{{\"ts\": 1746086400, \"data\": \"{}\"}}", "x".repeat(17 << 20));
    let cases: [(&[u8], &str); 11] = [
        (b"{\"ts\": \"0001-01-01T00:00:00Z\"}", "since 1970"),
        (b"{\"ts\": \"2025-05-01\", \"data\": {\"content\": \"cut in a str", "ends before"),
        (b"{\"ts\": \"2025-05-01\", \"data\": {", "ends before"),
        (b"{'ts': 1}", "not valid JSON"),
        (b"restarting worker", "not a JSON object"),
        (b"[1, 2]", "not a JSON object"),
        (b"{\"ts\": \"2025-05-01\", \"data\": \"\xff\"}", "invalid UTF-8"),
        (b"{\"type\": \"note\"}", "no time"),
        (b"{\"ts\": \"07/08/2025 10:00\"}", "day and month are ambiguous"),
        (deep.as_bytes(), "limit is 128"),
        (long.as_bytes(), "limit of 16 MiB"),
    ];
    for (line, cause) in cases {
        let (ids, skipped) = read(&[FIRST.as_bytes(), line, SECOND.as_bytes(), b""].join(&b'\n'));
        assert_eq!(ids.len(), 2, "{cause}");
        assert!(matches!(&skipped[..], [(2, reason)] if reason.contains(cause)), "{cause}: {skipped:?}");
    }
}

#[test]
fn a_last_line_cut_anywhere_is_left_for_next_time() {
    for cut in 1..FIRST.len() {
        let (ids, skipped) = read(&[SECOND.as_bytes(), &FIRST.as_bytes()[..cut]].join(&b'\n'));
        assert_eq!((ids.len(), skipped), (1, vec![]), "cut at {cut}");
    }
}

#[test]
fn what_python_writes_is_read() {
    let (ids, skipped) =
        read(br#"{"ts": 1746086400, "a": NaN, "b": -Infinity, "c": "NaN \ud83d \ud83d\ude00 \\ud83d"}"#);
    let strict = r#"{"ts": 1746086400, "a": null, "b": null, "c": "NaN \ufffd 😀 \\ud83d"}"#;
    assert_eq!((ids, skipped), read(strict.as_bytes()));
}

#[test]
fn a_compressed_bomb_is_refused_by_name() {
    let bomb = zstd::encode_all(std::io::Read::take(std::io::repeat(b'x'), 300 << 20), 1).unwrap();
    assert!(read(&bomb).1.last().unwrap().1.contains("256 MiB"));
}

#[test]
fn times_in_any_spelling_are_one_instant() {
    let time = |key: &str, value| Episode::new(json!({ key: value })).unwrap().time();
    let expected = time("ts", json!("2025-05-01T23:30:00Z"));
    let spellings = [
        json!("2025-05-02T01:30:00+02:00"),
        json!("2025-05-01 23:30:00"),
        json!("2025-05-01T23:30"),
        json!("2025/05/01 23:30:00 UTC"),
        json!("2025-05-01 18:30:00 -0500"),
        json!("Thu, 01 May 2025 23:30:00 GMT"),
        json!(1_746_142_200),
        json!("1746142200"),
        json!(1_746_142_200_000_i64),
    ];
    for spelling in spellings {
        assert_eq!(time("TimeStamp", spelling.clone()), expected, "{spelling}");
    }
}

#[test]
fn only_the_agent_and_its_operator_are_not_external() {
    let origins = |kind: &str, data| {
        let episode = Episode::new(json!({"ts": "2025-05-01", "type": kind, "data": data})).unwrap();
        episode.fields().iter().map(|field| field.origin).collect::<Vec<_>>()
    };
    assert_eq!(
        origins("activity", json!({"content": "a", "their_comment": "b", "thinking": "c"})),
        [Origin::Own, Origin::External]
    );
    assert_eq!(
        origins("interaction", json!({"direction": "received", "content_summary": "a"})),
        [Origin::External]
    );
    assert_eq!(origins("dialogue", json!({"role": "peer", "content": "a"})), [Origin::External]);
    assert_eq!(origins("dialogue", json!({"role": "operator", "content": "a"})), [Origin::Operator]);
    assert_eq!(origins("note", json!("a")), [Origin::Own]);
    assert_eq!(origins("note", json!(null)), []);
}
