//! The stored form of a head that goes by words, and may go by an embedding too.

use foldhash::HashMap;

use super::softmax::{self, Features, OPENING, SCALE};
use crate::text::conflict::DATES;
use crate::text::words::FUNCTION;

/// A head's file has the digest of its examples, and then a [`softmax::row`] for each feature.
pub(super) const DIGEST_BYTES: usize = 32;
/// The feature that every sentence has, and whose weights are therefore the biases.
pub(super) const BIAS: u32 = 0;
/// How much an embedding counts beside the words, in thousandths.
const EMBEDDING_LENGTH: i64 = 800;

/// `word`, or the stand-in for all names or all figures. "As Quill argues" then teaches "as Okafor argues" too.
fn generalized(word: &str, is_first: bool) -> &str {
    let bare = word.split(['\'', '’']).next().unwrap_or(word).trim_matches(|c: char| !c.is_alphanumeric());
    let is_possessive = word.contains("'s") || word.contains("’s");
    let is_capitalized = bare.starts_with(char::is_uppercase) && bare.contains(char::is_lowercase);
    let is_name =
        is_capitalized && (!is_first || is_possessive) || bare.contains('_') || word.starts_with('@');
    match () {
        () if bare.starts_with(|c: char| c.is_ascii_digit()) => "0",
        () if !is_name
            || word.contains('`')
            || [&FUNCTION, &DATES].iter().any(|list| list.has(&bare.to_lowercase())) =>
        {
            word
        }
        () if is_possessive => "somename s",
        () => "somename",
    }
}

/// Those of any head, the marks that the words alone do not show, and each component of `embedding`, which may be empty.
pub(super) fn features(text: &str, embedding: &[i8]) -> Features {
    let signs = [
        ("a share", text.contains('%')),
        ("a quotation", text.contains(['"', '“'])),
        ("a dash", text.contains('—')),
        ("a colon", text.contains(':')),
        ("a semicolon", text.contains(';')),
    ];
    let words = text.split_whitespace().enumerate().map(|(at, word)| generalized(word, at == 0));
    let mut features = softmax::features(&Vec::from_iter(words).join(" "));
    let shown = signs.into_iter().filter(|(_, is_shown)| *is_shown);
    features.extend(shown.map(|(sign, _)| (softmax::hash(&format!("!{sign}")), OPENING / 2)));
    let length = embedding.iter().map(|x| i64::from(*x).pow(2)).sum::<i64>().isqrt().max(1);
    features.extend((BIAS + 1..).zip(embedding.iter().map(|x| i64::from(*x) * EMBEDDING_LENGTH / length)));
    features
}

pub(super) struct WordHead<const N: usize>(HashMap<u32, [i16; N]>);

impl<const N: usize> WordHead<N> {
    pub fn read(file: &[u8]) -> Self {
        let row = |row: &[u8]| {
            let weights = row[4..].as_chunks().0;
            (
                u32::from_le_bytes(row.as_chunks().0[0]),
                std::array::from_fn(|at| i16::from_le_bytes(weights[at])),
            )
        };
        Self(file.get(DIGEST_BYTES..).unwrap_or_default().chunks_exact(4 + 2 * N).map(row).collect())
    }

    /// The chance of each label.
    pub fn chances(&self, text: &str, embedding: &[i8]) -> [i32; N] {
        let mut logits = [0; N];
        for (feature, value) in features(text, embedding).into_iter().chain([(BIAS, SCALE)]) {
            let weights = self.0.get(&feature).into_iter().flatten();
            logits.iter_mut().zip(weights).for_each(|(logit, weight)| *logit += value * i64::from(*weight));
        }
        softmax::chances(logits.map(|logit| logit / SCALE))
    }
}
