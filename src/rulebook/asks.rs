//! The turns in which the operator asked for each rule: those that it was made from, and those that say the like.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::Arc;

use rayon::prelude::*;

use super::quoting;
use super::remarks::{ASKS, Match, Remark, Remarks};
use super::rule::Rule;
use super::typed::{self, Turn};
use crate::distill::dedup::pattern::Support;
use crate::distill::embeddings::Embeddings;
use crate::distill::runs::run::Runs;
use crate::distill::{Passage, Pattern};
use crate::engine::record::{Id, Ref};
use crate::engine::store::Store;
use crate::error::Result;
use crate::gate::queue::Queue;
use crate::source::Episode;
use crate::source::quote::best_quote;
use crate::source::turns::Turns;
use crate::text::orders::gives_an_order;
use crate::text::words::{content_stems, words};

/// A sentence does not count for a rule if it fits another better by this much.
const BETTER_FIT: f64 = 0.12;
/// A lesson that was said once is taken for a written rule only from this score on.
const RESTATES: f64 = 0.45;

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
    pub turn: Arc<Turn>,
    /// Without emphasis marks or credentials.
    pub quote: String,
    pub ground: Ground,
    pub score: f64,
}

impl Ask {
    /// Whether it is close enough to stand for the rule by itself.
    pub fn restates(&self) -> bool {
        self.score >= RESTATES
    }
}

#[derive(Default)]
pub(crate) struct Asks {
    /// All the operator's turns, in order of time.
    pub turns: Vec<Arc<Turn>>,
    /// For each rule, one for each turn, in order of time.
    pub by_rule: Vec<Vec<Ask>>,
    /// The operator's lessons that a hand-written rule or a colleague's already says, by key, each with the rule's place.
    pub written: BTreeMap<Id, String>,
}

/// A pattern of the operator's in the home's run, with the remarks that it cites.
struct Lesson {
    key: Id,
    cited: Vec<Ask>,
}

/// Leads from stored links to the turns that count today.
struct Links<'a> {
    store: &'a Store,
    /// Which episodes have taken the place of which.
    successions: Turns,
    by_id: HashMap<Id, &'a Arc<Turn>>,
}

impl Links<'_> {
    /// What stands for `episode` today: of several, the one with `quote` in it.
    fn ask(&self, episode: Id, quote: &str) -> Option<Ask> {
        let heirs =
            self.successions.current(episode).into_iter().filter_map(|id| self.by_id.get(&id).copied());
        let turn =
            heirs.min_by_key(|turn| turn.sentences.iter().all(|sentence| !sentence.text.contains(quote)))?;
        Some(Ask { turn: Arc::clone(turn), quote: quote.to_owned(), ground: Ground::Recorded, score: 1.0 })
    }

    /// The operator's words behind `cited`: the version of a pattern, or a turn that they linked `rule` to.
    fn behind(&self, cited: Id, rule: &str) -> Result<Vec<Ask>> {
        if self.store.find(cited)?.is_some_and(|record| record.is::<Episode>()) {
            let turn = self.successions.current_with(self.store, cited, rule)?;
            return Ok(Vec::from_iter(
                turn.and_then(|turn| self.ask(turn.id(), &turn.masked(best_quote(&turn, rule).0))),
            ));
        }
        let mut asks = Vec::new();
        for Support { passage, .. } in Pattern::supports(self.store, Ref::assume(cited))? {
            let worded = if passage.is_worded() {
                Passage::source(self.store, &self.successions, &passage)?
            } else {
                None
            };
            let quote = worded.map_or_else(|| passage.text.clone(), |(turn, quote)| turn.masked(&quote));
            asks.extend(self.ask(Passage::episode(&passage).id(), &quote));
        }
        Ok(asks)
    }

    fn lessons(&self) -> Result<Vec<Lesson>> {
        let Some(run) = Runs::current(self.store)? else { return Ok(Vec::new()) };
        let versions: Vec<Id> =
            run.outlines(self.store)?.into_iter().map(|outline| outline.version).collect();
        let theirs = self
            .store
            .get_all::<Pattern>(&versions)?
            .into_par_iter()
            .filter(|pattern| pattern.operator_support > 0);
        theirs
            .map(|pattern| Ok(Lesson { key: pattern.key, cited: self.behind(pattern.id(), &pattern.text)? }))
            .collect()
    }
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

