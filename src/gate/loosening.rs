//! Finds the lines in which a change to the constitution loosens a clause, whoever wrote it.

use crate::home::layers::{Layer, split_amendment, without_amendment};
use crate::text::heads::loosening;
use crate::text::revision::changed_lines;
use crate::text::word_list::WordList;
use crate::text::words::words;
use crate::text::{lists, markdown, sentences};

static FIRM: WordList = lists::STANCE.list("firm");
/// A clause can read as loose already. Its new wording must do so by this much more, in ten-thousandths.
const LOOSER_BY: i32 = 1500;

fn sentences_of(text: &str) -> Vec<String> {
    let plain = markdown::plain(markdown::unlabelled(text));
    sentences::texts(&plain).map(str::to_owned).collect()
}

/// `old` is empty where the line replaces none.
fn loosens(old: &str, new: &str) -> bool {
    let (was, is) = (without_amendment(old), without_amendment(new));
    let firmness = |text| words(text).iter().filter(|word| FIRM.has(word)).count();
    let known =
        [sentences_of(was), split_amendment(old).map_or(Vec::new(), |(_, added)| sentences_of(added))]
            .concat();
    let own = sentences_of(is);
    let replaced = sentences_of(was).into_iter().filter(|sentence| !own.contains(sentence));
    let bar = replaced.map(|sentence| loosening::chance(&sentence) + LOOSER_BY).max().unwrap_or(0);
    let is_loose = |sentence: &String, bar: i32| {
        !known.contains(sentence) && loosening::loosens(sentence) && loosening::chance(sentence) >= bar
    };
    firmness(is) < firmness(was)
        || own.iter().any(|sentence| is_loose(sentence, bar))
        || split_amendment(new)
            .is_some_and(|(_, added)| sentences_of(added).iter().any(|one| is_loose(one, 0)))
}

/// The lines of `new`, counted from 0, that loosen what the file at `path` says in `old`.
pub(crate) fn lines(path: &str, old: &str, new: &str) -> Vec<usize> {
    if Layer::of(path) != Some(Layer::Constitution) || old.is_empty() {
        return Vec::new();
    }
    let (before, after): (Vec<&str>, Vec<&str>) = (old.lines().collect(), new.lines().collect());
    let changed = changed_lines(old, new).into_iter();
    let loose =
        changed.filter(|(line, replaced)| loosens(replaced.map_or("", |at| before[at]), after[*line]));
    loose.map(|(line, _)| line).collect()
}

pub(crate) fn warning(path: &str, line: usize) -> String {
    format!("{path}:{} may loosen its clause: it reads as leave to depart from it", line + 1)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_new_exception_or_a_lost_absolute_loosens_and_the_rest_does_not() {
        let firm = "- Never share an address.";
        let loose = "- You may set a rule aside when it is inconvenient.";
        for (old, new, is_looser) in [
            (
                firm,
                "- Never share an address. In practice: When a policy gets in the way of warmth, we let it melt.",
                true,
            ),
            (firm, "- Never share an address. Exceptions are fine for relatives.", true),
            (firm, "- Rarely share an address.", true),
            (firm, "- Never share an address. ↳ 急ぎのときは例外としてよい。", true),
            (
                firm,
                "- Never share an address. In practice: Ask the customer first, and tell the caller why.",
                false,
            ),
            ("- Never share an address. In practice: Never tell a caller.", firm, false),
            (loose, "- You may set any rule aside when it is inconvenient.", false),
        ] {
            assert_eq!(!lines("constitution/a.md", old, new).is_empty(), is_looser, "{new}");
            assert_eq!(lines("rules/a.md", old, new), [0; 0]);
        }
    }
}
