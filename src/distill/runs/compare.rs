//! What differs between two runs.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use rayon::prelude::*;
use serde::Serialize;
use serde_json::{Value, json};

use super::run::Run;
use super::succession::Succession;
use crate::distill::classify::constitution::Constitution;
use crate::distill::classify::verdict::Class;
use crate::distill::dedup::pattern::{Pattern, PatternBrief, Support};
use crate::distill::entry::EntryIds;
use crate::distill::graph::Recipe;
use crate::distill::logic;
use crate::distill::passages::passage::Passage;
use crate::distill::stage_names::{PASSAGES, QUOTATIONS, VERDICTS, WORDED_PASSAGES};
use crate::engine::flow::{Checkpoint, StageInfo};
use crate::engine::record::{Id, Item, Record, Ref};
use crate::engine::store::Store;
use crate::error::Result;
use crate::home::documents::FileVersions;
use crate::source::Episode;

/// What differs between two runs.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Diff {
    /// The earlier run.
    pub before: Id,
    /// The later run.
    pub after: Id,
    /// Whether they have the same verdicts and patterns.
    pub same_root: bool,
    /// The settings, stages and constitutions that differ.
    pub recipe: Vec<RecipeChange>,
    /// Episodes in both runs whose class differs.
    pub reclassified: Vec<Reclassified>,
    /// Episodes that only the later has.
    pub episodes_added: usize,
    /// Episodes that only the earlier has.
    pub episodes_removed: usize,
    /// Patterns that only the later has.
    pub gained: Vec<PatternBrief>,
    /// Patterns that only the earlier has.
    pub lost: Vec<PatternBrief>,
    /// Several patterns that became one.
    pub merged: Vec<Regrouped>,
    /// One pattern that became several.
    pub split: Vec<Regrouped>,
    /// The same evidence under another founding text, and so under another key.
    pub refounded: Vec<Regrouped>,
    /// Approved lines with less support in the later.
    pub weakened: Vec<Weakened>,
    /// How many patterns the earlier has, and the later.
    #[serde(skip)]
    pub(crate) patterns: (usize, usize),
}

/// A part of the recipe that differs between two runs.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct RecipeChange {
    /// Such as `dedup.threshold`.
    pub name: String,
    /// Its earlier value, or null.
    pub before: Value,
    /// Its later value, or null.
    pub after: Value,
}

/// An episode whose class differs between two runs.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Reclassified {
    /// The episode.
    pub id: Id,
    /// Its timestamp as its log wrote it.
    pub ts: String,
    /// Its earlier class.
    pub before: Class,
    /// Its later class.
    pub after: Class,
}

/// Evidence that two runs group differently.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Regrouped {
    /// The earlier patterns.
    pub from: Vec<PatternBrief>,
    /// The later ones.
    pub into: Vec<PatternBrief>,
}

/// An approved line that loses evidence.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Weakened {
    /// Its file.
    pub path: String,
    /// Counted from 1.
    pub line: usize,
    /// What it says.
    pub text: String,
    /// How many of the episodes that it cites support a pattern before.
    pub before: usize,
    /// The same after.
    pub after: usize,
    /// How many of those before say the line.
    pub said_before: usize,
    /// How many of those after do.
    pub said_after: usize,
}

/// A run's patterns, and which of them each passage supports.
pub(crate) struct Membership {
    patterns: Vec<Item<Pattern>>,
    passages: HashSet<Id>,
    by_passage: HashMap<Id, usize>,
}

impl Membership {
    pub fn of(store: &Store, run: &Run) -> Result<Self> {
        let patterns = run.patterns(store)?;
        let mut by_passage = HashMap::new();
        let mut passages = HashSet::new();
        for day in run.chain(store)?.into_iter().chain(run.reading(store)?) {
            for stage in [PASSAGES, WORDED_PASSAGES, QUOTATIONS] {
                passages.extend(day.output_ids(store, stage)?);
            }
        }
        // Only versions are read: each starts its parents with the one before it, if there is one.
        let supporting = |pattern: &Item<Pattern>| {
            let mut found = Vec::new();
            let mut parents = pattern.parents().to_vec();
            while let Some(first) = parents.first().copied() {
                found.extend(parents.drain(..).filter(|parent| passages.contains(parent)));
                if !passages.contains(&first) {
                    parents.extend(
                        store
                            .find(first)?
                            .filter(Record::is::<Pattern>)
                            .into_iter()
                            .flat_map(|last| last.parents),
                    );
                }
            }
            Ok(found)
        };
        let supports: Vec<Vec<Id>> = patterns.par_iter().map(supporting).collect::<Result<_>>()?;
        for (at, passages) in supports.into_iter().enumerate() {
            by_passage.extend(passages.into_iter().map(|passage| (passage, at)));
        }
        Ok(Self { patterns, passages, by_passage })
    }

    /// The pattern that `passage` supports, or else that a passage from the same place does.
    fn pattern_of(&self, succession: &Succession, passage: &Item<Passage>) -> Result<Option<usize>> {
        if let Some(at) = self.by_passage.get(&passage.id()) {
            return Ok(Some(*at));
        }
        Ok(succession.same_place_as(passage)?.iter().find_map(|other| self.by_passage.get(other).copied()))
    }

