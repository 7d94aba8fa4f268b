//! Gathers passages that say the same thing into patterns, and keeps contradictions apart.

mod bridge;
pub(crate) mod corrections;
pub(crate) mod index;
pub(crate) mod pattern;
pub(crate) mod shortlist;
pub(crate) mod spelling;
pub(crate) mod stage;
