//! `rules-distill`: short rules, from the operator's instructions, from what several skills share, or from a
//! skill's best instruction.

use std::collections::BTreeSet;
use std::sync::PoisonError;

use super::instructions::{self, Form};
use super::layout::{self, Sheet};
use super::lessons::{self, Lesson};
use super::plan::{Candidate, Drafting, MIN_INPUTS, Planned, SetAside, WRITTEN, Written};
use super::role::Role;
use super::skills::{self, Skill};
use super::title;
use super::writer::{Brief, Draft, Section, Task};
use crate::engine::record::Id;
use crate::error::Result;
use crate::gate::queue::line_key;
use crate::home::layers::{DO, Layer};
use crate::model::Similarity;
use crate::text::phrasing::{counted, one_line};

/// Advice this close, in two skills, is shared between them.
const SHARED_COSINE: Similarity = 6200;
/// A rule with a line this close to some advice already gives it.
const COVERED_COSINE: Similarity = 7500;
/// Instructions are short, and different ones lie closer together.
const RESTATED_COSINE: Similarity = 8800;
/// A problem must be this close to the advice to be its reason.
const REASON_COSINE: Similarity = 4000;
/// The episodes that must say the instruction of a single skill.
const SAID_AGAIN: u32 = 2;
/// Puts every shared rule ahead of every other.
const SHARED_WEIGHT: f64 = 1e6;

/// One more episode that says it outweighs any fitness.
fn merit(lesson: &Lesson) -> f64 {
    f64::from(lesson.said) + Role::Advice.fitness(lesson).unwrap_or(0.0)
}

/// A skill's statements, each with its heading. Those under "When to Use" are bare conditions, and are left out.
pub(super) fn whole_statements(skill: &Skill) -> Vec<(&str, &Lesson)> {
    let lines: Vec<&str> = skill.document.text().lines().collect();
    let heading =
        |line: usize| lines[..line].iter().rfind(|text| text.starts_with("## ")).copied().unwrap_or("");
    let all = skill.statements.iter().map(|(line, lesson)| (heading(*line), lesson));
    all.filter(|(heading, _)| !heading.contains("When to Use")).collect()
}

/// What a skill advises: by its words, or failing that by standing under "Solution".
fn advice(skill: &Skill) -> Vec<&Lesson> {
    let statements = whole_statements(skill);
    let by = |test: fn(&str, &Lesson) -> bool| {
        let passing = statements.iter().filter(|(heading, lesson)| test(heading, lesson));
        passing.map(|(_, lesson)| *lesson).collect::<Vec<_>>()
    };
    let worded = by(|_, lesson| Role::Advice.fitness(lesson).is_some());
    if worded.is_empty() { by(|heading, _| heading.contains("Solution")) } else { worded }
}

pub(super) fn plan<'a>(drafting: &'a Drafting) -> Planned<'a> {
    let rules = skills::existing(drafting, Layer::Rules)?;
    let cited: BTreeSet<Id> = rules.iter().flat_map(|rule| &rule.cited).copied().collect();
    let mut stated: Vec<Lesson> =
        rules.into_iter().flat_map(|rule| rule.statements).map(|(_, line)| line).collect();
    let (mut candidates, has_instructions) = from_instructions(drafting, &cited, &mut stated)?;
    match from_skills(drafting, &stated)? {
        Ok(more) => candidates.extend(more),
        Err(missing) if !has_instructions => return Ok(Err(missing)),
        Err(_) => {}
    }
    Ok(Ok(candidates))
}

fn agrees(a: &Lesson, b: &Lesson, floor: Similarity) -> bool {
    a.cosine(b) >= floor && !a.contradicts(b)
}

