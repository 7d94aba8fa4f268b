//! The record of what a purge altered, by which `verify` tells a purge from damage.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::engine::record::{Body, Id, Record};
use crate::error::{Error, Result};
use crate::source::turns::Rereading;

/// What a purge did. Its parent is the decision.
#[derive(Serialize, Deserialize)]
pub(crate) struct Receipt {
    /// The hash of each struck body, and `None` for each erased one.
    pub(super) altered: BTreeMap<Id, Option<Id>>,
}

impl Body for Receipt {
    const KIND: &'static str = "receipt";
    const IRREPLACEABLE: bool = true;
}

pub(super) fn body_hash(record: &Record) -> Option<Id> {
    record.body.as_ref().map(|body| Id::derive("struck", &[body]))
}

/// Checks that no record was altered but by a purge.
#[derive(Default)]
pub(crate) struct Receipts {
    found: BTreeMap<Id, Option<Id>>,
    listed: BTreeMap<Id, Option<Id>>,
}

impl Receipts {
    pub fn note(&mut self, record: &Record) -> Result<()> {
        if record.redacted || record.body.is_none() {
            self.found.insert(record.id, body_hash(record));
        } else if record.is::<Receipt>() {
            self.listed.extend(&record.decode::<Receipt>()?.altered);
        } else if record.is::<Rereading>() {
            self.listed.extend(record.decode::<Rereading>()?.withheld.iter().map(|heir| (*heir, None)));
        }
        Ok(())
    }

    pub fn erased(&self, id: Id) -> bool {
        self.listed.get(&id) == Some(&None)
    }

    pub fn check(&self) -> Result<()> {
        let stray = self.found.iter().find(|(id, body)| self.listed.get(id) != Some(body));
        stray.map_or(Ok(()), |(id, _)| {
            Err(Error::damaged(format!("record {} was altered, and no purge accounts for it", id.short())))
        })
    }
}
