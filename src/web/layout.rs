//! The frame of every page, and the small parts that many share. Templates escape all that they are given.

use std::borrow::Cow;

use axum::http::StatusCode;
use axum::response::{Html, IntoResponse, Response};
use maud::{DOCTYPE, Markup, html};

use crate::error::{Error, ErrorKind};
use crate::text::credentials;
use crate::text::phrasing::{counted, said_in};
use crate::{Decided, Source};

const VIEWS: [(&str, &str); 8] = [
    ("Review", "/"),
    ("Decisions", "/decisions"),
    ("Audit", "/audit"),
    ("Overview", "/overview"),
    ("Lineage", "/lineage"),
    ("Layers", "/layers"),
    ("Patterns", "/patterns"),
    ("Runs", "/runs"),
];

/// Spells out the characters that reorder text, with which a line could read otherwise than it is.
fn spelled_out(text: String) -> String {
    let spelled = |text: String, mark: char| {
        if text.contains(mark) { text.replace(mark, &mark.escape_default().to_string()) } else { text }
    };
    ('\u{202a}'..='\u{202e}').chain('\u{2066}'..='\u{2069}').fold(text, spelled)
}

pub(super) fn html(markup: Markup) -> Html<String> {
    Html(spelled_out(masked(&markup.0)))
}

/// What becomes of `text` on a page.
pub(super) fn as_shown(text: &str) -> String {
    spelled_out(credentials::mask(text).into_owned())
}

/// `page` without the credentials in its text. Maud escapes every `<` and `>` but those of tags.
fn masked(page: &str) -> String {
    let mut masked = String::with_capacity(page.len());
    for piece in page.split_inclusive('>') {
        let (text, tag) = piece.split_at(piece.find('<').unwrap_or(piece.len()));
        let entities = [("&lt;", "<"), ("&gt;", ">"), ("&quot;", "\""), ("&amp;", "&")];
        let plain = entities.iter().fold(text.to_owned(), |text, (entity, sign)| text.replace(entity, sign));
        match credentials::mask(&plain) {
            Cow::Owned(plain) => masked.push_str(&html! { (plain) }.0),
            Cow::Borrowed(_) => masked.push_str(text),
        }
        masked.push_str(tag);
    }
    masked
}

pub(super) fn head(title: &str) -> Markup {
    html! {
        meta charset="utf-8";
        meta name="viewport" content="width=device-width, initial-scale=1";
        link rel="icon" href="data:,";
        title { (title) " · Stillhouse" }
    }
}

/// `view` is the entry of the menu that the page belongs under.
pub(super) fn page(view: &str, title: &str, content: Markup) -> Markup {
    html! {
        (DOCTYPE)
        html lang="en" {
            head {
                (head(title))
                link rel="stylesheet" href="/desk.css";
                script src="/desk.js" defer {}
            }
            body {
                header.top {
                    a.brand href="/" { "Stillhouse" }
                    nav {
                        @for (name, address) in VIEWS {
                            a href=(address) aria-current=[(name == view).then_some("page")] { (name) }
                        }
                    }
                    form action="/search" role="search" autocomplete="off" {
                        input #find type="search" name="q" placeholder="Search  /" aria-label="Search";
                    }
                }
                main.(view.to_lowercase()) { (content) }
            }
        }
    }
}

/// Our own wording, with what stands between backticks as code.
pub(super) fn prose(text: &str) -> Markup {
    html! {
        @for (at, part) in text.split('`').enumerate() {
            @if at % 2 == 1 {
                code { (part) }
            } @else { (part) }
        }
    }
}

pub(super) fn sentence(text: &str) -> Markup {
    prose(&format!("{}.", crate::text::phrasing::capitalized(text)))
}

pub(super) fn empty(title: &str, next_step: &str) -> Markup {
    html! {
        div.empty {
            h2 { (title) }
            p { (prose(next_step)) }
        }
    }
}

