//! What must change in `knowledge.json` for it to hold a run's patterns.

use std::collections::{BTreeMap, HashSet};

use serde_json::{Value, json};

use super::carry_over::{CarryOver, Orphan, is_reworded};
use super::decision::KNOWLEDGE;
use super::proposal::support_of_row;
use super::queue::{Queue, has_clearly_grown};
use crate::distill::Pattern;
use crate::distill::dedup::pattern::Outline;
use crate::distill::runs::feed::Excluded;
use crate::distill::runs::run::Run;
use crate::engine::record::{Id, Item, Ref};
use crate::engine::store::Store;
use crate::error::Result;
use crate::home::Home;
use crate::home::knowledge_file::{self, Row, RowChange, WRITER};
use crate::home::knowledge_index::{KnowledgeIndex, Place};

/// The row for `pattern`. Keys that someone added to `old` stay, and so does its wording if it `keeps_wording`.
fn row(
    store: &Store,
    pattern: &Item<Pattern>,
    contradicts: &[Id],
    old: Option<&Row>,
    keeps_wording: bool,
) -> Result<Value> {
    let first = pattern.first.day();
    let last = pattern.last.day();
    let mut row = old.map_or_else(|| json!({}), Row::value);
    if !keeps_wording {
        row["pattern"] = json!(pattern.text);
    }
    let said = Pattern::count_saying(store, pattern, knowledge_file::statement(&row))?;
    row["distilled"] = json!(pattern.last.format("%Y-%m-%dT%H:%M+00:00"));
    row["importance"] = json!(pattern.importance());
    row["category"] = json!(pattern.category);
    row["source"] = json!(if first == last { first.to_string() } else { format!("{first}~{last}") });
    row["provenance"] = json!({
        "id": pattern.key,
        "version": pattern.id(),
        "writer": WRITER,
        "category": pattern.category,
        "support": pattern.support,
        "said": said,
        "source_episode_ids": pattern.recent,
    });
    if !pattern.projects.is_empty() {
        row["provenance"]["projects"] = json!(pattern.projects);
    }
    if !contradicts.is_empty() {
        row["provenance"]["conflicts_with"] = json!(contradicts);
    }
    Ok(row)
}

/// Which patterns a plan may write.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Reach {
    /// All that have not been turned down.
    Everything,
    /// Only those that have a row, or take the place of one that has.
    ApprovedRows,
}

#[derive(Default)]
pub(crate) struct Plan {
    pub changes: Vec<RowChange>,
    /// The patterns that would get their first row.
    pub added: Vec<Item<Pattern>>,
    /// Patterns that are not proposed, because they were rejected or left out before.
    pub held_back: u64,
    /// Rows that are no longer patterns, and that stay because the operator reworded them.
    pub kept: u64,
}

/// A pattern that its row is not up to date with.
struct Behind {
    version: Id,
    row: Option<Row>,
    contradicts: Vec<Id>,
}

/// Only the rows that may differ are read.
fn behind(
    file: &KnowledgeIndex,
    ours: &BTreeMap<Id, &Place>,
    patterns: &[Outline],
    keys: &HashSet<Id>,
) -> Result<Vec<Behind>> {
    let mut behind = Vec::new();
    for pattern in patterns {
        let place = ours.get(&pattern.key);
        let contradicts = Vec::from_iter(pattern.conflicts.iter().copied().filter(|key| keys.contains(key)));
        if contradicts.is_empty() && place.is_some_and(|place| place.version == Some(pattern.version)) {
            continue;
        }
        let row = place.map(|place| file.row(place)).transpose()?;
        let lacks_link = |row: &Row| contradicts.iter().any(|key| !row.json.contains(&key.to_string()));
        if row.as_ref().is_none_or(|row| row.version != Some(pattern.version) || lacks_link(row)) {
            behind.push(Behind { version: pattern.version, row, contradicts });
        }
    }
    Ok(behind)
}

/// Whether `pattern` adds nothing to `row`. A chat model that reads a conversation again words its lessons a little
/// otherwise, and that is not worth a decision.
fn is_only_reread(store: &Store, pattern: &Pattern, row: &Row) -> Result<bool> {
    let then = store.get_intact::<Pattern>(Ref::assume(row.version.unwrap_or_default()))?;
    Ok(then.is_some_and(|then| {
        then.worded && pattern.support <= then.support && pattern.last.day() <= then.last.day()
    }))
}

/// Whether a row of this `version` came from another store. That this one lacks its evidence says nothing against it.
fn is_a_colleagues(store: &Store, version: Option<Id>) -> Result<bool> {
    Ok(!store.contains(version.unwrap_or_default())?)
}

