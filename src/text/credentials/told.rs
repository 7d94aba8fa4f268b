//! Credentials that a person tells in a sentence.

use std::ops::Range;
use std::sync::LazyLock;

use regex::Regex;

use super::value::{self, Written, expression};
use crate::text::lists;
use crate::text::word_list::WordList;
use crate::text::words::FUNCTION;

static ACCOUNTS: WordList = lists::CREDENTIALS.list("accounts");
static KEY_KINDS: WordList = lists::CREDENTIALS.list("key_kinds");
static LEADING_ON: WordList = lists::CREDENTIALS.list("leading_on");

/// How many words may stand between a noun such as "password" and the thing itself.
const REACH: usize = 8;
/// The same for text in another script.
const MAX_GAP_BYTES: usize = 44;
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
        let rest = &text[start..text.floor_char_boundary(start + MAX_GAP_BYTES)];
        let gap =
            rest.find(|c: char| c.is_ascii_graphic() && !",:;)-".contains(c) || "\n“‘「".contains(c))?;
        // Text is often JSON, in which a backslash stands before both a line end and a quotation mark.
        if has_ended || rest[gap..].starts_with(['\n', '.', '\\']) && !rest[gap..].starts_with("\\\"") {
            return None;
        }
        let word = Written::at(text, start + gap);
        let after = &text[word.span.end..];
        has_ended = after.starts_with(['.', '?']);
        start = text.ceil_char_boundary((word.span.end + usize::from(word.is_quoted)).max(start + gap + 1));
        Some(word)
    })
}

/// What a noun says of the thing that it announces.
#[derive(Clone, Copy, PartialEq)]
enum Noun {
    Password,
    Pin,
    Token,
    /// One such as "login", which often announces nothing.
    Vague,
}

/// A word that follows such a noun in its sentence.
struct Candidate<'a> {
    word: Written<'a>,
    /// The two words before the noun, in lower case.
    lead: &'a [String; 2],
    /// Those between the noun and this one.
    between: &'a [String],
    after: &'a str,
}

impl Candidate<'_> {
    fn follows(&self, words: &[&str]) -> bool {
        self.between.last().is_some_and(|last| words.contains(&last.as_str()))
    }

    fn follows_verb(&self) -> bool {
        self.follows(&["is", "was", "it's", "its", "now", "="])
    }

    fn is_announced(&self) -> bool {
        self.between.is_empty() || self.follows_verb() || self.follows(&["to", "use", "try"])
    }

    /// In "the password manager is …", the sentence is about a manager.
    fn is_of_another_thing(&self) -> bool {
        self.between.first().is_some_and(|next| !FUNCTION.has(next) && !LEADING_ON.has(next))
    }

    fn ends_phrase(&self) -> bool {
        let next = self.after.split_whitespace().next().unwrap_or_default();
        !self.after.starts_with(' ') || ["for", "on", "to", "when", "in", "at", "and"].contains(&next)
    }

    fn is_number(&self) -> bool {
        let is_said =
            self.follows_verb() || self.between == ["to"] || self.between.is_empty() && self.ends_phrase();
        let text = self.word.text;
        is_said
            && !self.is_of_another_thing()
            && text.len() >= 4
            && text.bytes().all(|byte| byte.is_ascii_digit())
    }

    fn is_token(&self) -> bool {
        let text = self.word.text;
        // Git's and SHA-256's, unless the sentence leads straight to it.
        let is_hash = value::is_hex(text)
            && (text.len() < 32
                || text.contains('-') && self.between.len() > 3
                || [40, 64].contains(&text.len()) && !self.is_announced());
        let is_name = value::is_label(text) || value::is_code(text) || text.contains([':', '=']);
        // A primary key or a shortcut key is none.
        let is_of_secret_kind =
            FUNCTION.has(&self.lead[1]) || KEY_KINDS.has(&self.lead[1]) || self.lead[1].is_empty();
        value::is_random(text) && !is_hash && !is_name
            || self.follows_verb()
                && self.between.len() == 1
                && value::oddness(text) > u8::from(!is_of_secret_kind)
    }

    /// Whether the sentence leaves no doubt that even an ordinary word is the password.
    fn is_plainly_told(&self) -> bool {
        let Written { text, is_quoted, .. } = self.word;
        let is_next = self.between.is_empty();
        if is_quoted {
            return self.follows_verb() || self.between == ["to"] || is_next && !text.contains(' ');
        }
        let is_given = self.lead.iter().any(|word| ["with", "use", "using", "try"].contains(&word.as_str()));
        let has_inner_capital =
            text.chars().skip(1).any(char::is_uppercase) && text.contains(char::is_lowercase);
        let is_placed = if is_next {
            self.ends_phrase() && self.lead[1] == "the" && (is_given || has_inner_capital)
        } else {
            self.follows(&["is", "was", "it's"])
                && self.after.chars().next().is_none_or(|next| ".,\n".contains(next))
        };
        is_placed
            && text.len() >= 6
            && !FUNCTION.has(text)
            && !DESCRIBING.iter().any(|ending| text.ends_with(ending))
    }

    fn is_secret(&self, noun: Noun) -> bool {
        let text = self.word.text;
        let is_odd = |is_announced: bool| value::oddness(text) > u8::from(!is_announced);
        match noun {
            _ if value::is_stand_in(text) => false,
            Noun::Token => self.is_token(),
            _ if self.is_of_another_thing() => is_odd(false) && !value::is_name(text),
            Noun::Password => {
                self.is_number()
                    || is_odd(self.is_announced())
                    || self.is_plainly_told() && !value::is_code(text)
            }
            Noun::Pin => self.is_number(),
            Noun::Vague => is_odd(self.follows_verb()) && (self.is_announced() || !value::is_name(text)),
        }
    }
}

fn after_noun(text: &str, noun: Range<usize>) -> Option<Range<usize>> {
    let (before, name, after) = (&text[..noun.start], &text[noun.clone()], &text[noun.end..]);
    // "I checked the password. It is …"
    let bridge = [". It", ". it"].iter().find(|bridge| after.starts_with(**bridge)).map_or(0, |_| 1);
    let is_in_code = before.ends_with(['/', '.', '-', '<'])
        || name.is_ascii() && !after[bridge..].starts_with([' ', ',', ':']);
    let kind = match name.to_ascii_lowercase().as_str() {
        // The second is a test runner's verdict.
        _ if is_in_code || name == "PASS" => return None,
        "token" | "key" | "secret" | "signs" => Noun::Token,
        "pin" => Noun::Pin,
        "pass" | "sudo" | "login" | "log in" | "creds" | "credentials" => Noun::Vague,
        _ => Noun::Password,
    };
    let mut earlier =
        before[before.ceil_char_boundary(before.len().saturating_sub(40))..].split_whitespace().rev();
    let mut lead = [(); 2].map(|()| earlier.next().unwrap_or_default().to_ascii_lowercase());
    lead.reverse();
    let mut between = Vec::new();
    for word in words_from(text, noun.end + bridge).take(REACH) {
        let candidate = Candidate { after: &text[word.span.end..], word, lead: &lead, between: &between };
        // As verbs, these are followed by anything.
        let is_out_of_reach = ["pass", "sudo"].contains(&name)
            && !candidate.follows_verb()
            && (name == "sudo" || !between.is_empty());
        if !is_out_of_reach && candidate.is_secret(kind) {
            return Some(candidate.word.span);
        }
        between.push(candidate.word.text.to_ascii_lowercase());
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
