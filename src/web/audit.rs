//! For each rule, when the operator had to ask for it: before its adoption, and since.

use maud::{Markup, html};

use super::layout::{self, lineage_of, tag};
use super::{Request, charts, episode};
use crate::error::Result;
use crate::handle::Visit;
use crate::text::phrasing::{abridge, counted, variant_name};
use crate::time::Day;
use crate::{AuditedRule, RuleVerdict};

fn meaning(verdict: RuleVerdict) -> (&'static str, &'static str) {
    match verdict {
        RuleVerdict::StillCorrected => {
            ("Still corrected", "You have had to ask for these although they are in force.")
        }
        RuleVerdict::Holds => {
            ("Holding", "You ask for these less. That is no proof: your work may have changed.")
        }
        RuleVerdict::TooEarly => ("Too early", "The counts cannot tell yet."),
        RuleVerdict::NoEvidence => ("No evidence", "No request for these was found."),
    }
}

fn place(rule: &AuditedRule) -> Markup {
    let name = format!("{}:{}", rule.path, rule.line);
    html! { a.place href=(lineage_of(&name)) { (name) } }
}

fn card(rule: &AuditedRule, span: (Day, Day), conversations: &[Day]) -> Markup {
    html! {
        section.card.audited {
            h3 { (abridge(&rule.text, 240)) }
            p.facts {
                (tag(&variant_name(&rule.verdict).replace('-', " "))) " " (place(rule))
                br;
                @if rule.since.is_some() {
                    "Asked for in " (rule.before) " of " (counted(rule.conversations_before, "conversation"))
                    " before, and " (rule.after) " of " (rule.conversations_after) " since."
                } @else {
                    "Asked for in " (rule.after) " of " (counted(rule.conversations_after, "conversation"))
                    ". It has no date, so it counts as always there; a commit dates it."
                }
            }
            (charts::corrections(span, conversations, &rule.asked_on, rule.since))
            @for said in &rule.quotations {
                p.said { a href=(episode::address(said.id, &said.quote)) { (said.date) } " “" (abridge(&said.quote, 200)) "”" }
            }
        }
    }
}

pub(super) fn page(home: &Visit, _: &Request) -> Result<Markup> {
    let audit = home.corrections()?;
    let (asked, unasked): (Vec<_>, Vec<_>) = audit.rules.iter().partition(|rule| !rule.asked_on.is_empty());
    let asked_on = asked.iter().flat_map(|rule| rule.asked_on.iter().map(|(day, _)| *day));
    let last = asked_on.chain(audit.conversations.last().copied()).max();
    let span = audit.conversations.first().copied().zip(last).filter(|_| !audit.rules.is_empty());
    let content = html! {
        h1 { "Audit" }
        @if let Some(span) = span {
            p.facts {
                "How often you asked for each rule, in " (counted(audit.conversations.len(), "conversation")) "."
                @if !asked.is_empty() { " Matches are by likeness, so read the quotations." }
            }
            @if !asked.is_empty() {
                p.legend {
                    span.before { "asked for before its adoption" }
                    span.after { "asked for since" }
                    span.noise { "a day with conversations" }
                }
            }
            @for group in asked.chunk_by(|a, b| a.verdict == b.verdict) {
                @let (heading, meaning) = meaning(group[0].verdict);
                h2 { (heading) }
                p.facts { (meaning) }
                div.cards { @for rule in group { (card(rule, span, &audit.conversations)) } }
            }
            @if !unasked.is_empty() {
                h2 { "Never asked for" }
                p.facts { "That is no reason to retire a line: it may be why you did not have to ask." }
                details.file open[unasked.len() <= 12] {
                    summary { (counted(unasked.len(), "line")) }
                    table { @for rule in &unasked { tr { td { (rule.text) } td.fate { (place(rule)) } } } }
                }
            }
        } @else if audit.rules.is_empty() {
            (layout::empty("There is no rule to audit", "`stillhouse learn` proposes some, and the lines of AGENTS.md count too."))
        } @else {
            (layout::empty(
                "The store has nothing that you typed",
                "So no line can be judged by your corrections. `stillhouse audit` shows how often the agent's own text has carried each.",
            ))
        }
    };
    Ok(layout::page("Audit", "Audit", content))
}
