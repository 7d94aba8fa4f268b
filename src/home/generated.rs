//! Recognises files that Stillhouse wrote in another copy of the home.

use std::path::Path;
use std::sync::LazyLock;

use regex::Regex;

use super::{instruction_files, knowledge_file, layers};
use crate::text::text_file;

pub(crate) const NEXT_STEP: &str =
    "have whoever approved it run `stillhouse share`, and commit the `provenance` folder";

pub(crate) fn unaccounted(file: &str) -> String {
    format!(
        "Stillhouse wrote {file}, but its decisions are neither in a store here nor in a provenance folder"
    )
}

/// Whether a layer file has the name and the layout of a drafted one.
pub(crate) fn is_drafted(path: &str, text: &str) -> bool {
    static DATED: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"-\d{8}\.md$").expect("the built-in expression is valid"));
    let marks = [layers::DO, layers::ASKED_FOR, "origin: stillhouse"];
    DATED.is_match(path) && text.lines().any(|line| marks.iter().any(|mark| line.starts_with(mark)))
}

/// A drafted layer file, an export or our knowledge, if the folder at `root` has any.
pub(crate) fn file_in(root: &Path) -> Option<String> {
    let text = |path: &str| text_file::read(&root.join(path)).ok().flatten().unwrap_or_default();
    let layers = layers::present(root, &Default::default()).unwrap_or_default();
    let export =
        || instruction_files::FILES.into_iter().find(|path| text(path).contains(instruction_files::BEGIN));
    let knowledge = || {
        let rows = knowledge_file::KnowledgeFile::parse(&text(knowledge_file::FILE)).ok()?.rows;
        rows.iter().any(|row| row.version.is_some()).then_some(knowledge_file::FILE)
    };
    let drafted = layers.into_iter().find(|path| is_drafted(path, &text(path)));
    drafted.or_else(|| export().or_else(knowledge).map(str::to_owned))
}
