//! Bars and curves, as SVG. Colours come from the style sheet.

use maud::{Markup, html};

use super::layout::number;
use crate::time::Day;

const WIDTH: f64 = 560.0;
const HEIGHT: f64 = 200.0;
const MARGIN: f64 = 44.0;
const TOP: f64 = 12.0;

/// One value for each day, drawn in the style of `class`.
pub(super) struct Series {
    pub name: &'static str,
    pub class: &'static str,
    pub values: Vec<u64>,
}

/// The least of 2, 4, 6, 8, 10, 20… that is no less than `most`, so that its half is a whole number too.
fn ceiling(most: u64) -> u64 {
    (0..19)
        .flat_map(|power| [2, 4, 6, 8, 10].map(|step| step * 10u64.pow(power)))
        .find(|top| *top >= most)
        .unwrap_or(most)
}

fn tidy(coordinate: f64) -> f64 {
    (coordinate * 10.0).round() / 10.0
}

/// Stacked `bars` on a calendar's axis, and a `curve` on a scale of its own.
pub(super) fn by_day(title: &str, days: &[Day], bars: &[Series], curve: Option<&Series>) -> Markup {
    let (Some(first), Some(last)) = (days.first(), days.last()) else { return html! {} };
    let slot = (WIDTH - 2.0 * MARGIN) / f64::from(last.days_since(*first) + 1);
    let left = |day: Day| MARGIN + slot * f64::from(day.days_since(*first));
    let below = |at: usize, layers: usize| bars[..layers].iter().map(|series| series.values[at]).sum::<u64>();
    let top = ceiling((0..days.len()).map(|at| below(at, bars.len())).max().unwrap_or(0));
    let curve = curve.map(|series| (series, ceiling(series.values.iter().copied().max().unwrap_or(0))));
    let level = |value: u64, top: u64| tidy(TOP + HEIGHT * (1.0 - value as f64 / top as f64));
    let width = tidy((slot * 0.8).clamp(0.6, 36.0));
    html! {
        svg.chart viewBox={ "0 0 " (WIDTH) " " (TOP + HEIGHT + 24.0) } role="img" aria-label=(title) {
            @for halves in 0..=2 {
                line.grid x1=(MARGIN) x2=(WIDTH - MARGIN) y1=(level(halves, 2)) y2=(level(halves, 2)) {}
                text x=(MARGIN - 6.0) y=(level(halves, 2) + 4.0) text-anchor="end" {
                    (number(top * halves / 2))
                }
                @if let Some((series, top)) = curve {
                    text.(series.class) x=(WIDTH - MARGIN + 6.0) y=(level(halves, 2) + 4.0) {
                        (number(top * halves / 2))
                    }
                }
            }
            @for (at, day) in days.iter().enumerate() {
                g {
                    title {
                        (day)
                        @for series in bars.iter().chain(curve.map(|(series, _)| series)) {
                            ", "
                            (series.values[at])
                            " "
                            (series.name)
                        }
                    }
                    @for (layer, series) in {
                        bars.iter()
                            .enumerate()
                            .filter(|(_, series)| series.values[at] > 0)
                    } {
                        rect
                            .(series.class)
                            x=(tidy(left(*day) + (slot - width) / 2.0))
                            y=(level(below(at, layer + 1), top))
                            width=(width)
                            height=(tidy(HEIGHT * series.values[at] as f64 / top as f64)) {}
                    }
                }
            }
            @if let Some((series, top)) = curve {
                polyline
                    .(series.class)
                    points={
                        @for (day, value) in days.iter().zip(&series.values) {
                            (tidy(left(*day) + slot / 2.0))
                            ","
                            (level(*value, top))
                            " "
                        }
                    } {}
            }
            text x=(MARGIN) y=(TOP + HEIGHT + 18.0) { (first) }
            text x=(WIDTH - MARGIN) y=(TOP + HEIGHT + 18.0) text-anchor="end" { (last) }
        }
        p.legend {
            @for series in bars.iter().chain(curve.map(|(series, _)| series)) {
                span.(series.class) { (series.name) }
            }
        }
    }
}

/// Lengths go by the square root, or the last steps could not be seen.
pub(super) fn funnel(steps: &[(&str, u64)]) -> Markup {
    let most = steps.iter().map(|(_, count)| *count).max().unwrap_or(0).max(1) as f64;
    html! {
        table.funnel {
            @for (name, count) in steps {
                tr {
                    th scope="row" { (name) }
                    td.count { (number(*count)) }
                    td {
                        svg width="100%" height="14" aria-hidden="true" {
                            rect
                                .accent
                                width={ (tidy(100.0 * (*count as f64 / most).sqrt())) "%" }
                                height="14"
                                rx="2" {}
                        }
                    }
                }
            }
        }
    }
}

/// A dot for each conversation in which a rule was `asked` for, with whether it was in force, over a tick for each of all
/// `conversations`. Charts with the same `span` can be read against each other.
pub(super) fn corrections(
    (first, last): (Day, Day),
    conversations: &[Day],
    asked: &[(Day, bool)],
    adopted: Option<Day>,
) -> Markup {
    const AXIS: f64 = 66.0;
    const STACK_HEIGHT: f64 = 36.0;
    let across = |day: Day| {
        let share =
            f64::from(day.clamp(first, last).days_since(first)) / f64::from(last.days_since(first).max(1));
        tidy(12.0 + (WIDTH - 24.0) * share)
    };
    html! {
        svg.chart.corrections viewBox={ "0 0 " (WIDTH) " " (AXIS + 26.0) } role="img" aria-label="Corrections over time" {
            @if let Some(day) = adopted {
                @let is_late = across(day) > WIDTH / 2.0;
                rect.since x=(across(day)) y="18" width=(tidy(WIDTH - across(day))) height=(AXIS - 18.0) {}
                line.adopted x1=(across(day)) x2=(across(day)) y1="2" y2=(AXIS) {}
                text.adopted
                    x=(across(day) + if is_late { -5.0 } else { 5.0 }) y="13"
                    text-anchor=(if is_late { "end" } else { "start" })
                {
                    "adopted " (day)
                    @if day > last { ", after these" } @else if day < first { ", before these" }
                }
            }
            line.grid x1="0" x2=(WIDTH) y1=(AXIS) y2=(AXIS) {}
            path.ticks d={ @for day in conversations.chunk_by(Day::eq) { "M" (across(day[0])) " " (AXIS) "v6" } } {}
            @for of_day in asked.chunk_by(|a, b| a.0 == b.0) {
                @let step = (STACK_HEIGHT / of_day.len() as f64).min(11.0);
                @for (level, (day, in_force)) in of_day.iter().enumerate() {
                    circle.(if *in_force { "after" } else { "before" })
                        cx=(across(*day)) cy=(tidy(AXIS - 7.0 - step * level as f64)) r="4.5"
                    { title { (day) } }
                }
            }
            text x="0" y=(AXIS + 22.0) { (first) }
            text x=(WIDTH) y=(AXIS + 22.0) text-anchor="end" { (last) }
        }
    }
}
