//! Decides whether a folder is a coding project, and what its home is to read.

use std::path::{Path, PathBuf};

use crate::disk;
use crate::error::Result;
use crate::home::layers::{self, Layer};
use crate::home::repository::Repository;
use crate::home::settings::Settings;
use crate::home::{self, agents};
use crate::source::discover;
use crate::source::project::Limit;

/// Whether `folder` is the home of an agent that writes its own logs.
fn is_for_logs(folder: &Path) -> Result<bool> {
    let layers = layers::present(folder, &Default::default())?;
    Ok(home::first_daily_log(folder).is_some()
        || layers.iter().any(|path| Layer::of(path) == Some(Layer::Constitution)))
}

/// Whether nothing says yet what a home in `folder` would read.
pub(crate) fn is_undecided(folder: &Path) -> Result<bool> {
    let Ok(folder) = &folder.canonicalize() else { return Ok(false) };
    // Faults in the settings are for the commands that need them to report.
    let has_no_source = Settings::read(folder).is_ok_and(|settings| settings.source.is_empty());
    let holds_user = disk::user_folder().is_some_and(|user| user.starts_with(folder));
    Ok(has_no_source && !holds_user && !is_for_logs(folder)?)
}

pub(crate) fn has_conversations(folder: &Path) -> bool {
    folder.is_dir() && discover::any(&Limit::to(folder))
}

/// Whether a new home in `folder` is to read a coding project's conversations, although there may be none yet.
pub(crate) fn is_coding_project(folder: &Path) -> Result<bool> {
    // A new, empty repository on a machine without coding agents is more likely meant for an agent's own logs.
    let has_agent = agents::ALL.iter().any(|agent| agent.folder().is_some_and(|own| own.is_dir()));
    let is_in_use = folder.join(".git").exists() && (has_agent || disk::list(folder)?.len() > 1);
    Ok(is_undecided(folder)? && (is_in_use || has_conversations(folder)))
}

/// The folder that a home belongs in for someone who stands in `folder`: the top of its repository, unless `folder` looks
/// made to be a home itself.
pub(crate) fn project_top(folder: &Path) -> Result<PathBuf> {
    let folder = folder.canonicalize().unwrap_or_else(|_| folder.to_owned());
    let top = Repository::around(&folder).map(|repository| repository.top).filter(|top| *top != folder);
    let is_part = home::locate(&folder).is_err() && !disk::list(&folder)?.is_empty();
    Ok(match top {
        Some(top)
            if is_undecided(&folder)? && !is_for_logs(&top)? && (is_part || has_conversations(&top)) =>
        {
            top
        }
        _ => folder,
    })
}

/// A `[[source]]` for each place of each agent, so that one which is installed later is read too.
pub(super) fn agents_sources(project: Option<&str>) -> Vec<toml_edit::Table> {
    let source = |place: PathBuf| {
        let mut source = toml_edit::Table::new();
        source["path"] = toml_edit::value(place.display().to_string());
        source.extend(project.map(|project| ("project", project)));
        source["optional"] = toml_edit::value(true);
        source
    };
    agents::ALL.iter().flat_map(agents::CodingAgent::transcript_places).map(source).collect()
}
