//! Text as a purge compares it: by its words alone, so that a sentence is known again in a title or a file name.

use std::ops::Range;

use crate::text::word_list::Word;
use crate::text::words::is_unspaced;

/// From this length on, a phrase counts however it is spaced. If it has letters and digits, it also counts inside a
/// longer word, as a password does in `-pPASSWORD`.
const DISTINCT_BYTES: usize = 7;

/// The words of `text` in lower case and without apostrophes, each with its bytes.
pub(super) fn tokens(text: &str) -> Vec<(Word, Range<usize>)> {
    let mut tokens: Vec<(Word, Range<usize>)> = Vec::with_capacity(text.len() / 5);
    let mut is_open = false;
    for (at, character) in text.char_indices() {
        if !character.is_alphanumeric() {
            is_open &= ['\'', '’'].contains(&character);
            continue;
        }
        if !is_open || is_unspaced(character) {
            tokens.push((Word::default(), at..at));
        }
        if let Some((word, span)) = tokens.last_mut() {
            word.extend(character.to_lowercase());
            span.end = at + character.len_utf8();
        }
        is_open = !is_unspaced(character);
    }
    tokens
}

/// Words run together, so that "555 0142" and "5550142" are the same.
pub(super) struct Joined {
    pub text: String,
    /// Where each word starts, and where the last one ends.
    bounds: Vec<usize>,
}

impl Joined {
    pub fn of(tokens: &[(Word, Range<usize>)]) -> Self {
        let mut joined = Self { text: String::new(), bounds: vec![0] };
        for (word, _) in tokens {
            joined.text.push_str(word);
            joined.bounds.push(joined.text.len());
        }
        joined
    }
}

/// Some words in a row.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Phrase {
    pub(super) letters: String,
    words: usize,
}

impl Phrase {
    /// `None` where `text` has no letter or digit.
    pub fn new(text: &str) -> Option<Self> {
        let tokens = tokens(text);
        (!tokens.is_empty()).then(|| Self { letters: Joined::of(&tokens).text, words: tokens.len() })
    }

    pub fn is_in(&self, text: &str) -> bool {
        !self.places(&Joined::of(&tokens(text))).is_empty()
    }

    /// The positions among the words of `joined` that it takes, if its letters at `start` count as an occurrence.
    pub(super) fn place_at(&self, joined: &Joined, start: usize) -> Option<Range<usize>> {
        let end = start + self.letters.len();
        let first = joined.bounds.partition_point(|bound| *bound <= start) - 1;
        let last = joined.bounds.partition_point(|bound| *bound < end);
        // A possessive or a plural is the same word.
        let is_whole =
            joined.bounds[first] == start && ["", "s"].contains(&&joined.text[end..joined.bounds[last]]);
        let is_long = self.letters.len() >= DISTINCT_BYTES;
        let is_code = self.letters.contains(char::is_numeric) && self.letters.contains(char::is_alphabetic);
        (is_whole && (is_long || last - first == self.words) || is_long && is_code).then_some(first..last)
    }

    pub(super) fn places(&self, joined: &Joined) -> Vec<Range<usize>> {
        let mut places = Vec::new();
        let mut from = 0;
        // Occurrences can overlap, and only one of them be whole.
        while let Some(start) = joined.text[from..].find(&self.letters).map(|at| from + at) {
            places.extend(self.place_at(joined, start));
            from = joined.text.ceil_char_boundary(start + 1);
        }
        places
    }
}
