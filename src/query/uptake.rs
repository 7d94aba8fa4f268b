//! How often the agent's own text carried the wording of a line, before and after the line was there.
//!
//! An agent that works alone is never corrected, so this is the only sign of what a line did to it. It counts words: an
//! agent can follow a line without repeating it, and can repeat one without following it.

use std::collections::BTreeSet;

use foldhash::HashMap;
use rayon::prelude::*;
use serde::Serialize;

use crate::engine::store::Store;
use crate::error::Result;
use crate::gate::retracted::Retracted;
use crate::source::catalog::Catalog;
use crate::source::{Episode, Origin};
use crate::text::word_list::Word;
use crate::text::words::{FUNCTION, words};
use crate::time::{Day, Time};

/// An episode carries a line if it has this many of its phrases, or all that it has.
const CARRIED_PHRASES: usize = 2;
/// The rate since must be this many times the earlier one.
const RISE: f64 = 2.0;
/// A line is often distilled from what the agent has just begun to say, so these days are also weighed by themselves.
const RUN_UP_DAYS: i64 = 14;
/// Fewer episodes than this that carry a line, or that have a word, show nothing.
const MIN_CARRYING: u64 = 5;
/// With fewer episodes since, nothing can be said of a line that they do not carry.
const MIN_EPISODES: u64 = 100;
/// Wording in this share of the episodes is in use.
const IN_USE: f64 = 0.01;
const RISEN_WORDS: usize = 3;
const WORD_RISE: f64 = 5.0;
const MIN_WORD_BYTES: usize = 3;

/// What became of a line's wording.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum UptakeState {
    /// The agent has used it at least twice as often since, also against the two weeks before.
    TakenUp,
    /// It has used it since, but did so before as well.
    AlreadyUsed,
    /// It has hardly used it since.
    NotTakenUp,
    /// There are too few episodes since, or none before.
    TooEarly,
    /// The line has no date, so all episodes count as later.
    Undated,
}

/// How often the agent's own episodes carried a line.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Uptake {
    /// What the counts show.
    pub state: UptakeState,
    /// The line's date.
    pub since: Option<Day>,
    /// Earlier episodes that have two of its phrases.
    pub before: u64,
    /// All earlier episodes with text of the agent's.
    pub episodes_before: u64,
    /// Later episodes that have two of its phrases.
    pub after: u64,
    /// All later ones.
    pub episodes_after: u64,
    /// Its words whose use has risen most.
    pub risen: Vec<RisenWord>,
}

/// A word of a line, with the number of episodes that have it.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct RisenWord {
    /// In lower case.
    pub word: String,
    /// The day of the first.
    pub first_used: Day,
    /// Those before the line's date.
    pub before: u64,
    /// Those after it.
    pub after: u64,
}

/// Text whose uptake is to be measured.
pub(crate) struct Subject<'a> {
    /// It is carried by an episode that carries any of these.
    pub lines: Vec<&'a str>,
    pub since: Option<Time>,
}

/// Two content words with no other between them, by their numbers.
type Phrase = (u32, u32);

/// The words and phrases that are looked for.
#[derive(Default)]
struct Wanted {
    numbers: HashMap<Word, u32>,
    words: Vec<Word>,
    /// For each subject.
    words_of: Vec<BTreeSet<u32>>,
    /// The positions in `lines` of those that have the phrase.
    phrases: HashMap<Phrase, Vec<usize>>,
    /// Each line's subject, and how many of its phrases an episode needs.
    lines: Vec<(usize, usize)>,
}

fn content(text: &str) -> impl Iterator<Item = Word> {
    words(text).into_iter().filter(|word| !FUNCTION.has(word))
}

impl Wanted {
    fn new(subjects: &[Subject]) -> Self {
        let mut wanted = Self::default();
        for (at, subject) in subjects.iter().enumerate() {
            let mut own = BTreeSet::new();
            for line in &subject.lines {
                let numbers: Vec<u32> = content(line).map(|word| wanted.number(word)).collect();
                let phrases: BTreeSet<Phrase> = numbers.windows(2).map(|pair| (pair[0], pair[1])).collect();
                for phrase in &phrases {
                    wanted.phrases.entry(*phrase).or_default().push(wanted.lines.len());
                }
                wanted.lines.push((at, phrases.len().min(CARRIED_PHRASES)));
                own.extend(numbers);
            }
            wanted.words_of.push(own);
        }
        wanted
    }

    fn number(&mut self, word: Word) -> u32 {
        *self.numbers.entry(word).or_insert_with_key(|word| {
            self.words.push(word.clone());
            self.words.len() as u32 - 1
        })
    }
}

/// Episodes of one day that no subject's date divides.
struct Stretch {
    start: Time,
    episodes: u64,
    with_word: Vec<u32>,
    carrying: Vec<u32>,
}

fn distinct<T: Ord>(items: impl Iterator<Item = T>) -> Vec<T> {
    let mut items: Vec<T> = items.collect();
    items.sort_unstable();
    items.dedup();
    items
}

impl Stretch {
    fn of(episodes: &[&Episode], wanted: &Wanted) -> Self {
        let mut with_word = vec![0; wanted.words.len()];
        let mut carrying = vec![0; wanted.words_of.len()];
        for episode in episodes {
            let own = episode.fields().iter().filter(|field| field.origin == Origin::Own);
            let texts = own.map(|field| field.text.as_str());
            let numbers: Vec<_> =
                texts.flat_map(content).map(|word| wanted.numbers.get(&word).copied()).collect();
            distinct(numbers.iter().flatten()).into_iter().for_each(|word| with_word[*word as usize] += 1);
            let phrases = distinct(numbers.windows(2).filter_map(|pair| pair[0].zip(pair[1])));
            let mut lines: Vec<usize> =
                phrases.iter().filter_map(|phrase| wanted.phrases.get(phrase)).flatten().copied().collect();
            lines.sort_unstable();
            let carried = lines.chunk_by(|a, b| a == b).filter(|hits| hits.len() >= wanted.lines[hits[0]].1);
            distinct(carried.map(|hits| wanted.lines[hits[0]].0))
                .into_iter()
                .for_each(|at| carrying[at] += 1);
        }
        Self { start: episodes[0].time(), episodes: episodes.len() as u64, with_word, carrying }
    }
}

