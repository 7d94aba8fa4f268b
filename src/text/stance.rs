//! What an instruction asks for and what it turns down.
//!
//! A count of negations would set "use pnpm" against "stop running npm, we are on pnpm", and would not set
//! "tabs, not spaces" against "spaces, not tabs".

use std::collections::BTreeSet;

use compact_str::format_compact;

use super::word_list::{Word, WordList};
use super::words::{FUNCTION, stem, words};
use super::{lists, opposites};

static REFUSING: WordList = lists::STANCE.list("refusing");
static BANNING: WordList = lists::STANCE.list("banning");
static REMOVING: WordList = lists::STANCE.list("removing");
static EXCEPTING: WordList = lists::STANCE.list("excepting");
static LIMITING: WordList = lists::STANCE.list("limiting");
static OCCASIONS: WordList = lists::STANCE.list("occasions");
static COMMON: WordList = lists::STANCE.list("common");
/// These go with any subject, so to share one is not to share a subject.
const LIGHT_VERBS: [&str; 4] = ["run", "check", "update", "write"];
const SAME_AS: [(&str, &str); 9] = [
    ("check with", "ask"),
    ("my approval", "ask"),
    ("my permission", "ask"),
    ("pull request", "pr"),
    ("pull requests", "pr"),
    ("prs", "pr"),
    ("db", "database"),
    ("prod", "production"),
    ("hard code", "hardcode"),
];

#[derive(Default)]
pub(crate) struct Stance {
    wanted: BTreeSet<Word>,
    refused: BTreeSet<Word>,
    occasion: BTreeSet<Word>,
}

impl Stance {
    pub fn of(text: &str) -> Self {
        // In code marks, even a word such as `any` names something.
        let marked: Vec<_> = text
            .split('`')
            .zip([false, true].into_iter().cycle())
            .map(
                |(part, is_code)| {
                    if is_code && FUNCTION.has(part) { format!("{part}0") } else { part.to_owned() }
                },
            )
            .collect();
        let text = marked.concat();
        let mut stance = Self::default();
        for clause in text
            .split([',', ';', ':', '—', '(', ')'])
            .flat_map(|part| part.split(" - "))
            .flat_map(|part| part.split(" but "))
        {
            stance.take(&in_usual_words(&words(clause)));
        }
        // "Do not edit the migrations, add a new migration" is about migrations, and takes no side on them.
        let both = &stance.wanted & &stance.refused;
        stance.wanted = &stance.wanted - &both;
        stance.refused = &stance.refused - &both;
        stance.occasion.extend(both);
        stance
    }

    fn take(&mut self, words: &[Word]) {
        let begins = |list: &WordList, at: usize| list.opens(&words[at..words.len().min(at + 2)]);
        if let Some((at, length)) = (1..words.len()).find_map(|at| Some((at, begins(&BANNING, at)?)))
            && !REFUSING.occurs_in(&words[..at])
        {
            let subjects = words[..at].iter().chain(&words[at + length..]).filter(|word| is_subject(word));
            return self.refused.extend(subjects.map(|word| subject(word)));
        }
        let order = begins(&REMOVING, 0);
        let mut refusing = order.is_some();
        let mut is_occasion = false;
        let mut refused = BTreeSet::new();
        for (at, word) in words.iter().enumerate().skip(order.unwrap_or(0)) {
            // As in "prefer this over that", where the two words do not stand together.
            let follows = |this: &str, marker: &str| {
                word == this && words[..at.saturating_sub(1)].iter().any(|earlier| earlier == marker)
            };
            if refusing && order.is_none() && EXCEPTING.has(word) {
                self.occasion.append(&mut refused);
                refusing = false;
            } else if refusing && begins(&LIMITING, at).is_some() {
                self.wanted.append(&mut refused);
                refusing = false;
            } else if begins(&REFUSING, at).is_some()
                || follows("over", "prefer")
                || follows("than", "rather")
            {
                refusing = !refusing;
            } else if OCCASIONS.has(word) {
                is_occasion = true;
            } else if word == "use" && !refused.is_empty() {
                refusing = false;
            } else if is_subject(word) {
                if is_occasion {
                    &mut self.occasion
                } else if refusing {
                    &mut refused
                } else {
                    &mut self.wanted
                }
                .insert(subject(word));
            }
        }
        self.refused.extend(refused);
    }

