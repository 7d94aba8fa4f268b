//! Titles and file names.

use unicode_normalization::UnicodeNormalization;
use unicode_normalization::char::is_combining_mark;

use super::role::without_aside;
use crate::distill::passages::standalone::at_first_comma;
use crate::text::lists;
use crate::text::phrasing::{abridge, capitalized};
use crate::text::word_list::WordList;
use crate::text::words::{FUNCTION, words};

const MAX_TITLE_CHARS: usize = 68;
const MAX_SLUG_CHARS: usize = 50;
/// File systems allow 255 bytes for a name, and a character can take four.
const MAX_SLUG_BYTES: usize = 150;

static CLAUSE_BREAKS: WordList = lists::TITLE.list("clause_breaks");
static PHRASE_BREAKS: WordList = lists::TITLE.list("phrase_breaks");

/// The statement's main clause, or as much of it as ends well and fits a title. Failing that, its start and an ellipsis.
pub(super) fn of_statement(text: &str) -> String {
    let text = &without_aside(text);
    let opener = words(text).into_iter().next().unwrap_or_default();
    let has_preamble = CLAUSE_BREAKS.has(&opener) || PHRASE_BREAKS.has(&opener) || opener == "to";
    let main = at_first_comma(text).filter(|_| has_preamble).map_or(text.as_str(), |(_, main)| main);
    let spaced = main.trim_end_matches(['.', '!', '。', '！']).replace('—', " — ");
    let words: Vec<&str> = spaced.split_whitespace().collect();
    let title = |end: usize| capitalized(words[..end].join(" ").trim_end_matches([',', ';', ':']));
    let ends = |breaks: &'static WordList| {
        let is_end = |end: &usize| words[end - 1].ends_with([';', ':']) || breaks.has(words[*end]);
        (4..words.len()).filter(is_end).filter(|end| !FUNCTION.has(words[end - 1]) || words[end - 1] == "it")
    };
    let candidates = ends(&CLAUSE_BREAKS).chain([words.len()]).chain(ends(&PHRASE_BREAKS).rev());
    let fitting = candidates.map(title).find(|title| title.chars().count() <= MAX_TITLE_CHARS);
    fitting.unwrap_or_else(|| abridge(&title(words.len()), MAX_TITLE_CHARS))
}

/// Lower-case letters of any script, digits and single hyphens, whatever the title holds.
pub(super) fn slug(title: &str) -> Option<String> {
    let is_letter = |c: char| c.is_alphanumeric() || is_combining_mark(c);
    let title: String = title.replace(['\'', '’'], "").to_lowercase().nfc().collect();
    let mut slug = String::new();
    for word in title.split(|c| !is_letter(c)).filter(|word| !word.is_empty()) {
        let longer = if slug.is_empty() { word.to_owned() } else { format!("{slug}-{word}") };
        if longer.chars().count() <= MAX_SLUG_CHARS && longer.len() <= MAX_SLUG_BYTES {
            slug = longer;
        } else {
            // In a script without spaces, one word can be the whole title.
            if slug.is_empty() {
                slug =
                    word[..word.floor_char_boundary(MAX_SLUG_BYTES)].chars().take(MAX_SLUG_CHARS).collect();
            }
            break;
        }
    }
    (!slug.is_empty()).then_some(slug)
}

/// The same in ASCII, for readers that take nothing else. Accents are dropped, and so are other scripts.
pub(crate) fn ascii_slug(title: &str) -> Option<String> {
    let latin = title.replace(|c: char| c.is_alphabetic() && !c.is_ascii() && !is_latin(c), " ");
    slug(&deunicode::deunicode(&latin))
}

fn is_latin(letter: char) -> bool {
    matches!(u32::from(letter), 0xC0..=0x24F | 0x1E00..=0x1EFF)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_title_gives_a_safe_file_name_or_none() {
        assert_eq!(slug("../../etc/Pass wd\n").as_deref(), Some("etc-pass-wd"));
        assert_eq!(slug("C:\\Don't — ever").as_deref(), Some("c-dont-ever"));
        assert_eq!(slug("?! .."), None);
        assert!(slug(&"long words ".repeat(40)).unwrap().len() <= MAX_SLUG_CHARS);
        assert!(slug(&"在庫".repeat(200)).unwrap().len() <= MAX_SLUG_BYTES);
    }

    #[test]
    fn a_name_keeps_its_script_and_an_exported_one_is_ascii() {
        assert_eq!(slug("Đếm hàng tồn kho").as_deref(), Some("đếm-hàng-tồn-kho"));
        assert_eq!(slug("Ke\u{302}\u{301}t ca").as_deref(), Some("kết-ca"));
        assert_eq!(slug("在庫の確認。").as_deref(), Some("在庫の確認"));
        assert_eq!(ascii_slug("đếm-hàng-tồn-kho").as_deref(), Some("dem-hang-ton-kho"));
        assert_eq!(ascii_slug("在庫の確認"), None);
    }

    #[test]
    fn a_title_is_not_cut_at_a_comma() {
        for (statement, title) in [
            ("Label each new jar, lid included, before shelving it.", "Label each new jar, lid included"),
            ("If a jar has no label, throw away the jam because nobody can date it.", "Throw away the jam"),
        ] {
            assert_eq!(of_statement(statement), title);
        }
    }
}
