//! Compares texts that the embedding model cannot read by their spelling.

use crate::model::{Embedding, Vector};
use crate::text::words::words;

const SPELLING_WIDTH: usize = 1024;

/// A vector of the text's words and pairs of words, for text whose embedding means nothing.
pub(crate) fn spelling_vector(text: &str) -> Vector {
    let words = words(text);
    let mut counts = vec![0i8; SPELLING_WIDTH];
    for gram in words.windows(1).chain(words.windows(2)) {
        let hash = blake3::hash(gram.join(" ").as_bytes());
        let [low, high, sign, ..] = *hash.as_bytes();
        let count = &mut counts[usize::from(u16::from_le_bytes([low, high])) % SPELLING_WIDTH];
        *count = count.saturating_add(if sign % 2 == 0 { 16 } else { -16 });
    }
    Vector::new(counts)
}

pub(crate) fn vector(text: &str, embedding: &Embedding, unreadable: bool) -> Vector {
    if unreadable { spelling_vector(text) } else { embedding.vector().clone() }
}
