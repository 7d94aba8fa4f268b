//! Cuts a file into the JSON objects that it holds, however it is compressed, encoded and laid out.

use std::collections::VecDeque;
use std::io::{self, BufRead, BufReader, Read};

/// The most that one episode may take.
pub(super) const MAX_OBJECT_BYTES: usize = 16 << 20;
/// How far into an overlong line we look for its end before giving the file up.
const MAX_SKIPPED_BYTES: usize = 256 << 20;
/// The most that a compressed file may unpack to, as a multiple of its size, beyond `MAX_SKIPPED_BYTES`.
const MAX_EXPANSION: u64 = 200;

pub(super) const UNREADABLE: &str = "the file cannot be read";

/// The bytes of one object, or why they were not kept.
pub(crate) struct Piece {
    /// Where it starts, counted from 1.
    pub line: u64,
    pub bytes: Result<Vec<u8>, String>,
    /// The file ends here without closing its line or object, so a writer may be in the middle of it.
    pub at_open_end: bool,
}

fn too_long() -> String {
    "longer than the limit of 16 MiB".to_owned()
}

/// Unpacks gzip and zstd, and turns UTF-16 into UTF-8. Each is recognised by its first bytes.
fn decode<'a>(input: impl Read + 'a) -> io::Result<(Box<dyn BufRead + 'a>, bool)> {
    let mut input = BufReader::new(input);
    let (unpacked, compressed): (Box<dyn Read>, _) = match input.fill_buf()? {
        [0x1f, 0x8b, ..] => (Box::new(flate2::bufread::MultiGzDecoder::new(input)), true),
        [0x28, 0xb5, 0x2f, 0xfd, ..] => (Box::new(zstd::Decoder::with_buffer(input)?), true),
        _ => (Box::new(input), false),
    };
    let mut unpacked = BufReader::new(unpacked);
    let unmarked = match unpacked.fill_buf()? {
        [b'{' | b'[', 0, ..] => Some(encoding_rs::UTF_16LE),
        [0, b'{' | b'[', ..] => Some(encoding_rs::UTF_16BE),
        _ => None,
    };
    let mut decoder = encoding_rs_io::DecodeReaderBytesBuilder::new();
    let text = decoder.encoding(unmarked).utf8_passthru(true).strip_bom(true).build(unpacked);
    Ok((Box::new(BufReader::with_capacity(1 << 16, text)), compressed))
}

/// An object that has begun and not yet closed.
struct Open {
    line: u64,
    indent: usize,
    depth: usize,
    bytes: Vec<u8>,
    too_long: bool,
}

/// Yields top-level objects, and the objects of a top-level array.
///
/// A line that cannot continue the open object ends it as broken, so one fault costs one episode.
pub(crate) struct Scanner<'a> {
    input: Box<dyn BufRead + 'a>,
    budget: u64,
    ready: VecDeque<Piece>,
    state: State,
    ended: bool,
}

#[derive(Default)]
struct State {
    line: u64,
    column: usize,
    /// Whether the line has had anything but white space.
    started: bool,
    /// The rest of the line has been reported and is passed over.
    skipping: bool,
    in_string: bool,
    escaped: bool,
    after_return: bool,
    open: Option<Open>,
}

impl<'a> Scanner<'a> {
    /// `size` is the length of `input`, before unpacking.
    pub fn new(input: impl Read + 'a, size: u64) -> io::Result<Self> {
        let (input, compressed) = decode(input)?;
        let budget = if compressed {
            size.saturating_mul(MAX_EXPANSION).saturating_add(MAX_SKIPPED_BYTES as u64)
        } else {
            u64::MAX
        };
        Ok(Self {
            input,
            budget,
            ready: VecDeque::new(),
            state: State { line: 1, ..State::default() },
            ended: false,
        })
    }

    fn advance(&mut self) -> io::Result<()> {
        let chunk = self.input.fill_buf()?;
        let length = chunk.len();
        self.state.feed(chunk, &mut self.ready);
        self.input.consume(length);
        let overrun = |limit: &str| Err(io::Error::other(limit));
        let in_long_object =
            self.state.skipping || self.state.open.as_ref().is_some_and(|open| open.too_long);
        if in_long_object && self.state.column > MAX_SKIPPED_BYTES {
            return overrun("a line is longer than 256 MiB, and the limit for an episode is 16 MiB");
        }
        let Some(budget) = self.budget.checked_sub(length as u64) else {
            return overrun("it unpacks to more than the limit of 256 MiB plus 200 times its size");
        };
        self.budget = budget;
        if length == 0 {
            self.ended = true;
            let spans_lines = self.state.open.as_ref().is_some_and(|open| open.line + 1 < self.state.line);
            self.state.close(self.state.started || spans_lines, &mut self.ready);
        }
        Ok(())
    }
}

