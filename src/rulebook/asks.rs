//! The turns in which the operator asked for each rule: those that it was made from, and those that say the like.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use rayon::prelude::*;

use super::remarks::{ASKS, Match, Remarks};
use super::rule::Rule;
use super::{quoting, typed};
use crate::distill::embeddings::Embeddings;
use crate::distill::runs::run::Runs;
use crate::distill::{Passage, Pattern};
use crate::engine::record::{Id, Item, Ref};
use crate::engine::store::Store;
use crate::error::Result;
use crate::gate::queue::Queue;
use crate::source::quote::best_quote;
use crate::source::turns::Turns;
use crate::source::{Episode, Origin};
use crate::text::orders::gives_an_order;
use crate::text::words::{content_stems, words};

/// A sentence does not count for a rule if it fits another better by this much.
const BETTER_FIT: f64 = 0.15;
/// A lesson that was said once is taken for a written rule only from this score on.
const RESTATES: f64 = 0.45;
/// A longer turn that has a rule's words in it has most likely pasted its file.
const QUOTING_TURN_BYTES: usize = 600;

/// How a turn came to be counted.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Ground {
    /// It is close to the rule, but not close enough to count unless a chat model says so.
    Doubtful,
    Inferred,
    /// The rule was made from it, or it supports the pattern that the rule was made from.
    Recorded,
}

#[derive(Clone)]
pub(crate) struct Ask {
    pub turn: Item<Episode>,
    pub quote: String,
    pub ground: Ground,
    pub score: f64,
}

#[derive(Default)]
pub(crate) struct Asks {
    /// All the operator's turns, in order of time.
    pub turns: Vec<Item<Episode>>,
    /// For each rule, one for each turn, in order of time.
    pub by_rule: Vec<Vec<Ask>>,
    /// The operator's lessons that a hand-written rule already says, by key, each with the rule's place.
    pub written: BTreeMap<Id, String>,
}

/// A pattern of the operator's in the home's run, with the remarks that it cites.
struct Lesson {
    key: Id,
    cited: Vec<Ask>,
}

/// The operator's passages behind the version of a pattern.
fn cited_by(store: &Store, turns: &Turns, version: Id) -> Result<Vec<Ask>> {
    let mut cited = Vec::new();
    for support in Pattern::supports(store, Ref::assume(version))? {
        if support.passage.origin == Origin::Operator
            && let Some((turn, quote)) = Passage::source(store, turns, &support.passage)?
        {
            let turn = turns.current_with(store, turn.id(), &quote)?.unwrap_or(turn);
            cited.push(Ask { turn, quote, ground: Ground::Recorded, score: 1.0 });
        }
    }
    Ok(cited)
}

fn lessons(store: &Store, turns: &Turns) -> Result<Vec<Lesson>> {
    let Some(run) = Runs::current(store)? else { return Ok(Vec::new()) };
    let versions: Vec<Id> = run.outlines(store)?.into_iter().map(|outline| outline.version).collect();
    let theirs =
        store.get_all::<Pattern>(&versions)?.into_iter().filter(|pattern| pattern.operator_support > 0);
    theirs
        .map(|pattern| Ok(Lesson { key: pattern.key, cited: cited_by(store, turns, pattern.id())? }))
        .collect()
}

/// Drops each match whose remark fits another rule clearly better.
fn keep_best_fits(matches: &mut [Vec<Match>]) {
    let mut best = HashMap::<usize, f64>::new();
    for found in matches.iter().flatten() {
        let best = best.entry(found.remark).or_default();
        *best = best.max(found.score);
    }
    for matches in matches {
        matches.retain(|found| found.score >= RESTATES || found.score + BETTER_FIT > best[&found.remark]);
    }
}

/// The short turns that have something in quotation marks, which no remark is taken from.
fn quoting_turns(turns: &[Item<Episode>]) -> Vec<(&Item<Episode>, &str)> {
    let texts = turns.iter().filter_map(|turn| Some((turn, turn.spoken().next()?.text.as_str())));
    texts.filter(|(_, text)| text.len() <= QUOTING_TURN_BYTES && text.contains(['"', '“', '>'])).collect()
}

