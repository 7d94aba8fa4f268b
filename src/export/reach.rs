//! Which files this project's agents load, and so where an export has to go.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use pulldown_cmark::{Event, Parser, Tag};
use serde_json::Value;

use super::targets::is_markdown;
use crate::disk;
use crate::error::Result;
use crate::home::agents::{self, AGENTS_FILE, CLAUDE_FILE, CodingAgent, OVERRIDE_FILE, SHARED_SKILLS};
use crate::home::sources::Format;
use crate::home::{self, Home, instruction_files};
use crate::source::catalog::Catalog;
use crate::source::parts;
use crate::text::{markdown, text_file};

/// The agents that the operator has talked to here, and those that the project keeps a file for.
fn agents_in_use(home: &Home) -> Result<Vec<&'static CodingAgent>> {
    let formats = home.store.slot::<Catalog>()?.formats;
    let has_own_file = |agent: &CodingAgent| match agent.format {
        Format::ClaudeCode | Format::Gemini => agent.loads.iter().any(|name| home.root.join(name).exists()),
        Format::Codex => home.root.join(OVERRIDE_FILE).exists(),
        _ => false,
    };
    let mut seen = BTreeSet::new();
    let is_in_use = |agent: &&CodingAgent| {
        (formats.contains(agent.format.name()) || has_own_file(agent)) && seen.insert(agent.format)
    };
    Ok(agents::ALL.iter().filter(is_in_use).collect())
}

/// The names that the settings of Gemini CLI put in the place of GEMINI.md.
fn gemini_names(root: &Path) -> Option<Vec<String>> {
    let named_in = |folder: PathBuf| {
        let settings: Value =
            serde_json::from_str(&text_file::read(&folder.join("settings.json")).ok()??).ok()?;
        let names = parts(&settings["context"]["fileName"]).iter().filter_map(Value::as_str);
        // The settings may have come with the repository, and must not send an export out of it.
        let is_plain = |name: &&str| !name.contains(['/', '\\', ':']) && is_markdown(Path::new(name));
        Some(Vec::from_iter(names.filter(is_plain).map(str::to_owned))).filter(|names| !names.is_empty())
    };
    named_in(root.join(".gemini")).or_else(|| named_in(agents::GEMINI.folder()?))
}

/// The files in `root` that `agent` loads, or the one that it would if that were there.
fn files_of(agent: &CodingAgent, root: &Path) -> Vec<PathBuf> {
    let existing = agent.loads.iter().map(|name| root.join(name)).filter(|file| file.exists());
    let files: Vec<PathBuf> = match agent.format {
        Format::Gemini if let Some(names) = gemini_names(root) => {
            names.iter().map(|name| root.join(name)).collect()
        }
        Format::ClaudeCode => existing.collect(),
        _ => existing.take(1).collect(),
    };
    if files.is_empty() { vec![root.join(agent.usual_file)] } else { files }
}

/// Whether `file` names `other` with an `@`, outside any code or comment.
fn imports(file: &Path, other: &Path) -> bool {
    let text = text_file::read(file).ok().flatten().unwrap_or_default();
    let mut prose = String::new();
    let mut is_code = false;
    for event in Parser::new(&text) {
        match event {
            Event::Text(text) if !is_code => prose.push_str(&text),
            other => {
                is_code = matches!(other, Event::Start(Tag::CodeBlock(_)) | Event::Text(_));
                prose.push(' ');
            }
        }
    }
    let names = prose.split_whitespace().filter_map(|word| word.strip_prefix('@'));
    let leads_there = |name: &str| file.with_file_name(name).canonicalize().is_ok_and(|named| named == other);
    names.into_iter().any(leads_there)
}

/// Whether `agent` reads what is written to any of `targets`, whose links are resolved.
fn reaches(agent: &CodingAgent, root: &Path, targets: &BTreeSet<PathBuf>) -> bool {
    files_of(agent, root).iter().any(|file| {
        targets.contains(&disk::resolve(file))
            || agent.follows_imports && targets.iter().any(|target| imports(file, target))
    })
}

/// Where an export goes unless it is told otherwise.
#[derive(Default)]
pub(super) struct Usual {
    /// Their links are not resolved.
    pub targets: Vec<PathBuf>,
    /// A CLAUDE.md that does not exist yet, and that would hide the user's AGENTS.md from Claude Code. It is to import that.
    pub importer: Option<PathBuf>,
}

