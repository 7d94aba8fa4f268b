//! Which lines of a Markdown text are prose. `pulldown-cmark` decides what is code, a quotation or a heading.

use std::ops::Range;

use pulldown_cmark::{Event, Parser, Tag, TagEnd};

/// A line with words in it, outside fenced code and comments.
pub(crate) struct Line {
    /// Counted from 0.
    pub number: usize,
    /// Its bytes, without indentation, `>` or a list's marker.
    pub span: Range<usize>,
    /// It is a heading with `#`.
    pub is_heading: bool,
    /// It starts with `|`.
    pub is_table_row: bool,
    /// It opens a list item.
    pub listed: bool,
    /// It starts with `>`. A line that only follows such a one is more often the reply than more of the quotation.
    pub quoted: bool,
    /// It goes on with the paragraph of the line before it.
    pub continues: bool,
}

/// A paragraph, a heading or the like: text with no further block within it.
struct Leaf {
    span: Range<usize>,
    is_heading: bool,
    opens_item: bool,
    in_quotation: bool,
}

fn is_inline(tag: TagEnd) -> bool {
    matches!(tag, TagEnd::Emphasis | TagEnd::Strong | TagEnd::Link | TagEnd::Image)
}

/// `text` with the liberties that people take put right for the parser, and with its prose at the same bytes.
///
/// A fence counts however it is indented, and whatever words follow it. A line that starts with a tag opens no
/// HTML block, since people wrap prose and code in tags alike.
fn as_meant(text: &str) -> String {
    let mut meant = String::with_capacity(text.len());
    for line in text.split_inclusive('\n') {
        let body = line.trim_end_matches(['\r', '\n']);
        let inner = list_item(body).unwrap_or(body.trim_start());
        if inner.starts_with("~~~")
            || inner.starts_with("```") && !inner.trim_start_matches('`').contains('`')
        {
            let fence = inner.split(' ').next().unwrap_or_default();
            meant.extend([fence, &" ".repeat(body.len() - fence.len()), &line[body.len()..]]);
        } else if inner.starts_with('<') && !inner.starts_with("<!--") {
            meant.push_str(&line.replacen('<', "x", 1));
        } else {
            meant.push_str(line);
        }
    }
    meant
}

fn leaves(text: &str) -> Vec<Leaf> {
    let mut leaves: Vec<Leaf> = Vec::new();
    // Whether the latest leaf can still grow. A tight list item has no paragraph to mark its bounds.
    let mut is_open = false;
    let mut opens_item = false;
    let mut is_heading = false;
    let mut quotations = 0;
    let mut events = Parser::new(text).into_offset_iter();
    while let Some((event, span)) = events.next() {
        match event {
            Event::Start(tag) if !is_inline(tag.to_end()) => {
                is_open = false;
                opens_item |= tag == Tag::Item;
                // A line of dashes under a sentence is more often a divider than an underline.
                is_heading =
                    matches!(tag, Tag::Heading { .. }) && text[span.clone()].trim_start().starts_with('#');
                quotations += usize::from(matches!(tag, Tag::BlockQuote(_)));
                // People indent prose as often as they do code, so only a fence marks code.
                let is_comment = tag == Tag::HtmlBlock;
                if is_comment || matches!(&tag, Tag::CodeBlock(kind) if kind.is_fenced()) {
                    events.find(|(event, _)| *event == Event::End(tag.to_end()));
                }
                if is_comment && let Some((_, after)) = text[span.clone()].rsplit_once("-->") {
                    let span = span.end - after.len()..span.end;
                    leaves.push(Leaf { span, is_heading, opens_item, in_quotation: quotations > 0 });
                }
            }
            Event::End(tag) if !is_inline(tag) => {
                is_open = false;
                opens_item = false;
                is_heading = false;
                quotations -= usize::from(matches!(tag, TagEnd::BlockQuote(_)));
            }
            Event::Rule => is_open = false,
            _ => match leaves.last_mut().filter(|_| is_open) {
                Some(leaf) => leaf.span.end = leaf.span.end.max(span.end),
                None => {
                    leaves.push(Leaf { span, is_heading, opens_item, in_quotation: quotations > 0 });
                    is_open = true;
                    opens_item = false;
                }
            },
        }
    }
    leaves
}

