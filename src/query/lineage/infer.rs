//! Finds the episodes behind text that has no stored link: from the times or ids that it names, or else
//! by TF-IDF on words and pairs of words, which finds a source more surely than embeddings do.

use std::collections::HashMap;
use std::sync::LazyLock;

use rayon::prelude::*;
use regex::Regex;

use crate::distill::passages::twins::{Paired, pair_twins};
use crate::engine::record::{Item, Prefix};
use crate::engine::store::Store;
use crate::error::Result;
use crate::gate::retracted::Retracted;
use crate::model::{Similarity, to_similarity};
use crate::source::catalog::Catalog;
use crate::source::{Episode, quote};
use crate::text::word_index::{Roots, WordIndex, terms};
use crate::text::{markdown, timestamp};
use crate::time::Day;

const GUESSES: usize = 3;
/// An episode is close only if it has this share of the text's words, weighted by their rarity.
const MIN_COVERAGE: f64 = 0.22;
const MIN_SHARED_WORDS: usize = 2;
/// A guess below this share of the best one is not worth showing.
const RUNNER_UP: f64 = 0.6;

static NAMES: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(?-u)\d{4}-\d\d-\d\d[T ]\d\d:\d\d:\d\d(?:\.\d+)?(?:Z|[+-]\d\d:\d\d)?|\b[0-9a-f]{12,64}\b")
        .expect("the built-in expression is valid")
});

/// The timestamps and ids in a line, or else in its file's front matter.
pub(super) fn names_in(line: &str, file: &str) -> Vec<String> {
    let names = |text: &str| NAMES.find_iter(text).map(|found| found.as_str().to_owned()).collect::<Vec<_>>();
    let is_source = |line: &&str| {
        line.trim_start().starts_with("- ")
            || line.split(':').next().is_some_and(|key| key.contains("source") || key.contains("episode"))
    };
    let own = names(line);
    if own.is_empty() {
        file.lines().take(markdown::front_matter_lines(file)).filter(is_source).flat_map(names).collect()
    } else {
        own
    }
}

/// Tells whether an episode may be a source at all.
pub(super) type Admits<'a> = &'a dyn Fn(&Episode) -> bool;

/// The episodes of some days, indexed by their terms.
struct Corpus {
    episodes: Vec<Item<Episode>>,
    index: WordIndex,
}

impl Corpus {
    fn new(episodes: Vec<Item<Episode>>) -> Self {
        let texts = episodes.par_iter().map(|episode| Vec::from_iter(episode.texts()).join("\n"));
        Self { index: WordIndex::new(texts, Roots::Openings), episodes }
    }

    /// The close episodes, best first, each with its cosine.
    fn rank(&self, text: &str, admits: Admits) -> Vec<(Item<Episode>, Similarity)> {
        let mut close = Vec::from_iter(self.index.overlaps(text).into_iter().enumerate());
        close.retain(|(_, overlap)| {
            overlap.coverage >= MIN_COVERAGE && overlap.shared_words >= MIN_SHARED_WORDS
        });
        close.sort_by(|a, b| b.1.cosine.total_cmp(&a.1.cosine));
        let best: Vec<_> =
            close.into_iter().filter(|(at, _)| admits(&self.episodes[*at])).take(GUESSES).collect();
        let floor = best.first().map_or(0.0, |(_, best)| best.cosine * RUNNER_UP);
        best.into_iter()
            .filter(|(_, overlap)| overlap.cosine >= floor)
            .map(|(at, overlap)| (self.episodes[at].clone(), to_similarity(overlap.cosine)))
            .collect()
    }
}

pub(super) struct Sleuth<'a> {
    store: &'a Store,
    catalog: Catalog,
    retracted: Retracted,
    /// By range of days; `None` is all of them.
    corpora: HashMap<Option<(Day, Day)>, Corpus>,
}

impl<'a> Sleuth<'a> {
    pub fn new(store: &'a Store) -> Result<Self> {
        Ok(Self {
            store,
            catalog: store.slot()?,
            retracted: Retracted::load(store)?,
            corpora: HashMap::new(),
        })
    }

    /// The episodes that `names` stand for: each an id, or a time that matches to the second.
    /// A second that holds several episodes names the one whose time is exact, or else the one most like `text`.
    pub fn named(&self, text: &str, names: &[String]) -> Result<Vec<(Item<Episode>, Similarity)>> {
        let mut found = Vec::new();
        let likeness = |episode: &Item<Episode>| quote::likeness(quote::best_quote(episode, text).0, text);
        for name in names {
            let mut candidates = Vec::new();
            if let Ok(time) = timestamp::parse(&name.as_str().into()) {
                let same_second = self
                    .catalog
                    .episode_ids(self.store, time.day())?
                    .into_iter()
                    .filter(|(at, _)| at.is_same_second(time));
                let episodes: Vec<_> = same_second
                    .filter_map(|(_, episode)| self.store.get_intact(episode).transpose())
                    .collect::<Result<_>>()?;
                candidates.extend(pair_twins(episodes.iter()).into_iter().map(
                    |Paired { episode, repeats }| ((episode.time() == time, repeats.is_none()), episode),
                ));
            } else if let Some(prefix) = Prefix::parse(name) {
                for record in self
                    .store
                    .with_id_prefix(&prefix)?
                    .iter()
                    .filter(|record| record.is::<Episode>() && record.body.is_some())
                {
                    candidates.push(((true, true), record.decode()?));
                }
            }
            let best = candidates.into_iter().max_by_key(|(fit, episode)| (*fit, likeness(episode)));
            found.extend(best.map(|(_, episode)| (episode.clone(), likeness(&episode))));
        }
        Ok(found)
    }

    /// The episodes of `day`, without those that repeat a twin or are forgotten.
    fn possible_sources(&self, day: Day) -> Result<Vec<Item<Episode>>> {
        let paired = pair_twins(self.catalog.read_day(self.store, day)?.iter());
        let full = paired.into_iter().filter(|paired| paired.repeats.is_none()).map(|paired| paired.episode);
        Ok(full.filter(|episode| !self.retracted.contains(day, episode.id())).collect())
    }

    /// Guesses, among the episodes of `days` if any of those is close, and otherwise among all.
    pub fn likeliest(
        &mut self,
        text: &str,
        days: Option<(Day, Day)>,
        admits: Admits,
    ) -> Result<Vec<(Item<Episode>, Similarity)>> {
        if terms(text, Roots::Openings).len() < MIN_SHARED_WORDS {
            return Ok(Vec::new());
        }
        if !self.corpora.contains_key(&days) {
            let is_wanted = |day: &&Day| days.is_none_or(|(first, last)| (first..=last).contains(*day));
            let wanted = Vec::from_iter(self.catalog.days.keys().filter(is_wanted));
            let episodes = wanted.into_par_iter().map(|day| self.possible_sources(*day));
            let episodes = episodes.collect::<Result<Vec<_>>>()?.concat();
            self.corpora.insert(days, Corpus::new(episodes));
        }
        let found = self.corpora[&days].rank(text, admits);
        if found.is_empty() && days.is_some() { self.likeliest(text, None, admits) } else { Ok(found) }
    }
}
