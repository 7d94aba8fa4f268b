//! An episode's fate: its class, and what became of each of its sentences.

use std::collections::HashMap;

use serde::Serialize;

use super::reference;
use super::sentence::{Neighbour, Sentence};
use super::why_read::Read;
use crate::distill::classify::verdict::{Dismissal, Fate, Verdict};
use crate::distill::dedup::spelling;
use crate::distill::dedup::stage::Dedup;
use crate::distill::instructions::head::Chances;
use crate::distill::passages::passage::Place;
use crate::distill::passages::stage;
use crate::distill::runs::run::{Run, Runs};
use crate::distill::stage_names::{PASSAGES, PATTERNS};
use crate::distill::{Class, Passage, Pattern};
use crate::engine::flow::{Checkpoint, Recorded};
use crate::engine::record::{Id, Item, Ref};
use crate::engine::store::Store;
use crate::error::Result;
use crate::gate::retracted::Retracted;
use crate::home::Home;
use crate::model::{Embedding, ONE, Similarity, Vector, to_fraction};
use crate::source::Episode;
use crate::source::locate::{Location, Locator};
use crate::text::conflict::{Wording, difference};
use crate::text::credentials;

/// A row further away than this was not nearly matched.
const NEAR_COSINE: Similarity = 4000;

/// An episode's fate.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Why {
    /// The episode.
    pub id: Id,
    /// Its timestamp as its log wrote it.
    pub ts: String,
    /// Where it stands.
    #[serde(flatten)]
    pub location: Location,
    /// `None` until it is distilled.
    pub class: Option<Class>,
    /// Why it has that class, or none.
    pub reason: String,
    /// From 0 to 1; higher is more constitutional.
    pub score: Option<f64>,
    /// Each of its sentences.
    pub passages: Vec<Sentence>,
    /// Where the rules have changed since the verdict: a sentence that says so. Only what the run recorded is shown.
    pub outdated: Option<String>,
}

/// The rows of the run as they stand at its end, and the versions that the episode's day made.
struct Rows {
    table: Vec<(Item<Pattern>, Vector)>,
    of_day: Vec<Item<Pattern>>,
    /// `None` where the run used other rules than this program has.
    dedup: Option<Dedup>,
}

impl Rows {
    fn read(store: &Store, run: &Run, day: &Checkpoint, dedup: Option<Dedup>) -> Result<Self> {
        let mut table = Vec::new();
        for version in run.table(store)?.into_values() {
            if let Some(pattern) = store.get_intact::<Pattern>(Ref::assume(version))?
                && let Some(embedding) = store.get_intact(pattern.founding().1)?
            {
                table.push((
                    pattern.clone(),
                    spelling::vector(pattern.founding().0, &embedding, pattern.unreadable),
                ));
            }
        }
        Ok(Self { table, of_day: day.outputs(store, PATTERNS)?, dedup })
    }

    /// For a sentence of the operator's that was weighed as an instruction.
    fn explain_remark(&self, passage: &Item<Passage>, chances: Chances, vector: &Vector) -> Sentence {
        let lessons =
            || self.table.iter().filter(|(row, _)| row.instruction.is_some() && row.established.is_some());
        let cites = |row: &Pattern| row.wordings.iter().any(|said| said.0 == passage.to_ref());
        let neighbour = |(row, other): &(Item<Pattern>, Vector), note: &str| {
            Neighbour::of(row, vector.cosine(other), note.to_owned())
        };
        let supports =
            lessons().find(|(row, _)| cites(row)).map(|lesson| neighbour(lesson, "the same lesson"));
        let nearest = lessons()
            .filter(|(row, other)| !cites(row) && vector.cosine(other) >= NEAR_COSINE)
            .max_by_key(|(_, other)| vector.cosine(other))
            .map(|lesson| {
                neighbour(lesson, "a lesson cites only the clearest of its remarks in each conversation")
            });
        let percent = |chance: Similarity| chance * 100 / ONE;
        let rule = supports.is_none().then(|| {
            format!(
                "part of no lesson; the chance that it is a standing instruction is {}%, that it is for the time being {}%, \
                 and that it lifts one {}%",
                percent(chances.standing()),
                percent(chances.temporary),
                percent(chances.lifted)
            )
        });
        Sentence { text: passage.text.clone(), kept: true, rule, supports, nearest }
    }

