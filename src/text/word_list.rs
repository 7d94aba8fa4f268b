//! Sets of words and phrases that the rules about text look words up in.

use std::sync::OnceLock;

use compact_str::CompactString;
use foldhash::HashMap;

/// A word or a stem. Nearly all are short enough to need no allocation.
pub(crate) type Word = CompactString;

/// A set of words and phrases: one section of a file in `lists/`.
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

/// The entries of a list as it is written, without its comments.
pub(super) fn entries(source: &str) -> impl Iterator<Item = &str> {
    source.lines().filter(|line| !line.starts_with('#')).flat_map(str::split_whitespace)
}

fn length_bit(text: &str) -> u32 {
    1 << (text.len() % 32)
}

impl Lookup {
    fn new(source: &str) -> Self {
        let mut lookup = Self { openings: HashMap::default(), lengths: [0; 256] };
        for entry in entries(source).map(|entry| entry.replace('_', " ")) {
            for end in entry.match_indices(' ').map(|(at, _)| at).chain([entry.len()]) {
                *lookup.openings.entry(entry[..end].into()).or_default() |= end == entry.len();
                lookup.lengths[usize::from(entry.as_bytes()[0])] |= length_bit(&entry[..end]);
            }
        }
        lookup
    }
}

impl WordList {
    pub(super) const fn new(source: &'static str) -> Self {
        Self { source, lookup: OnceLock::new() }
    }

    /// `None` unless an entry opens with `text`; then whether `text` is a whole one.
    fn opening(&self, text: &str) -> Option<bool> {
        let lookup = self.lookup.get_or_init(|| Lookup::new(self.source));
        let may_be_there = lookup.lengths[usize::from(text.bytes().next()?)] & length_bit(text) != 0;
        may_be_there.then(|| lookup.openings.get(text).copied())?
    }

    /// The entries as they are written.
    pub fn words(&self) -> impl Iterator<Item = &'static str> + use<> {
        entries(self.source)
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
        let mut longest = self.opening(first)?.then_some(1);
        let mut phrase = first.clone();
        for (length, word) in (2..=4).zip(rest) {
            phrase.extend([" ", word]);
            let Some(is_whole) = self.opening(&phrase) else { break };
            longest = is_whole.then_some(length).or(longest);
        }
        longest
    }
}
