//! The writer that has a chat model word a draft, and keeps only what passes code's checks.

use std::sync::{Arc, Mutex, PoisonError};

use serde_json::json;

use super::writer::{Brief, Draft, Line, Section, Task, Writer};
use crate::distill::chat::asker::{Asker, Prompts};
use crate::distill::chat::claims::{self, Checked};
use crate::engine::flow::Recorder;
use crate::error::Result;
use crate::home::documents::Author;
use crate::model::chat::{Chat, Reply};
use crate::text::{credentials, markdown};

const MAX_TITLE_CHARS: usize = 70;

const SKILL: [(&str, Section); 4] = [
    ("context", Section::Context),
    ("problem", Section::Problem),
    ("solution", Section::Solution),
    ("when", Section::WhenToUse),
];
const RULE: [(&str, Section); 3] = [("do", Section::Do), ("when", Section::When), ("why", Section::Why)];

#[derive(Default)]
pub(crate) struct Losses {
    pub dropped_claims: u64,
    /// Why each reply that gave no draft did not.
    pub failures: Vec<String>,
}

pub(crate) struct ChatWriter<'a> {
    pub recorder: &'a Recorder<'a>,
    pub chat: Arc<Chat>,
    pub prompts: Prompts,
    pub losses: Mutex<Losses>,
}

/// The task's prompt, the sections that its lines choose from, and how many lines it may have.
fn form(task: Task) -> (&'static str, &'static [(&'static str, Section)], usize) {
    match task {
        Task::Skill => ("skill", &SKILL, 6),
        Task::SkillAddition => ("skill", &SKILL[1..], 4),
        Task::Rule => ("rule", &RULE, 3),
        Task::Identity => ("identity", &[], 5),
        Task::Amendment(_) => ("amendment", &[], 2),
    }
}

/// The draft in `reply` or why there is none, and how many claims were dropped.
fn read(brief: &Brief, evidence: &[&str], reply: &Reply) -> (Result<Draft, &'static str>, u64) {
    let value = reply.value();
    let (_, sections, _) = form(brief.task);
    let mut seen = Vec::new();
    let Checked { kept: lines, dropped } = Checked::of(&value["lines"], |line| {
        let claim = claims::check(line, evidence)?;
        let section = sections
            .iter()
            .find(|(name, _)| line["section"] == *name)
            .map(|(_, section)| *section)
            .or(sections.is_empty().then_some(Section::Body))?;
        let is_single = matches!(section, Section::Context | Section::Do | Section::When | Section::Why);
        let repeats =
            seen.iter().any(|(earlier, text)| *text == claim.text || is_single && *earlier == section);
        seen.push((section, claim.text.clone()));
        (!repeats).then_some(Line { section, text: claim.text, cites: claim.cites })
    });
    let title = markdown::plain(value["title"].as_str().unwrap_or_default()).trim_end_matches('.').to_owned();
    let is_fit = title.chars().any(char::is_alphanumeric)
        && title.chars().count() < MAX_TITLE_CHARS - 1
        && !credentials::taints(&title);
    let draft = match brief.task {
        _ if lines.is_empty() => Err("no line of the chat model's draft passed the checks"),
        Task::Rule if lines.iter().all(|line| line.section != Section::Do) => {
            Err("the chat model's rule does not say what to do")
        }
        Task::Amendment(_) if lines.iter().any(|line| line.text.contains('\n')) => {
            Err("the chat model's amendment is refused: it would change the constitution's structure")
        }
        _ => Ok(Draft { title: if is_fit { title } else { brief.title.clone() }, lines }),
    };
    (draft, dropped)
}

impl Writer for ChatWriter<'_> {
    fn author(&self) -> Author {
        Author::Worded
    }

    fn write(&self, brief: &Brief) -> Result<Option<Draft>> {
        let (prompt, sections, most) = form(brief.task);
        let evidence: Vec<&str> = brief.lessons.iter().map(|lesson| lesson.text.as_str()).collect();
        let section =
            json!({"type": "string", "enum": sections.iter().map(|(name, _)| name).collect::<Vec<_>>()});
        let lines =
            claims::schema(evidence.len(), 1..=most, (!sections.is_empty()).then_some(("section", section)));
        let (schema, preamble) = match brief.task {
            Task::Skill | Task::Rule => {
                (json!({"title": {"type": "string", "maxLength": MAX_TITLE_CHARS}, "lines": lines}), None)
            }
            Task::Amendment(clause) => (json!({ "lines": lines }), Some(format!("Clause: {clause}"))),
            Task::SkillAddition | Task::Identity => (json!({ "lines": lines }), None),
        };
        let mut request = Asker::new(&self.chat, &self.prompts, prompt).request(
            preamble.as_slice(),
            &evidence,
            &claims::object_schema(schema),
        );
        // A recorded reply that gave no draft is passed over, so that each command tries once more.
        while self
            .recorder
            .recall(&*self.chat, &request)?
            .is_some_and(|reply| read(brief, &evidence, &reply).0.is_err())
        {
            request.attempt += 1;
        }
        let Some(reply) = self.recorder.ask(&*self.chat, &request)? else { return Ok(None) };
        let (draft, dropped) = read(brief, &evidence, &reply);
        let mut losses = self.losses.lock().unwrap_or_else(PoisonError::into_inner);
        losses.dropped_claims += dropped;
        losses.failures.extend(draft.as_ref().err().map(|cause| (*cause).to_owned()));
        Ok(draft.ok())
    }
}
