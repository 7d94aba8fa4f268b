//! The model deepens whichever clauses the agent's lessons bear on, with all clauses in view.

use serde_json::Value;

use super::judge::{Judge, Question, Shown};
use crate::distill::chat::claims;
use crate::draft::amendment::{self, Deepening};
use crate::draft::lessons;
use crate::draft::plan::{Candidate, MIN_INPUTS, Planned};
use crate::draft::writer::Section;
use crate::home::layers::Layer;
use crate::text::phrasing::counted;

const LINES_PER_CLAUSE: usize = 2;

pub(super) fn plan<'a>(judge: &Judge<'a>) -> Planned<'a> {
    let Judge { drafting, context, .. } = judge;
    let drafting = *drafting;
    let files = drafting.file_versions.layer(&drafting.home.store, Layer::Constitution)?;
    let clauses = amendment::clauses(&files);
    if clauses.is_empty() {
        return Ok(Err(amendment::NO_CLAUSE.to_owned()));
    }
    let lessons = drafting.library.agents_own(Layer::Constitution, &drafting.queue)?;
    if lessons.len() < MIN_INPUTS {
        let has = counted(lessons.len(), "approved pattern");
        return Ok(Err(format!(
            "an amendment needs {MIN_INPUTS} patterns of the agent's own, and there are {has}; \
             run `stillhouse distill` and approve its proposal"
        )));
    }
    let lessons = judge.unplaced(lessons, &[Layer::Identity, Layer::Skills, Layer::Rules])?;
    let clause_number = Some(("clause", claims::number_schema(clauses.len())));
    let check = |shown: &Shown, claim: &Value| {
        Some((claims::position(&claim["clause"], clauses.len())?, shown.claim(Section::Body, claim)?))
    };
    let drafts = judge.ask(Question {
        prompts: &["amendment", "worth"],
        preamble: clauses
            .iter()
            .zip(1..)
            .map(|(clause, number)| format!("Clause {number}: {}", clause.text))
            .collect(),
        context: [
            context.blocks(Layer::Identity)?,
            context.skills()?,
            context.rules()?,
            context.declined(Layer::Constitution)?,
        ]
        .concat(),
        lessons,
        is_indivisible: true,
        field: "lines",
        schema: &|lessons| {
            claims::schema(lessons, 0..=LINES_PER_CLAUSE * clauses.len(), clause_number.clone())
        },
        check: &check,
        gist: &|_| None,
    })?;
    let Some(shown) = drafts.first().map(|(shown, _)| shown.clone()) else { return Ok(Ok(Vec::new())) };

    let mut by_clause: Vec<Vec<_>> = clauses.iter().map(|_| Vec::new()).collect();
    drafts.into_iter().for_each(|(_, (at, line))| by_clause[at].push(line));
    let mut deepenings = Vec::new();
    for (clause, mut lines) in clauses.into_iter().zip(by_clause) {
        lines.retain(|line| amendment::is_well_founded(&shown.cited([line])));
        lines.truncate(LINES_PER_CLAUSE);
        amendment::keep_within_limit(&mut lines, |line| line.text.len());
        let cited = amendment::cited_by(drafting, &files, &clause)?;
        if shown.cited(&lines).iter().any(|sourced| !cited.contains(&sourced.lesson.key)) {
            deepenings.push(Deepening { clause, lessons: shown.bare_lessons(), lines });
        }
    }
    if deepenings.is_empty() {
        return Ok(Ok(Vec::new()));
    }
    let cited = shown.cited(deepenings.iter().flat_map(|deepening| &deepening.lines));
    let evidence = lessons::evidence(cited.into_iter().map(|sourced| &sourced.lesson));
    let write = move || amendment::lay_out(drafting, &files, deepenings);
    Ok(Ok(vec![Candidate { weight: 1.0, evidence, from_operator: false, write: Box::new(write) }]))
}
