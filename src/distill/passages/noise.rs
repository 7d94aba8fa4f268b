//! Texts that are machinery and not thought. Those in ordinary sentences are left to the trained head.

use std::sync::LazyLock;

use regex::RegexBuilder;

use crate::text::lists;
use crate::text::word_list::{Word, WordList};
use crate::text::words::{FUNCTION, words};

/// Longer texts are never judged by their vocabulary.
const MAX_STATUS_WORDS: usize = 16;

static STATUS: WordList = lists::NOISE.list("status");
static FILLER: WordList = lists::NOISE.list("filler");
static ROUTINE: WordList = lists::NOISE.list("routine");
static CHATTER: WordList = lists::NOISE.list("chatter");
static REASONING: WordList = lists::NOISE.list("reasoning");

/// Whether the trained head may throw a statement away. It alone would lose too many real ones.
pub(crate) fn may_be_chatter(text: &str, words: &[Word]) -> bool {
    let cued = [&STATUS, &FILLER, &CHATTER].iter().any(|list| list.occurs_in(words));
    words.len() <= 20 && cued && !REASONING.occurs_in(words) && !super::standalone::is_instruction(text)
}

static ERROR_OUTPUT: LazyLock<regex::Regex> = LazyLock::new(|| {
    let shapes = [
        r"^Traceback \(most recent call last\)",
        r"^(?:Exception in thread|thread '[!-~]*' panicked|panic: |goroutine \d+ \[|npm ERR!)",
        r"^(?:Uncaught )?[\w.]*(?:Error|Exception)(?:\[\w+\])?:",
        r"^\[?(?:\d[\d:TZ.,+ -]{7,}\]? *\[?)?(?:ERROR|FATAL|WARN|WARNING|DEBUG|TRACE|INFO|CRITICAL)\b",
        r"^(?:error|fatal):",
        r"^(?:HTTP(?:/[\d.]+)? )?[45]\d\d (?:Bad|Not|Internal|Service|Gateway|Too|Forbidden|Unauthorized)",
        r"^(?i:<!doctype|<html|<\?xml)",
    ];
    RegexBuilder::new(&shapes.join("|")).unicode(false).build().expect("the built-in expression is valid")
});

/// Why `text` is noise, if it plainly is.
pub(crate) fn recognize(text: &str) -> Option<&'static str> {
    let text = text.trim();
    if text.starts_with('{') && text.ends_with('}') || text.starts_with("[{") && text.ends_with(']') {
        return Some("machine output");
    }
    if ERROR_OUTPUT.is_match(text) && !goes_on_in_prose(text) {
        return Some("error or log output");
    }
    if text.len() > 12 * MAX_STATUS_WORDS {
        return None;
    }
    let all = words(text);
    let content: Vec<_> = all
        .iter()
        .filter(|word| !FUNCTION.has(word) && !word.starts_with(|c: char| c.is_ascii_digit()))
        .collect();
    let count = |list: &WordList| content.iter().filter(|word| list.has(word)).count();
    let status = count(&STATUS);
    let filler = count(&FILLER);
    if all.len() > MAX_STATUS_WORDS || (status + filler + count(&ROUTINE)) * 5 < content.len() * 4 {
        None
    } else if status > 0 {
        Some("a heartbeat")
    } else if filler > 0 || content.iter().any(|word| ["test", "testing"].contains(&word.as_str())) {
        Some("test data")
    } else {
        None
    }
}

/// Whether a second sentence follows the first, as when someone quotes an error and explains it.
fn goes_on_in_prose(text: &str) -> bool {
    let is_prose = |sentence: &str| {
        sentence.ends_with('.') && words(sentence).iter().filter(|word| FUNCTION.has(word)).count() >= 3
    };
    crate::text::sentences::split(text)
        .iter()
        .skip(1)
        .map(|sentence| &text[sentence.span.clone()])
        .any(|s| is_prose(s) && !ERROR_OUTPUT.is_match(s))
}