/// In order of time.
fn stretches(store: &Store, wanted: &Wanted, dates: &[Time]) -> Result<Vec<Stretch>> {
    let catalog: Catalog = store.slot()?;
    let retracted = Retracted::load(store)?;
    let of_day = |day: &Day| {
        let episodes = catalog.read_day(store, *day)?;
        let is_own = |episode: &Episode| episode.fields().iter().any(|field| field.origin == Origin::Own);
        let kept =
            episodes.iter().filter(|episode| is_own(episode) && !retracted.contains(*day, episode.id()));
        let kept: Vec<&Episode> = kept.map(|episode| &**episode).collect();
        let dates_passed = |episode: &Episode| dates.partition_point(|date| *date < episode.time());
        let runs = kept.chunk_by(|a, b| dates_passed(a) == dates_passed(b));
        Ok(runs.map(|run| Stretch::of(run, wanted)).collect())
    };
    let days: Vec<Vec<Stretch>> =
        Vec::from_iter(catalog.days.keys()).into_par_iter().map(of_day).collect::<Result<_>>()?;
    Ok(days.into_iter().flatten().collect())
}

/// So many of so many episodes.
#[derive(Clone, Copy, Default)]
struct Rate {
    count: u64,
    of: u64,
}

impl Rate {
    fn over(stretches: &[Stretch], count: impl Fn(&Stretch) -> u32) -> Self {
        Self {
            count: stretches.iter().map(|stretch| u64::from(count(stretch))).sum(),
            of: stretches.iter().map(|stretch| stretch.episodes).sum(),
        }
    }

    fn share(self) -> f64 {
        self.count as f64 / self.of.max(1) as f64
    }

    /// How many times `earlier` it is. One episode is added to those, so that none among a few is not taken for never.
    fn rise_over(self, earlier: Self) -> f64 {
        self.share() / Self { count: earlier.count + 1, of: earlier.of + 1 }.share()
    }
}

fn state(before: Rate, run_up: Rate, after: Rate) -> UptakeState {
    let is_used = after.count >= MIN_CARRYING;
    let is_above = |earlier: Rate| after.share() >= RISE * earlier.share();
    if before.of == 0 {
        UptakeState::TooEarly
    } else if is_used && after.rise_over(before) >= RISE && is_above(run_up) {
        UptakeState::TakenUp
    } else if is_used && after.share() >= IN_USE {
        UptakeState::AlreadyUsed
    } else if after.of < MIN_EPISODES {
        UptakeState::TooEarly
    } else {
        UptakeState::NotTakenUp
    }
}

/// The words of a line that have risen most since `split`. A line without a date has those that the agent did without for
/// longest, and then used most.
fn risen(stretches: &[Stretch], wanted: &Wanted, subject: usize, split: Option<usize>) -> Vec<RisenWord> {
    let mut risen = Vec::new();
    for word in wanted.words_of[subject].iter().map(|word| *word as usize) {
        let Some(first) = stretches.iter().position(|stretch| stretch.with_word[word] > 0) else { continue };
        let (earlier, later) = stretches.split_at(split.unwrap_or(first));
        let [before, after] =
            [earlier, later].map(|side| Rate::over(side, |stretch| stretch.with_word[word]));
        let rise = after.rise_over(before);
        if after.count >= MIN_CARRYING && rise >= WORD_RISE && wanted.words[word].len() >= MIN_WORD_BYTES {
            let (word, first_used) = (wanted.words[word].to_string(), stretches[first].start.day());
            risen.push((rise, RisenWord { word, first_used, before: before.count, after: after.count }));
        }
    }
    risen.sort_by(|a, b| b.0.total_cmp(&a.0));
    risen.into_iter().take(RISEN_WORDS).map(|(_, word)| word).collect()
}

/// The uptake of each of `subjects`; `None` where the agent has no text of its own.
pub(crate) fn measure(store: &Store, subjects: &[Subject]) -> Result<Option<Vec<Uptake>>> {
    let wanted = Wanted::new(subjects);
    let dates = distinct(subjects.iter().filter_map(|subject| subject.since));
    let stretches = if subjects.is_empty() { Vec::new() } else { stretches(store, &wanted, &dates)? };
    let reaching = |time: Time| stretches.partition_point(|stretch| stretch.start <= time);
    let uptake = |(at, subject): (usize, &Subject)| {
        let split = subject.since.map(reaching);
        let (earlier, later) = stretches.split_at(split.unwrap_or(0));
        let carrying = |stretches| Rate::over(stretches, |stretch| stretch.carrying[at]);
        let (before, after) = (carrying(earlier), carrying(later));
        let run_up = |since: Time| carrying(&earlier[reaching(since.plus_days(-RUN_UP_DAYS))..]);
        Uptake {
            state: subject.since.map_or(UptakeState::Undated, |since| state(before, run_up(since), after)),
            since: subject.since.map(Time::day),
            before: before.count,
            episodes_before: before.of,
            after: after.count,
            episodes_after: after.of,
            risen: risen(&stretches, &wanted, at, split),
        }
    };
    Ok((!stretches.is_empty()).then(|| subjects.iter().enumerate().map(uptake).collect()))
}
