//! One checked archive of a home: a tar file under zstd, whose last entry lists the hash of every other.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::path::{Component, Path, PathBuf};

use serde::Serialize;

use super::{own_files, verify};
use crate::error::{At, Error, ErrorKind, Result};
use crate::gate::access::Access;
use crate::{disk, home};

const MANIFEST: &str = "stillhouse-backup.json";
const MAX_MANIFEST_BYTES: u64 = 256 << 20;

/// What a backup or a restore moved.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Archived {
    /// The archive.
    pub archive: String,
    /// The home.
    pub home: String,
    /// How many files.
    pub files: u64,
}

/// Hashes what is read through it.
struct Hashing<R>(R, blake3::Hasher);

impl<R: Read> Read for Hashing<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let read = self.0.read(buffer)?;
        self.1.update(&buffer[..read]);
        Ok(read)
    }
}

fn append(
    tar: &mut tar::Builder<impl Write>,
    name: &str,
    size: u64,
    content: impl Read,
) -> io::Result<String> {
    let mut header = tar::Header::new_gnu();
    header.set_size(size);
    header.set_mode(0o600);
    // An agent may append to a log meanwhile; the archive has it as it stood.
    let mut content = Hashing(content.take(size), blake3::Hasher::new());
    tar.append_data(&mut header, name, &mut content)?;
    Ok(content.1.finalize().to_string())
}

/// Of the store, only the live generation goes in.
fn pack(root: &Path, own: BTreeSet<PathBuf>, generation: &Path, output: &File) -> Result<()> {
    let store = root.join(home::STORE);
    let mut open = Vec::from_iter(own);
    open.extend([store.join("HEAD"), store.join(".gitignore"), generation.to_owned()]);
    let mut encoder = zstd::Encoder::new(output, 3).at("compress", root)?;
    encoder.include_checksum(true).at("compress", root)?;
    let mut tar = tar::Builder::new(encoder);
    let mut hashes = BTreeMap::new();
    while let Some(path) = open.pop() {
        if path == generation.join(crate::engine::store::hints::FOLDER) {
            continue;
        }
        if path.is_dir() {
            open.extend(disk::list(&path)?);
        } else if path.is_file() {
            let name = home::shown_path(root, &path);
            let file = File::open(&path).at("read", &path)?;
            let hash = file
                .metadata()
                .and_then(|metadata| append(&mut tar, &name, metadata.len(), &file))
                .at("back up", &path)?;
            hashes.insert(name, hash);
        }
    }
    let manifest = serde_json::json!({"format": 1, "files": hashes}).to_string();
    let finish = || {
        append(&mut tar, MANIFEST, manifest.len() as u64, manifest.as_bytes())
            .and_then(|_| tar.into_inner()?.finish()?.sync_all())
    };
    finish().at("finish the backup of", root)
}

/// Checks the whole archive, and with `target` unpacks it there too. Gives the number of files.
fn unpack(archive: &Path, target: Option<&Path>) -> Result<u64> {
    let unsound = |cause: &dyn std::fmt::Display| {
        Error::new(ErrorKind::Damaged, format!("{} is not a sound backup: {cause}", archive.display()))
            .with_hint("nothing was restored; use another backup")
    };
    let mut tar = tar::Archive::new(
        zstd::Decoder::new(File::open(archive).at("read", archive)?).map_err(|cause| unsound(&cause))?,
    );
    let mut hashes = BTreeMap::new();
    let mut manifest = serde_json::Value::Null;
    for entry in tar.entries().map_err(|cause| unsound(&cause))? {
        let entry = entry.map_err(|cause| unsound(&cause))?;
        let name = String::from_utf8_lossy(&entry.path_bytes()).into_owned();
        let size = entry.size();
        let stays_inside = !name.is_empty()
            && Path::new(&name).components().all(|part| matches!(part, Component::Normal(_)));
        if !stays_inside || !entry.header().entry_type().is_file() {
            return Err(unsound(&format!("`{name}` is not a plain file inside the home")));
        }
        if name == MANIFEST {
            manifest =
                serde_json::from_reader(entry.take(MAX_MANIFEST_BYTES)).map_err(|cause| unsound(&cause))?;
            continue;
        }
        let mut content = Hashing(entry, blake3::Hasher::new());
        if let Some(path) = target.map(|target| target.join(&name)) {
            disk::create_private_folder(path.parent().unwrap_or(&path))?;
            let mut file =
                disk::private_file().write(true).create_new(true).open(&path).at("create", &path)?;
            io::copy(&mut content, &mut file).and_then(|_| file.sync_all()).at("write", &path)?;
        } else if size > fs4::total_space(archive).unwrap_or(u64::MAX) {
            return Err(unsound(&format!("`{name}` claims more bytes than the disk has")));
        } else {
            io::copy(&mut content, &mut io::sink()).map_err(|cause| unsound(&cause))?;
        }
        hashes.insert(name, content.1.finalize().to_string());
    }
    // The checksum of the whole stream is at its very end.
    io::copy(&mut tar.into_inner().take(1 << 20), &mut io::sink()).map_err(|cause| unsound(&cause))?;
    if manifest["format"] != 1 || manifest["files"] != serde_json::json!(hashes) {
        return Err(unsound(&"its files do not match its manifest"));
    }
    Ok(hashes.len() as u64)
}

/// Verifies the store, writes the archive, and reads it back.
pub(crate) fn backup(access: &Access, archive: &Path) -> Result<Archived> {
    if archive.metadata().is_ok_and(|old| old.len() > 0) && unpack(archive, None).is_err() {
        return Err(Error::invalid(format!("{} exists and is not a sound backup", archive.display()))
            .with_hint("choose another name, or remove it"));
    }
    let home = access.enter()?;
    verify::verify(&home.store, None)?;
    let own = own_files::list(&home)?;
    let (_lock, generation) = home.store.close();
    let folder =
        std::path::absolute(archive).at("find", archive)?.parent().map(Path::to_owned).unwrap_or_default();
    let folder = folder.canonicalize().at("find", &folder)?;
    let staging = tempfile::NamedTempFile::new_in(&folder).at("create a file in", &folder)?;
    pack(&access.root, own, &generation, staging.as_file())?;
    let files = unpack(staging.path(), None)?;
    staging.persist(archive).map_err(|failed| failed.error).at("write", archive)?;
    disk::sync(&folder)?;
    Ok(Archived { archive: archive.display().to_string(), home: access.root.display().to_string(), files })
}

pub(crate) fn restore(archive: &Path, folder: &Path) -> Result<Archived> {
    let is_archive = |path: &Path| path.canonicalize().ok() == archive.canonicalize().ok();
    if disk::list(folder)?.iter().any(|path| !is_archive(path)) {
        return Err(Error::invalid(format!("{} is not empty", folder.display()))
            .with_hint("name a new or empty folder with --home"));
    }
    let files = unpack(archive, None)?;
    fs::create_dir_all(folder).at("create", folder)?;
    let staging = tempfile::tempdir_in(folder).at("create a folder in", folder)?;
    unpack(archive, Some(staging.path()))?;
    for path in disk::list(staging.path())? {
        fs::rename(&path, folder.join(disk::file_name(&path))).at("move", &path)?;
    }
    disk::sync(folder)?;
    let access = Access::to(folder)?;
    verify::verify(&access.enter()?.store, None)?;
    Ok(Archived { archive: archive.display().to_string(), home: access.root.display().to_string(), files })
}
