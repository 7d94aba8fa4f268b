//! The model describes the agent from all of its own lessons.

use super::context::{Entry, Subject};
use super::judge::{Judge, Question, is_taken};
use crate::distill::chat::claims;
use crate::draft::identity::{self, MAX_LINES, is_generated};
use crate::draft::lessons;
use crate::draft::plan::{Candidate, Planned};
use crate::draft::writer::Section;
use crate::home::layers::{IDENTITY, Layer};

pub(super) fn plan<'a>(judge: &Judge<'a>) -> Planned<'a> {
    let Judge { drafting, context, .. } = judge;
    let drafting = *drafting;
    let lessons = drafting.library.agents_own(Layer::Identity, &drafting.queue)?;
    if lessons.is_empty() {
        return Ok(Err(identity::NOTHING_SAID.to_owned()));
    }
    let lessons = judge.unplaced(lessons, &[Layer::Constitution, Layer::Skills, Layer::Rules])?;
    let mut entries = Vec::new();
    for file in context.files(Layer::Identity)? {
        for (text, origin) in file.text().lines().zip(&file.lines).filter(|(text, _)| !text.trim().is_empty())
        {
            let fate = if is_generated(origin) {
                "your lines replace this, so say it again if it holds"
            } else {
                "this stays"
            };
            entries.push(Entry { letter: 'I', text: format!("({fate}) {text}"), subject: Subject::Other });
        }
    }
    let others = [
        context.blocks(Layer::Constitution)?,
        context.skills()?,
        context.rules()?,
        context.declined(Layer::Identity)?,
    ];
    let drafts = judge.ask(Question {
        prompts: &["identity", "worth"],
        preamble: Vec::new(),
        context: [entries, others.concat()].concat(),
        lessons,
        is_indivisible: true,
        field: "lines",
        schema: &|lessons| claims::schema(lessons, 0..=MAX_LINES, None),
        check: &|shown, claim| shown.claim(Section::Body, claim),
        gist: &|_| None,
    })?;
    let Some(shown) = drafts.first().map(|(shown, _)| shown.clone()) else { return Ok(Ok(Vec::new())) };

    let old = drafting.file_versions.read(&drafting.home.store, IDENTITY)?;
    let generated = identity::keys(drafting, old.as_deref(), true)?;
    let reworded = identity::keys(drafting, old.as_deref(), false)?;
    let lines =
        drafts.into_iter().map(|(_, line)| line).filter(|line| !is_taken(&shown.cited([line]), &reworded));
    let lines: Vec<_> = lines.take(MAX_LINES).collect();
    let cited = shown.cited(&lines).into_iter().map(|sourced| &sourced.lesson);
    let evidence = lessons::evidence(cited.filter(|lesson| !generated.contains(&lesson.key)));
    if evidence.is_empty() {
        return Ok(Ok(Vec::new()));
    }
    let write = move || identity::lay_out(drafting, &shown.bare_lessons(), &lines, old.as_deref());
    Ok(Ok(vec![Candidate { weight: 1.0, evidence, from_operator: false, write: Box::new(write) }]))
}