pub(super) const IMPORT: &str = "@AGENTS.md\n";

pub(super) fn usual(home: &Home) -> Result<Usual> {
    let root = &home.root;
    let mut in_use = agents_in_use(home)?;
    if home.settings.knowledge.across_projects {
        let personal = |agent: &&CodingAgent| {
            let file = agent.folder()?.join(agent.personal_file?);
            // In its own folder, Codex passes over one that is empty.
            let preferred = file.with_file_name(OVERRIDE_FILE);
            let is_preferred =
                agent.format == Format::Codex && preferred.metadata().is_ok_and(|file| file.len() > 0);
            Some(if is_preferred { preferred } else { file })
        };
        let targets: Vec<PathBuf> = in_use.iter().filter_map(personal).collect();
        let targets = if targets.is_empty() { vec![root.join(AGENTS_FILE)] } else { targets };
        return Ok(Usual { targets, importer: None });
    }
    let shared = root.join(AGENTS_FILE);
    let own_part =
        instruction_files::without_block(&text_file::read(&shared).ok().flatten().unwrap_or_default());
    let is_kept = markdown::says_something(&own_part);
    let mut usual = Usual::default();
    // Colleagues' agents read a file that the project keeps, whichever this person uses.
    if in_use.is_empty() || is_kept && !root.join(OVERRIDE_FILE).exists() {
        usual.targets.extend([shared, root.join(SHARED_SKILLS)]);
    }
    // Those that follow imports come last, so that they do not get a rule twice.
    in_use.sort_by_key(|agent| agent.follows_imports);
    for agent in in_use {
        usual.targets.push(root.join(agent.skills));
        let planned = usual.targets.iter().map(|target| disk::resolve(target)).collect();
        let file = files_of(agent, root).swap_remove(0);
        if agent.format == Format::ClaudeCode && is_kept && file.symlink_metadata().is_err() {
            usual.importer = Some(root.join(CLAUDE_FILE));
            usual.targets.push(root.join(AGENTS_FILE));
        } else if !reaches(agent, root, &planned) {
            usual.targets.push(file);
        }
    }
    Ok(usual)
}

/// Of any agent that gets nothing of what has been exported to `targets`, or else of any `named` file that no agent reads.
pub(super) fn warnings(
    home: &Home,
    targets: &BTreeSet<PathBuf>,
    named: &BTreeSet<PathBuf>,
) -> Result<Vec<String>> {
    let in_use = agents_in_use(home)?;
    let is_personal = home.settings.knowledge.across_projects;
    let unreached = if is_personal { Vec::new() } else { unreached(&home.root, &in_use, targets) };
    Ok(if unreached.is_empty() { unread(&home.root, &in_use, named) } else { unreached })
}

fn unreached(root: &Path, in_use: &[&CodingAgent], targets: &BTreeSet<PathBuf>) -> Vec<String> {
    let shown = |path: &PathBuf| home::shown_path(root, path);
    let (files, folders): (BTreeSet<_>, BTreeSet<_>) = targets
        .iter()
        .filter(|target| target.starts_with(root) && target.exists())
        .cloned()
        .partition(|it| it.is_file());
    let mut warnings = Vec::new();
    for agent in in_use {
        let skills = root.join(agent.skills);
        let missed = [
            (&files, reaches(agent, root, &files), files_of(agent, root).swap_remove(0)),
            (&folders, folders.contains(&disk::resolve(&skills)), skills),
        ];
        for (written, _, loaded) in
            missed.iter().filter(|(written, is_reached, _)| !written.is_empty() && !is_reached)
        {
            warnings.push(format!(
                "{} may ignore {}, since it reads {}; `stillhouse export` without a path writes there",
                agent.title,
                Vec::from_iter(written.iter().map(shown)).join(" and "),
                shown(loaded)
            ));
        }
    }
    warnings
}

fn unread(root: &Path, in_use: &[&CodingAgent], named: &BTreeSet<PathBuf>) -> Vec<String> {
    let is_unread = |name: &&str| {
        let file = BTreeSet::from([root.join(name)]);
        file.is_subset(named) && !in_use.is_empty() && !in_use.iter().any(|agent| reaches(agent, root, &file))
    };
    let warning = |name| format!("{name} may be ignored, since this project's agents read other files");
    instruction_files::FILES.into_iter().filter(is_unread).map(warning).collect()
}
