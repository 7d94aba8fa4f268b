//! A look at the start of a file before it is read: whose format it is in, and where its conversation took place.

use std::fs::File;
use std::path::Path;
use std::sync::LazyLock;

use regex::Regex;
use serde_json::Value;

use super::database::{self, Database};
use super::episode::{self, TIME_KEYS};
use super::project::{Limit, Whereabouts};
use super::scan::Scanner;
use super::terms::Surroundings;
use super::{json, surroundings, transcript};
use crate::disk;
use crate::home::sources::Format;

/// A transcript names its folder within this many lines.
const OPENING_LINES: usize = 64;
const WHAT_TO_DO: &str = "name its text, time and speaker in the `fields` of a [[source]], as docs/settings.md shows; \
    for an episode log, use `--format stillhouse`";

#[derive(Default)]
pub(super) struct Survey {
    pub format: Option<Format>,
    /// Where its conversations began. Only a database has several.
    pub openings: Vec<Whereabouts>,
    pub surroundings: Surroundings,
    /// Why the file must not be read, unless the user has said how.
    pub refusal: Option<String>,
    /// It may hold any project's conversations, so a reading has to try it and say what is wrong.
    pub is_unopened: bool,
}

/// Whether `part` of a line says who spoke in the way that transcripts do, which our own format would take for the agent.
/// In `data`, a role means to our format what it says.
fn names_a_speaker(part: &Value) -> bool {
    static SPEAKER: LazyLock<Regex> = LazyLock::new(|| {
        let shape = "(?i)^(?:user|human|assistant|model|ai|bot)(?:[._ -]?(?:message|msg|turn|prompt|input|feedback|reply|response|text))?$";
        Regex::new(shape).expect("the built-in expression is valid")
    });
    part.as_object().into_iter().flatten().any(|(key, value)| match value {
        Value::String(name) => SPEAKER.is_match(name),
        Value::Bool(_) => {
            key.strip_prefix("is").is_some_and(|name| SPEAKER.is_match(name.trim_start_matches('_')))
        }
        _ => !key.eq_ignore_ascii_case("data") && names_a_speaker(value),
    })
}

/// For `lines` of which none is in a known format.
fn refusal(lines: &[Value]) -> Option<String> {
    let is_dated = |line: &Value| json::field(line, &TIME_KEYS).is_some();
    let is_foreign = lines.iter().any(names_a_speaker)
        || lines.iter().any(is_dated) && !lines.iter().any(episode::has_own_layout);
    is_foreign
        .then(|| format!("its format is not one that Stillhouse knows, so it was not read; {WHAT_TO_DO}"))
}

impl Survey {
    pub fn of(path: &Path, limit: Option<&Limit>) -> Self {
        if database::is_database(path) {
            return Self::of_database(path);
        }
        let Some(file) = path.is_file().then(|| File::open(path).ok()).flatten() else {
            return Self { is_unopened: true, ..Self::default() };
        };
        let (mut survey, first) = Self::of_lines(&file);
        survey.surroundings = match survey.format {
            Some(Format::Gemini) => {
                surroundings::of_gemini(path, json::text(&first, &["projectHash"]), limit)
            }
            Some(Format::Cursor) => surroundings::of_cursor(path, transcript::cursor::is_dated(&first)),
            _ => Surroundings::default(),
        };
        survey.openings.extend(survey.surroundings.folder.as_deref().map(Whereabouts::in_folder));
        survey
    }

    /// With the first line.
    pub fn of_lines(file: &File) -> (Self, Value) {
        let mut survey = Self::default();
        let mut lines = Vec::new();
        let scanner = file.metadata().and_then(|about| Scanner::new(file, about.len()));
        for piece in scanner.into_iter().flatten().take(OPENING_LINES) {
            let Some(line) = piece.bytes.ok().and_then(|bytes| json::parse(&bytes).ok()) else { continue };
            if line["traceSchema"] == "openclaw-trajectory" {
                survey.refusal = Some(
                    "it is an OpenClaw trajectory, which repeats its session, so it was not read; name the session's \
                     own file, or give a [[source]] the `fields` to read"
                        .to_owned(),
                );
                return (survey, line);
            }
            survey.format = transcript::recognize(&line).or(survey.format);
            survey.openings.extend(survey.format.and_then(|format| transcript::whereabouts(format, &line)));
            lines.push(line);
            let names_no_folder = matches!(
                survey.format,
                Some(Format::Stillhouse | Format::Openai | Format::Gemini | Format::Cursor)
            );
            if names_no_folder || !survey.openings.is_empty() {
                break;
            }
        }
        survey.refusal = if survey.format.is_none() { refusal(&lines) } else { None };
        if survey.refusal.is_some() {
            // So that the project that it may be from hears of the refusal.
            let folder = lines.iter().find_map(|line| line["cwd"].as_str());
            survey.openings.extend(folder.map(Whereabouts::in_folder));
        }
        (survey, lines.into_iter().next().unwrap_or_default())
    }

    fn of_database(path: &Path) -> Self {
        match Database::open(path) {
            Ok(Some(Database { format, sessions, .. })) => Self {
                format: Some(format),
                openings: sessions
                    .iter()
                    .filter_map(|it| transcript::whereabouts(format, &it.header))
                    .collect(),
                ..Self::default()
            },
            Ok(None) => Self {
                refusal: Some(format!(
                    "{} has no table of OpenClaw's or OpenCode's transcripts, so it was not read; export its messages \
                     as JSON lines, and give a [[source]] the `fields` to read",
                    disk::file_name(path)
                )),
                ..Self::default()
            },
            Err(_) => Self { is_unopened: true, ..Self::default() },
        }
    }
}
