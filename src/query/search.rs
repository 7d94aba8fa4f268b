//! Finds episodes, patterns and layer lines by meaning and by words.

use std::borrow::Cow;
use std::collections::{BTreeMap, HashMap, HashSet};

use rayon::prelude::*;
use serde::Serialize;

use crate::distill::graph::model_files;
use crate::distill::passages::passage;
use crate::distill::runs::run::{Run, Runs};
use crate::distill::{Class, Passage};
use crate::engine::flow::{CallError, Model, Recorder};
use crate::engine::record::{Id, Item};
use crate::error::Result;
use crate::gate::retracted::Retracted;
use crate::home::Home;
use crate::home::documents::FileVersions;
use crate::home::knowledge_file::{self, KnowledgeFile};
use crate::model::{Embedder, Embedding, to_fraction};
use crate::source::catalog::Catalog;
use crate::source::locate::Locator;
use crate::source::quote::best_among;
use crate::source::{Episode, Origin};
use crate::text::word_list::Word;
use crate::text::words::{FUNCTION, stem, words};
use crate::text::{credentials, language, markdown};
use crate::time::Day;

/// A hit needs this cosine, or this share of the query's words.
const MIN_COSINE: f64 = 0.35;
const MIN_COVERAGE: f64 = 0.6;
const MEANING_WEIGHT: f64 = 0.6;
/// Lines and imported rows have no embedding yet. Each search embeds this many, the best by words first.
const FRESH_EMBEDDINGS: usize = 64;

/// What a search can find.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[cfg_attr(feature = "cli", derive(clap::ValueEnum))]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum HitKind {
    /// An episode
    Episode,
    /// A pattern, or another tool's row of knowledge
    Pattern,
    /// A line of a layer
    Line,
}

/// What a search looks among.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct SearchOptions {
    /// Only this kind.
    pub kind: Option<HitKind>,
    /// Only episodes and patterns of this class.
    pub class: Option<Class>,
    /// Only episodes and patterns in the words of this speaker.
    pub speaker: Option<Origin>,
    /// No day before this.
    pub since: Option<Day>,
    /// No day after this.
    pub until: Option<Day>,
    /// The most hits; 10 by default.
    pub limit: usize,
}

impl Default for SearchOptions {
    fn default() -> Self {
        Self { kind: None, class: None, speaker: None, since: None, until: None, limit: 10 }
    }
}

/// Something that a search found.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Hit {
    /// What it is.
    pub kind: HitKind,
    /// An episode's id or a pattern's key.
    pub id: Option<Id>,
    /// Its closest statement.
    pub text: String,
    /// Whose words that is; `None` for a line, and for another tool's row.
    pub speaker: Option<Origin>,
    /// From 0 to 1.
    pub score: f64,
    /// An episode's class or a pattern's category.
    pub class: Option<String>,
    /// An episode's day, or that of a pattern's latest support.
    pub date: Option<Day>,
    /// The file of an episode or a line.
    pub path: Option<String>,
    /// Its line there, counted from 1.
    pub line: Option<u64>,
}

struct Entry {
    hit: Hit,
    episode: Option<Item<Episode>>,
    /// What is compared by meaning: an episode's passages, or the text itself.
    statements: Vec<String>,
}

impl Entry {
    fn new(kind: HitKind, id: Option<Id>, text: String, class: Option<&str>, date: Option<Day>) -> Self {
        let hit = Hit {
            kind,
            id,
            text: text.clone(),
            speaker: None,
            score: 0.0,
            class: class.map(str::to_owned),
            date,
            path: None,
            line: None,
        };
        Self { hit, episode: None, statements: vec![text] }
    }
}

impl SearchOptions {
    fn wants(&self, kind: HitKind) -> bool {
        self.kind.is_none_or(|wanted| wanted == kind)
    }

    fn hears(&self, speaker: Origin) -> bool {
        self.speaker.is_none_or(|wanted| wanted == speaker)
    }

    fn admits(&self, hit: &Hit) -> bool {
        let in_time = hit.date.map_or(self.since.is_none() && self.until.is_none(), |day| {
            day.is_within(self.since, self.until)
        });
        in_time
            && self.speaker.is_none_or(|speaker| hit.speaker == Some(speaker))
            && self.class.is_none_or(|class| hit.class.as_deref() == Some(class.name()))
    }
}

