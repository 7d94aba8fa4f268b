//! Compares a written line with everything that the operator has typed, by meaning and by words.

use std::collections::HashSet;
use std::sync::{Arc, OnceLock};

use rayon::prelude::*;

use super::typed::{self, Sentence, Turn};
use super::{quoting, rule};
use crate::distill::dedup::spelling;
use crate::distill::embeddings::Embeddings;
use crate::distill::instructions::head::{Chances, InstructionHead};
use crate::distill::instructions::wording;
use crate::engine::flow::Recorded;
use crate::engine::record::{Item, Ref};
use crate::engine::store::Store;
use crate::error::Result;
use crate::model::{Matrix, ONE, Similarity, Vector, to_fraction, to_similarity};
use crate::source::Episode;
use crate::text::stance::Stance;
use crate::text::word_index::{Overlap, Roots, WordIndex};
use crate::text::words::words;
use crate::text::{language, orders};
use crate::time::Time;

/// From this score on, a sentence is counted as asking for a rule.
pub(crate) const ASKS: f64 = 0.32;
/// From this one on it may be, where something else speaks for it.
pub(crate) const MAY_ASK: f64 = 0.24;
/// What a sentence's score loses if the head is sure that it is about one task only.
const TASK_PENALTY: f64 = 0.2;
/// What a score gains in a history of 100 sentences or fewer. It shrinks to nothing at 1,000.
const SHORT_HISTORY_ALLOWANCE: f64 = 0.06;
/// A sentence that is further in meaning from a rule does not ask for it, whatever words they share.
const LEAST_MEANING: f64 = 0.2;
/// How close in meaning an order must be to a line that only describes.
const RESTATING: f64 = 0.6;
/// How close in meaning a sentence must be to a line with which it shares a single word.
const ONE_WORD_MEANING: f64 = 0.44;
/// A sentence is a possible source of a line from this score on.
const LEAST_SOURCE: f64 = 0.24;
/// The closest sentences, which are then embedded whole and weighed with their neighbours.
const SOURCE_CANDIDATES: usize = 25;

/// A sentence of the operator's.
pub(crate) struct Remark<'a> {
    pub turn: &'a Arc<Turn>,
    pub sentence: &'a Sentence,
    /// Where the model does not know its language.
    spelling: Option<Vector>,
    /// Read only once the remark has come close to a line.
    tone: OnceLock<Option<Tone>>,
}

/// How a sentence is meant.
struct Tone {
    /// From 0 to 1: that it shows what the operator wants every time.
    insistence: f64,
    /// It lays down a rule.
    is_rule: bool,
    /// It tells the agent to do something, if only once.
    is_order: bool,
    /// It says how things should be. A complaint such as "you used pip again" names what a rule turns down, and does not.
    takes_a_side: bool,
    stance: Stance,
}

/// A remark, by its position, and how well it fits a line.
#[derive(Clone, Copy)]
pub(crate) struct Match {
    pub remark: usize,
    pub score: f64,
}

pub(crate) struct Remarks<'a> {
    embeddings: &'a Embeddings<'a>,
    head: Item<Recorded<InstructionHead>>,
    /// In order of time.
    pub all: Vec<Remark<'a>>,
    matrix: Matrix,
    index: WordIndex,
}

impl<'a> Remarks<'a> {
    pub fn of(turns: &'a [Arc<Turn>], embeddings: &'a Embeddings<'a>) -> Result<Self> {
        let remark = |(turn, sentence): (_, &'a Sentence)| Remark {
            turn,
            sentence,
            spelling: spelling_of(embeddings, &sentence.text),
            tone: OnceLock::new(),
        };
        let all: Vec<Remark> = typed::sentences(turns).into_par_iter().map(remark).collect();
        let index = WordIndex::new(all.par_iter().map(|remark| &remark.sentence.text), Roots::Stems);
        let mut matrix = Matrix::default();
        all.iter().for_each(|remark| matrix.push(remark.sentence.embedding.vector()));
        Ok(Self { embeddings, head: embeddings.instruction_head()?, all, matrix, index })
    }