    /// Whether one asks for all that the other turns down, or for the opposite of what the other does.
    pub fn opposes(&self, other: &Self) -> bool {
        let overrules = |one: &Self, other: &Self| {
            !one.wanted.is_disjoint(&other.refused)
                && one.refused.is_disjoint(&other.refused)
                && other.refused.iter().all(|stem| one.mentions(stem))
        };
        let reversed = |stem: &Word| stem.strip_suffix(" true").map(|axis| format_compact!("{axis} false"));
        let inverts = |a: &BTreeSet<Word>, b: &BTreeSet<Word>| {
            (a - b).iter().filter_map(reversed).any(|stem| b.contains(&stem) && !a.contains(&stem))
        };
        [(self, other), (other, self)]
            .into_iter()
            .any(|(a, b)| overrules(a, b) || inverts(&a.refused, &b.refused))
    }

    /// Whether they are about different things at the same moment, as "lint before pushing" and "test before pushing" are.
    pub fn shares_only_occasion(&self, other: &Self) -> bool {
        let subjects = |one: &Self| &one.wanted | &one.refused;
        let is_apart = |one: &Self, other: &Self| {
            let subjects = subjects(one);
            let named =
                subjects.iter().filter(|stem| !LIGHT_VERBS.iter().any(|verb| subject(verb) == **stem));
            named.clone().next().is_some() && !named.clone().any(|stem| other.mentions(stem))
        };
        !self.occasion.is_disjoint(&other.occasion) && is_apart(self, other) && is_apart(other, self)
    }

    /// Whether they ask for one thing, or turn one down, and neither turns down what the other asks for.
    pub fn agrees(&self, other: &Self) -> bool {
        (!self.wanted.is_disjoint(&other.wanted) || !self.refused.is_disjoint(&other.refused))
            && self.wanted.is_disjoint(&other.refused)
            && self.refused.is_disjoint(&other.wanted)
    }

    pub fn refuses_nothing(&self) -> bool {
        self.refused.is_empty()
    }

    fn mentions(&self, stem: &Word) -> bool {
        self.wanted.contains(stem) || self.refused.contains(stem) || self.occasion.contains(stem)
    }
}

fn in_usual_words(words: &[Word]) -> Vec<Word> {
    let text = SAME_AS.iter().fold(format!(" {} ", words.join(" ")), |text, (phrase, usual)| {
        text.replace(&format!(" {phrase} "), &format!(" {usual} "))
    });
    text.split_whitespace().map(Word::new).collect()
}

fn is_subject(word: &str) -> bool {
    !FUNCTION.has(word) && !COMMON.has(word)
}

/// One stem for all the words that can stand for each other, such as `delete` and `remove`.
fn subject(word: &str) -> Word {
    let american = ["ise", "ises", "ised", "ising", "isation"].iter().find_map(|ending| {
        Some(format!("{}iz{}", word.strip_suffix(ending).filter(|root| root.len() >= 4)?, &ending[2..]))
    });
    let word = american.as_deref().filter(|_| opposites::poles(&stem(word)).is_empty()).unwrap_or(word);
    // A tool goes by its work: a logger by logging.
    let stem = word
        .strip_suffix("er")
        .filter(|root| root.len() >= 4 && opposites::poles(word).is_empty())
        .map_or_else(|| stem(word), |root| stem(&format!("{root}ing")));
    opposites::poles(&stem).last().map_or(stem, |(axis, pole)| format_compact!("{axis} {pole}"))
}
