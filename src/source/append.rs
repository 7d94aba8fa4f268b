//! Adds an episode to the end of today's log.

use std::io::{self, Read, Seek, SeekFrom, Write};
use std::path::Path;

use serde_json::{Value, json};

use super::episode::Episode;
use super::scan::MAX_OBJECT_BYTES;
use crate::engine::record::{Id, Item};
use crate::error::{At, Error, Result};
use crate::text::credentials;
use crate::time::Time;
use crate::{disk, home};

/// Gives the id that the episode will have. It needs no store, so an agent can record during a distill.
pub(crate) fn append(root: &Path, kind: &str, data: &Value) -> Result<Id> {
    let refuse = |cause: &str| Error::invalid(format!("the episode was not recorded: {cause}"));
    if !data.is_object() && !data.is_string() {
        return Err(
            refuse("its data is neither an object nor a string").with_hint(r#"give it as {"content": "…"}"#)
        );
    }
    let mut data = data.clone();
    credentials::mask_json(&mut data);
    let now = Time::now();
    let line = json!({"ts": now.format("%Y-%m-%dT%H:%M:%S%.6fZ"), "type": kind, "data": data}).to_string();
    if line.len() > MAX_OBJECT_BYTES {
        return Err(refuse("it is longer than the limit of 16 MiB").with_hint("record it in parts"));
    }
    let as_read = serde_json::from_str(&line).map_err(|cause| refuse(&cause.to_string()))?;
    let id = Item::seal(Episode::new(as_read).map_err(|cause| refuse(&cause))?, Vec::new())?.0.id();
    let path = root.join(home::LOGS).join(format!("{}.jsonl", now.day()));
    write_line(&path, &line).at("append to", &path)?;
    Ok(id)
}

fn write_line(path: &Path, line: &str) -> io::Result<()> {
    std::fs::create_dir_all(path.parent().unwrap_or(path))?;
    let mut file = disk::private_file().read(true).append(true).create(true).open(path)?;
    file.lock()?;
    let mut last = [b'\n'];
    if file.seek(SeekFrom::End(-1)).is_ok() {
        file.read_exact(&mut last)?;
    }
    // A writer that died in mid-line must not take this episode with it.
    file.write_all(format!("{}{line}\n", if last == [b'\n'] { "" } else { "\n" }).as_bytes())?;
    file.sync_data()
}