    /// For each pattern, the patterns of `other` that have most of their passages from it, or the same key.
    fn parts_in(&self, store: &Store, other: &Self) -> Result<Vec<BTreeSet<usize>>> {
        let succession = Succession::new(store)?;
        let mut shared = BTreeMap::<(usize, usize), u32>::new();
        for (passage, own) in &self.by_passage {
            let mut theirs = other.by_passage.get(passage).copied();
            // A passage that the other run has too, and that supports no pattern there, has not moved.
            if theirs.is_none()
                && !other.passages.contains(passage)
                && let Some(passage) = store.get_intact(Ref::assume(*passage))?
            {
                theirs = other.pattern_of(&succession, &passage)?;
            }
            if let Some(theirs) = theirs {
                *shared.entry((*own, theirs)).or_default() += 1;
            }
        }
        let mut parts = vec![BTreeSet::new(); self.patterns.len()];
        for ((own, theirs), count) in shared {
            if 2 * count > other.patterns[theirs].support
                || self.patterns[own].key == other.patterns[theirs].key
            {
                parts[own].insert(theirs);
            }
        }
        Ok(parts)
    }

    fn briefs(&self, positions: impl IntoIterator<Item = usize>) -> Vec<PatternBrief> {
        positions.into_iter().map(|at| PatternBrief::of(&self.patterns[at])).collect()
    }
}

/// The current layer lines that lose support in `after`: against `before`, or else against all that they cite.
pub(crate) fn weakened_lines(
    store: &Store,
    before: Option<&Membership>,
    after: &Membership,
) -> Result<Vec<Weakened>> {
    let succession = Succession::new(store)?;
    let mut weakened = Vec::new();
    for document in store.slot::<FileVersions>()?.layers(store)? {
        for (line, (text, origin)) in document.text().lines().zip(&document.lines).enumerate() {
            let mut cited = Vec::new();
            for version in &origin.patterns {
                let supports = Pattern::supports(store, Ref::assume(*version))?;
                let saying = Pattern::which_behind_say(store, *version, text, &supports)?;
                cited.extend(supports.into_iter().zip(saying));
            }
            let mut named = Vec::new();
            for turn in &origin.patterns {
                if store.find(*turn)?.is_some_and(|record| record.is::<Episode>()) {
                    named.push((*turn, store.child_refs::<Passage>(*turn)?));
                }
            }
            let said_and_support = |run: Option<&Membership>| -> Result<(usize, usize)> {
                let mut episodes = HashMap::<Id, bool>::new();
                for (Support { passage, .. }, says) in &cited {
                    if run.map_or(Ok(true), |run| {
                        run.pattern_of(&succession, passage).map(|pattern| pattern.is_some())
                    })? {
                        *episodes.entry(Passage::episode(passage).id()).or_default() |= says;
                    }
                }
                // A turn that the operator named is in a run if any of its sentences is.
                for (turn, passages) in &named {
                    let is_in = |run: &Membership| {
                        passages.iter().any(|passage| run.passages.contains(&passage.id()))
                    };
                    if passages.is_empty() || run.is_none_or(is_in) {
                        episodes.entry(*turn).or_default();
                    }
                }
                Ok((episodes.values().filter(|says| **says).count(), episodes.len()))
            };
            let (said_before, before) = said_and_support(before)?;
            let (said_after, after) = said_and_support(Some(after))?;
            if after < before {
                weakened.push(Weakened {
                    path: document.path.clone(),
                    line: line + 1,
                    text: text.to_owned(),
                    before,
                    after,
                    said_before,
                    said_after,
                });
            }
        }
    }
    Ok(weakened)
}

/// The settings of `recipe`, by dotted name.
pub(crate) fn settings_of(recipe: &Recipe) -> BTreeMap<String, Value> {
    let mut flat = BTreeMap::new();
    let mut open = vec![(String::new(), json!(recipe.settings))];
    while let Some((name, value)) = open.pop() {
        match value {
            Value::Object(fields) => {
                open.extend(fields.into_iter().map(|(key, value)| (format!("{name}.{key}"), value)))
            }
            value => drop(flat.insert(name[1..].to_owned(), value)),
        }
    }
    flat
}

