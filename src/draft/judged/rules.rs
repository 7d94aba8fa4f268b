//! The model merges lessons into rules, or says why a lesson needs none.

use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

use serde::Deserialize;
use serde_json::{Value, json};

use super::context::{Entry, Subject};
use super::judge::{Judge, Question, Shown, is_taken};
use crate::distill::chat::claims;
use crate::draft::chat_writer::{fit_title, title_schema};
use crate::draft::layout::Sheet;
use crate::draft::lessons::{self, Lesson};
use crate::draft::plan::{Candidate, Drafting, MIN_INPUTS, Planned, SetAside, WRITTEN, Written};
use crate::draft::writer::{Draft, Section};
use crate::draft::{rules, skills};
use crate::engine::record::Item;
use crate::error::Result;
use crate::gate::amend::project_of;
use crate::gate::proposal::Proposal;
use crate::gate::queue::has_clearly_grown;
use crate::home::documents::Document;
use crate::home::layers::Layer;
use crate::text::markdown;
use crate::text::phrasing::{abridge, counted};

/// Roughly what a group takes in a reply.
const GROUP_TOKENS: usize = 100;
/// Puts every rule of the operator's ahead of the agent's own.
const OPERATOR_WEIGHT: f64 = 1e6;

#[derive(Clone, Copy, PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Verdict {
    New,
    Same,
    Replaces,
    Written,
    No,
}

/// Lessons that the model takes for one, with its verdict on them.
struct Group {
    cites: Vec<usize>,
    verdict: Verdict,
    /// The rule in force or the declined one that the verdict is about.
    of: Option<Subject>,
    draft: Option<Draft>,
}

fn schema(lessons: usize, reply_tokens: u32) -> Value {
    let text = json!({"type": "string", "maxLength": claims::text_schema()["maxLength"]});
    let group = claims::object_schema(json!({
        "cites": claims::cites_schema(lessons, lessons),
        "verdict": {"type": "string", "enum": ["new", "same", "replaces", "written", "no"]},
        "of": {"type": "string", "maxLength": 8},
        "title": title_schema(), "do": text, "when": text, "why": text,
    }));
    json!({"type": "array", "items": group, "maxItems": (reply_tokens as usize / GROUP_TOKENS).clamp(1, lessons)})
}

fn check(shown: &Shown, group: &Value) -> Option<Group> {
    let cites = claims::positions(&group["cites"], shown.lessons.len())?;
    let verdict = Verdict::deserialize(&group["verdict"]).ok()?;
    let draft = shown.line(Section::Do, &group["do"], &cites).map(|rule| {
        let title = fit_title(&group["title"]).unwrap_or_else(|| abridge(&rule.text, 60));
        let more = [(Section::When, "when"), (Section::Why, "why")];
        let more = more.into_iter().filter_map(|(section, name)| shown.line(section, &group[name], &cites));
        Draft { title, lines: [rule].into_iter().chain(more).collect() }
    });
    let of = shown.named(&group["of"], 'R').or(shown.named(&group["of"], 'D')).cloned();
    let is_sound = match verdict {
        Verdict::New => draft.is_some(),
        Verdict::Replaces => draft.is_some() && matches!(of, Some(Subject::File(..))),
        Verdict::Same | Verdict::Written | Verdict::No => true,
    };
    is_sound.then_some(Group { cites, verdict, of, draft })
}

