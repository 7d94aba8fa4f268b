//! Telling English from other languages, and the little that can be told of a sentence in those.

use std::sync::LazyLock;

use super::lists;
use super::word_list::{Word, WordList};
use super::words::{self, FUNCTION};

static FOREIGN: WordList = lists::FOREIGN.list("foreign");

/// Whether `words` are in a language other than English.
pub(crate) fn is_foreign(words: &[Word]) -> bool {
    let marked = words.iter().filter(|word| !word.is_ascii() || FOREIGN.has(word)).count();
    let english = || words.iter().filter(|word| word.len() > 1 && FUNCTION.has(word)).count();
    marked * 5 >= words.len().max(1) && marked > english()
}

/// What a word or phrase suggests of the sentence that has it.
#[derive(Clone, Copy)]
pub(crate) enum Cue {
    Past,
    Oneself,
    Advice,
    Loosening,
}

pub(crate) fn has_cue(sentence: &[Word], cue: Cue) -> bool {
    // In a script without spaces each character is a word, so a cue is a run of words.
    type Run = (Vec<Word>, bool);
    static CUES: LazyLock<[Vec<Run>; 4]> = LazyLock::new(|| {
        let run = |entry: &str| (words::words(entry), entry.ends_with('$'));
        ["past", "oneself", "advice", "loosening"]
            .map(|name| lists::LANGUAGES.list(name).words().map(run).collect())
    });
    let has = |(run, is_final): &Run| {
        if *is_final {
            sentence.ends_with(run)
        } else {
            sentence.windows(run.len()).any(|window| window == run)
        }
    };
    CUES[cue as usize].iter().any(has)
}
