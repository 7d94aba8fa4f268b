//! `insight`: a skill for each group of patterns, or more lines for the skill that covers the group.

use std::collections::BTreeSet;
use std::rc::Rc;

use super::group;
use super::layout::{self, Sheet};
use super::lessons::{self, Lesson};
use super::plan::{Candidate, Drafting, MIN_INPUTS, Planned, Written};
use super::role::{self, Role};
use super::title::{self, Background};
use super::writer::{Brief, Draft, Line, Section, Task};
use crate::distill::Class;
use crate::engine::record::{Id, Item};
use crate::error::Result;
use crate::gate::proposal::Proposal;
use crate::home::documents::Document;
use crate::home::layers::Layer;
use crate::model::{ONE, Similarity};
use crate::text::conflict::{Wording, difference};
use crate::text::markdown;
use crate::text::phrasing::{counted, one_line};

/// The mean cosine within a group. The looser one is tried on what the first leaves over.
const LINKAGE: [Similarity; 2] = [4400, 3000];
/// The most patterns that a skill cites.
const MAX_LINES: usize = 6;
/// A lesson this close to a line adds nothing to it.
const REPEAT_COSINE: Similarity = 7200;
/// A skill whose lines are on average this close to a group's lessons covers the group.
const COVER_COSINE: Similarity = 6200;

const SECTIONS: [(Section, &str); 4] = [
    (Section::Problem, "## Problem"),
    (Section::Solution, "## Solution"),
    (Section::WhenToUse, "## When to Use"),
    (Section::Observations, "## Observations"),
];

/// An approved skill, with each of its statements as a lesson that leads back to its line.
pub(super) struct Skill {
    pub document: Item<Document>,
    pub title: String,
    pub statements: Vec<(usize, Lesson)>,
    /// The keys of the patterns behind its lines.
    pub cited: BTreeSet<Id>,
}

pub(super) fn existing(drafting: &Drafting, layer: Layer) -> Result<Vec<Skill>> {
    let store = &drafting.home.store;
    let read = |document: Item<Document>| {
        let mut statements = Vec::new();
        for (line, text) in statements_of(document.text()) {
            let origin = &document.lines[line];
            let evidence = drafting.queue.evidence_of_lines(store, [origin])?;
            let support = evidence.iter().map(|(_, support)| support).sum::<u32>();
            let key = evidence.first().map_or_else(|| crate::gate::amend::line_key(&text), |(key, _)| *key);
            let origin = crate::home::documents::LineOrigin {
                via: vec![(document.to_ref(), line as u32)],
                ..origin.clone()
            };
            let embedding = drafting.library.embed(&text)?;
            let strength = f64::from(support.max(1));
            statements.push((
                line,
                Lesson {
                    key,
                    text,
                    support: support.max(1),
                    strength,
                    rank: strength,
                    embedding,
                    origin,
                    from_operator: false,
                },
            ));
        }
        let title = title_of(&document);
        let cited = drafting
            .queue
            .evidence_of_lines(store, &document.lines)?
            .into_iter()
            .map(|(key, _)| key)
            .collect();
        Ok(Skill { document, title, statements, cited })
    };
    drafting.file_versions.layer(store, layer)?.into_iter().map(read).collect()
}

fn title_of(skill: &Document) -> String {
    skill.text().lines().find_map(|line| line.strip_prefix("# ")).unwrap_or(&skill.path).trim().to_owned()
}

/// What is missing, where `lessons` are too few for any skill.
pub(super) fn too_few(lessons: &[Lesson]) -> Option<String> {
    let has = counted(lessons.len(), "approved uncategorized pattern");
    (lessons.len() < MIN_INPUTS).then(|| {
        format!("a skill needs {MIN_INPUTS} patterns, and there are {has}; run `stillhouse distill` and approve its proposal")
    })
}

/// Each sentence of a layer file, with its line.
fn statements_of(text: &str) -> Vec<(usize, String)> {
    let lines: Vec<&str> = text.lines().collect();
    let mut statements = Vec::new();
    for line in markdown::blocks(text).into_iter().flat_map(|block| block.lines) {
        let plain = markdown::plain(markdown::unlabelled(lines[line]));
        let sentences =
            crate::text::sentences::split(&plain).into_iter().map(|sentence| plain[sentence.span].to_owned());
        statements.extend(
            sentences
                .filter(|sentence| sentence.len() > 10 && !sentence.ends_with(':'))
                .map(|sentence| (line, sentence)),
        );
    }
    statements
}

impl Skill {
    /// How well it covers `group`, where 1 or more is well enough.
    fn cover(&self, group: &[&Lesson]) -> f64 {
        let cited = group.iter().filter(|lesson| self.cited.contains(&lesson.key)).count();
        let nearest =
            |lesson: &&Lesson| self.statements.iter().map(|(_, own)| own.cosine(lesson)).max().unwrap_or(0);
        let closeness = group.iter().map(nearest).sum::<Similarity>() / group.len() as Similarity;
        (cited as f64 / 2.0).max(f64::from(closeness) / f64::from(COVER_COSINE))
    }

