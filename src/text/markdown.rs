//! The little Markdown structure that layers have, by line, so that an edit can leave the rest alone.

use std::ops::Range;

use super::prose::{self, list_item};

const HEADING_MARKS: [char; 5] = ['#', '*', '_', ':', ' '];

/// How many lines the front matter takes, with its fences. Prose between two rules is none.
pub(crate) fn front_matter_lines(text: &str) -> usize {
    let mut lines = text.lines().map(str::trim_end);
    if lines.next() != Some("---") {
        return 0;
    }
    let Some(length) = lines.clone().position(|line| line == "---") else { return 0 };
    let is_field = |line: &str| {
        let key = line.split_once(": ").map(|(key, _)| key).or(line.strip_suffix(':')).unwrap_or_default();
        key.starts_with(|c: char| c.is_ascii_lowercase()) && !key.contains(' ')
    };
    let mut written = lines.take(length).filter(|line| !line.is_empty() && !line.starts_with('#'));
    let is_yaml = |line: &str| {
        line.starts_with([' ', '\t']) || line.starts_with("- ") || is_field(&line.to_ascii_lowercase())
    };
    if written.next().is_some_and(is_field) && written.all(is_yaml) { length + 2 } else { 0 }
}

/// Whether the file has anything for an agent to read. A template that is still nothing but its comment has not.
pub(crate) fn says_something(text: &str) -> bool {
    let has_words = |line: &str| line.contains(char::is_alphanumeric);
    if text.contains("<!--") {
        !blocks(text).is_empty()
    } else {
        text.lines().skip(front_matter_lines(text)).any(has_words)
    }
}

/// The first line, counted from 1, of a conflict that a merge has left. Fenced code may show one as an example.
pub(crate) fn merge_conflict(text: &str) -> Option<usize> {
    let mut in_code = false;
    let is_marker = |line: &str| {
        in_code ^= line.trim_start().starts_with("```");
        !in_code && ["<<<<<<<", ">>>>>>>"].contains(&line.split(' ').next().unwrap_or_default())
    };
    text.lines().position(is_marker).map(|at| at + 1)
}

pub(crate) fn indentation(line: &str) -> usize {
    line.len() - line.trim_start().len()
}

/// The text under `key` in the front matter, without quotation marks and with any lines that continue it.
pub(crate) fn front_matter_value(text: &str, key: &str) -> Option<String> {
    let value =
        |line: &'_ str| Some(line.trim_start().strip_prefix(key)?.strip_prefix(':')?.trim().to_owned());
    let mut lines = text.lines().take(front_matter_lines(text)).skip_while(|line| value(line).is_none());
    let first = lines.next()?;
    let opening = value(first).filter(|opening| !matches!(opening.trim_end_matches(['-', '+']), ">" | "|"));
    let rest =
        lines.take_while(|line| indentation(line) > indentation(first)).map(|line| line.trim().to_owned());
    let whole = opening.into_iter().chain(rest).collect::<Vec<_>>().join(" ");
    let unquoted =
        serde_json::from_str(&whole).unwrap_or_else(|_| whole.trim_matches(['"', '\'', ' ']).to_owned());
    Some(unquoted).filter(|value: &String| !value.is_empty())
}

/// The line without its list marker or a bold label such as `**Do:**`.
pub(crate) fn unlabelled(line: &str) -> &str {
    let line = list_item(line).unwrap_or(line).trim();
    line.strip_prefix("**")
        .and_then(|rest| rest.split_once(":**"))
        .map_or(line, |(_, rest)| rest.trim_start())
}

/// The name, if the line is a heading: with `#`, all bold, or a few words and a colon.
pub(crate) fn heading(line: &str) -> Option<&str> {
    let line = line.trim();
    let name = line.trim_matches(HEADING_MARKS);
    let bold = line.starts_with("**")
        && line.trim_end_matches(':').ends_with("**")
        && !name.contains("**")
        && !name.ends_with('.');
    let label = line.ends_with(':') && list_item(line).is_none() && name.split_whitespace().count() <= 6;
    let hashes = line.starts_with('#') && line.trim_start_matches('#').starts_with(' ');
    (hashes || bold || label).then_some(name)
}

/// `text` without emphasis marks and with single spaces.
pub(crate) fn plain(text: &str) -> String {
    let mut plain = String::with_capacity(text.len());
    let mut in_code = false;
    for word in text.split_whitespace() {
        if !plain.is_empty() {
            plain.push(' ');
        }
        if !in_code && !word.contains(['*', '`']) {
            plain.push_str(word);
            continue;
        }
        // A lone star, a glob and a product are content.
        let is_content = word == "*"
            || word.starts_with("*.")
            || word.contains("/*")
            || (word.matches('*').count() == 1 && word.bytes().any(|b| b.is_ascii_digit()));
        for character in word.chars() {
            in_code ^= character == '`';
            if character != '*' || in_code || is_content {
                plain.push(character);
            }
        }
    }
    plain.trim().to_owned()
}

