//! The folder of downloads that all homes share.

use std::io::{Read, Write};
use std::path::{Path, PathBuf};
use std::time::Duration;

use sha2::{Digest, Sha256};

use crate::disk;
use crate::engine::store::Lock;
use crate::error::{At, Error, Result};
use crate::event::Events;

const FETCH_WAIT: Duration = Duration::from_secs(30 * 60);

#[derive(Clone)]
pub(crate) struct Cache {
    pub folder: PathBuf,
    pub events: Events,
}

pub(crate) fn sha256(bytes: &[u8]) -> String {
    hex::encode(Sha256::digest(bytes))
}

impl Cache {
    pub fn locate(events: &Events) -> Self {
        let chosen = std::env::var_os("STILLHOUSE_CACHE").filter(|path| !path.is_empty()).map(PathBuf::from);
        let folder =
            chosen.unwrap_or_else(|| dirs::cache_dir().unwrap_or_else(std::env::temp_dir).join("stillhouse"));
        Self { folder, events: events.clone() }
    }

    /// The file's bytes, if it is there and has the digest.
    pub(super) fn read_intact(path: &Path, digest: Option<&str>) -> Result<Option<Vec<u8>>> {
        Ok(disk::read_optional(path)?.filter(|bytes| digest.is_none_or(|digest| sha256(bytes) == digest)))
    }

    /// The bytes at `path`, which `fetch` supplies if they are missing or wrong.
    ///
    /// Only one process fetches at a time, and a file appears under its name only when it is whole.
    pub(super) fn ensure(
        &self,
        path: &Path,
        digest: Option<&str>,
        fetch: impl FnOnce() -> Result<Vec<u8>>,
    ) -> Result<Vec<u8>> {
        if let Some(bytes) = Self::read_intact(path, digest)? {
            return Ok(bytes);
        }
        std::fs::create_dir_all(&self.folder)
            .at("create the cache folder", &self.folder)
            .map_err(|error| error.with_hint("set STILLHOUSE_CACHE to a folder that you can write to"))?;
        let _lock = Lock::acquire(&self.folder, FETCH_WAIT, &self.events)?;
        if let Some(bytes) = Self::read_intact(path, digest)? {
            return Ok(bytes);
        }
        let bytes = fetch()?;
        if let Some(expected) = digest.filter(|digest| sha256(&bytes) != *digest) {
            let name = disk::file_name(path);
            let found = sha256(&bytes);
            return Err(Error::model(format!("the download of {name} has SHA-256 {found}, not {expected}"))
                .with_hint("it was discarded; try again, or check what sits between you and the server"));
        }
        disk::replace(path, &bytes)?;
        Ok(bytes)
    }

    /// Reads a download to its end, reporting progress.
    pub(super) fn receive(
        &self,
        task: &str,
        mut body: impl Read,
        size: Option<u64>,
    ) -> std::io::Result<Vec<u8>> {
        let mut bytes = Vec::new();
        let mut chunk = vec![0; 256 << 10];
        loop {
            let read = body.read(&mut chunk)?;
            bytes.write_all(&chunk[..read])?;
            let done = bytes.len() as u64;
            self.events.progress(task, done, if read == 0 { done } else { size.unwrap_or(0).max(done + 1) });
            if read == 0 {
                return Ok(bytes);
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use std::sync::atomic::{AtomicU32, Ordering};

    use super::*;

    fn cache(folder: &tempfile::TempDir) -> (Cache, PathBuf) {
        (
            Cache { folder: folder.path().to_owned(), events: Events::default() },
            folder.path().join("deep/file"),
        )
    }

    #[test]
    fn a_wrong_download_is_discarded_and_a_spoiled_file_is_fetched_again() {
        let folder = tempfile::tempdir().unwrap();
        let (cache, path) = cache(&folder);
        let digest = sha256(b"right");
        assert!(cache.ensure(&path, Some(&digest), || Ok(b"wrong".to_vec())).is_err());
        assert!(!path.exists());
        disk::replace(&path, b"rig").unwrap();
        cache.ensure(&path, Some(&digest), || Ok(b"right".to_vec())).unwrap();
        assert_eq!(std::fs::read(&path).unwrap(), b"right");
    }

    #[test]
    fn of_several_who_need_a_file_one_fetches_it() {
        let folder = tempfile::tempdir().unwrap();
        let (cache, path) = cache(&folder);
        let fetches = AtomicU32::new(0);
        let fetch = || {
            fetches.fetch_add(1, Ordering::SeqCst);
            std::thread::sleep(Duration::from_millis(50));
            Ok(b"bytes".to_vec())
        };
        std::thread::scope(|scope| {
            for _ in 0..4 {
                scope.spawn(|| assert_eq!(cache.ensure(&path, None, fetch).unwrap(), b"bytes"));
            }
        });
        assert_eq!(fetches.into_inner(), 1);
    }
}
