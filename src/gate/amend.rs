//! What an operator may change in a proposal while approving it.

use super::decision::{Approval, Command};
use super::leave_out;
use super::proposal::{Edit, Proposal};
use crate::engine::record::Id;
use crate::engine::store::Store;
use crate::error::{Error, Result};
use crate::home::documents::{Author, LineOrigin};
use crate::home::layers::{DO, Layer};
use crate::text::revision::{self, changed_lines};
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

/// `original` as `terms` would have it, and the marks of what they leave out. Whether that may be written is not checked.
pub(super) fn revise(store: &Store, original: &Proposal, terms: &Approval) -> Result<(Proposal, Vec<Id>)> {
    let mut proposal = original.clone();
    let marks = leave_out::apply(store, &mut proposal, &terms.except)?;
    let is_thinned = |(edit, whole): (&Edit, &Edit)| edit.text != whole.text;
    let thinned = Vec::from_iter(proposal.edits.iter().zip(&original.edits).map(is_thinned));
    for (path, typed) in &terms.edits {
        let is_it = |edit: &Edit| edit.path == *path && edit.text.is_some() && Layer::of(path).is_some();
        let at = original.edits.iter().position(is_it);
        let at = at.ok_or_else(|| Error::invalid(format!("the proposal writes no layer file {path}")))?;
        let mut typed = phrasing::normalize(typed);
        // The operator has typed into the whole text, which still has the lines that are left out.
        if thinned[at] {
            typed = revision::carry(original.edits[at].text(), proposal.edits[at].text(), &typed);
        }
        rewrite(&mut proposal.edits[at], &typed)?;
    }
    for (edit, _) in proposal.edits.iter_mut().zip(thinned).filter(|(_, is_thinned)| *is_thinned) {
        leave_out::tidy(store, edit)?;
    }
    if let Some(rule) = &terms.rule {
        if new_rule(original).is_some() && new_rule(&proposal).is_none() {
            return Err(Error::invalid(
                "your rule has no evidence left, since its line or its pattern is left out or deleted",
            )
            .with_hint("take that in again, or empty the rule"));
        }
        word_rule(&mut proposal, rule)?;
    }
    Ok((proposal, marks))
}

/// A revised `proposal` without what no longer changes anything. It fails where that may not be written.
pub(super) fn settle(store: &Store, mut proposal: Proposal, command: Command) -> Result<Proposal> {
    let mut edits = Vec::new();
    for edit in proposal.edits {
        let base = edit.base_document(store)?.and_then(|base| base.text.clone());
        if command == Command::AmendConstitution {
            check_amendment(&edit.path, base.as_deref().unwrap_or_default(), edit.text())?;
        }
        if edit.for_all_time || edit.text != base && !(is_emptied(&edit) && base.is_none()) {
            edits.push(edit);
        }
    }
    proposal.edits = edits;
    proposal.rows = proposal.rows.filter(|rows| !rows.changes.is_empty());
    if proposal.is_empty() {
        return Err(
            Error::invalid("that leaves nothing of the proposal").with_hint("reject it to turn it down")
        );
    }
    Ok(proposal)
}

/// Whether `edit` writes a file that has headings at most.
pub(super) fn is_emptied(edit: &Edit) -> bool {
    edit.text.as_deref().is_some_and(|text| markdown::blocks(text).is_empty())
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
    let (revised, marks) = revise(store, original, terms)?;
    Ok((Some(settle(store, revised, command)?), marks))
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
/// Lines that the operator has added follow it.
fn word_rule(proposal: &mut Proposal, rule: &str) -> Result<()> {
    let edit = new_rule(proposal).ok_or_else(|| {
        Error::invalid("the proposal is not for a rule, so it cannot take your wording of one")
            .with_hint("approve it without `--rule`; `stillhouse rules-distill` proposes rules")
    })?;
    let rule = typed_rule(rule)?;
    let mut origin = LineOrigin::bare(Author::Operator);
    edit.lines.iter().for_each(|line| origin.add_sources(line));
    let all = Vec::from_iter(edit.text().lines().zip(&edit.lines));
    let (heading, rest) = all.split_at(all.iter().take_while(|(_, origin)| !origin.has_sources()).count());
    let own = rest.iter().filter(|(line, origin)| {
        !line.is_empty() && origin.author == Author::Operator && !origin.has_sources()
    });
    let order = format!("{DO}{rule}");
    let (text, lines) =
        leave_out::joined(heading.iter().copied().chain([(order.as_str(), &origin)]).chain(own.copied()));
    proposal.edits = vec![Edit { text, lines, ..edit.clone() }];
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
    let new: String = new.split_inclusive('\n').map(unmasked).collect();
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
