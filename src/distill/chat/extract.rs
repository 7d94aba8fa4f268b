//! The chat model states the lessons of a group of episodes. They become passages that cite spans.

use std::collections::{BTreeSet, HashMap};
use std::ops::Range;

use serde::{Deserialize, Serialize};
use serde_json::json;

use super::asker::{Asker, LINE_TOKENS, pack};
use super::claims::{self, Checked};
use crate::distill::classify::echo::Echoes;
use crate::distill::dedup::pattern::Pattern;
use crate::distill::logic;
use crate::distill::passages::outside::Outside;
use crate::distill::passages::passage::Passage;
use crate::distill::passages::stage;
use crate::distill::passages::twins::Paired;
use crate::engine::flow::{Graph, Map, Recorded, Spec, Stream, named_input};
use crate::engine::record::{Body, Id, Item};
use crate::model::chat::{Reply, tokens_at_most};
use crate::source::{Episode, Origin};
use crate::text::words::words;
use crate::text::{credentials, lists, markdown, sentences};

pub(crate) const CHECKED: &str = "check-lessons";
pub(crate) const LESSONS: &str = "lessons";
const MAX_LESSONS: usize = 8;
const MIN_SENTENCE_WORDS: usize = 4;

#[derive(Serialize, Deserialize)]
struct Sentence {
    field: String,
    origin: Origin,
    span: Range<usize>,
    /// With credentials masked.
    text: String,
}

/// As much of an episode's own words as fits one prompt; a longer episode has several.
#[derive(Serialize, Deserialize)]
struct Excerpt {
    sentences: Vec<Sentence>,
}

impl Body for Excerpt {
    const KIND: &'static str = "excerpt";
}

fn tokens(sentence: &Sentence) -> usize {
    tokens_at_most(&sentence.text) + LINE_TOKENS
}

/// An episode, with the layer text that it must not be taken to have learned.
#[derive(Clone)]
pub(crate) struct Readable {
    pub paired: Paired,
    pub echoes: Item<Echoes>,
}

named_input!(Readable { paired, echoes });

struct Excerpts {
    room: usize,
    narration: bool,
}

impl Map for Excerpts {
    type Input = Readable;
    type Output = Excerpt;

    fn spec(&self) -> Spec {
        let files = &[lists::ABBREVIATIONS, lists::CONFLICT, lists::FUNCTION, lists::NOISE, lists::OPPOSITES];
        logic::with_lists(logic::reading_episodes(Spec::new("excerpts", 3)), files)
            .with("room", self.room)
            .with("narration", self.narration)
    }

    /// Outside text and echoes of the layers are kept from the model, or it would teach them back.
    fn apply(&self, Readable { paired, echoes }: &Readable) -> Vec<Excerpt> {
        if stage::screen(paired, self.narration).is_some() || paired.episode.kind() == "insight" {
            return Vec::new();
        }
        let outside = Outside::of(&paired.episode, paired.repeats.as_deref());
        let mut all = Vec::new();
        for field in paired.episode.spoken() {
            for span in sentences::split(&field.text).into_iter().map(|sentence| sentence.span) {
                let text = markdown::plain(&credentials::mask(&field.text[span.clone()]));
                if words(&text).len() < MIN_SENTENCE_WORDS || echoes.is_echo(&text) || outside.has(&text) {
                    continue;
                }
                // A sentence longer than a prompt goes in parts, so that nothing is cut unseen.
                let parts =
                    pack(text.chars(), self.room - LINE_TOKENS, usize::MAX, |character| character.len_utf8());
                let parts = if tokens_at_most(&text) + LINE_TOKENS <= self.room {
                    vec![text]
                } else {
                    parts.into_iter().map(String::from_iter).collect()
                };
                all.extend(parts.into_iter().map(|text| Sentence {
                    field: field.name.clone(),
                    origin: field.origin,
                    span: span.clone(),
                    text,
                }));
            }
        }
        pack(all, self.room, usize::MAX, tokens).into_iter().map(|sentences| Excerpt { sentences }).collect()
    }
}

/// A lesson, and the sentences that it cites, each by its excerpt and position.
#[derive(Serialize, Deserialize)]
struct Lesson {
    text: String,
    cites: Vec<(Id, usize)>,
}

fn texts(group: &[Item<Excerpt>]) -> Vec<&str> {
    group.iter().flat_map(|excerpt| &excerpt.sentences).map(|sentence| sentence.text.as_str()).collect()
}

struct Check;

