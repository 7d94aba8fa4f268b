//! Finds the standing instructions in what the operator has typed.

pub(crate) mod across;
mod boilerplate;
pub(crate) mod group;
pub(crate) mod head;
pub(crate) mod remark;
pub(crate) mod reversal;
pub(crate) mod trainer;
pub(crate) mod wording;
