//! Turns a file into episodes, whatever the format of its lines.

use std::fs::File;
use std::io;
use std::path::Path;

use rayon::prelude::*;
use serde_json::Value;

use super::database::{self, Database};
use super::episode::{self, Episode, NO_TIME, Origin, TIME_KEYS};
use super::json::{self, Fault};
use super::project::{Limit, Whereabouts};
use super::scan::{Piece, Scanner};
use super::terms::Terms;
use super::transcript::keep::Keep;
use super::transcript::turn::{Line, Turn};
use super::transcript::{self, Conversation};
use crate::engine::record::{Id, Item, Record};
use crate::home::sources::Format;
use crate::text::timestamp;
use crate::time::{Day, Time};

/// Lines parsed together, and located by one sighting.
pub(super) const BATCH_LINES: usize = 512;
const BATCH_BYTES: usize = 2 << 20;
const LINES_PER_JOB: usize = 16;
const LAST_SECOND: i64 = 86_399;

/// What a line turned out to hold. One line may hold several episodes.
pub(crate) enum Parsed {
    /// The record's tags are the marks by which a copy under another time is known.
    Episode {
        time: Time,
        origin: Origin,
        record: Record,
        reader: &'static str,
    },
    /// A line of a transcript that holds no turn. An earlier reader may have found one in it.
    Silent {
        time: Time,
        reader: &'static str,
    },
    /// Comes before the first turn that the operator typed in a conversation whose folder is known.
    Opening(Whereabouts),
    Skipped(String),
    UnknownType(String),
}

impl Parsed {
    /// When the line was written and which reader understood it, if one did.
    pub fn time_and_reader(&self) -> Option<(Time, &'static str)> {
        match self {
            Self::Episode { time, reader, .. } | Self::Silent { time, reader } => Some((*time, reader)),
            Self::Opening(_) | Self::Skipped(_) | Self::UnknownType(_) => None,
        }
    }
}

enum Progress {
    Done(Parsed),
    /// A line whose meaning depends on those before it.
    Read(Value, Option<Format>),
    /// An episode's JSON, with its marks and its reader.
    Worded(Value, Vec<Id>, &'static str),
}

fn seal(value: Value, marks: Vec<Id>, reader: &'static str) -> Parsed {
    let origin = episode::origin_of(&value);
    match Episode::new(value)
        .and_then(|episode| Item::seal(episode, Vec::new()).map_err(|error| error.to_string()))
    {
        Ok((episode, record)) => {
            Parsed::Episode { time: episode.time(), origin, record: Record { tags: marks, ..record }, reader }
        }
        Err(reason) => Parsed::Skipped(reason),
    }
}

/// `None` for a line that is still being written.
fn decode(piece: &Piece, terms: &Terms) -> Option<Progress> {
    let skipped = |reason: &str| Some(Progress::Done(Parsed::Skipped(reason.to_owned())));
    match piece.bytes.as_deref().map(json::parse) {
        Ok(Ok(value)) => match terms.format.or_else(|| transcript::recognize(&value)) {
            Some(Format::Stillhouse)
                if terms.fields.is_none() && json::field(&value, &TIME_KEYS).is_some() =>
            {
                Some(Progress::Done(seal(value, Vec::new(), Format::Stillhouse.name())))
            }
            format => Some(Progress::Read(value, format)),
        },
        Ok(Err(Fault::Unfinished)) if piece.at_open_end => None,
        Ok(Err(Fault::Unfinished)) => skipped("not valid JSON: it ends before its object does"),
        Ok(Err(Fault::Broken(reason))) => skipped(&reason),
        Err(reason) => skipped(reason),
    }
}

/// Yields a file's lines in batches, each with its number.
pub(crate) struct Reader<'a> {
    pieces: Box<dyn Iterator<Item = Piece> + 'a>,
    pub parser: Parser<'a>,
}

/// The half of a reader that works on rayon.
pub(crate) struct Parser<'a> {
    terms: &'a Terms,
    keep: Keep,
    /// That of the latest line that showed one. Lines of unknown types are taken to be of it too.
    format: Option<Format>,
    conversation: Conversation,
    /// Turns without a time follow one another by a second, so that they keep their order.
    undated: i64,
}

impl<'a> Reader<'a> {
    pub fn new(pieces: impl Iterator<Item = Piece> + 'a, terms: &'a Terms, keep: Keep) -> Self {
        Self {
            pieces: Box::new(pieces),
            parser: Parser {
                terms,
                keep,
                format: terms.format,
                conversation: Conversation::default(),
                undated: 0,
            },
        }
    }

    /// Of a database, only the conversations of `project` are read.
    pub fn open(path: &Path, terms: &'a Terms, keep: Keep, project: Option<&Path>) -> io::Result<Self> {
        if !database::is_database(path) {
            return Self::of_file(File::open(path)?, terms, keep);
        }
        let database = Database::open(path).map_err(io::Error::other)?;
        let mut database =
            database.ok_or_else(|| io::Error::other("the database has no table of transcripts"))?;
        let format = database.format;
        if let Some(limit) = project.map(Limit::to) {
            let is_within = |header: &Value| {
                transcript::whereabouts(format, header).is_some_and(|place| limit.includes(&place))
            };
            database.sessions.retain(|session| is_within(&session.header));
        }
        let mut reader = Self::new(database, terms, keep);
        reader.parser.format = Some(format);
        Ok(reader)
    }

