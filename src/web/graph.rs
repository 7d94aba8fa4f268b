//! Draws a tree of boxes from left to right, as SVG.

use maud::{Markup, html};

use crate::text::phrasing::abridge;

const BOX_WIDTH: usize = 268;
const BOX_HEIGHT: usize = 94;
const COLUMN: usize = BOX_WIDTH + 48;
const ROW: usize = BOX_HEIGHT + 10;
/// What fits into a box, counted in narrow characters.
const LINE_CHARS: usize = 34;
const LABEL_CHARS: usize = 37;
/// Of its label and its text together. The label is never cut before the text is.
const LINES: usize = 5;

pub(super) struct Node {
    /// Its style: `line`, `pattern`, `episode` or `bundle`.
    pub kind: &'static str,
    /// A line end in it begins a new line.
    pub label: String,
    pub text: String,
    pub address: String,
    /// Whether the link that leads to it is a guess.
    pub inferred: bool,
    pub children: Vec<Node>,
}

impl Node {
    pub fn new(kind: &'static str, label: String, text: &str, address: String) -> Self {
        Self { kind, label, text: text.to_owned(), address, inferred: false, children: Vec::new() }
    }

    fn rows(&self) -> usize {
        self.children.iter().map(Self::rows).sum::<usize>().max(1)
    }

    fn columns(&self) -> usize {
        1 + self.children.iter().map(Self::columns).max().unwrap_or(0)
    }

    /// A box stands level with its first child, so that the way down is in view without scrolling.
    fn draw(&self, column: usize, row: usize) -> Markup {
        let x = 1 + column * COLUMN;
        let y = 1 + row * ROW;
        let rows =
            self.children.iter().scan(row, |next, child| Some(std::mem::replace(next, *next + child.rows())));
        let start = x + BOX_WIDTH;
        let middle = y + BOX_HEIGHT / 2;
        let label =
            Vec::from_iter(self.label.lines().flat_map(|line| wrapped(line, LABEL_CHARS, LINES)).take(LINES));
        let text = wrapped(&self.text, LINE_CHARS, LINES - label.len());
        html! {
            a.node.(self.kind).inferred[self.inferred] href=(self.address) {
                title { (self.label) "\n" (abridge(&self.text, 600)) }
                rect x=(x) y=(y) width=(BOX_WIDTH) height=(BOX_HEIGHT) rx="6" {}
                @for (at, line) in label.iter().chain(&text).enumerate() {
                    text.label[at < label.len()] x=(x + 10) y=(y + 19 + 16 * at) { (line) }
                }
            }
            @for (child, row) in self.children.iter().zip(rows) {
                @let (turn, level) = (start + 24, 1 + row * ROW + BOX_HEIGHT / 2);
                path
                    .edge
                    .inferred[child.inferred]
                    d=({
                        if level == middle {
                            format!("M{start} {middle}h48")
                        } else {
                            format!(
                                "M{start} {middle}h14q10 0 10 10V{}Q{turn} {level} {} {level}h14",
                                level - 10,
                                turn + 10,
                            )
                        }
                    }) {}
                (child.draw(column + 1, row))
            }
        }
    }
}

/// At most `most` lines, broken after a space or else after a hyphen.
fn wrapped(text: &str, line_chars: usize, most: usize) -> Vec<String> {
    let width =
        |text: &str| text.chars().map(|character| if character > '\u{2e7f}' { 2 } else { 1 }).sum::<usize>();
    let mut lines = Vec::new();
    let mut line = String::new();
    for character in abridge(text, 400).split_whitespace().collect::<Vec<_>>().join(" ").chars() {
        line.push(character);
        if width(&line) > line_chars {
            let rest =
                line.split_off(line.rfind(' ').or(line.rfind('-')).map_or(line.len(), |space| space + 1));
            lines.push(std::mem::replace(&mut line, rest));
        }
    }
    if !line.is_empty() {
        lines.push(line);
    }
    if lines.len() > most {
        lines.truncate(most);
        lines.iter_mut().next_back().into_iter().for_each(|last| last.push('…'));
    }
    lines
}

pub(super) fn draw(title: &str, root: &Node) -> Markup {
    let width = (root.columns() - 1) * COLUMN + BOX_WIDTH + 2;
    let height = root.rows() * ROW;
    html! {
        div.graph tabindex="0" {
            svg width=(width) height=(height) viewBox={ "0 0 " (width) " " (height) } role="group" aria-label=(title) {
                (root.draw(0, 0))
            }
        }
    }
}

/// Drawn with the edges' own style, so that it cannot differ from them.
pub(super) fn legend() -> Markup {
    html! {
        p.legend.links {
            @for (is_inferred, meaning) in [(false, "recorded link"), (true, "inferred from the likeness of the words")] {
                span {
                    svg width="28" height="8" aria-hidden="true" { path.sample.inferred[is_inferred] d="M0 4h28" {} }
                    (meaning)
                }
            }
        }
    }
}
