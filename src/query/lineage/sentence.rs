//! What `why` says of one sentence.

use serde::Serialize;

use crate::distill::Pattern;
use crate::engine::record::Id;
use crate::model::{Similarity, to_fraction};
use crate::text::credentials;

/// What became of a sentence.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Sentence {
    /// The sentence, or the passage made of it.
    pub text: String,
    /// Whether it was evidence.
    pub kept: bool,
    /// The rule that dropped it, or why it added no support.
    pub rule: Option<String>,
    /// What it supports.
    pub supports: Option<Neighbour>,
    /// The closest of what it does not.
    pub nearest: Option<Neighbour>,
}

/// A pattern or a candidate, as near to a sentence as it is.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Neighbour {
    /// Its key.
    pub id: Id,
    /// `pattern` or `candidate`.
    pub kind: &'static str,
    /// What it says.
    pub text: String,
    /// How many episodes support it.
    pub support: u32,
    /// How many of those say it; `None` in a run of release 0.1.0.
    pub said: Option<u32>,
    /// Its cosine to the sentence; 1 where a chat model cited the sentence for it.
    pub cosine: f64,
    /// Why the sentence joined it, or did not.
    pub note: String,
}

impl Sentence {
    pub(super) fn dropped(text: &str, rule: &str) -> Self {
        Self {
            text: credentials::mask(text).into_owned(),
            kept: false,
            rule: Some(rule.to_owned()),
            supports: None,
            nearest: None,
        }
    }
}

impl Neighbour {
    pub(super) fn of(pattern: &Pattern, cosine: Similarity, note: String) -> Self {
        let kind = if pattern.established.is_some() { "pattern" } else { "candidate" };
        Self {
            id: pattern.key,
            kind,
            text: pattern.text.clone(),
            support: pattern.support,
            said: pattern.said,
            cosine: to_fraction(cosine),
            note,
        }
    }
}
