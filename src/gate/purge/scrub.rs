//! Which text belongs to the episodes of a purge alone.

use std::collections::BTreeSet;
use std::ops::Range;

use foldhash::HashSet;

use super::current::{Current, Standing};
use super::phrase::{Joined, Phrase, tokens};
use crate::engine::record::{Id, Item};
use crate::error::Result;
use crate::gate::proposal::Proposal;
use crate::home::documents::{Document, FileVersions};
use crate::home::layers::split_amendment;
use crate::home::{Home, settings};
use crate::source::Episode;
use crate::text::word_list::{Word, WordList};
use crate::text::words::FUNCTION;
use crate::text::{credentials, lists, sentences};

const RUN_WORDS: usize = 3;
/// A shorter word or number is too likely to be someone else's as well. It goes with the runs that it is in.
const MIN_WORD_CHARS: usize = 3;

static OUR_WORDS: WordList = lists::PURGE.list("our_words");

type Run = [Word; RUN_WORDS];

fn runs(tokens: &[(Word, Range<usize>)]) -> impl Iterator<Item = Run> {
    tokens.windows(RUN_WORDS).map(|run| std::array::from_fn(|at| run[at].0.clone()))
}

/// The words, numbers and runs of three words that nothing else accounts for, and the phrases that the operator named.
pub(super) struct Scrub {
    /// Under every id that their turns have had.
    pub purged: BTreeSet<Id>,
    pub episodes: Vec<Item<Episode>>,
    pub phrases: Vec<Phrase>,
    /// Whatever the detector finds goes too, whether or not an episode had it.
    strikes_credentials: bool,
    /// The episodes' own sentences that no other episode has.
    sentences: Vec<Phrase>,
    words: BTreeSet<Word>,
    runs: HashSet<Run>,
}

impl Scrub {
    /// Also gives the files that it has been weighed against.
    pub fn new(home: &Home, proposal: &Proposal) -> Result<(Self, Current)> {
        let store = &home.store;
        let purged = proposal.purged(store)?;
        let episodes: Vec<_> =
            store.get_all_intact(&Vec::from_iter(purged.iter().copied()))?.into_iter().flatten().collect();
        let mut scrub = Self {
            purged,
            episodes: episodes.clone(),
            phrases: proposal.texts.iter().filter_map(|text| Phrase::new(text)).collect(),
            strikes_credentials: proposal.of_credentials,
            sentences: Vec::new(),
            words: BTreeSet::new(),
            runs: HashSet::default(),
        };
        episodes.iter().for_each(|episode| scrub.take(episode));

        let mut gone = scrub.purged.clone();
        store.scan(|record| {
            if record.is::<Episode>() && record.body.is_none() {
                gone.insert(record.id);
            } else if record.is::<Episode>() && !scrub.purged.contains(&record.id) {
                record.decode::<Episode>()?.texts().for_each(|text| scrub.spare(text));
            }
            Ok(())
        })?;
        let spoken = episodes.iter().flat_map(|episode| episode.spoken());
        scrub.sentences = spoken
            .flat_map(|field| sentences::texts(&field.text))
            .filter(|sentence| runs(&tokens(sentence)).any(|run| scrub.runs.contains(&run)))
            .filter_map(Phrase::new)
            .collect();

        let current = Current::read(home, proposal, &gone)?;
        scrub.spare_current(&current);
        let settings = store.slot::<FileVersions>()?.paths.remove(settings::FILE).unwrap_or_default();
        for version in settings {
            scrub.spare(store.get::<Document>(version.document)?.text());
        }
        Ok((scrub, current))
    }

    /// Strikes only what the operator named, and any credential.
    pub fn of_named_texts(&self) -> Self {
        Self {
            purged: self.purged.clone(),
            episodes: Vec::new(),
            phrases: self.phrases.clone(),
            strikes_credentials: self.strikes_credentials,
            sentences: Vec::new(),
            words: BTreeSet::new(),
            runs: HashSet::default(),
        }
    }

    fn take(&mut self, episode: &Episode) {
        let is_telling = |word: &Word| {
            word.chars().count() >= MIN_WORD_CHARS && !FUNCTION.has(word) && !OUR_WORDS.has(word)
        };
        // Outside text is never learned from, so of that only a number or a code can have got anywhere else.
        let codes = episode.texts().flat_map(tokens).map(|(word, _)| word);
        self.words
            .extend(codes.filter(|word| word.contains(|c: char| c.is_ascii_digit())).filter(is_telling));
        for text in episode.spoken().map(|field| field.text.as_str()).chain([episode.title()]) {
            let tokens = tokens(text);
            self.runs.extend(runs(&tokens).filter(|run| !run.iter().all(|word| OUR_WORDS.has(word))));
            self.words.extend(tokens.into_iter().map(|(word, _)| word).filter(is_telling));
        }
    }

    fn spare(&mut self, text: &str) {
        let tokens = tokens(text);
        runs(&tokens).for_each(|run| _ = self.runs.remove(&run));
        tokens.iter().for_each(|(word, _)| _ = self.words.remove(word));
    }

    fn spare_current(&mut self, current: &Current) {
        for file in &current.files {
            if file.name != Standing::Dependent {
                self.spare(&file.document.path);
            }
            for line in &file.lines {
                let clause = split_amendment(&line.text).map(|(clause, _)| clause);
                let own =
                    if line.standing == Standing::Dependent { clause } else { Some(line.text.as_str()) };
                own.into_iter().for_each(|text| self.spare(text));
            }
        }
        for (_, statement, standing) in &current.rows {
            if *standing != Standing::Dependent && !self.has_sentence(statement) {
                self.spare(statement);
            }
        }
    }

    pub fn has_sentence(&self, text: &str) -> bool {
        let joined = Joined::of(&tokens(text));
        self.sentences.iter().any(|sentence| !sentence.places(&joined).is_empty())
    }

    /// The stretches of `line` that are to go.
    pub fn find(&self, line: &str) -> Vec<Range<usize>> {
        let tokens = tokens(line);
        let mut is_struck: Vec<bool> = tokens.iter().map(|(word, _)| self.words.contains(word)).collect();
        let private_runs = runs(&tokens).enumerate().filter(|(_, run)| self.runs.contains(run));
        let joined = Joined::of(&tokens);
        let named = self.phrases.iter().flat_map(|phrase| phrase.places(&joined));
        for secret in if self.strikes_credentials { credentials::find(line) } else { Vec::new() } {
            let within = tokens.iter().map(|(_, span)| span.start < secret.end && secret.start < span.end);
            is_struck.iter_mut().zip(within).for_each(|(is_struck, is_within)| *is_struck |= is_within);
        }
        for places in private_runs.map(|(at, _)| at..at + RUN_WORDS).chain(named) {
            is_struck[places].fill(true);
        }
        let mut stretches: Vec<Range<usize>> = Vec::new();
        for (at, (word, span)) in tokens.iter().enumerate() {
            let follows_struck = at > 0 && is_struck[at - 1];
            // A title may end in the middle of a word.
            is_struck[at] |= line[span.end..].starts_with('…') && (follows_struck || self.opens_a_word(word));
            match stretches.last_mut() {
                _ if !is_struck[at] => {}
                Some(last) if follows_struck => last.end = span.end,
                _ => stretches.push(span.clone()),
            }
        }
        stretches
    }

    fn opens_a_word(&self, start: &Word) -> bool {
        start.len() >= MIN_WORD_CHARS
            && self.words.range(start.clone()..).next().is_some_and(|word| word.starts_with(start.as_str()))
    }
}
