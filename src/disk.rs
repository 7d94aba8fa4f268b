//! File operations that survive a crash.

use std::fs::{self, File};
use std::io::{ErrorKind, Write};
use std::path::{Path, PathBuf};

use crate::error::{At, Result};

/// As many as Linux follows.
const MAX_LINKS: usize = 40;

/// Where a write to `path` lands: absolute, and with every link followed, also one that leads to nothing yet.
pub(crate) fn resolve(path: &Path) -> PathBuf {
    let mut path = std::path::absolute(path).unwrap_or_else(|_| path.to_owned());
    for _ in 0..MAX_LINKS {
        if let Ok(real) = path.canonicalize() {
            return real;
        }
        let existing = path.ancestors().find(|part| part.symlink_metadata().is_ok());
        let Some((existing, rest)) = existing.and_then(|part| Some((part, path.strip_prefix(part).ok()?)))
        else {
            break;
        };
        let joined = |start: PathBuf| if rest.as_os_str().is_empty() { start } else { start.join(rest) };
        match (existing.canonicalize(), fs::read_link(existing)) {
            (Ok(real), _) => return joined(real),
            (_, Ok(target)) => path = joined(existing.with_file_name(target)),
            _ => break,
        }
    }
    path
}

/// Replaces `path` so that a reader sees all of the old bytes or all of the new ones.
///
/// An existing file keeps its permissions, and a symbolic link keeps pointing at it. A new file is
/// private to the user. The caller must be the only writer, since the staging name is fixed; that
/// lets the next attempt clear what a killed one left behind.
pub(crate) fn replace(path: &Path, bytes: &[u8]) -> Result<()> {
    replace_with(private_file(), path, bytes)
}

/// As [`replace`], but a new file gets the permissions that any other of the user's would.
pub(crate) fn replace_shared(path: &Path, bytes: &[u8]) -> Result<()> {
    replace_with(File::options(), path, bytes)
}

fn replace_with(mut options: fs::OpenOptions, path: &Path, bytes: &[u8]) -> Result<()> {
    let path = &resolve(path);
    let folder = path.parent().unwrap_or(Path::new("."));
    fs::create_dir_all(folder).at("create", folder)?;
    let staging = staging_path(path);
    remove_file(&staging)?;
    let mut write = || {
        let mut file = options.write(true).create_new(true).open(&staging)?;
        if let Ok(old) = fs::metadata(path) {
            file.set_permissions(old.permissions())?;
        }
        file.write_all(bytes)?;
        file.sync_all()?;
        fs::rename(&staging, path)
    };
    write().inspect_err(|_| drop(fs::remove_file(&staging))).at("write", path)?;
    sync(folder)
}

/// Fails where `path` could not be replaced or removed now. It changes nothing.
pub(crate) fn check_writable(path: &Path) -> Result<()> {
    let path = &resolve(path);
    let probe = || {
        let folder = path.ancestors().skip(1).find(|folder| folder.symlink_metadata().is_ok());
        tempfile::tempfile_in(folder.unwrap_or(Path::new(".")))?;
        // A file that is only marked read-only can be replaced. A folder or a locked file cannot.
        match fs::metadata(path) {
            Ok(old) if old.is_dir() || !old.permissions().readonly() => {
                File::options().append(true).open(path).map(drop)
            }
            _ => Ok(()),
        }
    };
    probe().at("write", path)
}

fn staging_path(path: &Path) -> PathBuf {
    path.with_file_name(format!(".{}.partial", path.file_name().unwrap_or_default().to_string_lossy()))
}

/// Forces a file's contents, or a folder's list of names, to the disk.
pub(crate) fn sync(path: &Path) -> Result<()> {
    if cfg!(windows) && path.is_dir() {
        return Ok(());
    }
    File::options()
        .read(true)
        .write(cfg!(windows))
        .open(path)
        .and_then(|file| file.sync_all())
        .at("sync", path)
}

/// The file's bytes, or `None` where there is no such file.
pub(crate) fn read_optional(path: &Path) -> Result<Option<Vec<u8>>> {
    match fs::read(path) {
        Err(cause) if cause.kind() == ErrorKind::NotFound => Ok(None),
        other => other.map(Some).at("read", path),
    }
}

/// The paths in a folder, in name order; none where there is no such folder.
pub(crate) fn list(folder: &Path) -> Result<Vec<PathBuf>> {
    let entries = match fs::read_dir(folder) {
        Err(cause) if matches!(cause.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => {
            return Ok(Vec::new());
        }
        other => other.at("list", folder)?,
    };
    let mut paths: Vec<_> =
        entries.map(|entry| Ok(entry?.path())).collect::<std::io::Result<_>>().at("list", folder)?;
    paths.sort();
    Ok(paths)
}

pub(crate) fn file_name(path: &Path) -> String {
    path.file_name().unwrap_or_default().to_string_lossy().into_owned()
}

/// Options under which a created file is readable by its owner alone.
pub(crate) fn private_file() -> fs::OpenOptions {
    #[cfg_attr(not(unix), allow(unused_mut))]
    let mut options = File::options();
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
    options
}

pub(crate) fn create_private_folder(path: &Path) -> Result<()> {
    let mut builder = fs::DirBuilder::new();
    #[cfg(unix)]
    std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
    builder.recursive(true).create(path).at("create", path)
}

/// Copies every file under `from`, each private and writable. A missing folder counts as an empty one.
pub(crate) fn copy_folder(from: &Path, to: &Path) -> Result<()> {
    create_private_folder(to)?;
    list(from)?.iter().try_for_each(|path| {
        let target = to.join(file_name(path));
        if path.is_dir() {
            copy_folder(path, &target)
        } else {
            let copy = || {
                let mut copy = private_file().write(true).create(true).truncate(true).open(&target)?;
                std::io::copy(&mut File::open(path)?, &mut copy)?;
                copy.sync_all()
            };
            copy().at("copy", path)
        }
    })
}

/// A file that is already gone is no fault.
pub(crate) fn remove_file(path: &Path) -> Result<()> {
    match fs::remove_file(path) {
        Err(cause) if cause.kind() == ErrorKind::NotFound => Ok(()),
        other => other.at("remove", path),
    }
}

pub(crate) fn remove_folder(path: &Path) -> Result<()> {
    if path.exists() { fs::remove_dir_all(path).at("remove", path) } else { Ok(()) }
}

/// Where files have no owners, any two count as one user's.
pub(crate) fn have_one_owner(a: &Path, b: &Path) -> bool {
    #[cfg(unix)]
    let owner = |path: &Path| path.metadata().ok().map(|file| std::os::unix::fs::MetadataExt::uid(&file));
    #[cfg(not(unix))]
    let owner = |path: &Path| path.exists().then_some(());
    owner(a).is_some_and(|user| Some(user) == owner(b))
}

/// The user's own folder, with its links resolved.
pub(crate) fn user_folder() -> Option<PathBuf> {
    dirs::home_dir()?.canonicalize().ok()
}

/// `path` with the user's folder in the place of a `~` that it starts with. `None` where there is no such folder.
pub(crate) fn from_user(path: &Path) -> Option<PathBuf> {
    path.strip_prefix("~").map_or(Some(path.to_owned()), |rest| Some(dirs::home_dir()?.join(rest)))
}
