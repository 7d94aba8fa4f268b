//! Episodes: a quotation in its place, and an episode's own page.

use std::path::Path;

use maud::{Markup, html};

use super::Request;
use super::layout::{self, lineage_of, minute, tag};
use crate::disk::file_name;
use crate::error::Result;
use crate::handle::Visit;
use crate::text::credentials;
use crate::text::phrasing::said_in;
use crate::{Episode, Id, Link, Origin, Source, SourceState};

/// How much text is shown on each side of a quotation.
const AROUND_BYTES: usize = 260;
const WHOLE: usize = usize::MAX;

fn speaker(origin: Origin) -> &'static str {
    match origin {
        Origin::Own => "The agent",
        Origin::Operator => "The operator",
        Origin::External => "External text, never learned from",
    }
}

fn quote_hash(quote: &str) -> String {
    blake3::hash(quote.as_bytes()).to_hex()[..8].to_owned()
}

/// The episode's page with `quote` marked. It is named by its length and its hash, since a browser's history would
/// keep its words beyond a purge.
pub(super) fn address(id: Id, quote: &str) -> String {
    format!("/episodes/{id}?quote={}-{}", quote.len(), quote_hash(quote))
}

/// The words of `episode` that an [`address`] names.
fn quote_named(episode: &Episode, name: &str) -> Option<String> {
    let (length, hash) = name.split_once('-')?;
    let length = length.parse::<u16>().ok()?.into();
    episode.fields().iter().find_map(|field| {
        let text = credentials::mask(&field.text);
        let mut spans = text.char_indices().filter_map(|(start, _)| text.get(start..)?.get(..length));
        spans.find(|span| quote_hash(span) == hash).map(str::to_owned)
    })
}

/// `text` with `quote` marked, and no more than `around` bytes on each side.
fn highlighted(text: &str, quote: Option<&str>, around: usize) -> Markup {
    let found =
        quote.filter(|quote| !quote.is_empty()).and_then(|quote| Some((text.find(quote)?, quote.len())));
    let (start, length) = found.unwrap_or((0, 0));
    let from = text.ceil_char_boundary(start.saturating_sub(around));
    let to = text.floor_char_boundary((start + length).saturating_add(around));
    let before = if from > 0 {
        text[from..start].split_once(' ').map_or("", |(_, rest)| rest)
    } else {
        &text[..start]
    };
    let after = &text[start + length..to];
    let after = if to < text.len() { after.rsplit_once(' ').map_or(after, |(most, _)| most) } else { after };
    html! {
        @if from > 0 { "… " }
        (before)
        @if length > 0 {
            mark { (text[start..start + length]) }
        }
        (after)
        @if to < text.len() { " …" }
    }
}

/// What the episode answers comes first. Where it is cut, a field beside the quoted one is left out.
fn fields(episode: &Episode, quote: Option<&str>, around: usize) -> Markup {
    let (external, spoken): (Vec<_>, Vec<_>) =
        episode.fields().iter().partition(|field| field.origin == Origin::External);
    let is_quoted = |text: &str| quote.is_some_and(|quote| text.contains(quote));
    let any_quoted = spoken.iter().any(|field| is_quoted(&field.text));
    html! {
        @for field in {
            external
                .iter()
                .chain(
                    spoken.iter().filter(|field| !any_quoted || around == WHOLE || is_quoted(&field.text)),
                )
        } {
            div.field.external[field.origin == Origin::External] {
                span.speaker { (speaker(field.origin)) }
                p.said {
                    (highlighted(
                        &credentials::mask(&field.text),
                        quote
                            .filter(|_| {
                                field.origin != Origin::External || !any_quoted
                            }),
                        around,
                    ))
                }
            }
        }
    }
}

fn occasion(source: &Source) -> Markup {
    html! {
        @if let Some(own) = &source.prompted_by {
            div.field.occasion {
                span.speaker { "The agent, just before" }
                p.said { (own) }
            }
        }
    }
}

pub(super) fn quotation(home: &Visit, source: &Source) -> Result<Markup> {
    let episode = home.unpurged_episode(source.id)?;
    Ok(html! {
        article.quotation.inferred[source.link == Link::Inferred] {
            header {
                @if source.source == SourceState::Shared && episode.is_none() {
                    (minute(&source.ts))
                    (tag("a colleague's"))
                } @else {
                    a href=(address(source.id, &source.quote)) { (minute(&source.ts)) }
                }
                (layout::saying(source))
                @if source.link == Link::Inferred { (tag("inferred")) }
                @if source.forgotten { (tag("forgotten")) }
                @if source.source == SourceState::Changed { (tag("log changed")) }
                span.place title=(source.path) { (file_name(Path::new(&source.path))) ":" (source.line) }
            }
            (occasion(source))
            @if let Some(episode) = &episode {
                (fields(episode, Some(&source.quote), AROUND_BYTES))
            } @else if source.quote.is_empty() {
                p.facts { "The quotation was not shared." }
            } @else {
                div.field {
                    span.speaker { (speaker(source.origin)) }
                    p.said { mark { (source.quote) } }
                }
            }
        }
    })
}

pub(super) fn page(home: &Visit, request: &Request) -> Result<Markup> {
    let episode = home.episode(&request.path)?;
    let why = home.why(&request.path)?;
    let source = home.trace(&episode.id().to_string())?.episodes.into_iter().next();
    let supporting = || why.passages.iter().find(|sentence| sentence.supports.is_some());
    let quote = request.get("quote").and_then(|name| quote_named(&episode, name));
    let quote = quote.or_else(|| supporting().map(|sentence| sentence.text.clone()));
    let content = html! {
        h1 { "Episode of " (minute(&why.ts)) }
        p.facts {
            (tag(why.class.map_or("not distilled", |class| class.name())))
            " "
            (layout::prose(&why.reason))
            " · "
            span.place { (why.location.path) ":" (why.location.line) }
            " · "
            a href=(lineage_of(why.id)) { "What it touched" }
        }
        @if let Some(note) = &why.outdated {
            p.facts { "Note: " (layout::prose(note)) "." }
        }
        @match why.location.source {
            SourceState::Changed => p.notice.warn {
                "Its line in the log has changed since it was read. This is the episode as the store has it."
            },
            SourceState::Missing => p.notice.warn { "Its log is gone. This is the episode as the store has it." },
            _ => {}
        }
        article.quotation {
            @if let Some(source) = &source { (occasion(source)) }
            @if !episode.title().is_empty() {
                h3 { (credentials::mask(episode.title())) }
            }
            (fields(&episode, quote.as_deref(), WHOLE))
            @if episode.texts().all(str::is_empty) {
                p.said { (credentials::mask(episode.json())) }
            }
        }
        @if !why.passages.is_empty() {
            h2 { "What became of each sentence" }
            table {
                @for sentence in &why.passages {
                    tr.dropped[!sentence.kept] {
                        td { (sentence.text) }
                        td.fate {
                            @if let Some(row) = &sentence.supports {
                                a href=(lineage_of(row.id)) {
                                    "supports a "
                                    (row.kind)
                                    ": "
                                    (said_in(row.said, row.support))
                                }
                            } @else if let Some(rule) = &sentence.rule { (rule) }
                        }
                    }
                }
            }
        }
    };
    Ok(layout::page("Lineage", "Episode", content))
}
