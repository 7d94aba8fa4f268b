//! Words, their stems, and lists of them.

use std::cell::RefCell;
use std::collections::BTreeSet;

use foldhash::HashMap;
use rust_stemmers::{Algorithm, Stemmer};

use super::lists;
use super::word_list::{Word, WordList};

const REMEMBERED_STEMS: usize = 20_000;

/// Words that carry grammar and not subject matter.
pub(crate) static FUNCTION: WordList = lists::FUNCTION.list("function");

/// Lower-case words with their apostrophes. In a script without spaces, each character is a word.
pub(crate) fn words(text: &str) -> Vec<Word> {
    let mut words = Vec::with_capacity(text.len().min(1024) / 5);
    // Nearly all text is ASCII, whose words can be copied whole.
    if text.is_ascii() {
        let lower = text.to_ascii_lowercase();
        let mut start = 0;
        for run in lower.as_bytes().split(|byte| !byte.is_ascii_alphanumeric() && *byte != b'\'') {
            let word = &lower[start..start + run.len()];
            let word = if run.first() == Some(&b'\'') || run.last() == Some(&b'\'') {
                word.trim_matches('\'')
            } else {
                word
            };
            if !word.is_empty() {
                words.push(Word::new(word));
            }
            start += run.len() + 1;
        }
        return words;
    }
    let mut word = String::with_capacity(32);
    let mut finish = |word: &mut String| {
        if !word.is_empty() {
            words.push(word.trim_end_matches('\'').into());
            word.clear();
        }
    };
    for character in text.chars() {
        match character {
            'a'..='z' | 'A'..='Z' | '0'..='9' => word.push(character.to_ascii_lowercase()),
            '\'' | '’' if !word.is_empty() => word.push('\''),
            _ if character.is_ascii() => finish(&mut word),
            _ if is_unspaced(character) => {
                finish(&mut word);
                word.push(character);
                finish(&mut word);
            }
            _ if character.is_alphanumeric() => word.extend(character.to_lowercase()),
            _ => finish(&mut word),
        }
    }
    finish(&mut word);
    words
}

pub(crate) fn stem(word: &str) -> Word {
    thread_local! {
        static STEMS: RefCell<HashMap<Word, Word>> = RefCell::default();
    }
    STEMS.with_borrow_mut(|stems| {
        stems.get(word).cloned().unwrap_or_else(|| {
            let stem = Word::new(Stemmer::create(Algorithm::English).stem(word));
            if stems.len() < REMEMBERED_STEMS {
                stems.insert(word.into(), stem.clone());
            }
            stem
        })
    })
}

/// The stems of the words that carry the subject matter.
pub(crate) fn content_stems(text: &str) -> BTreeSet<Word> {
    stems_of_content(&words(text)).collect()
}

pub(crate) fn stems_of_content(words: &[Word]) -> impl Iterator<Item = Word> {
    words.iter().filter(|word| !FUNCTION.has(word)).map(|word| stem(word))
}

/// Scripts that put no spaces between words: Thai, Lao, Myanmar, Khmer, kana and Han.
pub(crate) fn is_unspaced(character: char) -> bool {
    matches!(
        u32::from(character),
        0x0E00..=0x0EFF | 0x1000..=0x109F | 0x1780..=0x17FF | 0x3040..=0x30FF
            | 0x3400..=0x9FFF | 0xF900..=0xFAFF | 0x20000..=0x2FFFF
    )
}
