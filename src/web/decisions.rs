//! What has been decided and left out, and the ways back. Each of those only makes a proposal.

use axum::response::{IntoResponse, Redirect, Response};
use maud::{Markup, html};

use super::Request;
use super::form::{Form, field};
use super::layout::{self, minute, sentence, tag};
use crate::error::{Error, ErrorKind, Result};
use crate::handle::Visit;
use crate::{Decided, Stillhouse};

const PAGE: usize = 50;

/// A button, or the reason why there is none.
pub(super) fn take_back(home: &Visit, decided: &Decided) -> Result<Markup> {
    match home.check_reversible(decided.id) {
        Ok(()) => Ok(html! {
            form.inline method="post" action={ "/decisions/" (decided.id) "/revert" } { button { "Take back" } }
        }),
        Err(error) if error.kind() == ErrorKind::Stale => {
            Ok(html! { small { (sentence(&error.to_string())) } })
        }
        Err(error) => Err(error),
    }
}

pub(super) fn act(house: &Stillhouse, id: &str, verb: &str, form: &Form) -> Result<Response> {
    let proposals = match (verb, id.parse()) {
        ("revert", _) => house.revert(id)?,
        ("readmit", Ok(id)) => house.readmit(id, field(form, "name").unwrap_or_default())?,
        _ => {
            return Err(
                Error::not_found("there is no such action").with_hint("use the buttons under Decisions")
            );
        }
    };
    let address = proposals.first().map_or("/".to_owned(), |proposal| format!("/review/{proposal}?asked"));
    Ok(Redirect::to(&address).into_response())
}

fn left_out(home: &Visit) -> Result<Markup> {
    let all = home.left_out()?;
    Ok(html! {
        @if !all.is_empty() {
            h2 #left-out { "Left out" }
            p.facts { "None of these is proposed again, unless you take it in." }
        }
        @for (decided, items) in &all {
            details.file open[items.len() <= 12] {
                summary { (items.len()) " of “" (decided.title) "”, " (minute(&decided.time)) }
                table {
                    @for item in items {
                        tr {
                            td { (item.text) " " span.place { (item.path) } }
                            td.count {
                                form method="post" action={ "/decisions/" (decided.id) "/readmit" } {
                                    button name="name" value=(item.name) { "Take in" }
                                }
                            }
                        }
                    }
                }
            }
        }
    })
}

pub(super) fn page(home: &Visit, request: &Request) -> Result<Markup> {
    let decisions = home.decisions()?;
    let start = request.start();
    let content = html! {
        h1 { "Decisions" }
        @if decisions.is_empty() {
            (layout::empty("No decision yet", "What waits for one is under Review."))
        } @else {
            p.facts { "Open one to see what was written, or to take it back." }
        }
        table {
            @for decided in decisions.iter().rev().skip(start).take(PAGE) {
                tr {
                    td.count { (tag(if decided.approved { "approved" } else { "rejected" })) }
                    td {
                        a href={ "/review/" (decided.proposal) } { (decided.title) }
                        br;
                        small { (layout::decision(decided)) }
                    }
                }
            }
        }
        (layout::pages("/decisions?", start, PAGE, start + PAGE < decisions.len()))
        (left_out(home)?)
    };
    Ok(layout::page("Decisions", "Decisions", content))
}
