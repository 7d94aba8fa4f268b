//! The files that a coding agent loads, such as AGENTS.md: the part that is ours, and the part that is the user's.

use std::collections::BTreeMap;
use std::ops::Range;
use std::path::Path;

use crate::error::Result;
use crate::text::text_file;

pub(crate) const BEGIN: &str = "<!-- stillhouse:begin";
pub(crate) const END: &str = "<!-- stillhouse:end -->";
pub(crate) const FILES: [&str; 4] = ["AGENTS.md", "CLAUDE.md", ".claude/CLAUDE.md", "GEMINI.md"];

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

/// Each line with its number, counted from 1.
pub(crate) type Numbered = Vec<(u64, String)>;

/// Each such file of the home at `root`, with its lines outside our block.
pub(crate) fn own_lines(root: &Path) -> Result<BTreeMap<String, Numbered>> {
    let mut files = BTreeMap::new();
    // A repository can bring a link to any file of the user's, and that must not be sent to a model.
    let is_markdown = |path: &Path| path.extension().is_some_and(|ending| ending.eq_ignore_ascii_case("md"));
    let paths = FILES.iter().filter_map(|name| root.join(name).canonicalize().ok());
    for path in paths.filter(|path| path.starts_with(root) && is_markdown(path) && path.is_file()) {
        let text = text_file::read(&path)?.unwrap_or_default();
        let mut lines: Numbered = (1..).zip(text.lines().map(str::to_owned)).collect();
        if let Ok(Some(block)) = find_block(&Vec::from_iter(text.lines())) {
            lines.drain(block);
        }
        files.insert(super::shown_path(root, &path), lines);
    }
    Ok(files)
}

/// The distinct texts of those.
pub(crate) fn hand_written(root: &Path) -> Result<Vec<String>> {
    let mut texts = Vec::new();
    for lines in own_lines(root)?.into_values() {
        let own = Vec::from_iter(lines.into_iter().map(|(_, line)| line)).join("\n");
        if !texts.contains(&own) {
            texts.push(own);
        }
    }
    Ok(texts)
}