fn entries(home: &Home, query: &SearchOptions) -> Result<Vec<Entry>> {
    let store = &home.store;
    let run = Runs::current(&home.store)?;
    let mut entries = Vec::new();
    if query.wants(HitKind::Pattern) {
        let patterns = run.as_ref().map_or(Ok(Vec::new()), |run| run.patterns(store))?;
        entries.extend(patterns.iter().map(|p| {
            let mut entry = Entry::new(
                HitKind::Pattern,
                Some(p.key),
                p.text.clone(),
                Some(p.category.name()),
                Some(p.last.day()),
            );
            entry.hit.speaker = Some(if p.is_operators() { Origin::Operator } else { Origin::Own });
            entry
        }));
        let keys: HashSet<Id> = patterns.iter().map(|pattern| pattern.key).collect();
        for row in KnowledgeFile::read(&home.root)?.rows.iter().filter(|row| !keys.contains(&row.key)) {
            let value = row.value();
            let text = knowledge_file::statement(&value).to_owned();
            let date = knowledge_file::days(&value).map(|(_, last)| last);
            entries.push(Entry::new(
                HitKind::Pattern,
                Some(row.key),
                text,
                Some(knowledge_file::category(&value)),
                date,
            ));
        }
    }
    for document in store.slot::<FileVersions>()?.layers(store)?.iter().filter(|_| query.wants(HitKind::Line))
    {
        let lines = document.text().lines().zip(1..).skip(markdown::front_matter_lines(document.text()));
        for (text, line) in lines.filter(|(text, _)| !text.starts_with("## ") && words(text).len() > 1) {
            let mut entry =
                Entry::new(HitKind::Line, None, markdown::plain(markdown::unlabelled(text)), None, None);
            entry.hit.path = Some(document.path.clone());
            entry.hit.line = Some(line);
            entries.push(entry);
        }
    }
    let catalog = store.slot::<Catalog>()?;
    let retracted = Retracted::load(store)?;
    let chain =
        run.filter(|_| query.wants(HitKind::Episode)).map_or(Ok(Vec::new()), |run| run.chain(store))?;
    let checkpoints: HashMap<_, _> = chain.iter().map(|day| (day.partition.as_str(), day)).collect();
    let of_day = |day: &Day| -> Result<Vec<Entry>> {
        let mut entries = Vec::new();
        let verdicts = checkpoints
            .get(day.to_string().as_str())
            .map_or(Ok(BTreeMap::new()), |day| Run::verdicts(store, day))?;
        let ids: Vec<Id> = verdicts.values().flat_map(|verdict| verdict.passages.keys().copied()).collect();
        let passages = store.get_all_intact::<Passage>(&ids)?.into_iter().flatten();
        let passages: HashMap<Id, _> = passages.map(|passage| (passage.id(), passage)).collect();
        for episode in catalog
            .read_day(store, *day)?
            .into_iter()
            .filter(|episode| !retracted.contains(*day, episode.id()))
        {
            let verdict = verdicts.get(&episode.id());
            let own =
                verdict.iter().flat_map(|verdict| verdict.passages.keys()).filter_map(|id| passages.get(id));
            let own = own.filter(|passage| query.hears(passage.origin));
            let statements = own.map(|passage| passage.text.clone()).collect();
            let fields = episode.fields().iter().filter(|field| query.hears(field.origin));
            let title = query.hears(episode.origin()).then(|| episode.title());
            let texts: Vec<&str> = fields.map(|field| field.text.as_str()).chain(title).collect();
            if texts.is_empty() {
                continue;
            }
            let text = texts.join("\n");
            let mut entry = Entry::new(
                HitKind::Episode,
                Some(episode.id()),
                text,
                verdict.map(|verdict| verdict.class.name()),
                Some(*day),
            );
            entry.hit.speaker = query.speaker.or(Some(episode.origin()));
            entries.push(Entry { episode: Some(episode), statements, ..entry });
        }
        Ok(entries)
    };
    let days = Vec::from_iter(
        catalog
            .days
            .keys()
            .filter(|day| query.wants(HitKind::Episode) && day.is_within(query.since, query.until)),
    );
    entries.extend(days.into_par_iter().map(of_day).collect::<Result<Vec<_>>>()?.into_iter().flatten());
    entries.retain(|entry| query.admits(&entry.hit));
    Ok(entries)
}

/// For each entry, the share of the query's words that it has, weighted by their rarity.
fn coverage(query: &str, entries: &[Entry]) -> Vec<f64> {
    let all = words(query);
    let content: Vec<_> = all.iter().filter(|word| !FUNCTION.has(word)).cloned().collect();
    let terms: Vec<Word> =
        if content.is_empty() { &all } else { &content }.iter().map(|word| stem(word)).collect();
    let held = |entry: &Entry| {
        // A stem keeps its word's first letters, which spares taking nearly every word apart.
        let lower = entry.hit.text.to_lowercase();
        let has = |term: &Word| {
            let start = &term[..term.floor_char_boundary(2).max(term.ceil_char_boundary(1))];
            lower.split_whitespace().any(|part| {
                part.contains(start)
                    && words(part).iter().any(|word| word.starts_with(start) && stem(word) == *term)
            })
        };
        terms.iter().map(has).collect::<Vec<bool>>()
    };
    let held: Vec<Vec<bool>> = entries.par_iter().map(held).collect();
    let rarity = |term: usize| {
        (2.0 + entries.len() as f64 / (1 + held.iter().filter(|has| has[term]).count()) as f64).ln()
    };
    let weights: Vec<f64> = (0..terms.len()).map(rarity).collect();
    let total = weights.iter().sum::<f64>().max(f64::MIN_POSITIVE);
    held.iter()
        .map(|has| {
            weights.iter().zip(has).filter(|(_, has)| **has).map(|(weight, _)| weight).sum::<f64>() / total
        })
        .collect()
}

