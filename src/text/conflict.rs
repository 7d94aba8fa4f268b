//! Whether two statements that embed alike really disagree.
//!
//! Embeddings place a statement nearer to its negation than to its paraphrase, so the words decide.

use std::collections::BTreeSet;

use compact_str::{ToCompactString, format_compact};
use serde::{Deserialize, Serialize};

use super::word_list::{Word, WordList};
use super::words::{FUNCTION, stem, words};
use super::{lists, opposites};

/// Swapping a word for its synonym leaves two statements at least this close. Cosines are in ten-thousandths.
const SYNONYM_COSINE: i32 = 9300;

static NEGATORS: WordList = lists::CONFLICT.list("negators");
static GIVING_UP: WordList = lists::CONFLICT.list("giving_up");
static CONDEMNING: WordList = lists::CONFLICT.list("condemning");
static SOFT_NEGATORS: WordList = lists::CONFLICT.list("soft_negators");
static NOT_ONLY: WordList = lists::CONFLICT.list("not_only");
static CLAUSE_OPENERS: WordList = lists::CONFLICT.list("clause_openers");
const NUMBERS: [&str; 13] = [
    "zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten", "eleven", "twelve",
];
static QUANTITIES: WordList = lists::CONFLICT.list("quantities");
static UNITS: WordList = lists::CONFLICT.list("units");
pub(super) static DATES: WordList = lists::CONFLICT.list("dates");
static SYMMETRIC: WordList = lists::CONFLICT.list("symmetric");
static ARTICLES: WordList = lists::CONFLICT.list("articles");

/// What sets two close statements against each other.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Difference {
    Negation,
    Opposite,
    Number,
    Date,
    Name,
    RoleOrder,
    /// A chat model said so.
    Judged,
}

pub(super) struct Token {
    pub text: Word,
    pub stem: Word,
    pub content: bool,
    /// Capitalised in mid-sentence, in code marks, or spelled like no English word.
    name: bool,
    pub clause: usize,
}

impl Token {
    pub fn is_negator(&self) -> bool {
        NEGATORS.has(&self.text) || self.text.ends_with("n't")
    }
}

/// What a negator or a contrast applies to.
struct Scope {
    /// Stems in order, without those that the statement also uses outside the scope.
    stems: Vec<Word>,
    /// As in ", not npm" and "instead of npm": an alternative is turned down, and the claim stands.
    contrast: bool,
    /// As in "without", which qualifies a claim.
    aside: bool,
}

/// A statement, taken apart for comparing.
pub(crate) struct Wording {
    pub(super) words: Vec<Token>,
    stems: BTreeSet<Word>,
    scopes: Vec<Scope>,
    dates: BTreeSet<Word>,
    numbers: BTreeSet<Word>,
    units: BTreeSet<Word>,
}

impl Wording {
    pub fn new(text: &str) -> Self {
        let mut all: Vec<Token> = Vec::with_capacity(text.len().min(1024) / 5);
        let mut clause = 0;
        for piece in text.split([' ', '—']) {
            let bare = piece.trim_matches(|c: char| !c.is_alphanumeric());
            let vowelless = bare.len() > 1
                && bare.bytes().all(|b| b.is_ascii_alphabetic() && !b"aeiouyAEIOUY".contains(&b));
            let spelled = piece.contains('`') || bare.contains(['_', '/', '.']) || vowelless;
            let capital = bare.chars().skip(usize::from(all.is_empty())).any(char::is_uppercase);
            let numeric = bare.starts_with(|c: char| c.is_ascii_digit());
            let parts = if numeric && bare.is_ascii() { number_and_unit(bare) } else { words(bare) };
            for text in parts {
                clause += usize::from(CLAUSE_OPENERS.has(&text));
                let content = !FUNCTION.has(&text) && !NEGATORS.has(&text);
                let coded = text.bytes().any(|b| b.is_ascii_digit());
                all.push(Token {
                    stem: stem(&text),
                    name: content && !numeric && (spelled || capital || coded),
                    content,
                    clause,
                    text,
                });
            }
            clause += usize::from(piece.trim_end_matches(['"', '”', ')']).ends_with([',', ';', ':']));
        }
        for at in 0..all.len() {
            if let Some(digits) = number(&all, at) {
                all[at].stem = digits;
            }
        }
        let stems = all.iter().filter(|word| word.content).map(|word| word.stem.clone()).collect();
        let [dates, numbers, units] =
            [date, number, unit].map(|read| (0..all.len()).filter_map(|at| read(&all, at)).collect());
        Self {
            scopes: (0..all.len()).filter_map(|at| scope(&all, at)).collect(),
            words: all,
            stems,
            dates,
            numbers,
            units,
        }
    }

