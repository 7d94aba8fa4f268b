//! Text on its way to a terminal. All of it passes through here, so none of it can act as a command or give a
//! credential away.

use std::fmt::{Display, Write as _};
use std::io::Write as _;

use console::Style;
use serde::Serialize;

use crate::text::credentials;

/// A piece of text in one style.
pub(super) struct Span(String, Style);

impl<T: Display> From<T> for Span {
    fn from(text: T) -> Self {
        Self(text.to_string(), Style::new())
    }
}

macro_rules! styles {
    ($($name:ident)+) => {$(
        pub(super) fn $name(text: impl Display) -> Span {
            Span(text.to_string(), Style::new().$name())
        }
    )+};
}

styles!(bold dim green red yellow cyan);

/// Adds a line made of spans and anything that can be displayed.
macro_rules! say {
    ($page:expr $(, $part:expr)* $(,)?) => {
        $page.line(vec![$($crate::cli::page::Span::from($part)),*])
    };
}
pub(super) use say;

#[derive(Default)]
pub(super) struct Page(String);

impl Page {
    pub fn line(&mut self, spans: Vec<Span>) {
        for Span(text, style) in spans {
            let _ = write!(self.0, "{}", style.apply_to(inert(&text)));
        }
        self.0.push('\n');
    }

    /// Adds lines that the program made, and that would not work with a mask in them.
    pub fn verbatim(&mut self, text: &str) {
        text.lines().for_each(|line| self.0.extend([&spelled_out(line), "\n"]));
    }

    /// A reader that has gone away, as `head` does, is not an error.
    pub fn print(self) {
        let mut stdout = std::io::stdout().lock();
        let _ = stdout.write_all(self.0.as_bytes()).and_then(|()| stdout.flush());
    }

    pub fn json(value: &impl Serialize) -> Self {
        let mut value = serde_json::to_value(value).unwrap_or_default();
        credentials::mask_json(&mut value);
        let mut text = String::new();
        // serde escapes only the first 32 control characters.
        for character in serde_json::to_string_pretty(&value).unwrap_or_default().chars() {
            if is_active(character) && character != '\n' {
                let _ = write!(text, "\\u{:04x}", u32::from(character));
            } else {
                text.push(character);
            }
        }
        Self(text + "\n")
    }
}

/// Control characters, and those that reorder the text around them.
fn is_active(character: char) -> bool {
    character.is_control() && character != '\t'
        || matches!(character, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

/// `text` as it may be shown: on one line, and without its credentials.
pub(super) fn inert(text: &str) -> String {
    spelled_out(&credentials::mask(text))
}

/// `text` on one line, with anything that a terminal would act on spelled out.
fn spelled_out(text: &str) -> String {
    let mut inert = String::with_capacity(text.len());
    for character in text.chars() {
        match character {
            '\n' => inert.push(' '),
            _ if is_active(character) => inert.extend(character.escape_default()),
            _ => inert.push(character),
        }
    }
    inert
}
