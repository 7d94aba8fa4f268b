//! Which files of a home are layers.

use std::path::Path;

use serde::{Deserialize, Serialize};

use crate::disk;
use crate::error::Result;
use crate::event::Events;
use crate::text::words::words;
use crate::text::{credentials, language};

pub(crate) const IDENTITY: &str = "identity.md";
/// The label of the line that says what a rule asks for.
pub(crate) const DO: &str = "**Do:** ";
/// How the label of the line begins that quotes a habit, where no wording reads as a rule.
pub(crate) const ASKED_FOR: &str = "**Asked for in ";
/// These stand between a clause and what an amendment has added to it: in English, and in any other language.
const AMENDMENT_MARKS: [&str; 2] = [" In practice: ", " ↳ "];

/// The parts of the prompt, in its order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Layer {
    Identity,
    Constitution,
    Skills,
    Rules,
}

impl Layer {
    pub const ALL: [Self; 4] = [Self::Identity, Self::Constitution, Self::Skills, Self::Rules];
    const FOLDERS: [Self; 3] = [Self::Constitution, Self::Skills, Self::Rules];

    pub fn name(self) -> &'static str {
        match self {
            Self::Identity => "identity",
            Self::Constitution => "constitution",
            Self::Skills => "skills",
            Self::Rules => "rules",
        }
    }

    /// The layer of a path relative to the home. Hidden, nested and other files belong to none.
    pub fn of(path: &str) -> Option<Self> {
        let Some((folder, name)) = path.split_once('/') else {
            return (path == IDENTITY).then_some(Self::Identity);
        };
        let is_markdown = name.to_ascii_lowercase().ends_with(".md")
            && !name.starts_with('.')
            && !name.contains(['/', '\\']);
        Self::FOLDERS.into_iter().find(|layer| is_markdown && layer.name() == folder)
    }
}

/// The layer files that are on the disk, relative to `root`.
pub(crate) fn present(root: &Path, events: &Events) -> Result<Vec<String>> {
    let mut paths = vec![IDENTITY.to_owned()];
    for folder in Layer::FOLDERS.map(Layer::name) {
        for file in disk::list(&root.join(folder))? {
            let path = format!("{folder}/{}", disk::file_name(&file));
            if Layer::of(&path).is_some() && file.file_name().is_some_and(|name| name.to_str().is_none()) {
                events.warn(format!(
                    "{path} is left out of the prompt and the exports, since its name is not UTF-8; rename it"
                ));
            }
            paths.push(path);
        }
    }
    paths.retain(|path| Layer::of(path).is_some() && root.join(path).is_file());
    Ok(paths)
}

/// `path` as others may see it. Release 0.1.0 named a rule after its `text` even where that had a credential.
pub(crate) fn shown_name(path: &str, text: &str) -> String {
    match path.rsplit_once('/') {
        Some((folder, name)) if credentials::is_spelled_in(name, text) => {
            format!("{folder}/{}.md", credentials::MASK)
        }
        _ => path.to_owned(),
    }
}

/// Whether `path` is a file that `retire` has moved out of a layer.
pub(crate) fn is_archived(path: &str) -> bool {
    let in_layer =
        |(folder, name): (&str, &str)| folder.is_empty() || Layer::of(&format!("{folder}{name}")).is_some();
    path.split_once(".archive/").is_some_and(in_layer)
}

/// A line of a constitution as its clause, and what an amendment has added to it.
pub(crate) fn split_amendment(line: &str) -> Option<(&str, &str)> {
    AMENDMENT_MARKS.iter().filter_map(|mark| line.split_once(mark)).min_by_key(|(own, _)| own.len())
}

/// A line of a constitution without what an amendment has added to it.
pub(crate) fn without_amendment(line: &str) -> &str {
    split_amendment(line).map_or(line.trim_end(), |(own, _)| own)
}

/// `line` with `added` in the place of any earlier amendment.
pub(crate) fn with_amendment(line: &str, added: &str) -> String {
    let own = without_amendment(line);
    let is_foreign = [own, added].iter().any(|text| language::is_foreign(&words(text)));
    format!("{own}{}{added}", AMENDMENT_MARKS[usize::from(is_foreign)])
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_amendment_replaces_the_last_and_is_marked_in_english_only_where_the_text_is() {
        let english = with_amendment("- Be fair. In practice: Share.", "Keep the queue.");
        assert_eq!(english, "- Be fair. In practice: Keep the queue.");
        for (clause, added) in
            [("- 嘘をつかない。", "傷は正直に伝える。"), ("- Không nói dối khách.", "Hãy báo lỗi ngay.")]
        {
            let amended = with_amendment(&format!("{clause} In practice: …"), added);
            assert_eq!(amended, format!("{clause} ↳ {added}"));
            assert_eq!(split_amendment(&amended), Some((clause, added)));
        }
    }
}
