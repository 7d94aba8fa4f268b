//! Text files as editors save them.

use std::io::Read;
use std::path::Path;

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
    let Some(bytes) = disk::read_optional(path)? else { return Ok(None) };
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
    Ok(Some(normalize(&text)))
}

pub(crate) fn normalize(text: &str) -> String {
    let text = text.trim_start_matches('\u{feff}');
    if text.contains('\r') { text.replace("\r\n", "\n").replace('\r', "\n") } else { text.to_owned() }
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

/// At most `limit` characters, ending in an ellipsis where something was left out.
pub(crate) fn abridge(text: &str, limit: usize) -> String {
    match text.char_indices().nth(limit) {
        None => text.to_owned(),
        Some(_) => text.chars().take(limit.saturating_sub(1)).collect::<String>().trim_end().to_owned() + "…",
    }
}

/// "1 day", "1,200 days".
pub(crate) fn counted(count: impl TryInto<u64>, noun: &str) -> String {
    let count = count.try_into().unwrap_or(0);
    let digits = count.to_string();
    let groups: Vec<_> = digits.as_bytes().rchunks(3).rev().map(String::from_utf8_lossy).collect();
    format!("{} {noun}{}", groups.join(","), if count == 1 { "" } else { "s" })
}

/// The one of `all` that is called `name`.
pub(crate) fn one_of<T: Copy>(
    what: &str,
    name: &str,
    all: &[T],
    name_of: fn(T) -> &'static str,
) -> Result<T> {
    all.iter().copied().find(|one| name_of(*one) == name).ok_or_else(|| {
        let names: Vec<_> = all.iter().map(|one| name_of(*one)).collect();
        Error::invalid(format!("there is no {what} `{name}`; expected one of {}", names.join(", ")))
    })
}

/// The name that a unit variant has in JSON.
pub(crate) fn variant_name(value: &impl serde::Serialize) -> String {
    serde_json::json!(value).as_str().unwrap_or_default().to_owned()
}

/// "40 s", "3 h".
pub(crate) fn duration(seconds: i64) -> String {
    let units = [(86_400, "d"), (3600, "h"), (60, "min")];
    units
        .into_iter()
        .find(|(size, _)| seconds >= 2 * size)
        .map_or_else(|| format!("{} s", seconds.max(0)), |(size, unit)| format!("{} {unit}", seconds / size))
}
