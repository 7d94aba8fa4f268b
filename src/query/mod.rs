//! Questions about a home. Nothing here changes a file or the queue.

pub(crate) mod approved;
pub(crate) mod audit;
pub(crate) mod episodes;
pub(crate) mod findings;
pub(crate) mod layers;
pub(crate) mod lineage;
pub(crate) mod patterns;
pub(crate) mod reminders;
pub(crate) mod report;
pub(crate) mod runs;
pub(crate) mod search;
pub(crate) mod show;
pub(crate) mod status;
pub(crate) mod uptake;
