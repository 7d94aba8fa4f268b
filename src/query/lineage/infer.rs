//! Finds the episodes behind text that has no stored link: from the times or ids that it names, or else
//! by TF-IDF on words and pairs of words, which finds a source more surely than embeddings do.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::hash::{DefaultHasher, Hash, Hasher};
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
use crate::source::{Episode, Origin};
use crate::text::word_list::Word;
use crate::text::words::{FUNCTION, words};
use crate::text::{markdown, sentences, timestamp};
use crate::time::Day;

const GUESSES: usize = 3;
/// An episode is close only if it has this share of the text's words, weighted by their rarity.
const MIN_COVERAGE: f64 = 0.22;
const MIN_SHARED_WORDS: usize = 2;
/// A guess below this share of the best one is not worth showing.
const RUNNER_UP: f64 = 0.6;
/// Words are cut to this length, which joins most of their inflections.
const WORD_CHARS: usize = 7;
const MAX_QUOTE_BYTES: usize = 600;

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

/// How often each word and each pair of words occurs. A single word's hash is even, and a pair's odd.
fn terms(text: &str) -> BTreeMap<u64, u32> {
    let hash = |word: &Word| {
        let mut hasher = DefaultHasher::new();
        word.chars().take(WORD_CHARS).for_each(|character| character.hash(&mut hasher));
        (hasher.finish(), !FUNCTION.has(word))
    };
    let words: Vec<_> = words(text).iter().map(hash).collect();
    let mut counts: BTreeMap<u64, u32> = BTreeMap::new();
    let singles = words.iter().filter(|(_, content)| *content).map(|(word, _)| word & !1);
    let pairs = words
        .windows(2)
        .filter(|pair| pair[0].1 || pair[1].1)
        .map(|pair| (pair[0].0.rotate_left(21) ^ pair[1].0) | 1);
    singles.chain(pairs).for_each(|term| *counts.entry(term).or_default() += 1);
    counts
}

fn damped(count: u32) -> f64 {
    1.0 + f64::from(count).ln()
}

/// The episodes of some days, indexed by their terms.
struct Corpus {
    episodes: Vec<Item<Episode>>,
    lengths: Vec<f64>,
    /// Sorted by term.
    postings: Vec<(u64, u32, u32)>,
}

impl Corpus {
    fn new(episodes: Vec<Item<Episode>>) -> Self {
        let postings = |(at, episode): (usize, &Item<Episode>)| {
            let texts: Vec<_> = episode.texts().collect();
            terms(&texts.join("\n")).into_iter().map(move |(term, count)| (term, at as u32, count))
        };
        let mut postings: Vec<_> = episodes.par_iter().enumerate().flat_map_iter(postings).collect();
        postings.par_sort_unstable();
        let mut corpus = Self { lengths: vec![0.0; episodes.len()], episodes, postings: Vec::new() };
        for holders in postings.chunk_by(|a, b| a.0 == b.0) {
            let rarity = corpus.rarity(holders.len());
            holders
                .iter()
                .for_each(|(_, at, count)| corpus.lengths[*at as usize] += (damped(*count) * rarity).powi(2));
        }
        Self { postings, ..corpus }
    }

    fn rarity(&self, holders: usize) -> f64 {
        1.0 + ((1 + self.episodes.len()) as f64 / (1 + holders) as f64).ln()
    }

    /// The close episodes, best first, each with its cosine.
    fn rank(&self, text: &str) -> Vec<(Item<Episode>, Similarity)> {
        let mut matches = BTreeMap::<usize, (f64, f64, usize)>::new();
        let mut length = 0.0;
        let mut word_weight = 0.0;
        for (term, count) in terms(text) {
            let holders = &self.postings[self.postings.partition_point(|posting| posting.0 < term)
                ..self.postings.partition_point(|posting| posting.0 <= term)];
            let rarity = self.rarity(holders.len());
            let is_word = term % 2 == 0;
            length += (damped(count) * rarity).powi(2);
            word_weight += if is_word { rarity } else { 0.0 };
            for (_, at, held) in holders {
                let (dot, covered, shared) = matches.entry(*at as usize).or_default();
                *dot += damped(count) * damped(*held) * rarity * rarity;
                if is_word {
                    (*covered, *shared) = (*covered + rarity, *shared + 1);
                }
            }
        }
        let close = matches.into_iter().filter(|(_, (_, covered, shared))| {
            *covered >= MIN_COVERAGE * word_weight && *shared >= MIN_SHARED_WORDS
        });
        let mut ranked: Vec<_> =
            close.map(|(at, (dot, ..))| (at, dot / (length * self.lengths[at]).sqrt())).collect();
        ranked.sort_by(|a, b| b.1.total_cmp(&a.1));
        let floor = ranked.first().map_or(0.0, |(_, best)| best * RUNNER_UP);
        ranked
            .into_iter()
            .take(GUESSES)
            .filter(|(_, score)| *score >= floor)
            .map(|(at, score)| (self.episodes[at].clone(), to_similarity(score)))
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
        let wanted = terms(text);
        let mut found = Vec::new();
        let likeness = |episode: &Item<Episode>| share(&wanted, best_quote(episode, text).0);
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

    /// Guesses, among the episodes of `days` if any of those is close, and otherwise among all.
    pub fn likeliest(
        &mut self,
        text: &str,
        days: Option<(Day, Day)>,
    ) -> Result<Vec<(Item<Episode>, Similarity)>> {
        if terms(text).len() < MIN_SHARED_WORDS {
            return Ok(Vec::new());
        }
        if !self.corpora.contains_key(&days) {
            let mut episodes = Vec::new();
            for day in self
                .catalog
                .days
                .keys()
                .filter(|day| days.is_none_or(|(first, last)| (first..=last).contains(day)))
            {
                let full = pair_twins(self.catalog.read_day(self.store, *day)?.iter())
                    .into_iter()
                    .filter(|paired| paired.repeats.is_none());
                episodes.extend(
                    full.map(|paired| paired.episode)
                        .filter(|episode| !self.retracted.contains(*day, episode.id())),
                );
            }
            self.corpora.insert(days, Corpus::new(episodes));
        }
        let found = self.corpora[&days].rank(text);
        if found.is_empty() && days.is_some() { self.likeliest(text, None) } else { Ok(found) }
    }
}

/// The share of `wanted` that `text` has too.
fn share(wanted: &BTreeMap<u64, u32>, text: &str) -> Similarity {
    let held: BTreeSet<u64> = terms(text).into_keys().collect();
    to_similarity(
        wanted.keys().filter(|term| held.contains(term)).count() as f64 / wanted.len().max(1) as f64,
    )
}

/// The sentence of `episode` that has most in common with `text`.
pub(crate) fn best_quote<'e>(episode: &'e Episode, text: &str) -> (&'e str, Origin) {
    let wanted = terms(text);
    let spans = |field: &'e crate::source::Field| {
        let found: Vec<_> =
            sentences::split(&field.text).into_iter().map(|sentence| &field.text[sentence.span]).collect();
        if found.is_empty() { vec![field.text.as_str()] } else { found }
            .into_iter()
            .map(|span| (&span[..span.floor_char_boundary(MAX_QUOTE_BYTES)], field.origin))
    };
    let quotes: Vec<_> = episode.fields().iter().flat_map(spans).collect();
    quotes
        .into_iter()
        .rev()
        .max_by_key(|(quote, _)| share(&wanted, quote))
        .unwrap_or((episode.title(), Origin::Own))
}
