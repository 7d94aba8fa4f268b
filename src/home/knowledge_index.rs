//! Where each row of `knowledge.json` stands, so that a large file need not be read to do a small thing.

use std::fs::File;
use std::io::{Read, Seek, SeekFrom};
use std::ops::Range;
use std::path::PathBuf;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::knowledge_file::{FILE, KnowledgeFile, Row};
use super::{Home, documents, stamp};
use crate::engine::record::Id;
use crate::error::{At, Error, ErrorKind, Result};
use crate::text::text_file;

/// A smaller file is read each time.
const LARGE_BYTES: u64 = 1 << 20;
/// Longer than a tick of a file system's clock, so that any change after the wait changes the stamp.
const SETTLING: Duration = Duration::from_millis(20);
const SUMMARY_HINT: &str = "knowledge";
const PLACES_HINT: &str = "rows";

#[derive(Serialize, Deserialize)]
pub(crate) struct Summary {
    stamp: Id,
    pub digest: Id,
    pub rows: usize,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct Place {
    pub key: Id,
    /// `None` for another tool's row.
    pub version: Option<Id>,
    bytes: Range<usize>,
}

pub(crate) struct KnowledgeIndex {
    pub places: Vec<Place>,
    path: PathBuf,
    /// `None` where the file has not been read.
    text: Option<String>,
}

/// The file's stamp and size, if it is large.
fn large(home: &Home) -> Option<(Id, u64)> {
    let metadata = home.root.join(FILE).metadata().ok().filter(|file| file.len() >= LARGE_BYTES)?;
    Some((stamp::of(&metadata), metadata.len()))
}

/// What is known of the file without reading it.
pub(crate) fn summary(home: &Home) -> Option<Summary> {
    let (stamp, _) = large(home)?;
    home.store.hint::<Summary>(SUMMARY_HINT).filter(|summary| summary.stamp == stamp)
}

/// The file's stamp, and where its rows stand under that.
fn saved_places(home: &Home) -> Option<(Id, Vec<Place>)> {
    let stamp = summary(home)?.stamp;
    home.store.hint::<(Id, _)>(PLACES_HINT).filter(|(then, _)| *then == stamp)
}

/// The whole file. A large one that has not changed is only cut into its rows, and not parsed again.
pub(crate) fn read_file(home: &Home) -> Result<KnowledgeFile> {
    let saved = saved_places(home);
    let text = text_file::read(&home.root.join(FILE))?.unwrap_or_default();
    let cut =
        saved.filter(|(then, _)| large(home).is_some_and(|(now, _)| now == *then)).and_then(|(_, places)| {
            let row =
                |Place { key, version, bytes }| Some(Row { key, version, json: text.get(bytes)?.to_owned() });
            places.into_iter().map(row).collect()
        });
    cut.map_or_else(|| KnowledgeFile::parse(&text), |rows| Ok(KnowledgeFile::laid_out_like(&text, rows)))
}

impl KnowledgeIndex {
    pub fn read(home: &Home) -> Result<Self> {
        match saved_places(home) {
            Some((_, places)) => Ok(Self { places, path: home.root.join(FILE), text: None }),
            None => Self::build(home, None),
        }
    }

    /// Reads the file. Where it is the text that `written` was rendered as, its rows need not be parsed.
    pub fn build(home: &Home, written: Option<(&str, KnowledgeFile)>) -> Result<Self> {
        let path = home.root.join(FILE);
        let before = large(home).inspect(|_| std::thread::sleep(SETTLING));
        let text = text_file::read(&path)?.unwrap_or_default();
        let mut end = 0;
        let place = |row: Row| {
            // Only brackets, commas and white space stand between two rows.
            let gap = text[end..].find(|c: char| c != ',' && !c.is_whitespace()).unwrap_or(0);
            let start = if end == 0 {
                gap + 1 + text[gap + 1..].find(|c: char| !c.is_whitespace()).unwrap_or(0)
            } else {
                end + gap
            };
            end = start + row.json.len();
            Place { key: row.key, version: row.version, bytes: start..end }
        };
        let file = written
            .filter(|(same, _)| *same == text)
            .map_or_else(|| KnowledgeFile::parse(&text), |(_, file)| Ok(file))?;
        let places: Vec<Place> = file.rows.into_iter().map(place).collect();
        // A file in another encoding, or with other line ends, has its rows at other bytes.
        if let Some((stamp, _)) =
            before.filter(|(_, size)| *size == text.len() as u64 && large(home) == before)
        {
            home.store.leave_hint(PLACES_HINT, &(stamp, &places));
            home.store.leave_hint(
                SUMMARY_HINT,
                &Summary { stamp, digest: documents::digest(&text), rows: places.len() },
            );
        }
        Ok(Self { places, path, text: Some(text) })
    }

    pub fn row(&self, place: &Place) -> Result<Row> {
        let from_disk = || {
            let mut file = File::open(&self.path)?;
            let mut bytes = Vec::new();
            file.seek(SeekFrom::Start(place.bytes.start as u64))?;
            file.take(place.bytes.len() as u64).read_to_end(&mut bytes)?;
            Ok(Row::parse(&String::from_utf8_lossy(&bytes)))
        };
        let row = self.text.as_ref().map_or_else(
            || from_disk().at("read", &self.path),
            |text| Ok(Row::parse(&text[place.bytes.clone()])),
        )?;
        if row.key != place.key {
            return Err(Error::new(ErrorKind::Stale, format!("{FILE} changed while it was read"))
                .with_hint("run the command again"));
        }
        Ok(row)
    }
}
