//! `knowledge.json`: our rows beside those of other tools, which are kept byte for byte.

use std::collections::HashMap;
use std::ops::RangeInclusive;

use rayon::prelude::*;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use serde_json::value::RawValue;

use crate::engine::record::{Body, Id};
use crate::error::{Error, Result};
use crate::time::Day;

pub(crate) const FILE: &str = "knowledge.json";

/// The value of `provenance.writer` in the rows that we wrote.
pub(crate) const WRITER: &str = "stillhouse";

const ROWS_PER_JOB: usize = 512;

pub(crate) struct Row {
    /// Ours: the pattern's key. Another tool's: the hash of the row.
    pub key: Id,
    /// Ours: the pattern version that the row was written from.
    pub version: Option<Id>,
    pub json: String,
}

/// A row added, replaced or removed.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct RowChange {
    /// The key that the row has after the change, or had before its removal.
    pub key: Id,
    pub before: Option<String>,
    pub after: Option<String>,
}

impl RowChange {
    /// It differs from `key` where a lesson has another founding sentence now.
    pub fn key_before(&self) -> Id {
        let replaced = self.before.as_deref().filter(|_| self.after.is_some()).map(Row::parse);
        replaced.filter(|row| row.version.is_some()).map_or(self.key, |row| row.key)
    }
}

/// The little that is read of every row; the rest, such as another tool's embedding, is passed over.
#[derive(Deserialize)]
struct Marked {
    provenance: Mark,
}

#[derive(Deserialize)]
struct Mark {
    id: Id,
    version: Id,
    writer: String,
}

impl Row {
    pub fn parse(json: &str) -> Self {
        let mark = json.contains(WRITER).then(|| serde_json::from_str::<Marked>(json).ok()).flatten();
        match mark.map(|row| row.provenance).filter(|mark| mark.writer == WRITER) {
            Some(mark) => Self { key: mark.id, version: Some(mark.version), json: json.to_owned() },
            None => Self { key: Id::derive("row", &[json.as_bytes()]), version: None, json: json.to_owned() },
        }
    }

    pub fn value(&self) -> Value {
        serde_json::from_str(&self.json).unwrap_or_default()
    }
}

/// Gives the lines, counted from 1, that a row takes in `source`. Ask for the rows in the file's order.
pub(crate) fn row_lines(source: &str) -> impl FnMut(&Row) -> RangeInclusive<usize> {
    let mut offset = 0;
    let mut last = 1;
    let newlines = |text: &str| text.matches('\n').count();
    move |row| {
        let Some(gap) = source[offset..].find(&row.json) else { return last..=last };
        let first = last + newlines(&source[offset..offset + gap]);
        offset += gap + row.json.len();
        last = first + newlines(&row.json);
        first..=last
    }
}

/// A row's statement; the oldest rows are bare strings.
pub(crate) fn statement(row: &Value) -> &str {
    row.as_str().or_else(|| row["pattern"].as_str()).unwrap_or_default()
}

/// Another tool's row, kept so that a draft can cite it.
#[derive(Serialize, Deserialize)]
pub(crate) struct ImportedRow {
    /// Only what says what it is and where it came from.
    pub json: String,
}

impl Body for ImportedRow {
    const KIND: &'static str = "imported";
    const IRREPLACEABLE: bool = true;
}

impl ImportedRow {
    pub fn of(row: &Value) -> Self {
        let sources = serde_json::json!({ "source_episode_ids": row["provenance"]["source_episode_ids"] });
        Self {
            json:
                serde_json::json!({"pattern": statement(row), "source": row["source"], "provenance": sources})
                    .to_string(),
        }
    }
}

/// Whether another tool has marked the row as no longer valid.
pub(crate) fn is_retired(row: &Value) -> bool {
    !row["valid_until"].is_null()
}

/// The original agent drops a row's `category` when it saves the file, and keeps the copy in `provenance`.
pub(crate) fn stated_category(row: &Value) -> Option<&str> {
    row["category"].as_str().or(row["provenance"]["category"].as_str())
}

pub(crate) fn category(row: &Value) -> &str {
    stated_category(row).unwrap_or("uncategorized")
}

/// The first and last day that the row's `source` names.
pub(crate) fn days(row: &Value) -> Option<(Day, Day)> {
    let mut days = row["source"].as_str()?.split('~').filter_map(|day| day.trim().get(..10)?.parse().ok());
    let first = days.next()?;
    Some((first, days.next().unwrap_or(first).max(first)))
}

/// `row` as it stands inside the file's array.
pub(crate) fn indent(row: &Value) -> String {
    format!("{row:#}").replace('\n', "\n  ")
}

#[derive(Default)]
pub(crate) struct KnowledgeFile {
    pub rows: Vec<Row>,
    /// What the file puts before each row, so that another tool's layout is kept too.
    indentation: Option<String>,
}

impl KnowledgeFile {
    pub fn parse(source: &str) -> Result<Self> {
        if source.trim().is_empty() {
            return Ok(Self::default());
        }
        let rows: Vec<&RawValue> = serde_json::from_str(source).map_err(|cause| {
            Error::invalid(format!("{FILE} is not a JSON array of rows: {cause}"))
                .with_hint("correct it there, or move the file away; it has not been changed")
        })?;
        let rows = rows.into_par_iter().with_min_len(ROWS_PER_JOB).map(|row| Row::parse(row.get())).collect();
        Ok(Self::laid_out_like(source, rows))
    }

    /// `rows` are those of `source`, which is a JSON array.
    pub(super) fn laid_out_like(source: &str, rows: Vec<Row>) -> Self {
        let before_first =
            source.trim_start()[1..].split(|c: char| !c.is_ascii_whitespace()).next().unwrap_or_default();
        let indentation =
            before_first.rsplit_once('\n').filter(|_| !rows.is_empty()).map(|(_, spaces)| spaces.to_owned());
        Self { indentation, rows }
    }

    /// Replaced rows keep their place, and new ones go to the end.
    pub fn apply(&mut self, changes: &[RowChange]) {
        let mut by_key: HashMap<Id, (&RowChange, bool)> =
            changes.iter().map(|change| (change.key_before(), (change, false))).collect();
        self.rows.retain_mut(|row| {
            let Some((change, met)) = by_key.get_mut(&row.key) else { return true };
            *met = true;
            change.after.as_deref().map(|json| *row = Row::parse(json)).is_some()
        });
        let new =
            changes.iter().filter(|change| by_key.get(&change.key_before()).is_some_and(|(_, met)| !met));
        self.rows.extend(new.filter_map(|change| change.after.as_deref().map(Row::parse)));
    }

    pub fn render(&self) -> String {
        let indentation = self.indentation.as_deref().unwrap_or("  ");
        let mut parts = vec!["["];
        for (at, row) in self.rows.iter().enumerate() {
            parts.extend([if at == 0 { "\n" } else { ",\n" }, indentation, &row.json]);
        }
        parts.push(if self.rows.is_empty() { "]\n" } else { "\n]\n" });
        parts.concat()
    }
}
