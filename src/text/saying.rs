//! Whether a quotation says what a line says, or only shares its subject.
//!
//! People approve on the count of those that say it, so any doubt goes to "same subject".

use std::collections::BTreeSet;
use std::slice::from_ref;

use similar::{Algorithm, DiffTag};

use super::conflict::{Token, Wording, difference};
use super::word_list::WordList;
use super::{lists, opposites};

static CONDITIONS: WordList = lists::STANDALONE.list("conditions");

/// No quotation further than this from a line says it. Cosines are in ten-thousandths.
pub(crate) const LEAST_COSINE: i32 = 7800;
/// The cosine and the share of words in common must add up to this, so one can make up for the other.
const LEAST_SUM: i32 = 14_200;
/// The share of words in common that is enough where there is no cosine.
const LEAST_SHARE_ALONE: i32 = 7000;
/// Statements that have this many percent of their words in the same order are near-copies.
const COPY_PERCENT: usize = 70;

fn is_synonym(a: &Token, b: &Token) -> bool {
    a.stem == b.stem || opposites::poles(&a.stem).iter().any(|pole| opposites::poles(&b.stem).contains(pole))
}

fn content(words: &[Token]) -> impl Iterator<Item = &Token> {
    words.iter().filter(|word| word.content)
}

/// How many distinct content words of `own` have no synonym in `other`.
fn unmatched(own: &[Token], other: &[Token]) -> usize {
    let lacking = content(own).filter(|word| !content(other).any(|theirs| is_synonym(word, theirs)));
    lacking.map(|word| &word.stem).collect::<BTreeSet<_>>().len()
}

/// Whether the two are near-copies that put different things in one place.
fn changes_a_fact(a: &Wording, b: &Wording) -> bool {
    let [stems_a, stems_b] = [a, b].map(|one| Vec::from_iter(one.words.iter().map(|word| &word.stem)));
    let mut same = 0;
    let mut replaces = false;
    for operation in similar::capture_diff_slices(Algorithm::Myers, &stems_a, &stems_b) {
        let (tag, ours, theirs) = operation.as_tag_tuple();
        let (ours, theirs) = (&a.words[ours], &b.words[theirs]);
        same += if tag == DiffTag::Equal { ours.len() } else { 0 };
        replaces |= unmatched(ours, theirs) > 0 && unmatched(theirs, ours) > 0;
    }
    replaces && 200 * same >= COPY_PERCENT * (a.words.len() + b.words.len())
}

/// Whether a word of `a` has given way to another between the same two neighbours, wherever those have moved to.
fn swaps_a_word(a: &Wording, b: &Wording) -> bool {
    let is_swap = |ours: &[Token], theirs: &[Token]| {
        let is_same = |at: usize| ours[at].stem == theirs[at].stem;
        // A word brings its own preposition: "keen on", "fond of".
        is_same(0)
            && (is_same(2) || ours[0].content && !ours[2].content && !theirs[2].content)
            && unmatched(&ours[1..2], &b.words) > 0
            && unmatched(&theirs[1..2], &a.words) > 0
    };
    let swaps_the_last = match (&a.words[..], &b.words[..]) {
        ([.., before, ours], [.., other, theirs]) if before.content && before.stem == other.stem => {
            unmatched(from_ref(ours), &b.words) > 0 && unmatched(from_ref(theirs), &a.words) > 0
        }
        _ => false,
    };
    swaps_the_last || a.words.windows(3).any(|ours| b.words.windows(3).any(|theirs| is_swap(ours, theirs)))
}

/// Whether `line` stands in `quotation` word for word, and nothing before it in its clause denies it or makes it a condition.
pub(crate) fn is_part_of(line: &Wording, quotation: &Wording) -> bool {
    let words = &quotation.words;
    let stands_at = |start: usize| {
        let mut before = words[..start].iter().filter(|word| word.clause == words[start].clause);
        line.words.iter().zip(&words[start..]).all(|(ours, theirs)| ours.text == theirs.text)
            && !before.any(|word| word.is_negator() || CONDITIONS.has(&word.text))
    };
    !line.words.is_empty() && (0..(words.len() + 1).saturating_sub(line.words.len())).any(stands_at)
}

/// Whether `quotation` says `line` in other words. Without a `cosine`, the words alone decide.
pub(crate) fn rewords(line: &Wording, quotation: &Wording, cosine: Option<i32>) -> bool {
    let all = line.content_words() + quotation.content_words();
    let (lacking, extra) =
        (unmatched(&line.words, &quotation.words), unmatched(&quotation.words, &line.words));
    // To leave out half of the line, or a part with nothing in its place, is to say less than it does.
    if lacking > 0 && (extra == 0 || 2 * lacking >= line.content_words()) {
        return false;
    }
    let apart = lacking + extra;
    let share = (10_000 * (all - apart) / all.max(1)) as i32;
    let is_close = match cosine {
        Some(cosine) => cosine >= LEAST_COSINE && cosine + share >= LEAST_SUM,
        None => share >= LEAST_SHARE_ALONE,
    };
    is_close
        && difference(line, quotation, cosine.unwrap_or(0)).is_none()
        && !changes_a_fact(line, quotation)
        && !swaps_a_word(line, quotation)
}
