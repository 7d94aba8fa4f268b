//! Pairs each episode with the one that it repeats, so that nothing counts twice.

use std::collections::HashMap;

use super::outside;
use crate::engine::flow::named_input;
use crate::engine::record::Item;
use crate::source::Episode;

/// How much of a summary must open the text that it summarises.
const TWIN_PREFIX_CHARS: usize = 48;
/// The records of one action are written within moments of each other.
pub(crate) const TWIN_SECONDS: i64 = 120;

/// An episode with the one that it repeats, if any.
#[derive(Clone)]
pub(crate) struct Paired {
    pub episode: Item<Episode>,
    /// For a short twin, the fuller record of the same action. For the agent's turn, the external text that
    /// it quotes.
    pub repeats: Option<Item<Episode>>,
}

named_input!(Paired { episode, repeats });

pub(super) fn is_summary_record(episode: &Episode) -> bool {
    matches!(episode.kind(), "interaction" | "post")
}

fn opening(text: &str) -> String {
    text.trim().trim_end_matches("...").chars().take(TWIN_PREFIX_CHARS).collect()
}

/// Pairs each of a day's episodes with its fuller twin.
pub(crate) fn pair_twins<'a>(episodes: impl Iterator<Item = &'a Item<Episode>> + Clone) -> Vec<Paired> {
    let openings = |episode: &'a Item<Episode>| {
        let texts = episode.spoken().map(|field| field.text.as_str()).chain([episode.title()]);
        texts.map(opening).filter(|opening| !opening.is_empty())
    };
    let mut by_opening = HashMap::new();
    let mut by_post = HashMap::<&str, Vec<_>>::new();
    let is_full = |episode: &&Item<Episode>| !is_summary_record(episode) && episode.spoken().next().is_some();
    // Transcripts have no short twins, and then nobody needs the openings.
    let any_short = episodes.clone().any(|episode| is_summary_record(episode));
    for full in episodes.clone().filter(|_| any_short).filter(is_full) {
        openings(full).for_each(|opening| by_opening.entry(opening).or_insert_with(Vec::new).push(full));
        by_post.entry(full.post_id()).or_default().push(full);
    }
    by_post.remove("");
    let twin = |short: &'a Item<Episode>| {
        let distance = |full: &&Item<Episode>| full.time().seconds_since(short.time()).abs();
        let nearest = |fulls: &[&'a Item<Episode>]| {
            let after = fulls.partition_point(|full| full.time() <= short.time());
            fulls[after.saturating_sub(1)..].iter().take(2).copied().min_by_key(distance)
        };
        let same_post =
            || nearest(by_post.get(short.post_id())?).filter(|full| distance(full) <= TWIN_SECONDS);
        openings(short).find_map(|opening| nearest(by_opening.get(&opening)?)).or_else(same_post)
    };
    let has_twin = |episode: &Item<Episode>| is_summary_record(episode) && episode.spoken().next().is_some();
    episodes
        .map(|episode| Paired {
            episode: episode.clone(),
            repeats: has_twin(episode).then(|| twin(episode).cloned()).flatten(),
        })
        .collect()
}

/// Pairs each of a day's episodes with its twin, or with what it quotes. Without `narration`, nobody needs to
/// know what the agent's turns in a transcript quote.
pub(crate) fn pair(episodes: &[Item<Episode>], narration: bool) -> Vec<Paired> {
    let mut paired = pair_twins(episodes.iter());
    for (at, source) in outside::quoted(&Vec::from_iter(episodes), narration) {
        paired[at].repeats = Some(source.clone());
    }
    paired
}
