//! Leaves single patterns and lines out of a proposal.

use std::collections::BTreeSet;

use similar::{DiffOp, DiffTag};

use super::decision::KNOWLEDGE;
use super::proposal::{Edit, Proposal};
use super::queue::{Queue, left_out_mark, line_key};
use crate::distill::Pattern;
use crate::engine::record::{Id, Prefix, Ref};
use crate::engine::store::Store;
use crate::error::{Error, Result};
use crate::home::documents::{Document, LineOrigin};
use crate::home::knowledge_file::Row;
use crate::home::layers::Layer;
use crate::text::markdown;
use crate::text::revision::{self, changed_lines};
use crate::text::words::content_stems;

/// The path and the line, counted from 0, of `FILE:-LINE`: a line of the file as it is now, which is not to be removed.
pub(super) fn removal_named(name: &str) -> Option<(&str, usize)> {
    let (path, number) = name.rsplit_once(":-")?;
    Some((path, number.parse::<usize>().ok()?.checked_sub(1)?))
}

/// Takes the patterns and the lines that `names` name out of `proposal`, and gives their marks. It leaves the files untidy.
pub(super) fn apply(store: &Store, proposal: &mut Proposal, names: &[String]) -> Result<Vec<Id>> {
    let queue: Queue = store.slot()?;
    // Each changed line of a layer, as (edit, line), with the keys of its patterns.
    let mut lines = Vec::new();
    for (at, edit) in proposal.edits.iter().enumerate().filter(|(_, edit)| Layer::of(&edit.path).is_some()) {
        let base = edit.base_document(store)?;
        for (line, _) in changed_lines(base.as_deref().map_or("", Document::text), edit.text()) {
            let keys: Vec<Id> = queue.keys_of_lines(store, edit.lines.get(line))?;
            lines.push(((at, line), keys));
        }
    }

    let mut marks = BTreeSet::new();
    let mut dropped = BTreeSet::new();
    let mut dropped_rows = BTreeSet::new();
    let mut kept = BTreeSet::new();
    let hint = "`stillhouse review` shows each pattern's id and each line's number";
    for name in names {
        if let Some((path, line)) = removal_named(name) {
            let at = proposal.edits.iter().position(|edit| edit.path == path && edit.text.is_some());
            let missing = || Error::not_found(format!("the proposal does not change {path}")).with_hint(hint);
            kept.insert((at.filter(|_| Layer::of(path).is_some()).ok_or_else(missing)?, line));
            continue;
        }
        let chosen: Vec<_> = if let Some((path, number)) = name.rsplit_once(':') {
            let is_named = |((at, line), _): &&((usize, usize), _)| {
                let full = &proposal.edits[*at].path;
                (full == path || full.ends_with(&format!("/{path}")) || path.is_empty())
                    && number.parse() == Ok(line + 1)
            };
            vec![lines.iter().find(is_named).ok_or_else(|| {
                Error::not_found(format!("the proposal does not add or change {name}")).with_hint(hint)
            })?]
        } else {
            let keys = proposal
                .changes()
                .iter()
                .map(|change| change.key)
                .chain(lines.iter().flat_map(|(_, keys)| keys.iter().copied()));
            let key = Prefix::pick(name, "pattern of this proposal", keys, hint)?;
            dropped_rows.insert(key);
            lines.iter().filter(|(_, keys)| keys.contains(&key)).collect()
        };
        for ((at, line), keys) in chosen {
            let edit = &proposal.edits[*at];
            let scope = Layer::of(&edit.path).map_or("", Layer::name);
            marks.extend(
                keys.iter()
                    .copied()
                    .chain(edit.text().lines().nth(*line).map(line_key))
                    .map(|key| left_out_mark(scope, key)),
            );
            dropped.insert((*at, *line));
        }
    }
    if let Some(rows) = &mut proposal.rows {
        for change in rows.changes.extract_if(.., |change| dropped_rows.contains(&change.key)) {
            // Any of its wordings could found it again, should its first episode be forgotten.
            let version = change.after.as_deref().and_then(|row| Row::parse(row).version);
            let supports =
                version.map_or(Ok(Vec::new()), |version| Pattern::supports(store, Ref::assume(version)))?;
            let keys =
                supports.iter().map(|support| Pattern::key_of(&support.passage.text)).chain([change.key]);
            marks.extend(keys.map(|key| left_out_mark(KNOWLEDGE, key)));
        }
    }
    for (at, edit) in proposal.edits.iter_mut().enumerate() {
        let own = |lines: &BTreeSet<(usize, usize)>| {
            BTreeSet::from_iter(lines.iter().filter(|(of, _)| *of == at).map(|(_, line)| *line))
        };
        let (dropped, kept) = (own(&dropped), own(&kept));
        if !dropped.is_empty() || !kept.is_empty() {
            restore(edit, edit.base_document(store)?.as_deref(), &dropped, kept);
        }
    }
    Ok(marks.into_iter().collect())
}

