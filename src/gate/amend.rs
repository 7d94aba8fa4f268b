//! What an operator may change in a proposal while approving it.

use std::collections::BTreeSet;

use similar::{DiffTag, TextDiff};

use super::decision::{Approval, Command, KNOWLEDGE};
use super::proposal::{Edit, Proposal};
use super::queue::{Queue, left_out_mark};
use crate::distill::Pattern;
use crate::engine::record::{Id, Prefix, Ref};
use crate::engine::store::Store;
use crate::error::{Error, Result};
use crate::home::documents::{Author, Document, LineOrigin};
use crate::home::knowledge_file::Row;
use crate::home::layers::{DO, Layer};
use crate::text::{credentials, markdown, phrasing};

/// The label of the line that names the one project for which a rule holds.
pub(crate) const PROJECT: &str = "**Project:** ";

/// The one project that the rule in the file with `text` holds for, if it names one.
pub(crate) fn project_of(text: &str) -> Option<&str> {
    text.lines().find_map(|line| line.strip_prefix(PROJECT)).map(str::trim)
}

/// Whether rules for these projects can never apply at once.
pub(crate) fn are_for_other_projects(a: Option<&str>, b: Option<&str>) -> bool {
    a.zip(b).is_some_and(|(a, b)| a != b)
}

/// The lines of `new` that are not in `old`, each with the line of `old` that it replaces, if just one.
pub(crate) fn changed_lines(old: &str, new: &str) -> Vec<(usize, Option<usize>)> {
    let old: Vec<_> = old.lines().collect();
    let new: Vec<_> = new.lines().collect();
    let mut changed = Vec::new();
    for (tag, before, after) in
        TextDiff::from_slices(&old, &new).ops().iter().map(similar::DiffOp::as_tag_tuple)
    {
        if tag != DiffTag::Equal {
            changed.extend(after.clone().map(|line| {
                (line, (before.len() == after.len()).then(|| before.start + line - after.start))
            }));
        }
    }
    changed
}

/// The proposal under `terms`, if they change it, and the marks of what they leave out.
pub(super) fn apply_terms(
    store: &Store,
    original: &Proposal,
    command: Command,
    terms: &Approval,
) -> Result<(Option<Proposal>, Vec<Id>)> {
    if !terms.changes_the_proposal() {
        return Ok((None, Vec::new()));
    }
    let mut proposal = original.clone();
    let left_out = leave_out(store, &mut proposal, &terms.except)?;
    for (path, text) in &terms.edits {
        let edit = proposal
            .edits
            .iter_mut()
            .find(|edit| edit.path == *path && edit.text.is_some() && Layer::of(path).is_some());
        rewrite(
            edit.ok_or_else(|| Error::invalid(format!("the proposal writes no layer file {path}")))?,
            text,
        )?;
    }
    if let Some(rule) = &terms.rule {
        word_rule(&mut proposal, rule)?;
    }
    let mut edits = Vec::new();
    for edit in proposal.edits {
        let base = edit.base_document(store)?.and_then(|base| base.text.clone());
        if command == Command::AmendConstitution {
            check_amendment(&edit.path, base.as_deref().unwrap_or_default(), edit.text())?;
        }
        let emptied =
            edit.text.as_deref().is_some_and(|text| markdown::blocks(text).is_empty()) && base.is_none();
        if edit.for_all_time || edit.text != base && !emptied {
            edits.push(edit);
        }
    }
    proposal.edits = edits;
    proposal.rows = proposal.rows.filter(|rows| !rows.changes.is_empty());
    if proposal.is_empty() {
        return Err(Error::invalid("that leaves nothing of the proposal")
            .with_hint("use `stillhouse reject` to turn it down"));
    }
    Ok((Some(proposal), left_out))
}

pub(crate) fn check_amendment(path: &str, old: &str, new: &str) -> Result<()> {
    markdown::check_same_structure(old, new).map_err(|fault| {
        Error::invalid(format!("the amendment of {path} is refused: {fault}")).with_hint(
            "an amendment only deepens clauses in place; to restructure the constitution, edit its file",
        )
    })
}

/// The file that `proposal` adds, if it is a new rule and nothing else.
pub(super) fn new_rule(proposal: &Proposal) -> Option<&Edit> {
    let [edit] = proposal.edits.as_slice() else { return None };
    Some(edit).filter(|edit| {
        Layer::of(&edit.path) == Some(Layer::Rules) && edit.lines.iter().any(LineOrigin::has_sources)
    })
}

/// Leaves the rule's heading, and under it `rule` with the evidence of all the lines that it replaces.
fn word_rule(proposal: &mut Proposal, rule: &str) -> Result<()> {
    let edit = new_rule(proposal).ok_or_else(|| {
        Error::invalid("the proposal is not for a rule, so it cannot take your wording of one")
            .with_hint("approve it without `--rule`; `stillhouse rules-distill` proposes rules")
    })?;
    let rule = typed_rule(rule)?;
    let mut origin = LineOrigin::bare(Author::Operator);
    edit.lines.iter().for_each(|line| origin.add_sources(line));
    let is_frame = |(_, origin): &(&str, &LineOrigin)| !origin.has_sources();
    let (heading, mut lines): (String, Vec<_>) = edit
        .text()
        .lines()
        .zip(&edit.lines)
        .take_while(is_frame)
        .map(|(line, origin)| (format!("{line}\n"), origin.clone()))
        .unzip();
    lines.push(origin);
    proposal.edits = vec![Edit { text: Some(format!("{heading}{DO}{rule}\n")), lines, ..edit.clone() }];
    Ok(())
}

