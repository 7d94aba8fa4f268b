//! Counts the conversations on either side of a rule's date.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use super::results::{AuditedRule, Quotation};
use super::verdict::{self, Side};
use crate::error::Result;
use crate::home::prompt::tokens_of;
use crate::rulebook::asks::{Ask, Ground};
use crate::rulebook::rule::Rule;
use crate::rulebook::since::Since;
use crate::rulebook::typed::Turn;
use crate::source::citation::Link;
use crate::source::locate::Locator;
use crate::time::{Day, Time};

const QUOTATIONS: usize = 3;

/// When the operator typed first and last in each conversation. One that spans a rule's date counts on both sides.
pub(super) struct Conversations(Vec<(Time, Time)>);

impl Conversations {
    /// `turns` are in order of time.
    pub fn of(turns: &[Arc<Turn>]) -> Self {
        let mut spans = HashMap::new();
        for turn in turns {
            spans.entry(turn.conversation.clone()).or_insert((turn.time, turn.time)).1 = turn.time;
        }
        Self(spans.into_values().collect())
    }

    pub fn count(&self) -> u64 {
        self.0.len() as u64
    }

    /// The day on which each began, in order.
    pub fn days(&self) -> Vec<Day> {
        let mut days = Vec::from_iter(self.0.iter().map(|(first, _)| first.day()));
        days.sort_unstable();
        days
    }

    /// `rule` with its counts and its verdict, and so far without quotations.
    pub fn audit(&self, rule: &Rule, since: Option<Since>, asks: &[Ask]) -> AuditedRule {
        let side = |in_force: bool| {
            let is_on_side = |time: Time| is_in_force(since, time) == in_force;
            let asking = counted(asks).filter(|ask| is_on_side(ask.turn.time));
            Side {
                asking: asking.map(|ask| ask.turn.conversation.clone()).collect::<HashSet<_>>().len() as u64,
                all: self.0.iter().filter(|(first, last)| is_on_side(*first) || is_on_side(*last)).count()
                    as u64,
            }
        };
        let (before, after) = (side(false), side(true));
        let latest = self.0.iter().map(|(_, last)| *last).max().unwrap_or_default();
        let days = since.map(|since| latest.day().days_since(since.time.day()).into());
        let mut seen = HashSet::new();
        AuditedRule {
            path: rule.path.clone(),
            line: rule.lines.start + 1,
            text: rule.text.clone(),
            layer: rule.layer.map(|layer| layer.name().to_owned()),
            since: since.map(|since| since.time.day()),
            dated_by: since.map(|since| since.by),
            before: before.asking,
            after: after.asking,
            conversations_before: before.all,
            conversations_after: after.all,
            before_per_100: before.per_hundred(),
            after_per_100: after.per_hundred(),
            quotations: Vec::new(),
            confirmed: false,
            tokens: tokens_of(rule.bytes),
            verdict: verdict::judge(before, after, days),
            uptake: None,
            asked_on: counted(asks)
                .map(|ask| (ask, is_in_force(since, ask.turn.time)))
                .filter(|(ask, in_force)| seen.insert((&ask.turn.conversation, *in_force)))
                .map(|(ask, in_force)| (ask.turn.time.day(), in_force))
                .collect(),
        }
    }
}

/// A line without a date counts as always there.
fn is_in_force(since: Option<Since>, time: Time) -> bool {
    since.is_none_or(|since| time > since.time)
}

fn counted(asks: &[Ask]) -> impl DoubleEndedIterator<Item = &Ask> {
    asks.iter().filter(|ask| ask.ground != Ground::Doubtful)
}

/// The clearest request of each of the latest conversations.
pub(super) fn quotations(
    locator: &mut Locator,
    since: Option<Since>,
    asks: &[Ask],
) -> Result<Vec<Quotation>> {
    let in_force = |ask: &Ask| is_in_force(since, ask.turn.time);
    let occasion = |ask: &Ask| (ask.turn.conversation.clone(), in_force(ask));
    let mut seen = HashSet::new();
    let latest = counted(asks).rev().filter(|ask| seen.insert(occasion(ask))).take(QUOTATIONS);
    let quotation = |last: &Ask| {
        let alike = counted(asks).filter(|ask| occasion(ask) == occasion(last));
        let ask = alike.max_by(|a, b| a.score.total_cmp(&b.score)).unwrap_or(last);
        let place = locator.best(ask.turn.id)?;
        Ok(Quotation {
            id: ask.turn.id,
            ts: ask.turn.ts.clone(),
            date: ask.turn.time.day(),
            path: place.path,
            line: place.line,
            quote: ask.quote.clone(),
            link: if ask.ground == Ground::Recorded { Link::Recorded } else { Link::Inferred },
            in_force: in_force(ask),
        })
    };
    latest.map(quotation).collect()
}
