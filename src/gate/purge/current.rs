//! The home's files as they stand, and what a purge may do to each of their lines.

use std::collections::{BTreeSet, HashSet};

use crate::distill::Pattern;
use crate::engine::record::{Id, Item};
use crate::engine::store::Store;
use crate::error::Result;
use crate::gate::carry_over::is_reworded;
use crate::gate::proposal::Proposal;
use crate::home::Home;
use crate::home::documents::{Author, Document, FileVersions, LineOrigin};
use crate::home::knowledge_file::{self, Row};
use crate::home::knowledge_index;
use crate::home::known_lines::KnownLines;
use crate::home::layers::{self, Layer};

/// Where a line's or a row's words come from.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Standing {
    /// A person wrote them, and a purge never changes them.
    Personal,
    /// They rest on other episodes, or are another tool's. That a purged episode has the same words is no reason to
    /// take them out: it may only have repeated them.
    Independent,
    /// They may have been taken from a purged episode.
    Dependent,
}

pub(super) struct Line {
    pub text: String,
    pub origin: LineOrigin,
    pub standing: Standing,
}

/// A layer file, or a retired one.
pub(super) struct File {
    pub document: Item<Document>,
    pub lines: Vec<Line>,
    pub name: Standing,
}

pub(super) struct Current {
    pub files: Vec<File>,
    /// As they will be once the proposal's own changes are made.
    pub rows: Vec<(Row, String, Standing)>,
}

/// Tells which lines may have been taken from some episodes.
struct Descent<'a> {
    store: &'a Store,
    versions: HashSet<Id>,
}

impl Descent<'_> {
    /// A copy of a row, or a version that a repair has lost, may have rested on anything.
    fn reaches(&self, versions: &[Id]) -> Result<bool> {
        for version in versions {
            if self.versions.contains(version) || Pattern::key_of_version(self.store, *version)?.is_none() {
                return Ok(true);
            }
        }
        Ok(false)
    }

    fn file(&self, document: Item<Document>, known: &KnownLines) -> Result<File> {
        // An archived file has no origins of its own, and an earlier release lost those of a file that came back.
        let recognised = known.origins(&document.path, document.text());
        let own = |at: usize| document.lines.get(at).filter(|origin| origin.author.passes_gate()).cloned();
        let origins: Vec<LineOrigin> = recognised
            .into_iter()
            .enumerate()
            .map(|(at, origin)| own(at).or(origin).unwrap_or(LineOrigin::bare(Author::Hand)))
            .collect();
        let reached: Vec<bool> =
            origins.iter().map(|origin| self.reaches(&origin.patterns)).collect::<Result<_>>()?;
        // A title is worded after the lines under it, which may since have been replaced.
        let is_titled_after_others = origins.iter().any(LineOrigin::has_sources) && !reached.contains(&true);
        let title = if is_titled_after_others { Standing::Independent } else { Standing::Dependent };
        let line = |((text, origin), is_reached): ((&str, LineOrigin), bool)| {
            let standing = match origin.author {
                Author::Hand | Author::Imported | Author::Operator => Standing::Personal,
                _ if origin.is_frame() => title,
                _ if is_reached => Standing::Dependent,
                _ => Standing::Independent,
            };
            Line { text: text.to_owned(), origin, standing }
        };
        let lines: Vec<Line> = document.text().lines().zip(origins).zip(reached).map(line).collect();
        let has_our_name = lines.iter().any(|line| line.origin.is_frame())
            && [Some(Layer::Skills), Some(Layer::Rules)]
                .contains(&Layer::of(&document.path.replace(".archive/", "")));
        Ok(File { document, lines, name: if has_our_name { title } else { Standing::Personal } })
    }

    fn row(&self, row: Row) -> Result<(Row, String, Standing)> {
        let standing = match row.version {
            // With its pattern erased, nothing tells whether someone has reworded it.
            Some(version) if Pattern::find(self.store, version)?.is_none() => Standing::Dependent,
            Some(_) if is_reworded(self.store, &row)? => Standing::Personal,
            Some(version) if self.reaches(&[version])? => Standing::Dependent,
            _ => Standing::Independent,
        };
        let statement = knowledge_file::statement(&row.value()).to_owned();
        Ok((row, statement, standing))
    }
}

impl Current {
    /// `gone` are the episodes of this purge and of all earlier ones.
    pub fn read(home: &Home, proposal: &Proposal, gone: &BTreeSet<Id>) -> Result<Self> {
        let store = &home.store;
        let file_versions: FileVersions = store.slot()?;
        let known = KnownLines::load(store, &file_versions)?;
        let descent = Descent { store, versions: Pattern::versions_resting_on(store, gone.iter().copied())? };
        let mut files = Vec::new();
        for path in
            file_versions.paths.keys().filter(|path| Layer::of(path).is_some() || layers::is_archived(path))
        {
            if let Some(document) = file_versions.read(store, path)? {
                files.push(descent.file(document, &known)?);
            }
        }
        let mut knowledge = knowledge_index::read_file(home)?;
        knowledge.apply(proposal.changes());
        Ok(Self {
            files,
            rows: knowledge.rows.into_iter().map(|row| descent.row(row)).collect::<Result<_>>()?,
        })
    }
}
