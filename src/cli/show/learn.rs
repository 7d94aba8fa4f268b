//! Ingests, runs, replays and the graph.

use super::by_class;
use crate::cli::page::{Page, Span, bold, cyan, dim, green, red, say};
use crate::flow::{StageInfo, StageKind};
use crate::text::phrasing::{abridge, counted, variant_name as name};
use crate::{Class, DayTally, Distilled, Ingested, Replay};

const SHOWN_DAYS: usize = 21;
const BAR_WIDTH: u64 = 30;

pub(in crate::cli) fn ingested(page: &mut Page, ingested: &Ingested) {
    let skipped = if ingested.skipped.is_empty() {
        String::new()
    } else {
        format!(", {} skipped", counted(ingested.skipped.len(), "line"))
    };
    let origins: Vec<_> =
        ingested.origins.iter().map(|(origin, count)| format!("{count} {}", name(origin))).collect();
    let origins = if ingested.added == 0 { String::new() } else { format!(" ({})", origins.join(", ")) };
    say!(
        page,
        "Added ",
        bold(counted(ingested.added, "episode")),
        origins,
        skipped,
        "; the store holds ",
        ingested.episodes,
        "."
    );
    if ingested.superseded > 0 {
        say!(
            page,
            "The readers have improved: what they read now replaces ",
            counted(ingested.superseded, "earlier episode"),
            "."
        );
    }
}

/// A bar for `count` among others of which the largest is `most`.
pub(super) fn bar(count: u64, most: u64) -> Span {
    cyan("█".repeat((count * BAR_WIDTH).div_ceil(most.max(BAR_WIDTH / 3)) as usize))
}

pub(super) fn curve(page: &mut Page, days: &[DayTally], with_classes: bool) {
    let most = days.iter().map(|day| day.new_patterns).max().unwrap_or(0);
    let classes = if with_classes { "  noise  uncat.  const." } else { "" };
    say!(page, dim(format!("day         episodes{classes}  reinforced  new patterns")));
    for day in days {
        let count = |class| day.classes.get(&class).copied().unwrap_or(0);
        let classes = format!(
            "{:>7}{:>8}{:>8}",
            count(Class::Noise),
            count(Class::Uncategorized),
            count(Class::Constitutional)
        );
        let row = format!(
            "{}{:>10}{}{:>12}{:>5} ",
            day.date,
            day.episodes,
            if with_classes { &classes } else { "" },
            day.reinforced,
            day.new_patterns
        );
        say!(page, row, bar(day.new_patterns, most));
    }
}

pub(in crate::cli) fn distilled(page: &mut Page, run: &Distilled, dry_run: bool) {
    if !run.requests.is_empty() {
        return super::requests(page, &run.requests);
    }
    // Its patterns would be those of a history with parts missing.
    if run.chat.is_some_and(|chat| dry_run && chat.calls > 0) {
        super::chat_usage(page, run.chat, dry_run);
        return say!(page, "A dry run: nothing was sent or kept.");
    }
    super::upgrade(page, run);
    let episodes: u64 = run.classes.values().sum();
    if episodes == 0 {
        return say!(
            page,
            "No episodes to distill. Put them in logs/YYYY-MM-DD.jsonl, run `stillhouse ingest PATH`, or widen the dates."
        );
    }
    say!(
        page,
        bold(counted(episodes, "episode")),
        " in ",
        counted(run.days.len(), "day"),
        ": ",
        by_class(&run.classes)
    );
    say!(page, bold(counted(run.patterns.values().sum::<u64>(), "pattern")), ": ", by_class(&run.patterns));
    say!(
        page,
        dim(format!(
            "run {}, root {}, {}, {}",
            run.run.short(),
            run.root.short(),
            counted(run.ingested.added, "new episode"),
            counted(run.model_calls, "model call")
        ))
    );
    say!(page);
    if run.work.values().any(|work| *work > 0) {
        let hidden = run.days.len().saturating_sub(SHOWN_DAYS);
        curve(page, &run.days[hidden..], false);
        if hidden > 0 {
            say!(
                page,
                dim(format!("`stillhouse report --days` shows the {} before these", counted(hidden, "day")))
            );
        }
        say!(page);
    }
    if !run.best.is_empty() {
        say!(page, bold("Best new patterns"));
        run.best.iter().for_each(|pattern| super::brief(page, pattern));
        say!(page);
    }
    super::chat_usage(page, run.chat, dry_run);
    if run.held_back > 0 {
        say!(
            page,
            "Not proposed again, since you turned them down: ",
            counted(run.held_back, "pattern"),
            "."
        );
    }
    if dry_run {
        say!(page, "A dry run: nothing was kept.");
    } else if !run.failures.is_empty() {
        say!(page, red("Incomplete: "), counted(run.failures.len(), "model call"), " failed.");
    } else if run.proposals.is_empty() && run.patterns.values().all(|count| *count == 0) {
        say!(
            page,
            "Nothing has enough support yet; `stillhouse episodes` shows what became of each episode."
        );
    } else if run.proposals.is_empty() {
        say!(
            page,
            "Nothing new for knowledge.json. Next: ",
            bold("stillhouse insight"),
            " or ",
            bold("stillhouse rules-distill")
        );
    }
}

