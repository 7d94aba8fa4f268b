//! Weighs everything that can be found against a query.

use std::borrow::Cow;
use std::collections::HashSet;
use std::sync::Arc;

use rayon::prelude::*;

use super::day_index::{self, Indexer};
use super::options::{Hit, HitKind, SearchOptions};
use super::query::{self, Held, Query, Scale};
use crate::distill::runs::run::{Run, Runs};
use crate::distill::{Class, Passage, graph};
use crate::engine::flow::{CallError, Recorder};
use crate::engine::record::{Id, Ref};
use crate::error::Result;
use crate::gate::retracted::Retracted;
use crate::home::Home;
use crate::home::documents::FileVersions;
use crate::home::knowledge_file;
use crate::home::knowledge_index::KnowledgeIndex;
use crate::model::{Embedder, Similarity, Vector};
use crate::source::locate::Locator;
use crate::source::quote::best_among;
use crate::source::{Episode, Origin};
use crate::text::words::words;
use crate::text::{credentials, markdown};
use crate::time::Day;

/// Lines and imported rows have no embedding yet. Each search embeds this many, the best by words first.
const FRESH_EMBEDDINGS: usize = 64;

/// An episode that may be a hit. It has no text, since a long history has many.
struct Near {
    episode: Ref<Episode>,
    day: Day,
    class: Option<Class>,
    held: Held,
    cosine: Similarity,
    /// The passage that has that cosine.
    closest: Option<Ref<Passage>>,
}

enum Found<'a> {
    Text(&'a Hit),
    Episode(&'a Near),
}

fn patterns(home: &Home, run: Option<&Run>) -> Result<Vec<Hit>> {
    let mut hits = Vec::new();
    for pattern in run.map_or(Ok(Vec::new()), |run| run.patterns(&home.store))? {
        let class = Some(pattern.category.name());
        let hit = Hit::new(
            HitKind::Pattern,
            Some(pattern.key),
            pattern.text.clone(),
            class,
            Some(pattern.last.day()),
        );
        hits.push(Hit {
            speaker: Some(if pattern.is_operators() { Origin::Operator } else { Origin::Own }),
            ..hit
        });
    }
    let keys: HashSet<Id> = hits.iter().filter_map(|hit| hit.id).collect();
    let file = KnowledgeIndex::read(home)?;
    for place in file.places.iter().filter(|place| !keys.contains(&place.key)) {
        let row = file.row(place)?.value();
        let text = knowledge_file::statement(&row).to_owned();
        let date = knowledge_file::days(&row).map(|(_, last)| last);
        hits.push(Hit::new(
            HitKind::Pattern,
            Some(place.key),
            text,
            Some(knowledge_file::category(&row)),
            date,
        ));
    }
    Ok(hits)
}

fn lines(home: &Home) -> Result<Vec<Hit>> {
    let mut hits = Vec::new();
    for document in home.store.slot::<FileVersions>()?.layers(&home.store)? {
        let lines = document.text().lines().zip(1..).skip(markdown::front_matter_lines(document.text()));
        for (text, line) in lines.filter(|(text, _)| !text.starts_with("## ") && words(text).len() > 1) {
            let hit = Hit::new(HitKind::Line, None, markdown::plain(markdown::unlabelled(text)), None, None);
            hits.push(Hit { path: Some(document.path.clone()), line: Some(line), ..hit });
        }
    }
    Ok(hits)
}

struct Search<'a> {
    home: &'a Home,
    text: &'a str,
    options: &'a SearchOptions,
    embedder: Option<&'a Embedder>,
    query: Query,
}

