//! Acts on the form of a proposal. Whatever is in it is saved first, so that no refusal or failure can lose it.

use axum::http::StatusCode;
use axum::response::{IntoResponse, Redirect, Response};

use super::form::{self, Form, SHOWN, STATEMENT, WARNED, field};
use super::{layout, review};
use crate::error::{Error, ErrorKind, Result};
use crate::handle::Unsent;
use crate::{Decided, Id, Stillhouse};

fn approve(house: &Stillhouse, name: &str, form: &Form, terms: &Unsent) -> Result<Decided> {
    let again = "approve again if that is what you mean";
    if field(form, SHOWN).is_some_and(|shown| shown != form::terms_mark(terms)) {
        return Err(Error::invalid("the page now shows what your changes would write").with_hint(again));
    }
    let approval = terms.approval();
    if approval.changes_the_proposal() {
        let warnings = house.warnings_of_edits(name, &approval)?;
        let warning = Error::invalid(warnings.join("; ")).with_hint(again);
        if !warnings.is_empty() && field(form, WARNED) != Some(&warning.with_next_step()) {
            return Err(warning);
        }
    }
    house.approve(name, &approval)
}

/// The decision, and what is still worth keeping of `terms`.
fn decide(
    house: &Stillhouse,
    id: &str,
    verb: &str,
    form: &Form,
    terms: &Unsent,
) -> Result<(Decided, Unsent)> {
    let name = field(form, STATEMENT).unwrap_or(id);
    if verb == "approve" {
        return Ok((approve(house, name, form, terms)?, Unsent::default()));
    }
    // A stale proposal is rejected to make way for a fresh one, which is to get the edits.
    let is_stale =
        house.visit(|home| home.pending())?.iter().any(|it| it.id.to_string() == id && it.stale.is_some());
    let kept = if is_stale { Unsent { reason: None, ..terms.clone() } } else { Unsent::default() };
    Ok((house.reject(name, terms.reason.as_deref())?, kept))
}

pub(super) fn act(house: &Stillhouse, id: &str, verb: &str, form: &Form) -> Result<Response> {
    let terms = form::terms(form);
    // A program that posts a decision gets its refusal in the response, and has nothing to lose.
    let own_page = id.parse::<Id>().ok().filter(|_| field(form, SHOWN).is_some());
    let save = |terms: &Unsent| own_page.map_or(Ok(()), |id| terms.write(house.path(), id));
    let back = || Redirect::to(&format!("/review/{}", layout::encoded(id))).into_response();
    match verb {
        "keep" => return save(&terms).map(|()| StatusCode::NO_CONTENT.into_response()),
        "preview" => return save(&terms).map(|()| back()),
        "discard" => return save(&Unsent::default()).map(|()| back()),
        "approve" | "reject" => save(&terms)?,
        _ => return Err(Error::not_found("a decision is `approve` or `reject`")),
    }
    let error = match decide(house, id, verb, form, &terms) {
        Ok((decided, kept)) => {
            save(&kept)?;
            let (name, id) =
                if decided.pending { ("signed", decided.proposal) } else { ("decided", decided.id) };
            return Ok(Redirect::to(&format!("/?{name}={id}")).into_response());
        }
        Err(error) => error,
    };
    let refused = Unsent { refusal: Some(error.with_next_step()), ..terms };
    match error.kind() {
        _ if own_page.is_some() => save(&refused).map(|()| back()),
        ErrorKind::Invalid | ErrorKind::Stale => {
            let page = house.visit(|home| review::refused(home, id, refused))?;
            Ok((layout::status_of(&error), layout::html(page)).into_response())
        }
        _ => Err(error),
    }
}
