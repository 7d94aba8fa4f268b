//! The two questions of a long run, each answered in a sentence: has knowledge saturated, and is approval the bottleneck?

use serde::Serialize;

use super::status::Pending;
use crate::distill::DayTally;
use crate::gate::Decided;
use crate::text::phrasing::{counted, duration};
use crate::time::Day;

/// The most weeks that count as recent. A shorter history gives them a third of its own.
const RECENT_WEEKS: usize = 4;
const MIN_WEEKS: usize = 3;
/// The recent rate of new patterns, as a share of the best earlier one, up to which learning has saturated, and slowed.
const SATURATED: f64 = 0.25;
const SLOWED: f64 = 0.67;
/// The earlier rate must predict this many new patterns for the recent weeks, or their number tells nothing.
const MIN_PREDICTED: f64 = 5.0;
const WEEK_SECONDS: i64 = 7 * 86_400;

/// Seven days of a run, from its first day on.
#[derive(Serialize)]
pub(crate) struct Week {
    pub start: Day,
    pub episodes: u64,
    pub statements: u64,
    pub new_patterns: u64,
    pub reinforced: u64,
}

#[derive(Serialize)]
pub(crate) struct Finding {
    /// `None` where it cannot be told yet.
    pub answer: Option<bool>,
    pub sentence: String,
}

/// Those that have any episode.
pub(super) fn weeks(days: &[DayTally]) -> Vec<Week> {
    let number = |day: &DayTally| day.date.days_since(days[0].date) / 7;
    let week = |of: &[DayTally]| {
        let sum = |count: fn(&DayTally) -> u64| of.iter().map(count).sum();
        Week {
            start: days[0].date.start().plus_days(7 * i64::from(number(&of[0]))).day(),
            episodes: sum(|day| day.episodes),
            statements: sum(|day| day.passages),
            new_patterns: sum(|day| day.new_patterns),
            reinforced: sum(|day| day.reinforced),
        }
    };
    days.chunk_by(|a, b| number(a) == number(b)).map(week).collect()
}

fn statements(weeks: &[Week]) -> u64 {
    weeks.iter().map(|week| week.statements).sum()
}

/// New patterns for each thousand statements, so that a quiet week does not pass for saturation.
fn rate(weeks: &[Week]) -> f64 {
    1000.0 * weeks.iter().map(|week| week.new_patterns).sum::<u64>() as f64 / statements(weeks).max(1) as f64
}

pub(super) fn saturation(weeks: &[Week]) -> Finding {
    let length = (weeks.len() / 3).clamp(1, RECENT_WEEKS);
    let (earlier, recent) = weeks.split_at(weeks.len().saturating_sub(length));
    // A stretch with a few statements can have any rate.
    let telling = earlier.windows(length).filter(|stretch| 4 * statements(stretch) >= statements(recent));
    let best = telling.max_by(|a, b| rate(a).total_cmp(&rate(b)));
    let predicts_enough = |best: &&[Week]| rate(best) * statements(recent) as f64 / 1000.0 >= MIN_PREDICTED;
    let Some(best) = best.filter(|best| weeks.len() >= MIN_WEEKS && predicts_enough(best)) else {
        let patterns = counted(weeks.iter().map(|week| week.new_patterns).sum::<u64>(), "new pattern");
        let history = counted(weeks.len(), "week");
        let sentence =
            format!("It is too early to tell whether knowledge has saturated, from {patterns} in {history}.");
        return Finding { answer: None, sentence };
    };
    let share = rate(recent) / rate(best);
    let verdict = if share <= SATURATED {
        "Knowledge has saturated"
    } else if share <= SLOWED {
        "Knowledge has not saturated, though it grows more slowly"
    } else {
        "Knowledge has not saturated"
    };
    let span = if length == 1 { "week".to_owned() } else { counted(length, "week") };
    let sentence = format!(
        "{verdict}: the last {span} brought {:.1} new patterns per 1,000 statements, against {:.1} in the best {span} before, from {}.",
        rate(recent),
        rate(best),
        best[0].start
    );
    Finding { answer: Some(share <= SATURATED), sentence }
}

/// `held` drafts are ready behind the queue, and `unapproved` patterns wait in it.
pub(super) fn bottleneck(pending: &[Pending], held: u64, unapproved: u64, decisions: &[Decided]) -> Finding {
    let waits =
        pending.iter().filter(|pending| pending.stale.is_none()).map(|pending| pending.waiting_seconds);
    let Some(oldest) = waits.clone().max() else {
        let sentence = match (held, decisions.len()) {
            (0, 0) => "Approval is not the bottleneck: nothing has been proposed.".to_owned(),
            (0, all) => {
                format!("Approval is not the bottleneck: nothing waits, after {}.", counted(all, "decision"))
            }
            _ => format!(
                "Approval is not the bottleneck: the queue is empty, and `stillhouse learn` has {} for it.",
                counted(held, "more draft")
            ),
        };
        return Finding { answer: Some(false), sentence };
    };
    let (answer, verdict) = if held > 0 || oldest >= WEEK_SECONDS {
        (Some(true), "Approval is the bottleneck")
    } else if decisions.is_empty() {
        (None, "It is too early to tell whether approval is the bottleneck")
    } else {
        (Some(false), "Approval is not the bottleneck so far")
    };
    let unusable = if unapproved > 0 {
        format!(" and {} that no draft can use yet", counted(unapproved, "pattern"))
    } else {
        String::new()
    };
    let sentence = format!(
        "{verdict}: the queue has {}, the oldest for {}, with {} held behind it{unusable}, after {}.",
        counted(waits.count(), "proposal"),
        duration(oldest),
        counted(held, "draft"),
        counted(decisions.len(), "decision")
    );
    Finding { answer, sentence }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn answer(weeks: &[(u64, u64)]) -> Option<bool> {
        let week = |&(statements, new_patterns)| Week {
            start: Day::default(),
            episodes: 1,
            statements,
            new_patterns,
            reinforced: 0,
        };
        saturation(&Vec::from_iter(weeks.iter().map(week))).answer
    }

    #[test]
    fn saturation_goes_by_the_rate_and_needs_enough_to_go_by() {
        assert_eq!(answer(&[(500, 40), (500, 20), (500, 3)]), Some(true));
        assert_eq!(answer(&[(500, 40), (500, 20), (100, 7)]), Some(false));
        assert_eq!(answer(&[(4, 4), (500, 20), (500, 18)]), Some(false));
        assert_eq!(answer(&[(500, 40), (500, 20), (10, 0)]), None);
        assert_eq!(answer(&[(500, 40), (500, 0)]), None);
        assert_eq!(answer(&[]), None);
    }
}
