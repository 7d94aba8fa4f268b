//! Looking after a home: checking its store, repairing it, backing it up, and diagnosing the machine.

pub(crate) mod backup;
pub(crate) mod doctor;
pub(crate) mod gaps;
mod own_files;
pub(crate) mod repair;
pub(crate) mod verify;
