//! Credentials that their own shape gives away.

use std::ops::Range;
use std::sync::LazyLock;

use leakguard::{Kind, Redactor};
use regex::Regex;

use super::value::{self, expression};
use crate::text::lists;
use crate::text::word_list::WordList;

static PUBLIC_IDS: WordList = lists::CREDENTIALS.list("public_ids");

const MIN_RANDOM_BYTES: usize = 28;
/// A longer stretch is an image or an archive.
const MAX_RANDOM_BYTES: usize = 400;

/// The formats of well-known issuers.
static ISSUED: LazyLock<Redactor> = LazyLock::new(|| {
    Redactor::only(&[
        Kind::AwsAccessKey,
        Kind::DiscordToken,
        Kind::GitHubToken,
        Kind::GoogleApiKey,
        Kind::Jwt,
        Kind::OpenAiKey,
        Kind::SlackToken,
        Kind::StripeKey,
        Kind::TelegramToken,
    ])
});

/// Every token has such a stretch, and prose has few, so the other tests see little of a text.
static STRETCH: LazyLock<Regex> = LazyLock::new(|| expression(r"[\w+/=.:~-]{20,}"));
/// Up to its end, or as far as a text that was cut short goes.
static PRIVATE_KEY: LazyLock<Regex> = LazyLock::new(|| {
    expression(
        r"-----BEGIN[A-Z ]*PRIVATE KEY[A-Z ]*-----(?:(?:\s|\\[rn])*(?:[\w+/=]{16,}|[A-Z][\w-]+: [\w,. -]+))+(?:(?:[\s\w+/=]|\\[rn]){0,30}-----END[A-Z ]*-----)?",
    )
});
/// An issuer's prefix, where the rest may be plain hexadecimal.
static PREFIXED: LazyLock<Regex> = LazyLock::new(|| {
    expression(
        r"\b(?:(?:gl[a-z]{2,3}|pypi|key|xapp|xkeysib)-|(?:hf|npm|do[por]_v1|shp[a-z]{2}|whsec|sbp|gsk|lin_api)_|(?:ya29|SG|hvs)\.|dapi|SK|AGE-SECRET-KEY-)[\w.-]{20,}|\b[0-9a-f]{32}-us\d+",
    )
});

/// Whether `word`, which follows `before`, is a key with nothing to announce it. Hashes and ids are in one case.
fn is_bare_key(before: &str, word: &str) -> bool {
    let is_mixed = |part: &str| {
        part.contains(char::is_uppercase) && part.contains(char::is_lowercase) && value::is_random(part)
    };
    let opening = word.split(['_', '-']).next().unwrap_or_default();
    let label = before.trim_end_matches([' ', ':', '=', ',', '"']).rsplit([' ', ';', '"', '\n']).next();
    (MIN_RANDOM_BYTES..=MAX_RANDOM_BYTES).contains(&word.len())
        && !word.starts_with('/')
        && !PUBLIC_IDS.has(opening)
        && !label.is_some_and(|label| PUBLIC_IDS.has(&label.to_ascii_lowercase()))
        && !value::is_label(word)
        && value::is_random(word)
        && word.split(['-', '_', '/']).any(is_mixed)
}

pub(super) fn find(text: &str, found: &mut Vec<Range<usize>>) {
    if text.contains("PRIVATE KEY") {
        found.extend(PRIVATE_KEY.find_iter(text).map(|key| key.range()));
    }
    for stretch in STRETCH.find_iter(text) {
        let (start, whole) = (stretch.start(), stretch.as_str());
        let issued = ISSUED.find(whole).into_iter().map(|token| token.start..token.end);
        let is_real = |span: &Range<usize>| {
            let token = &whole[span.clone()];
            !token.to_ascii_lowercase().contains("xxxx")
                && !token.contains("EXAMPLE")
                && (token.contains(|c: char| c.is_ascii_digit()) || !token.starts_with("sk-"))
        };
        let prefixed = PREFIXED
            .find_iter(whole)
            .filter(|token| value::is_random(token.as_str()) || value::has_no_words(token.as_str()));
        let tokens = issued.chain(prefixed.map(|token| token.range())).filter(is_real);
        found.extend(tokens.map(|span| start + span.start..start + span.end));
        // What an address holds is an id, unless a name or a place says otherwise.
        if !whole.contains("://") {
            let mut at = start;
            for word in whole.split(['.', ':', '=']) {
                if is_bare_key(&text[text.ceil_char_boundary(at.saturating_sub(20))..at], word) {
                    found.push(at..at + word.len());
                }
                at += word.len() + 1;
            }
        }
    }
}
