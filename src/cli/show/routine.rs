//! What `learn` has found.

use crate::cli::page::{Page, bold, cyan, dim, red, say, yellow};
use crate::text::phrasing::{abridge, counted};
use crate::{Learned, Origin};

const SHOWN_BROKEN: usize = 3;
const TEXT_CHARS: usize = 110;

/// `with_next_steps` is for when nobody is about to be asked.
pub(in crate::cli) fn learned(page: &mut Page, learned: &Learned, with_next_steps: bool) {
    let run = &learned.distilled;
    super::upgrade(page, run);
    let typed = run.ingested.origins.get(&Origin::Operator).copied().unwrap_or(0);
    let yours = if typed > 0 { format!(", {typed} of them yours") } else { String::new() };
    match (run.ingested.added, run.ingested.episodes) {
        (_, 0) => say!(
            page,
            "No episodes yet. They come from logs/YYYY-MM-DD.jsonl, from your coding agents after ",
            bold("stillhouse init --find"),
            ", or from what ",
            bold("stillhouse init --source PATH"),
            " names."
        ),
        (0, _) => say!(page, "No new episodes."),
        (added, _) => say!(page, "Read ", bold(counted(added, "new episode")), yours, "."),
    }
    super::chat_usage(page, run.chat, false);
    broken(page, learned);
    if !run.requests.is_empty() {
        say!(page);
        super::requests(page, &run.requests);
    }
    if !learned.pending.is_empty() {
        say!(page);
        say!(page, bold(format!("To decide, best first ({})", learned.pending.len())));
    }
    for pending in &learned.pending {
        let stale = if pending.stale.is_some() { "  stale" } else { "" };
        say!(page, "  ", dim(pending.id.short()), " ", abridge(&pending.title, TEXT_CHARS), yellow(stale));
    }
    if learned.waiting > 0 {
        say!(
            page,
            dim(format!("  and {} more behind these, for the next `stillhouse learn`", learned.waiting))
        );
    }
    if !run.failures.is_empty() {
        say!(page, red("Incomplete: "), counted(run.failures.len(), "model call"), " failed.");
    } else if learned.pending.is_empty() && run.requests.is_empty() && run.ingested.episodes > 0 {
        say!(page, "Nothing waits for a decision.");
    }
    say!(page);
    if with_next_steps {
        super::gate::next_steps(page, &Vec::from_iter(learned.pending.iter().map(|pending| pending.id)));
        if !learned.outdated_exports.is_empty() {
            say!(
                page,
                "Behind what is approved: ",
                learned.outdated_exports.join(", "),
                ". Next: ",
                bold("stillhouse export --refresh")
            );
        }
    }
}

fn broken(page: &mut Page, learned: &Learned) {
    if learned.still_corrected.is_empty() {
        return;
    }
    say!(page);
    say!(page, bold("Written, and still being corrected"));
    for rule in learned.still_corrected.iter().take(SHOWN_BROKEN) {
        let since = rule.since.map_or(String::new(), |day| format!(" since {day}"));
        let latest = rule.quotations.first().map_or(String::new(), |latest| {
            format!(", last on {}: “{}”", latest.date, abridge(&latest.quote, TEXT_CHARS))
        });
        say!(page, "  ", cyan(format!("{}:{}", rule.path, rule.line)), "  ", abridge(&rule.text, TEXT_CHARS));
        say!(page, dim(format!("    asked for in {}{since}{latest}", counted(rule.after, "conversation"))));
    }
    let more = learned.still_corrected.len().saturating_sub(SHOWN_BROKEN);
    let more = if more > 0 { format!("{more} more, and ") } else { String::new() };
    say!(page, dim(format!("  `stillhouse audit` shows {more}what to do about it")));
}
