//! Credentials that are given a name, as in settings, code, headers and long flags.

use std::ops::Range;
use std::sync::LazyLock;

use regex::Regex;

use super::value::{self, Written, expression};
use crate::text::lists;
use crate::text::word_list::WordList;

static PASSWORDS: WordList = lists::CREDENTIALS.list("passwords");
static TOKENS: WordList = lists::CREDENTIALS.list("tokens");
static KEY_KINDS: WordList = lists::CREDENTIALS.list("key_kinds");

const MAX_NAME_BYTES: usize = 64;

/// How a name that may be a credential's ends.
static NAME_END: LazyLock<Regex> = LazyLock::new(|| {
    expression(
        r"(?i)(?:pass(?:word|wd|phrase|code)?|pwd?|psk|pin|secret|token|key|cred(?:ential)?s?|auth|session(?:id)?|sid|salt|sig(?:nature)?)(?:_(?:base|prod|dev|staging|live|value|data|\d))?\b",
    )
});
/// What stands between a name and its value: a sign, the end of a tag, a call's bracket or comma, or a `value` field.
static JOINT: LazyLock<Regex> = LazyLock::new(|| {
    expression(
        r#"^(?:\\?["']?,?\s+\\?"?value\\?"?[:=] ?|[\\"'\]*]{0,3}(?:: ?&?\w+ = |[ \t]*(?::=|=>|[:=])\*{0,2}[ \t]*)|>|\(|["'], ?| +)"#,
    )
});

#[derive(Clone, Copy, PartialEq)]
enum Kind {
    /// Any word can be one.
    Password,
    Token,
    /// Most keys are those of a map.
    Key,
}

fn kind_of(name: &str) -> Option<Kind> {
    let parts = value::parts(name);
    let is_label = |part: &String| {
        PASSWORDS.has(part)
            || TOKENS.has(part)
            || ["key", "password", "secret", "token"].iter().any(|end| part.ends_with(end))
    };
    let at = parts.iter().rposition(is_label).filter(|at| at + 2 >= parts.len())?;
    let before = at.checked_sub(1).map_or("", |at| &parts[at]);
    match parts[at].as_str() {
        _ if ["public", "publishable", "page", "next"].contains(&before) => None,
        "key" if KEY_KINDS.has(before) => Some(Kind::Token),
        "key" | "session" | "sig" | "signature" | "auth" => Some(Kind::Key),
        label if PASSWORDS.has(label) || label.ends_with("password") => Some(Kind::Password),
        label if label.ends_with("key") && !KEY_KINDS.has(label.trim_end_matches("key")) => None,
        _ => Some(Kind::Token),
    }
}

/// `is_literal` says that the syntax leaves no doubt that `value` is a value, and no word of a sentence or of code.
fn is_secret(kind: Kind, name: &str, value: &str, is_literal: bool) -> bool {
    if value::is_stand_in(value) {
        return false;
    }
    let is_number = value.bytes().all(|byte| byte.is_ascii_digit());
    // These are ordinary words too, as in "pass: skipped".
    let is_plain_word = ["pass", "secret"].iter().any(|word| name.eq_ignore_ascii_case(word));
    let is_variable = name.contains('_') && !name.contains(char::is_lowercase);
    match kind {
        Kind::Password if is_number => value.len() >= 4,
        Kind::Password if name == "PASS" || name.to_ascii_lowercase().ends_with("pin") => false,
        Kind::Password => {
            value::oddness(value) > 0 || value::is_random(value) || is_literal && !is_plain_word
        }
        Kind::Token => {
            value::is_random(value) && !value::is_label(value)
                || value.len() >= 8 && (value::oddness(value) > u8::from(!is_literal))
                || is_literal && is_variable && value.len() >= 8 && !is_number
        }
        Kind::Key => {
            let is_id = value::is_hex(value) && !is_variable && (value.contains('-') || name.len() <= 7);
            value::is_random(value)
                && !is_id
                && (is_variable || !value.contains([':', '.']) && !value::is_label(value))
        }
    }
}

/// For a field of a JSON object.
pub(super) fn is_secret_field(name: &str, value: &str) -> bool {
    NAME_END.find_iter(name).any(|end| end.end() == name.len())
        && kind_of(name).is_some_and(|kind| is_secret(kind, name, value, true))
}

/// The value that `name`, which takes these bytes of `text`, is given there, if that is a credential.
fn secret_after(text: &str, name: Range<usize>) -> Option<Range<usize>> {
    let joint = JOINT.find(&text[name.end..])?.as_str();
    let (before, label) = (&text[..name.start], &text[name.clone()]);
    let is_flag = label.starts_with('-');
    let is_spaced = joint.trim().is_empty();
    if is_spaced && !is_flag && !label.contains('_') || joint == ">" && !before.ends_with('<') {
        return None;
    }
    let kind = kind_of(label)?;
    let ends: &[char] = match before.chars().next_back() {
        Some('?' | '&') => &['&', '#'],
        Some(';') => &[';'],
        Some('<') => &['<'],
        _ => &[],
    };
    let value = Written::at(text, name.end + joint.len()).up_to(ends);
    let is_argument = joint.ends_with('(') || joint.trim_end().ends_with(',');
    if is_argument && !(value.is_quoted && value::oddness(value.text) > 0) {
        return None;
    }
    if !value.is_quoted && value::is_code(value.text) {
        return None;
    }
    let line_start = before[before.ceil_char_boundary(before.len().saturating_sub(40))..].rsplit('\n').next();
    let fills_line = line_start.is_some_and(|start| !start.contains(char::is_alphanumeric))
        && text[value.span.end..].chars().next().is_none_or(|next| "\r\n\\".contains(next));
    let is_identifier = value::parts(value.text).len() > 1 && !value.text.contains('-');
    let is_literal = if value.is_quoted {
        !value.text.contains(' ') || joint.contains('=') || label.to_ascii_lowercase().ends_with("phrase")
    } else if is_spaced {
        is_flag && !crate::text::words::FUNCTION.has(value.text) && !["flag", "option"].contains(&value.text)
    } else {
        joint == ">"
            || joint == "=" && !before.ends_with('(') && !before.ends_with(", ")
            || fills_line && !is_identifier
    };
    is_secret(kind, label.trim_start_matches('-'), value.text, is_literal).then_some(value.span)
}

pub(super) fn find(text: &str, found: &mut Vec<Range<usize>>) {
    for end in NAME_END.find_iter(text) {
        let is_in_name = |byte: &&u8| byte.is_ascii_alphanumeric() || b"_-".contains(byte);
        let before = text.as_bytes()[..end.start()].iter().rev().take(MAX_NAME_BYTES);
        let mut start = end.start() - before.take_while(is_in_name).count();
        // The `n` of an escaped line end is no part of the name.
        if start < end.start() && text[..start].ends_with('\\') {
            start += 1;
        }
        found.extend(secret_after(text, start..end.end()));
    }
}
