//! Carries decisions over to the patterns that hold the same evidence under another key.
//!
//! It is worked out afresh from the decisions and the run each time, so it holds across any number of upgrades.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use super::decision::KNOWLEDGE;
use super::queue::Queue;
use crate::distill::Pattern;
use crate::distill::dedup::pattern::Outline;
use crate::distill::runs::succession::Succession;
use crate::engine::record::{Id, Ref};
use crate::engine::store::Store;
use crate::error::Result;
use crate::home::knowledge_file::{self, Row};

/// An approved row whose key no pattern of the run has.
pub(super) struct Orphan {
    pub row: Row,
    pub is_reworded: bool,
    /// Whether it rests on an episode that is about to be forgotten.
    pub loses_evidence: bool,
    /// The pattern that it is to become.
    pub heir: Option<Id>,
}

/// Whether `row` has other words than the pattern that it was written from.
pub(super) fn is_reworded(store: &Store, row: &Row) -> Result<bool> {
    let value = row.value();
    let statement = knowledge_file::statement(&value);
    Ok(match store.get_intact::<Pattern>(Ref::assume(row.version.unwrap_or_default()))? {
        Some(pattern) => pattern.text != statement,
        None => Pattern::key_of(statement) != row.key,
    })
}

pub(super) struct CarryOver<'a> {
    store: &'a Store,
    succession: Succession<'a>,
    /// The run's patterns: versions by key.
    patterns: BTreeMap<Id, Id>,
}

impl<'a> CarryOver<'a> {
    pub fn new(store: &'a Store, patterns: &[Outline]) -> Result<Self> {
        let patterns = patterns.iter().map(|pattern| (pattern.key, pattern.version)).collect();
        Ok(Self { store, succession: Succession::new(store)?, patterns })
    }

    /// Gives each of `rows` the best of its heirs that has no row. A row that was reworded has first choice.
    pub fn orphans(
        &self,
        rows: Vec<Row>,
        has_row: impl Fn(Id) -> bool,
        retracting: &BTreeSet<Id>,
    ) -> Result<Vec<Orphan>> {
        let mut orphans = Vec::new();
        let mut claims = Vec::new();
        for (at, row) in rows.into_iter().enumerate() {
            let version = row.version.unwrap_or_default();
            let is_reworded = is_reworded(self.store, &row)?;
            let footing = self.succession.footing(version)?;
            let heirs = self
                .succession
                .heirs(&footing, &self.patterns)?
                .into_iter()
                .filter(|heir| !has_row(heir.key) && (heir.shared > 1 || footing.is_slight()));
            claims.extend(heirs.map(|heir| (Reverse((is_reworded, heir.shared)), at, heir.key)));
            orphans.push(Orphan {
                row,
                is_reworded,
                loses_evidence: footing.rests_on_any(retracting),
                heir: None,
            });
        }
        claims.sort();
        let mut taken = BTreeSet::new();
        for (_, at, heir) in claims {
            if orphans[at].heir.is_none() && taken.insert(heir) {
                orphans[at].heir = Some(heir);
            }
        }
        Ok(orphans)
    }

    /// For each pattern that carries on one which was rejected or left out: the keys under which it was.
    pub fn turned_down(&self, queue: &Queue, has_row: impl Fn(Id) -> bool) -> Result<BTreeMap<Id, Vec<Id>>> {
        let declined = queue.declined_support(KNOWLEDGE);
        let mut seen = BTreeMap::new();
        for entry in queue.decisions.iter().filter(|entry| entry.may_hold_back_rows()) {
            for change in self.store.get(entry.proposal)?.changes() {
                if !has_row(change.key)
                    && (declined.contains_key(&change.key) || queue.is_left_out(KNOWLEDGE, change.key))
                {
                    let row = change.after.as_deref().or(change.before.as_deref());
                    seen.extend(
                        row.and_then(|row| Row::parse(row).version).map(|version| (change.key, version)),
                    );
                }
            }
        }
        let mut turned_down = BTreeMap::<Id, Vec<Id>>::new();
        for (key, version) in seen {
            // A pattern that has only grown since still has all its evidence, and its key holds it back.
            if self
                .patterns
                .get(&key)
                .map_or(Ok(false), |now| self.succession.descends_from(*now, version))?
            {
                continue;
            }
            for heir in self.succession.heirs(&self.succession.footing(version)?, &self.patterns)? {
                turned_down.entry(heir.key).or_default().push(key);
            }
        }
        Ok(turned_down)
    }
}
