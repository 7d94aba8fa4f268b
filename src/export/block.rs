//! The marked block in an AGENTS.md or a CLAUDE.md. Every byte outside it stays as it is.

use std::path::Path;

use super::change::{self, Change, Exported};
use super::inert::{self, Fences};
use super::{bullet, conflict};
use crate::disk;
use crate::engine::record::Item;
use crate::engine::store::Store;
use crate::error::{Error, Result};
use crate::home::Home;
use crate::home::documents::{self, Document};
use crate::home::instruction_files::{BEGIN, END, find_block};
use crate::home::layers::Layer;
use crate::home::provenance::files;
use crate::text::{credentials, markdown, phrasing};

/// Stands before the lines of each layer file, with the mark of its version.
const SOURCE: &str = "<!-- stillhouse:";
/// Codex stops reading here.
const AGENTS_BYTES: usize = 32 << 10;
/// Claude Code warns from here.
const CLAUDE_CHARS: usize = 40_000;

/// Parts the rules from a section that they would otherwise seem to belong to.
pub(crate) const RULES_HEADING: &str = "## Standing rules\n";

/// The lines of `document` that say anything, each with its number, and with no credential or marker in it.
fn plain_lines(document: &Document) -> Vec<(usize, String)> {
    let text = credentials::mask(document.text());
    let lines = text.lines().map(|line| line.replace(SOURCE, "<! -- stillhouse:")).enumerate();
    let mut lines: Vec<_> = lines.skip(markdown::front_matter_lines(document.text())).collect();
    while lines.pop_if(|(_, line)| line.trim().is_empty()).is_some() {}
    lines.into_iter().skip_while(|(_, line)| line.trim().is_empty()).collect()
}

/// The lines that stand for `document` in a block, and whether they are a single bullet.
fn laid_out(document: &Document) -> (Vec<(usize, String)>, bool) {
    let lines = plain_lines(document);
    if Layer::of(&document.path) == Some(Layer::Rules)
        && let Some((at, bullet)) = bullet::of(&lines)
    {
        return (vec![(at, inert::for_instructions(&bullet, false))], true);
    }
    let mut fences = Fences::default();
    let written = |(at, line): (usize, String)| {
        let is_fenced = fences.hold(&line);
        let is_heading = !is_fenced
            && line.starts_with('#')
            && line.trim_start_matches('#').starts_with(' ')
            && !line.starts_with("######");
        (at, format!("{}{}", if is_heading { "#" } else { "" }, inert::for_instructions(&line, is_fenced)))
    };
    (lines.into_iter().map(written).collect(), false)
}

/// The lines that stand for `document` in a block, each with its line in the document.
pub(crate) fn lines_of(document: &Document) -> Vec<(usize, String)> {
    laid_out(document).0
}

/// The id that a line of a block names, if it starts a file.
pub(crate) fn source_named(line: &str) -> Option<&str> {
    line.trim()
        .strip_prefix(SOURCE)?
        .strip_suffix(" -->")
        .filter(|id| id.bytes().all(|byte| byte.is_ascii_hexdigit()))
}

/// What stands between the markers. `is_in_section` says that the user's file has one open where the block begins.
fn body(files: &[Item<Document>], mut is_in_section: bool) -> String {
    let mut body = String::new();
    let mut is_in_list = false;
    for file in files.iter().filter(|file| markdown::says_something(file.text())) {
        let (lines, is_bullet) = laid_out(file);
        let goes_on = is_in_list && is_bullet;
        if !body.is_empty() && !goes_on {
            body.push('\n');
        }
        if is_bullet && is_in_section {
            body.push_str(RULES_HEADING);
        }
        body += &format!("{SOURCE}{} -->\n", change::mark(file));
        body.extend(lines.into_iter().map(|(_, line)| line + "\n"));
        (is_in_list, is_in_section) = (is_bullet, !is_bullet);
    }
    body
}

/// The body for a block that has the user's lines `above` it.
pub(super) fn body_under(files: &[Item<Document>], above: &[&str]) -> String {
    body(files, above.iter().any(|line| line.starts_with("##")))
}

pub(super) fn framed(body: &str) -> String {
    let digest = documents::digest(body).short();
    format!("{BEGIN} {digest} (written by `stillhouse export`; edit outside this block) -->\n{body}{END}\n")
}

/// What a person has changed in `block`, if its digest says that they have.
fn hand_edit(home: &Home, block: &[&str]) -> Result<Option<String>> {
    let now = phrasing::normalize(&block[1..block.len() - 1].concat());
    if block[0].contains(&documents::digest(&now).short()) {
        return Ok(None);
    }
    let named = change::documents(&home.store, now.lines().filter_map(source_named))?;
    let changed = change::differences(&body(&named, now.starts_with(RULES_HEADING)), &now);
    // Where people merge their blocks, each part may be as it was exported, and the whole not.
    let removed = (!files::exists(&home.root)).then(|| "a part of the block was removed".to_owned());
    Ok(if changed.is_empty() { removed } else { Some(changed) })
}

