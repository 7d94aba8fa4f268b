//! Whether the exports in a home say what some layers say. It needs no store.

use std::collections::BTreeSet;
use std::path::Path;
use std::sync::LazyLock;

use regex::Regex;

use super::{block, skills, targets};
use crate::disk;
use crate::engine::record::Item;
use crate::error::Result;
use crate::home::documents::Document;
use crate::home::instruction_files::find_block;
use crate::home::layers::Layer;
use crate::home::provenance::comparison::{Layers, first_difference};
use crate::home::provenance::files::Files;
use crate::home::provenance::problem::Problem;
use crate::text::{markdown, text_file};

const DIFFERS: &str =
    "from this line on, it is not the export of the approved layers; run `stillhouse export`";

/// `text` without the hashes in its markers, which say nothing to an agent and can differ between stores.
fn unmarked(text: &str) -> String {
    static HASH: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r#"(?m)^(<!-- stillhouse:(?:begin )?|  stillhouse-(?:source|digest): ")[0-9a-f]{12}\b"#)
            .expect("the built-in expression is valid")
    });
    HASH.replace_all(text, "$1").trim_end().to_owned()
}

/// The usual places, and those that the folder `shared` names.
pub(crate) fn places(root: &Path, shared: &Files) -> BTreeSet<String> {
    targets::customary().chain(targets::shared(root, shared)).collect()
}

/// Those of `places` at which `files` have an export.
pub(crate) fn exported(mut places: BTreeSet<String>, files: &Files) -> BTreeSet<String> {
    places.retain(|place| {
        let has_block =
            |text: &String| find_block(&Vec::from_iter(text.lines())).is_ok_and(|it| it.is_some());
        let is_our_skill =
            |(path, text): (&str, &str)| path.ends_with(skills::FILE) && skills::source_named(text).is_some();
        files.0.get(place).is_some_and(has_block) || files.under(&format!("{place}/")).any(is_our_skill)
    });
    places
}

fn text_at(path: &Path) -> Result<String> {
    Ok(if path.is_file() { text_file::read(path)?.unwrap_or_default() } else { String::new() })
}

/// A block has the skills only where no folder has them, so it may be either of `choices`.
fn of_block(path: &str, text: &str, choices: [&[Item<Document>]; 2], is_due: bool) -> Option<Problem> {
    let lines = Vec::from_iter(text.lines());
    let range = match find_block(&lines) {
        Ok(None) => return is_due.then(|| Problem::new(path, 1, "its exported block is gone; restore it")),
        Ok(Some(range)) => range,
        Err(cause) => {
            let line = markdown::merge_conflict(text).unwrap_or(1);
            return Some(Problem::new(path, line, format!("{cause}; run `stillhouse export`")));
        }
    };
    let found = unmarked(&lines[range.clone()].join("\n"));
    let expected =
        choices.map(|files| unmarked(&block::framed(&block::body_under(files, &lines[..range.start]))));
    let line = expected.iter().map(|expected| first_difference(expected, &found)).max()?;
    (!expected.contains(&found)).then(|| Problem::new(path, range.start + line, DIFFERS))
}

/// A folder that has none of our skills is no export, unless one `is_due` there.
fn of_skills(root: &Path, place: &str, approved: &[Item<Document>], is_due: bool) -> Result<Vec<Problem>> {
    let folder = &root.join(place);
    let names = skills::names(approved);
    let mut ours = BTreeSet::new();
    for skill in disk::list(folder)? {
        let is_ours = skills::source_named(&text_at(&skill.join(skills::FILE))?).is_some();
        ours.extend(is_ours.then(|| disk::file_name(&skill)));
    }
    let mut problems = Vec::new();
    for name in
        ours.iter().chain(names.iter().filter(|name| (is_due || !ours.is_empty()) && !ours.contains(*name)))
    {
        let file = folder.join(name).join(skills::FILE);
        let skill = names.iter().position(|known| known == name).map(|at| &approved[at]);
        let expected = unmarked(&skill.map_or(String::new(), |skill| skills::render(name, skill)));
        let found = unmarked(&text_at(&file)?);
        if found != expected {
            problems.push(Problem::new(
                &format!("{place}/{name}/{}", skills::FILE),
                first_difference(&expected, &found),
                DIFFERS,
            ));
        }
    }
    Ok(problems)
}

/// There must be an export at each place that is `due`.
pub(crate) fn problems(
    root: &Path,
    shared: &Files,
    due: &BTreeSet<String>,
    layers: &Layers,
) -> Result<Vec<Problem>> {
    let document =
        |(path, text): (&String, &String)| Ok(Item::seal(Document::bare(path, text), Vec::new())?.0);
    let mut all: Vec<Item<Document>> = layers.iter().map(document).collect::<Result<_>>()?;
    all.sort_by_key(|file| Layer::of(&file.path));
    let (skills, others): (Vec<_>, Vec<_>) = all.into_iter().partition(skills::is_skill);
    let with_skills = [others.as_slice(), &skills].concat();
    let mut problems = Vec::new();
    for place in places(root, shared).union(due) {
        if targets::is_markdown(Path::new(place)) {
            let text = text_at(&root.join(place))?;
            problems.extend(of_block(place, &text, [&others, &with_skills], due.contains(place)));
        } else {
            problems.extend(of_skills(root, place, &skills, due.contains(place))?);
        }
    }
    Ok(problems)
}
