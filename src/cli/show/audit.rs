//! An audit, with what needs the operator first.

use super::uptake;
use crate::cli::page::{Page, bold, cyan, dim, green, red, say, yellow};
use crate::text::phrasing::{abridge, counted, grouped, variant_name};
use crate::{Audit, AuditedRule, RuleLine, RulePair, RuleVerdict};

const TEXT_CHARS: usize = 160;
/// Of the rules that need nothing done, this many of each verdict are shown unless all are asked for.
const SHOWN_RULES: usize = 5;

fn share(asking: u64, all: u64, per_hundred: Option<f64>) -> String {
    let rate = per_hundred.map_or(String::new(), |rate| format!(" ({rate} per 100)"));
    format!("{asking} of {}{rate}", grouped(all))
}

fn counts(rule: &AuditedRule) -> String {
    let after = share(rule.after, rule.conversations_after, rule.after_per_100);
    let tokens = counted(rule.tokens, "token");
    let (Some(since), Some(by)) = (rule.since, rule.dated_by) else {
        return format!("undated; asked for in {after}; {tokens}");
    };
    let before = share(rule.before, rule.conversations_before, rule.before_per_100);
    format!("since {since} ({}); asked for in {before} before, {after} since; {tokens}", variant_name(&by))
}

fn rule(page: &mut Page, rule: &AuditedRule, quotations: usize) {
    say!(page, "  ", cyan(format!("{}:{}", rule.path, rule.line)), "  ", abridge(&rule.text, TEXT_CHARS));
    say!(page, "    ", counts(rule));
    for said in rule.quotations.iter().take(quotations) {
        let when = if said.in_force { "" } else { " (before)" };
        say!(
            page,
            dim(format!(
                "    {}{when} “{}”  episode {}",
                said.date,
                abridge(&said.quote, TEXT_CHARS),
                said.id.short()
            ))
        );
    }
}

fn verdicts(page: &mut Page, audit: &Audit, full: bool) {
    for group in audit.rules.chunk_by(|a, b| a.verdict == b.verdict) {
        let (heading, meaning) = match group[0].verdict {
            RuleVerdict::StillCorrected => {
                (red("Still corrected"), "you have had to ask for these although they are in force")
            }
            RuleVerdict::Holds => {
                (green("Holding"), "you ask for these less. That is no proof: your work may have changed")
            }
            RuleVerdict::TooEarly => (yellow("Too early"), "the counts cannot tell yet"),
            RuleVerdict::NoEvidence => {
                (bold("No evidence"), "no request for these was found. That is no reason to retire them")
            }
        };
        let is_urgent = group[0].verdict == RuleVerdict::StillCorrected;
        let tokens = counted(group.iter().map(|rule| rule.tokens).sum::<u64>(), "token");
        say!(
            page,
            heading,
            format!(": {}, {tokens}", counted(group.len(), "line")),
            dim(format!("; {meaning}"))
        );
        let is_telling = |rule: &&AuditedRule| {
            full || rule.before + rule.after > 0 || audit.rules.len() <= 2 * SHOWN_RULES
        };
        let most = if full || is_urgent { usize::MAX } else { SHOWN_RULES };
        let shown: Vec<_> = group.iter().filter(is_telling).take(most).collect();
        shown.iter().for_each(|one| rule(page, one, if full || is_urgent { usize::MAX } else { 1 }));
        if shown.len() < group.len() {
            say!(
                page,
                dim(format!("  --full lists {}", if shown.is_empty() { "them" } else { "the others" }))
            );
        }
        if is_urgent {
            let place = format!("{}:{}", group[0].path, group[0].line);
            say!(page, "  To say one more plainly: ", bold(format!("stillhouse reword {place} \"…\"")));
        }
        say!(page);
    }
}

fn pairs(page: &mut Page, heading: &str, pairs: &[RulePair], remedy: impl Fn(&str, &str) -> String) {
    let Some(example) = pairs.first() else { return };
    let place = |line: &RuleLine| format!("{}:{}", line.path, line.line);
    say!(page, bold(format!("{heading}: {}", counted(pairs.len(), "pair"))));
    for RulePair { first, second } in pairs {
        say!(page, "  ", cyan(place(first)), "  ", abridge(&first.text, TEXT_CHARS));
        say!(page, "    and ", cyan(place(second)), "  ", abridge(&second.text, TEXT_CHARS));
    }
    say!(
        page,
        "  To keep the first of a pair: ",
        bold(remedy(&place(&example.first), &place(&example.second)))
    );
    say!(page);
}

/// Where the operator corrects the agent, that says more than its own wording does.
fn lines_carried(page: &mut Page, audit: &Audit, full: bool) {
    let is_shown = |rule: &&AuditedRule| {
        full || audit.conversations == 0
            && (rule.layer.as_deref() != Some("skills") || audit.skills.len() == 1)
    };
    let mut lines: Vec<_> =
        audit.rules.iter().filter(is_shown).filter_map(|rule| Some((rule, rule.uptake.as_ref()?))).collect();
    lines.sort_by_key(|(rule, _)| (&rule.path, rule.line));
    if !lines.is_empty() {
        say!(
            page,
            bold("In the agent's own text"),
            dim("; episodes that have two of a line's phrases. Repeating is not following")
        );
        lines
            .iter()
            .for_each(|(rule, carried)| uptake::line(page, (&rule.path, rule.line, &rule.text), carried));
        say!(page);
    }
}

pub(in crate::cli) fn audit(page: &mut Page, audit: &Audit, full: bool) {
    if audit.rules.is_empty() {
        return say!(
            page,
            "There is no rule to audit. ",
            bold("stillhouse learn"),
            " proposes some, and the lines of AGENTS.md count too."
        );
    }
    let against = match audit.conversations {
        0 => "The store has nothing that you typed, so no line can be judged by your corrections.".to_owned(),
        all => format!("The counts are of your {}.", counted(all, "conversation")),
    };
    say!(
        page,
        bold(counted(audit.rules.len(), "line")),
        ", in files of about ",
        counted(audit.tokens, "token"),
        ". ",
        against
    );
    if audit.rules.iter().any(|rule| rule.since.is_none() && rule.after > 0) {
        say!(
            page,
            yellow("A line without a date counts as always there, "),
            "so some of the requests may be older than it. A commit dates it."
        );
    }
    say!(page);
    if audit.conversations > 0 || full {
        verdicts(page, audit, full);
    }
    pairs(page, "Contradictions", &audit.contradictions, |_, second| format!("stillhouse retire {second}"));
    pairs(page, "Duplicates", &audit.duplicates, |first, second| {
        format!("stillhouse merge {first} {second}")
    });
    lines_carried(page, audit, full);
    if audit.conversations == 0 || full {
        uptake::skills(page, &audit.skills, full);
    }
    super::chat_usage(page, audit.chat, false);
    if audit.rules.iter().any(|rule| rule.before + rule.after > 0 && !rule.confirmed) {
        say!(
            page,
            dim(
                "Requests were matched by likeness alone, which misses many and mistakes some: read the quotations."
            )
        );
    }
    if !audit.requests.is_empty() {
        say!(page, "To confirm the matches, have a model answer these into NAME.json, and audit again:");
        audit.requests.iter().for_each(|path| say!(page, "  ", path));
    }
}
