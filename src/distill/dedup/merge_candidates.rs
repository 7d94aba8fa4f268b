//! Joins two candidates that a later wording of a correction shows to be one.

use super::corrections::MAX_WORDINGS;
use super::index::Index;
use super::pattern::Pattern;
use crate::distill::classify::verdict::Verdict;
use crate::distill::passages::passage::Passage;
use crate::engine::flow::{Recorded, Table};
use crate::engine::record::{Id, Item};
use crate::error::Result;
use crate::model::Embedding;
use crate::text::conflict::Difference;
use crate::text::stance::Stance;

/// Two wordings of a correction can be too far apart to meet until a third lies between them. Then `pattern`
/// takes over the support of the row under `key`, if both are candidates of the operator's words alone.
pub(super) fn absorb(
    table: &mut Table<Pattern>,
    index: &mut Index,
    pattern: &mut Pattern,
    key: Id,
    now: &Item<Verdict>,
) -> Result<()> {
    let is_loose = |row: &Pattern| row.established.is_none() && row.support as usize == row.wordings.len();
    // Between corrections a count of negations says nothing.
    let contradict = |a: &Pattern, b: &Pattern| {
        a.conflicts.iter().any(|(row, found)| *row == b.key && *found != Difference::Negation)
            || Stance::of(&a.text).opposes(&Stance::of(&b.text))
    };
    let Some(other) = table.get(key)?.cloned() else { return Ok(()) };
    if !is_loose(pattern) || !is_loose(&other) || contradict(pattern, &other) || contradict(&other, pattern) {
        return Ok(());
    }
    pattern.conflicts.retain(|(row, _)| *row != key);
    table.remove(key);
    index.rows.remove_candidate(key);
    index.corrections.retain(|row| row != key);
    let mut verdicts: Vec<Item<Verdict>> =
        table.fetch_all(pattern.wordings.iter().map(|said| said.2.id()))?;
    for said @ (passage, embedding, verdict) in other.wordings {
        if verdicts.iter().chain([now]).any(|counted| counted.to_ref() == verdict) {
            continue;
        }
        verdicts.push(table.fetch(verdict.id())?);
        table.cite(&[passage.id(), embedding.id(), verdict.id()]);
        if pattern.wordings.len() < MAX_WORDINGS {
            pattern.wordings.push(said);
            let passage = table.fetch::<Passage>(passage.id())?;
            let embedding = table.fetch::<Recorded<Embedding>>(embedding.id())?;
            index.corrections.add(pattern.key, &passage.text, embedding.vector());
        }
    }
    verdicts.sort_by_key(|verdict| verdict.time);
    let days = Vec::from_iter(verdicts.chunk_by(|a, b| a.time.day() == b.time.day()));
    pattern.support = verdicts.len() as u32;
    pattern.operator_support = verdicts.len() as u32;
    pattern.days = days.len() as u32;
    pattern.gained = days.last().map_or(0, |day| day.len() as u32);
    pattern.first = verdicts[0].time;
    pattern.last = verdicts[verdicts.len() - 1].time;
    pattern.recent = verdicts.iter().map(|verdict| verdict.ts.clone()).collect();
    Ok(())
}
