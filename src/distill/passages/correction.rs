//! What an operator says that is meant to hold beyond the task at hand.
//!
//! People correct an agent in haste: without capitals or a full stop, behind a complaint, or at the end of a
//! request. The correction is cut out of all that, and the request itself is dropped.

use std::ops::Range;

use super::standalone::{self, MAX_WORDS_WITHIN, PLEASANTRIES, Statement};
use crate::text::sentences::{self, is_stop, last_mark};
use crate::text::stance::Stance;
use crate::text::word_list::{Word, WordList};
use crate::text::words::{FUNCTION, words};
use crate::text::{credentials, language, lists, markdown};

static FILLERS: WordList = lists::CORRECTION.list("fillers");
static REBUKES: WordList = lists::CORRECTION.list("rebukes");
static INTERJECTIONS: WordList = lists::CORRECTION.list("interjections");
static COMPLAINTS: WordList = lists::CORRECTION.list("complaints");
static FOR_GOOD: WordList = lists::CORRECTION.list("for_good");
static MANNER: WordList = lists::CORRECTION.list("manner");
static ERRANDS: WordList = lists::CORRECTION.list("errands");
static ROUTINES: WordList = lists::CORRECTION.list("routines");
static ORDERS: WordList = lists::CORRECTION.list("orders");
static PARTICULAR: WordList = lists::CORRECTION.list("particular");
static REPORTS: WordList = lists::CORRECTION.list("reports");
static OBLIGATIONS: WordList = lists::CORRECTION.list("obligations");
static FOR_NOW: WordList = lists::CORRECTION.list("for_now");
static FAILINGS: WordList = lists::CORRECTION.list("failings");
static WISHES: WordList = lists::CORRECTION.list("wishes");
const CLAUSE_BREAKS: [&str; 6] = [", ", "; ", ": ", " - ", " — ", " and "];

/// `sentence` without the openers in front, and whether one of them was a rebuke.
fn without_openers(sentence: &str) -> (&str, bool) {
    let mut rest = sentence;
    let mut rebuked = false;
    for _ in 0..6 {
        let ends = rest.match_indices([' ', '—']).map(|(at, _)| at).take(5).collect::<Vec<_>>();
        let opener = ends.into_iter().rev().find_map(|end| {
            let head = words(&rest[..end]).join(" ");
            let after = rest[end..].trim_start_matches([' ', '-', '–', '—']);
            let is_set_off = rest[..rest.len() - after.len()].contains([',', ':', '!', '-', '–', '—']);
            let is_rebuke = REBUKES.has(&head) || is_set_off && INTERJECTIONS.has(&head);
            let is_filler = FILLERS.has(&head)
                && (is_set_off || !["good", "great", "nice", "right"].contains(&head.as_str()));
            // In "you should not", the opener is part of the negation.
            ((is_rebuke || is_filler) && !(head.starts_with("you") && after.starts_with("not ")))
                .then_some((after, is_rebuke))
        });
        let Some((after, is_rebuke)) = opener else { break };
        (rest, rebuked) = (after, rebuked || is_rebuke);
    }
    (rest, rebuked)
}

/// Whether the clause asks for something once.
fn is_request(words: &[Word], rebuked: bool) -> bool {
    if FOR_GOOD.occurs_in(words) || words.starts_with(&["make", "sure"].map(Word::new)) {
        return false;
    }
    let names_one_thing = || {
        let is_for_one = words.get(2..4).is_some_and(|next| next[0] == "for" && PARTICULAR.has(&next[1]));
        words.iter().skip(1).take(2).any(|word| PARTICULAR.has(word)) || words.len() < 3 || is_for_one
    };
    let is_once = ORDERS.opens(words).is_some() || ROUTINES.opens(words).is_some() && names_one_thing();
    !rebuked && (ERRANDS.opens(words).is_some() || is_once && !MANNER.occurs_in(words))
}

fn lays_down(words: &[Word]) -> bool {
    FOR_GOOD.occurs_in(words)
        || OBLIGATIONS.occurs_in(words)
        || ORDERS.opens(words).is_some() && MANNER.occurs_in(words)
}

/// Whether it tells what goes wrong, as in "the email never arrives" and "I still don't get it".
fn is_fault_report(words: &[Word]) -> bool {
    let habitually = |pair: &[Word]| {
        ["never", "always"].contains(&pair[0].as_str()) && pair[1].ends_with('s') && !pair[1].ends_with("ss")
    };
    let is_ours = ["we", "you"].contains(&words[0].as_str()) || WISHES.occurs_in(words);
    !is_ours
        && (words[0] == "i"
            || words[words.len() - 1] == "again"
            || FAILINGS.occurs_in(&words[1..words.len().min(5)])
            || words[1..].windows(2).any(habitually))
}

