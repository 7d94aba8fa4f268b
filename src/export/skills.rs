//! Skills as the Agent Skills specification has them: `<name>/SKILL.md`.

use std::collections::BTreeSet;
use std::path::Path;

use super::change::Change;
use super::inert::{self, Fences};
use crate::disk;
use crate::draft::title;
use crate::engine::record::Item;
use crate::error::{Error, Result};
use crate::home::Home;
use crate::home::documents::{self, Document};
use crate::home::layers::Layer;
use crate::home::provenance::files;
use crate::text::{credentials, markdown, phrasing, text_file};

pub(super) const FILE: &str = "SKILL.md";
const SOURCE_KEY: &str = "stillhouse-source";
const DIGEST_KEY: &str = "stillhouse-digest";
const MAX_DESCRIPTION_CHARS: usize = 1024;

pub(super) fn is_skill(file: &Item<Document>) -> bool {
    Layer::of(&file.path) == Some(Layer::Skills)
}

/// The mark of the document that an exported skill names.
pub(crate) fn source_named(skill: &str) -> Option<String> {
    markdown::front_matter_value(skill, SOURCE_KEY)
}

fn digest(skill: &str) -> String {
    let covered: Vec<_> = skill.lines().filter(|line| !line.trim_start().starts_with(DIGEST_KEY)).collect();
    documents::digest(&covered.join("\n")).short()
}

/// What the skill is and when to use it, which is all that an agent sees before it opens one.
pub(crate) fn description(skill: &Document) -> String {
    let blocks = markdown::blocks(skill.text());
    let heading = skill.text().lines().find_map(|line| line.strip_prefix("# ")).map(str::to_owned);
    let own = markdown::front_matter_value(skill.text(), "description")
        .or(heading)
        .or(blocks.first().map(|block| block.text.clone()));
    let occasions = blocks
        .iter()
        .filter(|block| block.section.eq_ignore_ascii_case("When to Use"))
        .map(|block| block.text.as_str());
    let whole = own
        .iter()
        .map(String::as_str)
        .chain(occasions)
        .flat_map(str::split_whitespace)
        .collect::<Vec<_>>()
        .join(" ");
    // Some readers end the front matter at three hyphens, wherever they stand.
    let plain = credentials::mask(&whole).replace("---", "—").replace(|c: char| c.is_control(), " ");
    phrasing::abridge(if plain.trim().is_empty() { &skill.path } else { &plain }, MAX_DESCRIPTION_CHARS)
}

/// A name for each skill, valid and distinct.
pub(crate) fn names(skills: &[Item<Document>]) -> Vec<String> {
    let mut taken = BTreeSet::new();
    let name = |skill: &Item<Document>| {
        let stem = Path::new(&skill.path).file_stem().unwrap_or_default().to_string_lossy().into_owned();
        let own = markdown::front_matter_value(skill.text(), "name")
            .into_iter()
            .chain([stem])
            .filter(|name| !credentials::is_spelled_in(name, skill.text()))
            .find_map(|name| title::ascii_slug(&name));
        let base = own.unwrap_or_else(|| format!("skill-{}", documents::digest(&skill.path).short()));
        let copies = (1..).map(|copy| if copy == 1 { base.clone() } else { format!("{base}-{copy}") });
        copies.into_iter().find(|name| taken.insert(name.clone())).unwrap_or_default()
    };
    skills.iter().map(name).collect()
}

/// The lines of `skill` as they stand under the front matter of its export, each with its line in the document.
pub(crate) fn lines_of(skill: &Document) -> Vec<(usize, String)> {
    let mut fences = Fences::default();
    let text = credentials::mask(skill.text());
    let lines = text.lines().enumerate().skip(markdown::front_matter_lines(skill.text()));
    lines.map(|(at, line)| (at, inert::for_skill(line, fences.hold(line)))).collect()
}

pub(super) fn render(name: &str, skill: &Item<Document>) -> String {
    let quoted = |text: &str| serde_json::json!(text).to_string();
    // YAML would read a name such as `123` or `no` as something else than a string.
    let name = if name.contains('-') && name.starts_with(char::is_alphabetic) {
        name.to_owned()
    } else {
        quoted(name)
    };
    let head = format!(
        "---\nname: {name}\ndescription: {}\nmetadata:\n  {SOURCE_KEY}: {}\n",
        quoted(&phrasing::abridge(&inert::for_skill(&description(skill), false), MAX_DESCRIPTION_CHARS)),
        quoted(&super::change::mark(skill))
    );
    let body: String = lines_of(skill).into_iter().map(|(_, line)| line + "\n").collect();
    format!("{head}  {DIGEST_KEY}: {}\n---\n{body}", quoted(&digest(&format!("{head}---\n{body}"))))
}

/// Whether this store's export wrote `found`, and if it is not as written, how it differs.
fn inspect(home: &Home, name: &str, found: &str) -> Result<(bool, Option<String>)> {
    let store = &home.store;
    let source = source_named(found).map(|id| super::change::document(store, &id)).transpose()?.flatten();
    let is_untouched = markdown::front_matter_value(found, DIGEST_KEY) == Some(digest(found));
    // A colleague may have exported a version that this store never saw.
    let is_teams = files::exists(&home.root) && found.contains(SOURCE_KEY);
    if is_teams && (is_untouched || markdown::merge_conflict(found).is_some()) {
        return Ok((true, None));
    }
    Ok(match source {
        Some(source) => {
            (true, (!is_untouched).then(|| super::change::differences(&render(name, &source), found)))
        }
        None => (false, Some("a skill that this home did not export".to_owned())),
    })
}

pub(super) fn plan(home: &Home, folder: &Path, skills: &[Item<Document>]) -> Result<Vec<Change>> {
    if folder.is_file() {
        return Err(Error::invalid(format!("{} is neither a Markdown file nor a folder", folder.display()))
            .with_hint("name a file that ends in .md, or a folder for the skills"));
    }
    let names = names(skills);
    let mut changes = Vec::new();
    for (name, skill) in names.iter().zip(skills) {
        let path = folder.join(name).join(FILE);
        let new = render(name, skill);
        // An export of release 0.1.0 that was killed left an empty file.
        let found = text_file::read(&path)?.filter(|found| *found != new && !found.is_empty());
        let hand_edit =
            found.map(|found| inspect(home, name, &found)).transpose()?.and_then(|(_, edit)| edit);
        changes.push(Change { path, text: Some(new.into_bytes()), hand_edit });
    }
    for other in disk::list(folder)?
        .into_iter()
        .filter(|other| other.is_dir() && !names.contains(&disk::file_name(other)))
    {
        let path = other.join(FILE);
        if let Some(found) = text_file::read(&path)?
            && let (true, hand_edit) = inspect(home, &disk::file_name(&other), &found)?
        {
            changes.push(Change { path, text: None, hand_edit });
        }
    }
    Ok(changes)
}
