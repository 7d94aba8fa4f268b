//! Reads the value that follows a name or a flag, and tells what it looks like.

use std::ops::Range;

use regex::{Regex, RegexBuilder};

use crate::text::lists;
use crate::text::word_list::WordList;

static NOT_VALUES: WordList = lists::CREDENTIALS.list("not_values");
static STAND_INS: WordList = lists::CREDENTIALS.list("stand_ins");
static TECHNICAL: WordList = lists::CREDENTIALS.list("technical");

const MAX_QUOTED_BYTES: usize = 400;
/// Without a limit, each cue inside a pasted image would have the rest of it read again.
const MAX_BARE_BYTES: usize = 2048;
const QUOTES: [(&str, &str); 7] =
    [("\\\"", "\\\""), ("\"", "\""), ("'", "'"), ("`", "`"), ("“", "”"), ("‘", "’"), ("「", "」")];

/// Classes and case are ASCII's, which is far quicker to build and to run.
pub(super) fn expression(source: &str) -> Regex {
    RegexBuilder::new(source).unicode(false).build().expect("the built-in expression is valid")
}

/// A value as it stands in a text.
pub(super) struct Written<'a> {
    pub text: &'a str,
    /// Without its quotation marks.
    pub span: Range<usize>,
    pub is_quoted: bool,
}

/// A letter of an alphabet. The scripts after these go on without a space where a value ends.
fn is_accented(character: char) -> bool {
    character.is_alphabetic() && character < '\u{530}'
}

impl<'a> Written<'a> {
    /// What is quoted at `start`, or else the word there without the punctuation after it.
    pub fn at(text: &'a str, start: usize) -> Self {
        let rest = &text[start..];
        let quoted = QUOTES.iter().find_map(|(open, close)| {
            let inner = rest.strip_prefix(open)?;
            let length = inner[..inner.floor_char_boundary(MAX_QUOTED_BYTES)].find(close)?;
            Some(start + open.len()..start + open.len() + length).filter(|_| !inner[..length].contains('\n'))
        });
        let is_quoted = quoted.is_some();
        let span = quoted.unwrap_or_else(|| {
            let start = start + rest.len() - rest.trim_start_matches(['"', '\'', '`', '*', '(']).len();
            let rest = &text[start..text.floor_char_boundary(start + MAX_BARE_BYTES)];
            // A backslash ends it, since text is often JSON with its line ends escaped.
            let length =
                rest.find(|c: char| !(c.is_ascii_graphic() || is_accented(c)) || "\"`\\".contains(c));
            let word = &rest[..length.unwrap_or(rest.len())];
            start..start + word.trim_end_matches(['.', ',', ';', ':', ')', '}', ']', '\'', '*', '?']).len()
        });
        Self { text: &text[span.clone()], span, is_quoted }
    }

    /// Cuts a bare value at the first of `ends`.
    pub fn up_to(mut self, ends: &[char]) -> Self {
        if let Some(length) = self.text.find(ends).filter(|_| !self.is_quoted) {
            self.text = &self.text[..length];
            self.span.end = self.span.start + length;
        }
        self
    }
}

/// The words of an identifier, in lower case: `dbPassword` and `DB_PASSWORD` give the same.
pub(super) fn parts(name: &str) -> Vec<String> {
    let mut spaced = String::with_capacity(name.len() + 4);
    let mut after_lower = false;
    for character in name.chars() {
        if after_lower && character.is_ascii_uppercase() {
            spaced.push(' ');
        }
        after_lower = character.is_ascii_lowercase();
        spaced.push(if character.is_alphanumeric() { character.to_ascii_lowercase() } else { ' ' });
    }
    spaced.split_whitespace().map(str::to_owned).collect()
}

fn has(value: &str, class: fn(&u8) -> bool) -> bool {
    value.as_bytes().iter().any(class)
}

/// How often a letter and a digit stand side by side.
fn switches(value: &str) -> usize {
    let is_switch = |pair: &&[u8]| {
        pair.iter().all(u8::is_ascii_alphanumeric) && pair[0].is_ascii_digit() != pair[1].is_ascii_digit()
    };
    value.as_bytes().windows(2).filter(is_switch).count()
}

/// Whether it only stands for a value: a variable, a path, an example or a mask.
pub(super) fn is_stand_in(value: &str) -> bool {
    let lower = value.to_ascii_lowercase();
    let is_variable = value.strip_prefix(['$', '%', '@', ':']).is_some_and(|name| {
        name.starts_with(['{', '('])
            || switches(name) <= 1 && name.chars().all(|c| c.is_ascii_alphanumeric() || "_%:./".contains(c))
    });
    let is_example = !is_random(value) && !has(value, u8::is_ascii_digit) && {
        parts(value).iter().any(|part| STAND_INS.has(part))
    };
    value.len() < 3
        || !value.contains(char::is_alphanumeric)
        || value.starts_with(['<', '{', '[', '-', '=', '>'])
        || ["./", "../", "~/"].iter().any(|start| value.starts_with(start))
        || value.starts_with('/') && !is_random(value)
        || ["xxx", "***", "...", "…", "://", "${", "{{", "your_", "your-"]
            .iter()
            .any(|mark| lower.contains(mark))
        || value.contains(super::MASK.trim_end_matches(']'))
        || NOT_VALUES.has(&lower)
        || is_variable
        || is_example
}

