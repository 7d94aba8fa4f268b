//! Judges each sentence of an episode, and keeps those that stand alone.

use std::ops::Range;

use super::outside::Outside;
use super::passage::Passage;
use super::standalone::{self, Statement};
use super::twins::{Paired, is_summary_record};
use super::{commentary, correction, noise};
use crate::distill::logic;
use crate::distill::stage_names::PASSAGES;
use crate::engine::flow::{Map, Spec};
use crate::source::{Episode, Field, Origin, TURN};
use crate::text::lists;

/// Why the whole episode is noise, where that shows without a model.
pub(crate) fn screen(Paired { episode, repeats }: &Paired) -> Option<&'static str> {
    if repeats.is_some() && is_summary_record(episode) {
        return Some("the short twin of another record");
    }
    match episode.spoken().map(|field| noise::recognize(&field.text)).collect::<Option<Vec<_>>>()?.first() {
        Some(reason) => Some(reason),
        None if episode.kind() == "tool_call" => Some("a tool call"),
        None if episode.fields().is_empty() => Some("no text"),
        None => Some("no text of its own"),
    }
}

/// A sentence of an episode, with its passage or the rule that dropped it.
pub(crate) struct Judged<'a> {
    pub sentence: &'a str,
    pub outcome: Result<Passage, &'static str>,
}

/// Every sentence of a field, by the rules for its speaker.
pub(crate) fn statements(field: &Field) -> Vec<(Range<usize>, Result<Statement, &'static str>)> {
    if field.origin == Origin::Operator {
        correction::judge_all(&field.text)
    } else {
        standalone::judge_all(&field.text)
    }
}

/// `quoted` is the external episode that it repeats, if any.
pub(crate) fn judge<'a>(episode: &'a Episode, quoted: Option<&Episode>) -> Vec<Judged<'a>> {
    let outside = Outside::of(episode, quoted);
    let mut judged = Vec::new();
    for field in episode.spoken() {
        let noise = noise::recognize(&field.text);
        for (span, outcome) in statements(field) {
            let outcome = noise.map_or(outcome, Err).and_then(|statement| {
                if outside.has(&statement.text) {
                    return Err("repeats the outside text");
                }
                if field.origin == Origin::Own
                    && episode.kind() == TURN
                    && commentary::is_commentary(&statement.text)
                {
                    return Err("commentary on the work in hand");
                }
                Ok(Passage {
                    text: statement.text,
                    origin: field.origin,
                    field: field.name.clone(),
                    span: statement.span,
                    worded_from: None,
                })
            });
            judged.push(Judged { sentence: &field.text[span], outcome });
        }
    }
    judged
}

pub(crate) struct Passages;

impl Map for Passages {
    type Input = Paired;
    type Output = Passage;

    fn spec(&self) -> Spec {
        let files = &[
            lists::ABBREVIATIONS,
            lists::COMMENTARY,
            lists::CORRECTION,
            lists::FOREIGN,
            lists::FUNCTION,
            lists::NOISE,
            lists::OPPOSITES,
            lists::STANCE,
            lists::STANDALONE,
        ];
        logic::with_lists(logic::reading_episodes(Spec::new(PASSAGES, 2)), files)
    }

    fn apply(&self, paired: &Paired) -> Vec<Passage> {
        if screen(paired).is_some() {
            return Vec::new();
        }
        judge(&paired.episode, paired.repeats.as_deref())
            .into_iter()
            .filter_map(|judged| judged.outcome.ok())
            .collect()
    }
}
