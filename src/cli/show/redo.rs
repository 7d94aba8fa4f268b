//! Reprocessing, and the difference between two runs.

use std::collections::{BTreeMap, BTreeSet};

use super::brief;
use crate::cli::page::{Page, bold, cyan, dim, say, yellow};
use crate::text::phrasing::{abridge, counted, said_in, said_in_change};
use crate::{Class, Comparison, Diff, PatternBrief, Reprocessed, Weakened};

/// Of each kind of difference; `--json` has them all.
const SHOWN: usize = 8;

pub(in crate::cli) fn reprocessed(page: &mut Page, done: &Reprocessed) {
    if !done.distilled.requests.is_empty() {
        return super::requests(page, &done.distilled.requests);
    }
    super::upgrade(page, &done.distilled);
    say!(page, dim(format!("{:<26}{:>16}{:>16}", "", "before", "after")));
    let mut row = |label: &str, cell: &dyn Fn(&Comparison) -> String| {
        let label = format!("{label:<26}");
        say!(
            page,
            if label.starts_with(' ') { label.into() } else { bold(label) },
            format!("{:>16}{:>16}", cell(&done.before), cell(&done.after))
        );
    };
    let of_run =
        |side: &Comparison, cell: u64| if side.run.is_some() { cell.to_string() } else { "-".to_owned() };
    row("episodes", &|side| of_run(side, side.classes.values().sum()));
    Class::ALL
        .iter()
        .for_each(|class| row(&format!("  {}", class.name()), &|side| of_run(side, side.classes[class])));
    row("patterns in the run", &|side| of_run(side, side.patterns.values().sum()));
    row("rows in knowledge.json", &|side| side.rows.to_string());
    for category in
        done.before.rows_by_category.keys().chain(done.after.rows_by_category.keys()).collect::<BTreeSet<_>>()
    {
        row(&format!("  {category}"), &|side| side.rows_by_category.get(category).unwrap_or(&0).to_string());
    }
    row("  written by another tool", &|side| side.imported_rows.to_string());
    row("importance, mean", &|side| {
        side.importance.map_or("-".to_owned(), |[_, mean, _]| format!("{mean:.2}"))
    });
    row("  range", &|side| {
        side.importance.map_or("-".to_owned(), |[lowest, _, highest]| format!("{lowest:.2}-{highest:.2}"))
    });

    let run = &done.distilled;
    say!(
        page,
        dim(format!(
            "run {}, root {}, {}, {} left out",
            run.run.short(),
            run.root.short(),
            counted(run.model_calls, "model call"),
            counted(done.left_out, "episode")
        ))
    );
    super::chat_usage(page, run.chat, false);
    if let Some(before) = done.before.run {
        say!(page, "In detail: ", bold(format!("stillhouse diff {} {}", before.short(), run.run.short())));
    }
    say!(
        page,
        if run.proposals.is_empty() {
            "The home is like this already."
        } else {
            "Nothing changes until you approve."
        }
    );
}

pub(super) fn weakened(page: &mut Page, lines: &[Weakened]) {
    if !lines.is_empty() {
        say!(page, bold(format!("{} with less support", counted(lines.len(), "approved line"))));
    }
    for line in lines {
        say!(
            page,
            "  ",
            cyan(format!("{}:{}", line.path, line.line)),
            " ",
            abridge(&line.text, 160),
            yellow(format!(
                "  ({})",
                said_in_change((line.said_before, line.before), (line.said_after, line.after))
            ))
        );
    }
}

fn section<T>(page: &mut Page, what: &str, items: &[T], show: impl Fn(&mut Page, &T)) {
    if !items.is_empty() {
        say!(page, bold(format!("{what}: {}", items.len())));
        items.iter().take(SHOWN).for_each(|item| show(page, item));
    }
    if items.len() > SHOWN {
        say!(page, dim(format!("  and {} more; --json lists them", items.len() - SHOWN)));
    }
}

pub(in crate::cli) fn diff(page: &mut Page, diff: &Diff) {
    say!(
        page,
        "Run ",
        bold(diff.before.short()),
        " → ",
        bold(diff.after.short()),
        if diff.same_root { ": the same root" } else { "" }
    );
    section(page, "Changes of recipe", &diff.recipe, |page, change| {
        say!(page, format!("  {}: {} → {}", change.name, change.before, change.after))
    });
    if diff.episodes_added + diff.episodes_removed > 0 {
        say!(page, bold("Episodes: "), diff.episodes_added, " added, ", diff.episodes_removed, " left out");
    }
    section(page, "Episodes that changed class", &diff.reclassified, |page, episode| {
        say!(
            page,
            "  ",
            dim(episode.id.short()),
            format!(" {} {} → {}", episode.ts, episode.before.name(), episode.after.name())
        );
    });
    let mut moves = BTreeMap::<_, u64>::new();
    diff.reclassified
        .iter()
        .filter(|_| diff.reclassified.len() > SHOWN)
        .for_each(|episode| *moves.entry((episode.before, episode.after)).or_default() += 1);
    moves.iter().for_each(|((before, after), count)| {
        say!(page, format!("  in all, {count} {} → {}", before.name(), after.name()))
    });
    section(page, "Patterns gained", &diff.gained, brief);
    section(page, "Patterns lost", &diff.lost, brief);
    let side = |page: &mut Page, label: &str, patterns: &[PatternBrief]| {
        patterns.iter().for_each(|pattern| {
            say!(
                page,
                dim(format!("  {label} {}", pattern.id.short())),
                " ",
                abridge(&pattern.text, 120),
                dim(format!("  ({})", said_in(pattern.said, pattern.support)))
            )
        });
    };
    for (what, groups) in [
        ("Merges", &diff.merged),
        ("Splits", &diff.split),
        ("Patterns with another founding text", &diff.refounded),
    ] {
        section(page, what, groups, |page, group| {
            side(page, "from", &group.from);
            side(page, "  to", &group.into);
        });
    }
    weakened(page, &diff.weakened);
}
