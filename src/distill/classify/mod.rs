//! Step 0: is an episode noise, ordinary, or of concern to the constitution?

pub(crate) mod case;
pub(crate) mod constitution;
pub(crate) mod echo;
pub(crate) mod head;
pub(crate) mod stage;
pub(crate) mod verdict;
