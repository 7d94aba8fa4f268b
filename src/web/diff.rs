//! Marks the words that differ between a line and the one that it replaces.

use maud::{Markup, html};
use similar::{ChangeTag, TextDiff};

use crate::Change;

/// Lines that have less in common are different lines, not versions of one.
const MIN_LIKENESS: f32 = 0.3;

/// The markup of each of `lines`, which are in the order of a diff. A line that was only added to has none,
/// since its new version shows all of it.
pub(super) fn words(lines: &[(Change, &str)]) -> Vec<Option<Markup>> {
    let mut marked: Vec<_> = lines
        .iter()
        .map(|(_, text)| {
            Some(html! {
                (text)
            })
        })
        .collect();
    let mut removed = std::collections::VecDeque::new();
    for (at, (change, new)) in lines.iter().enumerate() {
        match change {
            Change::Removed => removed.push_back(at),
            Change::Added => {
                let Some(old) = removed.pop_front() else { continue };
                let diff = TextDiff::from_words(lines[old].1, *new);
                if let Some(addition) = new.strip_prefix(lines[old].1).filter(|_| !lines[old].1.is_empty()) {
                    (marked[old], marked[at]) = (
                        None,
                        Some(html! {
                            (lines[old].1)
                            ins { (addition) }
                        }),
                    );
                } else if diff.ratio() >= MIN_LIKENESS {
                    let pieces: Vec<_> =
                        diff.iter_all_changes().map(|change| (change.tag(), change.value())).collect();
                    (marked[old], marked[at]) =
                        (Some(side(&pieces, ChangeTag::Delete)), Some(side(&pieces, ChangeTag::Insert)));
                }
            }
            Change::Unchanged => removed.clear(),
            Change::Updated => {}
        }
    }
    marked
}

fn side(pieces: &[(ChangeTag, &str)], own: ChangeTag) -> Markup {
    let shown: Vec<_> = pieces.iter().filter(|(tag, _)| *tag == own || *tag == ChangeTag::Equal).collect();
    html! {
        @for run in shown.chunk_by(|a, b| a.0 == b.0) {
            @let text = run.iter().map(|(_, text)| *text).collect::<String>();
            @match run[0].0 {
                ChangeTag::Equal => (text),
                ChangeTag::Delete => del { (text) },
                ChangeTag::Insert => ins { (text) },
            }
        }
    }
}

pub(super) fn sign(change: Change) -> &'static str {
    match change {
        Change::Added => "+",
        Change::Removed => "−",
        Change::Updated => "~",
        Change::Unchanged => "",
    }
}

/// The lines that differ between two texts.
pub(super) fn between(old: &str, new: &str) -> Markup {
    let old: Vec<_> = old.lines().collect();
    let new: Vec<_> = new.lines().collect();
    let diff = TextDiff::from_slices(&old, &new);
    let lines: Vec<_> =
        diff.iter_all_changes().map(|change| (Change::of(change.tag()), change.value())).collect();
    let changed = lines
        .iter()
        .zip(words(&lines))
        .filter_map(|((change, _), text)| Some((change, text.filter(|_| *change != Change::Unchanged)?)));
    html! {
        div.diff {
            @for (change, text) in changed {
                div.row.(crate::text::phrasing::variant_name(change)) {
                    span.number {}
                    span.sign { (sign(*change)) }
                    span.text { (text) }
                }
            }
        }
    }
}
