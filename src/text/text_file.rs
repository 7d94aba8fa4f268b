//! Text files as editors save them.

use std::io::Read;
use std::path::Path;

use super::phrasing::normalize;
use crate::disk;
use crate::error::{At, Error, Result};

/// No settings, layer or knowledge file in real use comes near this.
const MAX_BYTES: u64 = 256 << 20;

/// The file's text with plain line feeds, whether it is UTF-8, UTF-16 with a mark, or Windows-1252.
pub(crate) fn read(path: &Path) -> Result<Option<String>> {
    if std::fs::metadata(path).is_ok_and(|file| file.len() > MAX_BYTES) {
        return Err(Error::invalid(format!("{} is larger than the limit of 256 MiB", path.display()))
            .with_hint("move it out of the home"));
    }
    disk::read_optional(path)?.map(|bytes| decode(bytes, path)).transpose()
}

/// As [`read`], for the `bytes` of the file at `path`.
pub(crate) fn decode(bytes: Vec<u8>, path: &Path) -> Result<String> {
    let text = match String::from_utf8(bytes) {
        Ok(text) => text,
        Err(other) => {
            let mut decoder = encoding_rs_io::DecodeReaderBytesBuilder::new();
            let mut text = String::new();
            let mut reader =
                decoder.encoding(Some(encoding_rs::WINDOWS_1252)).bom_override(true).build(other.as_bytes());
            reader.read_to_string(&mut text).at("decode", path)?;
            text
        }
    };
    Ok(if text.starts_with('\u{feff}') || text.contains('\r') { normalize(&text) } else { text })
}

/// Replaces the file, as UTF-8 with the line ends that it had.
pub(crate) fn write(path: &Path, text: &str) -> Result<()> {
    let had_crlf =
        disk::read_optional(path)?.is_some_and(|old| memchr::memmem::find(&old, b"\r\n").is_some());
    if had_crlf {
        disk::replace(path, text.replace('\n', "\r\n").as_bytes())
    } else {
        disk::replace(path, text.as_bytes())
    }
}
