//! Tells the sentences that the operator typed from those that they pasted, by the shape of the turn.
//!
//! The readers have already taken out what a tool marks as pasted. What is left has no marks, so this errs towards
//! leaving text out: a pasted "never run as root" must not become the operator's rule.

use std::ops::Range;
use std::sync::LazyLock;

use regex::Regex;

use super::standalone::Statement;
use crate::text::word_list::WordList;
use crate::text::words::words;
use crate::text::{credentials, lists, markdown, sentences};

static JOINED: WordList = lists::WORDING.list("joined");

/// Of a longer turn that has pasted parts, only the start and the end are taken as typed.
const LONG_TURN_BYTES: usize = 1200;
/// Hardly anyone types more than this into a chat, whatever it looks like.
const MAX_TYPED_BYTES: usize = 3000;
/// The most of a long turn's start, and of its end, that is read.
const MAX_EDGE_BYTES: usize = 600;
const MAX_SENTENCE_BYTES: usize = 400;
const MIN_CLAUSE_WORDS: usize = 4;

const OUTPUT: &str = "pasted output or code";
const QUOTED: &str = "a quotation";
const DOCUMENT: &str = "part of a pasted document or a template";

/// How the lines of logs, terminals, stack traces and diffs begin.
static MACHINE_LINE: LazyLock<Regex> = LazyLock::new(|| {
    let shapes = [
        r"[$%❯➜⎿⏺●✓✔✗✖⚠]",
        r"(?:\S+@\S+ .*[$%#] |PS \S+>)",
        r"(?:={3,}|\+{3} |@@ |diff --git |--- \S)",
        r"\[?(?:\d{4}-\d\d-\d\dT?|\d\d:\d\d:\d\d)",
        r"\[[A-Za-z][\w .:/-]{0,30}\][ :]",
        r"(?:ERROR|FATAL|WARN|WARNING|DEBUG|TRACE|INFO|NOTICE|FAIL|FAILED|PASS|npm (?:ERR|WARN))\b",
        r"(?:[Ee]rror|[Ww]arning|fatal|hint|help|panic|remote)(?:\[\w+\])?: ",
        r"(?:Uncaught )?[\w.]+(?:Error|Exception|Warning):",
        r"(?:Traceback \(|File \x22.*, line \d|at \S+(?: \(.*\)|:\d+)\s*$|[Ss]tep \d+/\d+|exit (?:status|code) \d)",
        r"\S+\.\w+:\d+:",
    ];
    Regex::new(&format!("^(?:{})", shapes.join("|"))).expect("the built-in expression is valid")
});

fn is_machine_line(line: &str) -> bool {
    let line = line.trim();
    let prose: String = line.split('`').step_by(2).collect();
    let symbols = prose.chars().filter(|c| "{}[]=|\\;".contains(*c)).count();
    MACHINE_LINE.is_match(line)
        // No keyboard has the characters that draw boxes.
        || line.contains(|c| matches!(c, '─'..='╿'))
        || line.ends_with(['{', '}', ';']) && symbols > 0
        || symbols * 12 > prose.len().max(36)
}

/// The runs of lines between blank ones.
fn paragraphs(text: &str) -> Vec<Range<usize>> {
    let mut paragraphs: Vec<Range<usize>> = Vec::new();
    let mut start = 0;
    for line in text.split_inclusive('\n') {
        let end = start + line.len();
        match paragraphs.last_mut() {
            _ if line.trim().is_empty() => {}
            Some(open) if open.end == start => open.end = end,
            _ => paragraphs.push(start..end),
        }
        start = end;
    }
    paragraphs
}

/// From a paragraph's first line of output to its end: what a program prints has plain sentences in it too.
fn output_in(text: &str, paragraph: &Range<usize>) -> Option<Range<usize>> {
    let lines = text[paragraph.clone()].split_inclusive('\n');
    let typed: usize = lines.take_while(|line| !is_machine_line(line)).map(str::len).sum();
    (typed < paragraph.len()).then(|| paragraph.start + typed..paragraph.end)
}

/// What stands between quotation marks. A mark that is never closed quotes nothing.
fn quotations(text: &str) -> Vec<Range<usize>> {
    static QUOTATION: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r#"(?s:""".*?""")|\B"[^"]+"|“[^”]+”|「[^」]+」|«[^»]+»"#)
            .expect("the built-in expression is valid")
    });
    QUOTATION.find_iter(text).map(|found| found.range()).collect()
}

/// The stretches of `text` that were pasted, each with what it is.
fn pasted(text: &str) -> Vec<(Range<usize>, &'static str)> {
    let paragraphs = paragraphs(text);
    let mut pasted: Vec<_> =
        paragraphs.iter().filter_map(|paragraph| Some((output_in(text, paragraph)?, OUTPUT))).collect();
    let has_headings = text.lines().any(|line| markdown::heading(line).is_some());
    if text.len() > MAX_TYPED_BYTES || text.len() > LONG_TURN_BYTES && (has_headings || !pasted.is_empty()) {
        let (Some(first), Some(last)) = (paragraphs.first(), paragraphs.last()) else { return pasted };
        let is_template =
            ["#", "---", "You are "].iter().any(|opening| text.trim_start().starts_with(opening));
        let start = if is_template { 0 } else { first.end.min(MAX_EDGE_BYTES) };
        let end = if is_template || last.len() > MAX_EDGE_BYTES { text.len() } else { last.start };
        pasted.push((start..end, DOCUMENT));
    }
    pasted.extend(quotations(text).into_iter().map(|span| (span, QUOTED)));
    pasted
}

