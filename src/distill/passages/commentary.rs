//! An agent at work in a conversation narrates its steps and reports its results. Neither is a lesson.

use crate::text::word_list::{Word, WordList};
use crate::text::words::{FUNCTION, words};

/// A sentence with one of these speaks of the work in hand, wherever in it they stand.
static IN_HAND: WordList = WordList::new(
    "let_me let's i'll i_will i'm i_am i've i_have i_need i_see i_can i_should i_was i_ran i_made i_found we'll now \
     successfully done sorry apologies apologize you're_right you_asked as_requested looks_good look_good already \
     has_been have_been the_issue the_problem the_fix the_change the_changes the_bug the_failure the_error",
);
/// How things stand after a step.
static OUTCOMES: WordList = WordList::new(
    "pass passes passed passing fail fails failed failing green succeeded succeeds compiles builds complete completed \
     finished ready clean fixed works working unchanged in_place",
);
/// These make a general statement of one that would otherwise be a report.
static GENERAL: WordList = WordList::new(
    "always never whenever when unless because must should only if usually often without before after otherwise",
);
static IRREGULAR_PAST: WordList =
    WordList::new("ran got made took wrote found built read set put kept left split sent");
static FINITE: WordList = WordList::new("is are can will must should may");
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