pub(super) fn joined<'a>(
    lines: impl IntoIterator<Item = (&'a str, &'a LineOrigin)>,
) -> (Option<String>, Vec<LineOrigin>) {
    let (text, origins) =
        lines.into_iter().map(|(line, origin)| (format!("{line}\n"), origin.clone())).unzip();
    (Some(text), origins)
}

/// For each line of `old` that `new` lacks, the line that has taken its place. That is the added one with most of its words,
/// since a line that overrules another need not stand where that stood; or else the one that does stand there.
fn successors(old: &str, new: &str) -> Vec<(usize, usize)> {
    let stems =
        |text: &str| Vec::from_iter(text.lines().map(|line| content_stems(markdown::unlabelled(line))));
    let (old_stems, new_stems) = (stems(old), stems(new));
    let added = changed_lines(old, new);
    let successor = |gone: usize| {
        let shared = |line: usize| new_stems[line].intersection(&old_stems[gone]).count();
        let in_place = added.iter().find(|(_, replaced)| *replaced == Some(gone)).map(|(line, _)| *line);
        let alike =
            added.iter().map(|(line, _)| *line).filter(|line| 2 * shared(*line) > old_stems[gone].len());
        Some((gone, alike.max_by_key(|line| (shared(*line), Some(*line) == in_place)).or(in_place)?))
    };
    let gone = revision::places(old, new).into_iter().enumerate().filter(|(_, place)| place.is_none());
    gone.filter_map(|(gone, _)| successor(gone)).collect()
}

/// A skill's description ends with one of its lines. Where that is among the `dropped`, its first remaining advice stands in.
fn new_description(lines: &[(&str, &LineOrigin)], dropped: &[&str]) -> Option<(usize, String)> {
    let (at, description) = lines.iter().enumerate().find_map(|(at, (line, _))| {
        Some((at, serde_json::from_str::<String>(line.strip_prefix("description: ")?).ok()?))
    })?;
    let mut gone = dropped.iter().map(|line| markdown::unlabelled(line)).filter(|gone| !gone.is_empty());
    let subject = gone.find_map(|gone| description.strip_suffix(gone))?;
    let advice = lines.iter().skip_while(|(line, _)| *line != "## Solution");
    let (line, _) = advice.chain(lines).find(|(_, origin)| origin.has_sources())?;
    let description = serde_json::json!(format!("{subject}{}", markdown::unlabelled(line)));
    Some((at, format!("description: {description}")))
}

/// Takes the `dropped` lines out of `edit`. The lines of `base` that they replaced come back, and so do the `kept`.
fn restore(edit: &mut Edit, base: Option<&Document>, dropped: &BTreeSet<usize>, mut kept: BTreeSet<usize>) {
    let old_text = base.map_or("", Document::text);
    let old: Vec<_> = base.iter().flat_map(|base| base.text().lines().zip(&base.lines)).collect();
    let new = Vec::from_iter(edit.text().lines().zip(&edit.lines));
    kept.extend(
        successors(old_text, edit.text())
            .into_iter()
            .filter(|(_, new)| dropped.contains(new))
            .map(|(old, _)| old),
    );
    let mut lines = Vec::new();
    for (tag, before, after) in revision::operations(old_text, edit.text()).iter().map(DiffOp::as_tag_tuple) {
        // By turns, so that neighbouring clauses keep their order.
        for step in 0..before.len().max(after.len()) {
            let gone = before.clone().nth(step).filter(|at| tag != DiffTag::Equal && kept.contains(at));
            lines.extend(gone.and_then(|at| old.get(at).copied()));
            lines.extend(
                after
                    .clone()
                    .nth(step)
                    .filter(|at| !dropped.contains(at))
                    .and_then(|at| new.get(at).copied()),
            );
        }
    }
    let described =
        new_description(&lines, &Vec::from_iter(dropped.iter().filter_map(|at| Some(new.get(*at)?.0))));
    if let Some((at, description)) = &described {
        lines[*at].0 = description;
    }
    (edit.text, edit.lines) = joined(lines);
}

/// Takes away each new section that is left empty, and from a new file the blank lines that are left over.
pub(super) fn tidy(store: &Store, edit: &mut Edit) -> Result<()> {
    let base = edit.base_document(store)?;
    let lines = Vec::from_iter(edit.text().lines().zip(&edit.lines));
    let mut tidy: Vec<(&str, &LineOrigin)> = Vec::new();
    for (at, (line, origin)) in lines.iter().enumerate() {
        let is_new = base.iter().flat_map(|base| base.text().lines()).all(|known| known != *line);
        let next = lines[at + 1..].iter().map(|(line, _)| line).find(|line| !line.is_empty());
        let empty_section =
            is_new && line.starts_with("## ") && next.is_none_or(|next| next.starts_with("## "));
        let spare_blank = base.is_none()
            && line.is_empty()
            && (next.is_none() || tidy.last().is_some_and(|(last, _)| last.is_empty()));
        if !empty_section && !spare_blank {
            tidy.push((line, origin));
        }
    }
    (edit.text, edit.lines) = joined(tidy);
    Ok(())
}