    pub fn content_words(&self) -> usize {
        self.stems.len()
    }

    /// The share of the shorter statement's subject matter that the other has too, in percent.
    pub fn overlap(&self, other: &Self) -> usize {
        100 * self.stems.intersection(&other.stems).count() / self.stems.len().min(other.stems.len()).max(1)
    }

    fn lacks(&self, word: &Token) -> bool {
        self.words.iter().all(|own| own.stem != word.stem)
    }

    fn turns_down(&self, stem: &Word) -> bool {
        self.scopes.iter().any(|scope| scope.contrast && scope.stems.contains(stem))
    }

    /// How many negators bear on something that `other` speaks of.
    fn negations(&self, other: &Self, close: bool) -> usize {
        let simple = self.stems.len() <= 12 && self.words.last().is_some_and(|word| word.clause == 0);
        let bears = |scope: &&Scope| {
            let mut reach = scope.stems.iter().take(if close { 5 } else { 2 });
            let shared = reach.any(|stem| other.stems.contains(stem) && !other.turns_down(stem));
            !scope.contrast && (shared || !scope.aside && (simple || close && scope.stems.is_empty()))
        };
        // Japanese, Korean and Thai negate within a word.
        let joined: String =
            self.words.iter().filter(|word| !word.text.is_ascii()).map(|word| word.text.as_str()).collect();
        let bound: usize = ["ない", "ません", "않", "마세요", "없", "ไม"]
            .iter()
            .map(|mark| joined.matches(mark).count())
            .sum();
        self.scopes.iter().filter(bears).count() + bound
    }

    /// Whether it turns down an alternative that `other` stands for.
    fn turns_down_claim_of(&self, other: &Self) -> bool {
        let claimed = |stem: &Word| {
            other.stems.contains(stem) && !other.scopes.iter().any(|scope| scope.stems.contains(stem))
        };
        self.scopes
            .iter()
            .any(|scope| scope.contrast && !scope.stems.is_empty() && scope.stems.iter().take(2).all(claimed))
    }

    fn has_soft_negator(&self) -> bool {
        self.words.iter().any(|word| {
            SOFT_NEGATORS.has(&word.text)
                || word.text.len() > 6
                    && (word.text.ends_with("less")
                        || word.text.starts_with("un") && word.text.ends_with("ed"))
        })
    }

    fn without_articles(&self) -> Vec<&Token> {
        self.words.iter().filter(|word| !ARTICLES.has(&word.text)).collect()
    }
}

/// `10MB` as `10` and `mb`; `1,000` as `1000`.
fn number_and_unit(piece: &str) -> Vec<Word> {
    let end = piece.find(|c: char| !c.is_ascii_digit() && !".,:".contains(c)).unwrap_or(piece.len());
    [piece[..end].replace(',', "").into()].into_iter().chain(words(&piece[end..])).collect()
}

fn scope(words: &[Token], at: usize) -> Option<Scope> {
    let word = &words[at];
    let next = words.get(at + 1).map_or("", |next| next.text.as_str());
    let previous = at.checked_sub(1).map(|before| &words[before]);
    let follows = |marker: &str| {
        words[..at.saturating_sub(1)]
            .iter()
            .any(|earlier| earlier.stem == marker && earlier.clause == word.clause)
    };
    let alternative = match (word.text.as_str(), next) {
        ("instead", "of") | ("rather", "than") => true,
        ("than", _) => follows("rather"),
        ("over", _) => follows("prefer"),
        ("to", _) => follows("prefer") && next.ends_with("ing"),
        _ => false,
    };
    let gives_up =
        GIVING_UP.has(&word.text) && next.ends_with("ing") || CONDEMNING.has(&word.text) && next == "to";
    let negator = gives_up || word.is_negator();
    if !alternative && (!negator || NOT_ONLY.has(next) || word.text == "nor") {
        return None;
    }
    let clause_end =
        (at + 1..words.len()).find(|later| words[*later].clause != word.clause).unwrap_or(words.len());
    let then_but = words.get(clause_end).is_some_and(|after| after.text == "but")
        && previous.is_some_and(|before| before.content);
    let appended = previous.is_some_and(|before| before.clause != word.clause || before.text == "and");
    let contrast = alternative
        || word.text == "not" && (appended || then_but)
        || word.text == "never" && appended && clause_end - at <= 2;
    let end = (at + 1..clause_end)
        .find(|later| contrast && *later > at + 2 && !words[*later].content)
        .unwrap_or(clause_end);
    let elsewhere = |stem: &Word| words[..at].iter().chain(&words[end..]).any(|other| other.stem == *stem);
    let stems = words[at + 1..end]
        .iter()
        .filter(|word| word.content && !elsewhere(&word.stem))
        .map(|word| word.stem.clone());
    Some(Scope { stems: stems.collect(), contrast, aside: word.text == "without" })
}

