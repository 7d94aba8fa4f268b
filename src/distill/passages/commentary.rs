//! An agent at work in a conversation narrates its steps and reports its results. Neither is a lesson.

use crate::text::lists;
use crate::text::word_list::{Word, WordList};
use crate::text::words::{FUNCTION, words};

static IN_HAND: WordList = lists::COMMENTARY.list("in_hand");
static OUTCOMES: WordList = lists::COMMENTARY.list("outcomes");
static GENERAL: WordList = lists::COMMENTARY.list("general");
static IRREGULAR_PAST: WordList = lists::COMMENTARY.list("irregular_past");
static FINITE: WordList = lists::COMMENTARY.list("finite");
/// The most words in a report whose subject says no more than "the tests".
const MAX_OUTCOME_WORDS: usize = 14;

pub(crate) fn is_commentary(statement: &str) -> bool {
    let words = words(statement);
    let [first, second, ..] = words.as_slice() else { return true };
    let is_past = |word: &Word| word.ends_with("ed") && !word.ends_with("eed") || IRREGULAR_PAST.has(word);
    let is_general = GENERAL.occurs_in(&words);
    // "Running the tests first." has no verb of its own, unlike "Running the tests first saves time."
    let has_verb = (2..words.len() - 1).any(|at| {
        FINITE.has(&words[at])
            || words[at].ends_with('s')
                && !FUNCTION.has(&words[at])
                && !FUNCTION.has(&words[at - 1])
                && ["the", "a", "an", "time", "it"].contains(&words[at + 1].as_str())
    });
    let narrates =
        first.ends_with("ing") && !has_verb && !["nothing", "everything", "string"].contains(&first.as_str());
    let recounts = is_past(first) && !(is_general && first.len() <= 4) && !has_verb
        || (first == "i" || first == "we") && is_past(second);
    let resolves = first == "i" && ["always", "never"].contains(&second.as_str());
    !resolves
        && (narrates
            || recounts
            || IN_HAND.occurs_in(&words)
            || !is_general && words.len() <= MAX_OUTCOME_WORDS && OUTCOMES.occurs_in(&words))
}
