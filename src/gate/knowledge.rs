//! What must change in `knowledge.json` for it to hold a run's patterns.

use std::collections::{BTreeMap, HashSet};

use serde_json::{Value, json};

use crate::distill::Pattern;
use crate::distill::dedup::pattern::Outline;
use crate::engine::record::{Id, Item};
use crate::engine::store::Store;
use crate::error::Result;
use crate::home::knowledge_file::{self, Row, RowChange, WRITER};
use crate::home::knowledge_index::{KnowledgeIndex, Place};

/// The row for `pattern`. Keys that someone added to `old`, and their wording of it, stay.
fn row(pattern: &Item<Pattern>, contradicts: &[Id], old: Option<&Row>) -> Value {
    let first = pattern.first.day();
    let last = pattern.last.day();
    let mut row = old.map_or_else(|| json!({ "pattern": pattern.text }), Row::value);
    row["distilled"] = json!(pattern.last.format("%Y-%m-%dT%H:%M+00:00"));
    row["importance"] = json!(pattern.importance());
    row["category"] = json!(pattern.category);
    row["source"] = json!(if first == last { first.to_string() } else { format!("{first}~{last}") });
    row["provenance"] = json!({
        "id": pattern.key,
        "version": pattern.id(),
        "writer": WRITER,
        "support": pattern.support,
        "source_episode_ids": pattern.recent,
    });
    if !contradicts.is_empty() {
        row["provenance"]["conflicts_with"] = json!(contradicts);
    }
    row
}

/// Adds and updates a row for each of `patterns` that `wanted` lets through, and removes our rows that
/// are no longer patterns. Other tools' rows are not touched. Only the patterns that differ are read.
pub(crate) fn changes(
    store: &Store,
    file: &KnowledgeIndex,
    patterns: &[Outline],
    mut wanted: impl FnMut(&Item<Pattern>) -> bool,
) -> Result<Vec<RowChange>> {
    let mut ours: BTreeMap<Id, &Place> =
        file.places.iter().filter(|row| row.version.is_some()).map(|row| (row.key, row)).collect();
    let keys: HashSet<Id> = patterns.iter().map(|pattern| pattern.key).collect();
    let mut behind = Vec::new();
    let mut changes = Vec::new();
    for pattern in patterns {
        let old = ours.remove(&pattern.key);
        let contradicts = Vec::from_iter(pattern.conflicts.iter().copied().filter(|key| keys.contains(key)));
        if contradicts.is_empty() && old.is_some_and(|old| old.version == Some(pattern.version)) {
            continue;
        }
        let old = old.map(|place| file.row(place)).transpose()?;
        let lacks_link = |old: &Row| contradicts.iter().any(|key| !old.json.contains(&key.to_string()));
        if old.as_ref().is_none_or(|old| old.version != Some(pattern.version) || lacks_link(old)) {
            behind.push((pattern.version, old, contradicts));
        }
    }
    let versions = store.get_all::<Pattern>(&Vec::from_iter(behind.iter().map(|(version, ..)| *version)))?;
    for (pattern, (_, old, contradicts)) in versions.iter().zip(behind).filter(|(pattern, _)| wanted(pattern))
    {
        let after = Some(knowledge_file::indent(&row(pattern, &contradicts, old.as_ref())));
        changes.push(RowChange { key: pattern.key, before: old.map(|old| old.json), after });
    }
    for place in ours.into_values() {
        changes.push(RowChange { key: place.key, before: Some(file.row(place)?.json), after: None });
    }
    Ok(changes)
}
