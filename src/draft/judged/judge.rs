//! Puts lessons and their context before the model, in one request where they fit.

use std::collections::BTreeSet;
use std::rc::Rc;

use serde_json::Value;

use super::context::{Context, Entry, Subject};
use crate::distill::chat::asker::{Asker, LINE_TOKENS};
use crate::distill::chat::claims::{self, Checked};
use crate::distill::chat::subjects;
use crate::draft::chat_writer::ChatWriter;
use crate::draft::lessons::Lesson;
use crate::draft::plan::Drafting;
use crate::draft::sourced::{MAX_QUOTATIONS, Sourced};
use crate::draft::writer::{Line, Section};
use crate::engine::record::Id;
use crate::error::Result;
use crate::gate::decision::Command;
use crate::home::layers::Layer;
use crate::model::chat::tokens_at_most;
use crate::text::phrasing::counted;

/// The most requests for one layer, which bounds what a command can cost.
const MAX_REQUESTS: usize = 6;
const MAX_KINDS: usize = 5;
/// What the line that names those takes.
const KINDS_TOKENS: usize = 64;

pub(super) struct Judge<'a> {
    pub drafting: &'a Drafting<'a>,
    pub writer: &'a ChatWriter<'a>,
    pub context: Context<'a>,
}

/// What is asked about one layer.
pub(super) struct Question<'q, T> {
    pub prompts: &'static [&'static str],
    /// Lines that every request must have.
    pub preamble: Vec<String>,
    pub context: Vec<Entry>,
    /// Strongest first.
    pub lessons: Vec<Lesson>,
    /// Whether the answer has to come from a single request.
    pub is_indivisible: bool,
    /// The field of the reply that lists its drafts.
    pub field: &'static str,
    /// The schema of that list, given the number of lessons.
    pub schema: &'q dyn Fn(usize) -> Value,
    /// One draft, if it passes the checks.
    pub check: &'q dyn Fn(&Shown, &Value) -> Option<T>,
    /// How a draft is shown to the later requests, so that they do not repeat it.
    pub gist: &'q dyn Fn(&T) -> Option<String>,
}

/// What one request showed.
pub(super) struct Shown {
    pub lessons: Vec<Sourced>,
    wordings: Vec<String>,
    /// Each with its label.
    context: Vec<(String, Entry)>,
}

impl Shown {
    /// What a label such as "R2" stands for.
    pub fn named(&self, label: &Value, letter: char) -> Option<&Subject> {
        let label = label.as_str()?.trim();
        let (_, entry) = self.context.iter().find(|(own, _)| own.eq_ignore_ascii_case(label))?;
        (entry.letter == letter).then_some(&entry.subject)
    }

    /// The line, if `text` is a sound sentence that draws on the lessons at `cites`.
    pub fn line(&self, section: Section, text: &Value, cites: &[usize]) -> Option<Line> {
        let cited: Vec<&str> = cites.iter().map(|at| self.wordings[*at].as_str()).collect();
        let text = claims::sentence(text, &cited).filter(|text| claims::is_grounded(text, &cited, &cited))?;
        Some(Line { section, text, cites: cites.to_vec() })
    }

    /// The same for a claim, which has both.
    pub fn claim(&self, section: Section, claim: &Value) -> Option<Line> {
        self.line(section, &claim["text"], &claims::positions(&claim["cites"], self.lessons.len())?)
    }

    /// The lessons that `lines` cite, each once.
    pub fn cited<'l>(&self, lines: impl IntoIterator<Item = &'l Line>) -> Vec<&Sourced> {
        let cites: BTreeSet<usize> = lines.into_iter().flat_map(|line| line.cites.iter().copied()).collect();
        cites.into_iter().map(|at| &self.lessons[at]).collect()
    }

    /// What its lines are laid out from.
    pub fn bare_lessons(&self) -> Vec<Lesson> {
        self.lessons.iter().map(|sourced| sourced.lesson.clone()).collect()
    }
}