    fn explain(
        &self,
        passage: &Item<Passage>,
        fate: &Fate,
        category: Class,
        embedding: &Embedding,
    ) -> Sentence {
        let vector = &spelling::vector(&passage.text, embedding, fate.unreadable);
        if let Some(heard) = &fate.heard {
            return self.explain_remark(passage, heard.chances, vector);
        }
        // In runs of the first release, the operator's candidate may have been taken over by another since.
        let has_wording = |row: &&Item<Pattern>| row.wordings.iter().any(|said| said.0 == passage.to_ref());
        let supported = (self.table.iter().map(|(row, _)| row).find(has_wording))
            .or_else(|| self.of_day.iter().find(|version| version.parents().contains(&passage.id())));
        let supports =
            supported.map(|version| match self.table.iter().find(|(row, _)| row.key == version.key) {
                Some((row, other)) => {
                    let role =
                        if row.text == passage.text { "its own words" } else { "close enough to join" };
                    Neighbour::of(row, vector.cosine(other), role.to_owned())
                }
                None => Neighbour::of(version, ONE, "it has since left the working set".to_owned()),
            });
        let others = self.table.iter().filter(|(row, _)| {
            row.instruction.is_none() && supported.is_none_or(|version| version.key != row.key)
        });
        let nearest = others
            .map(|(row, other)| (vector.cosine(other), row))
            .filter(|(cosine, _)| *cosine >= NEAR_COSINE)
            .max_by_key(|(cosine, _)| *cosine);
        let nearest = nearest.map(|(cosine, row)| {
            let Some(dedup) = &self.dedup else {
                return Neighbour::of(row, cosine, "the rules of that time kept them apart".to_owned());
            };
            let ours = Wording::new(&passage.text);
            let theirs = Wording::new(row.founding().0);
            let needed = dedup.threshold_for(&ours, &theirs);
            let note = match difference(&ours, &theirs, cosine) {
                _ if row.category != category => format!("it is {}", row.category.name()),
                _ if cosine < needed => format!("it needed {:.2}", to_fraction(needed)),
                Some(found) => {
                    format!(
                        "they differ by {}",
                        crate::text::phrasing::variant_name(&found).replace('_', " ")
                    )
                }
                None => {
                    "close enough, but the passage was placed before or elsewhere, or was a repeat".to_owned()
                }
            };
            Neighbour::of(row, cosine, note)
        });
        let repeat = match self.dedup {
            Some(_) => {
                "added no support: the same text counts once a day, and an episode once for each pattern"
            }
            None => "added no support",
        };
        let rule = if passage.is_worded() {
            Some("worded by a chat model")
        } else {
            supports.is_none().then_some(repeat)
        };
        Sentence { text: passage.text.clone(), kept: true, rule: rule.map(str::to_owned), supports, nearest }
    }
}

/// What a verdict was made from, besides its episode.
#[derive(Default)]
struct Grounds {
    /// The episode that its own repeats.
    repeated: Option<Item<Episode>>,
    /// By passage.
    embeddings: HashMap<Id, Item<Recorded<Embedding>>>,
}

impl Grounds {
    fn of(store: &Store, verdict: &Item<Verdict>) -> Result<Self> {
        let mut grounds = Self::default();
        // Each passage is followed by its embedding.
        for pair in verdict.parents().windows(2) {
            let Some(record) = store.find(pair[1])?.filter(|record| record.body.is_some()) else { continue };
            if record.is::<Verdict>() {
                // A chat model has had the last word on this first verdict.
                return Self::of(store, &record.decode()?);
            } else if record.is::<Episode>() {
                grounds.repeated = Some(record.decode()?);
            } else if record.is::<Embedding>() {
                grounds.embeddings.insert(pair[0], record.decode()?);
            }
        }
        Ok(grounds)
    }
}

