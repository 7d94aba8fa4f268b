//! `learn`: at a terminal it goes through the queue and offers to export, and for a hook it says one line at most.

use serde_json::json;

use super::page::{bold, say};
use super::trouble::{report_failures, report_skips};
use super::{Exit, Front, ask, show};
use crate::error::{ErrorKind, Result};
use crate::text::phrasing::counted;
use crate::{Id, LearnOptions, Learned, ProposalState, Stillhouse};

fn decidable(learned: &Learned) -> Vec<Id> {
    learned.pending.iter().filter(|pending| pending.stale.is_none()).map(|pending| pending.id).collect()
}

pub(super) fn quietly(front: &Front, house: &Stillhouse) -> Result<Exit> {
    let learned = match house.clone().with_listener(drop).learn(&LearnOptions { unless_running: true }) {
        // The next call reads whatever this one would have.
        Err(error) if error.kind() == ErrorKind::Busy => {
            front.print(&json!({"proposals": [], "busy": true}), |_, _| {});
            return Ok(Exit::Success);
        }
        other => other?,
    };
    front.print(&learned, |page, learned| {
        let waiting = match (decidable(learned).len(), learned.distilled.requests.len()) {
            (0, 0) => return,
            (0, requests) => format!("{} for a model to answer", counted(requests, "request")),
            (proposals, _) => format!("{} to decide", counted(proposals, "proposal")),
        };
        say!(page, "Stillhouse has ", waiting, ": run `stillhouse learn` in ", house.path().display());
    });
    Ok(report_failures(front, &learned.distilled.failures))
}

pub(super) fn learn(front: &Front, house: &Stillhouse) -> Result<Exit> {
    let mut shown = Vec::new();
    loop {
        let learned = house.learn(&LearnOptions::default())?;
        front.print(&learned, |page, learned| show::routine::learned(page, learned, !front.may_ask()));
        report_skips(front, &learned.distilled.ingested, false);
        let exit = report_failures(front, &learned.distilled.failures);
        if !front.may_ask() {
            return Ok(exit);
        }
        let unseen = Vec::from_iter(decidable(&learned).into_iter().filter(|id| !shown.contains(id)));
        let has_quit = !ask::go_through(front, house, &unseen)?;
        let knowledge = learned
            .pending
            .iter()
            .find(|pending| pending.command == "distill" && unseen.contains(&pending.id));
        let state = knowledge
            .map(|pending| house.review(&pending.id.to_string()))
            .transpose()?
            .map(|review| review.state);
        shown.extend(unseen);
        // Skills and the like are drafted from approved knowledge, so they may have become due just now.
        if has_quit || state != Some(ProposalState::Approved) {
            return offer_export(front, house).map(|()| exit);
        }
    }
}

fn offer_export(front: &Front, house: &Stillhouse) -> Result<()> {
    let outdated = house.visit(|home| home.outdated_exports())?;
    if outdated.is_empty() {
        return Ok(());
    }
    front.print(&(), |page, ()| {
        say!(
            page,
            "Write what is approved into ",
            bold(outdated.join(", ")),
            "?  ",
            bold("[y]"),
            "es  ",
            bold("[n]"),
            "o"
        )
    });
    if ask::is_yes() {
        let exported = house.refresh_exports()?;
        front.print(&exported, show::home::exported);
        exported.warnings.iter().for_each(|warning| front.warn(warning));
    }
    Ok(())
}