/// The parts of a sentence between runs of dots, which many people type in place of a full stop.
fn thoughts(text: &str, sentence: Range<usize>) -> Vec<Range<usize>> {
    let mut start = sentence.start;
    let span = |part: &str| {
        let span = start + part.len() - part.trim_start().len()..start + part.trim_end().len();
        start += part.len();
        (span.start < span.end).then_some(span)
    };
    text[sentence].split_inclusive(".. ").filter_map(span).collect()
}

/// Cuts an instruction off the request that it is hung on, as in "fix the import and never touch the seeds".
fn clauses(text: &str, sentence: Range<usize>) -> Vec<Range<usize>> {
    static HINGE: LazyLock<Regex> = LazyLock::new(|| {
        let opening = "(?:please )?(?:always|never|don['’]?t|do not|make sure|remember|from now on|next time|going forward) ";
        Regex::new(&format!("(?i)(?:,? (?:and|but)|[,;]| [-–—]) ({opening})"))
            .expect("the built-in expression is valid")
    });
    let whole = &text[sentence.clone()];
    let is_clause = |part: &str| part.split_whitespace().nth(MIN_CLAUSE_WORDS - 1).is_some();
    let cut = HINGE.captures(whole).and_then(|hinge| Some((hinge.get(0)?.start(), hinge.get(1)?.start())));
    // After a condition or a first prohibition, the instruction is the whole sentence.
    let opens_rule = |first: &str| JOINED.opens(&words(first)).is_some();
    match cut
        .filter(|(end, start)| is_clause(&whole[..*end]) && is_clause(&whole[*start..]) && !opens_rule(whole))
    {
        Some((end, start)) => {
            vec![sentence.start..sentence.start + end, sentence.start + start..sentence.end]
        }
        None => vec![sentence],
    }
}

fn statement(text: &str, span: Range<usize>) -> Result<Statement, &'static str> {
    let typed = &text[span.clone()];
    if typed.len() > MAX_SENTENCE_BYTES {
        return Err("too long");
    }
    let plain = markdown::plain(typed);
    if words(&plain).len() < 2 {
        Err("too short")
    } else if credentials::taints(typed) || credentials::taints(&plain) {
        Err("holds a credential")
    } else {
        Ok(Statement { span, text: plain })
    }
}

/// Every sentence of the operator's `text`, each with its statement or the rule that drops it.
///
/// Questions and fragments are kept, since people often ask for the same thing in no other way.
pub(crate) fn judge_all(text: &str) -> Vec<(Range<usize>, Result<Statement, &'static str>)> {
    let mut pasted = pasted(text);
    // A turn that is one long log has thousands of both, and the document's stretch settles nearly all of them.
    pasted.sort_by_key(|(stretch, _)| std::cmp::Reverse(stretch.len()));
    let judge = |span: Range<usize>| {
        let holds_most = |stretch: &Range<usize>| {
            3 * stretch.end.min(span.end).saturating_sub(stretch.start.max(span.start)) > 2 * span.len()
        };
        match pasted.iter().find(|(stretch, _)| holds_most(stretch)) {
            Some((_, reason)) => vec![(span, Err(*reason))],
            None => {
                clauses(text, span).into_iter().map(|span| (span.clone(), statement(text, span))).collect()
            }
        }
    };
    sentences::split(text)
        .into_iter()
        .flat_map(|sentence| thoughts(text, sentence.span))
        .flat_map(judge)
        .collect()
}

/// Where the typed sentences of `text` stand, even those that make no statement.
pub(crate) fn spans(text: &str) -> impl Iterator<Item = Range<usize>> {
    let is_typed = |outcome: &Result<_, _>| !matches!(outcome, Err(OUTPUT | QUOTED | DOCUMENT));
    judge_all(text).into_iter().filter(move |(_, outcome)| is_typed(outcome)).map(|(span, _)| span)
}

#[cfg(test)]
mod tests {
    fn typed(turn: &str) -> Vec<String> {
        super::judge_all(turn).into_iter().filter_map(|(_, statement)| Some(statement.ok()?.text)).collect()
    }

    #[test]
    fn pasted_output_and_quotations_are_not_typed() {
        for turn in [
            "what is this?\n\n$ make deploy\nNever deploy from a dirty tree.\nAlways pull first.",
            "what is this?\nstatus ┃ Never skip the review.",
            "what is this?\nWARN the pool is exhausted\nAlways close your connections.",
            "what is this?\n\n\"Never return null from a handler.\"",
        ] {
            assert_eq!(typed(turn), ["what is this?"], "{turn}");
        }
    }

    #[test]
    fn only_the_edges_of_a_long_document_are_typed() {
        let document = "## Findings\n\nAlways validate the input first.\n\n".repeat(40);
        assert_eq!(
            typed(&format!("read this review\n\n{document}keep answers short")),
            ["read this review", "keep answers short"]
        );
        assert!(typed(&document).is_empty());
    }

    #[test]
    fn an_instruction_is_cut_from_the_task_that_it_hangs_on() {
        let said = typed("fix the broken import and never touch the seed files");
        assert_eq!(said, ["fix the broken import", "never touch the seed files"]);
        assert_eq!(typed("if the build is red, always stop and ask").len(), 1);
    }

    #[test]
    fn a_sentence_with_a_password_is_left_out() {
        assert_eq!(
            typed("Always sign in with the password c0rrect-h0rse. Never log passwords."),
            ["Never log passwords."]
        );
    }
}
