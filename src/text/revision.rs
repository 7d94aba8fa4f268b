//! Follows lines from one version of a text to another.

use similar::{DiffOp, DiffTag, TextDiff};

use super::phrasing::ended;

pub(crate) fn operations(old: &str, new: &str) -> Vec<DiffOp> {
    TextDiff::from_slices(&Vec::from_iter(old.lines()), &Vec::from_iter(new.lines())).ops().to_vec()
}

/// The lines of `new` that are not in `old`, each with the line of `old` that it replaces, if just one.
pub(crate) fn changed_lines(old: &str, new: &str) -> Vec<(usize, Option<usize>)> {
    let mut changed = Vec::new();
    for (tag, before, after) in operations(old, new).iter().map(DiffOp::as_tag_tuple) {
        if tag != DiffTag::Equal {
            changed.extend(after.clone().map(|line| {
                (line, (before.len() == after.len()).then(|| before.start + line - after.start))
            }));
        }
    }
    changed
}

/// For each line of `old`, where `new` has it unchanged.
pub(crate) fn places(old: &str, new: &str) -> Vec<Option<usize>> {
    let mut places = vec![None; old.lines().count()];
    for (tag, before, after) in operations(old, new).iter().map(DiffOp::as_tag_tuple) {
        if tag == DiffTag::Equal {
            before.zip(after).for_each(|(before, after)| places[before] = Some(after));
        }
    }
    places
}

/// `onto`, with the changes that lead from `old` to `new`.
///
/// No line that either side has added is lost: where both have changed the same line, both versions stand.
pub(crate) fn carry(old: &str, new: &str, onto: &str) -> String {
    let places = places(old, onto);
    let new_lines = Vec::from_iter(new.lines());
    let arrived = Vec::from_iter(onto.lines().filter(|line| old.lines().all(|known| known != *line)));
    let mut kept = Vec::from_iter(onto.lines().map(Some).chain([None]));
    let mut inserted = vec![Vec::new(); kept.len()];
    let end = kept.len() - 1;
    for (tag, before, after) in operations(old, new).iter().map(DiffOp::as_tag_tuple) {
        if tag == DiffTag::Equal {
            continue;
        }
        let replaced = Vec::from_iter(places[before.clone()].iter().flatten().copied());
        replaced.iter().for_each(|at| kept[*at] = None);
        let below = places.get(before.end).map_or(Some(end), |place| *place);
        let above = places[..before.start].iter().flatten().next_back().map(|at| at + 1);
        let place = replaced.first().copied().or(below).or(above).unwrap_or(end);
        inserted[place]
            .extend(new_lines[after].iter().filter(|line| line.is_empty() || !arrived.contains(line)));
    }
    ended(inserted.into_iter().zip(kept).flat_map(|(before, line)| before.into_iter().chain(line)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn changes_are_carried_to_their_place_and_no_added_line_is_lost() {
        let text = |letters: &str| String::from_iter(letters.chars().flat_map(|letter| [letter, '\n']));
        for (old, new, onto, expected) in [
            ("abc", "aXc", "zabc", "zaXc"),
            ("abc", "ac", "abcz", "acz"),
            ("abc", "abcX", "abcz", "abczX"),
            ("abc", "Xabc", "abz", "Xabz"),
            ("abc", "aXc", "azc", "azXc"),
            ("abc", "aXbc", "z", "zX"),
            ("abc", "abXc", "abXc", "abXc"),
            ("", "X", "", "X"),
        ] {
            assert_eq!(carry(&text(old), &text(new), &text(onto)), text(expected), "{old} {new} {onto}");
        }
    }
}
