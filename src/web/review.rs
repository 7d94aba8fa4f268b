//! The queue, and one proposal with its evidence.

use maud::{Markup, html};

use super::layout::{self, tag};
use super::sheet::Sheet;
use super::{Request, decisions, evidence, notices};
use crate::error::Result;
use crate::handle::{Unsent, Visit};
use crate::text::phrasing::{counted, duration, variant_name};
use crate::{Pending, ProposalState, Review};

fn queue(pending: &[Pending], current: &Review, reminders: Markup) -> Markup {
    html! {
        aside.queue aria-label="Queue" {
            h2 { (counted(pending.len(), "proposal")) " waiting" }
            ol {
                @for waiting in pending {
                    li {
                        a href={ "/review/" (waiting.id) }
                            aria-current=[(waiting.id == current.id).then_some("true")]
                        {
                            (waiting.title)
                            small {
                                (waiting.command)
                                " · "
                                (duration(waiting.waiting_seconds))
                                @if waiting.needed > 0 { " · " (waiting.signatures) " of " (waiting.needed) " signed" }
                                @if waiting.stale.is_some() { " " (tag("stale")) }
                            }
                        }
                    }
                }
            }
            (reminders)
            p.keys {
                kbd { "j" }
                kbd { "k" }
                " lines"
                br;
                kbd { "x" }
                " leave out"
                br;
                kbd { "n" }
                kbd { "p" }
                " proposals"
            }
        }
    }
}

fn heading(home: &Visit, review: &Review) -> Result<Markup> {
    let is_decided = matches!(review.state, ProposalState::Approved | ProposalState::Rejected);
    let decisions = if is_decided { home.decisions()? } else { Vec::new() };
    Ok(html! {
        h1 {
            @if review.title.is_empty() { "A proposal" } @else { (review.title) }
            @if review.state != ProposalState::Pending { " " (tag(&variant_name(&review.state))) }
        }
        @if let Some(decided) = decisions.iter().rfind(|decided| decided.proposal == review.id) {
            div.facts { (layout::decision(decided)) ". " (decisions::take_back(home, decided)?) }
        }
    })
}

/// The line whose evidence is shown at first: what a rule says to do, or else the first that has any.
fn first_line(review: &Review) -> Option<String> {
    let cited = review.files.iter().find_map(|file| {
        let lines = file.lines.iter().filter(|line| line.support > 0);
        Some(format!("{}:{}", file.path, lines.min_by_key(|line| !line.text.starts_with("**Do:**"))?.line?))
    });
    cited.or(review.patterns.first().map(|pattern| pattern.id.to_string()))
}

/// The proposal that `request` names, or with none the best that waits. `refused` stands in for its saved terms.
fn desk(home: &Visit, request: &Request, refused: Option<Unsent>) -> Result<Markup> {
    let mut pending = home.pending()?;
    pending.sort_by_key(|waiting| waiting.stale.is_some());
    let last = notices::last_decision(home, request)?;
    let reminders = notices::reminders(home)?;
    let named = Some(request.path.clone()).filter(|id| !id.is_empty());
    let Some(id) = named.or(pending.first().map(|waiting| waiting.id.to_string())) else {
        let next_step =
            "`stillhouse learn` reads what is new, and proposes rules, skills and knowledge from it.";
        let content = html! {
            div.alone { (last.unwrap_or_default()) (layout::empty("Nothing waits for a decision", next_step)) (reminders) }
        };
        return Ok(layout::page("Review", "Review", content));
    };
    home.carry_over_unsent()?;
    let review = home.review(&id)?;
    let terms = refused.map_or_else(|| Unsent::read(home.path(), review.id), Ok)?;
    let selected = request.get("line").map(str::to_owned).or_else(|| first_line(&review));
    let sheet = Sheet {
        review: &review,
        outcome: &home.outcome(&id, &terms.approval())?,
        terms: &terms,
        selected: selected.as_deref(),
        follows_a_press: last.is_some() || terms.refusal.is_some() || request.query.contains_key("asked"),
    };
    let content = html! {
        (queue(&pending, &review, reminders))
        div.proposal {
            (last.unwrap_or_default())
            (heading(home, &review)?)
            (sheet.facts())
            (notices::of_proposal(home, &sheet))
            (sheet.form())
        }
        aside #evidence aria-label="Evidence" data-source={ "/evidence/" (review.id) } {
            a.close href="#_" { "Close" }
            div aria-live="polite" {
                @if let Some(line) = &selected { (evidence::quotations(home, &id, line, request.start())?) }
            }
        }
    };
    Ok(layout::page("Review", &review.title, content))
}

pub(super) fn page(home: &Visit, request: &Request) -> Result<Markup> {
    desk(home, request, None)
}

pub(super) fn refused(home: &Visit, id: &str, terms: Unsent) -> Result<Markup> {
    desk(home, &Request { path: id.to_owned(), query: Default::default() }, Some(terms))
}