fn check(clause: &str, rebuked: bool, is_question: bool) -> Result<(), &'static str> {
    let words = words(clause);
    let [first, _, ..] = words.as_slice() else { return Err("too short") };
    let commands = ["never", "always", "stop", "no", "not", "don't", "use", "only"].contains(&first.as_str());
    if words.len() > MAX_WORDS_WITHIN {
        Err("too long")
    } else if is_question && !commands && !(standalone::is_instruction(clause) && MANNER.occurs_in(&words)) {
        Err("a question")
    } else if PLEASANTRIES.opens(&words).is_some() {
        Err("a greeting or a pleasantry")
    } else if COMPLAINTS.opens(&words).is_some() && !lays_down(&words[..words.len().min(3)])
        || ["it", "it's", "they", "same"].contains(&first.as_str())
    {
        Err("refers to something outside itself")
    } else if is_request(&words, rebuked) || FOR_NOW.occurs_in(&words) && !FOR_GOOD.occurs_in(&words) {
        Err("a request for one task")
    } else if !commands
        && !standalone::is_instruction(clause)
        && (is_fault_report(&words)
            || !lays_down(&words) && (REPORTS.occurs_in(&words) || words.len() < 3 && !rebuked))
    {
        Err("a report on how things stand")
    } else if Stance::of(clause).is_empty() {
        Err("refers to something outside itself")
    } else {
        standalone::check_shape(clause)
    }
}

/// The part of `sentence` that is a correction. It always reaches to the sentence's end.
fn correction(sentence: &str) -> Result<&str, &'static str> {
    let is_question = last_mark(sentence) == Some('?');
    let (whole, rebuked) = without_openers(sentence);
    let rule = match check(whole, rebuked, is_question) {
        Ok(()) => return Ok(whole),
        Err(rule) => rule,
    };
    let complains = COMPLAINTS.opens(&words(whole)).is_some();
    let mut starts: Vec<usize> = CLAUSE_BREAKS
        .iter()
        .flat_map(|mark| whole.match_indices(mark).map(|(at, _)| at + mark.len()))
        .collect();
    starts.sort_unstable();
    let later =
        starts.into_iter().take(8).map(|start| without_openers(&whole[start..])).find(|(clause, rebuked)| {
            let stands_out =
                *rebuked || lays_down(&words(clause)) || complains && standalone::is_instruction(clause);
            stands_out && check(clause, *rebuked || complains, is_question).is_ok()
        });
    later.map(|(clause, _)| clause).ok_or(rule)
}

/// Every sentence of the operator's `text`, each with its statement or the rule that drops it.
pub(crate) fn judge_all(text: &str) -> Vec<(Range<usize>, Result<Statement, &'static str>)> {
    let all = sentences::split(text);
    let judge = |sentence: &sentences::Sentence| {
        let whole = &text[sentence.span.clone()];
        let said = words(&whole[..whole.floor_char_boundary(4096)]);
        if said.len() > MAX_WORDS_WITHIN
            || language::is_foreign(&said) && !said.iter().all(|word| FUNCTION.has(word))
        {
            return standalone::judge(
                text,
                sentence,
                all.len() == 1,
                sentence.span.end == text.trim_end().len(),
            );
        }
        if whole.ends_with(':') {
            return Err("a fragment or a heading");
        }
        if credentials::taints(whole) {
            return Err("holds a credential");
        }
        let found = correction(whole)?;
        let plain = markdown::plain(found);
        let bare = plain.trim_end_matches(['.', '!', '?', ',', ';', ' ']);
        let bare = ["please", "pls", "thanks"].iter().fold(bare, |bare, word| {
            bare.strip_suffix(word)
                .filter(|rest| rest.ends_with(' '))
                .map_or(bare, |rest| rest.trim_end_matches([',', ' ']))
        });
        let stop = if last_mark(bare).is_some_and(is_stop) { "" } else { "." };
        Ok(Statement {
            span: sentence.span.end - found.len()..sentence.span.end,
            text: standalone::capitalized(bare) + stop,
        })
    };
    all.iter().map(|sentence| (sentence.span.clone(), judge(sentence))).collect()
}
