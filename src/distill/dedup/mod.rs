//! Gathers passages that say the same thing into patterns, and keeps contradictions apart.

mod election;
pub(crate) mod evidence;
pub(crate) mod index;
pub(crate) mod instructions;
pub(crate) mod pattern;
pub(crate) mod shortlist;
pub(crate) mod spelling;
pub(crate) mod stage;
pub(crate) mod telling;