fn tokens(line: &str) -> usize {
    tokens_at_most(line) + LINE_TOKENS
}

fn labelled(context: Vec<Entry>) -> Vec<(String, Entry)> {
    let mut labelled: Vec<(String, Entry)> = Vec::new();
    for entry in context {
        let number = 1 + labelled.iter().filter(|(_, earlier)| earlier.letter == entry.letter).count();
        labelled.push((format!("{}{number}", entry.letter), entry));
    }
    labelled
}

/// Tells what the agent's work is, so that nothing is drafted for work that it only talks about.
fn kinds_of_work(lessons: &[Sourced]) -> Option<String> {
    let own = lessons.iter().filter(|sourced| !sourced.lesson.from_operator);
    let kinds: BTreeSet<&str> = own.flat_map(|sourced| &sourced.kinds).map(String::as_str).collect();
    let kinds: Vec<&str> = kinds.into_iter().take(MAX_KINDS).collect();
    (!kinds.is_empty())
        .then(|| format!("The agent's words are from log entries of the kinds: {}.", kinds.join(", ")))
}

impl<'a> Judge<'a> {
    pub fn new(drafting: &'a Drafting, writer: &'a ChatWriter, command: Command) -> Result<Self> {
        Ok(Self { drafting, writer, context: Context::new(drafting, command)? })
    }

    /// Those of `lessons` that stand in none of `layers`. Each idea is to have one place in the prompt.
    pub fn unplaced(&self, mut lessons: Vec<Lesson>, layers: &[Layer]) -> Result<Vec<Lesson>> {
        for layer in layers {
            let placed = self.drafting.cited_by(&self.context.files(*layer)?)?;
            lessons.retain(|lesson| !placed.contains(&lesson.key));
        }
        Ok(lessons)
    }

    /// Where not all of `context` fits `room`, those entries that lie nearest to a lesson.
    fn shortlist(&self, context: &[Entry], lessons: &[Sourced], room: usize) -> Result<Vec<Entry>> {
        if context.iter().map(|entry| tokens(&entry.text)).sum::<usize>() <= room {
            return Ok(context.to_vec());
        }
        let mut nearest = Vec::new();
        for (at, entry) in context.iter().enumerate() {
            let embedding = self.drafting.library.embeddings.of(&entry.text)?;
            nearest
                .push((lessons.iter().map(|sourced| sourced.lesson.embedding.cosine(&embedding)).max(), at));
        }
        nearest.sort_unstable_by(|a, b| b.cmp(a));
        let mut left = room;
        let mut fits =
            |at: &usize| left.checked_sub(tokens(&context[*at].text)).map(|rest| left = rest).is_some();
        let kept: BTreeSet<usize> = nearest.into_iter().map(|(_, at)| at).filter(|at| fits(at)).collect();
        Ok(kept.into_iter().map(|at| context[at].clone()).collect())
    }

    /// The lessons of each request, and how many quotations each lesson has room for.
    fn divide(
        &self,
        lessons: Vec<Lesson>,
        room: usize,
        requests: usize,
    ) -> Result<(Vec<Vec<Sourced>>, usize)> {
        let total = lessons.len();
        let mut all = Vec::new();
        let mut used = 0;
        for lesson in lessons {
            let sourced = Sourced::of(&self.drafting.home.store, lesson)?;
            used += tokens(&sourced.line(0));
            if used > room * requests && !all.is_empty() {
                break;
            }
            all.push(sourced);
        }
        if all.len() < total {
            let weakest = counted(total - all.len(), "weaker lesson");
            self.drafting.home.events.notice(format!(
                "the chat model is not shown {weakest}; a larger chat.context has room for more"
            ));
        }
        // An order that does not shift as days pass, so that the same lessons make the same request.
        all.sort_by_key(|sourced| (sourced.days.last().copied(), sourced.lesson.key));
        let size = |quotations| all.iter().map(|sourced| tokens(&sourced.line(quotations))).sum::<usize>();
        let needed = size(0).div_ceil(room.max(1));
        let quotations =
            (1..=MAX_QUOTATIONS).rfind(|quotations| size(*quotations) <= room * needed).unwrap_or(0);
        let sized: Vec<_> = all
            .iter()
            .map(|sourced| (sourced.lesson.embedding.vector(), tokens(&sourced.line(quotations))))
            .collect();
        let parts = subjects::divide(&sized, room);
        let mut all: Vec<_> = all.into_iter().map(Some).collect();
        let parts = parts.into_iter().map(|part| part.into_iter().filter_map(|at| all[at].take()).collect());
        Ok((parts.collect(), quotations))
    }

