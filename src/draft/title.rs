//! Titles made of the phrases that a group of statements keeps coming back to.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use crate::text::lists;
use crate::text::phrasing::capitalized;
use crate::text::word_list::{Word, WordList};
use crate::text::words::{FUNCTION, content_stems, stem};

const MAX_PHRASE_WORDS: usize = 3;
const MAX_TITLE_CHARS: usize = 68;
const MAX_SLUG_BYTES: usize = 50;

const ADJECTIVE_ENDINGS: [&str; 9] = ["al", "ive", "ous", "ic", "id", "ful", "ble", "ant", "ing"];

static BEFORE_NOUN: WordList = lists::TITLE.list("before_noun");
static AFTER_NOUN: WordList = lists::TITLE.list("after_noun");
static EMPTY: WordList = lists::TITLE.list("empty");
static CLAUSE_BREAKS: WordList = lists::TITLE.list("clause_breaks");
static PHRASE_BREAKS: WordList = lists::TITLE.list("phrase_breaks");
static VAGUE: WordList = lists::TITLE.list("vague");

/// In how many statements each stem occurs, out of how many.
pub(crate) struct Background {
    occurrences: HashMap<Word, usize>,
    statements: usize,
}

impl Background {
    pub fn of<'a>(texts: impl IntoIterator<Item = &'a str>) -> Self {
        let mut background = Self { occurrences: HashMap::new(), statements: 0 };
        for text in texts {
            background.statements += 1;
            content_stems(text)
                .into_iter()
                .for_each(|stem| *background.occurrences.entry(stem).or_default() += 1);
        }
        background
    }

    fn rarity(&self, stem: &str) -> f64 {
        (1.0 + self.statements as f64 / (2.0 + self.occurrences.get(stem).copied().unwrap_or(0) as f64)).ln()
    }
}

#[derive(Default)]
struct Phrase {
    spellings: BTreeMap<String, usize>,
    lessons: BTreeSet<usize>,
    uses: usize,
    /// Uses in a place where a noun phrase stands.
    as_noun: usize,
}

fn count_phrases(lesson: usize, text: &str, phrases: &mut BTreeMap<Vec<Word>, Phrase>) {
    for clause in text.split([',', ';', ':', '(', ')', '—', '"', '“', '”', '!']) {
        let words: Vec<String> = clause
            .split_whitespace()
            .map(|word| word.trim_matches(|c: char| !c.is_alphanumeric()).replace('’', "'").to_lowercase())
            .collect();
        let usable = |word: &String| {
            word.chars().count() > 2
                && !FUNCTION.has(word)
                && !EMPTY.has(word)
                && !word.ends_with("ly")
                && !word.contains('\'')
        };
        for start in 0..words.len() {
            for end in (start + 1..=words.len().min(start + MAX_PHRASE_WORDS))
                .take_while(|end| usable(&words[end - 1]))
            {
                if end - start == 1 && VAGUE.has(&words[start]) {
                    continue;
                }
                let phrase =
                    phrases.entry(words[start..end].iter().map(|word| stem(word)).collect()).or_default();
                let opens = start == 0 || BEFORE_NOUN.has(&words[start - 1]);
                let closes = words.get(end).is_none_or(|next| {
                    AFTER_NOUN.has(next)
                        || FUNCTION.has(next) && opens && !["a", "an", "the"].contains(&next.as_str())
                });
                *phrase.spellings.entry(words[start..end].join(" ")).or_default() += 1;
                phrase.lessons.insert(lesson);
                phrase.uses += 1;
                let named = end - start == 1
                    && start > 0
                    && ["the", "a", "an"].contains(&words[start - 1].as_str())
                    && !ADJECTIVE_ENDINGS.iter().any(|ending| words[start].ends_with(ending));
                phrase.as_noun += usize::from(
                    (named || closes && (opens || end - start > 1)) && !words[end - 1].ends_with("ed"),
                );
            }
        }
    }
}

/// The two phrases that best set a group apart. Each lesson comes as its wordings.
pub(super) fn of_group(lessons: &[Vec<String>], background: &Background) -> String {
    let mut phrases = BTreeMap::new();
    for (lesson, wordings) in lessons.iter().enumerate() {
        wordings.iter().for_each(|text| count_phrases(lesson, text, &mut phrases));
    }
    let score = |stems: &Vec<Word>, phrase: &Phrase| {
        let rarity = stems.iter().map(|stem| background.rarity(stem)).fold(0.0, f64::max);
        let compound = if stems.len() > 1 && phrase.uses > 1 { 2.2 } else { 1.0 };
        let nounness = (phrase.as_noun as f64 / phrase.uses as f64).min(0.4);
        (phrase.lessons.len() as f64).powf(1.5)
            * (1.0 + phrase.uses as f64).ln()
            * rarity
            * rarity
            * compound
            * nounness
    };
    let mut ranked: Vec<_> =
        phrases.iter().map(|(stems, phrase)| (score(stems, phrase), stems, phrase)).collect();
    ranked.sort_by(|a, b| b.0.total_cmp(&a.0));
    let mut chosen = Vec::new();
    let mut used = BTreeSet::new();
    for (score, stems, phrase) in ranked {
        if chosen.len() < 2
            && (chosen.is_empty() || phrase.lessons.len() > 1 && score > 0.0)
            && !stems.iter().any(|stem| used.contains(stem))
        {
            used.extend(stems);
            chosen.extend(
                phrase.spellings.iter().max_by_key(|(_, uses)| **uses).map(|(spelling, _)| spelling.as_str()),
            );
        }
    }
    match lessons.first().and_then(|wordings| wordings.first()) {
        Some(text) if chosen.is_empty() || text.split_whitespace().count() == 1 => {
            of_statement(text).unwrap_or_else(|| crate::text::phrasing::abridge(text, 30))
        }
        _ => capitalized(&chosen.join(" and ")),
    }
}

/// The statement's main clause, if that is short enough for a title.
pub(super) fn of_statement(text: &str) -> Option<String> {
    let words: Vec<&str> = text.trim_end_matches(['.', '!']).split_whitespace().collect();
    let title = |end: usize| capitalized(words[..end].join(" ").trim_end_matches([',', ';', ':']));
    let ends = |breaks: &'static WordList| {
        (4..words.len()).filter(|end| words[end - 1].ends_with([',', ';', ':']) || breaks.has(words[*end]))
    };
    let candidates = ends(&CLAUSE_BREAKS).chain([words.len()]).chain(ends(&PHRASE_BREAKS).rev());
    candidates.map(title).find(|title| title.chars().count() <= MAX_TITLE_CHARS)
}

/// Lower-case ASCII letters, digits and single hyphens, whatever the title holds.
pub(crate) fn slug(title: &str) -> Option<String> {
    let mut slug = String::new();
    for word in title
        .replace(['\'', '’'], "")
        .split(|c: char| !c.is_ascii_alphanumeric())
        .filter(|word| !word.is_empty())
    {
        if slug.len() + word.len() >= MAX_SLUG_BYTES {
            break;
        }
        if !slug.is_empty() {
            slug.push('-');
        }
        slug.push_str(&word.to_ascii_lowercase());
    }
    (!slug.is_empty()).then_some(slug)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_title_gives_a_safe_file_name_or_none() {
        assert_eq!(slug("../../etc/Pass wd\n").as_deref(), Some("etc-pass-wd"));
        assert_eq!(slug("C:\\Don't — ever").as_deref(), Some("c-dont-ever"));
        assert_eq!(slug("备份 .."), None);
        assert!(slug(&"long words ".repeat(40)).unwrap().len() <= MAX_SLUG_BYTES);
    }
}
