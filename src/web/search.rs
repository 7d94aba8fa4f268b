//! Search, by meaning and by words.

use maud::{Markup, html};

use super::Request;
use super::layout::{self, choice, lineage_of, tag};
use crate::error::Result;
use crate::handle::Visit;
use crate::text::phrasing::{abridge, variant_name};
use crate::{Hit, HitKind, SearchOptions};

const LIMIT: usize = 40;

fn address(hit: &Hit) -> String {
    match (hit.kind, hit.id) {
        (HitKind::Episode, Some(id)) => format!("/episodes/{id}"),
        (_, Some(id)) => lineage_of(id),
        _ => lineage_of(format!("{}:{}", hit.path.as_deref().unwrap_or_default(), hit.line.unwrap_or(0))),
    }
}

pub(super) fn page(home: &Visit, request: &Request) -> Result<Markup> {
    let kind = [HitKind::Episode, HitKind::Pattern, HitKind::Line]
        .into_iter()
        .find(|kind| request.get("kind") == Some(&variant_name(kind)));
    let hits = request
        .get("q")
        .map(|text| home.search(text, &SearchOptions { kind, limit: LIMIT, ..SearchOptions::default() }))
        .transpose()?;
    let content = html! {
        h1 { "Search" }
        form.filters action="/search" {
            label.wide {
                "By meaning and by words"
                input name="q" value=[request.get("q")];
            }
            (choice(
                "Among",
                "kind",
                &[
                    ("", "everything"),
                    ("line", "layer lines"),
                    ("pattern", "patterns"),
                    ("episode", "episodes"),
                ],
                request.get("kind"),
            ))
            button { "Search" }
        }
        @if hits.as_ref().is_some_and(Vec::is_empty) {
            (layout::empty(
                "Nothing is close",
                "Try other words, or search among everything.",
            ))
        }
        table {
            @for hit in hits.iter().flatten() {
                tr {
                    td.count { (tag(&variant_name(&hit.kind))) }
                    td {
                        a.plain href=(address(hit)) { (abridge(&hit.text, 400)) }
                    }
                    td.count {
                        @if let Some(day) = hit.date { (day) }
                    }
                }
            }
        }
    };
    Ok(layout::page("", "Search", content))
}
