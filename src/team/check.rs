//! `check`: whether the layers and their exports are what enough people approved. It needs no store and no model, and
//! writes nothing.

use std::collections::BTreeSet;
use std::path::Path;

use serde::Serialize;

use super::base::Base;
use crate::disk;
use crate::engine::record::Id;
use crate::error::{At, Result};
use crate::export::{conformity, targets};
use crate::gate::shared::evidence;
use crate::home::layers;
use crate::home::provenance::comparison::Layers;
use crate::home::provenance::files::{self, EVIDENCE, FOLDER};
use crate::home::provenance::history::History;
use crate::home::provenance::policy::{self, Policy};
use crate::home::provenance::problem::Problem;
use crate::home::settings::{self, Settings};
use crate::text::text_file;

/// What a check found.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Checked {
    /// Empty where all is as approved.
    pub problems: Vec<Problem>,
    /// What passes, and a reviewer should know.
    pub warnings: Vec<String>,
    /// The hash of all changes and decisions in the folder. It is the same in every clone of one commit.
    pub head: Id,
    /// How many decisions those are.
    pub decisions: usize,
    /// How many layer files there are.
    pub files: usize,
    /// Whether a list of approvers is in force. Without one, anybody's word counts as an approval.
    pub signed: bool,
}

fn stated_policy(root: &Path, settings: &str) -> Result<std::result::Result<Policy, Problem>> {
    let quorum = match Settings::parse(settings) {
        Ok(settings) => settings.approvals,
        Err(error) => return Ok(Err(Problem::new(settings::FILE, 1, error.with_next_step()))),
    };
    Ok(Policy::new(policy::list_text(root)?.as_deref(), quorum))
}

fn evidence_problems(history: &History) -> impl Iterator<Item = Problem> {
    let is_sound = |(path, text): &(&str, &str)| {
        let is_readable = serde_json::from_str::<evidence::Evidence>(text).is_ok();
        is_readable && *path == format!("{EVIDENCE}{}.json", files::name(files::hash(text)))
    };
    let altered = history.files.under(EVIDENCE).filter(|(path, _)| path.ends_with(".json"));
    let altered = altered.filter(move |file| !is_sound(file));
    altered.map(|(path, _)| Problem::new(path, 1, "it was altered: it is not named after its hash"))
}

/// What a link leads to outside the repository can change with no commit.
fn leading_outside<'a>(root: &Path, paths: impl Iterator<Item = &'a String>) -> Vec<Problem> {
    let extent = targets::extent(root);
    let outside = paths.filter(|path| !disk::resolve(&root.join(path)).starts_with(&extent));
    outside
        .map(|path| Problem::new(path, 1, "a link leads it out of the repository; commit the file itself"))
        .collect()
}

/// `base` is a git revision that is trusted.
pub(crate) fn check(folder: &Path, base: Option<&str>) -> Result<Checked> {
    let root = &folder.canonicalize().at("find", folder)?;
    let history = History::read(root)?;
    let mut layers = Layers::new();
    for path in layers::present(root, &Default::default())? {
        layers.extend(text_file::read(&root.join(&path))?.map(|text| (path, text)));
    }
    let settings = text_file::read(&root.join(settings::FILE))?.unwrap_or_default();
    let stated = stated_policy(root, &settings)?;

    let base = base.map(|revision| Base::read(root, revision, &history)).transpose()?;
    let due = base.as_ref().map_or(BTreeSet::new(), |base| base.exports.clone());

    let mut problems = history.problems();
    if files::exists(root) {
        problems.extend(evidence_problems(&history));
        problems.extend(history.layer_problems(&layers));
        problems.extend(history.misquoted(&layers));
        problems.extend(leading_outside(root, layers.keys().chain(&due)));
        problems.extend(conformity::problems(root, &history.files, &due, &history.as_approved(&layers))?);
    } else {
        let reason = "there is no such folder, so nothing shows what was approved; run `stillhouse share`";
        problems.push(Problem::new(FOLDER, 1, reason));
    }
    match &stated {
        Ok(stated) => problems.extend(history.policy_problems(stated, &settings)),
        Err(problem) => problems.push(problem.clone()),
    }
    if let Some(base) = &base {
        problems.extend(base.dropped(&history));
        problems.extend(base.unsigned(&history, &layers, stated.as_ref().ok()));
    }
    // What is wrong with the agent's own files comes first.
    problems.sort_by_key(|problem| problem.path.starts_with(FOLDER));
    Ok(Checked {
        problems,
        warnings: base.map_or(Vec::new(), |base| base.warnings(&history)),
        head: history.head(),
        decisions: history.decisions().count(),
        files: layers.len(),
        signed: history.policy().has_list(),
    })
}
