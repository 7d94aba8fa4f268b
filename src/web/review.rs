//! The queue, one proposal with its evidence, and the decision on it.

use maud::{Markup, html};

use super::layout::{self, lineage_of, tag};
use super::sheet::{EDIT_FIELD, Form, Sheet, WARNED_FIELD, field};
use super::{Request, episode};
use crate::error::{Error, Result};
use crate::handle::Visit;
use crate::text::phrasing::{self, capitalized, counted, duration};
use crate::{Approval, Decided, Pending, Review, Stillhouse};

const SHOWN_QUOTATIONS: usize = 12;

pub(super) fn decide(house: &Stillhouse, id: &str, verdict: &str, form: &Form) -> Result<Decided> {
    let reason = field(form, "reason").map(str::trim).filter(|reason| !reason.is_empty());
    match verdict {
        "approve" => {}
        "reject" => return house.reject(id, reason),
        _ => return Err(Error::not_found("a decision is `approve` or `reject`")),
    }
    let except = form.iter().filter(|(name, _)| name == "except").map(|(_, value)| value.clone()).collect();
    let rule = field(form, "rule").filter(|rule| !rule.trim().is_empty()).map(str::to_owned);
    let mut terms = Approval { reason: reason.map(str::to_owned), except, rule, ..Approval::default() };
    for file in house.review(id)?.files {
        let (Some(proposed), Some(typed)) = (file.text, field(form, &format!("{EDIT_FIELD}{}", file.path)))
        else {
            continue;
        };
        let typed = phrasing::normalize(typed);
        if !typed.lines().eq(layout::html(maud::PreEscaped(proposed.clone())).0.lines()) {
            // The editor shows every proposed line, those that are ticked to be left out too.
            let is_left_out = |line: &&str| {
                proposed
                    .lines()
                    .zip(1..)
                    .any(|(own, at)| own == *line && terms.except.contains(&format!("{}:{at}", file.path)))
            };
            let kept = phrasing::ended(typed.lines().filter(|line| !is_left_out(line)));
            terms.edits.insert(file.path, kept);
        }
    }
    let warnings = house.warnings_of_edits(id, &terms)?;
    let warning = Error::invalid(warnings.join("; ")).with_hint("approve again if that is what you mean");
    if !warnings.is_empty() && field(form, WARNED_FIELD) != Some(&warning.to_string()) {
        return Err(warning);
    }
    house.approve(id, &terms)
}

/// The quotations behind `line` of a proposal, which is `FILE:LINE` or a pattern's key.
fn quotations(home: &Visit, id: &str, line: &str) -> Result<Markup> {
    let trace = home.evidence(id, line)?;
    let pattern = trace.steps.iter().find(|step| step.kind == "pattern");
    let mut days: Vec<_> = trace
        .episodes
        .iter()
        .map(|source| layout::minute(&source.ts).chars().take(10).collect::<String>())
        .collect();
    days.sort();
    days.dedup();
    Ok(html! {
        @if trace.episodes.is_empty() {
            (layout::empty("No quotation", "No episode is linked to this line."))
        } @else {
            h2 { (counted(trace.episodes.len(), "quotation")) " from " (counted(days.len(), "day")) }
            p.facts { (capitalized(&layout::count(&trace))) "." }
        }
        @for source in trace.episodes.iter().take(SHOWN_QUOTATIONS) { (episode::quotation(home, source)?) }
        @if let Some(pattern) = pattern {
            p {
                a href=(lineage_of(&pattern.name)) { "The whole lineage of its pattern" }
            }
        }
    })
}

pub(super) fn evidence(home: &Visit, request: &Request) -> Result<Markup> {
    quotations(home, &request.path, request.get("line").unwrap_or_default())
}

fn queue(pending: &[Pending], current: &Review) -> Markup {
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
                                @if waiting.stale.is_some() { " " (tag("stale")) }
                            }
                        }
                    }
                }
            }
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

/// The proposal `id`, or with none the best that waits.
fn desk(home: &Visit, id: &str, line: Option<&str>, form: &Form, notice: Markup) -> Result<Markup> {
    let mut pending = home.pending()?;
    pending.sort_by_key(|waiting| waiting.stale.is_some());
    let Some(id) = Some(id.to_owned())
        .filter(|id| !id.is_empty())
        .or(pending.first().map(|waiting| waiting.id.to_string()))
    else {
        let next_step = "`stillhouse distill` proposes knowledge from new episodes. \
                         Once that is approved, `stillhouse insight` and `stillhouse rules-distill` \
                         propose skills and rules.";
        return Ok(layout::page(
            "Review",
            "Review",
            html! {
                div.alone { (notice) (layout::empty("Nothing waits for a decision", next_step)) }
            },
        ));
    };
    let review = home.review(&id)?;
    let cited = review.files.iter().find_map(|file| {
        Some(format!("{}:{}", file.path, file.lines.iter().find(|line| line.support > 0)?.line?))
    });
    let selected =
        line.map(str::to_owned).or(cited).or(review.patterns.first().map(|pattern| pattern.id.to_string()));
    let content = html! {
        (queue(&pending, &review))
        div.proposal { (notice) (Sheet { review: &review, selected: selected.as_deref(), form }.proposal()) }
        aside #evidence aria-label="Evidence" aria-live="polite" data-source={ "/evidence/" (review.id) } {
            @if let Some(line) = &selected { (quotations(home, &id, line)?) }
        }
    };
    Ok(layout::page("Review", &review.title, content))
}

pub(super) fn page(home: &Visit, request: &Request) -> Result<Markup> {
    let last = request
        .get("decided")
        .and_then(|id| id.parse().ok())
        .map(|id| home.decision(id))
        .transpose()?
        .flatten();
    let notice = html! {
        @if let Some(decided) = last {
            p.notice.good role="status" {
                strong { (if decided.approved { "Approved: " } else { "Rejected: " }) }
                (decided.title)
                ". To take it back: "
                code { "stillhouse revert " (decided.id.short()) }
            }
        }
    };
    desk(home, &request.path, request.get("line"), &[], notice)
}

pub(super) fn refused(home: &Visit, id: &str, form: &Form, error: &Error) -> Result<Markup> {
    let form = [&[(WARNED_FIELD.to_owned(), error.to_string())], form].concat();
    desk(home, id, None, &form, layout::problem(error))
}
