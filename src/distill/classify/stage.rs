//! Scores each passage of an episode, and gives the episode its class.

use super::case::{Case, Embedded, Hearing, InForce};
use super::head::Head;
use super::verdict::{Class, Dismissal, Fate, Verdict};
use crate::distill::instructions::group::CLEAR_WEIGHT;
use crate::distill::instructions::head::{Chances, Heard, InstructionHead};
use crate::distill::logic;
use crate::distill::passages::{noise, stage, standalone};
use crate::engine::flow::{Map, Spec};
use crate::engine::record::Id;
use crate::model::{ONE, Similarity};
use crate::source::{Episode, Origin};
use crate::text::words::words;
use crate::text::{language, lists};

/// The score from which the head calls a statement chatter.
const CHATTER_SCORE: Similarity = 5000;
/// A longer episode has more in it than the chatter that was found.
const MAX_CHATTER_WORDS: usize = 40;
/// A text of no more words than this, with no statement in it, says nothing.
const MAX_EMPTY_WORDS: usize = 8;

pub(crate) struct Classify {
    pub name: &'static str,
    pub head: Head,
    pub head_digest: Id,
    pub threshold: Similarity,
    pub multilingual: bool,
    pub narration: bool,
}

impl Classify {
    /// Also says which signal gave the score.
    fn fate(
        &self,
        episode: &Episode,
        (passage, embedding): &Embedded,
        InForce { echoes, clauses }: &InForce,
    ) -> (Fate, &'static str) {
        let words = words(&passage.text);
        let unreadable = !self.multilingual && language::is_foreign(&words);
        let mut score = 0;
        let mut signal = "";
        if let (Some((_, clauses)), false) = (clauses, unreadable) {
            let closeness = (i64::from(clauses.closeness(embedding)) * i64::from(ONE / 2)
                / clauses.midpoint(&self.head)) as Similarity;
            let ethical = self.head.ethical.score(embedding);
            score = closeness.max(ethical).clamp(0, ONE);
            signal = if closeness >= ethical {
                "close to the constitution's clauses"
            } else {
                "ethical content in plain words"
            };
        }
        // When the operator says a rule again, it is being broken.
        let may_echo = passage.origin != Origin::Operator && !echoes.cited.contains(&passage.id());
        let category = if may_echo && echoes.is_echo(&passage.text) {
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
        (Fate { category, score, unreadable, heard: None }, signal)
    }
}

impl Map for Classify {
    type Input = Hearing;
    type Output = Verdict;

    fn spec(&self) -> Spec {
        let files = &[
            lists::ABBREVIATIONS,
            lists::CONFLICT,
            lists::FOREIGN,
            lists::FUNCTION,
            lists::NOISE,
            lists::OPPOSITES,
            lists::STANDALONE,
        ];
        logic::with_lists(logic::reading_episodes(Spec::new(self.name, 4)), files)
            .with("threshold", self.threshold)
            .with("head", self.head_digest)
            .with("multilingual", self.multilingual)
            .with("narration", self.narration)
    }

    fn apply(&self, Hearing { case, head }: &Hearing) -> Vec<Verdict> {
        let Case { paired, embedded, in_force } = case;
        let episode = &paired.episode;
        let mut fates: Vec<_> =
            embedded.iter().map(|passage| self.fate(episode, passage, in_force)).collect();
        if let Some(head) = head {
            hear(head, episode, embedded.iter().zip(fates.iter_mut().map(|(fate, _)| fate)));
        }
        let speaks =
            |(fate, _): &&(Fate, _)| !matches!(fate.category, Err(Dismissal::Echo | Dismissal::Chatter));
        let best = fates.iter().filter(speaks).max_by_key(|(fate, _)| fate.score);
        let is_echo = |(fate, _): &(Fate, _)| fate.category == Err(Dismissal::Echo);
        let (class, reason) =
            match (embedded.is_empty().then(|| stage::screen(paired, self.narration)).flatten(), best) {
                (Some(reason), _) => (Class::Noise, reason),
                (_, Some((fate, signal))) if fate.score >= self.threshold => (Class::Constitutional, *signal),
                (_, Some(_)) if in_force.clauses.is_none() => {
                    (Class::Uncategorized, "there is no constitution to compare with")
                }
                (_, Some(_)) => (Class::Uncategorized, "ordinary content"),
                _ if fates.iter().any(is_echo) => (Class::Noise, "nothing but an echo of the layers"),
                _ if !fates.is_empty() && word_count(episode) <= MAX_CHATTER_WORDS => {
                    (Class::Noise, "a status line, test data or error output")
                }
                _ if word_count(episode) <= MAX_EMPTY_WORDS => {
                    (Class::Noise, "a few words with no statement")
                }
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

/// Notes the chances of each of the operator's passages that may be part of an instruction.
fn hear<'a>(
    head: &InstructionHead,
    episode: &Episode,
    passages: impl Iterator<Item = (&'a Embedded, &'a mut Fate)>,
) {
    let typed: Vec<_> = passages.filter(|((passage, _), _)| passage.origin == Origin::Operator).collect();
    let mut chances: Vec<_> =
        typed.iter().map(|((passage, embedding), _)| head.chances(&passage.text, embedding)).collect();
    Chances::weigh_together(&mut chances);
    for (((passage, _), fate), mut chances) in typed.into_iter().zip(chances) {
        // A whole statement in an episode log was written down on purpose. An order counts if it recurs, and a fact
        // or a principle is knowledge like any other.
        let is_logged = !episode.is_from_transcript()
            && standalone::judge_all(&passage.text).iter().all(|(_, outcome)| outcome.is_ok());
        if is_logged && standalone::is_instruction(&passage.text) {
            chances.rule = chances.rule.max(CLEAR_WEIGHT);
            chances.habit = chances.habit.min(ONE - chances.rule);
        }
        let is_knowledge =
            is_logged && (fate.category == Ok(Class::Constitutional) || chances.standing() < ONE / 2);
        let conversation = episode.conversation().map(str::to_owned);
        fate.heard =
            (!is_knowledge).then_some(Heard { chances, conversation, usual_cosine: head.usual_cosine });
    }
}

fn word_count(episode: &Episode) -> usize {
    episode
        .spoken()
        .map(|field| if field.text.len() > 1000 { field.text.len() } else { words(&field.text).len() })
        .sum()
}
