//! Search, by meaning, by words and by id.

use maud::{Markup, html};

use super::layout::{self, choice, encoded, lineage_of, tag};
use super::{Request, episode};
use crate::error::{ErrorKind, Result};
use crate::handle::Visit;
use crate::text::phrasing::{abridge, variant_name};
use crate::{Hit, HitKind, SearchOptions};

const PAGE: usize = 40;
const KINDS: [(&str, &str); 4] =
    [("", "everything"), ("line", "layer lines"), ("pattern", "patterns"), ("episode", "episodes")];

fn row(hit: &Hit) -> Markup {
    let place = hit.path.as_ref().map(|path| format!("{path}:{}", hit.line.unwrap_or(0)));
    let address = match (hit.kind, hit.id) {
        (HitKind::Episode, Some(id)) => episode::address(id, &hit.text),
        (_, Some(id)) => lineage_of(id),
        _ => lineage_of(place.as_deref().unwrap_or_default()),
    };
    html! {
        tr {
            td.count { (tag(&variant_name(&hit.kind))) }
            td {
                a.plain href=(address) { (abridge(&hit.text, 400)) }
                @if let Some(place) = &place { br; span.place { (place) } }
            }
            td.count { @if let Some(day) = hit.date { (day) } }
        }
    }
}

/// A link to the record whose id begins with `text`, if there is just one.
fn named(home: &Visit, text: &str) -> Result<Option<Markup>> {
    if !text.bytes().all(|byte| byte.is_ascii_hexdigit()) {
        return Ok(None);
    }
    let record = match home.show(text) {
        Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::Invalid) => return Ok(None),
        other => other?,
    };
    let address = match record.kind.as_str() {
        _ if record.body.is_none() => None,
        "episode" => Some(format!("/episodes/{}", record.id)),
        "proposal" => Some(format!("/review/{}", record.id)),
        "decision" => home.decision(record.id)?.map(|decided| format!("/review/{}", decided.proposal)),
        "run" => Some(format!("/runs?after={}", record.id)),
        _ => Some(lineage_of(text)),
    };
    let body = record.body.unwrap_or_default();
    let words = ["text", "title"].into_iter().find_map(|field| body[field].as_str());
    Ok(Some(html! {
        p.notice.named {
            a href=[address] { "The " (record.kind) " with this id" }
            @if let Some(words) = words { ": " (abridge(words, 200)) } @else if body.is_null() { " was purged." }
        }
    }))
}

fn results(home: &Visit, text: &str, request: &Request) -> Result<Markup> {
    let kind = [HitKind::Episode, HitKind::Pattern, HitKind::Line]
        .into_iter()
        .find(|kind| request.get("kind") == Some(&variant_name(kind)));
    let start = request.start();
    let hits =
        home.search(text, &SearchOptions { kind, limit: start + PAGE + 1, ..SearchOptions::default() })?;
    let end = hits.len().min(start + PAGE);
    let named = named(home, text)?;
    let address =
        format!("/search?q={}&kind={}&", encoded(text), kind.as_ref().map_or(String::new(), variant_name));
    Ok(html! {
        @if let Some(named) = &named { (named) }
        @if end > start {
            p.facts {
                "Hits " (start + 1) " to " (end) ", best first. "
                (if hits.len() > end { "There are more." } else { "There are no more." })
            }
        } @else if named.is_none() {
            (layout::empty("Nothing is close", "Try other words, or search among everything."))
        }
        table { @for hit in hits.iter().take(end).skip(start) { (row(hit)) } }
        (layout::pages(&address, start, PAGE, hits.len() > end))
    })
}

pub(super) fn page(home: &Visit, request: &Request) -> Result<Markup> {
    let content = html! {
        h1 { "Search" }
        (layout::filters("/search", html! {
            label.wide { "By meaning, by words or by id" input name="q" value=[request.get("q")]; }
            (choice("Among", "kind", &KINDS, request.get("kind")))
            button { "Search" }
        }))
        @if let Some(text) = request.get("q") { (results(home, text, request)?) }
    };
    Ok(layout::page("", "Search", content))
}
