//! Checks everything that the store holds against everything else.

use std::collections::{BTreeMap, BTreeSet};

use serde::Serialize;

use super::gaps::Gaps;
use crate::distill::runs::run::Runs;
use crate::engine::record::Id;
use crate::engine::store::Store;
use crate::error::{Error, Result};
use crate::gate::purge::receipt::Receipts;
use crate::gate::summaries::Summaries;
use crate::source::Episode;
use crate::source::catalog::Catalog;

/// What a sound store holds.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Verified {
    /// The hash chain over every record. Kept elsewhere, it shows later that nothing was taken away.
    pub head: Id,
    /// How many records there are.
    pub records: u64,
    /// Records by kind.
    pub kinds: BTreeMap<String, u64>,
    /// Files that are not as they were last approved or imported.
    pub edited_by_hand: Vec<String>,
}

pub(crate) fn verify(store: &Store, earlier_head: Option<Id>) -> Result<Verified> {
    let mut summaries = Summaries::default();
    let mut episodes = Id::default();
    let mut receipts = Receipts::default();
    let mut gaps = BTreeSet::new();
    let audit = store.audit(|record| {
        if record.is::<Episode>() {
            episodes.add_member(record.id);
        }
        if record.is::<Gaps>() {
            gaps.extend(record.decode::<Gaps>()?.missing.iter().copied());
        }
        receipts.note(record)?;
        summaries.note(record)
    })?;
    receipts.check()?;
    audit.check_links(|parent| gaps.contains(parent))?;
    let mut listed = Id::default();
    store.slot::<Catalog>()?.days.values().for_each(|day| listed.add_member(day.digest));
    let checks = [
        (listed == episodes, "the catalog of days does not list the stored episodes"),
        (summaries.file_versions == store.slot()?, "the list of file versions does not match the documents"),
        (summaries.queue == store.slot()?, "the queue does not match the proposals and decisions"),
    ];
    if let Some((_, fault)) = checks.into_iter().find(|(holds, _)| !holds) {
        return Err(Error::damaged(fault));
    }
    Runs::current(store)?
        .map_or(Ok(()), |run| run.tallies(store).and_then(|_| run.patterns(store)).map(drop))?;
    audit.check_passes_through(earlier_head)?;
    Ok(Verified {
        head: audit.tip.head,
        records: audit.tip.records,
        kinds: audit.kinds,
        edited_by_hand: summaries.file_versions.edited_by_hand(),
    })
}