    /// The drafts that pass their checks, each with what its request showed. None while any reply is missing.
    pub fn ask<T>(&self, question: Question<T>) -> Result<Vec<(Rc<Shown>, T)>> {
        let Question { prompts, preamble, mut context, lessons, is_indivisible, field, schema, check, gist } =
            question;
        if lessons.is_empty() {
            return Ok(Vec::new());
        }
        let asker = Asker::new(&self.writer.chat, &self.writer.prompts, prompts);
        let room = asker
            .room()
            .saturating_sub(KINDS_TOKENS + preamble.iter().map(|line| tokens(line)).sum::<usize>());
        let wanted: usize = context.iter().map(|entry| tokens(&entry.text)).sum();
        // The part of a request that the lessons leave, at the least, for the context and for earlier drafts.
        let kept_back = (wanted + room / 12).min(room / 3);
        let (parts, quotations) =
            self.divide(lessons, room - kept_back, if is_indivisible { 1 } else { MAX_REQUESTS })?;
        let mut drafts = Vec::new();
        for lessons in parts {
            let numbered =
                lessons.iter().zip(1..).map(|(one, number)| format!("[{number}] {}", one.line(quotations)));
            let numbered: Vec<String> = numbered.collect();
            let left = room.saturating_sub(lessons.iter().map(|one| tokens(&one.line(quotations))).sum());
            let shown = Rc::new(Shown {
                context: labelled(self.shortlist(&context, &lessons, left)?),
                wordings: lessons.iter().map(Sourced::wording).collect(),
                lessons,
            });
            let entries = shown.context.iter().map(|(label, entry)| format!("{label}: {}", entry.text));
            let lines: Vec<String> = preamble
                .iter()
                .cloned()
                .chain(entries)
                .chain(kinds_of_work(&shown.lessons))
                .chain(numbered)
                .collect();
            let about = shown.lessons.iter().flat_map(|sourced| sourced.episodes.iter().copied()).collect();
            let schema = claims::object_schema(Value::from_iter([(field, schema(shown.lessons.len()))]));
            let read = |reply: &Value| match Checked::of(&reply[field], |draft| check(&shown, draft)) {
                Checked { kept, dropped } if kept.is_empty() && dropped > 0 => {
                    (Err("none of the chat model's drafts passed the checks"), dropped)
                }
                Checked { kept, dropped } => (Ok(kept), dropped),
            };
            let Some(kept) = self.writer.ask(asker.enclose(&lines, about, &schema), read)? else {
                self.writer.losses().is_unfinished = true;
                if self.writer.chat.requests().is_empty() { continue } else { break }
            };
            context.extend(kept.iter().filter_map(gist).map(|text| Entry {
                letter: 'N',
                text: format!("(just drafted from other lessons; do not repeat it) {text}"),
                subject: Subject::Other,
            }));
            drafts.extend(kept.into_iter().map(|draft| (Rc::clone(&shown), draft)));
        }
        Ok(drafts)
    }
}

/// Whether most of `cited` are behind a line already, as they are once a draft of this sitting has been approved.
pub(super) fn is_taken(cited: &[&Sourced], taken: &BTreeSet<Id>) -> bool {
    2 * cited.iter().filter(|sourced| taken.contains(&sourced.lesson.key)).count() > cited.len()
}