    /// Cited lines that one of `lessons` contradicts and that are no longer lessons themselves.
    fn outdated_lines(&self, lessons: &[&Lesson], current: &[Lesson]) -> BTreeSet<usize> {
        let is_outdated = |(line, own): &&(usize, Lesson)| {
            let against = |lesson: &&Lesson| own.cosine(lesson) >= REPEAT_COSINE && contradicts(own, lesson);
            self.document.lines[*line].has_sources()
                && current.iter().all(|lesson| lesson.key != own.key)
                && lessons.iter().any(against)
        };
        self.statements.iter().filter(is_outdated).map(|(line, _)| *line).collect()
    }
}

pub(super) fn contradicts(a: &Lesson, b: &Lesson) -> bool {
    difference(&Wording::new(&a.text), &Wording::new(&b.text), a.cosine(b)).is_some()
}

fn groups(lessons: &[Lesson]) -> Vec<Vec<Lesson>> {
    let mut groups = Vec::new();
    let mut rest = lessons.to_vec();
    for floor in LINKAGE {
        let found = group::by_average_linkage(&rest, floor)
            .into_iter()
            .map(|group| group.into_iter().cloned().collect::<Vec<_>>());
        let (large, small): (Vec<_>, Vec<_>) = found.partition(|group| group.len() >= MIN_INPUTS);
        groups.extend(large);
        rest = small.concat();
    }
    groups
}

fn centrality(lesson: &Lesson, group: &[Lesson]) -> f64 {
    let others = group.iter().filter(|other| other.key != lesson.key);
    others.map(|other| f64::from(lesson.cosine(other))).sum::<f64>()
        / (group.len() - 1).max(1) as f64
        / f64::from(ONE)
}

pub(super) fn plan<'a>(drafting: &'a Drafting) -> Planned<'a> {
    let lessons = drafting.library.lessons(Class::Uncategorized, Layer::Skills, &drafting.queue)?;
    if let Some(missing) = too_few(&lessons) {
        return Ok(Err(missing));
    }
    let groups = groups(&lessons);
    if groups.is_empty() {
        return Ok(Err(format!(
            "no {MIN_INPUTS} approved patterns share a subject yet; `stillhouse distill` brings in more"
        )));
    }
    let background = Rc::new(Background::of(lessons.iter().map(|lesson| lesson.text.as_str())));
    let skills = existing(drafting, Layer::Skills)?;
    let mut edited = BTreeSet::new();
    let mut candidates = Vec::new();
    for mut group in groups {
        let members = group.clone();
        let merit = |lesson: &Lesson| {
            lesson.strength * centrality(lesson, &members) * role::readability(&lesson.text)
        };
        group.sort_by(|a, b| merit(b).total_cmp(&merit(a)));
        let all: Vec<&Lesson> = group.iter().collect();
        let weight =
            |chosen: &[&Lesson]| chosen.iter().map(|lesson| lesson.rank.sqrt() * merit(lesson)).sum::<f64>();
        let covering = skills
            .iter()
            .map(|skill| (skill.cover(&all), skill))
            .filter(|(cover, _)| *cover >= 1.0)
            .max_by(|a, b| a.0.total_cmp(&b.0));
        let Some((_, skill)) = covering else {
            let weight = weight(&all[..all.len().min(MAX_LINES)]);
            let evidence = lessons::evidence(all.iter().copied().take(MAX_LINES));
            let background = Rc::clone(&background);
            candidates.push(Candidate {
                weight,
                evidence,
                write: Box::new(move || write_new(drafting, &group, &background)),
            });
            continue;
        };
        let outdated = skill.outdated_lines(&all, &lessons);
        let kept = || skill.statements.iter().filter(|(line, _)| !outdated.contains(line));
        let is_new = |lesson: &&Lesson| {
            !skills.iter().any(|any| any.cited.contains(&lesson.key))
                && kept().all(|(_, own)| own.cosine(lesson) < REPEAT_COSINE)
        };
        let room = MAX_LINES.saturating_sub(skill.cited.len().saturating_sub(outdated.len()));
        let additions = group::varied(all.iter().copied().filter(is_new), room, REPEAT_COSINE);
        if !additions.is_empty() && edited.insert(skill.document.id()) {
            let brief = Brief {
                task: Task::SkillAddition,
                title: skill.title.clone(),
                lessons: additions.iter().copied().cloned().collect(),
            };
            let weight = weight(&additions);
            let evidence = lessons::evidence(additions);
            let document = skill.document.clone();
            candidates.push(Candidate {
                weight,
                evidence,
                write: Box::new(move || {
                    let Some(draft) = drafting.writer.write(&brief)? else { return Ok(None) };
                    extend(drafting, &brief.lessons, &draft.lines, &document, &outdated)
                }),
            });
        }
    }
    Ok(Ok(candidates))
}

