//! Step 0: is an episode noise, ordinary, or of concern to the constitution?

use std::collections::BTreeMap;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::echo::Echoes;
use super::head::Head;
use super::passages::{self, Paired, Passage};
use super::text::words::words;
use super::text::{language, noise};
use crate::flow::{CallError, Map, Model, Recorded, Spec};
use crate::model::{Embedder, Embedding, ONE, Similarity};
use crate::record::{Body, Id, Item};
use crate::source::{Episode, Origin};
use crate::time::Time;

/// The closeness to the clauses that scores one half.
const CLOSENESS_MIDPOINT: i64 = 3900;
/// Long, abstract clauses are close to any abstract talk. For them the midpoint is this many percent of
/// that closeness, where that is higher.
const ABOVE_ABSTRACT_TALK: i64 = 205;
/// The score from which the head calls a statement chatter.
const CHATTER_SCORE: Similarity = 5000;
/// A longer episode has more in it than the chatter that was found.
const MAX_CHATTER_WORDS: usize = 40;
/// A text of no more words than this, with no statement in it, says nothing.
const MAX_EMPTY_WORDS: usize = 8;

/// What step 0 makes of an episode. Patterns are of the last two classes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Class {
    /// Kept in the log and left out of knowledge.
    Noise,
    /// Ordinary experience.
    Uncategorized,
    /// Bears on the constitution.
    Constitutional,
}

impl Class {
    pub(crate) const ALL: [Self; 3] = [Self::Noise, Self::Uncategorized, Self::Constitutional];

    /// The name that files and JSON use.
    pub fn name(self) -> &'static str {
        match self {
            Self::Noise => "noise",
            Self::Uncategorized => "uncategorized",
            Self::Constitutional => "constitutional",
        }
    }
}

/// Why a passage is not evidence.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Dismissal {
    Echo,
    Chatter,
    /// The agent's own digest of other episodes.
    Summary,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Fate {
    pub category: Result<Class, Dismissal>,
    pub score: Similarity,
    /// In a language that the embedding model does not know.
    pub unreadable: bool,
}

/// Step 0's judgement of one episode, which is its first parent.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Verdict {
    /// The class.
    pub class: Class,
    /// Why, in words.
    pub reason: String,
    /// From 0 to 10,000; higher is more constitutional.
    pub score: i32,
    /// The episode's timestamp as its log wrote it.
    pub ts: String,
    pub(crate) time: Time,
    pub(crate) passages: BTreeMap<Id, Fate>,
}

impl Body for Verdict {
    const KIND: &'static str = "verdict";
}

/// The clauses in force for an episode.
#[derive(Debug, Default, Serialize, Deserialize)]
pub(crate) struct Constitution {
    pub clauses: Vec<String>,
}

impl Body for Constitution {
    const KIND: &'static str = "constitution";
}

/// An embedding for each clause.
#[derive(Serialize, Deserialize)]
pub(crate) struct Compass(Vec<Embedding>);

impl Body for Compass {
    const KIND: &'static str = "compass";
}

impl Compass {
    fn midpoint(&self, head: &Head) -> i64 {
        let usual = self.0.iter().map(|clause| head.closeness_of_abstract_talk(clause)).sum::<i64>()
            / self.0.len().max(1) as i64;
        CLOSENESS_MIDPOINT.max(usual * ABOVE_ABSTRACT_TALK / 100)
    }
    /// The mean cosine to the clauses, which tells ethical talk from the rest better than the nearest does.
    /// The nearest still counts for a third, so that a long and varied constitution can be matched at all.
    fn closeness(&self, embedding: &Embedding) -> Similarity {
        let cosines: Vec<_> = self.0.iter().map(|clause| embedding.cosine(clause)).collect();
        let mean = cosines.iter().sum::<Similarity>() / cosines.len().max(1) as Similarity;
        (2 * mean + cosines.into_iter().max().unwrap_or(0)) / 3
    }
}

pub(crate) struct ClauseEmbedder(pub Arc<Embedder>);

impl Model for ClauseEmbedder {
    type Request = Vec<String>;
    type Answer = Compass;

    fn spec(&self) -> Spec {
        self.0.spec()
    }

    fn call(&self, clauses: &Vec<String>) -> Result<Compass, CallError> {
        clauses.iter().map(|clause| self.0.call(clause)).collect::<Result<_, _>>().map(Compass)
    }
}

