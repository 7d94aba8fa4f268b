//! Leaves single patterns and lines out of a proposal.

use std::collections::BTreeSet;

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
use crate::text::revision::changed_lines;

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
    let hint = "`stillhouse review` shows each pattern's id and each line's number";
    for name in names {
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
        if dropped.iter().any(|(of, _)| *of == at) {
            restore(edit, edit.base_document(store)?.as_deref(), |line| dropped.contains(&(at, line)));
        }
    }
    Ok(marks.into_iter().collect())
}

fn joined<'a>(
    lines: impl IntoIterator<Item = (&'a str, &'a LineOrigin)>,
) -> (Option<String>, Vec<LineOrigin>) {
    let (text, origins) =
        lines.into_iter().map(|(line, origin)| (format!("{line}\n"), origin.clone())).unzip();
    (Some(text), origins)
}

/// A dropped line that replaced another gives way to it again.
fn restore(edit: &mut Edit, base: Option<&Document>, is_dropped: impl Fn(usize) -> bool) {
    let old: Vec<_> = base.iter().flat_map(|base| base.text().lines().zip(&base.lines)).collect();
    let changed = changed_lines(base.map_or("", Document::text), edit.text());
    let restored = |number| {
        changed
            .iter()
            .find(|(line, _)| *line == number)
            .and_then(|(_, replaced)| old.get((*replaced)?).copied())
    };
    let lines = edit.text().lines().zip(&edit.lines).enumerate();
    (edit.text, edit.lines) = joined(
        lines.filter_map(|(number, line)| if is_dropped(number) { restored(number) } else { Some(line) }),
    );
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
