//! The lines of a file's diff, once the operator's edits and ticks are taken into it.

use similar::TextDiff;

use crate::text::phrasing::ended;
use crate::text::revision;
use crate::{Change, DiffLine, FileChange};

pub(super) struct Line<'a> {
    pub change: Change,
    /// In the file as it is written. `None` for a line that goes, or is left out.
    pub number: Option<usize>,
    pub text: &'a str,
    /// The proposal's line whose evidence it has.
    pub source: Option<&'a DiffLine>,
    /// Where the proposal removes it: its number in the file as it is now.
    pub removed_at: Option<usize>,
    /// Whether the operator typed it.
    pub is_theirs: bool,
}

impl<'a> Line<'a> {
    fn proposed(line: &'a DiffLine) -> Self {
        Self {
            change: line.change,
            number: line.line,
            text: &line.text,
            source: Some(line),
            removed_at: None,
            is_theirs: false,
        }
    }

    pub fn is_left_out(&self) -> bool {
        self.change == Change::Added && self.number.is_none()
    }
}

/// The diff from the file as it is to `written`, or to the proposed text where there is none. A proposed line that
/// `is_ticked`, by its number, keeps its place without being written.
pub(super) fn of<'a>(
    file: &'a FileChange,
    written: Option<&'a str>,
    is_ticked: impl Fn(usize) -> bool,
) -> Vec<Line<'a>> {
    let is_removed = |line: &DiffLine| line.change == Change::Removed;
    let Some(written) = written else {
        let mut old_number = 0;
        let line = |line: &'a DiffLine| {
            old_number += usize::from(line.change != Change::Added);
            Line { removed_at: is_removed(line).then_some(old_number), ..Line::proposed(line) }
        };
        return file.lines.iter().map(line).collect();
    };
    let before = Vec::from_iter(file.lines.iter().filter(|line| line.change != Change::Added));
    let old = Vec::from_iter(before.iter().map(|line| line.text.as_str()));
    let proposed = Vec::from_iter(file.lines.iter().filter(|line| line.line.is_some()));
    let proposed_text = ended(proposed.iter().map(|line| line.text.as_str()));
    let places = revision::places(&proposed_text, written);
    let reworded = revision::changed_lines(&proposed_text, written);
    let mut ticked = (0..proposed.len()).filter(|at| is_ticked(at + 1)).peekable();
    let left_out = |at: usize| Line { number: None, ..Line::proposed(proposed[at]) };
    // Before which written line a proposed one belongs.
    let place_of = |at: usize| places[..at].iter().flatten().next_back().map_or(0, |above| above + 1);

    let new = Vec::from_iter(written.lines());
    let mut lines = Vec::new();
    for change in TextDiff::from_slices(&old, &new).iter_all_changes() {
        let at = change.new_index();
        let text = at.map_or_else(|| old[change.old_index().unwrap_or_default()], |at| new[at]);
        while let Some(next) = ticked.next_if(|next| at.is_some_and(|at| place_of(*next) <= at)) {
            lines.push(left_out(next));
        }
        let removed_at = change.old_index().filter(|at| is_removed(before[*at])).map(|at| at + 1);
        let change = Change::of(change.tag());
        let same = proposed.iter().position(|line| line.text == text);
        let replaced =
            reworded.iter().find(|(line, _)| Some(*line) == at).and_then(|(_, replaced)| *replaced);
        let source = same.or(replaced).filter(|source| change == Change::Added && !is_ticked(source + 1));
        lines.push(Line {
            change,
            number: at.map(|at| at + 1),
            text,
            source: source.map(|source| proposed[source]),
            removed_at,
            is_theirs: change == Change::Added && same.is_none(),
        });
    }
    lines.extend(ticked.map(left_out));
    lines
}
