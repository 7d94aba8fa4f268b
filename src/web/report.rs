//! The overview, the traces of the layers and the decisions as one file, which has no script and asks for nothing.

use maud::{DOCTYPE, Markup, PreEscaped, html};

use super::layout::{self, minute, tag};
use super::{STYLE, overview};
use crate::error::Result;
use crate::handle::{LayerFile, Visit};
use crate::text::markdown;
use crate::text::phrasing::{counted, variant_name};
use crate::text::words::words;
use crate::{Decided, Link, Trace};

const QUOTES_PER_LINE: usize = 8;

/// Whether the words of a step are still anyone's, once the forgotten episodes are taken away.
fn stands(trace: &Trace, step: usize) -> bool {
    let (forgotten, others): (Vec<_>, Vec<_>) =
        trace.episodes.iter().filter(|source| source.step == step).partition(|source| source.forgotten);
    let wording = words(&trace.steps[step].text).join(" ");
    forgotten.is_empty() || others.iter().any(|source| words(&source.quote).join(" ").contains(&wording))
}

/// A file is for sharing, so it has the quoted spans alone: no text around them, and nothing forgotten.
fn trace(trace: &Trace) -> Markup {
    let sources: Vec<_> = trace.episodes.iter().filter(|source| !source.forgotten).collect();
    let name = |path: &str| crate::disk::file_name(std::path::Path::new(path));
    html! {
        @for decided in &trace.decisions {
            p.facts {
                // A title may quote an episode.
                @if sources.len() == trace.episodes.len() { (decided.title) ". " }
                (layout::decision(decided))
            }
        }
        @for (_, step) in trace.steps.iter().enumerate().skip(1).filter(|(at, _)| stands(trace, *at)) {
            p.facts { "From the " (step.kind) ": " (markdown::unlabelled(&step.text)) }
        }
        @for source in sources.iter().take(QUOTES_PER_LINE) {
            article.quotation {
                header {
                    (minute(&source.ts))
                    (tag(&variant_name(&source.origin)))
                    (layout::saying(source))
                    @if source.link == Link::Inferred { (tag("inferred")) }
                    span.place { (name(&source.path)) ":" (source.line) }
                }
                p.said { (source.quote) }
            }
        }
        @if sources.len() > QUOTES_PER_LINE {
            p.facts { "And " (counted(sources.len() - QUOTES_PER_LINE, "more quotation")) "." }
        }
    }
}

fn file(file: &LayerFile, traces: &[Trace]) -> Markup {
    let lines = file.text.lines().zip(traces).zip(1..).skip(markdown::front_matter_lines(&file.text));
    html! {
        section.file {
            header {
                h2 { (file.shown_name) }
            }
            div.diff {
                @for ((text, traced), number) in lines {
                    @if traced.steps.is_empty() {
                        div.row.frame {
                            span.number { (number) }
                            span.text { (text) }
                        }
                    } @else {
                        details.traced {
                            summary.row {
                                span.number { (number) }
                                span.text { (text) }
                                span.support { (layout::count(&traced.episodes)) }
                            }
                            (trace(traced))
                        }
                    }
                }
            }
        }
    }
}

/// The title of a decision quotes what it was about, so only that of a shared one, or one behind today's layers, is given.
fn decisions(home: &Visit, files: &[(LayerFile, Vec<Trace>)]) -> Result<Markup> {
    let decisions = home.decisions()?;
    let (store, folder) = home.heads()?;
    let traces = || files.iter().flat_map(|(_, traces)| traces);
    let is_whole = |trace: &Trace| trace.episodes.iter().all(|source| !source.forgotten);
    let may_quote = |decided: &Decided| {
        let mut behind =
            traces().filter(|trace| trace.decisions.iter().any(|it| it.id == decided.id)).peekable();
        decided.is_shared || behind.peek().is_some() && behind.all(is_whole)
    };
    Ok(html! {
        h1 #decisions { "Decisions" }
        p.facts {
            "Head of the store, for " code { "stillhouse verify --head" } ": " code.hash { (store) }
            @if let Some(head) = folder {
                br;
                "Head of the provenance folder, as " code { "stillhouse check" } " prints it: " code.hash { (head) }
            }
        }
        @if decisions.is_empty() {
            p.facts { "No decision yet." }
        } @else {
            table.decisions {
                tr { th { "UTC" } th { "Outcome" } th { "About" } th { "By" } th { "Reason" } th { "Decision" } }
                @for decided in decisions.iter().rev() {
                    tr {
                        td { (minute(&decided.time)) }
                        td {
                            (if decided.approved { "Approved" } else { "Rejected" })
                            @if decided.amended { " with changes" }
                        }
                        td { @if may_quote(decided) { (decided.title) } @else { "A proposal of " code { (decided.command) } } }
                        td {
                            (decided.by())
                            @if decided.needed > 0 { "; " (decided.signatures) " of " (decided.needed) " needed" }
                        }
                        td { (decided.reason.as_deref().unwrap_or_default()) }
                        td { code { (decided.id.short()) } }
                    }
                }
            }
        }
    })
}

pub(crate) fn render(home: &Visit) -> Result<String> {
    let name = crate::disk::file_name(home.path());
    let files = home.traced_layers()?;
    let page = html! {
        (DOCTYPE)
        html lang="en" {
            head {
                (layout::head(&name))
                meta
                    http-equiv="Content-Security-Policy"
                    content="default-src 'none'; style-src 'unsafe-inline'; img-src data:";
                style { (PreEscaped(STYLE)) }
            }
            body {
                main {
                    h1 { "What " (name) " has learned" }
                    (overview::body(home, false)?)
                    @if !files.is_empty() {
                        h1 { "The approved layers" }
                        p.facts { "Open a line that has a count to see the episodes behind it." }
                    }
                    @for (layer_file, traces) in &files { (file(layer_file, traces)) }
                    (decisions(home, &files)?)
                }
            }
        }
    };
    Ok(layout::html(page).0)
}
