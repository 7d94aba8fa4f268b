//! What the counts of a rule can tell.

use serde::Serialize;

/// Corrections in this many later conversations always tell.
const STILL_CORRECTED: u64 = 2;
/// A rule is not judged by silence before it has had this many conversations and days.
const MIN_CONVERSATIONS: u64 = 3;
const MIN_DAYS: i64 = 3;
/// How many requests the earlier rate must predict for none, and for one, to be a drop. With these, chance alone gives
/// so few one time in ten.
const PREDICTED: [f64; 2] = [2.3, 3.9];

/// Whether a rule has worked. Those that need the operator come first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum RuleVerdict {
    /// The operator has asked for it in two or more conversations since.
    StillCorrected,
    /// They used to ask for it, and have all but stopped. That is no proof: the work may have changed.
    Holds,
    /// The counts cannot tell yet.
    TooEarly,
    /// They have never asked for it. That is no reason to retire it: it may be why they did not have to.
    NoEvidence,
}

/// The conversations on one side of a rule's date.
#[derive(Clone, Copy, Default)]
pub(super) struct Side {
    pub asking: u64,
    pub all: u64,
}

impl Side {
    pub fn per_hundred(self) -> Option<f64> {
        (self.all > 0).then(|| (1000.0 * self.asking as f64 / self.all as f64).round() / 10.0)
    }
}

/// `days` are those from the rule's date to the latest conversation; `None` where it has no date.
pub(super) fn judge(before: Side, after: Side, days: Option<i64>) -> RuleVerdict {
    let is_young = days.is_some_and(|days| days < MIN_DAYS || after.all < MIN_CONVERSATIONS);
    // One more conversation keeps a short history from predicting a request in every one.
    let predicted = (before.asking * after.all) as f64 / (before.all + 1) as f64;
    if after.asking >= STILL_CORRECTED {
        RuleVerdict::StillCorrected
    } else if before.asking + after.asking == 0 && (!is_young || before.all + after.all == 0) {
        RuleVerdict::NoEvidence
    } else if !is_young && predicted >= PREDICTED[after.asking as usize] {
        RuleVerdict::Holds
    } else {
        RuleVerdict::TooEarly
    }
}

#[cfg(test)]
mod tests {
    use super::RuleVerdict::*;
    use super::*;

    #[test]
    fn silence_tells_only_where_the_earlier_rate_predicts_requests() {
        for ((asked, of), (since, later), days, verdict) in [
            ((4, 10), (0, 10), Some(20), Holds),
            ((4, 10), (0, 4), Some(20), TooEarly),
            ((4, 10), (1, 10), Some(20), TooEarly),
            ((4, 10), (1, 30), Some(20), Holds),
            ((1, 300), (0, 100), Some(90), TooEarly),
            ((9, 9), (0, 6), Some(1), TooEarly),
            ((90, 100), (2, 500), Some(0), StillCorrected),
            ((0, 10), (0, 10), Some(20), NoEvidence),
            ((0, 10), (0, 1), Some(1), TooEarly),
            ((0, 0), (0, 1), None, NoEvidence),
            ((0, 0), (1, 50), None, TooEarly),
            ((0, 0), (0, 0), Some(0), NoEvidence),
        ] {
            let sides = [(asked, of), (since, later)].map(|(asking, all)| Side { asking, all });
            assert_eq!(judge(sides[0], sides[1], days), verdict, "{asked} of {of}, then {since} of {later}");
        }
    }
}
