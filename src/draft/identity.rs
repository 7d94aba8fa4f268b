//! `distill-identity`: the strongest things that the agent says of itself.

use std::collections::BTreeSet;

use super::layout::Sheet;
use super::lessons::{self, Lesson};
use super::plan::{Candidate, Drafting, Planned, Written};
use super::writer::{Brief, Line, Task};
use super::{group, role};
use crate::distill::Class;
use crate::engine::record::Id;
use crate::error::Result;
use crate::gate::proposal::Proposal;
use crate::home::documents::{Author, Document, LineOrigin};
use crate::home::layers::{IDENTITY, Layer};
use crate::model::Similarity;

pub(super) const MAX_LINES: usize = 5;
pub(super) const NOTHING_SAID: &str = "no approved pattern is something that the agent says of itself; run `stillhouse distill` and approve its proposal";
const REPEAT_COSINE: Similarity = 6000;

fn merit(lesson: &Lesson) -> f64 {
    f64::from(role::self_description(&lesson.text).pow(2)) * lesson.strength * role::readability(&lesson.text)
}

pub(super) fn is_generated(origin: &LineOrigin) -> bool {
    matches!(origin.author, Author::Quoted | Author::Worded)
}

/// The keys of the patterns behind the `generated` lines of `old`, or behind those that a person has reworded.
pub(super) fn keys(drafting: &Drafting, old: Option<&Document>, generated: bool) -> Result<BTreeSet<Id>> {
    let lines = old.iter().flat_map(|old| &old.lines).filter(|line| is_generated(line) == generated);
    Ok(drafting
        .queue
        .evidence_of_lines(&drafting.home.store, lines)?
        .into_iter()
        .map(|(key, _)| key)
        .collect())
}

pub(super) fn plan<'a>(drafting: &'a Drafting) -> Planned<'a> {
    let library = &drafting.library;
    let store = &drafting.home.store;
    let mut said = Vec::new();
    for lesson in library.lessons(Class::Uncategorized, Layer::Identity, &drafting.queue)? {
        let own = library
            .wordings(&lesson)?
            .into_iter()
            .filter(|wording| !wording.from_operator && merit(wording) > 0.0);
        said.extend(own.rev().max_by(|a, b| merit(a).total_cmp(&merit(b))));
    }
    // Things that the agent once did stand in only where it has said nothing of how it is.
    if said.iter().any(|lesson| role::self_description(&lesson.text) > 1) {
        said.retain(|lesson| role::self_description(&lesson.text) > 1);
    }
    if said.is_empty() {
        return Ok(Err(NOTHING_SAID.to_owned()));
    }
    said.sort_by(|a, b| merit(b).total_cmp(&merit(a)));

    let old = drafting.file_versions.read(store, IDENTITY)?;
    let generated = keys(drafting, old.as_deref(), true)?;
    let reworded = keys(drafting, old.as_deref(), false)?;
    let chosen = group::varied(
        said.iter().filter(|lesson| !reworded.contains(&lesson.key)),
        MAX_LINES.saturating_sub(reworded.len()),
        REPEAT_COSINE,
    );
    if chosen.iter().all(|lesson| generated.contains(&lesson.key)) {
        return Ok(Ok(Vec::new()));
    }
    let evidence =
        lessons::evidence(chosen.iter().copied().filter(|lesson| !generated.contains(&lesson.key)));
    let brief = Brief {
        task: Task::Identity,
        title: "Identity".to_owned(),
        lessons: chosen.into_iter().cloned().collect(),
    };
    Ok(Ok(vec![Candidate {
        weight: 1.0,
        evidence,
        write: Box::new(move || {
            let Some(draft) = drafting.writer.write(&brief)? else { return Ok(None) };
            lay_out(drafting, &brief.lessons, &draft.lines, old.as_deref())
        }),
    }]))
}

/// What a person wrote stays; what was generated is replaced. One sentence a line, so that each is traced.
pub(super) fn lay_out(
    drafting: &Drafting,
    lessons: &[Lesson],
    lines: &[Line],
    old: Option<&Document>,
) -> Written {
    let mut sheet = Sheet::new(drafting.writer.author(), old);
    sheet.lines.retain(|(_, origin)| !is_generated(origin) || origin.is_frame());
    while sheet.lines.pop_if(|(text, _)| text.trim().is_empty()).is_some() {}
    if !sheet.lines.is_empty() {
        sheet.frame(&[""]);
    }
    let cited: Vec<_> = lines.iter().map(|line| sheet.cited_line("", lessons, line)).collect();
    sheet.lines.extend(cited);
    let title = format!("Identity: {}", crate::text::phrasing::counted(lines.len(), "statement"));
    Ok(Some((Proposal::of_edits(vec![sheet.into_edit(&drafting.file_versions, IDENTITY)]), title)))
}
