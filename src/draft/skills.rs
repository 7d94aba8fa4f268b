//! `insight`: a skill for each group of patterns, or more lines for the skill that covers the group.

use std::collections::BTreeSet;

use super::layout::{self, Sheet};
use super::lessons::{self, Lesson};
use super::plan::{Candidate, Drafting, MIN_INPUTS, Planned, Written};
use super::quotable::{self, Quotable};
use super::role::Role;
use super::subject::{self, MAX_LINES, REPEAT_COSINE, Subject};
use super::writer::{Brief, Draft, Line, Section, Task};
use crate::distill::{Class, Pattern};
use crate::engine::record::{Id, Item};
use crate::error::Result;
use crate::gate::amend::{PROJECT, project_of};
use crate::gate::proposal::Proposal;
use crate::gate::queue::line_key;
use crate::home::documents::{Document, LineOrigin};
use crate::home::layers::Layer;
use crate::model::Similarity;
use crate::text::markdown;
use crate::text::phrasing::{counted, one_line};

/// A skill whose lines are on average this close to a group's lessons covers the group.
const COVER_COSINE: Similarity = 6200;

const SECTIONS: [(Section, &str); 3] = [
    (Section::Problem, "## Problem"),
    (Section::Solution, "## Solution"),
    (Section::WhenToUse, "## When to Use"),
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
        let project = project_of(document.text()).map(str::to_owned);
        let mut statements = Vec::new();
        for (line, text) in statements_of(document.text()) {
            let origin = &document.lines[line];
            let evidence = drafting.queue.evidence_of_lines(store, [origin])?;
            let support = evidence.iter().map(|(_, support)| support).sum::<u32>();
            let key = evidence.first().map_or_else(|| line_key(&text), |(key, _)| *key);
            let mut said = 0;
            for version in &origin.patterns {
                let pattern = Pattern::find(store, *version)?;
                said += pattern.map_or(Ok(1), |pattern| Pattern::count_saying(store, &pattern, &text))?;
            }
            let origin = LineOrigin { via: vec![(document.to_ref(), line as u32)], ..origin.clone() };
            let (embedding, kinds) = drafting.library.weigh(&text)?;
            let (support, rank) = (support.max(1), f64::from(said));
            statements.push((
                line,
                Lesson {
                    key,
                    text,
                    support,
                    said,
                    rank,
                    embedding,
                    kinds,
                    origin,
                    from_operator: false,
                    project: project.clone(),
                },
            ));
        }
        let title = title_of(&document);
        let cited = drafting.cited_by(std::slice::from_ref(&document))?;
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
    let written = markdown::blocks(text).into_iter().flat_map(|block| block.lines);
    for line in written.filter(|line| !lines[*line].starts_with(PROJECT)) {
        let plain = markdown::plain(markdown::unlabelled(lines[line]));
        let sentences = crate::text::sentences::texts(&plain).map(str::to_owned);
        statements.extend(
            sentences
                .filter(|sentence| sentence.len() > 10 && !sentence.ends_with(':'))
                .map(|sentence| (line, sentence)),
        );
    }
    statements
}

impl Skill {
    /// How well it covers `subject`, where 1 or more is well enough.
    fn cover(&self, subject: &Subject) -> f64 {
        let nearest =
            |lesson: &&Lesson| self.statements.iter().map(|(_, own)| own.cosine(lesson)).max().unwrap_or(0);
        let closeness =
            subject.lessons.iter().map(nearest).sum::<Similarity>() / subject.lessons.len() as Similarity;
        let cited = subject.lines.iter().filter(|line| self.cited.contains(&line.lesson.key)).count();
        (cited as f64).max(f64::from(closeness) / f64::from(COVER_COSINE))
    }

    /// Cited lines that one of `lessons` contradicts and that are no longer lessons themselves.
    fn outdated_lines(&self, lessons: &[&Lesson], current: &[Lesson]) -> BTreeSet<usize> {
        let is_outdated = |(line, own): &&(usize, Lesson)| {
            let against = |lesson: &&Lesson| own.cosine(lesson) >= REPEAT_COSINE && own.contradicts(lesson);
            self.document.lines[*line].has_sources()
                && !self.document.lines[*line].is_a_colleagues()
                && current.iter().all(|lesson| lesson.key != own.key)
                && lessons.iter().any(against)
        };
        self.statements.iter().filter(is_outdated).map(|(line, _)| *line).collect()
    }
}