impl Search<'_> {
    /// How many episodes the options admit, and those of them that may be hits, by day.
    fn episodes(&self, run: Option<&Run>) -> Result<(usize, Vec<Vec<Near>>)> {
        let (store, options) = (&self.home.store, self.options);
        if !options.wants(HitKind::Episode) {
            return Ok((0, Vec::new()));
        }
        let indexer = Indexer::new(store, self.embedder, run)?;
        let retracted = Retracted::load(store)?;
        let of_day = |day: Day| {
            let mut admitted = 0;
            let mut near = Vec::new();
            for episode in indexer.day(day)? {
                let voices = || episode.voices.iter().filter(|voice| options.hears(voice.speaker));
                let is_of_class = options.class.is_none_or(|class| episode.class == Some(class));
                if !is_of_class || voices().next().is_none() || retracted.contains(day, episode.id) {
                    continue;
                }
                admitted += 1;
                let held = self.query.held(|term| voices().any(|voice| voice.has(term)));
                let statements = voices().flat_map(|voice| &voice.statements);
                let cosines =
                    statements.map(|(it, vector)| (self.query.cosine(&Vector::from_bytes(vector)), *it));
                let best = cosines.rev().filter(|(cosine, _)| *cosine > 0).max_by_key(|(cosine, _)| *cosine);
                let (cosine, closest) = best.map_or((0, None), |(cosine, passage)| (cosine, Some(passage)));
                if query::may_hit(held, cosine) {
                    near.push(Near {
                        episode: Ref::assume(episode.id),
                        day,
                        class: episode.class,
                        held,
                        cosine,
                        closest,
                    });
                }
            }
            Ok((admitted, near))
        };
        let mut days = indexer.days();
        days.retain(|day| day.is_within(options.since, options.until));
        let (admitted, near): (Vec<usize>, _) = days.into_par_iter().map(of_day).collect::<Result<_>>()?;
        Ok((admitted.iter().sum(), near))
    }

    /// The cosine of each of `texts`, which have the `coverage` given.
    fn cosines(&self, texts: &[Hit], coverage: impl Fn(usize) -> f64) -> Result<Vec<Similarity>> {
        let store = &self.home.store;
        let Some(embedder) = self.embedder.filter(|_| self.query.meaning.is_some()) else {
            return Ok(vec![0; texts.len()]);
        };
        let recalled = |hit: &Hit| {
            Ok(day_index::recall(store, embedder, &hit.text)?
                .map(|embedding| self.query.cosine(embedding.vector())))
        };
        let mut cosines: Vec<Option<Similarity>> = texts.par_iter().map(recalled).collect::<Result<_>>()?;
        let mut unknown = Vec::from_iter((0..texts.len()).filter(|at| cosines[*at].is_none()));
        unknown.sort_by(|a, b| coverage(*b).total_cmp(&coverage(*a)));
        let recorder = Recorder::new(store);
        for at in unknown.into_iter().take(FRESH_EMBEDDINGS) {
            cosines[at] = recorder.ask(embedder, &texts[at].text)?.map(|it| self.query.cosine(it.vector()));
        }
        store.commit_if_writable()?;
        Ok(cosines.into_iter().map(Option::unwrap_or_default).collect())
    }

    /// An agent's own log is stored as it stands, and a search must not confirm a guess at a credential in it.
    fn is_by_credential(&self, found: &str) -> bool {
        let Cow::Owned(masked) = credentials::mask(found) else { return false };
        let (all, open) = (words(found), words(&masked));
        words(self.text).iter().any(|word| all.contains(word) && !open.contains(word))
    }

    fn episode_hit(&self, near: &Near, scale: &Scale, locator: &mut Locator) -> Result<Option<Hit>> {
        let store = &self.home.store;
        let episode = store.get(near.episode)?;
        let heard = day_index::texts(&episode).filter(|(speaker, _)| self.options.hears(*speaker));
        if self.is_by_credential(&Vec::from_iter(heard.map(|(_, text)| text)).join("\n")) {
            return Ok(None);
        }
        let (text, speaker) = match near.closest.filter(|_| !scale.is_found_by_words(near.held)) {
            Some(passage) => {
                (store.get(passage)?.text.clone(), self.options.speaker.unwrap_or(episode.origin()))
            }
            None => {
                let fields = episode.fields().iter().filter(|field| self.options.hears(field.origin));
                let (quote, speaker) =
                    best_among(fields, self.text).unwrap_or((episode.title(), episode.origin()));
                (episode.masked(quote), speaker)
            }
        };
        let place = locator.best(episode.id())?;
        let hit =
            Hit::new(HitKind::Episode, Some(episode.id()), text, near.class.map(Class::name), Some(near.day));
        Ok(Some(Hit { speaker: Some(speaker), path: Some(place.path), line: Some(place.line), ..hit }))
    }

    fn best(&self, texts: &[Hit], run: Option<&Run>) -> Result<Vec<Hit>> {
        let (episodes, near) = self.episodes(run)?;
        let near = || near.iter().flatten();
        let held_by = |hit: &Hit| {
            let terms = query::terms([hit.text.as_str()]);
            self.query.held(|term| terms.binary_search(&term).is_ok())
        };
        let held: Vec<Held> = texts.par_iter().map(held_by).collect();
        let all_held = held.iter().copied().chain(near().map(|near| near.held));
        let scale = self.query.scale(texts.len() + episodes, all_held);
        let cosines = self.cosines(texts, |at| scale.coverage(held[at]))?;

        let of_texts =
            (0..texts.len()).map(|at| (scale.score(held[at], cosines[at]), Found::Text(&texts[at])));
        let of_episodes = near().map(|near| (scale.score(near.held, near.cosine), Found::Episode(near)));
        let mut ranked =
            Vec::from_iter(of_texts.chain(of_episodes).filter_map(|(score, it)| Some((score?, it))));
        ranked.sort_by(|a, b| b.0.total_cmp(&a.0));

        let mut locator = Locator::new(self.home)?;
        let mut hits = Vec::new();
        for (score, found) in ranked {
            if hits.len() == self.options.limit {
                break;
            }
            let hit = match found {
                Found::Text(hit) => (!self.is_by_credential(&hit.text)).then(|| hit.clone()),
                Found::Episode(near) => self.episode_hit(near, &scale, &mut locator)?,
            };
            hits.extend(hit.map(|hit| Hit { text: credentials::mask(&hit.text).into_owned(), score, ..hit }));
        }
        Ok(hits)
    }
}

