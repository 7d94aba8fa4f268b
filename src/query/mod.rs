//! Questions about a home. Nothing here changes a file or the queue.

pub(crate) mod lineage;
