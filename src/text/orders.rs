//! Whether a written line tells the agent what to do, and whether a typed one scolds it for not doing so.
//!
//! Most lines of a real AGENTS.md only describe the project.

use super::word_list::{Word, WordList};
use super::words::words;
use super::{language, lists};

static VERBS: WordList = lists::ORDERS.list("verbs");
static NORMS: WordList = lists::ORDERS.list("norms");
static BANS: WordList = lists::ORDERS.list("bans");
static REPROACHES: WordList = lists::ORDERS.list("reproaches");
static COMPLAINTS: WordList = lists::ORDERS.list("complaints");
static CONDITIONS: WordList = lists::ORDERS.list("conditions");
static ADVERBS: WordList = lists::ORDERS.list("adverbs");

/// As in "it never creates" and "always added", which report what happens.
fn is_inflected(verb: &Word) -> bool {
    !VERBS.has(verb) && (verb.ends_with('s') || verb.ends_with("ed"))
}

fn has_norm(words: &[Word]) -> bool {
    (0..words.len()).any(|at| {
        let next = NORMS.opens(&words[at..]).and_then(|length| words.get(at + length));
        next.is_some_and(|next| words[at] != "never" || !is_inflected(next))
    })
}

fn opens_with_order(clause: &str) -> bool {
    let clause = clause.trim_start();
    let all = words(clause);
    let words: Vec<&Word> = all.iter().skip_while(|word| ADVERBS.has(word)).collect();
    // In "Test failures are reported" and "Format: black", the first word is a noun.
    let is_noun = words.iter().take(4).any(|word| ["is", "are", "was", "were"].contains(&word.as_str()))
        || clause.split(' ').next().is_some_and(|first| first.ends_with(':'));
    let opens = match all.first().map(Word::as_str) {
        Some("no" | "we") => true,
        Some("always") => words.first().is_some_and(|verb| !is_inflected(verb)),
        _ => words.first().is_some_and(|first| VERBS.has(first)),
    };
    clause.starts_with(char::is_alphabetic) && opens && !is_noun
}

/// It goes by English grammar, so a sentence in another language is given the benefit of the doubt.
pub(crate) fn gives_an_order(sentence: &str) -> bool {
    let prose = Vec::from_iter(sentence.split('`').step_by(2)).join("code");
    let words = words(&prose);
    let after = |mark: &str| sentence.split_once(mark).is_some_and(|(_, rest)| opens_with_order(rest));
    let has_condition = words.first().is_some_and(|first| CONDITIONS.has(first));
    language::is_foreign(&words)
        || has_norm(&words)
        || BANS.occurs_in(&words)
        || opens_with_order(sentence)
        || has_condition && after(", ")
        || sentence.starts_with(char::is_alphabetic) && [": ", "; ", " — "].into_iter().any(after)
}

/// Whether `sentence` says that the agent has been told this before, or has done it again.
pub(crate) fn is_reproach(sentence: &str) -> bool {
    let words = words(sentence);
    let asks_for_a_retry = words.iter().take(3).any(|word| VERBS.has(word)) && !words.contains(&"you".into());
    REPROACHES.occurs_in(&words) || words.contains(&"again".into()) && !asks_for_a_retry && words[0] != "can"
}

/// Whether `sentence` asks, or reports a fault, and so takes no side by what it names.
pub(crate) fn is_complaint(sentence: &str) -> bool {
    sentence.contains('?') || is_reproach(sentence) || COMPLAINTS.occurs_in(&words(sentence))
}

#[cfg(test)]
mod tests {
    use super::gives_an_order;

    #[test]
    fn an_order_is_told_from_a_description() {
        for line in [
            "Label each batch of clay.",
            "When a glaze is new, check a test tile.",
            "Kilns: always vent the room",
            "Shelves should be washed.",
            "No emojis in labels",
        ] {
            assert!(gives_an_order(line), "{line}");
        }
        for line in [
            "`kiln/load.rs`: load and unload",
            "Test tiles are in the shed.",
            "Format: `glaze fmt`",
            "The kiln never fires twice a day.",
            "The wheel turns to the left.",
        ] {
            assert!(!gives_an_order(line), "{line}");
        }
    }
}
