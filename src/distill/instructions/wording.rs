//! Whether a sentence is worded so that it can stand after "Do:", and how it reads there.
//!
//! This judges the grammar alone. Whether the sentence is meant to last is for the head to say.

use crate::distill::passages::standalone::{self, SURROUNDINGS};
use crate::text::sentences::{is_stop, last_mark};
use crate::text::word_list::{Word, WordList};
use crate::text::words::{FUNCTION, words};
use crate::text::{language, lists};

static OPENERS: WordList = lists::WORDING.list("openers");
static LASTING: WordList = lists::WORDING.list("lasting");
static INTERJECTIONS: WordList = lists::WORDING.list("interjections");
static ASKING: WordList = lists::WORDING.list("asking");
static CLOSERS: WordList = lists::WORDING.list("closers");
static COMMANDS: WordList = lists::WORDING.list("commands");
static MANNER: WordList = lists::WORDING.list("manner");
static NORMS: WordList = lists::WORDING.list("norms");

const CLAUSE_BREAKS: [&str; 5] = [", ", "; ", ": ", " - ", " — "];
const MAX_WORDS: usize = 32;

/// `sentence` from where it starts to say something, and whether it opened with "can you" or the like.
fn without_openers(mut sentence: &str) -> (&str, bool) {
    let mut asks = false;
    loop {
        let ends: Vec<usize> = sentence.match_indices([' ', '—']).map(|(at, _)| at).take(5).collect();
        let opener = ends.into_iter().rev().find_map(|end| {
            let head = words(&sentence[..end]).join(" ");
            let rest = sentence[end..].trim_start_matches([' ', '-', '–', '—']);
            let is_set_off = sentence[..sentence.len() - rest.len()].contains([',', ':', '!', '-', '–', '—']);
            let opens = OPENERS.has(&head)
                || LASTING.has(&head)
                || ASKING.has(&head)
                || is_set_off && INTERJECTIONS.has(&head);
            // In "you should not", the opener is part of the negation.
            (opens && (is_set_off || !rest.starts_with("not "))).then(|| (rest, ASKING.has(&head)))
        });
        let Some((rest, is_asking)) = opener else { return (sentence, asks) };
        (sentence, asks) = (rest, asks || is_asking);
    }
}

fn without_closers(clause: &str) -> &str {
    let clause = clause.trim_end_matches(['.', '!', '?', ',', ';', ' ']);
    let mut starts = clause.rmatch_indices(' ').take(2).map(|(at, _)| at);
    starts
        .find(|at| CLOSERS.has(&words(&clause[*at..]).join(" ")))
        .map_or(clause, |at| without_closers(&clause[..at]))
}

/// Whether `text` says outright that it is meant to last.
pub(super) fn is_announced(text: &str) -> bool {
    let words = words(text);
    (0..words.len()).any(|at| LASTING.opens(&words[at..]).is_some())
}

/// Whether `text` holds a web address or a path from the root, as pasted output and single tasks do.
pub(super) fn has_address(text: &str) -> bool {
    text.split_whitespace()
        .any(|token| token.contains("://") || token.starts_with(['/', '~']) && token[1..].contains('/'))
}

/// Whether it cannot be understood without the conversation, as "do it in a branch" and "keep these apart" cannot.
fn points_elsewhere(words: &[Word]) -> bool {
    let subjects_before = |at: usize| words[..at].iter().filter(|word| !FUNCTION.has(word)).count();
    words.iter().enumerate().any(|(at, word)| match word.as_str() {
        "this" | "these" | "those" | "above" | "below" => {
            !words.get(at + 1).is_some_and(|next| SURROUNDINGS.has(next) && next != "branch")
        }
        "it" | "them" | "that" | "there" => {
            subjects_before(at) < 2 || word == "that" && at + 1 == words.len()
        }
        _ => false,
    })
}

