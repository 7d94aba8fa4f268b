//! Files that only save time. Each holds something that the records add up to, and any can be lost or damaged
//! at no cost but that of adding it up again. They lie in the generation's folder, so a purge takes them too.

use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};

use serde::Serialize;
use serde::de::DeserializeOwned;

use super::open::Store;
use crate::disk;
use crate::engine::record::{Id, codec};

pub(crate) const FOLDER: &str = "hints";
/// Of the hints whose names are the same up to a hyphen, this many are kept.
const KEPT_OF_A_KIND: usize = 3;

/// Another version may lay a hint out otherwise, so it does not accept this one's.
fn checksum(name: &str, bytes: &[u8]) -> Id {
    Id::derive("hint", &[env!("CARGO_PKG_VERSION").as_bytes(), name.as_bytes(), bytes])
}

fn write(folder: &Path, name: &str, bytes: &[u8]) -> std::io::Result<()> {
    fs::create_dir_all(folder)?;
    let mut files = disk::list(folder).unwrap_or_default();
    files.retain(|path| disk::file_name(path).split('-').next() == name.split('-').next());
    files.sort_by_key(|path| path.metadata().and_then(|file| file.modified()).ok());
    files.iter().rev().skip(KEPT_OF_A_KIND - 1).try_for_each(fs::remove_file)?;
    let mut file = disk::private_file().write(true).create(true).truncate(true).open(folder.join(name))?;
    file.write_all(bytes)?;
    file.write_all(checksum(name, bytes).as_bytes())
}

impl Store {
    fn hint_folder(&self) -> PathBuf {
        self.state().log.folder().join(FOLDER)
    }

    pub fn hint<T: DeserializeOwned>(&self, name: &str) -> Option<T> {
        codec::unpack(&self.hint_bytes(name)?).ok()
    }

    pub fn hint_bytes(&self, name: &str) -> Option<Vec<u8>> {
        let mut bytes = fs::read(self.hint_folder().join(name)).ok()?;
        let sum = bytes.split_off(bytes.len().checked_sub(size_of::<Id>())?);
        (sum == checksum(name, &bytes).as_bytes()).then_some(bytes)
    }

    pub fn has_hint(&self, name: &str) -> bool {
        self.hint_folder().join(name).exists()
    }

    pub fn leave_hint(&self, name: &str, value: &impl Serialize) {
        codec::pack(value).iter().for_each(|bytes| self.leave_hint_bytes(name, bytes));
    }

    /// A failure is not reported, since nothing depends on it.
    pub fn leave_hint_bytes(&self, name: &str, bytes: &[u8]) {
        let folder = self.hint_folder();
        if !self.is_rehearsal() && write(&folder, name, bytes).is_err() {
            let _ = fs::remove_file(folder.join(name));
        }
    }
}