/// A rule for each instruction that is not `cited`, written by hand or `stated`, which it is then added to; and whether there is
/// any instruction.
fn from_instructions<'a>(
    drafting: &'a Drafting,
    cited: &BTreeSet<Id>,
    stated: &mut Vec<Lesson>,
) -> Result<(Vec<Candidate<'a>>, bool)> {
    let mut lessons = drafting.library.instructions(&drafting.queue)?;
    lessons.retain(|lesson| lesson.project.is_none() || !drafting.home.settings.knowledge.across_projects);
    let has_any = !lessons.is_empty();
    let mut candidates = Vec::new();
    for mut lesson in lessons.into_iter().filter(|lesson| !cited.contains(&lesson.key)) {
        if let Some(place) = drafting.written.get(&lesson.key) {
            let asked = counted(lesson.support, "conversation");
            let text = format!("{} (asked for in {asked}, and written at {place})", lesson.text);
            let mut set_aside = drafting.set_aside.lock().unwrap_or_else(PoisonError::into_inner);
            set_aside.push(SetAside { text, reason: WRITTEN });
            continue;
        }
        let Some(form) = instructions::form(drafting, &lesson)? else { continue };
        if let Form::Rule(rule) = &form {
            (lesson.text, lesson.embedding) = (rule.clone(), drafting.library.embeddings.of(rule)?);
        }
        if stated.iter().any(|line| line.covers(&lesson) && agrees(line, &lesson, RESTATED_COSINE)) {
            continue;
        }
        stated.push(lesson.clone());
        candidates.push(Candidate {
            weight: 2.0 * SHARED_WEIGHT + lesson.rank,
            evidence: lessons::evidence([&lesson]),
            from_operator: true,
            write: Box::new(move || match form {
                Form::Habit(said) => instructions::write_habit(drafting, &lesson, &said),
                Form::Rule(rule) => {
                    let title = title::of_statement(&rule);
                    write(drafting, &Brief { task: Task::Rule, title, lessons: vec![lesson] })
                }
            }),
        });
    }
    Ok((candidates, has_any))
}