/// As "indent with spaces" and "reply in French" do.
fn opens_with_unlisted_verb(words: &[Word]) -> bool {
    let [first, second, rest @ ..] = words else { return false };
    !FUNCTION.has(first)
        && !["ing", "ed", "ly", "s"].iter().any(|ending| first.ends_with(ending))
        && MANNER.has(second)
        && !rest.iter().any(|word| ["is", "are", "was", "were"].contains(&word.as_str()))
}

/// `is_announced` is whether something like "from now on" stood before it.
fn is_rule(clause: &str, is_announced: bool) -> bool {
    let words = words(clause);
    let prescribes = is_announced
        || standalone::is_instruction(clause)
        || clause.starts_with(char::is_alphabetic) && opens_with_unlisted_verb(&words)
        || COMMANDS.opens(&words).is_some()
        || NORMS.occurs_in(&words);
    let names_an_item =
        clause.split(' ').any(|token| token.starts_with('#') && token.ends_with(char::is_numeric));
    (2..=MAX_WORDS).contains(&words.len())
        && prescribes
        && !clause.ends_with([':', '…'])
        && !(points_elsewhere(&words) || names_an_item || has_address(clause))
        && standalone::check_shape(clause).is_ok()
}

/// The instruction in `sentence`, cut from behind any opener or complaint. `None` for a question or a fragment.
pub(crate) fn as_rule(sentence: &str) -> Option<String> {
    let aside = sentence.strip_prefix('(').and_then(|rest| rest.trim_end_matches('.').strip_suffix(')'));
    let sentence = aside.unwrap_or(sentence);
    let (whole, asks) = without_openers(sentence);
    if matches!(last_mark(sentence), Some('?' | '？' | '؟')) && !asks {
        return None;
    }
    if language::is_foreign(&words(whole)) {
        return Some(whole.to_owned());
    }
    let breaks =
        CLAUSE_BREAKS.iter().flat_map(|mark| whole.match_indices(mark).map(|(at, _)| at + mark.len()));
    let mut starts: Vec<usize> = breaks.chain([0]).collect();
    starts.sort_unstable();
    let clause_from = |start: usize| without_closers(without_openers(&whole[start..]).0);
    let is_announced = is_announced(&sentence[..sentence.len() - whole.len()]);
    // A later clause alone may be only the exception to an order, or its reason.
    let tried = if standalone::is_instruction(whole) { 1 } else { 3 };
    let clause =
        starts.into_iter().take(tried).map(clause_from).find(|clause| is_rule(clause, is_announced))?;
    Some(standalone::capitalized(clause) + if last_mark(clause).is_some_and(is_stop) { "" } else { "." })
}

#[cfg(test)]
mod tests {
    use super::as_rule;

    #[test]
    fn an_instruction_is_cut_from_what_surrounds_it() {
        for (said, rule) in [
            ("no, use bun here please", "Use bun here."),
            ("ugh I told you to keep the lockfile in git!!", "Keep the lockfile in git."),
            ("you ran yarn again, use bun", "Use bun."),
            ("can you always squash before merging?", "Always squash before merging."),
            ("no emojis in branch names", "No emojis in branch names."),
            ("Tell me before you delete files", "Tell me before you delete files."),
            ("(and keep the fixtures small)", "Keep the fixtures small."),
            ("from now on tag and sign each release", "Tag and sign each release."),
            ("reply in French", "Reply in French."),
            ("we indent with tabs in this repo", "We indent with tabs in this repo."),
            ("you should not reformat untouched files", "You should not reformat untouched files."),
        ] {
            assert_eq!(as_rule(said).as_deref(), Some(rule));
        }
    }

    #[test]
    fn a_question_a_fragment_or_a_particular_is_no_wording() {
        for said in [
            "does the importer have tests?",
            "the changelog too",
            "output in the console is noisy",
            "do it on a branch",
            "keep these two apart",
            "always close #412 first",
            "check the following:",
            "always clear the plans on…",
            "you forgot the changelog again",
        ] {
            assert_eq!(as_rule(said), None, "{said}");
        }
    }
}
