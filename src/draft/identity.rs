//! `distill-identity`: the lasting traits that the agent says it has.

use std::collections::BTreeSet;

use super::layout::Sheet;
use super::lessons::{self, Lesson};
use super::plan::{Candidate, Drafting, Planned, Written};
use super::role::Role;
use super::writer::{Brief, Line, Task};
use super::{group, quotable};
use crate::engine::record::Id;
use crate::error::Result;
use crate::gate::proposal::Proposal;
use crate::home::documents::{Author, Document, LineOrigin};
use crate::home::layers::{IDENTITY, Layer};
use crate::model::Similarity;

pub(super) const MAX_LINES: usize = 5;
pub(super) const NOTHING_SAID: &str = "no approved pattern is something that the agent says of itself; run `stillhouse distill` and approve its proposal";
const REPEAT_COSINE: Similarity = 6000;

/// Whether the next draft replaces the line.
pub(super) fn is_generated(origin: &LineOrigin) -> bool {
    matches!(origin.author, Author::Quoted | Author::Worded) && !origin.is_a_colleagues()
}

/// The keys of the patterns behind the `generated` lines of `old`, or behind those that a person has reworded.
pub(super) fn keys(drafting: &Drafting, old: Option<&Document>, generated: bool) -> Result<BTreeSet<Id>> {
    let lines = old.iter().flat_map(|old| &old.lines).filter(|line| is_generated(line) == generated);
    drafting.queue.keys_of_lines(&drafting.home.store, lines)
}

pub(super) fn plan<'a>(drafting: &'a Drafting) -> Planned<'a> {
    let Drafting { home, library, declines, .. } = drafting;
    let lessons = library.agents_own(Layer::Identity, &drafting.queue)?;
    if lessons.is_empty() {
        return Ok(Err(NOTHING_SAID.to_owned()));
    }
    let mut traits =
        quotable::of(drafting, &drafting.outside(Layer::Constitution, lessons)?, &[Role::Trait])?;

    let old = drafting.file_versions.read(&home.store, IDENTITY)?;
    let generated = keys(drafting, old.as_deref(), true)?;
    let reworded = keys(drafting, old.as_deref(), false)?;
    traits.retain(|one| !one.lesson.from_operator && !reworded.contains(&one.lesson.key));
    let lines = old.iter().flat_map(|old| old.text().lines().zip(&old.lines));
    let colleagues =
        lines.filter(|(_, origin)| origin.is_a_colleagues()).map(|(text, _)| library.embeddings.of(text));
    let colleagues = colleagues.collect::<Result<Vec<_>>>()?;
    traits.retain(|one| colleagues.iter().all(|line| one.lesson.embedding.cosine(line) < REPEAT_COSINE));
    let found = traits.len();
    traits.retain(|one| {
        generated.contains(&one.lesson.key) || !one.is_declined && declines.is_due(one.lesson.key)
    });
    let chosen =
        group::varied(&traits, MAX_LINES.saturating_sub(reworded.len() + colleagues.len()), REPEAT_COSINE);
    let chosen: Vec<Lesson> = chosen.into_iter().map(|one| one.lesson.clone()).collect();
    let evidence = lessons::evidence(chosen.iter().filter(|lesson| !generated.contains(&lesson.key)));
    if evidence.is_empty() {
        if traits.len() < found {
            declines.hold_back();
        }
        let further = if generated.is_empty() { "" } else { " further" };
        let lacks = format!(
            "in no approved pattern does the agent plainly describe a{further} lasting trait of its own"
        );
        return Ok(Err(drafting.nothing_to_quote(&lacks)));
    }
    let brief = Brief { task: Task::Identity, title: "Identity".to_owned(), lessons: chosen };
    Ok(Ok(vec![Candidate {
        weight: 1.0,
        evidence,
        from_operator: false,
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