/// Whether it is a call, a field, a type or a file's name.
pub(super) fn is_code(value: &str) -> bool {
    let is_name = |part: &str| {
        part.starts_with(|c: char| c.is_ascii_alphabetic() || c == '_')
            && (switches(part) <= 2 || is_technical(part))
            && part.chars().all(|c| c.is_ascii_alphanumeric() || "_-?!".contains(c))
    };
    let head = value.trim_start_matches('&').split(['(', '[', '<']).next().unwrap_or_default();
    let names: Vec<&str> = head.split(['.', ':', '/']).filter(|part| !part.is_empty()).collect();
    let ends_in_word = names.last().is_some_and(|last| !last.contains(|c: char| c.is_ascii_digit()));
    names.iter().all(|name| is_name(name)) && (head.len() < value.len() || names.len() > 1 && ends_in_word)
}

/// Whether it is a version, a measure or the name of an algorithm.
fn is_technical(value: &str) -> bool {
    let lower = value.to_ascii_lowercase();
    let stem = lower.split(|c: char| c.is_ascii_digit()).next().unwrap_or_default().trim_end_matches('-');
    let unit = lower.trim_start_matches(|c: char| c.is_ascii_digit() || "v.,:-+".contains(c));
    let is_measure = (stem.is_empty() || stem == "v")
        && unit.chars().all(|c| c.is_ascii_lowercase() || c == '-')
        && !value.contains(char::is_uppercase);
    is_measure || TECHNICAL.has(stem) && switches(value) <= 3
}

/// How much a word looks like a made-up password: 0 not at all, 1 where a sentence announces one, 2 by itself.
pub(super) fn oddness(value: &str) -> u8 {
    let is_unfit = value.len() < 6 || value.contains(' ') || !has(value, u8::is_ascii_alphabetic);
    if is_unfit || is_stand_in(value) || is_code(value) || is_technical(value) {
        return 0;
    }
    let digit = has(value, u8::is_ascii_digit);
    let symbol = value.trim_end_matches('!').contains(['!', '#', '$', '%', '^', '&', '*', '~'])
        || value.contains('@') && !value.contains('.')
        || digit && value.ends_with('!');
    let mixed = has(value, u8::is_ascii_uppercase) && has(value, u8::is_ascii_lowercase);
    let is_address =
        value.contains('@') && value.contains('.') || value.contains(['/', '=']) && !is_random(value);
    match (digit, symbol) {
        _ if is_address => 0,
        (true, _) if symbol || mixed || switches(value) >= 3 && !is_hex(value) => 2,
        (false, false) => 0,
        _ => 1,
    }
}

pub(super) fn is_hex(value: &str) -> bool {
    value.bytes().all(|byte| byte.is_ascii_hexdigit() || byte == b'-')
}

/// Whether a machine seems to have drawn it: letters, digits and cases alternate as they do in no name.
pub(super) fn is_random(value: &str) -> bool {
    // In a name, a capital opens a run of small letters.
    let is_lone_capital = |three: &&[u8]| {
        three[0].is_ascii_lowercase() && three[1].is_ascii_uppercase() && !three[2].is_ascii_lowercase()
    };
    let changes = switches(value) + 2 * value.as_bytes().windows(3).filter(is_lone_capital).count();
    value.len() >= 16 && !value.contains(' ') && changes >= 4 && 7 * changes >= value.len().min(70)
}

/// Whether several words are joined in it, as in a path or the key of a cache, whatever hash they come with.
pub(super) fn is_label(value: &str) -> bool {
    let is_word = |part: &&str| part.len() >= 4 && part.bytes().skip(1).all(|byte| byte.is_ascii_lowercase());
    value.split(['-', '_', '/', ':', '%']).filter(is_word).count() >= 2
}

/// Whether it has so many capitals among its small letters that they cannot be opening words.
pub(super) fn has_no_words(value: &str) -> bool {
    let count = |class: fn(&u8) -> bool| value.as_bytes().iter().filter(|byte| class(byte)).count();
    3 * count(u8::is_ascii_uppercase).min(count(u8::is_ascii_lowercase)) >= value.len()
}

/// Whether it is words and then a short number, as the name of a class or a file may be.
pub(super) fn is_name(value: &str) -> bool {
    let stem = value.trim_end_matches(|c: char| c.is_ascii_digit());
    value.len() - stem.len() <= 1 && stem.chars().all(|c| c.is_alphabetic() || c == '_')
}