/// The query's embedding, which is not recorded. `None` where only words can be compared.
fn meaning(home: &Home, text: &str) -> Option<(Embedder, Embedding)> {
    let embed = || {
        let files = model_files(home, &home.settings);
        let id = files.identify()?;
        let is_readable = id.multilingual || !language::is_foreign(&words(text));
        let embedder = Embedder::new(id, files);
        is_readable
            .then(|| embedder.call(&text.to_owned()).map(|embedding| (embedder, embedding)))
            .transpose()
    };
    embed().unwrap_or_else(|failure: CallError| {
        home.events.warn(format!("searching by words only: {failure}"));
        None
    })
}

pub(crate) fn search(home: &Home, text: &str, query: &SearchOptions) -> Result<Vec<Hit>> {
    let (entries, meaning) = rayon::join(|| entries(home, query), || meaning(home, text));
    let entries = entries?;
    let recorder = Recorder::new(&home.store);
    let coverage = coverage(text, &entries);
    let mut by_words: Vec<usize> = (0..entries.len()).filter(|at| entries[*at].episode.is_none()).collect();
    by_words.sort_by(|a, b| coverage[*b].total_cmp(&coverage[*a]));
    let mut fresh = 0;
    for (at, (embedder, _)) in by_words.into_iter().filter_map(|at| Some((at, meaning.as_ref()?))) {
        if fresh < FRESH_EMBEDDINGS && recorder.recall(embedder, &entries[at].hit.text)?.is_none() {
            recorder.ask(embedder, &entries[at].hit.text)?;
            fresh += 1;
        }
    }
    let score = |(mut entry, coverage): (Entry, f64)| {
        let mut best = (0.0, None);
        for (statement, (embedder, wanted)) in
            entry.statements.iter().filter_map(|statement| Some((statement, meaning.as_ref()?)))
        {
            let embedding = match recorder.recall(embedder, statement)? {
                None => recorder.recall(embedder, &passage::opening(statement).to_owned())?,
                whole => whole,
            };
            let cosine = embedding.map_or(0.0, |embedding| to_fraction(embedding.cosine(wanted)));
            best = if cosine > best.0 { (cosine, Some(statement.clone())) } else { best };
        }
        let weight = if meaning.is_some() { MEANING_WEIGHT } else { 0.0 };
        entry.hit.score = (100.0 * (weight * best.0 + (1.0 - weight) * coverage)).round() / 100.0;
        Ok((best.0 >= MIN_COSINE || coverage >= MIN_COVERAGE)
            .then(|| (entry, best.1.filter(|_| coverage < MIN_COVERAGE))))
    };
    let scored: Vec<_> = entries.into_par_iter().zip(coverage).map(score).collect::<Result<_>>()?;
    let mut found: Vec<_> = scored.into_iter().flatten().collect();
    home.store.commit_if_writable()?;
    found.sort_by(|a, b| b.0.hit.score.total_cmp(&a.0.hit.score));
    let mut locator = Locator::new(home)?;
    let finish = |(Entry { mut hit, episode, .. }, statement): (Entry, Option<String>)| {
        if let Some(episode) = episode {
            let place = locator.best(episode.id())?;
            let fields = episode.fields().iter().filter(|field| query.hears(field.origin));
            let quoted = || {
                let (quote, speaker) =
                    best_among(fields, text).unwrap_or((episode.title(), episode.origin()));
                (episode.masked(quote), Some(speaker))
            };
            (hit.text, hit.speaker) = statement.map_or_else(quoted, |statement| (statement, hit.speaker));
            hit.path = Some(place.path);
            hit.line = Some(place.line);
        }
        Ok(Hit { text: credentials::mask(&hit.text).into_owned(), ..hit })
    };
    // An agent's own log is stored as it stands, and a search must not confirm a guess at a credential in it.
    let wanted = words(text);
    let is_by_credential = |entry: &Entry| {
        let Cow::Owned(masked) = credentials::mask(&entry.hit.text) else { return false };
        let (all, open) = (words(&entry.hit.text), words(&masked));
        wanted.iter().any(|word| all.contains(word) && !open.contains(word))
    };
    found.into_iter().filter(|(entry, _)| !is_by_credential(entry)).take(query.limit).map(finish).collect()
}
