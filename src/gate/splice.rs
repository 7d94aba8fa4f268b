//! A change to a few lines of a file of the user's own, such as AGENTS.md.
//!
//! Such a file is not versioned: the rest of it never enters the store, may change while the proposal waits, and keeps
//! every byte.

use std::collections::BTreeSet;
use std::ops::Range;
use std::path::Path;

use serde::{Deserialize, Serialize};

use crate::disk;
use crate::engine::record::Id;
use crate::error::{Error, ErrorKind, Result};
use crate::home::instruction_files;
use crate::text::text_file;
use crate::time::Time;

const BYTE_ORDER_MARK: &[u8] = "\u{feff}".as_bytes();

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Splice {
    pub path: String,
    /// Where it stood when it was proposed, counted from 0. Of several places that fit, the nearest is taken.
    pub line: usize,
    pub before: Vec<String>,
    pub after: Vec<String>,
    /// The line above, by which a place is found that has no lines of its own.
    pub follows: Option<String>,
}

/// A file as it was when its splices were approved.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Spliced {
    pub path: String,
    /// Of its bytes. A file that has others by now has been written already, or edited since.
    digest: Id,
    /// The latest episode that the store held.
    pub latest_episode: Option<Time>,
}

impl Splice {
    pub fn undone(&self) -> Self {
        Self { before: self.after.clone(), after: self.before.clone(), ..self.clone() }
    }

    fn place(&self, lines: &[&str]) -> Option<Range<usize>> {
        let fits = |start: &usize| {
            let above = start.checked_sub(1).map(|above| lines[above]);
            if self.before.is_empty() {
                above == self.follows.as_deref()
            } else {
                lines[*start..].iter().take(self.before.len()).eq(&self.before)
            }
        };
        let start = (0..=lines.len()).filter(fits).min_by_key(|start| start.abs_diff(self.line))?;
        Some(start..start + self.before.len())
    }
}

pub(crate) fn paths(splices: &[Splice]) -> BTreeSet<&str> {
    splices.iter().map(|splice| splice.path.as_str()).collect()
}

fn digest(bytes: &[u8]) -> Id {
    Id::derive("bytes", &[bytes])
}

/// The bytes of the file at `path` with those of `splices` that are for it.
pub(crate) fn outcome(root: &Path, path: &str, splices: &[Splice]) -> Result<Vec<u8>> {
    let stale =
        |what: &str| Error::new(ErrorKind::Stale, format!("{path} {what} since the proposal was made"));
    let file = root.join(path);
    let bytes = disk::read_optional(&file)?.ok_or_else(|| stale("has been deleted"))?;
    let own = instruction_files::without_block(&text_file::read(&file)?.unwrap_or_default());
    let lines: Vec<&str> = own.lines().collect();
    let (mark, body) =
        bytes.split_at(if bytes.starts_with(BYTE_ORDER_MARK) { BYTE_ORDER_MARK.len() } else { 0 });
    let mut raw: Vec<Vec<u8>> = body.split_inclusive(|byte| *byte == b'\n').map(<[u8]>::to_vec).collect();

    let splices = splices.iter().filter(|splice| splice.path == path);
    let fits_encoding = str::from_utf8(body).is_ok()
        || splices.clone().flat_map(|splice| &splice.after).all(|line| line.is_ascii());
    if !fits_encoding || body.contains(&0) || raw.len() != lines.len() {
        return Err(Error::invalid(format!(
            "{path} is not UTF-8 with ordinary line ends, so the change cannot be written into it"
        ))
        .with_hint("save it as UTF-8, or edit it by hand"));
    }
    let placed: Option<Vec<_>> = splices.map(|splice| Some((splice.place(&lines)?, splice))).collect();
    let mut placed = placed.ok_or_else(|| stale("has changed at that place"))?;
    placed.sort_by_key(|(place, _)| place.start);
    if placed.windows(2).any(|pair| pair[0].0.end > pair[1].0.start) {
        return Err(stale("has changed at that place"));
    }
    for (place, splice) in placed.into_iter().rev() {
        let neighbour = raw.iter().take(place.start + 1).rfind(|line| line.ends_with(b"\n"));
        let ending = if neighbour.is_some_and(|line| line.ends_with(b"\r\n")) { "\r\n" } else { "\n" };
        let mut new: Vec<String> = splice.after.iter().map(|line| format!("{line}{ending}")).collect();
        // A file that ends without a line end still does.
        if place.end == raw.len() && raw.last().is_some_and(|last| !last.ends_with(b"\n")) {
            new.last_mut().into_iter().for_each(|last| last.truncate(last.len() - ending.len()));
            raw.last_mut().into_iter().for_each(|last| last.extend(ending.as_bytes()));
        }
        raw.splice(place, new.into_iter().map(String::into_bytes));
    }
    Ok([mark, &raw.concat()].concat())
}

/// The files of `splices` as they are now. It fails where one cannot be written.
pub(super) fn files_now(
    root: &Path,
    splices: &[Splice],
    latest_episode: Option<Time>,
) -> Result<Vec<Spliced>> {
    let now = |path: &str| {
        disk::check_writable(&root.join(path))?;
        let digest = digest(&disk::read_optional(&root.join(path))?.unwrap_or_default());
        Ok(Spliced { path: path.to_owned(), digest, latest_episode })
    };
    paths(splices).into_iter().map(now).collect()
}

/// Writes approved `splices` into `files`. It is safe to repeat.
pub(super) fn write(root: &Path, files: &[Spliced], splices: &[Splice]) -> Result<()> {
    for Spliced { path, digest: then, .. } in files {
        if disk::read_optional(&root.join(path))?.is_some_and(|bytes| digest(&bytes) == *then) {
            disk::replace_shared(&root.join(path), &outcome(root, path, splices)?)?;
        }
    }
    Ok(())
}
