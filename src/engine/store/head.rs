//! The `HEAD` file: the format, and how much has been acknowledged. It is kept outside sled, which can
//! lose the end of its log without saying so.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::segment::Tip;
use crate::disk;
use crate::engine::record::{Id, codec};
use crate::error::{Error, ErrorKind, Result};

/// The store format that this version reads and writes.
pub(crate) const FORMAT: u64 = 1;

#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub(super) struct Head {
    /// Names the folder that holds the log and the ledger.
    pub generation: u32,
    pub commits: u64,
    pub tip: Tip,
    pub ledger_bytes: u64,
}

#[derive(Serialize, Deserialize)]
struct File {
    format: u64,
    #[serde(flatten)]
    head: Head,
    check: Id,
}

impl Head {
    pub fn path(store: &Path) -> PathBuf {
        store.join("HEAD")
    }

    pub fn folder(&self, store: &Path) -> PathBuf {
        store.join(format!("gen-{}", self.generation))
    }

    fn check(&self) -> Result<Id> {
        Ok(Id::derive("head", &[&codec::encode(&(FORMAT, self))?]))
    }

    pub fn read(store: &Path) -> Result<Option<Self>> {
        let Some(bytes) = disk::read_optional(&Self::path(store))? else { return Ok(None) };
        let json: serde_json::Value = serde_json::from_slice(&bytes).unwrap_or_default();
        let format = json["format"].as_u64().unwrap_or(0);
        let newer = format!(
            "the store has format {format}, and this version of Stillhouse reads up to format {FORMAT}"
        );
        // A later format has a check of its own, so one that still fits ours has only had its number changed.
        match serde_json::from_value::<File>(json)
            .ok()
            .filter(|file| file.head.check().is_ok_and(|check| check == file.check))
        {
            Some(file) if format == FORMAT => Ok(Some(file.head)),
            Some(_) => Err(Error::damaged(format!("its HEAD file was altered to say that {newer}"))),
            None if format > FORMAT => Err(Error::new(ErrorKind::Unsupported, newer)
                .with_hint("upgrade Stillhouse; the store is untouched")),
            None => Err(Error::damaged("its HEAD file is not as it was written")),
        }
    }

    pub fn write(&self, store: &Path) -> Result<()> {
        let file = File { format: FORMAT, head: *self, check: self.check()? };
        disk::replace(&Self::path(store), format!("{:#}\n", serde_json::json!(file)).as_bytes())
    }
}
