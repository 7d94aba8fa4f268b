//! Words, their stems, and lists of them.

use std::cell::RefCell;
use std::collections::BTreeSet;
use std::sync::OnceLock;

use compact_str::CompactString;
use foldhash::HashMap;
use rust_stemmers::{Algorithm, Stemmer};

use super::language::is_unspaced;

const REMEMBERED_STEMS: usize = 20_000;

/// A word or a stem. Nearly all are short enough to need no allocation.
pub(crate) type Word = CompactString;

/// A set of words, written as one string. `_` stands for a space within an entry.
pub(crate) struct WordList {
    source: &'static str,
    lookup: OnceLock<Lookup>,
}

struct Lookup {
    /// Each entry, with `true`, and whatever else the first words of an entry make.
    openings: HashMap<Word, bool>,
    /// By first byte, a bit for each length of those. It turns most words away before they are hashed.
    lengths: [u32; 256],
}

fn length_bit(text: &str) -> u32 {
    1 << (text.len() % 32)
}

impl Lookup {
    fn new(source: &str) -> Self {
        let mut lookup = Self { openings: HashMap::default(), lengths: [0; 256] };
        for entry in source.split_whitespace().map(|entry| entry.replace('_', " ")) {
            for end in entry.match_indices(' ').map(|(at, _)| at).chain([entry.len()]) {
                *lookup.openings.entry(entry[..end].into()).or_default() |= end == entry.len();
                lookup.lengths[usize::from(entry.as_bytes()[0])] |= length_bit(&entry[..end]);
            }
        }
        lookup
    }
}

impl WordList {
    pub const fn new(source: &'static str) -> Self {
        Self { source, lookup: OnceLock::new() }
    }

    /// `None` unless an entry opens with `text`; then whether `text` is a whole one.
    fn opening(&self, text: &str) -> Option<bool> {
        let lookup = self.lookup.get_or_init(|| Lookup::new(self.source));
        let may_be_there = lookup.lengths[usize::from(text.bytes().next()?)] & length_bit(text) != 0;
        may_be_there.then(|| lookup.openings.get(text).copied())?
    }

    pub fn has(&self, word: &str) -> bool {
        self.opening(word) == Some(true)
    }

    /// Whether any word, or pair of words, is an entry.
    pub fn occurs_in(&self, words: &[Word]) -> bool {
        (0..words.len()).any(|at| self.opens(&words[at..words.len().min(at + 2)]).is_some())
    }

    /// How many of the first `words`, up to four, form the longest entry.
    pub fn opens(&self, words: &[Word]) -> Option<usize> {
        let (first, rest) = words.split_first()?;
        let (mut longest, mut phrase) = (self.opening(first)?.then_some(1), first.clone());
        for (length, word) in (2..=4).zip(rest) {
            phrase.extend([" ", word]);
            let Some(is_whole) = self.opening(&phrase) else { break };
            longest = is_whole.then_some(length).or(longest);
        }
        longest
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
pub(crate) fn words(text: &str) -> Vec<Word> {
    let (mut words, mut word) = (Vec::with_capacity(text.len().min(1024) / 5), String::with_capacity(32));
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