/// Whether `block` has parts, and `store` knows none of them.
fn is_of_another_home(store: &Store, block: &[&str]) -> Result<bool> {
    let parts = || block.iter().filter_map(|line| source_named(line));
    Ok(parts().next().is_some() && change::documents(store, parts())?.is_empty())
}

/// `None` where there is nothing to put in a block, and none of this home's to empty.
pub(super) fn plan(
    home: &Home,
    path: &Path,
    shown: &str,
    files: &[Item<Document>],
    report: &mut Exported,
) -> Result<Option<Change>> {
    let store = &home.store;
    let refuse = |cause: &str, hint: &str| {
        Error::invalid(format!("cannot export to {shown}, so nothing was exported: {cause}")).with_hint(hint)
    };
    let old = disk::read_optional(path)?.unwrap_or_default();
    if old.contains(&0) {
        return Err(refuse("it is UTF-16, or not text", "save it as UTF-8"));
    }
    let raw: Vec<&[u8]> = old.split_inclusive(|byte| *byte == b'\n').collect();
    let decoded: Vec<_> = raw.iter().map(|line| String::from_utf8_lossy(line)).collect();
    let lines: Vec<&str> = decoded.iter().map(AsRef::as_ref).collect();
    let merged = conflict::resolved(&lines).map_err(|line| {
        let cause = format!("the merge conflict from line {line} on takes in lines of your own");
        refuse(&cause, "resolve it, with either side's block, and export again")
    })?;
    let (raw, lines): (Vec<&[u8]>, Vec<&str>) = match &merged {
        Some(kept) => kept.iter().map(|at| (raw[*at], lines[*at])).unzip(),
        None => (raw, lines),
    };
    let found = find_block(&lines).map_err(|cause| {
        refuse(&cause, "restore the missing marker, or delete the block with its markers")
    })?;
    let above = &lines[..found.as_ref().map_or(lines.len(), |block| block.start)];
    let body = body_under(files, above);
    let is_foreign = found.clone().map_or(Ok(false), |block| is_of_another_home(store, &lines[block]))?;
    if body.is_empty() && (found.is_none() || is_foreign && !files::exists(&home.root)) {
        return Ok(None);
    }
    // In a project, such a block has come with a copy of the same layers. In the user's own file it has not.
    let hand_edit = if is_foreign && home.settings.knowledge.across_projects {
        Some("a block that another home exported".to_owned())
    } else {
        found.clone().filter(|_| merged.is_none()).map_or(Ok(None), |block| hand_edit(home, &lines[block]))?
    };
    let gap = match (&found, lines.last()) {
        (None, Some(last)) if !last.ends_with('\n') => "\n\n",
        (None, Some(last)) if !last.trim().is_empty() => "\n",
        (Some(block), _) if lines[block.start].starts_with('\u{feff}') => "\u{feff}",
        _ => "",
    };
    let block = format!("{gap}{}", framed(&body));
    let block = if lines.first().is_some_and(|first| first.ends_with("\r\n")) {
        block.replace('\n', "\r\n")
    } else {
        block
    };
    let place = found.unwrap_or(raw.len()..raw.len());
    let new = [&raw[..place.start].concat(), block.as_bytes(), &raw[place.end..].concat()].concat();
    describe(&String::from_utf8_lossy(&new), shown, files, report);
    Ok(Some(Change { path: path.to_owned(), text: Some(new), hand_edit }))
}

/// Notes where the rules stand in the new file, and whether it is too large.
fn describe(new: &str, shown: &str, files: &[Item<Document>], report: &mut Exported) {
    for rule in files.iter().filter(|file| Layer::of(&file.path) == Some(Layer::Rules)) {
        let mark = change::mark(rule);
        let Some(start) = new.lines().position(|line| source_named(line) == Some(&mark)) else {
            continue;
        };
        let cited =
            lines_of(rule).into_iter().zip(start + 2..).filter(|((at, _), _)| rule.lines[*at].has_sources());
        report.rules.extend(cited.map(|(_, line)| format!("{shown}:{line}")));
    }
    let (size, limit, effect) = if shown.to_ascii_uppercase().contains("CLAUDE.") {
        (
            new.chars().count(),
            CLAUDE_CHARS,
            "characters, and Claude Code warns of a file over the limit of 40,000",
        )
    } else {
        (new.len(), AGENTS_BYTES, "bytes, and Codex stops reading at the limit of 32 KiB")
    };
    if size > limit {
        report
            .warnings
            .push(format!("{shown} has {size} {effect}; shorten it, or `stillhouse retire` a layer file"));
    }
}
