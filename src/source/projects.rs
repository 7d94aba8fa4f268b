//! The projects in a history, as a run is told of them.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use super::catalog::Catalog;
use super::episode::Episode;
use super::folder_names::{self, lies_in};
use super::project::{Limit, Project};
use crate::engine::flow::Spec;
use crate::engine::record::Id;
use crate::home::Home;
use crate::home::settings::Settings;

/// What a run makes of a history with several projects.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Treatment {
    /// Each has its own lessons, which bear its name.
    #[default]
    Apart,
    /// Every source is limited to this one, so what the store has of the others teaches nothing.
    Only(String),
    /// A lesson has to recur in two.
    Across,
}

/// It is part of a recipe, since the disk that it was read from changes. A history of one project has the default.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Projects {
    /// The name of the project in each folder, and in those beneath it.
    by_folder: BTreeMap<String, String>,
    pub treatment: Treatment,
}

/// The folders of one project.
struct Group<'a> {
    name: String,
    members: Vec<(&'a str, &'a Project)>,
}

/// What shows that a folder belongs with another, weakest first.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Claim {
    NameInPath,
    SameName,
    /// It lies in a folder whose path is this long. The innermost has the best claim.
    Within(usize),
    SameRepository,
    SameLimit,
}

impl Group<'_> {
    /// The best reason to take `folder` for one of them, if there is any.
    fn claim(&self, folder: &str, project: &Project) -> Option<Claim> {
        let claim = |(known, theirs): &(&str, &Project)| match (&project.repository, &theirs.repository) {
            _ if project.limit.is_some() && project.limit == theirs.limit => Some(Claim::SameLimit),
            (Some(ours), Some(theirs)) => (ours == theirs).then_some(Claim::SameRepository),
            _ if lies_in(folder, known) => Some(Claim::Within(known.len())),
            _ if project.name == theirs.name => Some(Claim::SameName),
            _ if folder.ends_with(&theirs.name) => None,
            _ => folder_names::names(folder, "", &theirs.name).then_some(Claim::NameInPath),
        };
        self.members.iter().filter_map(claim).max()
    }
}

fn groups(folders: &BTreeMap<String, Project>) -> Vec<Group<'_>> {
    let mut all = Vec::from_iter(folders);
    // What is known for certain comes first, and a folder before those within it.
    all.sort_by_key(|(folder, project)| {
        (project.limit.is_none(), project.repository.is_none(), folder.matches(['/', '\\']).count())
    });
    let mut groups: Vec<Group> = Vec::new();
    for (folder, project) in all {
        let claims =
            groups.iter().enumerate().filter_map(|(at, group)| Some((group.claim(folder, project)?, at)));
        let at = claims.max().map(|(_, at)| at).unwrap_or_else(|| {
            let is_taken = groups.iter().any(|group| group.name == project.name);
            let name =
                project.repository.clone().filter(|_| is_taken).unwrap_or_else(|| project.name.clone());
            groups.push(Group { name, members: Vec::new() });
            groups.len() - 1
        });
        groups[at].members.push((folder, project));
    }
    groups
}

impl Projects {
    pub fn of(home: &Home, settings: &Settings, catalog: &Catalog) -> Self {
        let groups = groups(&catalog.folders);
        let limits: BTreeSet<_> =
            settings.source.iter().map(|source| source.project_place(&home.root)).collect();
        let treatment = match limits.first() {
            _ if settings.knowledge.across_projects => Treatment::Across,
            _ if groups.len() < 2 => return Self::default(),
            Some(Some(folder)) if limits.len() == 1 => {
                let limit = Limit::to(folder);
                let (root, project) = (limit.root.display().to_string(), limit.project(&home.root));
                let ours = groups
                    .iter()
                    .filter_map(|group| Some((group.claim(&root, &project)?, &group.name)))
                    .max();
                Treatment::Only(ours.map_or(project.name, |(_, name)| name.clone()))
            }
            _ => Treatment::Apart,
        };
        let named =
            groups.iter().flat_map(|group| group.members.iter().map(|(folder, _)| (*folder, &group.name)));
        let mut projects = Self { by_folder: BTreeMap::new(), treatment };
        // Leaving out what an outer folder already says spares a new subfolder a new recipe.
        for (folder, name) in BTreeMap::from_iter(named) {
            if projects.name_of(folder) != Some(name) {
                projects.by_folder.insert(folder.to_owned(), name.clone());
            }
        }
        projects
    }

    /// Whether a run need not know which project a turn is from.
    pub fn is_one(&self) -> bool {
        *self == Self::default()
    }

    fn names(&self) -> BTreeSet<&str> {
        self.by_folder.values().map(String::as_str).collect()
    }

    /// `spec` for a stage that asks. In a history of one project it stays as it is.
    pub fn in_spec(&self, spec: Spec) -> Spec {
        let written = || serde_json::to_vec(self).unwrap_or_default();
        if self.is_one() { spec } else { spec.with("projects", Id::derive("projects", &[&written()])) }
    }

    fn name_of(&self, folder: &str) -> Option<&String> {
        self.by_folder.iter().rfind(|(outer, _)| lies_in(folder, outer)).map(|(_, name)| name)
    }

    /// The project that the operator typed `turn` in.
    pub fn of_turn(&self, turn: &Episode) -> Option<&String> {
        (!self.is_one()).then(|| self.name_of(&turn.value_at("folder")?))?
    }

    /// Sorts `turns` by the project that their lessons are to be labelled with, and leaves out those that are to teach nothing.
    ///
    /// They are in order of time. `place` gives the conversation of each, and what [`Self::of_turn`] says. An agent may leave
    /// its project for a while, so a conversation belongs to the first that it names.
    pub fn divide<'a, T>(
        &self,
        turns: &'a [T],
        place: impl Fn(&'a T) -> (&'a str, Option<&'a String>),
    ) -> BTreeMap<Option<&'a String>, Vec<&'a T>> {
        let places: Vec<_> = turns.iter().map(place).collect();
        let named =
            places.iter().rev().filter_map(|(conversation, project)| Some((*conversation, (*project)?)));
        let first: BTreeMap<&str, &String> = named.collect();
        let mut parts = BTreeMap::<_, Vec<_>>::new();
        for (turn, (conversation, own)) in turns.iter().zip(places) {
            let project = if conversation.is_empty() { own } else { first.get(conversation).copied() };
            let label = match (&self.treatment, project) {
                (Treatment::Only(ours), Some(project)) if project != ours => continue,
                (Treatment::Only(_), _) => None,
                (_, project) => project,
            };
            parts.entry(label).or_default().push(turn);
        }
        parts
    }

    /// What the user should know of them after an ingest.
    pub(super) fn warning(&self) -> Option<String> {
        let mut names = self.names();
        let listed = |names: BTreeSet<&str>| Vec::from_iter(names).join(", ");
        match &self.treatment {
            Treatment::Apart if !self.is_one() => Some(format!(
                "these transcripts mix {} projects: {}. Each rule is learned within one and names it. To learn from one \
                 alone, add `project = \"FOLDER\"` to each [[source]]",
                names.len(),
                listed(names)
            )),
            Treatment::Only(ours) => {
                names.remove(ours.as_str());
                Some(format!(
                    "this home learns only from {ours}, and not from what its store has of {}",
                    listed(names)
                ))
            }
            _ => None,
        }
    }
}
