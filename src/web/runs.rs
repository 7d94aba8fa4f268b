//! The difference between two runs.

use maud::{Markup, html};

use super::Request;
use super::layout::{self, choice, lineage_of, minute, number, tag};
use crate::error::Result;
use crate::handle::{NamedRun, Visit};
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
    let value =
        |value: &serde_json::Value| if value.is_null() { "not set".to_owned() } else { value.to_string() };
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
        div.figures {
            div { strong { (number(diff.patterns.0)) " → " (number(diff.patterns.1)) } "patterns" }
            div { strong { "+" (number(diff.episodes_added)) " −" (number(diff.episodes_removed)) } "episodes" }
            div { strong { (number(diff.weakened.len())) } "approved lines with less support" }
        }
        @if diff.same_root { p.facts { "The two runs have the same root." } }
        (section("Changes of recipe", &diff.recipe, |change| html! {
            td { (change.name) }
            td { del { (value(&change.before)) } " → " ins { (value(&change.after)) } }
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

/// The run that `after` is best compared with: the home's own before it that gave another result, or else any.
fn baseline<'a>(runs: &'a [NamedRun], after: &NamedRun) -> Option<&'a NamedRun> {
    let others = || runs.iter().filter(|other| other.run.id != after.run.id);
    let mut earlier = runs.iter().skip_while(|other| other.run.id != after.run.id);
    let differs = |other: &&NamedRun| other.run.root != after.run.root;
    let own = earlier.find(|other| !other.run.is_trial && differs(other));
    own.or_else(|| others().find(differs)).or_else(|| others().next())
}

pub(super) fn page(home: &Visit, request: &Request) -> Result<Markup> {
    let runs = home.newest_runs(LISTED_RUNS)?;
    let current = runs.iter().find(|named| !named.run.is_trial).map(|named| named.run.id);
    let option = |NamedRun { run, name }: &NamedRun| {
        let state = if Some(run.id) == current { " (current)" } else { "" };
        let episodes = counted(run.episodes, "episode");
        (run.id.to_string(), format!("{name}{state} · {episodes} to {} · {}", run.last_day, run.id.short()))
    };
    let mut options = Vec::from_iter(runs.iter().map(option));
    let asked = request.get("after").unwrap_or_default();
    let later = runs.iter().find(|named| named.run.id.to_string().starts_with(asked));
    let usual = later.and_then(|later| baseline(&runs, later)).map(|named| named.run.id.to_string());
    let before = request.get("before").or(usual.as_deref());
    let after = request.get("after").map(str::to_owned).or(later.map(|named| named.run.id.to_string()));
    let diff = before.map(|before| home.diff(Some(before), after.as_deref())).transpose()?;
    // An address can name a run that is too old for the menus.
    for id in diff.iter().flat_map(|diff| [diff.before, diff.after]) {
        if options.iter().all(|(known, _)| *known != id.to_string()) {
            options.push((id.to_string(), format!("Run {}", id.short())));
        }
    }
    let content = html! {
        h1 { "Runs" }
        @if let Some(diff) = &diff {
            (layout::filters("/runs", html! {
                (choice("Before", "before", &options, Some(&diff.before.to_string())))
                (choice("After", "after", &options, Some(&diff.after.to_string())))
                button { "Compare" }
            }))
            (differences(diff))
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