impl Asks {
    pub fn find(store: &Store, embeddings: &Embeddings, rules: &[Rule]) -> Result<Self> {
        let turns = typed::turns(store, embeddings)?;
        if rules.is_empty() || turns.is_empty() {
            return Ok(Self { turns, by_rule: vec![Vec::new(); rules.len()], ..Self::default() });
        }
        let queue: Queue = store.slot()?;
        let by_id = turns.iter().map(|turn| (turn.id, turn)).collect();
        let links = Links { store, successions: Turns::load(store)?, by_id };
        let remarks = Remarks::of(&turns, embeddings)?;
        let (lessons, matches) = rayon::join(
            || links.lessons(),
            || rules.par_iter().map(|rule| remarks.asking(&rule.text)).collect::<Result<Vec<_>>>(),
        );
        let (lessons, mut matches) = (lessons?, matches?);
        keep_best_fits(&mut matches);
        let quoting = turns.iter().filter_map(|turn| Some((turn, turn.quoting.as_ref()?)));
        let quoting: Vec<_> = quoting.map(|(turn, text)| (turn, text, words(text))).collect();

        let mut all = Self::default();
        for (rule, matches) in rules.iter().zip(matches) {
            let mut asks = Vec::new();
            for Match { remark, score } in matches {
                let Remark { turn, sentence, .. } = &remarks.all[remark];
                let ground = if score >= ASKS { Ground::Inferred } else { Ground::Doubtful };
                asks.push(Ask { turn: Arc::clone(turn), quote: sentence.text.clone(), ground, score });
            }
            let line = words(&rule.text);
            for (turn, text, _) in quoting.iter().filter(|(.., said)| quoting::repeats(said, &line)) {
                asks.push(Ask {
                    turn: Arc::clone(turn),
                    quote: (*text).clone(),
                    ground: Ground::Inferred,
                    score: 1.0,
                });
            }
            for cited in &rule.origin.patterns {
                asks.extend(links.behind(*cited, &rule.text)?);
            }
            let keys: BTreeSet<Id> = queue.keys_of_lines(store, [&rule.origin])?;
            let (own, others): (Vec<_>, Vec<_>) =
                lessons.iter().partition(|lesson| keys.contains(&lesson.key));
            for lesson in others.into_iter().filter(|lesson| lesson.is_said_by(&asks)).collect::<Vec<_>>() {
                let is_order = rule.origin.is_a_colleagues() || gives_an_order(&rule.text);
                if rule.needs_matching() && (is_order || lesson.adds_little_to(&rule.text)) {
                    all.written.insert(lesson.key, rule.place());
                }
                for ask in asks.iter_mut().filter(|ask| lesson.cites(ask)) {
                    ask.ground = ask.ground.max(Ground::Inferred);
                }
            }
            asks.extend(own.into_iter().flat_map(|lesson| lesson.cited.iter().cloned()));
            all.by_rule.push(best_of_each_turn(asks));
        }
        Ok(Self { turns, ..all })
    }
}

impl Lesson {
    fn cites(&self, ask: &Ask) -> bool {
        self.cited.iter().any(|cited| cited.turn.id == ask.turn.id && cited.quote == ask.quote)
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
        let turns: BTreeSet<Id> = shared.iter().map(|ask| ask.turn.id).collect();
        let needed = if self.cited.len() == 1 { RESTATES } else { ASKS };
        2 * turns.len() >= self.cited.len() && shared.iter().any(|ask| ask.score >= needed)
    }
}

fn best_of_each_turn(mut asks: Vec<Ask>) -> Vec<Ask> {
    asks.sort_by(|a, b| a.ground.cmp(&b.ground).then(a.score.total_cmp(&b.score)));
    let best: BTreeMap<_, Ask> = asks.into_iter().map(|ask| ((ask.turn.time, ask.turn.id), ask)).collect();
    best.into_values().collect()
}
