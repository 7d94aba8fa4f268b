//! The quotations behind the selected line of a proposal.

use std::collections::HashSet;

use maud::{Markup, html};

use super::layout::{self, encoded, lineage_of};
use super::{Request, episode};
use crate::error::Result;
use crate::handle::Visit;
use crate::text::phrasing::{capitalized, counted};
use crate::{Origin, Source};

const PAGE: usize = 12;

/// The operator's words count by conversation, as they do for a rule. Other quotations count by day.
fn heading(home: &Visit, sources: &[Source]) -> Result<String> {
    if sources.iter().any(|source| source.origin != Origin::Operator) {
        let days: HashSet<String> =
            sources.iter().map(|source| layout::minute(&source.ts).chars().take(10).collect()).collect();
        return Ok(format!("{} from {}", counted(sources.len(), "quotation"), counted(days.len(), "day")));
    }
    let mut conversations = HashSet::new();
    for source in sources {
        let episode = home.unpurged_episode(source.id)?;
        conversations.insert(episode.map_or_else(|| source.id.to_string(), |it| it.conversation_or_id()));
    }
    Ok(format!("Your words in {}", counted(conversations.len(), "conversation")))
}

/// `line` is `FILE:LINE` or a pattern's key. The quotations are shown from the one at `start` on.
pub(super) fn quotations(home: &Visit, id: &str, line: &str, start: usize) -> Result<Markup> {
    let trace = home.evidence(id, line)?;
    let pattern = trace.steps.iter().find(|step| step.kind == "pattern");
    let all = trace.episodes.len();
    let end = all.min(start + PAGE);
    let address = format!("/review/{}?line={}", encoded(id), encoded(line));
    Ok(html! {
        @if all == 0 {
            (layout::empty("No quotation", "No episode is linked to this line."))
        } @else {
            h2 { (heading(home, &trace.episodes)?) }
            p.facts {
                (capitalized(&layout::count(&trace.episodes))) "."
                @if all > PAGE { " These are quotations " (end.min(start + 1)) " to " (end) " of " (all) ", best first." }
            }
        }
        @for source in trace.episodes.iter().take(end).skip(start) { (episode::quotation(home, source)?) }
        p.pages {
            @if start > 0 {
                a.turn href={ (address) "&from=" (start.saturating_sub(PAGE)) "#evidence" } { "← Previous" }
            }
            @if end < all {
                a.turn href={ (address) "&from=" (end) "#evidence" } { "Next, of " (all - end) " more →" }
            }
            @if let Some(pattern) = pattern {
                a href=(lineage_of(&pattern.name)) { "The lineage of its pattern" }
            }
        }
    })
}

pub(super) fn page(home: &Visit, request: &Request) -> Result<Markup> {
    quotations(home, &request.path, request.get("line").unwrap_or_default(), request.start())
}
