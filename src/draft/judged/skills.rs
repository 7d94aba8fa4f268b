//! The model groups lessons into skills, and writes them side by side.

use std::collections::BTreeSet;
use std::rc::Rc;

use serde_json::{Value, json};

use super::context::Subject;
use super::judge::{Judge, Question, Shown, is_taken};
use crate::distill::Class;
use crate::distill::chat::claims;
use crate::draft::chat_writer::{SKILL, fit_title, title_schema};
use crate::draft::plan::{Candidate, Planned};
use crate::draft::writer::{Draft, Line, Section};
use crate::draft::{lessons, skills};
use crate::home::layers::Layer;

/// Roughly what a skill takes in a reply.
const SKILL_TOKENS: usize = 600;
const MAX_LINES: usize = 8;

enum Skill {
    New { draft: Draft, description: String },
    Addition { path: String, lines: Vec<Line> },
}

fn schema(lessons: usize, reply_tokens: u32) -> Value {
    let section = json!({"type": "string", "enum": SKILL.map(|(name, _)| name)});
    let skill = claims::object_schema(json!({
        "lines": claims::schema(lessons, 1..=MAX_LINES, Some(("section", section))),
        "extends": {"type": "string", "maxLength": 8},
        "title": title_schema(),
        "description": claims::text_schema(),
    }));
    json!({"type": "array", "items": skill, "maxItems": (reply_tokens as usize / SKILL_TOKENS).max(1)})
}

fn check(shown: &Shown, skill: &Value) -> Option<Skill> {
    let line =
        |claim: &Value| shown.claim(SKILL.iter().find(|(name, _)| claim["section"] == *name)?.1, claim);
    let lines: Vec<Line> = skill["lines"].as_array()?.iter().filter_map(line).take(MAX_LINES).collect();
    if let Some(Subject::File(file, _)) = shown.named(&skill["extends"], 'S') {
        let adds = lines.iter().any(|line| line.section != Section::Context);
        return adds.then(|| Skill::Addition { path: file.path.clone(), lines });
    }
    lines.iter().find(|line| line.section == Section::Solution)?;
    let cites: Vec<usize> = lines.iter().flat_map(|line| line.cites.iter().copied()).collect();
    let description = shown.line(Section::Context, &skill["description"], &cites)?.text;
    Some(Skill::New { draft: Draft { title: fit_title(&skill["title"])?, lines }, description })
}

pub(super) fn plan<'a>(judge: &Judge<'a>) -> Planned<'a> {
    let Judge { drafting, context, .. } = judge;
    let drafting = *drafting;
    let lessons = drafting.library.lessons(Class::Uncategorized, Layer::Skills, &drafting.queue)?;
    if let Some(missing) = skills::too_few(&lessons) {
        return Ok(Err(missing));
    }
    let lessons = judge.unplaced(lessons, &Layer::ALL)?;
    let layers = [
        context.skills()?,
        context.rules()?,
        context.blocks(Layer::Identity)?,
        context.blocks(Layer::Constitution)?,
    ];
    let reply_tokens = judge.writer.chat.settings.reply_tokens();
    let drafts = judge.ask(Question {
        prompts: &["group-skills", "skill", "worth"],
        preamble: Vec::new(),
        context: [layers.concat(), context.declined(Layer::Skills)?].concat(),
        lessons,
        is_indivisible: false,
        field: "skills",
        schema: &|lessons| schema(lessons, reply_tokens),
        check: &check,
        gist: &|skill| {
            if let Skill::New { description, .. } = skill { Some(description.clone()) } else { None }
        },
    })?;

    let files = drafting.file_versions.layer(&drafting.home.store, Layer::Skills)?;
    let taken: Vec<_> = files.chunks(1).map(|file| drafting.cited_by(file)).collect::<Result<_, _>>()?;
    let mut extended = BTreeSet::new();
    let mut candidates = Vec::new();
    for (shown, skill) in drafts {
        let (Skill::New { draft: Draft { lines, .. }, .. } | Skill::Addition { lines, .. }) = &skill;
        let cited = shown.cited(lines);
        if taken.iter().any(|taken| is_taken(&cited, taken)) {
            continue;
        }
        let weight =
            cited.iter().flat_map(|sourced| &sourced.conversations).collect::<BTreeSet<_>>().len() as f64;
        let evidence = lessons::evidence(cited.iter().map(|sourced| &sourced.lesson));
        let shown = Rc::clone(&shown);
        match skill {
            Skill::New { draft, description } => candidates.push(Candidate {
                weight,
                evidence,
                from_operator: false,
                write: Box::new(move || {
                    skills::lay_out(drafting, &shown.bare_lessons(), &draft, &description)
                }),
            }),
            Skill::Addition { path, lines } => {
                let file =
                    files.iter().find(|file| file.path == path).filter(|_| extended.insert(path)).cloned();
                candidates.extend(file.map(|file| Candidate {
                    weight,
                    evidence,
                    from_operator: false,
                    write: Box::new(move || {
                        skills::extend(drafting, &shown.bare_lessons(), &lines, &file, &BTreeSet::new())
                    }),
                }));
            }
        }
    }
    Ok(Ok(candidates))
}
