//! Makes a long list of knowledge rows readable: a few that matter lead, and the rest fall into groups.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use rayon::prelude::*;

use crate::text::heads::sentence::{Kind, Kinds};
use crate::text::heads::softmax::CERTAIN;
use crate::text::subjects::{self, Phrase};

/// A list of this many rows can be read through.
const MAX_UNGROUPED: usize = 40;
const LEADING: usize = 20;
const MAX_SUBJECTS: usize = 10;
const MIN_GROUP: usize = 3;
const OTHERS: &str = "on other subjects";

/// Why a row is in a proposal. Those that take or change something approved come first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Cause {
    Removed,
    Conflicting,
    Instruction,
    New,
    Reworded,
    Reinforced,
}

pub(super) struct Row<'a> {
    pub text: &'a str,
    pub cause: Cause,
    pub said: u32,
}

/// The name of the group that a row has whatever its subject, if there is one.
fn fixed_group(row: &Row, kinds: &Kinds) -> Option<&'static str> {
    match row.cause {
        Cause::Removed => Some("to be removed"),
        Cause::Conflicting => Some("in conflict with an earlier pattern"),
        Cause::Instruction => Some("from your instructions"),
        Cause::New => (kinds.chance(&[Kind::Lofty]) >= CERTAIN / 2).then_some("of abstract talk"),
        Cause::Reworded => Some("approved, and now in other words"),
        Cause::Reinforced => Some("approved, and unchanged but for their evidence"),
    }
}

/// The positions of `rows` in the order to show them in, each with its group, or with none where it leads.
/// Within each cause, `rows` are best first.
pub(super) fn arrange(rows: &[Row]) -> Vec<(usize, Option<String>)> {
    if rows.len() <= MAX_UNGROUPED {
        return (0..rows.len()).map(|at| (at, None)).collect();
    }
    let kinds: Vec<Kinds> = rows.par_iter().map(|row| Kinds::of(row.text)).collect();
    let mut order: Vec<usize> = (0..rows.len()).collect();
    let usefulness =
        |at: usize| kinds[at].chance(&[Kind::Advice, Kind::Principle, Kind::Trait, Kind::Problem]);
    let is_of_use = |at: usize| usefulness(at) >= CERTAIN / 2;
    order.sort_by_key(|at| match rows[*at].cause {
        Cause::New => (Cause::New, Reverse((is_of_use(*at), rows[*at].said, usefulness(*at)))),
        cause => (cause, Reverse((true, 0, 0))),
    });
    // No cause may take all the places, or an upgrade's removals would hide everything new.
    let mut taken = BTreeMap::<Cause, usize>::new();
    let leads = |at: &mut usize| {
        let cause = rows[*at].cause;
        let most = if matches!(cause, Cause::Removed | Cause::Conflicting) { LEADING / 4 } else { LEADING };
        let matters = cause <= Cause::New && (cause != Cause::Conflicting || is_of_use(*at));
        let has_room = matters && taken.values().sum::<usize>() < LEADING;
        let count = taken.entry(cause).or_default();
        (has_room && *count < most).then(|| *count += 1).is_some()
    };
    let mut arranged: Vec<(usize, Option<String>)> =
        order.extract_if(.., leads).map(|at| (at, None)).collect();

    let mut groups: Vec<Option<String>> =
        order.iter().map(|at| fixed_group(&rows[*at], &kinds[*at]).map(str::to_owned)).collect();
    let open: Vec<usize> = (0..order.len()).filter(|place| groups[*place].is_none()).collect();
    let mut phrases = subjects::phrases(&Vec::from_iter(open.iter().map(|place| rows[order[*place]].text)));
    for _ in 0..MAX_SUBJECTS {
        phrases.iter_mut().for_each(|phrase| phrase.texts.retain(|text| groups[open[*text]].is_none()));
        phrases.retain(|phrase| phrase.texts.len() >= MIN_GROUP);
        let Some(best) = phrases.iter().rev().max_by_key(|phrase| Phrase::weight(phrase)) else { break };
        best.texts.iter().for_each(|text| groups[open[*text]] = Some(format!("on “{}”", best.spelling)));
    }
    let mut rest: Vec<(usize, String)> = order
        .into_iter()
        .zip(groups)
        .map(|(at, group)| (at, group.unwrap_or_else(|| OTHERS.to_owned())))
        .collect();
    let mut first = BTreeMap::new();
    rest.iter().enumerate().for_each(|(place, (_, group))| _ = first.entry(group.clone()).or_insert(place));
    rest.sort_by_key(|(at, group)| (rows[*at].cause, group == OTHERS, first[group]));
    arranged.extend(rest.into_iter().map(|(at, group)| (at, Some(group))));
    arranged
}
