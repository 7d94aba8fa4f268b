//! Making a home: for an agent's logs, for transcripts, or from a sample history.

use std::io::Write;
use std::path::{Path, PathBuf};

use serde::Serialize;

use super::finding;
use crate::disk;
use crate::error::{At, Error, Result};
use crate::home::agents::{CLAUDE_SKILLS, SHARED_SKILLS};
use crate::home::consent::Consent;
use crate::home::layers::{self, Layer};
use crate::home::samples::{SAMPLES, TEMPLATES};
use crate::home::settings::{self, LOCAL_FILE, Settings};
use crate::home::{self, chat_setup};
use crate::source::discover::{self, Conversations};
use crate::source::project::Limit;
use crate::text::phrasing;

const ANSWERING_SKILL: &str = include_str!("../../templates/stillhouse-requests/SKILL.md");
const MULTILINGUAL_MODEL: &str = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2";

/// What a new home starts with.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct InitOptions {
    /// The constitution: `contemplative`, `care`, `consequences`, `duties`, `virtues` or `blank`.
    /// By default the first, or none in a home for transcripts.
    pub template: Option<String>,
    /// Files or folders of transcripts, each added as a `[[source]]`. One outside the home goes into the
    /// person's `local.toml`.
    pub sources: Vec<PathBuf>,
    /// `claude`, `codex`, `gemini` or `files`: the model to read and draft for this person, who thereby consents to it.
    pub chat: Option<String>,
    /// Names an embedding model that knows about 50 languages in the settings. It is a larger download, and slower.
    pub multilingual: bool,
    /// Looks in the folders of this user's coding agents, and has the home read the conversations of the project that it
    /// lies in.
    pub find: bool,
    /// Has the home read the conversations of all this user's projects, and propose only what recurs in two or more.
    pub personal: bool,
}

/// What making a home did.
#[derive(Clone, Debug, Default, Serialize)]
#[non_exhaustive]
pub struct Started {
    /// The home's absolute path.
    pub home: String,
    /// Files that are new.
    pub created: Vec<String>,
    /// Files that were already there, and were left as they are.
    pub kept: Vec<String>,
    /// The places that were named for every distill to read.
    pub sources: Vec<String>,
    /// Where requests for a chat model go, if there is one.
    pub chat: Option<Consent>,
    /// Where there is none: which coding agents are installed, what one would be sent, and how to opt in.
    pub offer: Option<String>,
    /// The conversations that each coding agent has kept; `None` where none were looked for.
    pub found: Option<Vec<Conversations>>,
    /// Whether the home has nothing to read until episodes are put into `logs`.
    #[serde(skip)]
    pub(crate) awaits_logs: bool,
    /// Whether the conversations were looked for in all projects.
    #[serde(skip)]
    pub(crate) is_personal: bool,
}

impl Started {
    fn begin(folder: &Path) -> Result<Self> {
        std::fs::create_dir_all(folder).at("create", folder)?;
        Ok(Self { home: folder.canonicalize().at("find", folder)?.display().to_string(), ..Self::default() })
    }

    fn create(&mut self, folder: &Path, name: &str, text: &str) -> Result<()> {
        let path = folder.join(name);
        let write = || {
            std::fs::create_dir_all(path.parent().unwrap_or(folder))?;
            std::fs::File::create_new(&path)?.write_all(text.as_bytes())
        };
        match write() {
            Err(cause)
                if cause.kind() == std::io::ErrorKind::AlreadyExists && path.symlink_metadata().is_ok() =>
            {
                self.kept.push(name.to_owned())
            }
            written => written.at("create", &path).map(|()| self.created.push(name.to_owned()))?,
        }
        Ok(())
    }
}

fn create_logs(folder: &Path) -> Result<()> {
    std::fs::create_dir_all(folder.join(home::LOGS)).at("create", &folder.join(home::LOGS))
}

