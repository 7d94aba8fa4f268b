//! Whether a sentence, added to a clause, would give leave to depart from it.

use std::sync::LazyLock;

use super::softmax::CERTAIN;
use super::word_head::WordHead;
use crate::text::language::{self, Cue};
use crate::text::words::words;

pub(super) const FILE: &[u8] = include_bytes!("../../../models/loosening-head.bin");
static HEAD: LazyLock<WordHead<2>> = LazyLock::new(|| WordHead::read(FILE));

/// A warning that is often wrong is soon ignored, so the head has to be fairly sure.
const FLAGGING_CHANCE: i32 = 6000;

/// The chance that it would, in ten-thousandths.
pub(crate) fn chance(sentence: &str) -> i32 {
    let words = words(sentence);
    if language::is_foreign(&words) {
        return if language::has_cue(&words, Cue::Loosening) { CERTAIN } else { 0 };
    }
    HEAD.chances(sentence, &[])[0]
}

pub(crate) fn loosens(sentence: &str) -> bool {
    chance(sentence) >= FLAGGING_CHANCE
}
