//! Tells that a file has changed without reading it.

use std::fs;

use crate::engine::record::Id;

/// Changes whenever the file does.
pub(crate) fn of(file: &fs::Metadata) -> Id {
    // The modification time can be set back; the time of the last change of status cannot.
    #[cfg(unix)]
    let changed =
        (std::os::unix::fs::MetadataExt::ctime(file), std::os::unix::fs::MetadataExt::ctime_nsec(file));
    #[cfg(not(unix))]
    let changed = ();
    Id::derive("stamp", &[format!("{:?}", (file.len(), file.modified().ok(), changed)).as_bytes()])
}
