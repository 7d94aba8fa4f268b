//! Telling English from other languages, and comparing texts that the model cannot read.

use super::words::{FUNCTION, Word, WordList, words};
use crate::model::Vector;

const SPELLING_WIDTH: usize = 1024;

/// Frequent words of Latin-script languages that are not English words too.
static FOREIGN: WordList = WordList::new(
    "el los las una unos del que por para con antes siempre nunca es está pero cuando hay \
     le les des une du est sont dans avec avant toujours jamais pas ne il faut nous sur et \
     der das den dem ein eine einen und ist sind nicht mit vor immer nie wird werden muss für auf zu \
     uma não dos das ao com sempre deve gli della delle che di non prima sono \
     het een van niet voor altijd zijn wordt yang dan tidak untuk dengan harus sebelum selalu \
     och inte att är ikke jest nie się przed bir ve için de la se",
);

/// Scripts that put no spaces between words: Thai, Lao, Myanmar, Khmer, kana and Han.
pub(crate) fn is_unspaced(character: char) -> bool {
    matches!(
        u32::from(character),
        0x0E00..=0x0EFF | 0x1000..=0x109F | 0x1780..=0x17FF | 0x3040..=0x30FF
            | 0x3400..=0x9FFF | 0xF900..=0xFAFF | 0x20000..=0x2FFFF
    )
}

/// Whether `words` are in a language other than English.
pub(crate) fn is_foreign(words: &[Word]) -> bool {
    let marked = words.iter().filter(|word| !word.is_ascii() || FOREIGN.has(word)).count();
    let english = || words.iter().filter(|word| word.len() > 1 && FUNCTION.has(word)).count();
    marked * 5 >= words.len().max(1) && marked > english()
}

/// A vector of the text's words and pairs of words, for text whose embedding means nothing.
pub(crate) fn spelling_vector(text: &str) -> Vector {
    let (words, mut counts) = (words(text), vec![0i8; SPELLING_WIDTH]);
    for gram in words.windows(1).chain(words.windows(2)) {
        let hash = blake3::hash(gram.join(" ").as_bytes());
        let [low, high, sign, ..] = *hash.as_bytes();
        let count = &mut counts[usize::from(u16::from_le_bytes([low, high])) % SPELLING_WIDTH];
        *count = count.saturating_add(if sign % 2 == 0 { 16 } else { -16 });
    }
    Vector::new(counts)
}
