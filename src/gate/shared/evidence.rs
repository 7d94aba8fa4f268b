//! The episodes behind a line, as the folder has them. Each person adds files of their own, so none conflict.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::disk;
use crate::engine::record::Id;
use crate::error::Result;
use crate::home::provenance::files::{EVIDENCE, Files};
use crate::source::Origin;
use crate::source::citation::{Link, Source};
use crate::source::locate::SourceState;

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct Evidence {
    /// The hash of the line, so that it is found in whatever file and version the line stands.
    pub line: Id,
    pub episodes: Vec<Cited>,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct Cited {
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub quote: Option<String>,
    origin: Origin,
    says: bool,
    pub link: Link,
    score: f64,
    ts: String,
    path: String,
    line: u64,
    pub id: Id,
}

impl Cited {
    /// Without the text around the quotation, and without the folders of a transcript outside the home.
    pub fn of(source: &Source, with_quote: bool) -> Self {
        let path = std::path::Path::new(&source.path);
        Self {
            quote: with_quote.then(|| source.quote.clone()),
            origin: source.origin,
            says: source.says,
            link: source.link,
            score: source.score,
            ts: source.ts.clone(),
            path: if path.is_absolute() { disk::file_name(path) } else { source.path.clone() },
            line: source.line,
            id: source.id,
        }
    }

    pub fn without_quote(self) -> Self {
        Self { quote: None, ..self }
    }

    pub fn to_source(&self, step: usize) -> Source {
        let Self { quote, origin, says, link, score, ts, path, line, id } = self.clone();
        Source {
            id,
            ts,
            path,
            line,
            source: SourceState::Shared,
            forgotten: false,
            quote: crate::text::credentials::mask(&quote.unwrap_or_default()).into_owned(),
            says,
            origin,
            link,
            score,
            context: None,
            prompted_by: None,
            step,
        }
    }
}

/// Those files that can be read, with their paths.
pub(crate) fn read(files: &Files) -> impl Iterator<Item = (&str, Evidence)> {
    files.under(EVIDENCE).filter_map(|(path, text)| Some((path, serde_json::from_str(text).ok()?)))
}

/// For each line, each of its episodes once, and with a quotation if any file has one.
pub(crate) fn by_line(files: &Files) -> BTreeMap<Id, Vec<Cited>> {
    let mut lines = BTreeMap::<Id, Vec<Cited>>::new();
    read(files).for_each(|(_, evidence)| lines.entry(evidence.line).or_default().extend(evidence.episodes));
    for episodes in lines.values_mut() {
        episodes.sort_by(|a, b| (&a.ts, a.id, a.quote.is_none()).cmp(&(&b.ts, b.id, b.quote.is_none())));
        episodes.dedup_by_key(|cited| cited.id);
    }
    lines
}

/// Puts what `revise` makes of each episode in its place. A file that changes gets the name of its new hash.
pub(crate) fn revise(
    files: &mut Files,
    mut revise: impl FnMut(Cited) -> Result<Option<Cited>>,
) -> Result<()> {
    for (path, old) in Vec::from_iter(read(files).map(|(path, old)| (path.to_owned(), old))) {
        let episodes = old.episodes.iter().filter_map(|cited| revise(cited.clone()).transpose());
        let new = Evidence { line: old.line, episodes: episodes.collect::<Result<_>>()? };
        if new != old {
            files.0.remove(&path);
            if !new.episodes.is_empty() {
                files.add_by_hash(EVIDENCE, &new);
            }
        }
    }
    Ok(())
}