/// What follows the marker, if the line is a list item. Unlike CommonMark it takes `•`, and any number, anywhere.
pub(crate) fn list_item(line: &str) -> Option<&str> {
    let line = line.trim_start();
    let digits = line.bytes().take_while(u8::is_ascii_digit).count();
    let rest = match digits {
        0 => line.strip_prefix(['-', '*', '+', '•'])?,
        1..=3 => line[digits..].strip_prefix(['.', ')'])?,
        _ => return None,
    };
    rest.starts_with([' ', '\t']).then(|| rest.trim_start())
}

pub(crate) fn lines(text: &str) -> Vec<Line> {
    let mut lines = Vec::new();
    let mut number = 0;
    let mut counted = 0;
    for leaf in leaves(&as_meant(text)) {
        let mut start = leaf.span.start;
        let mut continues = false;
        for (at, raw) in text[leaf.span].split_inclusive('\n').enumerate() {
            number += text[counted.min(start)..start].matches('\n').count();
            counted = start;
            let quoted = leaf.in_quotation && at == 0 || raw.trim_start().starts_with('>');
            let inner = if quoted { raw.trim_start_matches(['>', ' ', '\t']) } else { raw }.trim();
            let item = list_item(inner).filter(|_| !leaf.is_heading);
            let end = start + raw.trim_end().len();
            if !inner.is_empty() {
                let span = end - item.unwrap_or(inner).len()..end;
                let listed = item.is_some() || at == 0 && leaf.opens_item;
                let is_heading = leaf.is_heading
                    || inner.starts_with('#') && inner.trim_start_matches('#').starts_with(' ');
                let is_table_row = inner.starts_with('|');
                lines.push(Line { number, span, is_heading, is_table_row, listed, quoted, continues });
            }
            continues = !inner.is_empty();
            start += raw.len();
        }
    }
    lines
}

#[cfg(test)]
mod tests {
    use super::*;

    fn found(text: &str) -> Vec<String> {
        let shown = |line: Line| {
            let marks = [
                (line.is_heading, "#"),
                (line.is_table_row, "|"),
                (line.quoted, ">"),
                (line.listed, "-"),
                (line.continues, "+"),
            ];
            let marks: String = marks.iter().filter(|(holds, _)| *holds).map(|(_, mark)| *mark).collect();
            format!("{}{marks} {}", line.number, &text[line.span])
        };
        lines(text).into_iter().map(shown).collect()
    }

    #[test]
    fn a_fence_ends_only_at_its_own_kind_and_length() {
        assert_eq!(found("One.\n````\n```\ncode\n~~~\n````\nTwo."), ["0 One.", "6 Two."]);
    }

    #[test]
    fn a_fence_counts_wherever_it_stands() {
        for code in [
            "  ```\ncode\n```",
            "      ```sh\n      code\n      ```",
            "- ```\n  code\n  ```",
            "```\ncode\n``` so",
        ] {
            assert_eq!(found(&format!("- Item\n{code}\nNext")), ["0- Item", "4 Next"], "{code}");
        }
    }

    #[test]
    fn blocks_keep_their_meaning_within_tags_and_when_indented() {
        assert_eq!(found("<div>\n```\ncode\n```\n> Said"), ["0 <div>", "4> Said"]);
        assert_eq!(found("    > Said\n    | a |\n    # Note"), ["0> Said", "1|+ | a |", "2#+ # Note"]);
    }

    #[test]
    fn tables_and_comments_end_where_they_do_and_a_hash_alone_is_no_heading() {
        let text =
            "| a |\n|---|\nSo.\n\n<!-- no\n\nnor this --> Yes.\n#12 is fixed.\n## Title\nA sentence.\n---\n";
        let expected =
            ["0| | a |", "1|+ |---|", "2+ So.", "6 Yes.", "7 #12 is fixed.", "8# Title", "9 A sentence."];
        assert_eq!(found(text), expected);
    }

    #[test]
    fn markers_go_and_emphasis_stays() {
        let text = "> Said\r\n> twice.\r\nMy reply.\r\n\r\n1. **Do** it\r\n   now\r\n   - `so`\r\n\r\n• Dot\r\n\r\n    Indented.";
        let expected = [
            "0> Said",
            "1>+ twice.",
            "2+ My reply.",
            "4- **Do** it",
            "5+ now",
            "6- `so`",
            "8- Dot",
            "10 Indented.",
        ];
        assert_eq!(found(text), expected);
    }
}