fn number(words: &[Token], at: usize) -> Option<Word> {
    let text = words[at].text.as_str();
    let before_unit = || words.get(at + 1).is_some_and(|next| next.content);
    match NUMBERS.iter().position(|name| *name == text) {
        Some(1) if !before_unit() => None,
        Some(value) => Some(value.to_compact_string()),
        None if text == "twice" => Some("2".into()),
        None if text == "once"
            && words
                .get(at + 1)
                .is_none_or(|next| ["a", "per", "before", "and"].contains(&next.text.as_str())) =>
        {
            Some("1".into())
        }
        None => (text.starts_with(char::is_numeric)
            || QUANTITIES.has(text)
            || !text.is_ascii() && "一二三四五六七八九十百千".contains(text))
        .then(|| tens(text)),
    }
}

/// Digits for the round numbers that people also spell out.
fn tens(text: &str) -> Word {
    let names = ["twenty", "thirty", "forty", "fifty", "sixty", "seventy", "eighty", "ninety", "hundred"];
    match names.iter().position(|name| *name == text) {
        Some(at) => (10 * (at + 2)).to_compact_string(),
        None if text == "fifteen" => "15".into(),
        None => text.into(),
    }
}

fn unit(words: &[Token], at: usize) -> Option<Word> {
    let text = &words[at].text;
    let singular = text.strip_suffix('s').filter(|rest| rest.len() > 2).unwrap_or(text);
    let short = |long: &str| {
        if long.ends_with("abyte") || long == "kilobyte" {
            format_compact!("{}b", &long[..1])
        } else {
            long.into()
        }
    };
    (UNITS.has(singular) && number(words, at.checked_sub(1)?).is_some()).then(|| short(singular))
}

fn date(words: &[Token], at: usize) -> Option<Word> {
    let word = &words[at];
    let singular = word.text.trim_end_matches('s');
    (DATES.has(singular)
        || ["march", "may"].contains(&singular) && at > 0 && (word.name || number(words, at - 1).is_some()))
    .then(|| singular.into())
}

/// How many axes the two statements take opposite ends of, and whether one of them is before and after.
fn opposed(a: &Wording, b: &Wording) -> (usize, bool) {
    let own = |one: &'_ Wording, other: &Wording| -> Vec<(Word, Word)> {
        // In "than before", `before` orders nothing.
        let compares =
            |at: usize| at > 0 && one.words[at - 1].text == "than" && one.words[at].text == "before";
        let own = one.words.iter().enumerate().filter(|(at, word)| other.lacks(word) && !compares(*at));
        own.map(|(_, word)| (word.text.clone(), word.stem.clone())).collect()
    };
    let only_a = own(a, b);
    let only_b = own(b, a);
    let poles = |words: &[(Word, Word)]| {
        words.iter().flat_map(|(_, stem)| opposites::poles(stem)).copied().collect::<BTreeSet<_>>()
    };
    let poles_a = poles(&only_a);
    let poles_b = poles(&only_b);
    let clashes = |&&(axis, pole): &&(usize, bool)| {
        poles_b.contains(&(axis, !pole))
            && !poles_b.contains(&(axis, pole))
            && !poles_a.contains(&(axis, !pole))
    };
    let mut count = 0;
    let mut in_time = false;
    for (text, stem) in &only_a {
        let axis = opposites::poles(stem).iter().find(clashes);
        in_time |= axis.is_some_and(|(axis, _)| *axis == 0);
        count +=
            usize::from(axis.is_some() || only_b.iter().any(|(other, _)| opposites::by_affix(text, other)));
    }
    (count, in_time)
}

