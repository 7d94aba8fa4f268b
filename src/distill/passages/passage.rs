//! The record that stands for one statement.

use std::ops::Range;

use serde::{Deserialize, Serialize};

use crate::engine::record::{Body, Id, Item, Ref};
use crate::engine::store::Store;
use crate::error::Result;
use crate::source::turns::Turns;
use crate::source::{Episode, Origin};

/// What follows these in a typed sentence is mostly a task's particulars, and would be a third of the model's work.
const OPENING_WORDS: usize = 12;

/// As much of a typed sentence as is embedded.
pub(crate) fn opening(text: &str) -> &str {
    text.match_indices(' ').nth(OPENING_WORDS - 1).map_or(text, |(end, _)| &text[..end])
}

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
    /// Whether the operator typed it in a transcript.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub(crate) typed: bool,
}

impl Body for Passage {
    const KIND: &'static str = "passage";
}

/// A field of an episode, and bytes in it.
pub(crate) type Place<'a> = (&'a str, &'a Range<usize>);

pub(crate) fn overlap((field, span): Place, (other_field, other_span): Place) -> bool {
    field == other_field && span.start < other_span.end && other_span.start < span.end
}

impl Passage {
    pub(crate) fn place(&self) -> Place<'_> {
        (&self.field, &self.span)
    }

    /// Whether a chat model worded the text. Otherwise it is quoted from the span.
    pub fn is_worded(&self) -> bool {
        self.worded_from.is_some()
    }

    pub(crate) fn embedded_text(&self) -> String {
        if self.typed { opening(&self.text) } else { &self.text }.to_owned()
    }

    pub(crate) fn episode(passage: &Item<Self>) -> Ref<Episode> {
        Ref::assume(passage.parents().first().copied().unwrap_or_default())
    }

    /// Its episode, and its words there. Where a purge has erased only that reading of the turn, it is today's.
    /// `None` where the turn is gone.
    pub(crate) fn source(
        store: &Store,
        turns: &Turns,
        passage: &Item<Self>,
    ) -> Result<Option<(Item<Episode>, String)>> {
        let own = Self::episode(passage);
        if let Some(episode) = store.get_intact(own)? {
            let quote = passage.quote(&episode).to_owned();
            return Ok(Some((episode, quote)));
        }
        let heir = turns.current_with(store, own.id(), &passage.text)?;
        Ok(heir.map(|heir| (heir, passage.text.clone())))
    }

    /// The span, letter for letter.
    pub(crate) fn quote<'a>(&self, episode: &'a Episode) -> &'a str {
        let field = episode.fields().iter().find(|field| field.name == self.field);
        field.and_then(|field| field.text.get(self.span.clone())).unwrap_or_default()
    }
}
