//! Builds a file line by line, each with its origin.

use super::lessons::Lesson;
use super::title;
use super::writer::Line;
use crate::gate::amend::PROJECT;
use crate::gate::proposal::{Edit, Proposal};
use crate::home::documents::{Author, Document, FileVersions, LineOrigin};
use crate::home::layers::Layer;
use crate::text::phrasing::one_line;
use crate::time::Day;

pub(super) struct Sheet {
    pub lines: Vec<(String, LineOrigin)>,
    author: Author,
}

impl Sheet {
    pub fn new(author: Author, start: Option<&Document>) -> Self {
        let lines = start.iter().flat_map(|document| document.text().lines().zip(&document.lines));
        Self { lines: lines.map(|(text, origin)| (text.to_owned(), origin.clone())).collect(), author }
    }

    pub fn frame_line(&self, text: &str) -> (String, LineOrigin) {
        (text.to_owned(), LineOrigin::bare(self.author))
    }

    /// Adds titles, headings and blank lines.
    pub fn frame(&mut self, lines: &[&str]) {
        let lines: Vec<_> = lines.iter().map(|line| self.frame_line(line)).collect();
        self.lines.extend(lines);
    }

    /// Opens the file of a rule.
    pub fn head(&mut self, title: &str, project: Option<&String>) {
        self.frame(&[&format!("# {}", one_line(title))]);
        if let Some(name) = project {
            self.frame(&["", &format!("{PROJECT}{}", one_line(name))]);
        }
    }

    /// The sources of those of `lessons` that `lines` cite.
    pub fn origin<'a>(&self, lessons: &[Lesson], lines: impl IntoIterator<Item = &'a Line>) -> LineOrigin {
        let mut origin = LineOrigin::bare(self.author);
        for cited in lines.into_iter().flat_map(|line| &line.cites).filter_map(|at| lessons.get(*at)) {
            if cited.origin.author == Author::Worded {
                origin.author = Author::Worded;
            }
            origin.add_sources(&cited.origin);
        }
        origin
    }

    pub fn cited_line(&self, prefix: &str, lessons: &[Lesson], line: &Line) -> (String, LineOrigin) {
        (format!("{prefix}{}", one_line(&line.text)), self.origin(lessons, [line]))
    }

    pub fn into_edit(self, file_versions: &FileVersions, path: &str) -> Edit {
        let (text, lines): (String, Vec<_>) =
            self.lines.into_iter().map(|(text, origin)| (text + "\n", origin)).unzip();
        Edit::new(file_versions, path, Some(text), lines)
    }
}

/// What follows "Rule" or "Habit" in the title of a proposal.
pub(super) fn scope(project: Option<&String>) -> String {
    project.map_or(String::new(), |name| format!(" for {}", one_line(name)))
}

/// The name for a new file of `layer`, and its path.
pub(super) fn new_file(layer: Layer, title: &str, today: Day) -> (String, String) {
    let fallback = || {
        format!("{}-{}", layer.name().trim_end_matches('s'), crate::home::documents::digest(title).short())
    };
    let name = title::slug(title).unwrap_or_else(fallback);
    let path = format!("{}/{name}-{}.md", layer.name(), today.start().format("%Y%m%d"));
    (name, path)
}

/// Renumbers a new file whose name a file of the home or an earlier proposal already has.
pub(super) fn avoid_taken_paths<'a>(
    file_versions: &FileVersions,
    proposal: &mut Proposal,
    earlier: impl Iterator<Item = &'a Proposal> + Clone,
) {
    let exists = |path: &str| file_versions.latest(path).is_some_and(|version| version.digest.is_some());
    let taken = |path: &String| {
        exists(path) || earlier.clone().flat_map(|proposal| &proposal.edits).any(|edit| edit.path == *path)
    };
    for edit in proposal.edits.iter_mut().filter(|edit| edit.base.is_none() && taken(&edit.path)) {
        let (name, date) = edit.path.rsplit_once('-').unwrap_or((&edit.path, ""));
        let path =
            (2..).map(|copy| format!("{name}-{copy}-{date}")).find(|path| !taken(path)).unwrap_or_default();
        *edit = Edit::new(file_versions, &path, edit.text.take(), std::mem::take(&mut edit.lines));
    }
}

/// The edit that creates `path`. Where a file has that name, it has no base, and so gets another name.
pub(super) fn creation(file_versions: &FileVersions, sheet: Sheet, path: &str) -> Proposal {
    let exists = file_versions.latest(path).is_some_and(|version| version.digest.is_some());
    let edit = sheet.into_edit(file_versions, path);
    Proposal::of_edits(vec![Edit { base: edit.base.filter(|_| !exists), ..edit }])
}