/// A rule that the operator has typed, as it may stand on a line.
pub(crate) fn typed_rule(text: &str) -> Result<String> {
    let rule = phrasing::one_line(text);
    if !rule.contains(char::is_alphanumeric) {
        return Err(Error::invalid("the rule is empty").with_hint("type it as one sentence"));
    }
    refuse_credential(&rule, "your rule").map(|()| rule)
}

fn refuse_credential(line: &str, place: &str) -> Result<()> {
    if credentials::occur_in(line) {
        return Err(Error::invalid(format!(
            "{place} seems to hold a credential, which would stay in the ledger"
        ))
        .with_hint("nothing was written; name where it is kept, such as `$DB_PASSWORD`, and try again"));
    }
    Ok(())
}

/// A reworded line keeps the evidence of the line that it replaces.
fn rewrite(edit: &mut Edit, new: &str) -> Result<()> {
    // The operator was shown the text with masks, and a line that still has its mask is unchanged.
    let shown = credentials::mask(edit.text());
    let unmasked = |line: &str| {
        let ending = &line[line.trim_end_matches('\n').len()..];
        let same =
            shown.lines().zip(edit.text().lines()).find(|(shown, _)| *shown == line.trim_end_matches('\n'));
        same.map_or(line.to_owned(), |(_, whole)| [whole, ending].concat())
    };
    let new: String = phrasing::normalize(new).split_inclusive('\n').map(unmasked).collect();
    let replaced = changed_lines(edit.text(), &new);
    for (number, line) in new.lines().enumerate().filter(|(at, _)| replaced.iter().any(|(new, _)| new == at))
    {
        refuse_credential(line, &format!("{}:{}", edit.path, number + 1))?;
    }
    let fresh = |number| {
        let old =
            replaced.iter().find(|(line, _)| *line == number).and_then(|(_, old)| edit.lines.get((*old)?));
        LineOrigin {
            author: Author::Operator,
            decision: None,
            ..old.cloned().unwrap_or(LineOrigin::bare(Author::Operator))
        }
    };
    let known: Vec<_> = edit.text().lines().zip(&edit.lines).collect();
    let origin = |(number, line)| {
        known
            .iter()
            .find(|(old, _)| *old == line)
            .map_or_else(|| fresh(number), |(_, origin)| (*origin).clone())
    };
    edit.lines = new.lines().enumerate().map(origin).collect();
    edit.text = Some(new);
    Ok(())
}

fn leave_out(store: &Store, proposal: &mut Proposal, names: &[String]) -> Result<Vec<Id>> {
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
            drop_lines(edit, edit.base_document(store)?.as_deref(), |line| dropped.contains(&(at, line)));
        }
    }
    Ok(marks.into_iter().collect())
}

/// Names a line by its words, whatever label or marker it stands behind.
pub(crate) fn line_key(line: &str) -> Id {
    Id::derive("line", &[markdown::unlabelled(line).as_bytes()])
}

/// A dropped line that replaced another gives way to it again, and a section left empty goes too.
fn drop_lines(edit: &mut Edit, base: Option<&Document>, is_dropped: impl Fn(usize) -> bool) {
    let old: Vec<_> = base.iter().flat_map(|base| base.text().lines().zip(&base.lines)).collect();
    let changed = changed_lines(base.map_or("", Document::text), edit.text());
    let restored = |number| {
        changed
            .iter()
            .find(|(line, _)| *line == number)
            .and_then(|(_, replaced)| old.get((*replaced)?).copied())
    };
    let lines = edit.text().lines().zip(&edit.lines).enumerate();
    let kept: Vec<_> = lines
        .filter_map(|(number, line)| if is_dropped(number) { restored(number) } else { Some(line) })
        .collect();

    let mut tidy: Vec<(&str, &LineOrigin)> = Vec::new();
    for (at, (line, origin)) in kept.iter().enumerate() {
        let is_new = old.iter().all(|(known, _)| known != line);
        let next = kept[at + 1..].iter().map(|(line, _)| line).find(|line| !line.is_empty());
        let empty_section =
            is_new && line.starts_with("## ") && next.is_none_or(|next| next.starts_with("## "));
        let spare_blank = base.is_none()
            && line.is_empty()
            && (next.is_none() || tidy.last().is_some_and(|(last, _)| last.is_empty()));
        if !empty_section && !spare_blank {
            tidy.push((line, origin));
        }
    }
    let (text, lines): (String, Vec<_>) =
        tidy.into_iter().map(|(line, origin)| (format!("{line}\n"), origin.clone())).unzip();
    edit.text = Some(text);
    edit.lines = lines;
}
