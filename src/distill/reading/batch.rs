//! Which utterances share a request, and how the request shows them.

use std::collections::{BTreeMap, HashMap};

use super::utterance::Spoken;
use crate::distill::chat::asker::pack;
use crate::engine::record::Id;
use crate::source::Origin;
use crate::source::projects::Projects;

/// What the line that opens a conversation or a day takes.
const HEADING_TOKENS: usize = 24;
/// People do not type this many words the same way twice.
const COPIED_WORDS: usize = 12;

/// The utterances of one request, all by one speaker.
pub(super) type Batch = Vec<Spoken>;

/// Names what is read together: a conversation of the operator's, or else a day.
fn chapter(spoken: &Spoken) -> String {
    let conversation = spoken.episode.conversation().filter(|_| spoken.utterance.speaker == Origin::Operator);
    conversation.map_or_else(|| spoken.episode.day().to_string(), str::to_owned)
}

/// Divides chapters, which are given by name and size, into runs of at most `room`. Gives the length of each.
///
/// A run ends before a chapter that does not fit, or, once it is half full, before one that its name's hash marks.
/// No cut depends on a later chapter, so a new last one changes a single request. And since the marks do not move,
/// neither do most cuts when a chapter arrives late or is forgotten.
fn runs(chapters: &[(&str, usize)], room: usize) -> Vec<usize> {
    let mut lengths: Vec<usize> = Vec::new();
    let mut used = 0;
    for (name, size) in chapters {
        let hash = Id::derive("cut", &[name.as_bytes()]);
        let draw = hash.as_bytes().iter().take(3).fold(0, |draw, byte| draw << 8 | usize::from(*byte));
        let is_marked = draw % (room / 5).max(1) < *size;
        match lengths.last_mut() {
            Some(length) if used + size <= room && !(is_marked && 2 * used >= room) => *length += 1,
            _ => {
                lengths.push(1);
                used = 0;
            }
        }
        used += size;
    }
    lengths
}

/// No request mixes projects, so that the model cannot take what holds in one for a change of mind in another.
pub(super) fn by_project<'a>(
    all: &'a [Spoken],
    projects: &'a Projects,
) -> BTreeMap<Option<&'a String>, Vec<&'a Spoken>> {
    projects.divide(all, |spoken| {
        (spoken.episode.conversation().unwrap_or_default(), projects.of_turn(&spoken.episode))
    })
}

/// What `speaker` said, in order of time, as requests of at most `room` tokens.
pub(super) fn batches(all: &[&Spoken], speaker: Origin, room: usize) -> Vec<Batch> {
    let mut position = HashMap::new();
    let mut chapters: Vec<(String, Vec<Spoken>)> = Vec::new();
    for spoken in all.iter().copied().filter(|spoken| spoken.utterance.speaker == speaker) {
        let at = *position.entry(chapter(spoken)).or_insert_with_key(|name| {
            chapters.push((name.clone(), Vec::new()));
            chapters.len() - 1
        });
        chapters[at].1.push(spoken.clone());
    }
    let tokens = |spoken: &Spoken| spoken.utterance.tokens();
    let mut sizes = Vec::new();
    let mut parts = Vec::new();
    for (name, chapter) in &chapters {
        for part in pack(chapter.iter().cloned(), room.saturating_sub(HEADING_TOKENS), usize::MAX, tokens) {
            sizes.push((name.as_str(), HEADING_TOKENS + part.iter().map(tokens).sum::<usize>()));
            parts.push(part);
        }
    }
    let mut parts = parts.into_iter();
    runs(&sizes, room).into_iter().map(|length| parts.by_ref().take(length).flatten().collect()).collect()
}

/// For each utterance, the earlier one whose long text it repeats. A template is sent, and counts, once.
pub(super) fn originals(batch: &Batch) -> Vec<Option<usize>> {
    let mut first = HashMap::new();
    let original = |(at, spoken): (usize, &Spoken)| {
        let text = spoken.utterance.text();
        let is_long = spoken.episode.is_from_transcript() && text.split(' ').count() >= COPIED_WORDS;
        Some(*first.entry(text).or_insert(at)).filter(|original| is_long && *original != at)
    };
    batch.iter().enumerate().map(original).collect()
}

/// The lines of its request. The utterances are numbered from 1.
pub(super) fn lines(batch: &Batch) -> Vec<String> {
    let mut lines = Vec::new();
    let mut open = None;
    for (at, (spoken, original)) in batch.iter().zip(originals(batch)).enumerate() {
        let name = chapter(spoken);
        if open.as_ref() != Some(&name) {
            let day = spoken.episode.day().to_string();
            lines.push(if name == day {
                format!("# Logged on {day}")
            } else {
                format!("# Conversation of {day}")
            });
            open = Some(name);
        }
        lines.extend(spoken.utterance.occasion.clone());
        lines.push(match original {
            Some(original) => format!("(a copy of {})", original + 1),
            None => format!("[{}] {}", at + 1, spoken.utterance.text()),
        });
    }
    lines
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    const ROOM: usize = 20_000;

    fn requests<'a>(chapters: &[(&'a str, usize)]) -> BTreeSet<Vec<(&'a str, usize)>> {
        let mut rest = chapters;
        super::runs(chapters, ROOM)
            .into_iter()
            .map(|length| rest.split_off(..length).unwrap().to_vec())
            .collect()
    }

    #[test]
    fn a_new_last_conversation_changes_one_request_and_most_late_ones_no_more() {
        let mut random = fastrand::Rng::with_seed(15);
        let names: Vec<String> = (0..400).map(|number| format!("conversation {number}")).collect();
        let all: Vec<_> = names.iter().map(|name| (name.as_str(), random.usize(50..1200))).collect();
        let whole = requests(&all);
        assert!(whole.iter().all(|request| request.iter().map(|(_, size)| size).sum::<usize>() <= ROOM));
        let mut costly = 0;
        for at in 0..all.len() {
            assert_eq!(requests(&all[..=at]).difference(&requests(&all[..at])).count(), 1);
            let without = [&all[..at], &all[at + 1..]].concat();
            costly += usize::from(whole.difference(&requests(&without)).count() > 1);
        }
        assert!(costly * 3 < all.len(), "{costly} of {} cost more than one request", all.len());
    }
}