impl Asks {
    pub fn find(store: &Store, embeddings: &Embeddings, rules: &[Rule]) -> Result<Self> {
        let remarks = if rules.is_empty() { None } else { Remarks::load(store, embeddings)? };
        let Some(remarks) = remarks else {
            return Ok(Self {
                turns: typed::turns(store)?,
                by_rule: vec![Vec::new(); rules.len()],
                ..Self::default()
            });
        };
        let queue: Queue = store.slot()?;
        let turns = Turns::load(store)?;
        let lessons = lessons(store, &turns)?;
        let mut matches: Vec<Vec<Match>> =
            rules.par_iter().map(|rule| remarks.asking(&rule.text)).collect::<Result<_>>()?;
        keep_best_fits(&mut matches);
        let quoting: Vec<_> =
            quoting_turns(&remarks.turns).into_iter().map(|(turn, text)| (turn, text, words(text))).collect();
        let unforgotten: BTreeSet<Id> = remarks.turns.iter().map(Item::id).collect();

        let mut all = Self::default();
        for (rule, matches) in rules.iter().zip(matches) {
            let mut asks = Vec::new();
            for Match { remark, score } in matches {
                let sentence = &remarks.all[remark].sentence;
                let ground = if score >= ASKS { Ground::Inferred } else { Ground::Doubtful };
                let quote = sentence.passage.quote(&sentence.turn).to_owned();
                asks.push(Ask { turn: sentence.turn.clone(), quote, ground, score });
            }
            let line = words(&rule.text);
            for (turn, text, _) in quoting.iter().filter(|(.., said)| quoting::repeats(said, &line)) {
                let (turn, quote) = ((*turn).clone(), (*text).to_owned());
                asks.push(Ask { turn, quote, ground: Ground::Inferred, score: 1.0 });
            }
            for cited in &rule.origin.patterns {
                asks.extend(cited_by(store, &turns, *cited)?);
                asks.extend(named_turn(store, &turns, *cited, &rule.text)?);
            }
            let keys: BTreeSet<Id> = queue.keys_of_lines(store, [&rule.origin])?;
            let (own, others): (Vec<_>, Vec<_>) =
                lessons.iter().partition(|lesson| keys.contains(&lesson.key));
            for lesson in others.into_iter().filter(|lesson| lesson.is_said_by(&asks)).collect::<Vec<_>>() {
                if rule.is_hand_written() && (gives_an_order(&rule.text) || lesson.adds_little_to(&rule.text))
                {
                    all.written.insert(lesson.key, rule.place());
                }
                for ask in asks.iter_mut().filter(|ask| lesson.cites(ask)) {
                    ask.ground = ask.ground.max(Ground::Inferred);
                }
            }
            asks.extend(own.into_iter().flat_map(|lesson| lesson.cited.iter().cloned()));
            asks.retain(|ask| unforgotten.contains(&ask.turn.id()));
            all.by_rule.push(best_of_each_turn(asks));
        }
        Ok(Self { turns: remarks.turns, ..all })
    }
}

impl Lesson {
    fn cites(&self, ask: &Ask) -> bool {
        self.cited.iter().any(|cited| cited.turn.id() == ask.turn.id() && cited.quote == ask.quote)
    }

    /// Whether `line` has most of the words of one of its remarks.
    fn adds_little_to(&self, line: &str) -> bool {
        let line = content_stems(line);
        let mut remarks = self.cited.iter().map(|cited| content_stems(&cited.quote));
        remarks.any(|remark| 2 * remark.intersection(&line).count() > remark.len())
    }

    /// Whether half of its remarks are among a rule's `asks`, and one of them beyond doubt.
    fn is_said_by(&self, asks: &[Ask]) -> bool {
        let shared: Vec<&Ask> = asks.iter().filter(|ask| self.cites(ask)).collect();
        let turns: BTreeSet<Id> = shared.iter().map(|ask| ask.turn.id()).collect();
        let needed = if self.cited.len() == 1 { RESTATES } else { ASKS };
        2 * turns.len() >= self.cited.len() && shared.iter().any(|ask| ask.score >= needed)
    }
}

/// The turn that the operator linked a rule to, if `cited` is one.
fn named_turn(store: &Store, turns: &Turns, cited: Id, rule: &str) -> Result<Option<Ask>> {
    if !store.find(cited)?.is_some_and(|record| record.is::<Episode>()) {
        return Ok(None);
    }
    Ok(turns.current_with(store, cited, rule)?.map(|turn| {
        let quote = best_quote(&turn, rule).0.to_owned();
        Ask { turn, quote, ground: Ground::Recorded, score: 1.0 }
    }))
}

fn best_of_each_turn(mut asks: Vec<Ask>) -> Vec<Ask> {
    asks.sort_by(|a, b| a.ground.cmp(&b.ground).then(a.score.total_cmp(&b.score)));
    let best: BTreeMap<_, Ask> =
        asks.into_iter().map(|ask| ((ask.turn.time(), ask.turn.id()), ask)).collect();
    best.into_values().collect()
}
