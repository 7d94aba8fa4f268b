//! Words, their stems, and lists of them.

use std::cell::RefCell;
use std::collections::BTreeSet;
use std::sync::OnceLock;

use foldhash::{HashMap, HashSet};
use rust_stemmers::{Algorithm, Stemmer};

use super::language::is_unspaced;

const REMEMBERED_STEMS: usize = 20_000;

/// A set of words, written as one string. `_` stands for a space within an entry.
pub(crate) struct WordList {
    source: &'static str,
    words: OnceLock<HashSet<String>>,
}

impl WordList {
    pub const fn new(source: &'static str) -> Self {
        Self { source, words: OnceLock::new() }
    }

    pub fn has(&self, word: &str) -> bool {
        self.words
            .get_or_init(|| self.source.split_whitespace().map(|word| word.replace('_', " ")).collect())
            .contains(word)
    }

    /// Whether any word, or pair of words, is an entry.
    pub fn occurs_in(&self, words: &[String]) -> bool {
        let mut pair = String::new();
        words.iter().enumerate().any(|(at, word)| {
            pair.clear();
            pair.extend([word.as_str(), " ", words.get(at + 1).map_or("", String::as_str)]);
            self.has(word) || self.has(&pair)
        })
    }

    /// How many of the first `words`, up to four, form the longest entry.
    pub fn opens(&self, words: &[String]) -> Option<usize> {
        (1..=words.len().min(4)).rev().find(|length| self.has(&words[..*length].join(" ")))
    }
}

/// Words that carry grammar and not subject matter.
pub(crate) static FUNCTION: WordList = WordList::new(
    "a an the this that these those some any each every all both either neither such other another own same \
     i me my mine myself we us our ours you your yours he him his she her hers it its itself they them their one ones \
     i'm i've i'd i'll we're we've you're you've it's that's there's they're let's \
     who whom whose which what when whenever where why how whether there here \
     am is are was were be been being do does did done doing have has had having get gets got \
     can cannot could may might must shall should will would ought \
     don't doesn't didn't isn't aren't wasn't weren't can't couldn't won't wouldn't shouldn't mustn't haven't hasn't \
     no not never nor none nothing always often also just only even still yet very too so quite really simply merely \
     and or but if then than because since although though while unless until as once however thus rather instead \
     of to in on at by for from with without into onto about over under above below before after between through \
     during within against up down out off upon via per more most less least much many please",
);

/// Lower-case words with their apostrophes. In a script without spaces, each character is a word.
pub(crate) fn words(text: &str) -> Vec<String> {
    let (mut words, mut word) = (Vec::new(), String::new());
    let mut finish = |word: &mut String| {
        word.truncate(word.trim_end_matches('\'').len());
        if !word.is_empty() {
            words.push(std::mem::take(word));
        }
    };
    for character in text.chars() {
        match character {
            'a'..='z' | 'A'..='Z' | '0'..='9' => word.push(character.to_ascii_lowercase()),
            '\'' | '’' if !word.is_empty() => word.push('\''),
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

pub(crate) fn stem(word: &str) -> String {
    thread_local! {
        static STEMS: RefCell<HashMap<String, String>> = RefCell::default();
    }
    STEMS.with_borrow_mut(|stems| {
        stems.get(word).cloned().unwrap_or_else(|| {
            let stem = Stemmer::create(Algorithm::English).stem(word).into_owned();
            if stems.len() < REMEMBERED_STEMS {
                stems.insert(word.to_owned(), stem.clone());
            }
            stem
        })
    })
}

/// The stems of the words that carry the subject matter.
pub(crate) fn content_stems(text: &str) -> BTreeSet<String> {
    words(text).iter().filter(|word| !FUNCTION.has(word)).map(|word| stem(word)).collect()
}