pub(in crate::cli) fn replay(page: &mut Page, replay: &Replay) {
    if let Some(patterns) = &replay.knowledge {
        say!(page, bold(format!("Knowledge as it stood: {}", counted(patterns.len(), "pattern"))));
        patterns.iter().for_each(|pattern| super::brief(page, pattern));
        say!(page);
    }
    let days = counted(replay.days, "day");
    match &replay.mismatch {
        None => say!(
            page,
            green("The root matches"),
            format!(
                " after {days} of run {}, with {}.",
                replay.run.short(),
                counted(replay.model_calls, "model call")
            )
        ),
        Some(reason) => say!(page, red("No match"), format!(" for run {}: {reason}.", replay.run.short())),
    }
    say!(page, "root     ", replay.root);
    if replay.root != replay.expected {
        say!(page, "expected ", replay.expected);
    }
    if replay.from_record.is_empty() && !replay.recomputed.is_empty() {
        say!(page, "All ", counted(replay.recomputed.len(), "stage"), " were computed again.");
    } else if !replay.from_record.is_empty() {
        let recomputed =
            if replay.recomputed.is_empty() { "none".to_owned() } else { replay.recomputed.join(", ") };
        say!(page, "Computed again: ", recomputed);
        say!(page, "Taken from the record, with hashes and links checked: ", replay.from_record.join(", "));
        say!(
            page,
            dim(format!(
                "The run was made with Stillhouse {}, and this program cannot run those as it did.",
                replay.release
            ))
        );
    }
    if let Some(drift) = &replay.drift {
        say!(
            page,
            format!(
                "drift    {} of {} embeddings differ; the lowest cosine is {:.4}",
                drift.changed, drift.compared, drift.lowest_cosine
            )
        );
    }
    if !replay.unchecked_stages.is_empty() {
        say!(page, "Stages that this program does not have: ", replay.unchecked_stages.join(", "));
    }
}

pub(in crate::cli) fn graph(page: &mut Page, stages: &[StageInfo]) {
    for stage in stages {
        let settings =
            stage.spec.settings.iter().map(|(name, value)| format!("  {name}={}", abridge(value, 13)));
        let inputs =
            if stage.inputs.is_empty() { String::new() } else { format!("← {}", stage.inputs.join(", ")) };
        say!(
            page,
            bold(format!("{:<15}", stage.spec.name)),
            format!("{:<7}v{} {inputs}", name(&stage.kind), stage.spec.version),
            dim(settings.collect::<String>())
        );
    }
}

pub(in crate::cli) fn mermaid(page: &mut Page, stages: &[StageInfo]) {
    say!(page, "flowchart TD");
    for (at, stage) in stages.iter().enumerate() {
        let (open, close) = match stage.kind {
            StageKind::Source => ("[(", ")]"),
            StageKind::Join => ("([", "])"),
            StageKind::Model => ("{{", "}}"),
            StageKind::Fold => ("[[", "]]"),
            StageKind::Map => ("[", "]"),
        };
        say!(
            page,
            format!(
                "    s{at}{open}\"{} ({})\"{close}",
                stage.spec.name.replace('"', "#quot;"),
                name(&stage.kind)
            )
        );
        let inputs =
            stage.inputs.iter().filter_map(|input| stages.iter().position(|other| other.spec.name == *input));
        inputs.for_each(|input| say!(page, format!("    s{input} --> s{at}")));
    }
}
