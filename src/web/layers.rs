//! The layer files, each with its blame and its history.

use maud::{Markup, html};

use super::layout::{self, encoded, lineage_of, tag};
use super::{Request, diff};
use crate::error::Result;
use crate::handle::Visit;
use crate::text::phrasing::{counted, said_in, variant_name};

pub(super) fn index(home: &Visit, _: &Request) -> Result<Markup> {
    let files = home.layers()?;
    let gone = home.gone_layers()?;
    let link = |path: &str, text: &str| {
        html! {
            a href={ "/layers/" (encoded(path)) } { (text) }
        }
    };
    let content = html! {
        h1 { "Layers" }
        @if files.is_empty() {
            (layout::empty(
                "The agent has no layers yet",
                "`stillhouse init` adds a constitution, and `stillhouse insight` proposes skills.",
            ))
        }
        @for layer in files.chunk_by(|a, b| a.layer == b.layer) {
            h2.layer { (layer[0].layer) }
            table {
                @for file in layer {
                    tr {
                        td {
                            (link(
                                &file.path,
                                file.text.lines()
                                    .find_map(|line| line.strip_prefix("# "))
                                    .unwrap_or(&file.path),
                            ))
                            @if file.by_hand { " " (tag("edited by hand")) }
                        }
                        td.fate {
                            span.place { (file.path) }
                        }
                        td.count { (counted(file.tokens, "token")) }
                    }
                }
            }
        }
        @if !gone.is_empty() {
            h2 { "Retired or deleted" }
            table {
                @for path in &gone {
                    tr {
                        td { (link(path, path)) }
                    }
                }
            }
        }
    };
    Ok(layout::page("Layers", "Layers", content))
}

pub(super) fn file(home: &Visit, Request { path, .. }: &Request) -> Result<Markup> {
    let versions = home.layer_history(path)?;
    let text_of = |at: usize| versions[at].text.as_deref().unwrap_or_default();
    let exists = versions.last().is_some_and(|latest| latest.text.is_some());
    let lines = if exists { home.blame(path)?.lines } else { Vec::new() };
    let content = html! {
        h1 { (path) }
        p.facts { "Select a line to see where it comes from." }
        section.file {
            div.diff {
                @for line in lines {
                    div.row.frame[line.support == 0] {
                        span.number { (line.line) }
                        @if line.text.trim().is_empty() {
                            span.text {}
                        } @else {
                            a.text href=(lineage_of(format!("{path}:{}", line.line))) { (line.text) }
                            span.support {
                                @if line.support > 0 { (said_in(line.said, line.support)) }
                            }
                            span.blame {
                                (variant_name(&line.author))
                                @if let Some(decided) = &line.decision {
                                    " · "
                                    a href={ "/review/" (decided.proposal) } { (decided.time[..10]) }
                                }
                            }
                        }
                    }
                }
            }
        }
        h2 { "History" }
        @for (at, version) in versions.iter().enumerate().rev() {
            details.file open[at > 0 && at + 1 == versions.len()] {
                summary {
                    "Version "
                    (at + 1)
                    ": "
                    @match &version.decision {
                        Some(decision) => (layout::decision(decision)),
                        None if version.imported => "There when the store was created",
                        None => "Edited by hand",
                    }
                }
                (diff::between(at.checked_sub(1).map_or("", text_of), text_of(at)))
            }
        }
    };
    Ok(layout::page("Layers", path, content))
}
