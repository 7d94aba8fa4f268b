//! What part a statement can play in a draft, judged from its words.

use crate::distill::text::standalone::is_instruction;
use crate::distill::text::words::{WordList, words};

static OBLIGATIONS: WordList = WordList::new("should must ought shouldn't mustn't");
static NEEDS: WordList = WordList::new("need needs requires require");
static REMEDIES: WordList = WordList::new(
    "helps help prevents prevent avoids avoid reduces improves improved allows allowed enables keeps saves fixes fixed \
     solves works better faster easier clearer safer ensures calms catches",
);
static TROUBLES: WordList = WordList::new(
    "fail fails failed failure failures risk risks danger dangerous problem problems error errors breaks broke broken \
     wrong mistake mistakes lose loses lost loss trap brittle rigid rigidity drift friction confuses confusion confusing \
     slow slower stall stalls stale ignored ignore annoys harm harms hurts worse erodes degrade degrades collapse \
     collapses hallucination hallucinations outage crash crashes timeout complaints complain angry miss misses missed \
     too oversell oversold overwrite overwrites overwritten duplicate duplicates dogma",
);
static CONDITIONS: WordList = WordList::new("when whenever if before after once while during unless");
static STANDING: WordList = WordList::new(
    "am prefer value tend try aim care work like believe hold keep see treat think find notice feel strive rely do \
     would never always usually often don't can't cannot make take want need recognize view operate exist remain",
);
static PAST: WordList = WordList::new(
    "was were had did found saw ran built began felt tried told got went made took said once recently yesterday",
);

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Role {
    /// Tells what to do.
    Instruction,
    /// Says what should be so.
    Obligation,
    /// Says what works.
    Remedy,
    Problem,
    Occasion,
    Observation,
}

impl Role {
    pub fn of(text: &str) -> Self {
        let words = words(text);
        let first = |list: &WordList| words.iter().position(|word| list.has(word));
        let conditional = first(&CONDITIONS) == Some(0);
        if is_instruction(text) {
            Self::Instruction
        } else if first(&OBLIGATIONS).is_some() || first(&NEEDS).is_some_and(|at| at < 8) && !conditional {
            Self::Obligation
        } else if first(&REMEDIES).is_some_and(|at| first(&TROUBLES).is_none_or(|trouble| at < trouble)) {
            Self::Remedy
        } else if first(&TROUBLES).is_some() {
            Self::Problem
        } else if conditional {
            Self::Occasion
        } else {
            Self::Observation
        }
    }

    /// Whether it says what to do, in whatever mood.
    pub fn prescribes(self) -> bool {
        self <= Self::Remedy
    }
}

/// "When A, do B" as its condition and its instruction.
pub(super) fn split_condition(text: &str) -> Option<(&str, &str)> {
    let (condition, rest) = text.split_once(", ")?;
    (CONDITIONS.has(&words(condition).first()?.clone()) && Role::of(rest).prescribes())
        .then_some((condition, rest))
}

/// How much the statement describes its speaker: 0 for not at all, 1 for an anecdote, up to 3 for a trait.
pub(super) fn self_description(text: &str) -> u32 {
    let words = words(text);
    let Some(at) = words.iter().position(|word| ["i", "i'm", "i've", "i'd", "my"].contains(&word.as_str()))
    else {
        return 0;
    };
    let past = words.iter().any(|word| PAST.has(word))
        || words.windows(2).any(|pair| {
            ["i", "i've"].contains(&pair[0].as_str()) && pair[1].ends_with("ed") && pair[1] != "need"
        });
    let standing = words.iter().any(|word| word == "i'm" || word == "i'd")
        || words.windows(2).any(|pair| pair[0] == "i" && STANDING.has(&pair[1]));
    match (past, at == 0, standing) {
        (true, ..) => 1,
        (false, true, _) if standing || words[0] == "my" => 3,
        (false, true, _) | (false, _, true) => 2,
        _ => 1,
    }
}

/// How well a statement reads as a line of a prompt, from 0 to 1. Short, general ones read best.
pub(super) fn readability(text: &str) -> f64 {
    let length = text.split_whitespace().count() as f64;
    let asides = text.matches(['"', '“', '(', '—', ';', '`']).count() as f64;
    let anecdote = f64::from(self_description(text) == 1);
    1.0 / (1.0 + (length - 18.0).max(0.0) / 24.0 + 0.08 * asides + 0.3 * anecdote)
}
