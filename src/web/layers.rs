//! The layer files, each with its blame and its history.

use maud::{Markup, html};

use super::layout::{self, encoded, lineage_of, tag};
use super::{Request, diff};
use crate::engine::record::Ref;
use crate::error::{Error, Result};
use crate::gate::Decided;
use crate::home::Home;
use crate::home::documents::Shelf;
use crate::home::layers::Layer;
use crate::home::prompt::BYTES_PER_TOKEN;
use crate::query::lineage::blame;
use crate::text::phrasing::{counted, variant_name};

pub(super) fn index(home: &Home, _: &Request) -> Result<Markup> {
    let shelf: Shelf = home.store.slot()?;
    let files = shelf.layers(&home.store)?;
    let gone: Vec<_> = shelf
        .paths
        .keys()
        .filter(|path| Layer::of(path).is_some() && files.iter().all(|file| file.path != **path))
        .collect();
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
        @for layer in files.chunk_by(|a, b| Layer::of(&a.path) == Layer::of(&b.path)) {
            h2.layer { (Layer::of(&layer[0].path).map_or("", Layer::name)) }
            table {
                @for file in layer {
                    tr {
                        td {
                            (link(
                                &file.path,
                                file
                                    .text()
                                    .lines()
                                    .find_map(|line| line.strip_prefix("# "))
                                    .unwrap_or(&file.path),
                            ))
                            @if {
                                shelf
                                    .latest(&file.path)
                                    .is_some_and(|version| version.by_hand)
                            } { " " (tag("edited by hand")) }
                        }
                        td.fate {
                            span.place { (file.path) }
                        }
                        td.count { (counted(file.text().len().div_ceil(BYTES_PER_TOKEN), "token")) }
                    }
                }
            }
        }
        @if !gone.is_empty() {
            h2 { "Retired or deleted" }
            table {
                @for path in gone {
                    tr {
                        td { (link(path, path)) }
                    }
                }
            }
        }
    };
    Ok(layout::page("Layers", "Layers", content))
}

pub(super) fn file(home: &Home, Request { path, .. }: &Request) -> Result<Markup> {
    let (store, shelf) = (&home.store, home.store.slot::<Shelf>()?);
    let versions = shelf.paths.get(path).filter(|_| Layer::of(path).is_some());
    let versions = versions.ok_or_else(|| {
        Error::not_found(format!("{path} is no layer file")).with_hint("the Layers view lists them")
    })?;
    let documents: Vec<_> =
        versions.iter().map(|version| store.get(version.document)).collect::<Result<_>>()?;
    let lines = if shelf.read(store, path)?.is_some() { blame::blame(home, path)?.lines } else { Vec::new() };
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
                                @if line.support > 0 { "×" (line.support) }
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
        @for (at, document) in documents.iter().enumerate().rev() {
            @let decision = document
                .decision
                .map(|id| store.get_intact(Ref::assume(id)))
                .transpose()?
                .flatten();
            details.file open[at > 0 && at + 1 == documents.len()] {
                summary {
                    "Version "
                    (at + 1)
                    ": "
                    @match decision {
                        Some(decision) => (layout::decision(&Decided::of(&decision))),
                        None if document.imported => "There when the store was created",
                        None => "Edited by hand",
                    }
                }
                (diff::between(
                    at.checked_sub(1).map_or("", |before| documents[before].text()),
                    document.text(),
                ))
            }
        }
    };
    Ok(layout::page("Layers", path, content))
}