/// A list item or a paragraph.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Block {
    /// The last heading before it.
    pub section: String,
    /// Counted from 0.
    pub lines: Range<usize>,
    /// Without marker, emphasis or enclosing quotation marks.
    pub text: String,
    pub listed: bool,
}

/// Every list item and paragraph outside front matter, comments and fenced code. A table's row is a paragraph.
pub(crate) fn blocks(text: &str) -> Vec<Block> {
    let mut blocks: Vec<Block> = Vec::new();
    let mut section = String::new();
    let skipped = front_matter_lines(text);
    let body = &text[text.split_inclusive('\n').take(skipped).map(str::len).sum()..];
    for line in prose::lines(body) {
        let words = &body[line.span];
        let number = skipped + line.number;
        if !words.chars().any(char::is_alphanumeric) {
            continue;
        }
        let name = if line.is_heading { Some(words.trim_matches(HEADING_MARKS)) } else { heading(words) };
        match (name, blocks.last_mut()) {
            (Some(name), _) if !line.listed => name.clone_into(&mut section),
            (_, Some(open))
                if line.continues && !line.listed && !line.is_table_row && open.lines.end == number =>
            {
                open.text = format!("{} {words}", open.text);
                open.lines.end += 1;
            }
            _ => blocks.push(Block {
                section: section.clone(),
                lines: number..number + 1,
                text: words.to_owned(),
                listed: line.listed,
            }),
        }
    }
    for block in &mut blocks {
        block.text = plain(&block.text);
        if let Some(inner) =
            block.text.strip_prefix(['"', '“']).and_then(|rest| rest.strip_suffix(['"', '”']))
        {
            block.text = inner.to_owned();
        }
    }
    blocks
}

/// A constitution's clauses: its list items, or its paragraphs where it has no list.
pub(crate) fn clauses(text: &str) -> Vec<Block> {
    let mut blocks = blocks(text);
    if blocks.iter().any(|block| block.listed) {
        blocks.retain(|block| block.listed);
    }
    blocks
}

/// Fails unless `new` has the sections of `old`, in order, each with as many clauses.
pub(crate) fn check_same_structure(old: &str, new: &str) -> Result<(), String> {
    let headings = |text| {
        str::lines(text).filter(|line| list_item(line).is_none()).filter_map(heading).collect::<Vec<_>>()
    };
    let sections = |text| clauses(text).into_iter().map(|clause| clause.section).collect::<Vec<_>>();
    let before = sections(old);
    let after = sections(new);
    if headings(old) != headings(new) {
        Err("it changes the sections or their order".to_owned())
    } else if before.len() != after.len() || blocks(old).len() != blocks(new).len() {
        Err(format!(
            "it adds or removes a clause or a paragraph ({} clauses before, {} after)",
            before.len(),
            after.len()
        ))
    } else if before != after {
        Err("it moves a clause to another section".to_owned())
    } else {
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn clauses_are_found_under_every_style_of_section() {
        let text = "# Title\n\nA preamble.\n\nCare:\n- \"Be kind.\"\n\n**Truth**\n1. Say what\n   happened.\n<!-- - not this\n- nor this -->\n## Limits\n* Ask **first**.\n";
        let found: Vec<_> = clauses(text).into_iter().map(|c| (c.section, c.text, c.lines)).collect();
        let expected = [
            ("Care", "Be kind.", 5..6),
            ("Truth", "Say what happened.", 8..10),
            ("Limits", "Ask first.", 13..14),
        ];
        assert_eq!(
            found,
            expected.map(|(section, text, lines)| (section.to_owned(), text.to_owned(), lines))
        );
    }

    #[test]
    fn prose_counts_where_there_is_no_list() {
        assert_eq!(clauses("---\nname: x\n---\n# T\nDo no harm.\n\nKeep your word.").len(), 2);
        let table =
            clauses("| Value | Meaning |\n|---|---|\n| Care | Do no harm. |\n| Truth | Keep your word. |");
        assert_eq!(table.last().unwrap().text, "| Truth | Keep your word. |");
    }

    #[test]
    fn emphasis_goes_and_globs_stay() {
        assert_eq!(
            plain("**Never**  commit *any* `a * b` or *.log files"),
            "Never commit any `a * b` or *.log files"
        );
    }
}
