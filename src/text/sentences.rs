//! Splits Markdown prose into sentences, with byte spans.

use std::ops::Range;

use super::word_list::WordList;
use super::{lists, prose};

static ABBREVIATIONS: WordList = lists::ABBREVIATIONS.list("abbreviations");

/// A shorter line ended where its writer meant it to.
const WRAPPED_LINE_BYTES: usize = 38;
/// Stops that end a sentence whatever follows.
const WIDE_STOPS: [char; 9] = ['。', '！', '？', '।', '॥', '؟', '۔', '።', '։'];
const CLOSERS: [char; 10] = ['"', '\'', '”', '’', ')', ']', '*', '_', '」', '』'];

pub(crate) struct Sentence {
    pub span: Range<usize>,
    /// It has its line or paragraph to itself.
    pub fills_block: bool,
    pub listed: bool,
}

/// The character that ends the sentence, past any closing marks.
pub(crate) fn last_mark(sentence: &str) -> Option<char> {
    sentence.trim_end().trim_end_matches(CLOSERS).chars().next_back()
}

pub(crate) fn is_stop(mark: char) -> bool {
    matches!(mark, '.' | '!' | '?') || !mark.is_ascii() && WIDE_STOPS.contains(&mark)
}

/// The sentences outside code, headings, tables and block quotations.
pub(crate) fn split(text: &str) -> Vec<Sentence> {
    let mut sentences = Vec::new();
    for (block, listed) in blocks(text) {
        let spans = split_block(&text[block.clone()]);
        let fills_block = spans.len() == 1;
        sentences.extend(spans.into_iter().map(|span| Sentence {
            span: block.start + span.start..block.start + span.end,
            fills_block,
            listed,
        }));
    }
    sentences
}

/// The text of each sentence that [`split`] finds.
pub(crate) fn texts(text: &str) -> impl Iterator<Item = &str> {
    split(text).into_iter().map(|sentence| &text[sentence.span])
}

/// Lines of prose, joined where one was wrapped in mid-sentence, each with whether it is a list item.
fn blocks(text: &str) -> Vec<(Range<usize>, bool)> {
    let mut blocks: Vec<(Range<usize>, bool)> = Vec::new();
    let mut wrapped = false;
    for line in prose::lines(text) {
        let words = &text[line.span.clone()];
        let goes_on = std::mem::take(&mut wrapped)
            && line.continues
            && !line.listed
            && words.starts_with(char::is_lowercase);
        if line.is_heading || line.is_table_row || line.quoted {
            continue;
        }
        match blocks.last_mut() {
            Some((open, _)) if goes_on => open.end = line.span.end,
            _ => blocks.push((line.span, line.listed)),
        }
        wrapped = words.len() >= WRAPPED_LINE_BYTES
            && !last_mark(words).is_some_and(|mark| is_stop(mark) || mark == ':');
    }
    blocks
}

fn split_block(block: &str) -> Vec<Range<usize>> {
    let mut spans = Vec::new();
    let mut start = 0;
    let mut in_code = false;
    for (at, mark) in block.char_indices() {
        in_code ^= mark == '`';
        if at < start || in_code || !is_stop(mark) {
            continue;
        }
        // Bounded, so that a long run of marks costs no more than its length.
        let after = &block[at + mark.len_utf8()..];
        let closers: usize =
            after.chars().take(8).take_while(|c| CLOSERS.contains(c)).map(char::len_utf8).sum();
        let end = block.len() - after.len() + closers;
        let rest = after[closers..].trim_start();
        let spaced = block.len() - rest.len() > end;
        if WIDE_STOPS.contains(&mark) || spaced && ends_here(&block[start..at], mark, closers > 0, rest) {
            spans.push(start..end);
            start = block.len() - rest.len();
        }
    }
    if start < block.len() {
        spans.push(start..block.len());
    }
    spans
}

fn ends_here(before: &str, mark: char, closed: bool, rest: &str) -> bool {
    let word = before.rsplit([' ', '(', '\n', '\t']).next().unwrap_or_default();
    let is_initial = word.len() == 1
        && word != "I"
        && word.starts_with(char::is_uppercase)
        && rest.chars().nth(1) == Some('.');
    let abbreviated =
        mark == '.' && (is_initial || word.len() < 8 && ABBREVIATIONS.has(&word.to_lowercase()));
    // People who type in lower case still end sentences, but a quotation or "etc." runs on.
    let runs_on = rest.starts_with(char::is_lowercase) && (closed || word.contains('.') || word == "etc");
    !abbreviated && !runs_on
}
