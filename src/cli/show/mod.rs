//! Results, worded for a person.

pub(super) mod audit;
pub(super) mod explain;
pub(super) mod gate;
pub(super) mod home;
pub(super) mod learn;
pub(super) mod redo;
pub(super) mod report;
pub(super) mod routine;
pub(super) mod team;
mod uptake;

use std::collections::BTreeMap;

use super::page::{Page, bold, dim, say};
use crate::text::phrasing::{abridge, counted, said_in};
use crate::{ChatUsage, Class, Distilled, PatternBrief};

/// "12 noise, 30 uncategorized, 1 constitutional".
fn by_class(counts: &BTreeMap<Class, u64>) -> String {
    counts.iter().map(|(class, count)| format!("{count} {}", class.name())).collect::<Vec<_>>().join(", ")
}

fn chat_usage(page: &mut Page, usage: Option<ChatUsage>, dry_run: bool) {
    let Some(usage) = usage.filter(|usage| dry_run || usage.calls + usage.dropped_claims > 0) else { return };
    let verb = if dry_run { "would take" } else { "took" };
    let dropped = counted(usage.dropped_claims, "claim");
    let checks =
        if usage.dropped_claims > 0 { format!("; the checks dropped {dropped}") } else { String::new() };
    say!(
        page,
        format!(
            "The chat model {verb} {}, with up to {} of prompt{checks}.",
            counted(usage.calls, "call"),
            counted(usage.tokens, "token")
        )
    );
}

/// Says nothing where none waits.
pub(super) fn requests(page: &mut Page, paths: &[String]) {
    if paths.is_empty() {
        return;
    }
    say!(
        page,
        bold(format!("Waiting for a reply to {}", counted(paths.len(), "request"))),
        ", so nothing is proposed yet:"
    );
    paths.iter().for_each(|path| say!(page, "  ", path));
    say!(
        page,
        "Have a model write its reply to each NAME.md into NAME.json beside it, then run this command again."
    );
}

fn brief(page: &mut Page, pattern: &PatternBrief) {
    say!(
        page,
        "  ",
        dim(pattern.id.short()),
        " ",
        abridge(&pattern.text, 240),
        dim(format!("  ({})", said_in(pattern.said, pattern.support)))
    );
}

fn upgrade(page: &mut Page, run: &Distilled) {
    if let Some(upgrade) = &run.upgrade {
        say!(page, &upgrade.cause);
        say!(page, &upgrade.effect);
        say!(page);
    }
}
