//! Words, sentences, Markdown and credentials: what can be told of a text without a model.

pub(crate) mod conflict;
pub(crate) mod credentials;
pub(crate) mod heads;
pub(crate) mod language;
pub(crate) mod lists;
pub(crate) mod markdown;
mod opposites;
pub(crate) mod orders;
pub(crate) mod phrasing;
pub(crate) mod prose;
pub(crate) mod revision;
pub(crate) mod saying;
pub(crate) mod sentences;
pub(crate) mod stance;
pub(crate) mod subjects;
pub(crate) mod text_file;
pub(crate) mod timestamp;
pub(crate) mod word_index;
pub(crate) mod word_list;
pub(crate) mod words;