    pub fn of_file(file: File, terms: &'a Terms, keep: Keep) -> io::Result<Self> {
        let size = file.metadata()?.len();
        Ok(Self::new(Scanner::new(file, size)?, terms, keep))
    }

    /// Each episode's line and record.
    pub fn episodes(self) -> impl Iterator<Item = (u64, Record)> {
        self.flatten().filter_map(|(line, parsed)| match parsed {
            Parsed::Episode { record, .. } => Some((line, record)),
            _ => None,
        })
    }

    /// The next lines, for the parser.
    pub fn next_pieces(&mut self) -> Option<Vec<Piece>> {
        let mut pieces = Vec::new();
        let mut bytes = 0;
        while let Some(piece) =
            (pieces.len() < BATCH_LINES && bytes < BATCH_BYTES).then(|| self.pieces.next()).flatten()
        {
            bytes += piece.bytes.as_ref().map_or(0, Vec::len);
            pieces.push(piece);
        }
        (!pieces.is_empty()).then_some(pieces)
    }
}

impl Iterator for Reader<'_> {
    type Item = Vec<(u64, Parsed)>;

    fn next(&mut self) -> Option<Self::Item> {
        self.next_pieces().map(|pieces| self.parser.parse(pieces))
    }
}

impl Parser<'_> {
    fn interpret(&mut self, value: Value, format: Option<Format>) -> Vec<Progress> {
        self.format = format.or(self.format);
        let format = self.format.unwrap_or(Format::Stillhouse);
        let nested = if self.terms.fields.is_none() {
            transcript::nested(format, &value).to_vec()
        } else {
            Vec::new()
        };
        let mut all = Vec::new();
        for value in [value].into_iter().chain(nested) {
            let read = self.interpret_one(value, format);
            all.extend(self.conversation.take_opening().map(|place| Progress::Done(Parsed::Opening(place))));
            all.extend(read);
        }
        all
    }

    fn interpret_one(&mut self, mut value: Value, format: Format) -> Vec<Progress> {
        let day = self.terms.day();
        let (line, name) = match &self.terms.fields {
            Some(mapping) => {
                let mut line = transcript::read_mapped(mapping, &value);
                self.keep.apply(&mut line);
                (Some(line), transcript::MAPPED)
            }
            None => (self.conversation.read(format, &value, self.terms, self.keep), format.name()),
        };
        let (time, turns) = match line {
            Some(Line::Turns { time, turns }) => (time.filter(|time| !time.is_null()), turns),
            Some(Line::Unknown(kind)) => {
                return vec![Progress::Done(Parsed::UnknownType(format!("{name}: {kind}")))];
            }
            Some(Line::Broken(reason)) => return vec![Progress::Done(Parsed::Skipped(reason))],
            None => {
                if let Some(day) =
                    day.filter(|_| value.is_object() && json::field(&value, &TIME_KEYS).is_none())
                {
                    value["ts"] = day.start().to_string().into();
                }
                return vec![Progress::Worded(value, Vec::new(), name)];
            }
        };
        if time.is_none() && day.is_none() && !turns.is_empty() {
            return vec![Progress::Done(Parsed::Skipped(NO_TIME.to_owned()))];
        }
        if format == Format::Openai {
            self.undated = 0;
        }
        let start = day.unwrap_or_default().start();
        if turns.is_empty() {
            let written = time
                .as_ref()
                .or_else(|| json::field(&value, &TIME_KEYS))
                .and_then(|time| timestamp::parse(time).ok());
            let time = written.or(day.map(Day::start));
            return Vec::from_iter(time.map(|time| Progress::Done(Parsed::Silent { time, reader: name })));
        }
        let word = |mut turn: Turn| {
            let ts = time.clone().unwrap_or_else(|| {
                self.undated += 1;
                start.plus_seconds((self.undated - 1).min(LAST_SECOND)).to_string().into()
            });
            let marks = std::mem::take(&mut turn.marks);
            Progress::Worded(turn.into_episode(ts, name), marks, name)
        };
        turns.into_iter().map(word).collect()
    }

    pub fn parse(&mut self, pieces: Vec<Piece>) -> Vec<(u64, Parsed)> {
        let terms = self.terms;
        let decoded: Vec<_> = pieces
            .into_par_iter()
            .with_min_len(LINES_PER_JOB)
            .filter_map(|piece| Some((piece.line, decode(&piece, terms)?)))
            .collect();
        // A transcript may open with lines that could be anyone's.
        self.format = self.format.or_else(|| {
            decoded.iter().find_map(
                |(_, progress)| if let Progress::Read(_, format) = progress { *format } else { None },
            )
        });
        let mut worded = Vec::with_capacity(decoded.len());
        for (line, progress) in decoded {
            match progress {
                Progress::Read(value, format) => {
                    worded.extend(self.interpret(value, format).into_iter().map(|next| (line, next)))
                }
                Progress::Done(Parsed::Episode { .. }) => {
                    self.format = Some(Format::Stillhouse);
                    worded.push((line, progress));
                }
                _ => worded.push((line, progress)),
            }
        }
        let finish = |(line, progress)| match progress {
            Progress::Done(parsed) => Some((line, parsed)),
            Progress::Worded(value, marks, reader) => Some((line, seal(value, marks, reader))),
            Progress::Read(..) => None,
        };
        worded.into_par_iter().with_min_len(LINES_PER_JOB).filter_map(finish).collect()
    }
}
