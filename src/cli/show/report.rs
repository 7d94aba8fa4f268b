//! How learning and the gate are going.

use super::by_class;
use super::learn::{bar, curve};
use crate::cli::page::{Page, bold, dim, say};
use crate::handle::{Report, Week};
use crate::text::phrasing::{counted, duration};

fn weeks(page: &mut Page, weeks: &[Week]) {
    let most = weeks.iter().map(|week| week.new_patterns).max().unwrap_or(0);
    say!(page, dim("week from   episodes  statements  reinforced  new patterns"));
    for Week { start, episodes, statements, reinforced, new_patterns } in weeks {
        say!(
            page,
            format!("{start}{episodes:>10}{statements:>12}{reinforced:>12}{new_patterns:>5} "),
            bar(*new_patterns, most)
        );
    }
}

pub(in crate::cli) fn report(page: &mut Page, report: &Report, by_day: bool) {
    let percent =
        |share: Option<f64>| share.map_or("none".to_owned(), |share| format!("{:.0}%", share * 100.0));
    let label = |text: &str| bold(format!("{text:<10}"));
    say!(page, &report.saturated.sentence);
    say!(page, &report.bottleneck.sentence);
    say!(page);
    say!(page, bold("Saturation"), dim(format!(" of run {}", report.run.short())));
    if by_day {
        curve(page, &report.days, true);
    } else {
        weeks(page, &report.weeks);
    }
    say!(page);
    say!(page, label("Episodes"), by_class(&report.classes));
    say!(page, label("Patterns"), by_class(&report.patterns));
    let dedup = &report.dedup;
    say!(
        page,
        label("Dedup"),
        format!(
            "fired on {} of {} passages ({}) at threshold {}",
            dedup.merged,
            dedup.merged + dedup.founded,
            percent(dedup.rate),
            dedup.threshold
        )
    );
    say!(
        page,
        label(""),
        counted(dedup.conflicts, "conflict"),
        " kept apart; ",
        dedup.echoes,
        " dropped as echoes of the layers"
    );
    let earlier = report
        .sameness_earlier
        .map_or(String::new(), |earlier| format!("; {earlier:.2} for the older half alone"));
    say!(
        page,
        label("Sameness"),
        report.sameness.map_or("too few patterns".to_owned(), |now| format!(
            "{now:.2}, the mean cosine between patterns{earlier}"
        ))
    );
    let commands = report.adoption.iter().map(|(command, counts)| {
        format!("{command} {} of {}", counts.approved, counts.approved + counts.rejected)
    });
    let adoption =
        format!("{} approved: {}", percent(report.adoption_rate), commands.collect::<Vec<_>>().join(", "));
    say!(page, label("Adoption"), if report.adoption.is_empty() { "no decision yet" } else { &adoption });
    if let (Some(median), Some(longest)) = (report.median_wait_seconds, report.longest_wait_seconds) {
        say!(
            page,
            label("Waited"),
            format!("{} for a decision (median), {} at most", duration(median), duration(longest))
        );
    }
    if let Some(oldest) = report.pending.iter().map(|pending| pending.waiting_seconds).max() {
        say!(
            page,
            label("Waiting"),
            counted(report.pending.len(), "proposal"),
            ", the oldest for ",
            duration(oldest),
            "; ",
            counted(report.held_drafts, "draft"),
            " held behind"
        );
    }
}
