//! Picks the sentence of an episode to show for a text that has no stored span in it.

use super::episode::{Episode, Field, Origin};
use crate::model::{Similarity, to_similarity};
use crate::text::sentences;
use crate::text::word_index::{Roots, terms};

const MAX_QUOTE_BYTES: usize = 600;

fn share(wanted: &[(u64, u32)], text: &str) -> Similarity {
    let held = terms(text, Roots::Openings);
    let shared = wanted.iter().filter(|(term, _)| held.binary_search_by_key(term, |held| held.0).is_ok());
    to_similarity(shared.count() as f64 / wanted.len().max(1) as f64)
}

/// The share of the words and pairs of words in `text` that `quote` has too.
pub(crate) fn likeness(quote: &str, text: &str) -> Similarity {
    share(&terms(text, Roots::Openings), quote)
}

/// The sentence of `episode` that has most in common with `text`.
pub(crate) fn best_quote<'e>(episode: &'e Episode, text: &str) -> (&'e str, Origin) {
    best_among(episode.fields().iter(), text).unwrap_or((episode.title(), Origin::Own))
}

/// The same among some of an episode's `fields`.
pub(crate) fn best_among<'e>(
    fields: impl Iterator<Item = &'e Field>,
    text: &str,
) -> Option<(&'e str, Origin)> {
    let wanted = terms(text, Roots::Openings);
    let spans = |field: &'e Field| {
        let found: Vec<_> = sentences::texts(&field.text).collect();
        if found.is_empty() { vec![field.text.as_str()] } else { found }
            .into_iter()
            .map(|span| (&span[..span.floor_char_boundary(MAX_QUOTE_BYTES)], field.origin))
    };
    let quotes: Vec<_> = fields.flat_map(spans).collect();
    quotes.into_iter().rev().max_by_key(|(quote, _)| share(&wanted, quote))
}