/// Whether the same words stand on opposite sides of one between them, as in "A calls B" and "B calls A".
fn roles_swapped(a: &Wording, b: &Wording, across_opposites: bool) -> bool {
    let a = a.without_articles();
    let b = b.without_articles();
    let key = |word: &Token| match opposites::poles(&word.stem).first() {
        Some((0, _)) if across_opposites => Word::default(),
        _ => word.stem.clone(),
    };
    let keys_a: Vec<_> = a.iter().map(|w| key(w)).collect();
    let keys_b: Vec<_> = b.iter().map(|w| key(w)).collect();
    let only_place = |keys: &[Word], key: &Word| {
        keys.iter().position(|k| k == key).filter(|at| !keys[at + 1..].contains(key))
    };
    let unmatched = |one: &[&Token], keys: &[Word]| {
        one.iter().filter(|word| !keys.contains(&key(word))).map(|word| word.text.clone()).collect::<Vec<_>>()
    };
    let extra = [unmatched(&a, &keys_b), unmatched(&b, &keys_a)].concat();
    if extra.len() > 2
        || extra
            .iter()
            .any(|word| ["by", "of", "is", "are", "be", "was", "were", "from"].contains(&word.as_str()))
    {
        return false;
    }
    let places: Vec<_> =
        keys_a.iter().map(|key| only_place(&keys_a, key).and(only_place(&keys_b, key))).collect();
    (0..a.len()).any(|pivot| {
        let Some(middle) = places[pivot].filter(|_| !SYMMETRIC.has(&a[pivot].text)) else { return false };
        let nearest = |side: &mut dyn Iterator<Item = usize>| {
            let side: Vec<_> = side
                .take_while(|at| a[*at].clause == a[pivot].clause && !SYMMETRIC.has(&a[*at].text))
                .collect();
            side.into_iter()
                .filter(|at| a[*at].content)
                .filter_map(|at| places[at])
                .take(2)
                .collect::<Vec<_>>()
        };
        nearest(&mut (0..pivot).rev()).iter().any(|place| *place > middle)
            && nearest(&mut (pivot + 1..a.len())).iter().any(|place| *place < middle)
    })
}

/// Whether the statements are the same but for one thing named in place of another.
fn substitutes(a: &Wording, b: &Wording, cosine: i32) -> bool {
    let a = a.without_articles();
    let b = b.without_articles();
    let same = |(x, y): &(&&Token, &&Token)| x.stem == y.stem;
    let head = a.iter().zip(&b).take_while(same).count();
    let tail = a[head..].iter().rev().zip(b[head..].iter().rev()).take_while(same).count();
    let x = &a[head..a.len() - tail];
    let y = &b[head..b.len() - tail];
    let one_thing =
        |words: &[&Token]| (1..=2).contains(&words.len()) && words.iter().all(|word| word.content);
    if head + tail < 2
        || !one_thing(x)
        || !one_thing(y)
        || x.iter().any(|p| y.iter().any(|q| p.stem == q.stem)) && x.len() != y.len()
    {
        return false;
    }
    let synonyms = x.iter().any(|p| {
        y.iter()
            .any(|q| opposites::poles(&p.stem).iter().any(|pole| opposites::poles(&q.stem).contains(pole)))
    });
    x.iter().chain(y).any(|word| word.name) || !synonyms && cosine < SYNONYM_COSINE
}

/// What keeps `a` and `b` from being the same statement, if anything in their words does.
pub(crate) fn difference(a: &Wording, b: &Wording, cosine: i32) -> Option<Difference> {
    let disagree = |a: &BTreeSet<Word>, b| !a.is_subset(b) && !b.is_subset(a);
    if disagree(&a.dates, &b.dates) {
        return Some(Difference::Date);
    }
    if disagree(&a.numbers, &b.numbers) || disagree(&a.units, &b.units) {
        return Some(Difference::Number);
    }
    let close = a.overlap(b) >= 50;
    let negated = (a.negations(b, close) + b.negations(a, close)) % 2 == 1;
    let (opposites, in_time) = if close { opposed(a, b) } else { (0, false) };
    let swapped = close && roles_swapped(a, b, in_time);
    // Two reversals restore the meaning: "not safe" is "unsafe", and "A before B" is "B after A".
    if (usize::from(negated) + opposites + usize::from(swapped)) % 2 == 1 {
        let excused = |one: &Wording, other: &Wording| {
            one.has_soft_negator() && !other.has_soft_negator() && one.negations(other, close) == 0
        };
        if opposites > 0 {
            return Some(Difference::Opposite);
        } else if swapped {
            return Some(Difference::RoleOrder);
        } else if !excused(a, b) && !excused(b, a) {
            return Some(Difference::Negation);
        }
    }
    if close && (a.turns_down_claim_of(b) || b.turns_down_claim_of(a)) {
        return Some(Difference::Negation);
    }
    let own_name = |one: &Wording, other: &Wording| {
        one.words.iter().any(|word| {
            word.name
                && other.lacks(word)
                && !one.scopes.iter().any(|s| s.stems.contains(&word.stem) && s.contrast)
        })
    };
    (own_name(a, b) && own_name(b, a) || opposites == 0 && substitutes(a, b, cosine))
        .then_some(Difference::Name)
}
