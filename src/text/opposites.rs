//! Words that mean the opposite of each other.

use std::sync::LazyLock;

use foldhash::{HashMap, HashMapExt, HashSet};

use super::lists;
use super::word_list::{Word, entries};
use super::words::stem;

/// The axes that a stem lies on, and at which pole.
static POLES: LazyLock<HashMap<Word, Vec<(usize, bool)>>> = LazyLock::new(|| {
    let mut poles: HashMap<Word, Vec<_>> = HashMap::new();
    let axes = entries(lists::OPPOSITES.section("axes")).collect::<Vec<_>>().join(" ");
    for (axis, (one, other)) in axes.split(';').filter_map(|axis| axis.split_once('|')).enumerate() {
        for (words, pole) in [(one, true), (other, false)] {
            words.split_whitespace().for_each(|word| poles.entry(stem(word)).or_default().push((axis, pole)));
        }
    }
    poles
});

static NOT_NEGATED: LazyLock<HashSet<Word>> =
    LazyLock::new(|| entries(lists::OPPOSITES.section("not_negated")).map(stem).collect());

pub(super) fn poles(stem: &str) -> &'static [(usize, bool)] {
    POLES.get(stem).map_or(&[], Vec::as_slice)
}

/// Whether the two differ by a negating affix, as `safe` and `unsafe` or `import` and `export` do.
pub(super) fn by_affix(a: &str, b: &str) -> bool {
    let negates = |long: &str, short: &str| {
        let prefixed =
            |prefix: &&str| long.strip_prefix(prefix).is_some_and(|rest| stem(rest) == stem(short));
        short.len() >= 4
            && ["un", "in", "im", "ir", "il", "dis", "non", "de", "mis", "anti", "a"].iter().any(prefixed)
            && !NOT_NEGATED.contains(&stem(long))
    };
    let swaps = |a: &str, b: &str| {
        let same_rest = |(x, y): &(&str, &str)| {
            a.strip_prefix(x).zip(b.strip_prefix(y)).is_some_and(|(p, q)| p.len() >= 3 && stem(p) == stem(q))
        };
        [
            ("in", "ex"),
            ("im", "ex"),
            ("in", "out"),
            ("in", "de"),
            ("en", "de"),
            ("up", "down"),
            ("over", "under"),
            ("pre", "post"),
        ]
        .iter()
        .any(same_rest)
            || a.strip_suffix("ful").is_some_and(|root| b.strip_suffix("less") == Some(root))
    };
    negates(a, b) || negates(b, a) || swaps(a, b) || swaps(b, a)
}

#[cfg(test)]
mod tests {
    use super::by_affix;

    #[test]
    fn a_word_that_only_starts_like_a_negation_is_no_opposite() {
        for (a, b) in [("safe", "unsafe"), ("deactivated", "activate"), ("import", "export")] {
            assert!(by_affix(a, b), "{a} {b}");
        }
        for (a, b) in [("fault", "default"), ("defaults", "faults"), ("sign", "design"), ("play", "display")]
        {
            assert!(!by_affix(a, b), "{a} {b}");
        }
    }
}