pub(super) fn status_of(error: &Error) -> StatusCode {
    match error.kind() {
        ErrorKind::Invalid => StatusCode::BAD_REQUEST,
        ErrorKind::NotFound => StatusCode::NOT_FOUND,
        ErrorKind::Stale => StatusCode::CONFLICT,
        ErrorKind::Busy => StatusCode::SERVICE_UNAVAILABLE,
        _ => StatusCode::INTERNAL_SERVER_ERROR,
    }
}

pub(super) fn failure(error: &Error) -> Response {
    let content = html! {
        h1 { "That did not work" }
        div.notice.bad role="alert" {
            strong { (sentence(&error.to_string())) }
            @if let Some(hint) = error.hint() { " " (sentence(hint)) }
        }
    };
    (status_of(error), html(page("", "Error", content))).into_response()
}

/// A form whose fields describe the page. A browser would otherwise fill them in from a later one after Back.
pub(super) fn filters(address: &str, fields: Markup) -> Markup {
    html! {
        form.filters action=(address) autocomplete="off" { (fields) }
    }
}

/// Links to the parts of a list before and after the `size` items from `start` on. `address` ends ready for a parameter.
pub(super) fn pages(address: &str, start: usize, size: usize, has_more: bool) -> Markup {
    html! {
        p.pages {
            @if start > 0 {
                a href={ (address) "from=" (start.saturating_sub(size)) } { "← Previous" }
            }
            @if has_more {
                a href={ (address) "from=" (start + size) } { "Next →" }
            }
        }
    }
}

/// `text` as a part of a path or a query.
pub(super) fn encoded(text: &str) -> String {
    let keep = |byte: u8| byte.is_ascii_alphanumeric() || b"-._~/:".contains(&byte);
    text.bytes()
        .map(|byte| if keep(byte) { char::from(byte).to_string() } else { format!("%{byte:02X}") })
        .collect()
}

pub(super) fn lineage_of(reference: impl ToString) -> String {
    format!("/lineage?ref={}", encoded(&reference.to_string()))
}

/// "1,200".
pub(super) fn number(count: impl TryInto<u64>) -> String {
    counted(count, "").trim_end_matches([' ', 's']).to_owned()
}

pub(super) fn tag(name: &str) -> Markup {
    html! {
        span.tag.(name.replace(' ', "-")) { (name) }
    }
}

/// A date and a time to the minute.
pub(super) fn minute(ts: &str) -> String {
    crate::text::timestamp::parse(&ts.into())
        .map_or_else(|_| ts.to_owned(), |time| time.format("%Y-%m-%d %H:%M"))
}

pub(super) fn decision(decided: &Decided) -> Markup {
    html! {
        (if decided.approved { "Approved" } else { "Rejected" })
        @if decided.amended { " with changes" }
        " by "
        (decided.by())
        ", "
        (minute(&decided.time))
        " UTC"
        @if let Some(reason) = &decided.reason { ": “" (reason) "”" }
    }
}

/// A drop-down of `options` as (value, label), with the one that the request names chosen.
pub(super) fn choice(
    label: &str,
    name: &str,
    options: &[(impl AsRef<str>, impl AsRef<str>)],
    chosen: Option<&str>,
) -> Markup {
    html! {
        label {
            (label)
            select name=(name) {
                @for (value, text) in options {
                    option value=(value.as_ref()) selected[chosen == Some(value.as_ref())] { (text.as_ref()) }
                }
            }
        }
    }
}

/// Whether a quotation says its line.
pub(super) fn saying(source: &Source) -> Markup {
    tag(if source.says { "says" } else { "same subject" })
}

/// How many of `sources` that still count say what they are cited for, and how many share its subject.
pub(super) fn count<'a>(sources: impl IntoIterator<Item = &'a Source, IntoIter: Clone>) -> String {
    let (said, support) = Source::said_and_support(sources.into_iter().filter(|source| !source.forgotten));
    said_in(said, support)
}
