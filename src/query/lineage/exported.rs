//! From a line of an export back to the line of the layer file that it was written from.

use crate::engine::record::Item;
use crate::error::{Error, Result};
use crate::export::{self, block, change, skills};
use crate::home::documents::Document;
use crate::home::{Home, instruction_files};
use crate::text::{credentials, markdown, phrasing, text_file};

/// A layer file's version, and one of its lines, counted from 0.
type Place = (Item<Document>, Option<usize>);

/// The layer files that `text` has exported parts of.
pub(crate) fn paths_in(home: &Home, text: &str) -> Result<Vec<String>> {
    let skill = skills::source_named(text);
    let named = text.lines().filter_map(block::source_named).chain(skill.as_deref());
    Ok(change::documents(&home.store, named)?.iter().map(|document| document.path.clone()).collect())
}

/// `None` where `path` is no export, or the line or any part of the file is the user's own. `line` is counted from 1.
pub(super) fn source_of(home: &Home, path: &str, line: Option<usize>) -> Result<Option<Place>> {
    let file = home.root.join(path);
    let Some(text) =
        (export::is_markdown(&file) && file.is_file()).then(|| text_file::read(&file)).transpose()?.flatten()
    else {
        return Ok(None);
    };
    let lines: Vec<&str> = text.lines().collect();
    let refuse = |cause: &str, hint: &str| {
        Error::not_found(format!("{path}{} {cause}", line.map_or(String::new(), |line| format!(":{line}"))))
            .with_hint(hint)
    };
    let at = line.map(|line| line.wrapping_sub(1));
    if at.is_some_and(|at| at >= lines.len()) {
        return Err(refuse(
            if line == Some(0) {
                "is no line; they are counted from 1"
            } else {
                "is past the end of the file"
            },
            &format!("it has {}", phrasing::counted(lines.len(), "line")),
        ));
    }
    let skill = skills::source_named(&text);
    let (id, start) = match (skill.clone(), instruction_files::find_block(&lines).ok().flatten()) {
        (Some(id), _) => (id, markdown::front_matter_lines(&text)),
        (None, None) => return Ok(None),
        (None, Some(range)) => {
            let has_own_part = || markdown::says_something(&instruction_files::without_block(&text));
            if at.map_or_else(has_own_part, |at| !range.contains(&at)) {
                return Ok(None);
            }
            let within =
                format!("name one of lines {} to {}, as {path}:LINE", range.start + 2, range.end - 1);
            let Some(at) = at else { return Err(refuse("holds several layer files", &within)) };
            let named = (range.start..=at)
                .rev()
                .find_map(|above| Some((block::source_named(lines[above])?.to_owned(), above + 1)));
            named
                .filter(|_| at + 1 < range.end)
                .ok_or_else(|| refuse("is not a line that `export` wrote", &within))?
        }
    };
    let document = change::document(&home.store, &id)?
        .ok_or_else(|| refuse("was exported from another home", "name that one with --home"))?;
    let is_frame = |line: &str| line.trim().is_empty() || line.trim() == block::RULES_HEADING.trim();
    let Some(at) = at.filter(|at| *at >= start && !is_frame(lines[*at])) else {
        return Ok(Some((document, None)));
    };
    let mut written = if skill.is_some() { skills::lines_of(&document) } else { block::lines_of(&document) };
    // An earlier release wrote each line as it stands in the layer, and a heading one level down.
    let masked = credentials::mask(document.text());
    let as_in_layer = masked.lines().enumerate();
    written.extend(as_in_layer.flat_map(|(at, line)| [(at, line.to_owned()), (at, format!("#{line}"))]));
    // By its words, so that lines added above it by hand do not lead astray.
    let same = written.iter().filter(|(_, words)| words.trim() == lines[at].trim());
    let expected = written.first().map_or(0, |(first, _)| *first) + at - start;
    let (line, _) = same.min_by_key(|(line, _)| line.abs_diff(expected)).ok_or_else(|| {
        refuse(
            "was edited by hand since it was exported",
            &format!("`stillhouse trace {}` traces the approved text", document.path),
        )
    })?;
    Ok(Some((document.clone(), Some(*line))))
}