/// Writes a sample into `folder`, which must be new, empty or an earlier demo of it. Says what it is a history of.
pub(crate) fn sample(folder: &Path, name: &str) -> Result<&'static str> {
    let sample = phrasing::one_of("sample", name, &Vec::from_iter(SAMPLES), |sample| sample.name)?;
    let is_demo = disk::read_optional(&folder.join("README.md"))
        .is_ok_and(|readme| readme.as_deref() == Some(sample.readme.as_bytes()));
    if !is_demo && !disk::list(folder)?.is_empty() {
        return Err(Error::invalid(format!("{} is not empty", folder.display()))
            .with_hint("name a new folder: `stillhouse demo DIR`"));
    }
    let mut started = Started::begin(folder)?;
    create_logs(folder)?;
    started.create(folder, "README.md", sample.readme)?;
    for (place, extension, files) in sample.files {
        files.iter().try_for_each(|(name, text)| {
            started.create(folder, &format!("{place}{name}{extension}"), text)
        })?;
    }
    Ok(sample.subject)
}

fn source_section(path: &str) -> toml_edit::Table {
    toml_edit::Table::from_iter([("path", if path.is_empty() { "." } else { path })])
}

/// The steps of `init`. `root` is the home's absolute path.
impl Started {
    /// Gives those of `sections` that `stillhouse.toml` could not take, since it exists and is left as it is.
    fn create_settings(
        &mut self,
        root: &Path,
        multilingual: bool,
        sections: Vec<toml_edit::Table>,
    ) -> Result<Vec<toml_edit::Table>> {
        let model = format!("[models]\nembedding = \"{MULTILINGUAL_MODEL}\"");
        let mut text = include_str!("../../templates/stillhouse.toml").to_owned();
        if multilingual {
            let uncomment =
                |part: &str| if part.starts_with("# [models]") { &model } else { part }.to_owned();
            text = Vec::from_iter(phrasing::normalize(&text).split("\n\n").map(uncomment)).join("\n\n");
        }
        text.extend(sections.iter().map(|section| format!("\n[[source]]\n{section}")));
        self.create(root, settings::FILE, &text)?;
        if multilingual && Settings::read(root)?.models.embedding != MULTILINGUAL_MODEL {
            return Err(Error::invalid(format!("{} exists, and init changes no file", settings::FILE))
                .with_hint(format!(
                    "name the model in it yourself, on two lines: {}",
                    model.replace('\n', " ")
                )));
        }
        Ok(if self.created.iter().any(|name| name == settings::FILE) { Vec::new() } else { sections })
    }

    fn add_local_sources(
        &mut self,
        root: &Path,
        sections: Vec<toml_edit::Table>,
        is_personal: bool,
    ) -> Result<()> {
        let mut local = settings::read_local(root)?;
        if is_personal {
            local.entry("knowledge").or_insert_with(toml_edit::table)["across_projects"] =
                toml_edit::value(true);
        }
        let known = local.remove("source").and_then(|known| known.into_array_of_tables().ok());
        local["source"] =
            toml_edit::ArrayOfTables::from_iter(known.into_iter().flatten().chain(sections)).into();
        if !root.join(LOCAL_FILE).exists() {
            self.created.push(LOCAL_FILE.to_owned());
        }
        settings::write_local(root, &local)
    }

    fn create_constitution(&mut self, root: &Path, template: Option<(&str, &str)>) -> Result<()> {
        let mut present = layers::present(root, &Default::default())?;
        let is_constitution = |path: &String| Layer::of(path) == Some(Layer::Constitution);
        if let Some((name, clauses)) = template.filter(|_| !present.iter().any(is_constitution)) {
            self.create(root, &format!("constitution/{name}.md"), clauses)?;
        }
        // A project may have a folder such as `rules` for a purpose of its own, so there every layer file is named.
        present.retain(|path| self.found.is_some() || is_constitution(path));
        self.kept.extend(present);
        Ok(())
    }

    fn choose_chat(&mut self, root: &Path, choice: Option<&str>) -> Result<()> {
        if choice == Some(chat_setup::FILES) {
            for skills in [SHARED_SKILLS, CLAUDE_SKILLS] {
                self.create(root, &format!("{skills}/stillhouse-requests/SKILL.md"), ANSWERING_SKILL)?;
            }
        }
        self.chat = match choice {
            Some(choice) => chat_setup::choose(root, choice)?,
            // Faults in the settings are for the commands that need them to report.
            None => Consent::read(root).unwrap_or_default(),
        };
        self.offer = self.chat.is_none().then(chat_setup::offer);
        Ok(())
    }