pub(crate) fn why(home: &Home, name: &str) -> Result<Why> {
    let store = &home.store;
    let episode = reference::episode(home, name)?;
    let location = Locator::new(home)?.best(episode.id())?;
    let mut why = Why {
        id: episode.id(),
        ts: episode.ts().to_owned(),
        location,
        class: None,
        reason: String::new(),
        score: None,
        passages: Vec::new(),
        outdated: None,
    };
    let run = Runs::current(store)?.map_or_else(|| Runs::latest(store), |run| Ok(Some(run)))?;
    let day = run
        .as_ref()
        .map(|run| run.chain(store))
        .transpose()?
        .into_iter()
        .flatten()
        .find(|day| day.partition == episode.day().to_string());
    let verdict = day
        .as_ref()
        .map(|day| Run::verdicts(store, day))
        .transpose()?
        .and_then(|mut verdicts| verdicts.remove(&episode.id()));
    let (Some(run), Some(day), Some(verdict)) = (run, day, verdict) else {
        let forgotten = Retracted::load(store)?.contains(episode.day(), episode.id());
        why.reason = if forgotten {
            "it was forgotten by a decision"
        } else {
            "it has not been distilled yet; run `stillhouse distill`"
        }
        .to_owned();
        return Ok(why);
    };
    why.class = Some(verdict.class);
    why.reason = verdict.reason.clone();
    why.score = Some(to_fraction(verdict.score));

    let recipe = store.get(run.recipe)?;
    let superseded = recipe.superseded(home, &[])?;
    let is_current = |stage: &str| superseded.iter().all(|name| name != stage);
    why.outdated = (!superseded.is_empty()).then(|| {
        format!("the verdict is from Stillhouse {}, whose rules differ, so only what it recorded is shown; `stillhouse distill` judges the episode again", recipe.release())
    });
    let rows = Rows::read(store, &run, &day, is_current(PATTERNS).then(|| recipe.dedup()))?;
    let grounds = Grounds::of(store, &verdict)?;
    let mut stored: Vec<Item<Passage>> = verdict
        .passages
        .keys()
        .filter_map(|id| store.get_intact(Ref::assume(*id)).transpose())
        .collect::<Result<_>>()?;
    let patterns = rows.table.iter().map(|(row, _)| row);
    let read = run.reading.map(|_| Read::of(store, patterns, &day, episode.id())).transpose()?;
    let if_sent = |text: &str, place: Place| read.as_ref()?.explain(text, place);
    let explain = |passage: Item<Passage>| -> Result<Sentence> {
        if let Some(sent) = if_sent(&passage.text, passage.place()) {
            return Ok(sent);
        }
        let fate = &verdict.passages[&passage.id()];
        let embedding = grounds.embeddings.get(&passage.id());
        Ok(match (fate.category, embedding) {
            (Ok(_), _) if read.is_some() => {
                Sentence::dropped(&passage.text, "not among those picked for the chat model to read")
            }
            (Ok(category), Some(embedding)) => rows.explain(&passage, fate, category, embedding),
            (Ok(_), None) => Sentence::dropped(&passage.text, "its embedding is gone"),
            (Err(Dismissal::Echo), _) => Sentence::dropped(&passage.text, "an echo of a layer in force"),
            (Err(Dismissal::Chatter), _) => {
                Sentence::dropped(&passage.text, "a status line, test data or error output")
            }
            (Err(Dismissal::Summary), _) => {
                Sentence::dropped(&passage.text, "the agent's own summary, which is no new evidence")
            }
        })
    };
    if !is_current(PASSAGES) {
        stored.sort_by_key(|passage| (passage.field.clone(), passage.span.start));
        why.passages = stored.into_iter().map(explain).collect::<Result<_>>()?;
        return Ok(why);
    }
    let mut secrets = std::collections::HashMap::new();
    for judged in stage::judge(&episode, grounds.repeated.as_deref()) {
        let found = secrets.entry(judged.field).or_insert_with(|| credentials::find(judged.text));
        let sentence = credentials::mask_part(judged.text, judged.span.clone(), found);
        let is_it = |passage: &Item<Passage>| {
            judged.outcome.as_ref().is_ok_and(|own| {
                !passage.is_worded() && (&own.field, &own.span) == (&passage.field, &passage.span)
            })
        };
        why.passages.push(match stored.iter().position(is_it) {
            Some(at) => explain(stored.swap_remove(at))?,
            None => if_sent(&sentence, (judged.field, &judged.span)).unwrap_or_else(|| {
                let rule = judged.outcome.as_ref().err().copied().unwrap_or(&verdict.reason);
                Sentence::dropped(&sentence, rule)
            }),
        });
    }
    why.passages.extend(stored.into_iter().map(explain).collect::<Result<Vec<_>>>()?);
    Ok(why)
}