fn candidate<'a>(chosen: &[&Quotable], write: impl FnOnce(Vec<Lesson>) -> Written + 'a) -> Candidate<'a> {
    let lessons: Vec<Lesson> = chosen.iter().map(|one| one.lesson.clone()).collect();
    Candidate {
        weight: chosen.iter().map(|one| one.merit()).sum(),
        evidence: lessons::evidence(&lessons),
        from_operator: false,
        write: Box::new(move || write(lessons)),
    }
}

pub(super) fn plan<'a>(drafting: &'a Drafting) -> Planned<'a> {
    let declines = &drafting.declines;
    let lessons = drafting.library.lessons(Class::Uncategorized, Layer::Skills, &drafting.queue)?;
    if let Some(missing) = too_few(&lessons) {
        return Ok(Err(missing));
    }
    let quotable = quotable::of(drafting, &lessons, &Role::OF_SKILLS)?;
    let skills = existing(drafting, Layer::Skills)?;
    let mut edited = BTreeSet::new();
    let mut candidates = Vec::new();
    for subject in subject::all(&lessons, &quotable) {
        let covering = skills
            .iter()
            .map(|skill| (skill.cover(&subject), skill))
            .filter(|(cover, _)| *cover >= 1.0)
            .max_by(|a, b| a.0.total_cmp(&b.0));
        let Some((_, skill)) = covering else {
            // What is left of a subject that was turned down has to be a skill in its own right, and a new one.
            let stands = subject.lessons.len() >= subject.declined + MIN_INPUTS
                && subject.lines.first().is_some_and(|advice| declines.is_due(advice.lesson.key));
            if subject.declined == 0 || stands {
                let title = subject::title(&subject, &lessons);
                candidates
                    .push(candidate(&subject.lines, move |lessons| write_new(drafting, title, lessons)));
            } else {
                declines.hold_back();
            }
            continue;
        };
        let outdated = skill.outdated_lines(&subject.lessons, &lessons);
        let mut chosen = subject.lines;
        let kept = || skill.statements.iter().filter(|(line, _)| !outdated.contains(line));
        chosen.retain(|Quotable { lesson, role, .. }| {
            *role != Role::Context
                && declines.is_due(lesson.key)
                && !skills.iter().any(|any| any.cited.contains(&lesson.key))
                && kept().all(|(_, own)| own.cosine(lesson) < REPEAT_COSINE)
        });
        chosen.truncate(MAX_LINES.saturating_sub(skill.cited.len().saturating_sub(outdated.len())));
        if !chosen.is_empty() && edited.insert(skill.document.id()) {
            let (title, document) = (skill.title.clone(), skill.document.clone());
            candidates.push(candidate(&chosen, move |lessons| {
                let brief = Brief { task: Task::SkillAddition, title, lessons };
                let Some(draft) = drafting.writer.write(&brief)? else { return Ok(None) };
                extend(drafting, &brief.lessons, &draft.lines, &document, &outdated)
            }));
        }
    }
    if candidates.is_empty() {
        let further = if skills.is_empty() { "" } else { " that your skills lack" };
        return Ok(Err(drafting.nothing_to_quote(&format!(
            "no subject of {MIN_INPUTS} approved patterns has a plain instruction{further}"
        ))));
    }
    Ok(Ok(candidates))
}

fn write_new(drafting: &Drafting, title: String, lessons: Vec<Lesson>) -> Written {
    let brief = Brief { task: Task::Skill, title, lessons };
    let Some(draft) = drafting.writer.write(&brief)? else { return Ok(None) };
    // An agent picks a skill by its description, so that names the subject and gives the main advice.
    let advice = draft.lines.iter().find(|line| line.section == Section::Solution).or(draft.lines.first());
    let advice = advice.map_or("", |line| &line.text);
    let is_named = advice.to_lowercase().contains(draft.title.to_lowercase().trim_end_matches('…'));
    let description =
        one_line(&if is_named { advice.to_owned() } else { format!("{}: {advice}", draft.title) });
    lay_out(drafting, &brief.lessons, &draft, &description)
}

/// The proposal of a new file for `draft`, whose lines cite `lessons`.
pub(super) fn lay_out(drafting: &Drafting, lessons: &[Lesson], draft: &Draft, description: &str) -> Written {
    let (name, path) = layout::new_file(Layer::Skills, &draft.title, drafting.library.today);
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
    Ok(Some((layout::creation(&drafting.file_versions, sheet, &path), format!("Skill: {title}"))))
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
