//! The writer that has a chat model word a draft, and keeps only what passes code's checks.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use serde_json::{Value, json};

use super::plan::SetAside;
use super::writer::{Brief, Draft, Line, Section, Task, Writer};
use crate::distill::chat::asker::{Asker, Prompts, read_prompts, speakers};
use crate::distill::chat::claims::{self, Checked};
use crate::engine::flow::Recorder;
use crate::error::Result;
use crate::home::documents::Author;
use crate::home::{Home, consent};
use crate::model::chat::{Chat, ChatSettings, Request, Use};
use crate::text::phrasing::one_line;
use crate::text::{credentials, markdown};

const MAX_TITLE_CHARS: usize = 70;

pub(super) const SKILL: [(&str, Section); 4] = [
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
    pub set_aside: Vec<SetAside>,
    /// A reply that the others depend on is missing.
    pub is_unfinished: bool,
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

pub(super) fn title_schema() -> Value {
    json!({"type": "string", "maxLength": MAX_TITLE_CHARS})
}

/// The title, if it is whole and safe.
pub(super) fn fit_title(title: &Value) -> Option<String> {
    let title = one_line(&markdown::plain(title.as_str()?)).trim_end_matches('.').to_owned();
    let is_whole = title.chars().any(char::is_alphanumeric) && title.chars().count() < MAX_TITLE_CHARS - 1;
    (is_whole && !credentials::taints(&title)).then_some(title)
}

/// What code makes of a reply, or why it can make nothing of it; and how many claims it dropped.
pub(crate) type Read<T> = (Result<T, &'static str>, u64);

/// `None` where the model declines.
fn read(brief: &Brief, evidence: &[&str], value: &Value) -> Read<Option<Draft>> {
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
    let draft = match brief.task {
        _ if lines.is_empty() && dropped == 0 => Ok(None),
        _ if lines.is_empty() => Err("no line of the chat model's draft passed the checks"),
        Task::Rule if lines.iter().all(|line| line.section != Section::Do) => {
            Err("the chat model's rule does not say what to do")
        }
        Task::Amendment(_) if lines.iter().any(|line| line.text.contains('\n')) => {
            Err("the chat model's amendment is refused: it would change the constitution's structure")
        }
        _ => Ok(Some(Draft {
            title: fit_title(&value["title"]).unwrap_or_else(|| brief.title.clone()),
            lines,
        })),
    };
    (draft, dropped)
}

impl<'a> ChatWriter<'a> {
    pub fn new(
        home: &Home,
        settings: &ChatSettings,
        recorder: &'a Recorder<'a>,
        dry_run: bool,
    ) -> Result<Self> {
        let chat = Arc::new(consent::chat(&home.root, settings, &home.events, dry_run));
        Ok(Self {
            recorder,
            chat,
            prompts: read_prompts(&home.root, &[Use::Draft])?,
            losses: Mutex::default(),
        })
    }

    pub fn losses(&self) -> MutexGuard<'_, Losses> {
        self.losses.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// What `read` makes of the reply to `request`; `None` where there is no reply of use.
    pub fn ask<T>(&self, mut request: Request, read: impl Fn(&Value) -> Read<T>) -> Result<Option<T>> {
        // A recorded reply that was of no use is passed over, so that each command tries once more.
        while self
            .recorder
            .recall(&*self.chat, &request)?
            .is_some_and(|reply| read(&reply.value()).0.is_err())
        {
            request.attempt += 1;
        }
        let Some(reply) = self.recorder.ask(&*self.chat, &request)? else { return Ok(None) };
        let (outcome, dropped) = read(&reply.value());
        let mut losses = self.losses();
        losses.dropped_claims += dropped;
        losses.failures.extend(outcome.as_ref().err().map(|cause| (*cause).to_owned()));
        Ok(outcome.ok())
    }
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
            claims::schema(evidence.len(), 0..=most, (!sections.is_empty()).then_some(("section", section)));
        let (schema, preamble) = match brief.task {
            Task::Skill | Task::Rule => (json!({"title": title_schema(), "lines": lines}), None),
            Task::Amendment(clause) => (json!({ "lines": lines }), Some(format!("Clause: {clause}"))),
            Task::SkillAddition | Task::Identity => (json!({ "lines": lines }), None),
        };
        let speakers = speakers(brief.lessons.iter().map(|lesson| lesson.from_operator));
        let preamble: Vec<String> = preamble.into_iter().chain([speakers]).collect();
        let asker = Asker::new(&self.chat, &self.prompts, &[prompt]);
        let request = asker.request(&preamble, &evidence, &claims::object_schema(schema));
        let answer = self.ask(request, |reply| read(brief, &evidence, reply))?;
        if let (Some(None), Some(lesson)) = (&answer, evidence.first()) {
            self.losses()
                .set_aside
                .push(SetAside { text: (*lesson).to_owned(), reason: "declined by the model" });
        }
        Ok(answer.flatten())
    }
}
