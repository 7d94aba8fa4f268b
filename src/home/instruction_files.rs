//! The files that a coding agent loads, such as AGENTS.md: the part that is ours, and the part that is the user's.

use std::collections::BTreeMap;
use std::ops::Range;
use std::path::Path;

use super::agents::{AGENTS_FILE, CLAUDE_FILE, OVERRIDE_FILE};
use super::layers::Layer;
use crate::error::Result;
use crate::text::{phrasing, text_file};

pub(crate) const BEGIN: &str = "<!-- stillhouse:begin";
pub(crate) const END: &str = "<!-- stillhouse:end -->";
pub(crate) const FILES: [&str; 5] =
    [AGENTS_FILE, OVERRIDE_FILE, CLAUDE_FILE, ".claude/CLAUDE.md", "GEMINI.md"];

/// The lines of the block among `lines`, its markers included.
pub(crate) fn find_block(lines: &[&str]) -> std::result::Result<Option<Range<usize>>, String> {
    let places = |marker: &str| {
        Vec::from_iter(
            (0..lines.len()).filter(|at| lines[*at].trim_start_matches('\u{feff}').starts_with(marker)),
        )
    };
    match (places(BEGIN).as_slice(), places(END).as_slice()) {
        ([], []) => Ok(None),
        ([begin], [end]) if begin < end => Ok(Some(*begin..end + 1)),
        (begins, ends) => {
            let numbers: Vec<_> = begins.iter().chain(ends).map(|at| (at + 1).to_string()).collect();
            Err(format!("its markers, at line {}, are not one begin followed by one end", numbers.join(", ")))
        }
    }
}

/// `text` with the lines of our block left blank, so that the others keep their numbers.
pub(crate) fn without_block(text: &str) -> String {
    let mut lines: Vec<&str> = text.lines().collect();
    if let Ok(Some(block)) = find_block(&lines) {
        lines[block].fill("");
    }
    phrasing::ended(lines)
}

/// The whole text of each such file of the home at `root`, by the path that any link to it leads to.
pub(crate) fn read(root: &Path) -> Result<BTreeMap<String, String>> {
    // A repository can bring a link to any file of the user's, and that must not be sent to a model.
    let is_markdown = |path: &Path| path.extension().is_some_and(|ending| ending.eq_ignore_ascii_case("md"));
    FILES
        .iter()
        .filter_map(|name| root.join(name).canonicalize().ok())
        .filter(|path| path.starts_with(root) && is_markdown(path) && path.is_file())
        .map(|path| Ok((super::shown_path(root, &path), text_file::read(&path)?.unwrap_or_default())))
        .filter(|file| !matches!(file, Ok((path, _)) if Layer::of(path).is_some()))
        .collect()
}

/// The distinct texts of those, without our block.
pub(crate) fn hand_written(root: &Path) -> Result<Vec<String>> {
    let mut texts = Vec::new();
    for text in read(root)?.values() {
        let own = without_block(text).trim_end().to_owned();
        if !texts.contains(&own) {
            texts.push(own);
        }
    }
    Ok(texts)
}
