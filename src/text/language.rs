//! Telling English from other languages.

use super::word_list::{Word, WordList};
use super::words::FUNCTION;

/// Frequent words of Latin-script languages that are not English words too.
static FOREIGN: WordList = WordList::new(
    "el los las una unos del que por para con antes siempre nunca es está pero cuando hay \
     le les des une du est sont dans avec avant toujours jamais pas ne il faut nous sur et \
     der das den dem ein eine einen und ist sind nicht mit vor immer nie wird werden muss für auf zu \
     uma não dos das ao com sempre deve gli della delle che di non prima sono \
     het een van niet voor altijd zijn wordt yang dan tidak untuk dengan harus sebelum selalu \
     och inte att är ikke jest nie się przed bir ve için de la se",
);

/// Whether `words` are in a language other than English.
pub(crate) fn is_foreign(words: &[Word]) -> bool {
    let marked = words.iter().filter(|word| !word.is_ascii() || FOREIGN.has(word)).count();
    let english = || words.iter().filter(|word| word.len() > 1 && FUNCTION.has(word)).count();
    marked * 5 >= words.len().max(1) && marked > english()
}
