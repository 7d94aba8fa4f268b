//! What the model is asked of a batch, and what code keeps of its answer.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::batch::{self, Batch};
use super::utterance::{Sentence, Spoken};
use crate::distill::chat::asker::Asker;
use crate::distill::chat::claims::{self, Checked};
use crate::distill::classify::verdict::Class;
use crate::distill::logic;
use crate::engine::flow::{Map, Recorded, Spec};
use crate::engine::record::{Body, Id, Item};
use crate::model::chat::{Reply, Request};
use crate::source::Origin;
use crate::source::projects::Projects;
use crate::text::phrasing::single_spaced;
use crate::text::words::content_stems;
use crate::text::{credentials, lists};
use crate::time::Time;

pub(super) const CHECKED: &str = "check-reading";
/// Roughly what a lesson with a few citations takes in a reply.
const LESSON_TOKENS: usize = 160;
const MAX_QUOTE_CHARS: usize = 160;

/// Words that a lesson rests on, with all that its pattern needs to know of their episode.
#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Citation {
    pub episode: Id,
    pub conversation: String,
    pub time: Time,
    pub ts: String,
    pub category: Class,
    pub sentence: Sentence,
}

/// A lesson that passed the checks.
#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Lesson {
    pub speaker: Origin,
    pub text: String,
    /// The operator laid it down as a rule, where otherwise they only keep asking for it.
    pub is_stated: bool,
    /// One for each conversation, in order of time.
    pub citations: Vec<Citation>,
    /// Where the history has several.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub project: Option<String>,
}

impl Body for Lesson {
    const KIND: &'static str = "lesson";
}

pub(super) fn request(asker: &Asker, batch: &Batch) -> Request {
    let reply_tokens = asker.chat.settings.reply_tokens() as usize;
    let citation = claims::object_schema(json!({
        "number": claims::number_schema(batch.len()),
        "quote": {"type": "string", "minLength": 2, "maxLength": MAX_QUOTE_CHARS},
    }));
    let most_citations = (reply_tokens / 256).clamp(3, 20);
    // The evidence comes first, so that the model chooses it before it writes.
    let mut lesson =
        json!({"evidence": {"type": "array", "items": citation, "minItems": 1, "maxItems": most_citations}});
    if batch[0].utterance.speaker == Origin::Operator {
        lesson["kind"] = json!({"type": "string", "enum": ["rule", "habit"]});
    }
    lesson["text"] = claims::text_schema();
    let most = (reply_tokens / LESSON_TOKENS).max(1);
    let lessons = json!({"type": "array", "items": claims::object_schema(lesson), "maxItems": most});
    // An utterance's parents start with its episode, and for a turn go on with the one that its line is from.
    let sources = if batch[0].utterance.speaker == Origin::Operator { 2 } else { 1 };
    let about =
        batch.iter().flat_map(|spoken| spoken.utterance.parents().iter().take(sources)).copied().collect();
    asker.enclose(&batch::lines(batch), about, &claims::object_schema(json!({ "lessons": lessons })))
}

/// A batch as its reply is checked against it.
struct Sent<'a> {
    batch: &'a Batch,
    originals: Vec<Option<usize>>,
    texts: Vec<String>,
    project: Option<&'a String>,
}

