//! One record of an agent's log, and whose words are in it.

use std::sync::OnceLock;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::json;
use crate::engine::record::{Body, Id, Item};
use crate::home::sources::Format;
use crate::text::phrasing::{abridge, one_of, single_spaced};
use crate::text::{credentials, timestamp};
use crate::time::{Day, Time};

/// The `type` of something said in a conversation.
pub(crate) const TURN: &str = "turn";
pub(super) const NO_TIME: &str =
    "it has no time; give the day with `ingest --at DATE` or a [[source]]'s `at`, or add a `ts` field";
pub(super) const TIME_KEYS: [&str; 4] = ["ts", "timestamp", "time", "created_at"];
const EXCERPT_CHARS: usize = 100;
const TEXT_KEYS: [&str; 7] =
    ["content", "text", "message", "observation", "internal_note", "content_summary", "topic_summary"];
const EXTERNAL_KEYS: [&str; 2] = ["original_post", "their_comment"];

/// Whose words a text is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Origin {
    /// The agent's.
    Own,
    /// Its person's.
    Operator,
    /// Other agents' or a tool's. Shown as context, never learned from.
    External,
}

impl Origin {
    /// By the name that JSON gives it. "agent" stands for `own` too.
    pub(crate) fn named(name: &str) -> crate::error::Result<Self> {
        let all = [
            ("operator", Self::Operator),
            ("own", Self::Own),
            ("agent", Self::Own),
            ("external", Self::External),
        ];
        one_of("speaker", name, &all, |(name, _)| name).map(|(_, origin)| origin)
    }
}

/// A text within an episode.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Field {
    /// Its key in the episode's `data`.
    pub name: String,
    /// Whose words it is.
    pub origin: Origin,
    /// The text, decoded.
    pub text: String,
}

/// One record of an agent's log, identified by its canonical JSON.
#[derive(Debug, Serialize, Deserialize)]
pub struct Episode {
    json: String,
    time: Time,
    #[serde(skip)]
    view: OnceLock<View>,
}

impl Body for Episode {
    const KIND: &'static str = "episode";
}

#[derive(Debug)]
struct View {
    ts: String,
    kind: String,
    speaker: Origin,
    title: String,
    post_id: String,
    is_from_transcript: bool,
    conversation: String,
    fields: Vec<Field>,
}

impl Episode {
    /// The version of [`Episode::view`], which decides an episode's type, its texts and whose they are.
    /// Raise it whenever the same JSON would be read otherwise. Every stage that looks inside an episode has
    /// it in its spec.
    pub(crate) const VIEW_VERSION: u32 = 1;

    /// The episode in `value`, or why it is none.
    pub(crate) fn new(value: Value) -> Result<Self, String> {
        let time = timestamp::parse(json::field(&value, &TIME_KEYS).ok_or(NO_TIME)?)?;
        Ok(Self { json: json::canonical(value), time, view: OnceLock::new() })
    }

    /// The record with sorted keys and no spaces.
    pub fn json(&self) -> &str {
        &self.json
    }

    /// The timestamp as the log wrote it.
    pub fn ts(&self) -> &str {
        &self.view().ts
    }

    /// The UTC day on which it happened.
    pub fn day(&self) -> Day {
        self.time.day()
    }

    /// The record's `type`, in lower case.
    pub fn kind(&self) -> &str {
        &self.view().kind
    }

    /// Its texts. A title and the agent's private `thinking` are not among them.
    pub fn fields(&self) -> &[Field] {
        &self.view().fields
    }

    /// Whose record it is.
    pub fn origin(&self) -> Origin {
        self.view().speaker
    }

    pub(crate) fn time(&self) -> Time {
        self.time
    }

    /// The value under a dotted path, looked for in `data` and then in the record itself, as text.
    pub(crate) fn value_at(&self, path: &str) -> Option<String> {
        let record: Value = serde_json::from_str(&self.json).ok()?;
        let in_data = json::field(&record, &["data"]).and_then(|data| json::at_path(data, path));
        in_data.or_else(|| json::at_path(&record, path)).map(json::written)
    }

    /// Every string and number in the record, whatever its key.
    pub(crate) fn strings(&self) -> Vec<String> {
        json::strings(serde_json::from_str(&self.json).unwrap_or_default())
    }

    pub(crate) fn has_credential(&self) -> bool {
        let record: Value = serde_json::from_str(&self.json).unwrap_or_default();
        let mut masked = record.clone();
        credentials::mask_json(&mut masked);
        masked != record
    }

    /// The start of its text on one line, with credentials masked.
    pub(crate) fn excerpt(&self) -> String {
        let text = self.spoken().next().map_or(self.title(), |field| &field.text);
        let start = credentials::mask(&text[..text.floor_char_boundary(8 * EXCERPT_CHARS)]);
        abridge(&single_spaced(&start), EXCERPT_CHARS)
    }

    /// The same, from a little before its first credential.
    pub(crate) fn excerpt_at_credential(&self) -> String {
        let around = |text: &String| {
            let found = credentials::find(text);
            let first = found.first()?.start;
            let part = text.floor_char_boundary(first.saturating_sub(EXCERPT_CHARS / 2))..text.len();
            Some(abridge(&single_spaced(&credentials::mask_part(text, part, &found)), EXCERPT_CHARS))
        };
        self.strings().iter().find_map(around).unwrap_or_else(|| self.excerpt())
    }

