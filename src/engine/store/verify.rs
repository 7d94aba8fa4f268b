//! Walks the whole log and checks it against itself, its index and the ledger.

use std::collections::{BTreeMap, HashSet};

use super::open::Store;
use super::segment::Tip;
use super::{index, ledger};
use crate::disk;
use crate::engine::record::{Id, Record};
use crate::error::{Error, Result};

/// What a sound store holds.
pub(crate) struct Audit {
    pub tip: Tip,
    pub kinds: BTreeMap<String, u64>,
    /// The head after each commit, oldest first.
    heads: Vec<Id>,
    /// Links to records that the store lacks, as (child, parent).
    dangling: Vec<(Id, Id)>,
}

impl Audit {
    /// Fails where a record names a parent that is missing, unless that `is_excused`.
    pub fn check_links(&self, is_excused: impl Fn(&Id) -> bool) -> Result<()> {
        self.dangling.iter().find(|(_, parent)| !is_excused(parent)).map_or(Ok(()), |(child, parent)| {
            Err(Error::damaged(format!(
                "record {} names a parent, {}, that is missing",
                child.short(),
                parent.short()
            )))
        })
    }

    pub fn check_passes_through(&self, head: Option<Id>) -> Result<()> {
        head.filter(|head| !self.heads.contains(head) && *head != Id::default()).map_or(Ok(()), |head| {
            Err(Error::damaged(format!("the log does not pass through head {}", head.short())).with_hint(
                "records were removed or replaced since that head was taken, or it is another store's",
            ))
        })
    }
}

impl Store {
    /// Fails at the first sign of damage. `visit` sees every record in the log's order.
    pub fn audit(&self, mut visit: impl FnMut(&Record) -> Result<()>) -> Result<Audit> {
        let (manifest, ledger_path) = {
            let state = self.sound_state()?;
            (state.log.manifest.clone(), state.log.ledger_path())
        };
        let mut audit =
            Audit { tip: Tip::default(), kinds: BTreeMap::new(), heads: Vec::new(), dangling: Vec::new() };
        let mut postings = Vec::new();
        let mut lines = Vec::new();
        let mut seen = HashSet::new();
        for number in 0..manifest.tip.segments {
            let segment = self.segment(number)?;
            for record in &segment.records {
                record.check()?;
                visit(record)?;
                seen.insert(record.id);
                *audit.kinds.entry(record.kind.clone()).or_default() += 1;
                audit.dangling.extend(
                    record.parents.iter().filter(|id| !seen.contains(*id)).map(|id| (record.id, *id)),
                );
            }
            postings.extend(index::postings(number, &segment));
            audit.tip.advance(&segment);
            ledger::render(&segment, &audit.tip, &mut lines)?;
            if segment.ends_commit {
                audit.heads.push(audit.tip.head);
                audit.dangling.retain(|(_, parent)| !seen.contains(parent));
            }
        }
        if audit.tip != manifest.tip {
            return Err(Error::damaged("the chain of records does not lead to the acknowledged head"));
        }

        let stored = disk::read_optional(&ledger_path)?.unwrap_or_default();
        if stored != lines {
            let same = stored.iter().zip(&lines).take_while(|(a, b)| a == b).count();
            let line = 1 + memchr::memchr_iter(b'\n', &stored[..same]).count();
            return Err(Error::damaged(format!("the ledger differs from the event log at line {line}")));
        }

        let state = self.sound_state()?;
        let mut indexed = Vec::with_capacity(postings.len());
        for table in &manifest.tables {
            let start = indexed.len();
            table.read_all(&state.log.db, &mut indexed)?;
            if !table.has_filters_of(&state.log.db, &indexed[start..])? {
                return Err(Error::damaged("a filter of the index does not match its table"));
            }
        }
        indexed.sort();
        postings.sort();
        if indexed != postings {
            return Err(Error::damaged("the index does not match the records"));
        }
        manifest.slots.keys().try_for_each(|name| state.log.slot(name).map(drop))?;
        Ok(audit)
    }
}
