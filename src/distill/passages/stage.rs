//! Judges each sentence of an episode, and keeps those that stand alone and those that the operator typed.

use std::cell::LazyCell;
use std::ops::Range;

use super::outside::Outside;
use super::passage::Passage;
use super::standalone::{self, Statement};
use super::twins::{Paired, is_summary_record};
use super::{commentary, noise, typed};
use crate::distill::logic;
use crate::distill::stage_names::PASSAGES;
use crate::engine::flow::{Map, Spec};
use crate::source::{Episode, Field, Origin, TURN};
use crate::text::heads::sentence;
use crate::text::{credentials, lists};

/// People type "test it" and paste errors above what they have to say, and neither makes their turn noise.
fn noise_in(episode: &Episode, field: &Field) -> Option<&'static str> {
    let is_typed = field.origin == Origin::Operator && episode.is_from_transcript();
    if is_typed { None } else { noise::recognize(&field.text) }
}

/// Why the whole episode is noise, where that shows without a model. `narration` is the setting of that name.
pub(crate) fn screen(Paired { episode, repeats }: &Paired, narration: bool) -> Option<&'static str> {
    if !narration && episode.is_narration() {
        return Some("the agent's narration");
    }
    if repeats.is_some() && is_summary_record(episode) {
        return Some("the short twin of another record");
    }
    match episode.spoken().map(|field| noise_in(episode, field)).collect::<Option<Vec<_>>>()?.first() {
        Some(reason) => Some(reason),
        None if episode.kind() == "tool_call" => Some("a tool call"),
        None if episode.fields().is_empty() => Some("no text"),
        None => Some("no text of its own"),
    }
}

/// A sentence of an episode, with its passage or the rule that dropped it.
pub(crate) struct Judged<'a> {
    /// The field's whole text.
    pub text: &'a str,
    pub field: &'a str,
    pub span: Range<usize>,
    pub outcome: Result<Passage, &'static str>,
}

/// Every sentence of a field, by the rules for its speaker.
pub(crate) fn statements(field: &Field) -> Vec<(Range<usize>, Result<Statement, &'static str>)> {
    if field.origin == Origin::Operator {
        typed::judge_all(&field.text)
    } else {
        standalone::judge_all(&field.text)
    }
}

/// `quoted` is the external episode that it repeats, if any.
pub(crate) fn judge<'a>(episode: &'a Episode, quoted: Option<&Episode>) -> Vec<Judged<'a>> {
    let outside = Outside::of(episode, quoted);
    let mut judged = Vec::new();
    for field in episode.spoken() {
        let noise = noise_in(episode, field);
        // One may reach beyond a sentence, or be announced in the sentence before.
        let secrets = LazyCell::new(|| credentials::find(&field.text));
        for (span, outcome) in statements(field) {
            let outcome = noise.map_or(outcome, Err).and_then(|statement| {
                if secrets.iter().any(|secret| secret.start < span.end && span.start < secret.end) {
                    return Err("holds a credential");
                }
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
                    typed: field.origin == Origin::Operator && episode.is_from_transcript(),
                })
            });
            judged.push(Judged { text: &field.text, field: &field.name, span, outcome });
        }
    }
    judged
}

pub(crate) struct Passages {
    pub narration: bool,
}

impl Map for Passages {
    type Input = Paired;
    type Output = Passage;

    fn spec(&self) -> Spec {
        let files = &[
            lists::ABBREVIATIONS,
            lists::COMMENTARY,
            lists::CONFLICT,
            lists::CREDENTIALS,
            lists::FOREIGN,
            lists::FUNCTION,
            lists::LANGUAGES,
            lists::NOISE,
            lists::STANDALONE,
            lists::WORDING,
        ];
        logic::with_lists(logic::reading_episodes(Spec::new(PASSAGES, 5)), files)
            .with("head", sentence::digest())
            .with("narration", self.narration)
    }

    fn apply(&self, paired: &Paired) -> Vec<Passage> {
        if screen(paired, self.narration).is_some() {
            return Vec::new();
        }
        judge(&paired.episode, paired.repeats.as_deref())
            .into_iter()
            .filter_map(|judged| judged.outcome.ok())
            .collect()
    }
}
