//! Which rules say the same, and which say opposite things.

use rayon::prelude::*;

use super::remarks::spelling_of;
use crate::distill::embeddings::Embeddings;
use crate::error::Result;
use crate::model::{Similarity, Vector};
use crate::text::conflict::{Difference, Wording, difference};
use crate::text::orders::gives_an_order;
use crate::text::stance::Stance;
use crate::text::word_list::Word;
use crate::text::words::{stems_of_content, words};

/// No two rules further apart than this are about one thing.
const SAME_MATTER: Similarity = 5500;
/// From here on a chat model is asked about a pair that the words do not settle.
const DOUBTFUL: Similarity = 6800;
/// The cosine and the share of words in common, in ten-thousandths, must add up to this for two rules to be the same.
const SAME_SUM: Similarity = 15_000;
const SAME_COSINE: Similarity = 7200;
/// A longer line says several things, and what it turns down cannot be told from its words.
const MAX_OPPOSED_WORDS: usize = 25;
/// With more content words each, and several of their own, two opposed lines are most likely about different cases.
const MAX_PLAIN_WORDS: usize = 5;
/// These pick one thing for a purpose, and so rule out the others.
const CHOOSING: [&str; 3] = ["use", "prefer", "indent"];

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Relation {
    Duplicate,
    Contradiction,
    /// Close, and no more can be said without a chat model.
    Doubtful,
}

/// Two rules, by their positions.
pub(crate) struct Pair {
    pub first: usize,
    pub second: usize,
    pub relation: Relation,
}

struct Reading {
    vector: Vector,
    wording: Wording,
    stance: Stance,
    words: usize,
    /// The stems of its content words, in order.
    stems: Vec<Word>,
    is_order: bool,
}

impl Reading {
    fn of(embeddings: &Embeddings, text: &str) -> Result<Self> {
        let vector = spelling_of(embeddings, text)
            .map_or_else(|| embeddings.of(text).map(|it| it.vector().clone()), Ok)?;
        let words = words(text);
        let (wording, stance) = (Wording::new(text), Stance::of(text));
        Ok(Self {
            vector,
            wording,
            stance,
            words: words.len(),
            stems: stems_of_content(&words).collect(),
            is_order: gives_an_order(text),
        })
    }

    /// As "use npm for installs" and "use pnpm for installs" do.
    fn chooses_otherwise(&self, other: &Self) -> bool {
        let ([verb, ours, purpose @ ..], [other_verb, theirs, other_purpose @ ..]) =
            (&self.stems[..], &other.stems[..])
        else {
            return false;
        };
        let has_purpose = !purpose.is_empty() || verb == "indent";
        CHOOSING.contains(&verb.as_str())
            && has_purpose
            && (verb, purpose) == (other_verb, other_purpose)
            && ours != theirs
            && self.stance.refuses_nothing()
            && other.stance.refuses_nothing()
    }

    fn relation(&self, other: &Self) -> Option<Relation> {
        let cosine = self.vector.cosine(&other.vector);
        if cosine < SAME_MATTER || !self.is_order || !other.is_order {
            return None;
        }
        let overlap = 100 * self.wording.overlap(&other.wording) as Similarity;
        let is_close = cosine >= SAME_COSINE && cosine + overlap >= SAME_SUM;
        let difference = difference(&self.wording, &other.wording, cosine);
        let opposes = self.stance.opposes(&other.stance);
        let is_reversed = is_close
            && overlap >= 7500
            && matches!(difference, Some(Difference::Opposite | Difference::Number));
        let is_plain = self.words.max(other.words) <= MAX_OPPOSED_WORDS
            && (self.wording.content_words().min(other.wording.content_words()) <= MAX_PLAIN_WORDS
                || overlap >= 7500);
        if is_plain && (opposes || is_reversed || self.chooses_otherwise(other)) {
            return Some(Relation::Contradiction);
        }
        // Most words of a short line are bound to turn up in a much longer one.
        let is_as_long = 5 * self.words.min(other.words) >= 2 * self.words.max(other.words);
        let says_same = difference.is_none()
            || difference == Some(Difference::Negation) && self.stance.agrees(&other.stance);
        let is_same = is_close
            && is_as_long
            && says_same
            && !opposes
            && !self.stance.shares_only_occasion(&other.stance);
        if is_same {
            return Some(Relation::Duplicate);
        }
        (opposes || cosine >= DOUBTFUL).then_some(Relation::Doubtful)
    }
}

/// The related pairs among `rules` whose later one is at `from` or beyond.
pub(crate) fn find(embeddings: &Embeddings, rules: &[&str], from: usize) -> Result<Vec<Pair>> {
    let readings: Vec<Reading> =
        rules.par_iter().map(|rule| Reading::of(embeddings, rule)).collect::<Result<_>>()?;
    let readings = &readings;
    let with_earlier = |second: usize| {
        (0..second).filter_map(move |first| {
            Some(Pair { first, second, relation: readings[first].relation(&readings[second])? })
        })
    };
    Ok((from..rules.len()).into_par_iter().flat_map_iter(with_earlier).collect())
}
