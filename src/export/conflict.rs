//! A block that a merge has left in conflict. Either side will do, since the block is written afresh.

use std::ops::Range;

use crate::home::instruction_files::{BEGIN, END, find_block};

/// The lines of a conflict, its markers included, and those of each side.
struct Conflict {
    whole: Range<usize>,
    sides: [Range<usize>; 2],
}

fn conflicts(lines: &[&str]) -> Vec<Conflict> {
    let next = |from: usize, markers: &[&str]| {
        (from..lines.len())
            .find(|at| markers.contains(&lines[*at].split_whitespace().next().unwrap_or_default()))
    };
    let after = |from: usize| {
        let start = next(from, &["<<<<<<<"])?;
        let ours_end = next(start, &["|||||||", "======="])?;
        let middle = next(ours_end, &["======="])?;
        let end = next(middle, &[">>>>>>>"])?;
        Some(Conflict { whole: start..end + 1, sides: [start + 1..ours_end, middle + 1..end] })
    };
    std::iter::successors(after(0), |last| after(last.whole.end)).collect()
}

/// The numbers of the `lines` that are left once each conflict at the block is decided for our side; `None` where
/// there is no such conflict. It fails with the line of the first, counted from 1, where the user's own lines differ too.
pub(super) fn resolved(lines: &[&str]) -> Result<Option<Vec<usize>>, usize> {
    let first = lines.iter().position(|line| line.trim_start_matches('\u{feff}').starts_with(BEGIN));
    let Some((first, last)) = first.zip(lines.iter().rposition(|line| line.starts_with(END))) else {
        return Ok(None);
    };
    let mut conflicts = conflicts(lines);
    conflicts.retain(|conflict| conflict.whole.start <= last && first < conflict.whole.end);
    let Some(earliest) = conflicts.first() else { return Ok(None) };
    let [ours, theirs] = [0, 1].map(|side: usize| {
        let stays =
            |at: &usize| conflicts.iter().all(|it| !it.whole.contains(at) || it.sides[side].contains(at));
        Vec::from_iter((0..lines.len()).filter(stays))
    });
    let own_lines = |side: &[usize]| {
        let mut own = Vec::from_iter(side.iter().map(|at| lines[*at]));
        own.drain(find_block(&own).ok()?.unwrap_or_default());
        Some(Vec::from_iter(own.into_iter().map(str::trim).filter(|line| !line.is_empty())))
    };
    match (own_lines(&ours), own_lines(&theirs)) {
        (Some(a), Some(b)) if a == b => Ok(Some(ours)),
        _ => Err(earliest.whole.start + 1),
    }
}
