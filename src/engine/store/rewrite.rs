//! Copies the log into a new generation. sled keeps overwritten bytes, so this is the only
//! way to be rid of a body.

use std::collections::BTreeMap;

use super::open::{Slot, Store};
use super::segment::Segment;
use crate::engine::record::{Record, codec};
use crate::error::Result;

pub(super) const SEGMENTS_PER_COMMIT: usize = 512;

/// What ends a new generation: further records, and slots to replace.
#[derive(Default)]
pub(crate) struct Closing {
    pub records: Vec<Record>,
    slots: BTreeMap<String, Vec<u8>>,
}

impl Closing {
    pub fn set_slot<T: Slot>(&mut self, value: &T) -> Result<()> {
        self.slots.insert(T::NAME.to_owned(), codec::encode(value)?);
        Ok(())
    }
}

impl Store {
    /// Calls `visit` with every committed record, in the log's order.
    pub fn scan(&self, mut visit: impl FnMut(&Record) -> Result<()>) -> Result<()> {
        (0..self.tip().segments).try_for_each(|number| {
            self.segment(number)?
                .records
                .iter()
                .try_for_each(|record| record.check().and_then(|()| visit(record)))
        })
    }

    /// Passes every record through `change`, which must leave ids and links alone, so that the chain stays
    /// as it was. Work goes on in the new generation, but the old one is the store's until [`Store::take_over`].
    pub fn rewrite<S>(
        &self,
        mut state: S,
        change: impl Fn(&mut S, &mut Record) -> Result<()>,
        close: impl FnOnce(S) -> Result<Closing>,
    ) -> Result<()> {
        self.commit()?;
        let mut next = self.sound_state()?.log.successor()?;
        let mut copied = Vec::new();
        for number in 0..self.tip().segments {
            let old = self.segment(number)?;
            let mut records = old.records.clone();
            records.iter_mut().try_for_each(|record| change(&mut state, record))?;
            copied.push(Segment { records, ends_commit: old.ends_commit });
            if copied.len() == SEGMENTS_PER_COMMIT {
                next.append(&std::mem::take(&mut copied), &BTreeMap::new())?;
            }
        }
        let Closing { records, mut slots } = close(state)?;
        let mut current = self.sound_state()?;
        for name in current.log.manifest.slots.keys() {
            if !slots.contains_key(name) {
                slots.extend(current.log.slot(name)?.map(|bytes| (name.clone(), bytes)));
            }
        }
        copied.extend(Segment::pack(records));
        next.append(&copied, &slots)?;
        current.log = next;
        current.provisional = true;
        Ok(())
    }
}