/// Adds and updates our rows, and removes those that are no longer patterns. Other tools' rows are not touched.
/// `retracting` are the episodes that the same proposal forgets.
pub(crate) fn plan(home: &Home, run: &Run, reach: Reach, retracting: &Excluded) -> Result<Plan> {
    let store = &home.store;
    let file = KnowledgeIndex::read(home)?;
    let queue: Queue = store.slot()?;
    let patterns = run.outlines(store)?;
    let keys: HashSet<Id> = patterns.iter().map(|pattern| pattern.key).collect();
    let ours: BTreeMap<Id, &Place> =
        file.places.iter().filter(|row| row.version.is_some()).map(|row| (row.key, row)).collect();
    let has_row = |key| ours.contains_key(&key);
    let behind = behind(&file, &ours, &patterns, &keys)?;

    let carry_over = CarryOver::new(store, &patterns)?;
    let mut lost = Vec::new();
    for place in ours.values().filter(|place| !keys.contains(&place.key)) {
        if !is_a_colleagues(store, place.version)? {
            lost.push(file.row(place)?);
        }
    }
    let orphans = carry_over.orphans(lost, has_row, &retracting.values().flatten().copied().collect())?;
    let bequests: BTreeMap<Id, &Orphan> =
        orphans.iter().filter_map(|orphan| Some((orphan.heir?, orphan))).collect();
    let may_add = reach == Reach::Everything && behind.iter().any(|pattern| pattern.row.is_none());
    let turned_down = if may_add || !bequests.is_empty() {
        carry_over.turned_down(&queue, has_row)?
    } else {
        BTreeMap::new()
    };
    let declined = queue.declined_support(KNOWLEDGE);

    let is_routine_reading = run.reading.is_some() && !run.trial && retracting.is_empty();

    let mut plan = Plan::default();
    let mut carried_over = HashSet::new();
    let versions = store.get_all::<Pattern>(&Vec::from_iter(behind.iter().map(|pattern| pattern.version)))?;
    for (pattern, Behind { row: own, contradicts, .. }) in versions.into_iter().zip(behind) {
        let orphan = bequests.get(&pattern.key);
        let old = own.as_ref().or(orphan.map(|orphan| &orphan.row));
        let holds_back = |key: &Id| {
            queue.is_left_out(KNOWLEDGE, *key)
                || declined.get(key).is_some_and(|then| !has_clearly_grown(*then, pattern.support))
        };
        let mut former_keys = turned_down.get(&pattern.key).filter(|_| own.is_none()).into_iter().flatten();
        let was_turned_down = holds_back(&pattern.key) || former_keys.any(holds_back);
        if reach == Reach::ApprovedRows && old.is_none() {
            continue;
        }
        if reach == Reach::Everything && (holds_back(&pattern.key) || old.is_none() && was_turned_down) {
            plan.held_back += 1;
            continue;
        }
        if let Some(old) = old.filter(|_| is_routine_reading)
            && is_only_reread(store, &pattern, old)?
        {
            carried_over.insert(old.key);
            continue;
        }
        if let Some(own) = &own
            && pattern.support < support_of_row(&own.json)
            && is_a_colleagues(store, own.version)?
        {
            continue;
        }
        let keeps_wording = match (orphan, old) {
            (_, None) => false,
            // An approved row never takes a sentence that the operator has turned down.
            (Some(orphan), _) => orphan.is_reworded || was_turned_down,
            (None, Some(old)) => {
                queue.is_left_out(KNOWLEDGE, Pattern::key_of(&pattern.text)) || is_reworded(store, old)?
            }
        };
        carried_over.extend(orphan.map(|orphan| orphan.row.key));
        let after = row(store, &pattern, &contradicts, old, keeps_wording)?;
        plan.changes.push(RowChange {
            key: pattern.key,
            before: old.map(|old| old.json.clone()),
            after: Some(knowledge_file::indent(&after)),
        });
        if old.is_none() {
            plan.added.push(pattern);
        }
    }
    for Orphan { row, is_reworded, loses_evidence, heir } in orphans {
        if carried_over.contains(&row.key) {
            continue;
        }
        // A row whose heir is held back stays as it is, like any row whose update was turned down.
        if loses_evidence || !is_reworded && heir.is_none() {
            plan.changes.push(RowChange { key: row.key, before: Some(row.json), after: None });
        } else {
            plan.kept += u64::from(is_reworded);
        }
    }
    Ok(plan)
}
