//! How learning is going, and what waits.

use maud::{Markup, html};

use super::Request;
use super::charts::{self, Series};
use super::layout::{self, number};
use crate::error::Result;
use crate::handle::Visit;
use crate::text::phrasing::{counted, duration};
use crate::{Class, DayTally};

/// Without `linked` it has no links, and can stand in a file of its own.
pub(super) fn body(home: &Visit, linked: bool) -> Result<Markup> {
    let Some(run) = home.current_run()?.filter(|run| run.episodes > 0) else {
        return Ok(layout::empty(
            "Nothing has been distilled yet",
            "Put episodes in `logs/`, or name a `[[source]]`, and run `stillhouse distill`.",
        ));
    };
    let report = home.report(Some(&run.id.to_string()))?;
    let status = home.status()?;
    let days: Vec<_> = report.days.iter().map(|day| day.date).collect();
    let series = |name, class, value: &dyn Fn(&DayTally) -> u64| Series {
        name,
        class,
        values: report.days.iter().map(value).collect(),
    };
    let new = series("new patterns", "accent", &|day| day.new_patterns);
    let running = report.days.iter().scan(0, |sum: &mut u64, day| {
        *sum = (*sum + day.new_patterns).saturating_sub(day.withdrawn);
        Some(*sum)
    });
    let total = Series { name: "patterns in all", class: "total", values: running.collect() };
    let classes = [Class::Constitutional, Class::Uncategorized, Class::Noise].map(|class| {
        series(class.name(), class.name(), &|day| day.classes.get(&class).copied().unwrap_or(0))
    });
    let patterns = report.patterns.values().sum::<u64>();
    let files = |layer: &str| status.layers.get(layer).copied().unwrap_or(0) as u64;
    let steps = [
        ("Episodes", run.episodes),
        ("Not noise", run.episodes - report.classes[&Class::Noise]),
        ("Statements", report.days.iter().map(|day| day.passages).sum()),
        ("Patterns", patterns),
        ("In knowledge", status.knowledge_rows.unwrap_or(0) as u64),
        ("Skills", files("skills")),
        ("Rules", files("rules")),
    ];
    let percent =
        |share: Option<f64>| share.map_or("–".to_owned(), |share| format!("{:.0}%", 100.0 * share));
    Ok(html! {
        div.figures {
            div {
                strong { (number(run.episodes)) }
                "episodes in "
                (counted(days.len(), "day"))
            }
            div {
                strong { (number(patterns)) }
                "patterns, "
                (number(report.patterns[&Class::Constitutional]))
                " constitutional"
            }
            div {
                strong { (percent(report.dedup.rate)) }
                "of statements were known already"
            }
            div {
                strong { (percent(report.adoption_rate)) }
                "of decisions were approvals"
            }
            div {
                strong { (number(status.prompt_tokens)) }
                "tokens in the prompt"
            }
        }
        div.cards {
            section.card {
                h2 { "Saturation" }
                p.facts { (report.saturated.sentence) }
                (charts::by_day("New patterns by day", &days, &[new], Some(&total)))
            }
            section.card {
                h2 { "Classes by day" }
                p.facts { "Noise stays in the log and out of knowledge." }
                (charts::by_day("Episodes by class and day", &days, &classes, None))
            }
            section.card {
                h2 { "From episodes to rules" }
                p.facts { "Bars are on a square-root scale." }
                (charts::funnel(&steps))
            }
            section.card {
                h2 { "Waiting for a decision" }
                p.facts { (report.bottleneck.sentence) }
                @if let Some(median) = report.median_wait_seconds {
                    p.facts { "Earlier proposals waited " (duration(median)) " (median)." }
                }
                table {
                    @for waiting in &report.pending {
                        tr {
                            td {
                                @if linked {
                                    a href={ "/review/" (waiting.id) } { (waiting.title) }
                                } @else { (waiting.title) }
                                @if waiting.stale.is_some() { " " (layout::tag("stale")) }
                            }
                            td.count { (duration(waiting.waiting_seconds)) }
                        }
                    }
                }
            }
        }
        p.facts {
            "Run "
            code { (run.id.short()) }
            ", root "
            code { (run.root) }
        }
    })
}

pub(super) fn page(home: &Visit, _: &Request) -> Result<Markup> {
    Ok(layout::page(
        "Overview",
        "Overview",
        html! {
            h1 { "Overview" }
            (body(home, true)?)
        },
    ))
}