/// What the agent's own rules may be drawn from, once its operator has given it a skill: the lessons that no layer
/// holds, and the lines of skills that were not drafted from lessons.
fn agents_lessons(judge: &Judge) -> Result<Vec<Lesson>> {
    let drafting = judge.drafting;
    let own = drafting.library.agents_own(Layer::Rules, &drafting.queue)?;
    let (brought, drafted): (Vec<_>, Vec<_>) =
        skills::existing(drafting, Layer::Skills)?.into_iter().partition(|skill| skill.cited.is_empty());
    let has_skill = drafted.iter().any(|skill| own.iter().any(|lesson| skill.cited.contains(&lesson.key)));
    // What an agent says in a transcript may come from anything that it read, and must make no rule.
    let is_trusted = has_skill && !drafting.home.settings.knowledge.narration;
    let mut lessons = if is_trusted { judge.unplaced(own, &Layer::ALL)? } else { Vec::new() };
    for (skill, number) in brought.iter().zip(1..).filter(|_| brought.len() >= MIN_INPUTS) {
        let numbered = |(_, line): (_, &Lesson)| Lesson {
            text: format!("{} (skill {number})", line.text),
            ..line.clone()
        };
        lessons.extend(rules::whole_statements(skill).into_iter().map(numbered));
    }
    lessons.retain(|line| !drafting.queue.is_left_out(Layer::Rules.name(), line.key));
    Ok(lessons)
}

/// The model weighs each project's lessons by themselves, unless the home looks for what they share.
fn by_project(drafting: &Drafting, lessons: Vec<Lesson>) -> BTreeMap<Option<String>, Vec<Lesson>> {
    let is_apart = !drafting.home.settings.knowledge.across_projects;
    let mut parts = BTreeMap::<_, Vec<_>>::new();
    for lesson in lessons {
        parts.entry(lesson.project.clone().filter(|_| is_apart)).or_default().push(lesson);
    }
    parts
}

pub(super) fn plan<'a>(judge: &Judge<'a>) -> Planned<'a> {
    let Judge { drafting, context, .. } = judge;
    let instructions = drafting.library.instructions(&drafting.queue)?;
    let agents = agents_lessons(judge)?;
    if instructions.is_empty() && agents.is_empty() {
        return Ok(Err("no approved pattern is an instruction of yours, and the agent's own rules come after its \
             skills, from the lessons that those leave; run `stillhouse distill` or `stillhouse insight`, and approve \
             what it proposes"
            .to_owned()));
    }
    let usual = [context.rules()?, context.own_files()?, context.declined(Layer::Rules)?].concat();
    let others = [context.blocks(Layer::Constitution)?, context.blocks(Layer::Identity)?, context.skills()?];
    let with_layers = [usual.clone(), others.concat()].concat();
    let reply_tokens = judge.writer.chat.settings.reply_tokens();
    let mut groups = Vec::new();
    let mut questions: Vec<(&[&str], _, _)> = Vec::new();
    for (project, lessons) in by_project(drafting, instructions) {
        let applies = |entry: &&Entry| match &entry.subject {
            Subject::File(file, _) => {
                project_of(file.text()).is_none_or(|name| project.as_deref() == Some(name))
            }
            Subject::Declined(_) | Subject::Other => true,
        };
        questions.push((&["consolidate", "rule"], usual.iter().filter(applies).cloned().collect(), lessons));
    }
    questions.push((&["principles", "rule", "worth"], with_layers, agents));
    for (prompts, context, lessons) in questions {
        let lessons = judge.unplaced(lessons, &[Layer::Rules])?;
        groups.extend(judge.ask(Question {
            prompts,
            preamble: Vec::new(),
            context,
            lessons,
            is_indivisible: false,
            field: "groups",
            schema: &|lessons| schema(lessons, reply_tokens),
            check: &check,
            gist: &|group| Some(group.draft.as_ref()?.lines[0].text.clone()),
        })?);
    }

    let taken = drafting.cited_by(&drafting.file_versions.layer(&drafting.home.store, Layer::Rules)?)?;
    let mut candidates = Vec::new();
    for (shown, group) in groups {
        let cited: Vec<_> = group.cites.iter().map(|at| &shown.lessons[*at]).collect();
        if is_taken(&cited, &taken) {
            continue;
        }
        let set_aside = cited.iter().map(|sourced| sourced.lesson.text.clone()).collect::<Vec<_>>();
        match candidate(drafting, &shown, group) {
            Ok(candidate) => candidates.push(candidate),
            Err(reason) => judge
                .writer
                .losses()
                .set_aside
                .extend(set_aside.into_iter().map(|text| SetAside { text, reason })),
        }
    }
    Ok(Ok(candidates))
}