    /// Looks for conversations as `options` ask. Gives the sources that read them.
    fn find(&mut self, root: &Path, options: &InitOptions) -> Result<Vec<toml_edit::Table>> {
        let is_wanted = options.find || options.personal && options.sources.is_empty();
        if !is_wanted {
            return Ok(Vec::new());
        }
        let settings = Settings::read(root)?;
        self.is_personal = options.personal || settings.knowledge.across_projects;
        let found = discover::conversations((!self.is_personal).then(|| Limit::to(root)).as_ref());
        self.sources = found.iter().flat_map(|found| found.paths.clone()).collect();
        self.found = Some(found);
        let mut sections = finding::agents_sources((!self.is_personal).then_some("."));
        sections.retain(|section| {
            settings.source.iter().all(|known| section["path"].as_str() != Some(&known.path))
        });
        Ok(sections)
    }
}

/// Fails where a home over all projects would take the place of another kind of home.
fn check_fit_for_personal(root: &Path) -> Result<()> {
    let settings = Settings::read(root)?;
    let is_unused = settings.source.is_empty()
        && home::first_daily_log(root).is_none()
        && !finding::has_conversations(root);
    if settings.knowledge.across_projects || is_unused {
        return Ok(());
    }
    Err(Error::invalid(format!(
        "{} is a project or a home of its own, and cannot also be the home over all projects",
        root.display()
    ))
    .with_hint("name a new folder: `stillhouse init --personal --home FOLDER`"))
}

/// Creates what `folder` lacks to be a home.
pub(crate) fn init(folder: &Path, options: &InitOptions) -> Result<Started> {
    let template = |name: &str| phrasing::one_of("template", name, TEMPLATES, |(name, _)| name);
    let named_template = options.template.as_deref().map(template).transpose()?;
    let choose = |choice: &String| phrasing::one_of("chat model", choice, &chat_setup::CHOICES, |name| name);
    let choice = options.chat.as_ref().map(choose).transpose()?;
    let find = |path: &PathBuf| {
        path.canonicalize().map_err(|cause| {
            Error::not_found(format!("cannot read {}: {cause}", path.display()))
                .with_hint("name a file or a folder of transcripts")
        })
    };
    let mut named: Vec<PathBuf> = options.sources.iter().map(find).collect::<Result<_>>()?;
    let mut started = Started::begin(folder)?;
    let root = &PathBuf::from(&started.home);
    if options.personal {
        check_fit_for_personal(root)?;
    }

    let mut local = started.find(root, options)?;
    started.sources.extend(named.iter().map(|path| home::shown_path(root, path)));
    let known =
        if named.is_empty() { Settings::read(root).unwrap_or_default() } else { Settings::read(root)? }
            .source;
    let is_for_logs = named.is_empty() && local.is_empty() && known.is_empty();
    named.retain(|path| {
        known.iter().all(|source| source.place(root).canonicalize().ok().as_ref() != Some(path))
    });
    // A path in the home is the same for everyone who has a copy of it.
    let (inside, outside): (Vec<_>, Vec<_>) = named.iter().partition(|path| path.starts_with(root));
    let sections = |paths: Vec<&PathBuf>| {
        Vec::from_iter(paths.into_iter().map(|path| source_section(&home::shown_path(root, path))))
    };
    local.extend(sections(outside));
    if is_for_logs || options.multilingual || !inside.is_empty() || root.join(settings::FILE).exists() {
        local.extend(started.create_settings(root, options.multilingual, sections(inside))?);
    }
    if !local.is_empty() || options.personal {
        started.add_local_sources(root, local, options.personal)?;
    }
    if is_for_logs {
        create_logs(root)?;
        started.awaits_logs = home::first_daily_log(root).is_none();
    }
    started.create_constitution(
        root,
        named_template.or(is_for_logs.then(|| template("contemplative")).transpose()?),
    )?;
    started.choose_chat(root, choice)?;
    Ok(started)
}