impl Sent<'_> {
    /// With the position of its utterance.
    fn citation(&self, claimed: &Value) -> Option<(usize, Citation)> {
        let at = claims::position(&claimed["number"], self.batch.len())
            .filter(|at| self.originals[*at].is_none())?;
        let quote = single_spaced(claimed["quote"].as_str()?.trim().trim_matches('…'));
        if quote.chars().filter(|character| character.is_alphanumeric()).count() < 2 {
            return None;
        }
        let Spoken { episode, utterance } = &self.batch[at];
        let citation = Citation {
            episode: episode.id(),
            conversation: episode.conversation_or_id(),
            time: episode.time(),
            ts: episode.ts().to_owned(),
            category: utterance.category,
            sentence: utterance.quoted_by(&quote)?,
        };
        Some((at, citation))
    }

    /// Whether `text` is taken from a line on what the agent had done, and not from what is `cited`. The agent may have
    /// been repeating anything that it read.
    fn repeats_the_agent(&self, text: &str, cited: &[&str]) -> bool {
        let stems = content_stems(text);
        let shared = |said: &str| content_stems(said).intersection(&stems).count();
        let typed = shared(&cited.join(" "));
        let mut occasions = self.batch.iter().filter_map(|spoken| spoken.utterance.occasion.as_deref());
        2 * typed < stems.len() && occasions.any(|occasion| 4 * shared(occasion) >= 3 * stems.len())
    }

    /// A false citation is dropped, and added to `false_citations`. The lesson stands if most of them hold.
    fn lesson(&self, claim: &Value, false_citations: &mut u64) -> Option<Lesson> {
        let claimed = claim["evidence"].as_array()?;
        let sound: Vec<_> = claimed.iter().filter_map(|claimed| self.citation(claimed)).collect();
        let cited: Vec<&str> = sound.iter().map(|(at, _)| self.texts[*at].as_str()).collect();
        let all: Vec<&str> = self.texts.iter().map(String::as_str).collect();
        let text = claims::sentence(&claim["text"], &cited)?;
        if 2 * sound.len() <= claimed.len() || !claims::is_grounded(&text, &cited, &all) {
            return None;
        }
        if self.repeats_the_agent(&text, &cited) {
            return None;
        }
        *false_citations += (claimed.len() - sound.len()) as u64;
        let mut by_conversation = BTreeMap::new();
        // A trace quotes the span, so a sentence without a credential is the better one to cite.
        let (masked, clear): (Vec<_>, Vec<_>) =
            sound.into_iter().partition(|(_, citation)| citation.sentence.text.contains(credentials::MASK));
        for (_, citation) in clear.into_iter().chain(masked) {
            by_conversation.entry(citation.conversation.clone()).or_insert(citation);
        }
        let mut citations: Vec<Citation> = by_conversation.into_values().collect();
        citations.sort_by_key(|citation| (citation.time, citation.episode));
        let speaker = self.batch[0].utterance.speaker;
        Some(Lesson {
            speaker,
            text,
            is_stated: speaker == Origin::Operator && claim["kind"] == "rule",
            citations,
            project: self.project.cloned(),
        })
    }
}

pub(super) struct Check {
    pub projects: Projects,
}

impl Map for Check {
    type Input = (Batch, Item<Recorded<Reply>>);
    type Output = Checked<Lesson>;

    fn spec(&self) -> Spec {
        logic::with_lists(
            self.projects.in_spec(logic::reading_episodes(Spec::new(CHECKED, 2))),
            &[lists::CREDENTIALS, lists::FUNCTION],
        )
    }

    fn apply(&self, (batch, reply): &Self::Input) -> Vec<Checked<Lesson>> {
        let texts = batch.iter().map(|spoken| spoken.utterance.text()).collect();
        let parts = batch::by_project(batch, &self.projects).into_iter();
        let project = parts.max_by_key(|(_, part)| part.len()).and_then(|(label, _)| label);
        let sent = Sent { batch, originals: batch::originals(batch), texts, project };
        let mut false_citations = 0;
        let mut checked =
            Checked::of(&reply.value()["lessons"], |claim| sent.lesson(claim, &mut false_citations));
        checked.dropped += false_citations;
        vec![checked]
    }
}

/// Makes a record of each lesson, so that each can be embedded and linked to.
pub(super) struct Lessons;

impl Map for Lessons {
    type Input = Item<Checked<Lesson>>;
    type Output = Lesson;

    fn spec(&self) -> Spec {
        Spec::new("read-lessons", 1)
    }

    fn apply(&self, checked: &Self::Input) -> Vec<Lesson> {
        checked.kept.clone()
    }
}
