//! A plain copy of every irreplaceable record, with the log's head after each commit.
//!
//! The ledger's bytes are a function of the log, so each can be checked against the other.

use std::io::{Seek, SeekFrom, Write};
use std::path::Path;

use serde::{Deserialize, Serialize};

use super::segment::{Segment, Tip};
use crate::disk;
use crate::engine::record::codec::{self, Tree};
use crate::engine::record::{Id, Record};
use crate::error::{At, Error, Result};

pub(super) const FILE: &str = "ledger.jsonl";

#[derive(Serialize, Deserialize)]
struct Line {
    kind: String,
    id: Id,
    parents: Vec<Id>,
    tags: Vec<Id>,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    redacted: bool,
    #[serde(deserialize_with = "Option::deserialize")]
    body: Option<serde_json::Value>,
}

/// Adds the lines for `segment`; `tip` is where the log stands after it.
pub(super) fn render(segment: &Segment, tip: &Tip, into: &mut Vec<u8>) -> Result<()> {
    for record in segment.records.iter().filter(|record| record.irreplaceable) {
        let body = record.tree()?.map(|tree| tree.to_exact_json());
        let kind = record.kind.clone();
        let parents = record.parents.clone();
        let tags = record.tags.clone();
        write_line(&Line { kind, id: record.id, parents, tags, redacted: record.redacted, body }, into)?;
    }
    if segment.ends_commit { write_line(tip, into) } else { Ok(()) }
}

fn write_line(line: &impl Serialize, into: &mut Vec<u8>) -> Result<()> {
    serde_json::to_writer(&mut *into, line)
        .map_err(|cause| Error::invalid(format!("cannot encode a record: {cause}")))?;
    into.push(b'\n');
    Ok(())
}

/// Writes `lines` at `offset`, over anything that an interrupted commit left there.
pub(super) fn write_at(path: &Path, offset: u64, lines: &[u8]) -> Result<()> {
    let write = || {
        let mut file = disk::private_file().write(true).create(true).truncate(false).open(path)?;
        file.set_len(offset)?;
        file.seek(SeekFrom::Start(offset))?;
        file.write_all(lines)?;
        file.sync_all()
    };
    write().at("write", path)
}

/// The records of a damaged ledger that still match their hashes, and the last tip that it names.
pub(crate) fn salvage(ledger: &[u8]) -> (Vec<Record>, Option<Tip>) {
    let record = |Line { kind, id, parents, tags, redacted, body }| {
        let body = match body {
            Some(json) => Some(codec::pack(&Tree::from_exact_json(&json)?).ok()?),
            None => None,
        };
        Some(Record { id, kind, parents, tags, irreplaceable: true, redacted, body })
    };
    let lines = || ledger.split(|byte| *byte == b'\n');
    let records = lines().filter_map(|line| record(serde_json::from_slice(line).ok()?));
    // A purged record has no hash to check; `verify` holds it to its receipt.
    (
        records.filter(|record| record.check().is_ok()).collect(),
        lines().rev().find_map(|line| serde_json::from_slice(line).ok()),
    )
}
