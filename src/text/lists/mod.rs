//! The word lists, as data files. A stage puts the [`digest`] of those that it uses in its spec, so that an edit
//! to a list is a change of logic without anyone having to raise a version.
//!
//! A file has sections, each under a line `[name]`. Entries are separated by white space, `_` stands for a space
//! within one, and a line that starts with `#` is a comment.

use super::word_list::{WordList, entries};
use crate::engine::record::Id;

pub(crate) const ABBREVIATIONS: ListFile = ListFile(include_str!("abbreviations.txt"));
pub(crate) const COMMENTARY: ListFile = ListFile(include_str!("commentary.txt"));
pub(crate) const CONFLICT: ListFile = ListFile(include_str!("conflict.txt"));
pub(crate) const CREDENTIALS: ListFile = ListFile(include_str!("credentials.txt"));
pub(crate) const FOREIGN: ListFile = ListFile(include_str!("foreign.txt"));
pub(crate) const FUNCTION: ListFile = ListFile(include_str!("function.txt"));
pub(crate) const LANGUAGES: ListFile = ListFile(include_str!("languages.txt"));
pub(crate) const NOISE: ListFile = ListFile(include_str!("noise.txt"));
pub(crate) const OPPOSITES: ListFile = ListFile(include_str!("opposites.txt"));
pub(crate) const ORDERS: ListFile = ListFile(include_str!("orders.txt"));
pub(crate) const PURGE: ListFile = ListFile(include_str!("purge.txt"));
pub(crate) const ROLE: ListFile = ListFile(include_str!("role.txt"));
pub(crate) const STANCE: ListFile = ListFile(include_str!("stance.txt"));
pub(crate) const STANDALONE: ListFile = ListFile(include_str!("standalone.txt"));
pub(crate) const TITLE: ListFile = ListFile(include_str!("title.txt"));
pub(crate) const WORDING: ListFile = ListFile(include_str!("wording.txt"));

#[derive(Clone, Copy)]
pub(crate) struct ListFile(&'static str);

impl ListFile {
    /// In a `static`, a name that the file lacks fails the build.
    pub const fn list(self, name: &str) -> WordList {
        WordList::new(self.section(name))
    }

    /// What stands between `[name]` and the next section.
    pub const fn section(self, name: &str) -> &'static str {
        let mut rest = self.0;
        loop {
            assert!(!rest.is_empty(), "the file of word lists has no section of this name");
            let (heading, after) = split_at_byte(split_at_byte(rest, b'[').1, b']');
            if heading.eq_ignore_ascii_case(name) {
                return split_at_byte(after, b'[').0;
            }
            rest = after;
        }
    }
}

/// `str::split_once`, which cannot yet be called in a constant. Without `byte`, the second part is empty.
const fn split_at_byte(text: &str, byte: u8) -> (&str, &str) {
    let mut at = 0;
    while at < text.len() {
        if text.as_bytes()[at] == byte {
            return (text.split_at(at).0, text.split_at(at + 1).1);
        }
        at += 1;
    }
    (text, "")
}

/// Of the sections and their entries. Comments, line ends and wrapping do not count.
pub(crate) fn digest(files: &[ListFile]) -> Id {
    let all: Vec<&str> = files.iter().flat_map(|file| entries(file.0)).collect();
    Id::derive("word lists", &[all.join(" ").as_bytes()])
}

#[cfg(test)]
mod tests {
    use super::*;

    const PETS: ListFile = ListFile("# Pets.\n[small]\n# Not a dog.\ncat guinea_pig\n\n[large]\nhorse\n");

    #[test]
    fn a_section_has_its_own_entries_and_no_comment() {
        let found = ["cat", "guinea pig", "dog.", "horse", "large"].map(|word| PETS.list("small").has(word));
        assert_eq!(found, [true, true, false, false, false]);
        assert!(PETS.list("large").has("horse"));
    }

    #[test]
    fn the_digest_follows_the_entries_alone() {
        let of = |text| digest(&[ListFile(text)]);
        assert_eq!(of("[small]\r\ncat\r\nguinea_pig\r\n[large]\r\nhorse"), digest(&[PETS]));
        assert_ne!(of("[small]\ncat\n[large]\nguinea_pig horse"), digest(&[PETS]));
    }
}
