//! What the review page says beside the diff: of the last decision, of the proposal, and of the home.

use maud::{Markup, html};

use super::layout::prose;
use super::sheet::Sheet;
use super::{Request, decisions};
use crate::error::Result;
use crate::handle::Visit;
use crate::text::phrasing::counted;
use crate::{ProposalState, Review};

/// What became of the form that led to this page, if one did.
pub(super) fn last_decision(home: &Visit, request: &Request) -> Result<Option<Markup>> {
    let id = |name| request.get(name).and_then(|id| id.parse().ok());
    if let Some(decided) = id("decided").map_or(Ok(None), |id| home.decision(id))? {
        return Ok(Some(html! {
            div.notice.good role="status" {
                strong {
                    (if decided.approved { "Approved" } else { "Rejected" })
                    @if decided.amended { " with your changes" }
                    ": "
                }
                a.plain href={ "/review/" (decided.proposal) } { (decided.title) } ". "
                (decisions::take_back(home, &decided)?)
            }
        }));
    }
    let Some(signed) = id("signed") else { return Ok(None) };
    Ok(home.pending()?.into_iter().find(|waiting| waiting.id == signed).map(|waiting| {
        html! {
            p.notice.good role="status" {
                strong { "Signed: " } (waiting.title) ". It has " (waiting.signatures) " of " (waiting.needed)
                (prose(" signatures, so nothing is written yet. Commit `provenance/`, and have another approver review it."))
            }
        }
    }))
}

pub(super) fn reminders(home: &Visit) -> Result<Markup> {
    let reminders = home.reminders()?;
    Ok(html! {
        ul.reminders {
            @if reminders.held_drafts > 0 {
                li {
                    strong { (counted(reminders.held_drafts, "more draft")) " held back. " }
                    (prose("Once these are decided, `stillhouse learn` proposes the next."))
                }
            }
            @if let Some(first) = reminders.requests.first() {
                li {
                    strong { (counted(reminders.requests.len(), "request")) " waiting for a chat model. " }
                    "Have it answer each " code { "NAME.md" } " into " code { "NAME.json" }
                    ", and run the command again. The first is " code { (first) } "."
                }
            }
            @if !reminders.outdated_exports.is_empty() {
                li {
                    strong { "An export is out of date: " } (reminders.outdated_exports.join(", "))
                    (prose(". `stillhouse export` writes it."))
                }
            }
        }
    })
}

fn signatures(home: &Visit, review: &Review) -> Markup {
    html! {
        p.notice.signatures {
            @if review.purge {
                "It takes effect at once. What it changes in the layers then needs "
                (counted(review.needed, "signature")) "."
            } @else {
                strong { (review.signatures) " of " (counted(review.needed, "signature")) }
                @if !review.signers.is_empty() { ": " (review.signers.join(", ")) }
                "."
                @if review.signatures > 0 { " If you change it, they no longer count." }
                @if !home.has_signing_key() {
                    (prose(" To sign here, name your key as `share.key` in `.stillhouse/local.toml`. Or run "))
                    code { "stillhouse approve " (review.name()) " --key FILE" }
                }
            }
        }
    }
}

/// The script draws these again after each change to the form.
pub(super) fn of_proposal(home: &Visit, Sheet { review, terms, outcome, .. }: &Sheet) -> Markup {
    let is_pending = review.state == ProposalState::Pending;
    let is_told = |text: &str| terms.refusal.as_ref().is_some_and(|refusal| refusal.contains(text));
    html! {
        div #notices data-live {
            @if let Some(refusal) = &terms.refusal {
                p.notice.bad role="alert" { strong { "Nothing was decided: " } (prose(refusal)) "." }
            }
            @if let Some(reason) = &review.stale {
                p.notice.bad {
                    strong { "Stale: " } (reason)
                    ". Run its command again for a fresh one, which gets what you have typed and ticked here."
                }
            }
            @if review.state == ProposalState::Superseded {
                p.notice.bad { "A later run has withdrawn this proposal." }
            }
            @if let Some(heir) = terms.carried_to {
                p.notice {
                    "Your changes were carried to " a href={ "/review/" (heir) } { "the fresh proposal" } "."
                }
            }
            @if let Some(earlier) = terms.carried_from {
                p.notice {
                    "It has the changes that you made to " a href={ "/review/" (earlier) } { "an earlier proposal" }
                    ", whose place it took. Check that they still fit."
                }
            }
            @if review.purge && is_pending {
                p.notice.bad {
                    strong { "A purge cannot be undone. " }
                    "It leaves the logs alone: the lines named below are yours to clean. "
                    "It also withdraws every other proposal that waits, and deletes what you have typed for those."
                }
            }
            @if review.needed > 0 && is_pending { (signatures(home, review)) }
            @if let Some(obstacle) = outcome.obstacle.as_ref().filter(|it| !is_told(&it.to_string())) {
                p.notice.bad { strong { "This cannot be approved: " } (prose(&obstacle.with_next_step())) "." }
            }
            @for warning in review.warnings.iter().chain(&outcome.warnings).filter(|it| !is_told(it)) {
                p.notice.warn { (prose(warning)) }
            }
        }
    }
}
