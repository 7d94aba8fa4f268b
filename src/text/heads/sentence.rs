//! What kind of thing a sentence of the agent's is: a lesson of some use, grand talk, or no lesson at all.

use std::sync::LazyLock;

use super::softmax::CERTAIN;
use super::word_head::WordHead;
use crate::engine::record::Id;
use crate::text::language::{self, Cue};
use crate::text::words::words;

pub(super) const FILE: &[u8] = include_bytes!("../../../models/sentence-head.bin");
static HEAD: LazyLock<WordHead<{ LABELS.len() }>> = LazyLock::new(|| WordHead::read(FILE));
/// Fitted to the same examples, with their embeddings under the default model.
pub(super) const EMBEDDING_FILE: &[u8] = include_bytes!("../../../models/sentence-embedding-head.bin");
static EMBEDDING_HEAD: LazyLock<WordHead<{ LABELS.len() }>> =
    LazyLock::new(|| WordHead::read(EMBEDDING_FILE));

/// In the order of [`Kind`].
pub(super) const LABELS: [&str; 12] = [
    "advice",
    "problem",
    "fact",
    "event",
    "trait",
    "principle",
    "lofty",
    "remark",
    "criticised",
    "statistic",
    "musing",
    "leaning",
];
/// What `why` says of the last labels, which are no lessons.
const FAULTS: [&str; 5] = [
    "a remark on a person or a post",
    "a view that the writer only reports",
    "an experiment or a figure that nothing backs",
    "a musing that claims nothing",
    "refers to something outside itself",
];
/// A sentence is dropped only where the head is fairly sure, since a lesson that is lost here is lost for good.
const DROPPING_CHANCE: i32 = 6500;

/// The kinds that stand alone. `models/sentence-examples/README.md` defines them.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Kind {
    Advice,
    Problem,
    Fact,
    Event,
    Trait,
    Principle,
    Lofty,
}

/// How likely a sentence is to be of each kind.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Kinds([i32; LABELS.len()]);

/// For the spec of a stage that uses the head.
pub(crate) fn digest() -> Id {
    static DIGEST: LazyLock<Id> = LazyLock::new(|| Id::derive("head", &[FILE]));
    *DIGEST
}

impl Kinds {
    /// By its words alone.
    pub fn of(text: &str) -> Self {
        Self::under(&HEAD, text, &[])
    }

    /// Tells more surely what is of use. The `embedding` must be the default model's.
    pub fn with_embedding(text: &str, embedding: &[i8]) -> Self {
        // The embedding alone is too sure of a short sentence, so the two heads are averaged.
        let (Self(both), Self(words)) = (Self::under(&EMBEDDING_HEAD, text, embedding), Self::of(text));
        Self(std::array::from_fn(|at| i32::midpoint(both[at], words[at])))
    }

    /// The heads know only English. In another language a few cues decide, and every sentence stands alone.
    fn under(head: &WordHead<{ LABELS.len() }>, text: &str, embedding: &[i8]) -> Self {
        let words = words(text);
        if !language::is_foreign(&words) {
            return Self(head.chances(text, embedding));
        }
        let has = |cue| language::has_cue(&words, cue);
        let kind = match () {
            () if has(Cue::Past) => Kind::Event,
            () if has(Cue::Oneself) => Kind::Trait,
            () if has(Cue::Advice) => Kind::Advice,
            () => Kind::Fact,
        };
        Self(std::array::from_fn(|at| if at == kind as usize { CERTAIN } else { 0 }))
    }

    /// That it is of any of `kinds`.
    pub fn chance(&self, kinds: &[Kind]) -> i32 {
        kinds.iter().map(|kind| self.0[*kind as usize]).sum()
    }

    fn faults(&self) -> &[i32] {
        &self.0[LABELS.len() - FAULTS.len()..]
    }

    /// The chance that it stands alone and is not lofty.
    pub fn clarity(&self) -> i32 {
        CERTAIN - self.faults().iter().sum::<i32>() - self.chance(&[Kind::Lofty])
    }

    /// Why it is no lesson, if it is none.
    pub fn fault(&self) -> Option<&'static str> {
        let likeliest = self.faults().iter().zip(FAULTS).max_by_key(|(chance, _)| **chance)?.1;
        (self.faults().iter().sum::<i32>() >= DROPPING_CHANCE).then_some(likeliest)
    }
}
