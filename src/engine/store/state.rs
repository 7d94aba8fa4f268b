//! What the threads of an open store share: its log, and what waits to be committed.

use std::time::Instant;

use super::index::Role;
use super::log::Log;
use super::pending::Pending;
use super::segment::Segment;
use crate::engine::record::{Id, Record};
use crate::error::{Error, Result};

pub(super) struct State {
    pub log: Log,
    pub pending: Pending,
    pub last_commit: Instant,
    pub has_committed: bool,
    /// Commits do nothing, so that all writes vanish at the end.
    pub rehearsal: bool,
    /// Commits are not acknowledged, so that the generation does not yet replace another.
    pub provisional: bool,
    /// After a failed write, sled's state is unknown until it is opened again.
    pub failure: Option<Error>,
    /// Why nothing may be committed. What is written can still be read back.
    pub refusal: Option<Error>,
}

impl State {
    pub fn new(log: Log) -> Self {
        Self {
            log,
            pending: Pending::default(),
            last_commit: Instant::now(),
            has_committed: false,
            rehearsal: false,
            provisional: false,
            failure: None,
            refusal: None,
        }
    }

    /// Calls `visit` with each record, oldest first, that has `hash` in `role`.
    pub fn each(&mut self, role: Role, hash: Id, mut visit: impl FnMut(&Record)) -> Result<()> {
        for number in self.log.segments_with(role, (hash.leading_bits(), hash.leading_bits()))? {
            let segment = self.log.segment(number)?;
            segment.records.iter().filter(|record| role.hashes(record).contains(&hash)).for_each(&mut visit);
        }
        self.pending.with(role, hash).for_each(visit);
        Ok(())
    }

    pub fn commit(&mut self) -> Result<()> {
        if let Some(failure) = &self.failure {
            return Err(failure.clone());
        }
        if self.rehearsal || (self.pending.records.is_empty() && self.pending.slots.is_empty()) {
            return Ok(());
        }
        self.refusal.clone().map_or(Ok(()), Err)?;
        let Pending { mut records, slots, .. } = std::mem::take(&mut self.pending);
        // Records of one kind are read together and compress together. Irreplaceable ones keep their order.
        fn group(record: &Record) -> (bool, &str) {
            (record.irreplaceable, if record.irreplaceable { "" } else { &record.kind })
        }
        records.sort_by(|a, b| group(a).cmp(&group(b)));
        let written = self
            .log
            .append(&Segment::pack(records), &slots)
            .and_then(|()| if self.provisional { Ok(()) } else { self.log.acknowledge() });
        self.last_commit = Instant::now();
        self.has_committed = true;
        written.inspect_err(|error| self.failure = Some(error.clone()))
    }
}
