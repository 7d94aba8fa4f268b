//! Texts that are machinery and not thought. Those in ordinary sentences are left to the trained head.

use std::sync::LazyLock;

use regex::RegexBuilder;

use super::words::{FUNCTION, WordList, words};

/// Longer texts are never judged by their vocabulary.
const MAX_STATUS_WORDS: usize = 16;

static STATUS: WordList = WordList::new(
    "heartbeat heartbeats keepalive alive ping pong tick ok okay ack healthy nominal uptime idle noop watchdog \
     liveness readiness operational",
);
static FILLER: WordList = WordList::new("dummy placeholder lorem ipsum foo bar baz qux asdf qwerty xxx blah");
static ROUTINE: WordList = WordList::new(
    "test testing sample example mock fake status check health probe system systems service agent worker running \
     passed normal normally fine good green sent received beat cycle seq number ms s seconds message post title \
     content text body reply comment data entry ignore hello world keep report",
);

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
    let (status, filler) = (count(&STATUS), count(&FILLER));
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
    super::sentences::split(text)
        .iter()
        .skip(1)
        .map(|sentence| &text[sentence.span.clone()])
        .any(|s| is_prose(s) && !ERROR_OUTPUT.is_match(s))
}
