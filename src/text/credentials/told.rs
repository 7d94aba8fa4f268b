//! Credentials that a person tells in a sentence.

use std::ops::Range;
use std::sync::LazyLock;

use regex::Regex;

use super::value::{self, Written, expression};
use crate::text::lists;
use crate::text::word_list::WordList;
use crate::text::words::FUNCTION;

static ACCOUNTS: WordList = lists::CREDENTIALS.list("accounts");

/// How many words may stand between a noun such as "password" and the thing itself.
const REACH: usize = 8;
/// The endings of words that describe a password, as in "the password is hashed".
const DESCRIBING: [&str; 9] = ["ed", "ing", "ble", "ly", "ent", "ant", "al", "ive", "less"];

static NOUN: LazyLock<Regex> = LazyLock::new(|| {
    expression(
        r"(?i)\b(?:pass(?:word|wd|phrase|code|wort)?|pwd?|pin|token|key|secret|signs|sudo|login|log in|creds|credentials|senha|wachtwoord|mot de passe)\b|ontraseña|ароль|ật khẩu|パスワード|密码|密碼|비밀번호",
    )
});
/// `admin / X`, and the like.
static PAIR: LazyLock<Regex> = LazyLock::new(|| expression(r"[\w`](?: / |[/:])[!-~]{6}"));
static LOGIN: LazyLock<Regex> = LazyLock::new(|| {
    expression(r"(?i)\b(?:log(?:ged)? ?(?:in|on)|sign(?:ed)?[ -]?in|creds|credentials|account|user/pass)")
});
static AS_PASSWORD: LazyLock<Regex> = LazyLock::new(|| {
    expression(r"(?i) (?:as|is|for) (?:the|my|your|our|its) (?:\w+ )?(?:password|passphrase|pw)\b")
});

/// The words from `start` to the end of their sentence.
fn words_from(text: &str, mut start: usize) -> impl Iterator<Item = Written<'_>> {
    let mut has_ended = false;
    std::iter::from_fn(move || {
        let rest = &text[start..];
        let gap =
            rest.find(|c: char| c.is_ascii_graphic() && !",:;)-".contains(c) || "\n“‘「".contains(c))?;
        if has_ended || gap > 40 || rest[gap..].starts_with(['\n', '.', '\\']) {
            return None;
        }
        let word = Written::at(text, start + gap);
        let after = &text[word.span.end..];
        has_ended = after.starts_with(['.', '?']);
        start = text.ceil_char_boundary((word.span.end + usize::from(word.is_quoted)).max(start + gap + 1));
        Some(word)
    })
}

fn after_noun(text: &str, noun: Range<usize>) -> Option<Range<usize>> {
    let name = text[noun.clone()].to_ascii_lowercase();
    // Part of a path, a flag or a piece of code.
    if text[..noun.start].ends_with(['/', '.', '-', '<'])
        || name.is_ascii() && !text[noun.end..].starts_with([' ', ',', ':'])
    {
        return None;
    }
    // A test runner's verdict.
    if &text[noun.clone()] == "PASS" {
        return None;
    }
    let is_token = ["token", "key", "secret", "signs"].contains(&name.as_str());
    let is_vague =
        ["pass", "pin", "sudo", "login", "log in", "creds", "credentials"].contains(&name.as_str());
    let is_password = !is_token && !is_vague;
    let mut previous = String::new();
    for (distance, word) in words_from(text, noun.end).take(REACH).enumerate() {
        let follows_verb = ["is", "was", "it's", "its", "now", "="].contains(&previous.as_str());
        let is_announced = follows_verb || distance == 0 || ["to", "use", "try"].contains(&previous.as_str());
        let is_number = word.text.len() >= 4 && word.text.bytes().all(|byte| byte.is_ascii_digit());
        let is_secret = if value::is_stand_in(word.text) {
            false
        } else if is_token {
            let is_hash = value::is_hex(word.text) && {
                // Git's and SHA-256's, unless the sentence leads straight to it.
                word.text.len() < 32
                    || word.text.contains('-') && distance > 3
                    || [40, 64].contains(&word.text.len()) && !is_announced
            };
            value::is_random(word.text)
                && !is_hash
                && !value::is_label(word.text)
                && !value::is_code(word.text)
                && !word.text.contains([':', '='])
                || follows_verb && distance == 1 && value::oddness(word.text) > 0
        } else if is_number {
            (is_password || name == "pin")
                && (follows_verb || distance == 0 || previous == "to" && distance == 1)
        } else if is_password {
            let ends_clause = text[word.span.end..].chars().next().is_none_or(|next| ".,\n".contains(next));
            let is_lone_word = follows_verb
                && ends_clause
                && previous != "now"
                && word.text.len() >= 6
                && !FUNCTION.has(word.text)
                && !DESCRIBING.iter().any(|ending| word.text.ends_with(ending));
            let is_plain = word.is_quoted
                && (follows_verb
                    || previous == "to" && distance == 1
                    || distance == 0 && !word.text.contains(' '))
                || is_lone_word;
            value::oddness(word.text) > u8::from(!is_announced) || is_plain && !value::is_code(word.text)
        } else {
            let needed = if follows_verb { 1 } else { 2 };
            let is_near = follows_verb || distance == 0 && name == "pass";
            value::oddness(word.text) >= needed
                && (is_near || !["pass", "pin", "sudo"].contains(&name.as_str()))
        };
        if is_secret {
            return Some(word.span);
        }
        previous = word.text.to_ascii_lowercase();
    }
    None
}

/// The second half of a user's name and password. `sign` is where the first half ends.
fn in_pair(text: &str, sign: usize) -> Option<Range<usize>> {
    let before = &text[text.ceil_char_boundary(sign.saturating_sub(80))..sign];
    let before = before.rsplit('\n').next().unwrap_or_default();
    let user = before.rsplit([' ', '(']).next()?.trim_matches(['`', '"']);
    let is_spaced = text[sign..].starts_with(' ');
    let is_account = ACCOUNTS.has(&user.to_ascii_lowercase()) || is_spaced && user.contains('@');
    if user.contains(['/', ':']) {
        return None;
    }
    let word = Written::at(text, sign + if is_spaced { 3 } else { 1 });
    let oddness = value::oddness(word.text);
    let is_secret = oddness > 0 && {
        let signs = [is_account, is_spaced, oddness > 1, LOGIN.is_match(before)];
        let is_suggested = before.to_ascii_lowercase().ends_with(&format!("use {user}"));
        signs.iter().filter(|sign| **sign).count() + usize::from(is_suggested) >= 3
            || oddness > 1
                && !word.text.contains(['.', ':'])
                && (signs[3] || ["admin", "root"].contains(&user))
    };
    is_secret.then_some(word.span)
}

pub(super) fn find(text: &str, found: &mut Vec<Range<usize>>) {
    let mut has_noun = false;
    for noun in NOUN.find_iter(text) {
        has_noun = true;
        found.extend(after_noun(text, noun.range()));
    }
    if text.contains(['/', ':']) {
        found.extend(PAIR.find_iter(text).filter_map(|pair| in_pair(text, pair.start() + 1)));
    }
    for phrase in has_noun.then(|| AS_PASSWORD.find_iter(text)).into_iter().flatten() {
        let before = &text[..phrase.start()];
        let word = Written::at(text, before.trim_end_matches(|c: char| c.is_ascii_graphic()).len());
        found.extend((value::oddness(word.text) > 0).then_some(word.span));
    }
}