/// The rule to propose, or why there is none.
fn candidate<'a>(
    drafting: &'a Drafting,
    shown: &Rc<Shown>,
    group: Group,
) -> Result<Candidate<'a>, &'static str> {
    let cited: Vec<_> = group.cites.iter().map(|at| &shown.lessons[*at]).collect();
    let evidence = lessons::evidence(cited.iter().map(|sourced| &sourced.lesson));
    let total = |evidence: &[(_, u32)]| evidence.iter().map(|(_, support)| support).sum();
    let (draft, replaced) = match (group.verdict, group.of, group.draft) {
        (Verdict::New, _, Some(draft)) => (draft, None),
        (Verdict::Replaces, Some(Subject::File(file, line)), Some(draft)) => (draft, Some((file, line))),
        (Verdict::Same, Some(Subject::Declined(then)), Some(draft))
            if has_clearly_grown(total(&then), total(&evidence)) =>
        {
            (draft, None)
        }
        (Verdict::Same, Some(Subject::Declined(_)), _) => return Err("declined before"),
        (Verdict::Same, ..) => return Err("a rule already"),
        (Verdict::Written, ..) => return Err(WRITTEN),
        _ => return Err("not a rule"),
    };
    let conversations =
        cited.iter().flat_map(|sourced| &sourced.conversations).collect::<BTreeSet<_>>().len();
    let is_stated = cited.iter().any(|sourced| sourced.is_stated);
    let is_operators = cited.iter().all(|sourced| sourced.lesson.from_operator);
    if is_operators && conversations < 2 && !is_stated && replaced.is_none() {
        return Err("asked for only once");
    }
    let projects: BTreeSet<_> =
        cited.iter().filter_map(|sourced| sourced.lesson.project.as_deref()).collect();
    let is_across = drafting.home.settings.knowledge.across_projects;
    if is_across && projects.len() < 2 {
        return Err("asked for in only one project");
    }
    // A rule for one project is an exception to one for all, which stays.
    let replaced =
        replaced.filter(|(file, _)| is_across || project_of(file.text()) == projects.first().copied());
    let weight =
        conversations as f64 + f64::from(is_stated) / 2.0 + f64::from(is_operators) * OPERATOR_WEIGHT;
    let shown = Rc::clone(shown);
    let write = move || {
        let lessons = shown.bare_lessons();
        let written = match replaced {
            Some((file, line)) => replace(drafting, &lessons, &draft, &file, line),
            None => rules::lay_out(drafting, &lessons, &draft),
        };
        let count = if is_operators {
            format!(" (you asked in {})", counted(conversations, "conversation"))
        } else {
            String::new()
        };
        Ok(written?.map(|(proposal, title)| (proposal, title + &count)))
    };
    Ok(Candidate { weight, evidence, from_operator: is_operators, write: Box::new(write) })
}

/// Puts `draft` in the place of `old`, or of its one `line`. Where that has gone since, the rule gets a new file.
fn replace(
    drafting: &Drafting,
    lessons: &[Lesson],
    draft: &Draft,
    old: &Item<Document>,
    line: Option<usize>,
) -> Written {
    let Some(now) = drafting.file_versions.read(&drafting.home.store, &old.path)? else {
        return rules::lay_out(drafting, lessons, draft);
    };
    let was = line.and_then(|line| old.text().lines().nth(line));
    let sheet = match was.and_then(|was| Some((was, now.text().lines().position(|text| text == was)?))) {
        Some((was, at)) => {
            let mut sheet = Sheet::new(drafting.writer.author(), Some(&now));
            let marker = was.trim_end().strip_suffix(markdown::unlabelled(was)).unwrap_or_default();
            sheet.lines[at] = sheet.cited_line(marker, lessons, &draft.lines[0]);
            sheet
        }
        None if line.is_none() && now.id() == old.id() => rules::sheet(drafting, lessons, draft),
        None => return rules::lay_out(drafting, lessons, draft),
    };
    let edit = sheet.into_edit(&drafting.file_versions, &old.path);
    Ok(Some((Proposal::of_edits(vec![edit]), format!("Replace a rule: {}", draft.title))))
}
