//! The text that is searched for, as its words and its meaning.

use crate::engine::flow::{CallError, Model};
use crate::home::Home;
use crate::model::{Embedder, Embedding, Similarity, Vector, to_fraction};
use crate::text::language;
use crate::text::words::{FUNCTION, stem, words};

/// A hit needs this cosine, or this share of the query's words.
const MIN_COSINE: f64 = 0.35;
const MIN_COVERAGE: f64 = 0.6;
const MEANING_WEIGHT: f64 = 0.6;

/// One bit for each term of the query. Terms beyond the number of bits do not count.
pub(super) type Held = u128;

/// The FNV-1a hash of a word's stem. Hints hold these, so it must be the same in every process.
fn term(word: &str) -> u32 {
    stem(word).bytes().fold(0x811c_9dc5, |hash, byte| (hash ^ u32::from(byte)).wrapping_mul(0x0100_0193))
}

/// Sorted, each once.
pub(super) fn terms<'a>(texts: impl IntoIterator<Item = &'a str>) -> Vec<u32> {
    let mut terms = Vec::from_iter(texts.into_iter().flat_map(words).map(|word| term(&word)));
    terms.sort_unstable();
    terms.dedup();
    terms
}

pub(super) struct Query {
    terms: Vec<u32>,
    /// It is not recorded. `None` where only words can be compared.
    pub meaning: Option<Embedding>,
}

impl Query {
    pub fn new(home: &Home, embedder: Result<&Embedder, CallError>, text: &str) -> Self {
        let all = words(text);
        let has_content = all.iter().any(|word| !FUNCTION.has(word));
        let telling = all.iter().filter(|word| !has_content || !FUNCTION.has(word));
        let mut terms = terms(telling.map(|word| word.as_str()));
        terms.truncate(Held::BITS as usize);
        let meaning = embedder.and_then(|embedder| {
            let is_readable = embedder.id().multilingual || !language::is_foreign(&all);
            is_readable.then(|| embedder.call(&text.to_owned())).transpose()
        });
        let meaning = meaning.unwrap_or_else(|failure| {
            home.events.warn(format!("searching by words only: {failure}"));
            None
        });
        Self { terms, meaning }
    }

    /// Which of its terms `has`.
    pub fn held(&self, has: impl Fn(u32) -> bool) -> Held {
        self.terms.iter().enumerate().filter(|(_, term)| has(**term)).map(|(bit, _)| 1 << bit).sum()
    }

    pub fn cosine(&self, vector: &Vector) -> Similarity {
        self.meaning.as_ref().map_or(0, |meaning| meaning.vector().cosine(vector))
    }

    /// Scores for a search among `total` texts, of which those that have any term hold `held`.
    pub fn scale(&self, total: usize, held: impl Iterator<Item = Held> + Clone) -> Scale {
        let rarity = |bit: usize| {
            let holders = held.clone().filter(|held| held >> bit & 1 == 1).count();
            (2.0 + total as f64 / (1 + holders) as f64).ln()
        };
        let meaning_weight = if self.meaning.is_some() { MEANING_WEIGHT } else { 0.0 };
        Scale { rarities: (0..self.terms.len()).map(rarity).collect(), meaning_weight }
    }
}

/// Whether a text can be a hit, however rare its terms turn out to be.
pub(super) fn may_hit(held: Held, cosine: Similarity) -> bool {
    held != 0 || to_fraction(cosine) >= MIN_COSINE
}

pub(super) struct Scale {
    rarities: Vec<f64>,
    meaning_weight: f64,
}

impl Scale {
    /// The share of the query's terms that a text has, weighted by their rarity.
    pub fn coverage(&self, held: Held) -> f64 {
        let own = self.rarities.iter().enumerate().filter(|(bit, _)| held >> bit & 1 == 1);
        own.map(|(_, rarity)| rarity).sum::<f64>() / self.rarities.iter().sum::<f64>().max(f64::MIN_POSITIVE)
    }

    pub fn is_found_by_words(&self, held: Held) -> bool {
        self.coverage(held) >= MIN_COVERAGE
    }

    /// `None` for a text that is no hit.
    pub fn score(&self, held: Held, cosine: Similarity) -> Option<f64> {
        let cosine = to_fraction(cosine.max(0));
        let score = self.meaning_weight * cosine + (1.0 - self.meaning_weight) * self.coverage(held);
        (cosine >= MIN_COSINE || self.is_found_by_words(held)).then_some((100.0 * score).round() / 100.0)
    }
}
