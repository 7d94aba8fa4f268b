//! The difference between two runs.

use maud::{Markup, html};

use super::Request;
use super::layout::{self, choice, lineage_of, minute, number, tag};
use crate::error::Result;
use crate::handle::Visit;
use crate::text::phrasing::{counted, said_in, said_in_change};
use crate::{Diff, PatternBrief, Weakened};

const LISTED_RUNS: usize = 50;
/// Of each kind of difference.
const SHOWN: usize = 100;

fn section<T>(title: &str, items: &[T], row: impl Fn(&T) -> Markup) -> Markup {
    html! {
        @if !items.is_empty() {
            details.file open[items.len() <= 12] {
                summary { (title) ": " (number(items.len())) }
                table {
                    @for item in items.iter().take(SHOWN) {
                        tr { (row(item)) }
                    }
                }
                @if items.len() > SHOWN {
                    @let rest = items.len() - SHOWN;
                    footer { (layout::prose(&format!("And {rest} more; `stillhouse diff --json` lists them."))) }
                }
            }
        }
    }
}

pub(super) fn weakened(lines: &[Weakened]) -> Markup {
    section("Approved lines with less support", lines, |line| {
        html! {
            td.count { (said_in_change((line.said_before, line.before), (line.said_after, line.after))) }
            td {
                a.plain href=(lineage_of(format!("{}:{}", line.path, line.line))) { (line.text) }
            }
        }
    })
}

fn differences(diff: &Diff) -> Markup {
    let brief = |pattern: &PatternBrief| {
        html! {
            td.count { (said_in(pattern.said, pattern.support)) }
            td {
                a.plain href=(lineage_of(pattern.id)) { (pattern.text) }
            }
        }
    };
    let side = |patterns: &[PatternBrief]| {
        html! {
            td.half {
                @for pattern in patterns {
                    p {
                        span.support { (said_in(pattern.said, pattern.support)) }
                        " "
                        (pattern.text)
                    }
                }
            }
        }
    };
    html! {
        p.facts {
            @if diff.same_root { "The two runs have the same root." } @else {
                (counted(diff.episodes_added, "episode"))
                " added, "
                (number(diff.episodes_removed))
                " left out."
            }
        }
        (section("Changes of recipe", &diff.recipe, |change| html! {
            td { (change.name) }
            td { del { (change.before) } " → " ins { (change.after) } }
        }))
        (weakened(&diff.weakened))
        (section("Patterns gained", &diff.gained, brief))
        (section("Patterns lost", &diff.lost, brief))
        @for (title, groups) in [
            ("Merges", &diff.merged),
            ("Splits", &diff.split),
            ("Patterns with another founding text", &diff.refounded),
        ] {
            (section(title, groups, |group| html! { (side(&group.from)) td.count { "→" } (side(&group.into)) }))
        }
        (section("Episodes that changed class", &diff.reclassified, |episode| html! {
            td { a href={ "/episodes/" (episode.id) } { (minute(&episode.ts)) } }
            td { (tag(episode.before.name())) " → " (tag(episode.after.name())) }
        }))
    }
}

pub(super) fn page(home: &Visit, request: &Request) -> Result<Markup> {
    let mut options = Vec::new();
    for run in home.newest_runs(LISTED_RUNS)? {
        options.push((
            run.id.to_string(),
            format!(
                "{} · {} to {}{}",
                run.id.short(),
                counted(run.episodes, "episode"),
                run.last_day,
                if run.is_trial { " · trial" } else { "" }
            ),
        ));
    }
    let chosen = |name, usual: usize| request.get(name).or(options.get(usual).map(|(id, _)| id.as_str()));
    let before = chosen("before", 1);
    let after = chosen("after", 0);
    let content = html! {
        h1 { "Runs" }
        @if before.is_some() {
            form.filters action="/runs" {
                (choice("Before", "before", &options, before))
                (choice("After", "after", &options, after))
                button { "Compare" }
            }
            (differences(&home.diff(before, after)?))
        } @else {
            (layout::empty(
                "There are no two runs to compare yet",
                "Each `stillhouse distill` of new episodes makes one. \
                 To ask what if, try `stillhouse reprocess --set dedup.threshold=0.7`.",
            ))
        }
    };
    Ok(layout::page("Runs", "Runs", content))
}
