//! Erases the text of episodes from everything that we wrote. Ids and links stay.
//!
//! What can be recomputed loses its body. A document, proposal or decision keeps its body with the text
//! struck out, so that the history of decisions stays readable. A receipt lists both.

pub(crate) mod erase;
pub(crate) mod files;
pub(crate) mod receipt;
pub(crate) mod scrub;