fn write_new(drafting: &Drafting, group: &[Lesson], background: &Background) -> Written {
    let wordings: Vec<Vec<Lesson>> =
        group.iter().map(|lesson| drafting.library.wordings(lesson)).collect::<Result<_>>()?;
    // A skill is for acting on, so it always holds the group's best advice, in whichever wording gives it.
    let advice = |lesson: &&Lesson| Role::of(&lesson.text).prescribes();
    let directness = |lesson: &Lesson| {
        lesson.strength * role::readability(&lesson.text)
            / (1.0 + 0.5 * f64::from(Role::of(&lesson.text) as u8))
    };
    let clearest = |wordings: &'_ Vec<Lesson>| {
        wordings.iter().filter(advice).rev().max_by(|a, b| directness(a).total_cmp(&directness(b))).cloned()
    };
    let mut best_advice: Vec<Lesson> = wordings.iter().filter_map(clearest).collect();
    best_advice.sort_by(|a, b| directness(b).total_cmp(&directness(a)));
    let plainest = |wordings: &'_ Vec<Lesson>| {
        wordings
            .iter()
            .rev()
            .max_by(|a, b| role::readability(&a.text).total_cmp(&role::readability(&b.text)))
            .cloned()
    };
    let rest: Vec<Lesson> = wordings.iter().filter_map(plainest).collect();
    let chosen = group::varied(best_advice.iter().take(2).chain(&rest), MAX_LINES, REPEAT_COSINE);

    let texts: Vec<Vec<String>> =
        wordings.iter().map(|all| all.iter().map(|lesson| lesson.text.clone()).collect()).collect();
    let brief = Brief {
        task: Task::Skill,
        title: title::of_group(&texts, background),
        lessons: chosen.into_iter().cloned().collect(),
    };
    let Some(draft) = drafting.writer.write(&brief)? else { return Ok(None) };
    lay_out(
        drafting,
        &brief.lessons,
        &draft,
        &format!("Lessons from experience: {}.", one_line(&draft.title)),
    )
}

/// The proposal of a new file for `draft`, whose lines cite `lessons`.
pub(super) fn lay_out(drafting: &Drafting, lessons: &[Lesson], draft: &Draft, description: &str) -> Written {
    let (name, path) = layout::new_file(drafting, Layer::Skills, draft);
    let title = one_line(&draft.title);
    let description = serde_json::json!(description);
    let mut sheet = Sheet::new(drafting.writer.author(), None);
    sheet.frame(&[
        "---",
        &format!("name: {name}"),
        &format!("description: {description}"),
        "origin: stillhouse",
        "---",
        "",
        &format!("# {title}"),
    ]);
    for line in draft.lines.iter().filter(|line| line.section == Section::Context).take(1) {
        sheet.frame(&[""]);
        sheet.lines.push(sheet.cited_line("**Context:** ", lessons, line));
    }
    add_sections(&mut sheet, lessons, &draft.lines);
    Ok(Some((layout::creation(drafting, sheet, &path), format!("Skill: {title}"))))
}

/// The proposal to add `lines` to `skill`, and to take out those that are `outdated`.
pub(super) fn extend(
    drafting: &Drafting,
    lessons: &[Lesson],
    lines: &[Line],
    skill: &Document,
    outdated: &BTreeSet<usize>,
) -> Written {
    let mut sheet = Sheet::new(drafting.writer.author(), Some(skill));
    outdated.iter().rev().for_each(|line| drop(sheet.lines.remove(*line)));
    add_sections(&mut sheet, lessons, lines);
    Ok(Some((
        Proposal::of_edits(vec![sheet.into_edit(&drafting.file_versions, &skill.path)]),
        format!("Extend the skill: {}", title_of(skill)),
    )))
}

/// Puts each line at the end of its section, and starts a section only where there is a line for it.
fn add_sections(sheet: &mut Sheet, lessons: &[Lesson], lines: &[Line]) {
    for (section, heading) in SECTIONS {
        let lines: Vec<_> = lines
            .iter()
            .filter(|line| line.section == section)
            .map(|line| sheet.cited_line("- ", lessons, line))
            .collect();
        let start = sheet.lines.iter().position(|(text, _)| text.trim().eq_ignore_ascii_case(heading));
        if let Some(start) = start {
            let end = (start + 1..sheet.lines.len())
                .find(|at| sheet.lines[*at].0.starts_with("## "))
                .unwrap_or(sheet.lines.len());
            let last = (start..end).rfind(|at| !sheet.lines[*at].0.trim().is_empty()).unwrap_or(start);
            sheet.lines.splice(last + 1..last + 1, lines);
        } else if !lines.is_empty() {
            sheet.frame(&["", heading]);
            sheet.lines.extend(lines);
        }
    }
}
