//! What part a statement can play in a draft, judged from its words.

use crate::distill::passages::standalone::{at_first_comma, is_instruction};
use crate::text::lists;
use crate::text::word_list::{Word, WordList};
use crate::text::words::words;

static OBLIGATIONS: WordList = lists::ROLE.list("obligations");
static NEEDS: WordList = lists::ROLE.list("needs");
static REMEDIES: WordList = lists::ROLE.list("remedies");
static TROUBLES: WordList = lists::ROLE.list("troubles");
static CONDITIONS: WordList = lists::ROLE.list("conditions");
static STANDING: WordList = lists::ROLE.list("standing");
static PAST: WordList = lists::ROLE.list("past");
static FIRST_PERSON: WordList = lists::ROLE.list("first_person");
static ABOUT_TALK: WordList = lists::ROLE.list("about_talk");

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Role {
    /// Tells what to do.
    Instruction,
    /// Says what should be so.
    Obligation,
    /// Says what works.
    Remedy,
    Problem,
    Observation,
}

impl Role {
    pub fn of(text: &str) -> Self {
        // What stands in brackets or quotation marks is mentioned, not claimed.
        let words = words(&text.split(['"', '“', '”', '(', ')']).step_by(2).collect::<String>());
        let first = |list: &WordList| words.iter().position(|word| list.has(word));
        let conditional = first(&CONDITIONS) == Some(0);
        if is_instruction(text) {
            Self::Instruction
        } else if first(&OBLIGATIONS).is_some() && !is_anecdote(&words)
            || first(&NEEDS).is_some_and(|at| at < 8) && !conditional && ABOUT_TALK.opens(&words).is_none()
        {
            Self::Obligation
        } else if !is_anecdote(&words)
            && first(&REMEDIES).is_some_and(|at| first(&TROUBLES).is_none_or(|trouble| at < trouble))
        {
            Self::Remedy
        } else if first(&TROUBLES).is_some() {
            Self::Problem
        } else {
            Self::Observation
        }
    }

    /// Whether it says what to do, in whatever mood.
    pub fn prescribes(self) -> bool {
        self <= Self::Remedy
    }
}

/// "When A, B" as its condition and the rest.
pub(super) fn split_condition(text: &str) -> Option<(&str, &str)> {
    at_first_comma(text)
        .filter(|(condition, _)| words(condition).first().is_some_and(|word| CONDITIONS.has(word)))
}

/// What the statement says to do, from its verb on.
pub(super) fn action(text: &str) -> Option<&str> {
    let text = split_condition(text).map_or(text, |(_, rest)| rest);
    let after = |modal: &str| {
        text.split_once(modal)
            .map(|(_, rest)| rest)
            .filter(|rest| !["be ", "not ", "have "].iter().any(|word| rest.starts_with(word)))
    };
    if is_instruction(text) {
        return Some(text);
    }
    let action = after(" should ").or_else(|| after(" must "))?;
    Some(
        action
            .split_once(' ')
            .filter(|(word, _)| word.ends_with("ally") || *word == "first")
            .map_or(action, |(_, rest)| rest),
    )
}

/// Whether it tells of something that happened once.
fn is_anecdote(words: &[Word]) -> bool {
    let acted = |pair: &[Word]| {
        ["i", "i've", "we", "it", "they"].contains(&pair[0].as_str())
            && pair[1].ends_with("ed")
            && pair[1] != "need"
    };
    PAST.occurs_in(words) || words.windows(2).any(acted)
}

/// How much the statement describes its speaker: 0 for not at all, 1 for a report, up to 3 for a trait.
pub(super) fn self_description(text: &str) -> u32 {
    let words = words(text);
    let mentions = words.iter().filter(|word| FIRST_PERSON.has(word)).count();
    let is_trait = |at: usize| {
        let reports = words[at..].iter().take(4).any(|word| word == "that");
        !reports
            && (["i'm", "i'd"].contains(&words[at].as_str())
                || words[at] == "i" && words.get(at + 1).is_some_and(|verb| STANDING.has(verb)))
    };
    match (0..words.len()).find(|at| is_trait(*at)) {
        _ if mentions == 0 => 0,
        _ if is_anecdote(&words) => 1,
        Some(at) if at == 0 || mentions >= 2 => 3,
        Some(_) => 2,
        None if mentions >= 2 || words[0] == "i" => 2,
        None => 1,
    }
}

/// How well a statement reads as a line of a prompt, from 0 to 1. Short, general ones read best.
pub(super) fn readability(text: &str) -> f64 {
    let words = words(text);
    let asides = text.matches(['"', '“', '(', '—', ';', '`']).count() as f64;
    let faults = [is_anecdote(&words), ABOUT_TALK.occurs_in(&words), words.iter().any(|word| word == "my")];
    1.0 / (1.0
        + (words.len() as f64 - 18.0).max(0.0) / 24.0
        + 0.08 * asides
        + 0.4 * faults.iter().filter(|fault| **fault).count() as f64)
}
