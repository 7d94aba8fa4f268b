//! Tells what a person typed from what their tool wrapped around it under the same role.

use super::turn::{Turn, texts};
use crate::source::episode::Origin;

/// A text that opens with one of these is a program's from start to end.
const GENERATED_OPENINGS: [&str; 19] = [
    crate::model::chat::message::OPENING,
    // A plan that the person accepted comes back under their role, and is still the agent's text.
    "Implement the following plan:",
    "PLEASE IMPLEMENT THIS PLAN:",
    "[OpenClaw heartbeat poll]",
    "# AGENTS.md instructions",
    "This session is being continued from a previous conversation",
    "Another language model started to solve this problem",
    "You were originally given instructions from a user",
    "The conversation history before this point was compacted",
    "Caveat: The messages below were generated",
    "[Request interrupted by user",
    "Base directory for this skill:",
    "Stop hook feedback:",
    // A line of advice follows the closing tag.
    "<task-notification>",
    "Read HEARTBEAT.md",
    "Pre-compaction memory flush",
    "A new session was started via",
    "[cron:",
    "[System Message]",
];

/// Editors put open files and attachments before one of these, and the person's words after it.
const REQUEST_HEADINGS: [&str; 2] = ["## My request for Codex:", "## My request:"];

/// The name of the tag that `text` opens with.
fn tag(text: &str) -> Option<&str> {
    let rest = text.strip_prefix('<').filter(|rest| rest.starts_with(|c: char| c.is_ascii_alphabetic()))?;
    let end = rest.find(|c: char| !c.is_ascii_alphanumeric() && !"-_".contains(c))?;
    rest[end..].starts_with(['>', ' ', '\n']).then(|| &rest[..end])
}

/// The length of the element that `text` opens with, if a tool put it there.
///
/// What it encloses may hold a closing tag of its own, so it reaches to the last one before the next opening.
fn element(text: &str, opens_line: bool) -> Option<usize> {
    let name = tag(text)?;
    let is_compound = name.contains(['-', '_']);
    if !is_compound && !opens_line {
        return None;
    }
    let opening = format!("<{name}");
    let closing = format!("</{name}");
    let Some(first) = text.find(&closing) else {
        return (is_compound && opens_line).then_some(text.len());
    };
    let next = text[first..].find(&opening).map_or(text.len(), |at| first + at);
    let last = text[..next].rfind(&closing).unwrap_or(first);
    Some(text[last..].find('>').map_or(text.len(), |at| last + at + 1))
}

/// Bounds the search for closing tags in a text that is full of markup.
const MAX_TAGS: usize = 200;

/// What was typed, and what was injected.
pub(super) fn separate(text: &str) -> (String, Vec<&str>) {
    if GENERATED_OPENINGS.iter().any(|opening| text.trim_start().starts_with(opening)) {
        return (String::new(), vec![text]);
    }
    let mut typed = String::new();
    let mut injected = Vec::new();
    let mut rest = text;
    let halves = REQUEST_HEADINGS.iter().filter_map(|heading| text.rsplit_once(heading));
    if let Some((scaffold, request)) =
        halves.min_by_key(|(_, request)| request.len()).filter(|_| text.trim_start().starts_with(['#', '<']))
    {
        injected.push(scaffold);
        rest = request;
    }
    for _ in 0..MAX_TAGS {
        let Some(at) = rest.match_indices('<').map(|(at, _)| at).find(|at| tag(&rest[*at..]).is_some())
        else {
            typed.push_str(std::mem::take(&mut rest));
            break;
        };
        typed.push_str(&rest[..at]);
        let opens_line =
            typed.trim_end_matches([' ', '\t']).chars().next_back().is_none_or(|last| last == '\n');
        let length = element(&rest[at..], opens_line);
        injected.extend(length.map(|length| &rest[at..at + length]));
        typed.push(if length.is_some() { '\n' } else { '<' });
        rest = &rest[at + length.unwrap_or(1)..];
    }
    injected.push(rest);
    (typed.trim().to_owned(), injected)
}

/// The turns of a message with the user's role, whose typed part is `speaker`'s.
pub(super) fn user_turns(content: &serde_json::Value, speaker: Origin) -> Vec<Turn> {
    let (typed, injected): (Vec<_>, Vec<_>) = texts(content).into_iter().map(separate).unzip();
    vec![Turn::context(injected.concat().join("\n").trim()), Turn::said(speaker, typed.join("\n\n").trim())]
}
