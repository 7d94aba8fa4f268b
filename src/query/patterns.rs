//! The patterns of the home's run, and other tools' rows of knowledge.

use std::collections::{HashMap, HashSet};

use crate::distill::Pattern;
use crate::distill::runs::run::Runs;
use crate::engine::record::{Id, Item};
use crate::engine::store::Store;
use crate::error::Result;
use crate::home::Home;
use crate::home::knowledge_file::{self};
use crate::home::knowledge_index;
use crate::time::Day;

pub(crate) struct PatternEntry {
    pub key: Id,
    pub text: String,
    pub category: String,
    /// `approved`, `unapproved` or `imported`.
    pub state: &'static str,
    pub support: u32,
    pub said: Option<u32>,
    pub rank: f64,
    pub last: Option<Day>,
}

pub(crate) fn list(home: &Home) -> Result<Vec<PatternEntry>> {
    let run = Runs::current(&home.store)?;
    let rows = knowledge_index::read_file(home)?.rows;
    let approved: HashSet<Id> = rows.iter().map(|row| row.key).collect();
    let today = run.as_ref().map(|run| run.today()).unwrap_or_default();
    let patterns = run.map_or(Ok(Vec::new()), |run| run.patterns(&home.store))?;
    let ours = patterns.iter().map(|pattern| PatternEntry {
        key: pattern.key,
        text: pattern.text.clone(),
        category: pattern.category.name().to_owned(),
        state: if approved.contains(&pattern.key) { "approved" } else { "unapproved" },
        support: pattern.support,
        said: pattern.said,
        rank: pattern.rank(today),
        last: Some(pattern.last.day()),
    });
    let imported = rows.iter().filter(|row| row.version.is_none()).map(|row| {
        let value = row.value();
        let text = knowledge_file::statement(&value).to_owned();
        let category = knowledge_file::category(&value).to_owned();
        PatternEntry {
            key: row.key,
            text,
            category,
            state: "imported",
            support: 1,
            said: None,
            rank: 0.0,
            last: knowledge_file::days(&value).map(|(_, last)| last),
        }
    });
    Ok(ours.chain(imported).collect())
}

/// Those of the patterns and candidates with `keys` that the home's run has, as it has them.
pub(crate) fn today(store: &Store, keys: &[Id]) -> Result<HashMap<Id, Item<Pattern>>> {
    let run = Runs::current(store)?.filter(|_| !keys.is_empty());
    let table = run.map(|run| run.table(store)).transpose()?.unwrap_or_default();
    let versions = Vec::from_iter(keys.iter().filter_map(|key| table.get(key).copied()));
    let patterns = store.get_all_intact::<Pattern>(&versions)?.into_iter().flatten();
    Ok(patterns.map(|pattern| (pattern.key, pattern)).collect())
}
