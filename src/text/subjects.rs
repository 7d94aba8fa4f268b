//! The noun phrases that several statements share, to name them by.

use std::collections::{BTreeMap, BTreeSet};

use super::word_list::{Word, WordList};
use super::words::{FUNCTION, is_unspaced, stem, words};
use super::{language, lists};

const MAX_PHRASE_WORDS: usize = 3;
const ADJECTIVE_ENDINGS: [&str; 9] = ["al", "ive", "ous", "ic", "id", "ful", "ble", "ant", "ing"];

static BEFORE_NOUN: WordList = lists::TITLE.list("before_noun");
static AFTER_NOUN: WordList = lists::TITLE.list("after_noun");
static EMPTY: WordList = lists::TITLE.list("empty");
static VAGUE: WordList = lists::TITLE.list("vague");
static FOREIGN: WordList = lists::FOREIGN.list("foreign");

pub(crate) struct Phrase {
    /// As it is most often written, in lower case.
    pub spelling: String,
    /// The positions of the texts that have it.
    pub texts: BTreeSet<usize>,
    pub words: usize,
}

impl Phrase {
    /// A compound says more than one word, and may be rarer for it.
    pub fn weight(&self) -> usize {
        self.texts.len() * if self.words > 1 { 8 } else { 5 }
    }
}

#[derive(Default)]
struct Uses {
    spellings: BTreeMap<String, usize>,
    texts: BTreeSet<usize>,
    /// Whether any is in a place where a noun phrase stands.
    is_noun: bool,
}

/// Whether `words[start..end]` stand where an English noun phrase does.
fn is_noun_phrase(words: &[String], start: usize, end: usize) -> bool {
    let is_article = |word: &str| ["a", "an", "the"].contains(&word);
    let opens = start == 0 || BEFORE_NOUN.has(&words[start - 1]);
    let closes = words.get(end).is_none_or(|next| {
        AFTER_NOUN.has(next)
            || FUNCTION.has(next) && (opens || end - start > 1) && !is_article(next) && next != "to"
    });
    let last = &words[end - 1];
    let is_participle = last.ends_with("ed") && !stem(last).ends_with("ed");
    let is_named = end - start == 1
        && start > 0
        && is_article(&words[start - 1])
        && !ADJECTIVE_ENDINGS.iter().any(|ending| last.ends_with(ending));
    (is_named || closes && (opens || end - start > 1)) && !is_participle
}

/// The words of a clause. Japanese writes its nouns in kanji or katakana, so there each run of one script is a word.
fn split(clause: &str) -> Vec<String> {
    let script = |c: char| match u32::from(c) {
        0x3040..=0x309F => 0,
        0x30A0..=0x30FF => 1,
        _ => 2 + u8::from(is_unspaced(c)),
    };
    let mut words = Vec::new();
    for word in clause.split_whitespace() {
        let letters: Vec<char> =
            word.replace('’', "'").to_lowercase().trim_end_matches("'s").chars().collect();
        let runs = letters.chunk_by(|a, b| script(*a) == script(*b));
        let runs = runs.map(|run| if script(run[0]) == 0 { String::new() } else { String::from_iter(run) });
        words.extend(runs.map(|run| run.trim_matches(|c: char| !c.is_alphanumeric()).to_owned()));
    }
    words
}

/// Every noun phrase that more than one of `texts` has.
pub(crate) fn phrases(texts: &[&str]) -> Vec<Phrase> {
    let mut all = BTreeMap::<Vec<Word>, Uses>::new();
    let is_usable = |word: &String| {
        word.chars().count() > if word.is_ascii() { 2 } else { 1 }
            && ![&FUNCTION, &EMPTY, &FOREIGN].iter().any(|list| list.has(word))
            && !word.ends_with("ly")
            && !word.contains('\'')
    };
    for (at, text) in texts.iter().enumerate() {
        let is_foreign = language::is_foreign(&words(text));
        for words in text.split([',', ';', ':', '(', ')', '—', '"', '“', '”', '!', '、']).map(split) {
            for start in 0..words.len() {
                let ends = start + 1..=words.len().min(start + MAX_PHRASE_WORDS);
                for end in ends.take_while(|end| is_usable(&words[end - 1])) {
                    let run = &words[start..end];
                    // A Vietnamese word is mostly two syllables, with a space between them.
                    let is_syllable =
                        is_foreign && run[0].chars().count() < 6 && !run[0].starts_with(is_unspaced);
                    if run.len() == 1 && (is_syllable || VAGUE.has(&run[0])) {
                        continue;
                    }
                    let uses = all.entry(run.iter().map(|word| stem(word)).collect()).or_default();
                    let gap = if run[0].starts_with(is_unspaced) { "" } else { " " };
                    *uses.spellings.entry(run.join(gap)).or_default() += 1;
                    uses.texts.insert(at);
                    uses.is_noun |= is_foreign || is_noun_phrase(&words, start, end);
                }
            }
        }
    }
    let phrase = |(stems, Uses { spellings, texts, is_noun }): (Vec<Word>, Uses)| {
        let is_shared_noun = texts.len() > 1 && is_noun;
        let (spelling, _) = spellings.into_iter().max_by_key(|(_, uses)| *uses).filter(|_| is_shared_noun)?;
        Some(Phrase { spelling, texts, words: stems.len() })
    };
    all.into_iter().filter_map(phrase).collect()
}