    /// `quote` as it may be shown. Only the text around it may show that a part of it is a credential.
    pub(crate) fn masked(&self, quote: &str) -> String {
        let in_place = |text: &str| {
            let start = text.find(quote)?;
            Some(credentials::mask_part(text, start..start + quote.len(), &credentials::find(text)))
        };
        self.texts().find_map(in_place).unwrap_or_else(|| credentials::mask(quote).into_owned())
    }

    pub(crate) fn title(&self) -> &str {
        &self.view().title
    }

    pub(crate) fn post_id(&self) -> &str {
        &self.view().post_id
    }

    /// Whether the reader of another agent's format made it. Mapped sources can be anything, and do not count.
    pub(crate) fn is_from_transcript(&self) -> bool {
        self.view().is_from_transcript
    }

    /// Whether it is the agent's turn in such a transcript.
    pub(crate) fn is_narration(&self) -> bool {
        self.is_from_transcript() && self.kind() == TURN && self.origin() == Origin::Own
    }

    /// Names the conversation that the operator typed it in, if the log does.
    pub(crate) fn conversation(&self) -> Option<&str> {
        Some(self.view().conversation.as_str()).filter(|name| !name.is_empty())
    }

    /// The [`text_mark`] of its text, or of a tool call's title.
    pub(crate) fn text_mark(&self) -> String {
        text_mark(self.texts().next().unwrap_or_default())
    }

    /// What a search looks through: every field, whoever wrote it, and the title.
    pub(crate) fn texts(&self) -> impl Iterator<Item = &str> {
        self.fields().iter().map(|field| field.text.as_str()).chain([self.title()])
    }

    /// The fields that may be learned from.
    pub(crate) fn spoken(&self) -> impl Iterator<Item = &Field> {
        self.fields().iter().filter(|field| field.origin != Origin::External)
    }

    fn view(&self) -> &View {
        self.view.get_or_init(|| {
            let record: Value = serde_json::from_str(&self.json).unwrap_or_default();
            let data = json::field(&record, &["data"]).unwrap_or(&record);

            let kind = json::text(&record, &["type"]).trim().to_lowercase();
            let speaker = speaker(&kind, data);
            let format = json::text(data, &["format"]);
            View {
                ts: json::field(&record, &TIME_KEYS).map(json::written).unwrap_or_default(),
                title: json::text(data, &["title"]).to_owned(),
                post_id: json::text(data, &["post_id"]).to_owned(),
                is_from_transcript: format != Format::Stillhouse.name()
                    && Format::ALL.iter().any(|known| known.name() == format),
                conversation: json::text(data, &["conversation"]).to_owned(),
                fields: fields(data, speaker),
                speaker,
                kind,
            }
        })
    }
}

impl Item<Episode> {
    /// Names its conversation. An episode outside any is one of its own.
    pub(crate) fn conversation_or_id(&self) -> String {
        self.conversation().map_or_else(|| self.id().to_string(), str::to_owned)
    }
}

/// Names a turn by its words. A typed turn has this of the turn before it, and so holds none of the agent's text.
pub(super) fn text_mark(text: &str) -> String {
    Id::derive("said", &[text.as_bytes()]).short()
}

/// Whether `record` has its text, or the place for it, where our own format does.
pub(super) fn has_own_layout(record: &Value) -> bool {
    let keys = record.as_object().into_iter().flat_map(|fields| fields.keys());
    keys.map(|key| key.trim().to_lowercase()).any(|key| key == "data" || TEXT_KEYS.contains(&key.as_str()))
}

/// Whose record `record` is.
pub(super) fn origin_of(record: &Value) -> Origin {
    speaker(
        &json::text(record, &["type"]).trim().to_lowercase(),
        json::field(record, &["data"]).unwrap_or(record),
    )
}

/// Anyone who is not known to be the agent or its operator is external.
fn speaker(kind: &str, data: &Value) -> Origin {
    let said = |name| json::text(data, &[name]).trim().to_lowercase();
    match (said("origin").as_str(), said("role").as_str()) {
        _ if said("direction") == "received" => Origin::External,
        ("operator", _) | ("", "operator") => Origin::Operator,
        ("external", _) => Origin::External,
        ("own", _) | (_, "self" | "assistant") => Origin::Own,
        (_, "") if kind != "dialogue" => Origin::Own,
        _ => Origin::External,
    }
}

fn fields(data: &Value, speaker: Origin) -> Vec<Field> {
    let keys = TEXT_KEYS
        .map(|key| (key, speaker))
        .into_iter()
        .chain(EXTERNAL_KEYS.map(|key| (key, Origin::External)));
    let texts = keys.map(|(name, origin)| (name, origin, json::text(data, &[name])));
    let texts = texts
        .chain(data.as_str().map(|text| ("data", speaker, text)))
        .filter(|(.., text)| !text.trim().is_empty());
    texts.map(|(name, origin, text)| Field { name: name.to_owned(), origin, text: text.to_owned() }).collect()
}
