//! The rules in force, whoever wrote them: what they say, since when, and where the operator has asked for them.

pub(crate) mod asks;
pub(crate) mod file;
pub(crate) mod pairs;
pub(crate) mod quoting;
pub(crate) mod remarks;
pub(crate) mod rule;
pub(crate) mod since;
pub(crate) mod typed;
