//! The patterns of the home's run, and other tools' rows of knowledge, with filters.

use maud::{Markup, html};

use super::Request;
use super::layout::{self, choice, encoded, lineage_of, tag};
use crate::error::Result;
use crate::handle::Visit;
use crate::text::phrasing::{counted, said_in};

const PAGE: usize = 100;
const FILTERS: [&str; 5] = ["q", "class", "state", "support", "sort"];

pub(super) fn page(home: &Visit, request: &Request) -> Result<Markup> {
    let least_support = request.get("support").and_then(|value| value.parse().ok()).unwrap_or(0);
    let mut entries = home.patterns()?;
    let words = request.get("q").unwrap_or_default().to_lowercase();
    let from = request.start();
    let all = entries.len();
    entries.retain(|entry| {
        request.get("class").is_none_or(|class| class == entry.category)
            && request.get("state").is_none_or(|state| state == entry.state)
            && entry.support >= least_support
            && words.split_whitespace().all(|word| entry.text.to_lowercase().contains(word))
    });
    entries.sort_by(|a, b| match request.get("sort") {
        Some("support") => b.support.cmp(&a.support),
        Some("latest") => b.last.cmp(&a.last),
        _ => b.rank.total_cmp(&a.rank),
    });
    let filters: String =
        FILTERS.iter().filter_map(|name| Some(format!("{name}={}&", encoded(request.get(name)?)))).collect();
    let any_of = |names: &[&'static str]| {
        Vec::from_iter([("", "any")].into_iter().chain(names.iter().map(|name| (*name, *name))))
    };
    let content = html! {
        h1 { "Patterns" }
        (layout::filters("/patterns", html! {
            label.wide {
                "With the words"
                input name="q" value=[request.get("q")];
            }
            (choice(
                "Category",
                "class",
                &any_of(&["uncategorized", "constitutional"]),
                request.get("class"),
            ))
            (choice(
                "State",
                "state",
                &any_of(&["approved", "unapproved", "imported"]),
                request.get("state"),
            ))
            label {
                "Least support"
                input name="support" type="number" min="0" value=[request.get("support")];
            }
            (choice(
                "Order",
                "sort",
                &[
                    ("", "best first"),
                    ("support", "most support"),
                    ("latest", "latest support"),
                ],
                request.get("sort"),
            ))
            button { "Filter" }
        }))
        @if all == 0 { ({
            layout::empty(
                "No patterns yet",
                "`stillhouse distill` finds them in the episodes.",
            )
        }) } @else if entries.is_empty() {
            (layout::empty(
                "No pattern matches",
                "Loosen a filter, or search by meaning in the box at the top.",
            ))
        } @else {
            p.facts { (layout::number(entries.len())) " of " (counted(all, "pattern")) }
        }
        table {
            @for entry in entries.iter().skip(from).take(PAGE) {
                tr {
                    td.count {
                        @if entry.state != "imported" { (said_in(entry.said, entry.support)) }
                    }
                    td {
                        a.plain href=(lineage_of(entry.key)) { (entry.text) }
                        @if entry.category == "constitutional" { " " (tag("constitutional")) }
                        @if entry.state != "approved" { " " (tag(entry.state)) }
                    }
                    td.count {
                        @if let Some(day) = entry.last { (day) }
                    }
                }
            }
        }
        (layout::pages(&format!("/patterns?{filters}"), from, PAGE, from + PAGE < entries.len()))
    };
    Ok(layout::page("Patterns", "Patterns", content))
}
