//! Compares a text with many others by TF-IDF on words and pairs of words.

use std::hash::{DefaultHasher, Hash, Hasher};

use rayon::prelude::*;

use super::words::{FUNCTION, stem, words};

/// [`Roots::Openings`] cuts words to this length, which joins most of their inflections.
const WORD_CHARS: usize = 7;

/// What makes two words the same.
#[derive(Clone, Copy)]
pub(crate) enum Roots {
    /// Their first letters. That is quick, and enough between long texts.
    Openings,
    Stems,
}

/// How often each word and each pair of words occurs, in the order of their hashes. A single word's hash is even, and a pair's odd.
pub(crate) fn terms(text: &str, roots: Roots) -> Vec<(u64, u32)> {
    let hash = |word: &str| {
        let mut hasher = DefaultHasher::new();
        match roots {
            Roots::Openings => word.chars().take(WORD_CHARS).for_each(|letter| letter.hash(&mut hasher)),
            Roots::Stems => stem(word).hash(&mut hasher),
        }
        (hasher.finish(), !FUNCTION.has(word))
    };
    let words: Vec<_> = words(text).iter().map(|word| hash(word)).collect();
    let singles = words.iter().filter(|(_, content)| *content).map(|(word, _)| word & !1);
    let pairs = words
        .windows(2)
        .filter(|pair| pair[0].1 || pair[1].1)
        .map(|pair| (pair[0].0.rotate_left(21) ^ pair[1].0) | 1);
    let mut all = Vec::from_iter(singles.chain(pairs));
    all.sort_unstable();
    all.chunk_by(u64::eq).map(|same| (same[0], same.len() as u32)).collect()
}

fn damped(count: u32) -> f64 {
    1.0 + f64::from(count).ln()
}

/// What an indexed text has in common with the one that is looked for.
#[derive(Clone, Copy, Default)]
pub(crate) struct Overlap {
    pub cosine: f64,
    /// The share of the wanted words that it has, weighted by their rarity.
    pub coverage: f64,
    pub shared_words: usize,
}

/// Texts are named by their positions.
pub(crate) struct WordIndex {
    roots: Roots,
    /// The square of the length of each text's vector.
    lengths: Vec<f64>,
    /// A term, a text that has it, and how often. Sorted by term.
    postings: Vec<(u64, u32, u32)>,
}

impl WordIndex {
    pub fn new(texts: impl IndexedParallelIterator<Item = impl AsRef<str>>, roots: Roots) -> Self {
        let mut index = Self { roots, lengths: vec![0.0; texts.len()], postings: Vec::new() };
        let postings = texts.enumerate().flat_map_iter(|(at, text)| {
            terms(text.as_ref(), roots).into_iter().map(move |(term, count)| (term, at as u32, count))
        });
        let mut postings: Vec<_> = postings.collect();
        postings.par_sort_unstable_by_key(|posting| posting.0);
        for holders in postings.chunk_by(|a, b| a.0 == b.0) {
            let rarity = index.rarity(holders.len());
            for (_, at, count) in holders {
                index.lengths[*at as usize] += (damped(*count) * rarity).powi(2);
            }
        }
        Self { postings, ..index }
    }

    fn rarity(&self, holders: usize) -> f64 {
        1.0 + ((1 + self.lengths.len()) as f64 / (1 + holders) as f64).ln()
    }

    fn holders(&self, term: u64) -> &[(u64, u32, u32)] {
        let start = self.postings.partition_point(|posting| posting.0 < term);
        &self.postings[start..self.postings.partition_point(|posting| posting.0 <= term)]
    }

    /// The [`Overlap::coverage`] of `texts` taken together.
    pub fn coverage(&self, wanted: &str, texts: &[usize]) -> f64 {
        let mut covered = 0.0;
        let mut all = f64::MIN_POSITIVE;
        for (word, _) in terms(wanted, self.roots).into_iter().filter(|(term, _)| term % 2 == 0) {
            let holders = self.holders(word);
            let rarity = self.rarity(holders.len());
            all += rarity;
            if holders.iter().any(|(_, at, _)| texts.contains(&(*at as usize))) {
                covered += rarity;
            }
        }
        covered / all
    }

    /// For each text.
    pub fn overlaps(&self, wanted: &str) -> Vec<Overlap> {
        let mut overlaps = vec![Overlap::default(); self.lengths.len()];
        let mut length = 0.0;
        let mut word_weight = 0.0;
        for (term, count) in terms(wanted, self.roots) {
            let holders = self.holders(term);
            let rarity = self.rarity(holders.len());
            let is_word = term % 2 == 0;
            length += (damped(count) * rarity).powi(2);
            word_weight += if is_word { rarity } else { 0.0 };
            for (_, at, held) in holders {
                let overlap = &mut overlaps[*at as usize];
                overlap.cosine += damped(count) * damped(*held) * rarity * rarity;
                if is_word {
                    overlap.coverage += rarity;
                    overlap.shared_words += 1;
                }
            }
        }
        for (overlap, own_length) in
            overlaps.iter_mut().zip(&self.lengths).filter(|(overlap, _)| overlap.cosine > 0.0)
        {
            overlap.cosine /= (length * own_length).sqrt();
            overlap.coverage /= word_weight;
        }
        overlaps
    }
}