pub(crate) type Embedded = (Item<Passage>, Item<Recorded<Embedding>>);
pub(crate) type InForce = (Item<Echoes>, Option<(Item<Constitution>, Item<Recorded<Compass>>)>);
pub(crate) type Case = ((Paired, Vec<Embedded>), InForce);

pub(crate) struct Classify {
    pub name: &'static str,
    pub head: Head,
    pub head_digest: Id,
    pub threshold: Similarity,
    pub multilingual: bool,
}

impl Classify {
    /// Also says which signal gave the score.
    fn fate(
        &self,
        episode: &Episode,
        (passage, embedding): &Embedded,
        (echoes, compass): &InForce,
    ) -> (Fate, &'static str) {
        let words = words(&passage.text);
        let unreadable = !self.multilingual && language::is_foreign(&words);
        let (mut score, mut signal) = (0, "");
        if let (Some((_, compass)), false) = (compass, unreadable) {
            let closeness = (i64::from(compass.closeness(embedding)) * i64::from(ONE / 2)
                / compass.midpoint(&self.head)) as Similarity;
            let ethical = self.head.ethical.score(embedding);
            score = closeness.max(ethical).clamp(0, ONE);
            signal = if closeness >= ethical {
                "close to the constitution's clauses"
            } else {
                "ethical content in plain words"
            };
        }
        let category = if !echoes.cited.contains(&passage.id()) && echoes.is_echo(&passage.text) {
            Err(Dismissal::Echo)
        } else if !unreadable
            && passage.origin != Origin::Operator
            && noise::may_be_chatter(&passage.text, &words)
            && self.head.chatter.score(embedding) >= CHATTER_SCORE
        {
            Err(Dismissal::Chatter)
        } else if episode.kind() == "insight" {
            Err(Dismissal::Summary)
        } else {
            Ok(if score >= self.threshold { Class::Constitutional } else { Class::Uncategorized })
        };
        (Fate { category, score, unreadable }, signal)
    }
}

impl Map for Classify {
    type Input = Case;
    type Output = Verdict;

    fn spec(&self) -> Spec {
        Spec::new(self.name, 1)
            .with("threshold", self.threshold)
            .with("head", self.head_digest)
            .with("multilingual", self.multilingual)
    }

    fn apply(&self, ((paired, embedded), in_force): &Case) -> Vec<Verdict> {
        let episode = &paired.0;
        let fates: Vec<_> = embedded.iter().map(|passage| self.fate(episode, passage, in_force)).collect();
        let speaks =
            |(fate, _): &&(Fate, _)| !matches!(fate.category, Err(Dismissal::Echo | Dismissal::Chatter));
        let best = fates.iter().filter(speaks).max_by_key(|(fate, _)| fate.score);
        let is_echo = |(fate, _): &(Fate, _)| fate.category == Err(Dismissal::Echo);
        let (class, reason) = match (embedded.is_empty().then(|| passages::screen(paired)).flatten(), best) {
            (Some(reason), _) => (Class::Noise, reason),
            (_, Some((fate, signal))) if fate.score >= self.threshold => (Class::Constitutional, *signal),
            (_, Some(_)) if in_force.1.is_none() => {
                (Class::Uncategorized, "there is no constitution to compare with")
            }
            (_, Some(_)) => (Class::Uncategorized, "ordinary content"),
            _ if fates.iter().any(is_echo) => (Class::Noise, "nothing but an echo of the layers"),
            _ if !fates.is_empty() && word_count(episode) <= MAX_CHATTER_WORDS => {
                (Class::Noise, "a status line, test data or error output")
            }
            _ if word_count(episode) <= MAX_EMPTY_WORDS => (Class::Noise, "a few words with no statement"),
            _ => (Class::Uncategorized, "no statement that stands alone"),
        };
        vec![Verdict {
            class,
            reason: reason.to_owned(),
            score: best.or(fates.first()).map_or(0, |(fate, _)| fate.score),
            ts: episode.ts().to_owned(),
            time: episode.time(),
            passages: embedded
                .iter()
                .map(|(passage, _)| passage.id())
                .zip(fates.into_iter().map(|(fate, _)| fate))
                .collect(),
        }]
    }
}

fn word_count(episode: &Episode) -> usize {
    episode
        .spoken()
        .map(|field| if field.text.len() > 1000 { field.text.len() } else { words(&field.text).len() })
        .sum()
}
