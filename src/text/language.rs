//! Telling English from other languages.

use super::lists;
use super::word_list::{Word, WordList};
use super::words::FUNCTION;

static FOREIGN: WordList = lists::FOREIGN.list("foreign");

/// Whether `words` are in a language other than English.
pub(crate) fn is_foreign(words: &[Word]) -> bool {
    let marked = words.iter().filter(|word| !word.is_ascii() || FOREIGN.has(word)).count();
    let english = || words.iter().filter(|word| word.len() > 1 && FUNCTION.has(word)).count();
    marked * 5 >= words.len().max(1) && marked > english()
}
