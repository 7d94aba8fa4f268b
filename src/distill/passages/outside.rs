//! Keeps the agent from passing off external text as its own by repeating it.

use std::collections::HashMap;
use std::hash::{DefaultHasher, Hash, Hasher};

use crate::engine::record::Item;
use crate::source::{Episode, Origin, SEARCHED_BYTES, TURN};
use crate::text::word_list::Word;
use crate::text::words::words;

/// This many words in a row, in a tool's output and then in the agent's turn, are a quotation.
const RUN_WORDS: usize = 6;

fn external_texts(episode: &Episode) -> impl Iterator<Item = &str> {
    let fields = episode.fields().iter().filter(|field| field.origin == Origin::External);
    fields.map(|field| &field.text[..field.text.floor_char_boundary(SEARCHED_BYTES as usize)])
}

fn runs(text: &str) -> Vec<u64> {
    let hash = |run: &[Word]| {
        let mut hasher = DefaultHasher::new();
        run.hash(&mut hasher);
        hasher.finish()
    };
    words(text).windows(RUN_WORDS).map(hash).collect()
}

/// For each of the agent's turns among a day's `episodes`, by position, the earlier external episode that it quotes most.
pub(super) fn quoted<'a>(
    episodes: &[&'a Item<Episode>],
    narration: bool,
) -> HashMap<usize, &'a Item<Episode>> {
    let mut speakers = HashMap::<u64, Vec<usize>>::new();
    for (at, turn) in episodes
        .iter()
        .enumerate()
        .filter(|(_, episode)| episode.kind() == TURN && episode.origin() == Origin::Own)
        .filter(|(_, turn)| narration || !turn.is_narration())
    {
        turn.spoken()
            .flat_map(|field| runs(&field.text))
            .for_each(|run| speakers.entry(run).or_default().push(at));
    }
    let mut best = HashMap::<usize, (usize, &Item<Episode>)>::new();
    for source in
        episodes.iter().filter(|episode| !speakers.is_empty() && episode.origin() == Origin::External)
    {
        let mut shared: Vec<u64> =
            external_texts(source).flat_map(runs).filter(|run| speakers.contains_key(run)).collect();
        shared.sort_unstable();
        shared.dedup();
        let mut turns: Vec<usize> = shared
            .iter()
            .flat_map(|run| &speakers[run])
            .copied()
            .filter(|at| episodes[*at].time() >= source.time())
            .collect();
        turns.sort_unstable();
        for same in turns.chunk_by(|a, b| a == b) {
            if best.get(&same[0]).is_none_or(|(most, _)| same.len() > *most) {
                best.insert(same[0], (same.len(), source));
            }
        }
    }
    best.into_iter().map(|(at, (_, source))| (at, source)).collect()
}

/// The external text that an episode holds or quotes.
pub(crate) struct Outside {
    held: Vec<String>,
    /// Sorted.
    quoted_runs: Vec<u64>,
}

impl Outside {
    pub fn of(episode: &Episode, quoted: Option<&Episode>) -> Self {
        let mut quoted_runs: Vec<u64> = quoted.into_iter().flat_map(external_texts).flat_map(runs).collect();
        quoted_runs.sort_unstable();
        Self { held: external_texts(episode).map(str::to_lowercase).collect(), quoted_runs }
    }

    pub fn has(&self, sentence: &str) -> bool {
        self.held.iter().any(|text| text.contains(sentence.to_lowercase().trim_end_matches(['.', '!'])))
            || !self.quoted_runs.is_empty()
                && runs(sentence).iter().any(|run| self.quoted_runs.binary_search(run).is_ok())
    }
}
