//! Picks what the operator typed, each turn with a line on what the agent had just done.

use std::collections::HashMap;

use super::utterance::{Sentence, Utterance};
use crate::distill::chat::asker::pack;
use crate::distill::classify::verdict::Class;
use crate::distill::logic;
use crate::distill::passages::typed;
use crate::distill::stage_names::TURNS;
use crate::engine::flow::{Graph, Map, Spec, Stream, named_input};
use crate::engine::record::Item;
use crate::model::chat::tokens_at_most;
use crate::source::{Episode, Origin, TURN};
use crate::text::phrasing::{abridge, single_spaced};
use crate::text::words::words;
use crate::text::{credentials, lists, sentences};

const SAID_CHARS: usize = 160;
/// A shorter sentence, such as "Done!", does not tell what happened.
const SAID_WORDS: usize = 4;
const CALL_CHARS: usize = 80;

/// An episode of the operator's.
#[derive(Clone)]
struct Prompted {
    episode: Item<Episode>,
    /// The agent's last turn or tool call in the conversation, if that is of the same day.
    before: Option<Item<Episode>>,
}

named_input!(Prompted { episode, before });

/// Conversations run side by side, so the episode before is found by its mark, and not by its time.
fn prompted(day: &[Item<Episode>]) -> Vec<Prompted> {
    let own = day.iter().filter(|episode| episode.is_from_transcript() && episode.origin() == Origin::Own);
    let by_mark: HashMap<String, _> = own.map(|episode| (episode.text_mark(), episode)).collect();
    let prompted = |episode: &Item<Episode>| Prompted {
        episode: episode.clone(),
        before: episode.value_at("follows").and_then(|mark| by_mark.get(&mark).copied().cloned()),
    };
    day.iter().filter(|episode| episode.origin() == Origin::Operator).map(prompted).collect()
}

/// The start of a call, or the last sentence of a reply. Code and quotations, where output gets repeated, are passed over.
fn gist(before: &Episode) -> Option<String> {
    if before.kind() != TURN {
        let call = credentials::mask(before.title().lines().next()?);
        return Some(format!("called {}", abridge(&single_spaced(&call), CALL_CHARS)));
    }
    let text = credentials::mask(&before.spoken().next()?.text);
    let mut said = sentences::split(&text).into_iter().map(|sentence| &text[sentence.span]);
    let last = said.rfind(|sentence| words(sentence).len() >= SAID_WORDS)?;
    Some(format!("said: {}", abridge(&single_spaced(last), SAID_CHARS)))
}

fn occasion(Prompted { episode, before }: &Prompted) -> Option<String> {
    let (bare, then) = match episode.value_at("after").filter(|_| episode.is_from_transcript())?.as_str() {
        "reply" => ("replied", ""),
        "question" => ("asked something", ""),
        "tool_call" => ("was at work", ""),
        "interruption" => ("was at work", "; they interrupted it"),
        "refusal" => ("called a tool", "; they refused that"),
        _ => return None,
    };
    let gist = before.as_deref().and_then(gist);
    Some(format!("(agent {}{then})", gist.as_deref().unwrap_or(bare)))
}

struct Turns {
    /// The most tokens of one utterance. A longer turn gives several, so that nothing is cut unseen.
    limit: usize,
}

impl Turns {
    fn sentences(&self, episode: &Episode) -> Vec<Sentence> {
        let mut all = Vec::new();
        for field in episode.spoken() {
            let secrets = credentials::find(&field.text);
            let mut end = 0;
            for span in typed::spans(&field.text) {
                let skipped = field.text.get(end..span.start).unwrap_or_default();
                let mut follows_gap = words(skipped).len() > 1;
                end = span.end;
                let text = single_spaced(&credentials::mask_part(&field.text, span.clone(), &secrets));
                let parts = if tokens_at_most(&text) <= self.limit {
                    vec![text]
                } else {
                    let parts = pack(text.chars(), self.limit, usize::MAX, |character| character.len_utf8());
                    parts.into_iter().map(|part| String::from_iter(part).trim().to_owned()).collect()
                };
                all.extend(parts.into_iter().map(|text| Sentence {
                    field: field.name.clone(),
                    span: span.clone(),
                    text,
                    follows_gap: std::mem::take(&mut follows_gap),
                }));
            }
        }
        all
    }
}

impl Map for Turns {
    type Input = Prompted;
    type Output = Utterance;

    fn spec(&self) -> Spec {
        let spec = logic::reading_episodes(Spec::new(TURNS, 2));
        logic::with_lists(spec, &[lists::ABBREVIATIONS, lists::CREDENTIALS, lists::FUNCTION, lists::WORDING])
            .with("limit", self.limit)
    }

    fn apply(&self, input: &Prompted) -> Vec<Utterance> {
        let sentences = self.sentences(&input.episode);
        // "Yes" and "continue" teach nothing.
        if sentences.iter().map(|sentence| words(&sentence.text).len()).sum::<usize>() < 2 {
            return Vec::new();
        }
        let mut occasion = occasion(input);
        let size =
            |sentence: &Sentence| tokens_at_most(&sentence.text) + 1 + 5 * usize::from(sentence.follows_gap);
        let utterance = |sentences| Utterance {
            speaker: Origin::Operator,
            occasion: occasion.take(),
            category: Class::Uncategorized,
            sentences,
        };
        pack(sentences, self.limit, usize::MAX, size).into_iter().map(utterance).collect()
    }
}

/// `room` is the tokens that a request has for them.
pub(crate) fn declare(graph: &mut Graph, episodes: Stream<Item<Episode>>, room: usize) {
    let prompted = graph.select(logic::reading_episodes(Spec::new("prompted", 1)), episodes, prompted);
    graph.map(prompted, Turns { limit: room / 2 });
}
