//! Erases the text of episodes from everything that we wrote. Ids and links stay.
//!
//! What can be recomputed loses its body. An earlier document, a proposal or a decision keeps its body with the text
//! struck out, so that the history of decisions stays readable. A receipt lists both. The current files change only
//! by the edits that the proposal shows, and never in a line that a person wrote.

pub(crate) mod copies;
mod current;
mod derived;
pub(crate) mod erase;
pub(crate) mod files;
pub(crate) mod history;
pub(crate) mod phrase;
pub(crate) mod receipt;
mod scrub;
mod shared;
mod strike;
