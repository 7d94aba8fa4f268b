//! Text as a purge compares it: by its words alone, so that a sentence is known again in a title or a file name.

use std::ops::Range;

use crate::text::word_list::Word;
use crate::text::words::is_unspaced;

/// From this length on, a phrase of letters and digits also counts inside a longer word, as a password does in `-pPASSWORD`.
const DISTINCT_BYTES: usize = 8;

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

/// The words with a space before each and after the last, which is the form that a [`Phrase`] is looked for in.
pub(super) fn spaced(tokens: &[(Word, Range<usize>)]) -> String {
    tokens.iter().flat_map(|(word, _)| [" ", word]).chain([" "]).collect()
}

/// Some words in a row.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Phrase(pub(super) String);

impl Phrase {
    /// `None` where `text` has no letter or digit.
    pub fn new(text: &str) -> Option<Self> {
        let whole = Self::of_whole_words(text)?;
        let is_distinct =
            whole.0.split(' ').any(|word| word.len() >= 5 && word.contains(|c: char| c.is_ascii_digit()))
                && whole.0.contains(char::is_alphabetic)
                && whole.0.trim().len() >= DISTINCT_BYTES;
        Some(if is_distinct { Self(whole.0.trim().to_owned()) } else { whole })
    }

    pub(super) fn of_whole_words(text: &str) -> Option<Self> {
        let tokens = tokens(text);
        (!tokens.is_empty()).then(|| Self(spaced(&tokens)))
    }

    pub fn is_in(&self, text: &str) -> bool {
        spaced(&tokens(text)).contains(&self.0)
    }

    /// The positions among `tokens` of each occurrence.
    pub(super) fn places(&self, tokens: &[(Word, Range<usize>)]) -> Vec<Range<usize>> {
        let text = spaced(tokens);
        let bare = self.0.trim();
        let is_whole = |at: usize| text[at - 1..].starts_with(&self.0);
        let starts = text.match_indices(bare).map(|(at, _)| at).filter(|at| bare == self.0 || is_whole(*at));
        let position = |at: usize| text[..at].matches(' ').count() - 1;
        starts.map(|at| position(at)..position(at + bare.len()) + 1).collect()
    }
}
