//! Rules from the operator's standing instructions: in their own wording, or else as quotations.

use std::collections::{BTreeMap, BTreeSet};

use super::layout::{self, Sheet};
use super::lessons::Lesson;
use super::plan::{Drafting, Written};
use crate::distill::Pattern;
use crate::distill::instructions::{remark, wording};
use crate::engine::record::{Item, Ref};
use crate::error::Result;
use crate::home::documents::Author;
use crate::home::layers::{ASKED_FOR, Layer};
use crate::text::phrasing::{abridge, capitalized, counted, one_line};
use crate::text::words::{FUNCTION, content_stems, words};

const QUOTATIONS: usize = 3;
const QUOTATION_CHARS: usize = 200;

/// How a lesson of the operator's can be written down.
pub(super) enum Form {
    Rule(String),
    /// No wording reads as a rule. These are all that it has, clearest first.
    Habit(Vec<String>),
}

/// `None` for a pattern that was not taken for an instruction, and does not read as one.
pub(super) fn form(drafting: &Drafting, lesson: &Lesson) -> Result<Option<Form>> {
    let store = &drafting.home.store;
    let pattern: Item<Pattern> = store.get(Ref::assume(lesson.origin.patterns[0]))?;
    if lesson.text != crate::text::markdown::plain(&pattern.text) {
        // The operator has reworded its row.
        return Ok(Some(Form::Rule(lesson.text.clone())));
    }
    if pattern.instruction.is_none() {
        return Ok(wording::as_rule(&lesson.text).map(Form::Rule));
    }
    if let Some(rule) = pattern.rule() {
        return Ok(Some(Form::Rule(rule.to_owned())));
    }
    let passages = pattern.wordings.iter().filter_map(|(passage, ..)| store.get_intact(*passage).transpose());
    let said: Vec<String> = passages.map(|passage| Ok(passage?.text.clone())).collect::<Result<_>>()?;
    Ok((!said.is_empty()).then_some(Form::Habit(said)))
}

/// The one or two words that most of `said` share, as they were first typed.
fn subject(said: &[String]) -> Option<String> {
    let mut uses = BTreeMap::<_, (BTreeSet<usize>, String)>::new();
    for (at, text) in said.iter().enumerate() {
        let tokens = text.split_whitespace().map(|token| token.trim_matches(|c: char| !c.is_alphanumeric()));
        let tokens: Vec<&str> =
            tokens.filter(|token| !words(token).iter().all(|word| FUNCTION.has(word))).collect();
        for phrase in tokens.windows(1).chain(tokens.windows(2)).map(|run| run.join(" ")) {
            if !remark::terms(&phrase).is_empty() {
                uses.entry(content_stems(&phrase)).or_insert_with(|| (BTreeSet::new(), phrase)).0.insert(at);
            }
        }
    }
    // Two words say more than one, and may be a little rarer for it.
    let merit = |(sayers, phrase): &(BTreeSet<usize>, String)| {
        (sayers.len() > 1, sayers.len() * if phrase.contains(' ') { 3 } else { 2 })
    };
    uses.into_values().max_by_key(merit).map(|(_, phrase)| abridge(&capitalized(&phrase), 60))
}

/// A file that quotes the habit. The operator can type a rule in its place while approving.
pub(super) fn write_habit(drafting: &Drafting, lesson: &Lesson, said: &[String]) -> Written {
    let title = one_line(&subject(said).unwrap_or_else(|| abridge(&lesson.text, 60)));
    let mut seen = BTreeSet::new();
    let distinct = said.iter().filter(|text| seen.insert(content_stems(text))).take(QUOTATIONS);
    let quotations: Vec<_> =
        distinct.map(|text| format!("“{}”", abridge(&one_line(text), QUOTATION_CHARS))).collect();
    let conversations = counted(lesson.support, "conversation");
    let mut sheet = Sheet::new(Author::Quoted, None);
    sheet.head(&title, lesson.project.as_ref());
    sheet.frame(&[""]);
    sheet
        .lines
        .push((format!("{ASKED_FOR}{conversations}:** {}", quotations.join(" ")), lesson.origin.clone()));
    let (_, path) = layout::new_file(Layer::Rules, &title, drafting.library.today);
    Ok(Some((
        layout::creation(&drafting.file_versions, sheet, &path),
        format!(
            "Habit{}: {title} (you asked for this in {conversations})",
            layout::scope(lesson.project.as_ref())
        ),
    )))
}
