//! The shared logic that a stage's spec has to name, besides the stage's own version.

use crate::engine::flow::Spec;
use crate::source::Episode;
use crate::text::lists::{self, ListFile};

/// The setting that holds the digest of a stage's word lists.
pub(crate) const WORDS: &str = "words";

/// For a stage that looks inside episodes.
pub(crate) fn reading_episodes(spec: Spec) -> Spec {
    spec.with_version_of("view", Episode::VIEW_VERSION)
}

/// For a stage whose rules, or the rules that those call, look words up in `files`.
pub(crate) fn with_lists(spec: Spec, files: &[ListFile]) -> Spec {
    spec.with(WORDS, lists::digest(files))
}
