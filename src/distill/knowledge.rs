//! What must change in `knowledge.json` for it to hold a run's patterns.

use std::collections::{BTreeMap, HashMap};

use serde_json::{Value, json};

use super::pattern::Pattern;
use crate::home::knowledge_file::{self, KnowledgeFile, Row, RowChange, WRITER};
use crate::record::{Id, Item};

/// The row for `pattern`. Keys that someone added to `old`, and their wording of it, stay.
fn row(pattern: &Item<Pattern>, contradicts: &[Id], old: Option<&Row>) -> Value {
    let (first, last) = (pattern.first.day(), pattern.last.day());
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

/// The earlier patterns, among `patterns`, that each one contradicts.
pub(crate) fn contradictions(patterns: &[Item<Pattern>]) -> HashMap<Id, Vec<Id>> {
    let keys: std::collections::HashSet<Id> = patterns.iter().map(|pattern| pattern.key).collect();
    let earlier = |pattern: &Item<Pattern>| {
        pattern.conflicts.iter().map(|(key, _)| *key).filter(|key| keys.contains(key)).collect()
    };
    patterns
        .iter()
        .filter(|pattern| !pattern.conflicts.is_empty())
        .map(|pattern| (pattern.key, earlier(pattern)))
        .collect()
}

/// Adds and updates a row for each of `patterns` that `wanted` lets through, and removes our rows that
/// are no longer patterns. Other tools' rows are not touched.
pub(crate) fn changes(
    file: &KnowledgeFile,
    patterns: &[Item<Pattern>],
    mut wanted: impl FnMut(&Pattern) -> bool,
) -> Vec<RowChange> {
    let mut ours: BTreeMap<Id, &Row> =
        file.rows.iter().filter(|row| row.version.is_some()).map(|row| (row.key, row)).collect();
    let (contradictions, mut changes) = (contradictions(patterns), Vec::new());
    for pattern in patterns {
        let (old, contradicts) =
            (ours.remove(&pattern.key), contradictions.get(&pattern.key).map_or(&[][..], Vec::as_slice));
        let lacks_link = |old: &Row| contradicts.iter().any(|key| !old.json.contains(&key.to_string()));
        if old.is_none_or(|old| old.version != Some(pattern.id()) || lacks_link(old)) && wanted(pattern) {
            let after = Some(knowledge_file::indent(&row(pattern, contradicts, old)));
            changes.push(RowChange { key: pattern.key, before: old.map(|old| old.json.clone()), after });
        }
    }
    changes.extend(ours.into_values().map(|old| RowChange {
        key: old.key,
        before: Some(old.json.clone()),
        after: None,
    }));
    changes
}