impl Map for Check {
    type Input = (Vec<Item<Excerpt>>, Item<Recorded<Reply>>);
    type Output = Checked<Lesson>;

    fn spec(&self) -> Spec {
        Spec::new(CHECKED, 1)
    }

    fn apply(&self, (group, reply): &Self::Input) -> Vec<Checked<Lesson>> {
        let places: Vec<_> = group
            .iter()
            .flat_map(|excerpt| (0..excerpt.sentences.len()).map(|at| (excerpt.id(), at)))
            .collect();
        let lesson = |claim: claims::Claim| Lesson {
            text: markdown::plain(&claim.text),
            cites: claim.cites.iter().map(|at| places[*at]).collect(),
        };
        let texts = texts(group);
        vec![Checked::of(&reply.value()["lessons"], |claim| claims::check(claim, &texts).map(lesson))]
    }
}

/// An excerpt that a reply cites, with its episode.
#[derive(Clone)]
struct Sourced {
    episode: Item<Episode>,
    excerpt: Item<Excerpt>,
    checked: Item<Checked<Lesson>>,
}

named_input!(Sourced { episode, excerpt, checked });

struct Lessons;

impl Map for Lessons {
    type Input = Sourced;
    type Output = Passage;

    fn spec(&self) -> Spec {
        Spec::new(LESSONS, 1)
    }

    fn apply(&self, Sourced { excerpt, checked, .. }: &Sourced) -> Vec<Passage> {
        let passage = |lesson: &Lesson| {
            let cited = lesson
                .cites
                .iter()
                .filter(|(of, _)| *of == excerpt.id())
                .filter_map(|(_, at)| excerpt.sentences.get(*at));
            // A trace quotes the span, so a sentence without a credential is the better one to cite.
            let Sentence { field, origin, span, text } =
                cited.min_by_key(|sentence| sentence.text.contains(credentials::MASK))?;
            Some(Passage {
                text: lesson.text.clone(),
                origin: *origin,
                field: field.clone(),
                span: span.clone(),
                worded_from: Some(Pattern::key_of(text)),
                typed: false,
            })
        };
        checked.kept.iter().filter_map(passage).collect()
    }
}

/// Declares the stages, and gives the worded passages.
pub(crate) fn declare(
    graph: &mut Graph,
    asker: Asker,
    episodes: Stream<Readable>,
    narration: bool,
) -> Stream<Item<Passage>> {
    let room = asker.room();
    let excerpts = graph.map(episodes, Excerpts { room, narration });
    let size = |excerpt: &Item<Excerpt>| excerpt.sentences.iter().map(tokens).sum();
    let groups = graph.select(asker.with_prompt(Spec::new("groups", 1)), excerpts, move |day| {
        pack(day.iter().cloned(), room, usize::MAX, size)
    });
    let replies = graph.versioned_model("extract", 1, groups, asker.chat.clone(), move |group| {
        let texts = texts(group);
        let lessons = claims::schema(
            texts.len(),
            0..=MAX_LESSONS,
            Some(("quote", json!({"type": "string", "maxLength": 120}))),
        );
        asker.request(&[], &texts, &claims::object_schema(json!({ "lessons": lessons })))
    });
    let checked = graph.map(replies, Check);
    let cited = graph.join(Spec::new("cited", 1), (excerpts, checked), |excerpts, checked| {
        let pairs = checked.iter().flat_map(|checked| {
            let cited: BTreeSet<Id> =
                checked.kept.iter().flat_map(|lesson| &lesson.cites).map(|(excerpt, _)| *excerpt).collect();
            cited.into_iter().map(move |excerpt| (excerpt, checked))
        });
        let by_excerpt: HashMap<Id, _> = pairs.collect();
        excerpts
            .iter()
            .filter_map(|excerpt| Some((excerpt.clone(), (*by_excerpt.get(&excerpt.id())?).clone())))
            .collect()
    });
    let sourced = graph.join(Spec::new("sourced", 1), (episodes, cited), |episodes, cited| {
        let episodes: HashMap<Id, _> =
            episodes.iter().map(|Readable { paired, .. }| (paired.episode.id(), &paired.episode)).collect();
        cited
            .iter()
            .filter_map(|(excerpt, checked)| {
                let episode = Item::clone(episodes.get(excerpt.parents().first()?)?);
                Some(Sourced { episode, excerpt: excerpt.clone(), checked: checked.clone() })
            })
            .collect()
    });
    graph.map(sourced, Lessons)
}
