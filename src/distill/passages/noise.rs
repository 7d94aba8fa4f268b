//! Texts that are machinery and not thought. Those in ordinary sentences are left to the trained head.

use std::sync::LazyLock;

use regex::RegexBuilder;

use crate::text::word_list::{Word, WordList};
use crate::text::words::{FUNCTION, words};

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

/// Words of status lines, test data, error output and empty courtesy.
static CHATTER: WordList = WordList::new(
    "test testing sample example mock fake fixture ignore disregard fox \
     status check checks checking health probe running online up nothing normal normally fine green passing passed \
     started ended finished complete completed successfully succeeded waiting sleeping standing polling responsive \
     anomalies issues changes changed no cpu ready acknowledged \
     error errors exception failed failure timeout timed refused denied unavailable unreachable exceeded exited \
     retrying attempts attempt could_not problems fault unable connect connection thank thanks",
);
/// A text with one of these gives a reason, a condition or a rule, and so says something.
static REASONING: WordList = WordList::new(
    "because when whenever if unless until should must so before never always usually often whether means",
);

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