fn from_skills<'a>(drafting: &'a Drafting, stated: &[Lesson]) -> Planned<'a> {
    let approved = drafting.file_versions.layer(&drafting.home.store, Layer::Skills)?.len();
    if approved < MIN_INPUTS {
        let has = counted(approved, "approved skill");
        return Ok(Err(drafting.nothing_to_quote(&format!(
            "no approved pattern is an instruction of yours, since nothing that you said was taken for one with enough \
             confidence (`knowledge.min_confidence`). Otherwise rules need {MIN_INPUTS} skills from `stillhouse insight`, \
             and the home has {has}"
        ))));
    }
    let skills = skills::existing(drafting, Layer::Skills)?;
    let mut all: Vec<(usize, &Lesson)> = skills
        .iter()
        .enumerate()
        .flat_map(|(at, skill)| advice(skill).into_iter().map(move |lesson| (at, lesson)))
        .collect();
    if all.is_empty() {
        return Ok(Err(
            "no approved skill says what to do; `stillhouse insight` may propose one that does".to_owned()
        ));
    }
    all.retain(|(_, lesson)| {
        ![lesson.key, line_key(&lesson.text)]
            .iter()
            .any(|key| drafting.queue.is_left_out(Layer::Rules.name(), *key))
    });
    all.sort_by(|a, b| merit(b.1).total_cmp(&merit(a.1)));

    let others = |(skill, lesson): (usize, &'_ Lesson)| -> Vec<usize> {
        (0..all.len()).filter(|at| all[*at].0 != skill && agrees(lesson, all[*at].1, SHARED_COSINE)).collect()
    };

    let needed = drafting.home.settings.knowledge.min_support.min(SAID_AGAIN);
    let mut used = BTreeSet::new();
    let mut served = BTreeSet::new();
    let mut candidates = Vec::new();
    for shared_only in [true, false] {
        for (at, (skill, lead)) in all.iter().copied().enumerate() {
            let fellows: Vec<usize> = others((skill, lead))
                .into_iter()
                .filter(|fellow| shared_only && !used.contains(fellow))
                .collect();
            // A rule repeats its skill's line in the prompt, which is not worth it for something said once.
            let is_slight = lead.origin.patterns.len() == 1 && lead.said < needed;
            let is_spare =
                if shared_only { fellows.is_empty() } else { served.contains(&skill) || is_slight };
            if used.contains(&at) || is_spare {
                continue;
            }
            let members: Vec<_> =
                [at].into_iter().chain(fellows).map(|member| (member, all[member])).collect();
            used.extend(members.iter().map(|(member, _)| *member));
            served.extend(members.iter().map(|(_, (skill, _))| *skill));
            if stated.iter().any(|line| {
                members.iter().any(|(_, (_, member))| line.key == member.key)
                    || agrees(line, lead, COVERED_COSINE)
            }) {
                continue;
            }

            let mut instruction = lead.clone();
            for (_, (_, fellow)) in &members[1..] {
                instruction.origin.patterns.extend(&fellow.origin.patterns);
                instruction.origin.via.extend(&fellow.origin.via);
            }
            let problems = whole_statements(&skills[skill])
                .into_iter()
                .map(|(_, lesson)| lesson)
                .filter(|lesson| Role::in_skill(lesson) == Some(Role::Problem));
            let reason = problems
                .filter(|problem| problem.key != lead.key && problem.cosine(lead) >= REASON_COSINE)
                .max_by_key(|problem| problem.cosine(lead));
            let title = title::of_statement(&lead.text);
            let brief = Brief {
                task: Task::Rule,
                title,
                lessons: [instruction].into_iter().chain(reason.cloned()).collect(),
            };
            candidates.push(Candidate {
                weight: members.iter().map(|(_, (_, member))| merit(member)).sum::<f64>()
                    + if shared_only { SHARED_WEIGHT } else { 0.0 },
                evidence: lessons::evidence(&brief.lessons),
                from_operator: false,
                write: Box::new(move || write(drafting, &brief)),
            });
        }
    }
    if candidates.is_empty() {
        let lacks = "no skill has an instruction that another shares or that was said twice, and that is not yet a rule";
        return Ok(Err(drafting.nothing_to_quote(lacks)));
    }
    Ok(Ok(candidates))
}

fn write(drafting: &Drafting, brief: &Brief) -> Written {
    drafting.writer.write(brief)?.map_or(Ok(None), |draft| lay_out(drafting, &brief.lessons, &draft))
}

/// The one project that `draft` is for. A home over all projects drafts for none.
fn project<'l>(drafting: &Drafting, lessons: &'l [Lesson], draft: &Draft) -> Option<&'l String> {
    let first = draft.lines.iter().flat_map(|line| &line.cites).find_map(|at| lessons.get(*at))?;
    first.project.as_ref().filter(|_| !drafting.home.settings.knowledge.across_projects)
}

pub(super) fn sheet(drafting: &Drafting, lessons: &[Lesson], draft: &Draft) -> Sheet {
    let mut sheet = Sheet::new(drafting.writer.author(), None);
    sheet.head(&draft.title, project(drafting, lessons, draft));
    for (section, label) in [(Section::When, "**When:** "), (Section::Do, DO), (Section::Why, "**Why:** ")] {
        if let Some(line) = draft.lines.iter().find(|line| line.section == section) {
            sheet.frame(&[""]);
            sheet.lines.push(sheet.cited_line(label, lessons, line));
        }
    }
    sheet
}

/// The proposal of a new file for `draft`, whose lines cite `lessons`.
pub(super) fn lay_out(drafting: &Drafting, lessons: &[Lesson], draft: &Draft) -> Written {
    let (_, path) = layout::new_file(Layer::Rules, &draft.title, drafting.library.today);
    let proposal = layout::creation(&drafting.file_versions, sheet(drafting, lessons, draft), &path);
    Ok(Some((
        proposal,
        format!("Rule{}: {}", layout::scope(project(drafting, lessons, draft)), one_line(&draft.title)),
    )))
}
