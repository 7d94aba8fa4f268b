//! Cursor: `{role, message: {content}}`, with a time only inside some of the user's texts.

use std::sync::LazyLock;

use jiff::civil::DateTime;
use jiff::tz::Offset;
use regex::Regex;
use serde_json::Value;

use super::injected::user_turns;
use super::turn::{Line, Turn, parts, texts};
use crate::engine::record::Id;
use crate::source::episode::TIME_KEYS;
use crate::source::json::{field, text};
use crate::source::terms::Surroundings;
use crate::time::Time;

pub(super) const VERSION: u32 = 1;

const QUERY: [&str; 2] = ["<user_query>", "</user_query>"];

pub(super) fn recognizes(line: &Value) -> bool {
    matches!(text(line, &["role"]), "user" | "assistant")
        && line["message"]["content"].is_array()
        && field(line, &TIME_KEYS).is_none()
}

/// From `<timestamp>Monday, Dec 15, 2025, 9:30 AM (UTC+3)</timestamp>`.
fn time_in(text: &str) -> Option<Time> {
    static STAMP: LazyLock<Regex> = LazyLock::new(|| {
        let shape = r"<timestamp>\w+, (\w{3})\w* (\d+, \d{4}, \d+:\d\d)\s([AP]M) \(UTC(?:([+-])(\d\d?)(?::(\d\d))?)?\)";
        Regex::new(shape).expect("the built-in expression is valid")
    });
    let found = STAMP.captures(text)?;
    let local =
        DateTime::strptime("%b %d, %Y, %I:%M %p", format!("{} {} {}", &found[1], &found[2], &found[3]))
            .ok()?;
    let number = |group| found.get(group).and_then(|digits| digits.as_str().parse().ok()).unwrap_or(0);
    let sign = if found.get(4).is_some_and(|sign| sign.as_str() == "-") { -1 } else { 1 };
    let offset = Offset::from_seconds(sign * (3600 * number(5) + 60 * number(6))).ok()?;
    Some(Time(offset.to_timestamp(local).ok()?.as_microsecond()))
}

pub(in crate::source) fn is_dated(line: &Value) -> bool {
    texts(&line["message"]["content"]).into_iter().any(|text| time_in(text).is_some())
}

#[derive(Default)]
pub(super) struct State {
    /// That of the last line. Those that have none follow by a second.
    time: Option<Time>,
    /// The hash of all that was said so far, by which an undated turn is known when its file is read on another day.
    thread: Id,
}

impl State {
    pub fn read(&mut self, line: &Value, around: &Surroundings) -> Line {
        // The file's name tells undated conversations that open alike apart.
        let file = around.name.as_deref().unwrap_or_default();
        let [person, agent] = Turn::speakers(around.is_subagent);
        let content = &line["message"]["content"];
        let whole = texts(content).join("\n\n");
        let mut stated = None;
        let mut turns = match (text(line, &["role"]), text(line, &["type"])) {
            ("user", _) => {
                let (before, rest) = whole.split_once(QUERY[0]).unwrap_or(("", &whole));
                let (typed, after) = rest.split_once(QUERY[1]).unwrap_or((rest, ""));
                stated = time_in(if before.is_empty() { &whole } else { before });
                // A time stamp alone is not worth an episode.
                let around =
                    before.lines().chain(after.lines()).filter(|line| !line.starts_with("<timestamp>"));
                let context = Turn::context(around.collect::<Vec<_>>().join("\n").trim());
                [context].into_iter().chain(user_turns(&typed.into(), person)).collect()
            }
            ("assistant", _) => {
                let calls = parts(content).iter().filter(|part| part["type"] == "tool_use");
                let calls = calls.map(|call| Turn::call(agent, text(call, &["name"]), &call["input"]));
                [Turn::said(agent, whole.replace("[REDACTED]", "").trim())].into_iter().chain(calls).collect()
            }
            ("tool", _) => vec![Turn::result(content)],
            ("", "turn_ended") => Vec::new(),
            (role, kind) => return Line::unknown(&[if role.is_empty() { kind } else { role }]),
        };
        // A stated time has no seconds, so it may lie before the line above.
        self.time = stated.max(self.time.map(|time| time.plus_seconds(1)));
        for turn in turns.iter_mut().filter(|_| self.time.is_none()) {
            self.thread =
                Id::derive("cursor turn", &[file.as_bytes(), self.thread.as_bytes(), turn.text.as_bytes()]);
            turn.marks.push(self.thread);
        }
        Line::of(self.time.map(|time| time.to_string().into()).as_ref(), turns)
    }
}