    fn chances(&self, sentence: &Sentence) -> Chances {
        self.head.chances(&sentence.text, &sentence.embedding)
    }

    /// `None` for a fragment.
    fn tone<'r>(&self, Remark { sentence, tone, .. }: &'r Remark) -> Option<&'r Tone> {
        let read = || {
            let (said, chances) = (&sentence.text, self.chances(sentence));
            let is_rule = chances.rule >= ONE / 2 && wording::as_rule(said).is_some();
            let is_order = orders::gives_an_order(said);
            Tone {
                takes_a_side: is_rule || is_order && !orders::is_complaint(said),
                insistence: if orders::is_reproach(said) { 1.0 } else { to_fraction(chances.standing()) },
                is_rule,
                is_order,
                stance: Stance::of(said),
            }
        };
        tone.get_or_init(|| (!is_fragment(&sentence.text)).then(read)).as_ref()
    }

    /// What any two sentences have in common under the embedding model.
    fn usual_cosine(&self) -> f64 {
        to_fraction(self.head.usual_cosine.min(ONE - 1))
    }

    /// A cosine, on a scale on which unrelated sentences lie at 0 under any embedding model.
    fn closeness(&self, cosine: Similarity) -> f64 {
        (to_fraction(cosine) - self.usual_cosine()) / (1.0 - self.usual_cosine())
    }

    /// The remarks that are at least `floor` close in meaning to `text`, in order. Where the model cannot read both,
    /// their spelling stands in.
    fn near(&self, text: &str, floor: f64) -> Result<Vec<(usize, f64)>> {
        if let Some(ours) = spelling_of(self.embeddings, text) {
            let likeness = |(at, remark): (usize, &Remark)| {
                Some((at, to_fraction(ours.cosine(remark.spelling.as_ref()?))))
            };
            return Ok(self
                .all
                .iter()
                .enumerate()
                .filter_map(likeness)
                .filter(|(_, it)| *it >= floor)
                .collect());
        }
        let least = to_similarity(self.usual_cosine() + floor * (1.0 - self.usual_cosine()));
        let near = self.matrix.near(self.embeddings.of(text)?.vector(), least).into_iter();
        let readable = near.filter(|(at, _)| self.all[*at].spelling.is_none());
        Ok(readable.map(|(at, cosine)| (at, self.closeness(cosine))).collect())
    }

    /// The remarks that reach [`MAY_ASK`] for the rule `text`. One may come once for each of its sentences.
    pub fn asking(&self, text: &str) -> Result<Vec<Match>> {
        // The more sentences there are, the more of them are close to a line by chance.
        let allowance = SHORT_HISTORY_ALLOWANCE * (3.0 - (self.all.len() as f64).log10()).clamp(0.0, 1.0);
        let mut matches = Vec::new();
        for claim in rule::claims(text) {
            let is_order = text.starts_with('“') || orders::gives_an_order(claim);
            let near = self.near(claim, if is_order { LEAST_MEANING } else { RESTATING })?;
            if near.is_empty() {
                continue;
            }
            let stance = Stance::of(claim);
            let overlaps = self.index.overlaps(claim);
            for (at, meaning) in near {
                let words = overlaps[at];
                let likeness = 0.5 * meaning + 0.25 * words.cosine + 0.2 * words.coverage + allowance;
                let Some(tone) = (likeness >= MAY_ASK && !is_by_one_word(meaning, words))
                    .then(|| self.tone(&self.all[at]))
                    .flatten()
                else {
                    continue;
                };
                let score = likeness - TASK_PENALTY * (1.0 - tone.insistence);
                // People talk about what a line describes all day. Only an order of theirs can be asking for it.
                let restates =
                    meaning >= RESTATING && (tone.is_rule || words.coverage > 0.9 && tone.is_order);
                let asks_otherwise = || {
                    tone.takes_a_side && tone.stance.opposes(&stance)
                        || tone.stance.shares_only_occasion(&stance)
                };
                if score >= MAY_ASK && (is_order || restates) && !asks_otherwise() {
                    matches.push(Match { remark: at, score });
                }
            }
        }
        Ok(matches)
    }

    /// The likeliest sources of the line `text`, best first and one for each turn. It was written at `written`, if
    /// that is known.
    pub fn sources(&self, store: &Store, text: &str, written: Option<Time>) -> Result<Vec<Match>> {
        let mut matches = Vec::new();
        for claim in rule::claims(text) {
            let overlaps = self.index.overlaps(claim);
            let words = |at: usize| overlaps[at].cosine;
            let mut meanings = vec![0.0; self.all.len()];
            self.near(claim, 0.0)?.into_iter().for_each(|(at, meaning)| meanings[at] = meaning);
            let turn = |at: usize| &self.all[at].turn;
            let mut closest: Vec<usize> =
                (0..self.all.len()).filter(|at| written.is_none_or(|time| turn(*at).time <= time)).collect();
            let likeness = |at: &usize| 0.65 * meanings[*at] + 0.35 * words(*at);
            closest.sort_by(|a, b| likeness(b).total_cmp(&likeness(a)));
            let mut candidates = Vec::new();
            for at in closest {
                if candidates.len() == SOURCE_CANDIDATES {
                    break;
                }
                let episode = store.get::<Episode>(Ref::assume(turn(at).id))?;
                if !quoting::quotes(&episode, text, written.is_some()) {
                    candidates.push(at);
                }
            }
            let embedding = self.embeddings.of(claim)?;
            let weigh = |at: usize| {
                let remark = &self.all[at];
                let whole = self.embeddings.of(&remark.sentence.text)?;
                let is_readable = remark.spelling.is_none();
                let meaning = meanings[at].max(if is_readable {
                    self.closeness(embedding.cosine(&whole))
                } else {
                    0.0
                });
                // People often spread one correction over two or three sentences.
                let around = (at.saturating_sub(1)..self.all.len().min(at + 2))
                    .filter(|other| turn(*other).id == turn(at).id);
                let coverage = self.index.coverage(claim, &Vec::from_iter(around));
                let standing = to_fraction(self.chances(remark.sentence).standing());
                let score = 0.42 * meaning + 0.2 * words(at) + 0.34 * coverage + 0.04 * standing;
                Ok(Match {
                    remark: at,
                    score: if is_by_one_word(meaning, overlaps[at]) { 0.0 } else { score },
                })
            };
            matches.extend(candidates.into_par_iter().map(weigh).collect::<Result<Vec<_>>>()?);
        }
        matches.retain(|found| found.score >= LEAST_SOURCE);
        matches.sort_by(|a, b| b.score.total_cmp(&a.score));
        let mut seen = HashSet::new();
        matches.retain(|found| seen.insert(self.all[found.remark].turn.id));
        Ok(matches)
    }
}

/// Whether a single word is all that brings two sentences together, as "commit" does many.
fn is_by_one_word(meaning: f64, words: Overlap) -> bool {
    words.shared_words == 1 && meaning < ONE_WORD_MEANING
}

/// Whether `said` is a bare path or name, or breaks off before its subject. Those are like every line that mentions them.
fn is_fragment(said: &str) -> bool {
    let is_word =
        |token: &&str| !token.contains(['/', '_', '@', '`']) && !token.trim_end_matches('.').contains('.');
    let all = words(said);
    let prose: usize = said.split_whitespace().filter(is_word).map(|token| words(token).len()).sum();
    prose < 2 || all.last().is_some_and(|last| ["the", "a", "an"].contains(&last.as_str()))
}

/// What stands for the meaning of `text`, if the model does not know its language.
pub(super) fn spelling_of(embeddings: &Embeddings, text: &str) -> Option<Vector> {
    (!embeddings.model.multilingual && language::is_foreign(&words(text)))
        .then(|| spelling::spelling_vector(text))
}