/// How much of `chunk`, which starts inside a string, has neither that string's end nor a line end. It never stops between a
/// backslash and the byte after it. Tool output has an escape every few words, so only those before a stop are looked at.
fn within_string(chunk: &[u8]) -> usize {
    let is_escaped = |at: usize| chunk[..at].iter().rev().take_while(|byte| **byte == b'\\').count() % 2 == 1;
    let mut stops = memchr::memchr2_iter(b'"', b'\n', chunk);
    let end = stops.find(|at| chunk[*at] == b'\n' || !is_escaped(*at)).unwrap_or(chunk.len());
    end - usize::from(is_escaped(end))
}

impl State {
    fn close(&mut self, at_open_end: bool, ready: &mut VecDeque<Piece>) {
        if let Some(open) = self.open.take() {
            let bytes = if open.too_long { Err(too_long()) } else { Ok(open.bytes) };
            ready.push_back(Piece { line: open.line, bytes, at_open_end });
        }
    }

    fn keep(&mut self, bytes: &[u8]) {
        self.column += bytes.len();
        if let Some(open) = &mut self.open {
            open.too_long |= open.bytes.len() + bytes.len() > MAX_OBJECT_BYTES;
            if !open.too_long {
                open.bytes.extend_from_slice(bytes);
            }
        }
    }

    fn feed(&mut self, mut chunk: &[u8], ready: &mut VecDeque<Piece>) {
        while let Some(&byte) = chunk.first() {
            let plain = match (self.skipping, self.in_string && !self.escaped) {
                (true, _) => memchr::memchr2(b'\n', b'\r', chunk).unwrap_or(chunk.len()),
                (_, true) => within_string(chunk),
                _ => 0,
            };
            if plain == 0 {
                self.take(byte, ready);
            } else {
                self.keep(&chunk[..plain]);
            }
            chunk = &chunk[plain.max(1)..];
        }
    }

    fn take(&mut self, byte: u8, ready: &mut VecDeque<Piece>) {
        let after_return = std::mem::replace(&mut self.after_return, byte == b'\r');
        if byte == b'\n' || byte == b'\r' {
            if byte == b'\r' || !after_return {
                self.end_line(ready);
            }
            return;
        }
        if self.in_string {
            self.in_string = self.escaped || byte != b'"';
            self.escaped = !self.escaped && byte == b'\\';
            return self.keep(&[byte]);
        }
        // The bytes of a byte-order mark turn up between objects where files were joined.
        if matches!(byte, b' ' | b'\t')
            || self.open.is_none() && matches!(byte, 0 | 0x1a | 0x1e | 0xef | 0xbb | 0xbf)
        {
            return self.keep(&[byte]);
        }
        let first = !std::mem::replace(&mut self.started, true);
        if first
            && self.open.as_ref().is_some_and(|open| self.column <= open.indent && !b"}]\"".contains(&byte))
        {
            self.close(false, ready);
        }
        if self.open.is_none() {
            match byte {
                b'{' => {
                    let indent = if first { self.column } else { 0 };
                    self.open =
                        Some(Open { line: self.line, indent, depth: 0, bytes: Vec::new(), too_long: false });
                }
                b'[' | b']' | b',' => return self.keep(&[byte]),
                _ => {
                    self.skipping = true;
                    let bytes = Err("not a JSON object".to_owned());
                    return ready.push_back(Piece { line: self.line, bytes, at_open_end: false });
                }
            }
        }
        self.keep(&[byte]);
        let Some(open) = &mut self.open else { return };
        match byte {
            b'"' => self.in_string = true,
            b'{' | b'[' => open.depth += 1,
            b'}' | b']' if open.depth > 1 => open.depth -= 1,
            b'}' | b']' => self.close(false, ready),
            _ => {}
        }
    }

    fn end_line(&mut self, ready: &mut VecDeque<Piece>) {
        if self.in_string && self.open.as_ref().is_some_and(|open| open.line == self.line) {
            self.close(false, ready);
        }
        self.keep(b"\n");
        *self = Self {
            line: self.line + 1,
            after_return: self.after_return,
            open: self.open.take(),
            ..Self::default()
        };
    }
}

impl Iterator for Scanner<'_> {
    type Item = Piece;

    fn next(&mut self) -> Option<Piece> {
        while self.ready.is_empty() && !self.ended {
            if let Err(cause) = self.advance() {
                self.ended = true;
                let bytes = Err(format!("{UNREADABLE} from here on: {cause}"));
                self.ready.push_back(Piece { line: self.state.line, bytes, at_open_end: false });
            }
        }
        self.ready.pop_front()
    }
}
