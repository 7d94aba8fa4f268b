//! Which lines of a Markdown text are prose. `pulldown-cmark` decides what is code, a table or a heading.

use std::ops::Range;

use pulldown_cmark::{Event, Options, Parser, Tag, TagEnd};

/// A line with words in it, outside fenced code, tables and comments.
pub(crate) struct Line {
    /// Counted from 0.
    pub number: usize,
    /// Its bytes, without indentation, `>` or a list's marker.
    pub span: Range<usize>,
    /// It is a heading with `#`.
    pub is_heading: bool,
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

/// People indent prose and wrap it in tags as often as they do code, so both kinds of block are read.
fn is_passed_over(tag: &Tag, source: &str) -> bool {
    match tag {
        Tag::CodeBlock(kind) => kind.is_fenced(),
        Tag::HtmlBlock => source.trim_start().starts_with("<!--"),
        other => matches!(other, Tag::Table(_)),
    }
}

fn leaves(text: &str) -> Vec<Leaf> {
    let mut leaves: Vec<Leaf> = Vec::new();
    // Whether the latest leaf can still grow. A tight list item has no paragraph to mark its bounds.
    let mut is_open = false;
    let mut opens_item = false;
    let mut is_heading = false;
    let mut quotations = 0;
    let mut events = Parser::new_ext(text, Options::ENABLE_TABLES).into_offset_iter();
    while let Some((event, span)) = events.next() {
        match event {
            Event::Start(tag) if !is_inline(tag.to_end()) => {
                is_open = false;
                opens_item |= tag == Tag::Item;
                // A line of dashes under a sentence is more often a divider than an underline.
                is_heading =
                    matches!(tag, Tag::Heading { .. }) && text[span.clone()].trim_start().starts_with('#');
                quotations += usize::from(matches!(tag, Tag::BlockQuote(_)));
                if is_passed_over(&tag, &text[span]) {
                    events.find(|(event, _)| *event == Event::End(tag.to_end()));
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
    for leaf in leaves(text) {
        let mut start = leaf.span.start;
        let mut continues = false;
        for (at, raw) in text[leaf.span].split_inclusive('\n').enumerate() {
            number += text[counted.min(start)..start].matches('\n').count();
            counted = start;
            let quoted = leaf.in_quotation && (at == 0 || raw.trim_start().starts_with('>'));
            let inner = if quoted { raw.trim_start_matches(['>', ' ', '\t']) } else { raw }.trim();
            let item = list_item(inner).filter(|_| !leaf.is_heading);
            let end = start + raw.trim_end().len();
            if !inner.is_empty() {
                let span = end - item.unwrap_or(inner).len()..end;
                let listed = item.is_some() || at == 0 && leaf.opens_item;
                lines.push(Line { number, span, is_heading: leaf.is_heading, listed, quoted, continues });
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
            let marks =
                [(line.is_heading, "#"), (line.quoted, ">"), (line.listed, "-"), (line.continues, "+")];
            let marks: String = marks.iter().filter(|(holds, _)| *holds).map(|(_, mark)| *mark).collect();
            format!("{}{marks} {}", line.number, &text[line.span])
        };
        lines(text).into_iter().map(shown).collect()
    }

    #[test]
    fn a_fence_ends_only_at_its_own_kind_and_length() {
        assert_eq!(found("One.\n````\n```\ncode\n~~~\n````\nTwo."), ["0 One.", "6 Two."]);
        assert_eq!(found("- Item\n  ```\n  code\n- Next"), ["0- Item", "3- Next"]);
    }

    #[test]
    fn tables_and_comments_are_no_prose_and_a_hash_alone_is_no_heading() {
        let text =
            "a | b\n--|--\n1 | 2\n\n<!-- no\n\nnor this -->\n#12 is fixed.\n## Title\nA sentence.\n---\n";
        assert_eq!(found(text), ["7 #12 is fixed.", "8# Title", "9 A sentence."]);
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