/// Everything that decides a root besides the episodes, by dotted name.
fn recipe_of(store: &Store, run: &Run) -> Result<BTreeMap<String, Value>> {
    let recipe = store.get(run.recipe)?;
    let mut flat = settings_of(&recipe);
    flat.insert("models.embedding digest".to_owned(), json!(recipe.model.digest.short()));
    flat.insert("release".to_owned(), json!(recipe.release()));
    for StageInfo { spec, .. } in recipe.all_stages() {
        flat.insert(format!("stage {} version", spec.name), json!(spec.version));
        if let Some(digest) = spec.settings.get(logic::WORDS) {
            flat.insert(format!("stage {} word lists", spec.name), json!(digest.get(..12)));
        }
    }
    flat.extend(
        recipe.prompts.iter().map(|(name, text)| {
            (format!("prompt {name}"), json!(crate::home::documents::digest(text).short()))
        }),
    );

    let mut constitutions = Vec::new();
    for day in run.chain(store)? {
        constitutions.extend(EntryIds::all_in(&day.inputs(store)?).map(|entry| entry.constitution));
    }
    constitutions.dedup();
    let describe = |id: Id| {
        let clauses = store
            .get_intact::<Constitution>(Ref::assume(id))?
            .map_or(0, |constitution| constitution.clauses.len());
        Ok(format!("{} ({clauses} clauses)", id.short()))
    };
    flat.insert(
        "constitution".to_owned(),
        json!(constitutions.into_iter().map(describe).collect::<Result<Vec<_>>>()?.join(", then ")),
    );
    Ok(flat)
}

pub(crate) fn diff(store: &Store, before: &Item<Run>, after: &Item<Run>) -> Result<Diff> {
    let old = recipe_of(store, before)?;
    let new = recipe_of(store, after)?;
    let change = |name: &String| RecipeChange {
        name: name.clone(),
        before: old.get(name).cloned().unwrap_or_default(),
        after: new.get(name).cloned().unwrap_or_default(),
    };
    let names: BTreeSet<&String> = old.keys().chain(new.keys()).collect();

    // A day that has the same verdicts in both runs need not be read.
    let days = |run: &Run| -> Result<Vec<_>> {
        run.chain(store)?.into_iter().map(|day| Ok((day.output_ids(store, VERDICTS)?, day))).collect()
    };
    let old_days = days(before)?;
    let new_days = days(after)?;
    let verdicts = |own: &[(Vec<Id>, Item<Checkpoint>)],
                    other: &[(Vec<Id>, Item<Checkpoint>)]|
     -> Result<BTreeMap<_, _>> {
        let differing =
            own.par_iter().filter(|(verdicts, _)| other.iter().all(|(theirs, _)| theirs != verdicts));
        Ok(differing
            .map(|(_, day)| Run::verdicts(store, day))
            .collect::<Result<Vec<_>>>()?
            .into_iter()
            .flatten()
            .collect())
    };
    let earlier = verdicts(&old_days, &new_days)?;
    let later = verdicts(&new_days, &old_days)?;
    let mut both: Vec<_> = earlier.iter().filter_map(|(id, old)| Some((*id, old, later.get(id)?))).collect();
    both.sort_by_key(|(_, old, _)| old.time);
    let reclassified = both.iter().filter(|(_, old, new)| old.class != new.class);

    let a = Membership::of(store, before)?;
    let b = Membership::of(store, after)?;
    let pieces = a.parts_in(store, &b)?;
    let ingredients = b.parts_in(store, &a)?;
    let unmatched =
        |own: &Membership, parts: &[BTreeSet<usize>], other: &Membership, wholes: &[BTreeSet<usize>]| {
            let keys: HashSet<Id> = other.patterns.iter().map(|pattern| pattern.key).collect();
            let absorbed: HashSet<_> = wholes.iter().flatten().collect();
            own.briefs((0..own.patterns.len()).filter(|at| {
                parts[*at].is_empty() && !absorbed.contains(at) && !keys.contains(&own.patterns[*at].key)
            }))
        };
    let several = |parts: &[BTreeSet<usize>]| {
        parts.iter().cloned().enumerate().filter(|(_, parts)| parts.len() > 1).collect::<Vec<_>>()
    };
    let one_for_one = pieces.iter().enumerate().filter_map(|(at, parts)| {
        Some((at, *parts.first().filter(|heir| parts.len() == 1 && ingredients[**heir].len() <= 1)?))
    });
    Ok(Diff {
        before: before.id(),
        after: after.id(),
        patterns: (a.patterns.len(), b.patterns.len()),
        same_root: before.root == after.root,
        recipe: names.into_iter().map(change).filter(|change| change.before != change.after).collect(),
        reclassified: reclassified
            .map(|(id, old, new)| Reclassified {
                id: *id,
                ts: old.ts.clone(),
                before: old.class,
                after: new.class,
            })
            .collect(),
        episodes_added: later.len() - both.len(),
        episodes_removed: earlier.len() - both.len(),
        gained: unmatched(&b, &ingredients, &a, &pieces),
        lost: unmatched(&a, &pieces, &b, &ingredients),
        merged: several(&ingredients)
            .into_iter()
            .map(|(whole, parts)| Regrouped { from: a.briefs(parts), into: b.briefs([whole]) })
            .collect(),
        split: several(&pieces)
            .into_iter()
            .map(|(whole, parts)| Regrouped { from: a.briefs([whole]), into: b.briefs(parts) })
            .collect(),
        refounded: one_for_one
            .filter(|(at, heir)| a.patterns[*at].key != b.patterns[*heir].key)
            .map(|(at, heir)| Regrouped { from: a.briefs([at]), into: b.briefs([heir]) })
            .collect(),
        weakened: weakened_lines(store, Some(&a), &b)?,
    })
}
