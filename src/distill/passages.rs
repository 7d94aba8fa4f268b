//! Finds the statements in an episode that are worth embedding.

use std::collections::HashMap;
use std::ops::Range;

use serde::{Deserialize, Serialize};

use super::outside::{self, Outside};
use super::text::standalone::{self, Statement};
use super::text::{commentary, correction, noise};
use crate::flow::{Map, Spec};
use crate::record::{Body, Id, Item, Ref};
use crate::source::{Episode, Field, Origin, TURN};

/// How much of a summary must open the text that it summarises.
const TWIN_PREFIX_CHARS: usize = 48;
/// The records of one action are written within moments of each other.
const TWIN_SECONDS: i64 = 120;

/// A statement that stands alone, and the span of an episode that it comes from.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Passage {
    /// The statement, without emphasis marks or a linking opener.
    pub text: String,
    /// Whose words it is; never [`Origin::External`].
    pub origin: Origin,
    /// The name of the episode's field.
    pub field: String,
    /// The bytes of that field's text.
    pub span: Range<usize>,
    /// Where a chat model worded the text: the hash of the sentence that it cites.
    pub(crate) worded_from: Option<Id>,
}

impl Body for Passage {
    const KIND: &'static str = "passage";
}

impl Passage {
    /// Whether a chat model worded the text. Otherwise it is quoted from the span.
    pub fn is_worded(&self) -> bool {
        self.worded_from.is_some()
    }

    pub(crate) fn episode(passage: &Item<Self>) -> Ref<Episode> {
        Ref::assume(passage.parents().first().copied().unwrap_or_default())
    }

    /// The span, letter for letter.
    pub(crate) fn quote<'a>(&self, episode: &'a Episode) -> &'a str {
        let field = episode.fields().iter().find(|field| field.name == self.field);
        field.and_then(|field| field.text.get(self.span.clone())).unwrap_or_default()
    }
}

/// An episode with the one that it repeats: a short twin with the fuller record of the same action, or the
/// agent's turn with the external text that it quotes.
pub(crate) type Paired = (Item<Episode>, Option<Item<Episode>>);

fn is_summary_record(episode: &Episode) -> bool {
    matches!(episode.kind(), "interaction" | "post")
}

fn opening(text: &str) -> String {
    text.trim().trim_end_matches("...").chars().take(TWIN_PREFIX_CHARS).collect()
}

/// Pairs each of a day's episodes with its fuller twin.
pub(crate) fn pair_twins<'a>(episodes: impl Iterator<Item = &'a Item<Episode>> + Clone) -> Vec<Paired> {
    let openings = |episode: &'a Item<Episode>| {
        let texts = episode.spoken().map(|field| field.text.as_str()).chain([episode.title()]);
        texts.map(opening).filter(|opening| !opening.is_empty())
    };
    let (mut by_opening, mut by_post) = (HashMap::new(), HashMap::<&str, Vec<_>>::new());
    for full in
        episodes.clone().filter(|episode| !is_summary_record(episode) && episode.spoken().next().is_some())
    {
        openings(full).for_each(|opening| by_opening.entry(opening).or_insert_with(Vec::new).push(full));
        by_post.entry(full.post_id()).or_default().push(full);
    }
    by_post.remove("");
    let twin = |short: &'a Item<Episode>| {
        let distance = |full: &&Item<Episode>| full.time().seconds_since(short.time()).abs();
        let nearest = |fulls: &[&'a Item<Episode>]| {
            let after = fulls.partition_point(|full| full.time() <= short.time());
            fulls[after.saturating_sub(1)..].iter().take(2).copied().min_by_key(distance)
        };
        let same_post =
            || nearest(by_post.get(short.post_id())?).filter(|full| distance(full) <= TWIN_SECONDS);
        openings(short).find_map(|opening| nearest(by_opening.get(&opening)?)).or_else(same_post)
    };
    let has_twin = |episode: &Item<Episode>| is_summary_record(episode) && episode.spoken().next().is_some();
    episodes
        .map(|episode| (episode.clone(), has_twin(episode).then(|| twin(episode).cloned()).flatten()))
        .collect()
}

/// Pairs each of a day's episodes with its twin, or with what it quotes.
pub(crate) fn pair(episodes: &[Item<Episode>]) -> Vec<Paired> {
    let mut paired = pair_twins(episodes.iter());
    for (at, source) in outside::quoted(&Vec::from_iter(episodes)) {
        paired[at].1 = Some(source.clone());
    }
    paired
}

/// Why the whole episode is noise, where that shows without a model.
pub(crate) fn screen((episode, twin): &Paired) -> Option<&'static str> {
    if twin.is_some() && is_summary_record(episode) {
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
    let (outside, mut judged) = (Outside::of(episode, quoted), Vec::new());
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
        Spec::new(super::pipeline::PASSAGES, 1)
    }

    fn apply(&self, paired: &Paired) -> Vec<Passage> {
        if screen(paired).is_some() {
            return Vec::new();
        }
        judge(&paired.0, paired.1.as_deref()).into_iter().filter_map(|judged| judged.outcome.ok()).collect()
    }
}
