//! The one detector of keys, tokens and passwords, for all that is stored, shown, written or sent.
//!
//! It finds a credential by its own shape, by the name that it is given, or by its place in a command, an address or
//! a sentence. Only the value is masked, so that the text around it still reads.

mod named;
mod placed;
mod shaped;
#[cfg(test)]
mod tests;
mod told;
mod value;

use std::borrow::Cow;
use std::ops::Range;

use serde_json::Value;

/// Agents that load `knowledge.json` refuse the whole file if it holds one of these.
const REFUSED_IN_KNOWLEDGE: [&str; 8] =
    ["api_key", "api-key", "apikey", "bearer ", "auth_token", "access_token", "private_key", "-----begin"];
/// No shorter text has room for both a credential and what shows it to be one.
const MIN_TEXT_BYTES: usize = 7;

pub(crate) const MASK: &str = "[credential]";
/// Nothing before it on its line is taken for a credential.
pub(crate) const EXEMPTION: &str = "<!-- no credential -->";

/// The bytes of each credential, in order and without overlap.
pub(crate) fn find(text: &str) -> Vec<Range<usize>> {
    let mut found = Vec::new();
    if text.len() >= MIN_TEXT_BYTES {
        for rule in [shaped::find, named::find, placed::find, told::find] {
            rule(text, &mut found);
        }
    }
    if !found.is_empty() && text.contains(EXEMPTION) {
        found.retain(|span| !text[span.end..].lines().next().is_some_and(|rest| rest.contains(EXEMPTION)));
    }
    found.sort_by_key(|span| span.start);
    found.dedup_by(|next, kept| {
        let overlaps = next.start <= kept.end;
        if overlaps {
            kept.end = kept.end.max(next.end);
        }
        overlaps
    });
    found
}

pub(crate) fn occur_in(text: &str) -> bool {
    !find(text).is_empty()
}

/// Whether `text` must be kept out of every pattern: it has a credential, or had one.
pub(crate) fn taints(text: &str) -> bool {
    let lower = text.to_ascii_lowercase();
    REFUSED_IN_KNOWLEDGE.iter().any(|word| lower.contains(word)) || text.contains(MASK) || occur_in(text)
}

/// `text` with each credential replaced by a mark. Its lines stay in place.
pub(crate) fn mask(text: &str) -> Cow<'_, str> {
    let found = find(text);
    if found.is_empty() {
        return Cow::Borrowed(text);
    }
    let mut masked = String::with_capacity(text.len());
    let mut copied = 0;
    for span in found {
        masked.extend([&text[copied..span.start], MASK]);
        masked.extend(text[span.clone()].matches('\n'));
        copied = span.end;
    }
    Cow::Owned(masked + &text[copied..])
}

/// The `part` of `text`, without whatever lies in it of the credentials that were `found` in the whole.
pub(crate) fn mask_part(text: &str, part: Range<usize>, found: &[Range<usize>]) -> String {
    let mut masked = text[part.clone()].to_owned();
    for span in found.iter().rev().filter(|span| span.start < part.end && part.start < span.end) {
        masked
            .replace_range(span.start.saturating_sub(part.start)..span.end.min(part.end) - part.start, MASK);
    }
    masked
}

/// Whether `name` spells a credential of `text`, as the name of a file may that was made from its title.
pub(crate) fn is_spelled_in(name: &str, text: &str) -> bool {
    let letters = |text: &str| text.to_lowercase().replace(|c: char| !c.is_alphanumeric(), "");
    find(text).into_iter().any(|span| {
        let secret = letters(&text[span]);
        letters(name).contains(&secret[..secret.floor_char_boundary(6)])
    })
}

/// Masks every string in `json`, also where only its key shows what it is.
pub(crate) fn mask_json(json: &mut Value) {
    match json {
        Value::String(text) => {
            if let Cow::Owned(masked) = mask(text) {
                *text = masked;
            }
        }
        Value::Array(items) => items.iter_mut().for_each(mask_json),
        Value::Object(fields) => {
            for (name, field) in fields {
                if field.as_str().is_some_and(|text| named::is_secret_field(name, text)) {
                    *field = MASK.into();
                }
                mask_json(field);
            }
        }
        _ => {}
    }
}