/// It loads nothing until it is called.
fn embedder(home: &Home) -> Result<Arc<Embedder>> {
    let model = graph::model_files(home, &home.settings).identify()?;
    Ok(graph::embedder(home, &home.settings, &model))
}

/// Indexes the days that have changed, which the next search would otherwise do first. It keeps no writer waiting.
pub(crate) fn prepare(home: &Home) -> Result<()> {
    if home.store.is_borrowed() {
        return Ok(());
    }
    let embedder = embedder(home).ok();
    let indexer = Indexer::new(&home.store, embedder.as_deref(), Runs::current(&home.store)?.as_deref())?;
    indexer.days().into_par_iter().try_for_each(|day| indexer.day(day).map(drop))
}

pub(crate) fn search(home: &Home, text: &str, options: &SearchOptions) -> Result<Vec<Hit>> {
    let embedder = embedder(home);
    let run = Runs::current(&home.store)?;
    let texts = || -> Result<Vec<Hit>> {
        let mut texts =
            if options.wants(HitKind::Pattern) { patterns(home, run.as_deref())? } else { Vec::new() };
        if options.wants(HitKind::Line) {
            texts.extend(lines(home)?);
        }
        texts.retain(|hit| options.admits(hit));
        Ok(texts)
    };
    let query =
        || Query::new(home, embedder.as_deref().map_err(|error| CallError::Fatal(error.clone())), text);
    let (texts, query) = rayon::join(texts, query);
    Search { home, text, options, embedder: embedder.as_deref().ok(), query }.best(&texts?, run.as_deref())
}
