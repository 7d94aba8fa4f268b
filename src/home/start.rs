//! Making a home: from a template, or from a sample history.

use std::io::Write;
use std::path::{Path, PathBuf};

use serde::Serialize;

use super::chat_setup;
use super::consent::Consent;
use super::layers::{self, Layer};
use super::samples::{SAMPLES, TEMPLATES};
use super::settings::{self, Settings};
use crate::disk;
use crate::error::{At, Error, Result};
use crate::home;
use crate::text::phrasing;

const ANSWERING_SKILL: &str = include_str!("../../templates/stillhouse-requests/SKILL.md");
const MULTILINGUAL_MODEL: &str = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2";

/// What a new home starts with.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct InitOptions {
    /// The constitution: `contemplative`, `care`, `consequences`, `duties`, `virtues` or `blank`.
    /// By default the first, or the last where there are `sources`.
    pub template: Option<String>,
    /// Files or folders of transcripts, each added to the settings as a `[[source]]`.
    pub sources: Vec<PathBuf>,
    /// `claude`, `codex`, `gemini` or `files`: the model to read and draft for this person, who thereby consents to it.
    pub chat: Option<String>,
    /// Names an embedding model that knows about 50 languages in the settings. It is a larger download, and slower.
    pub multilingual: bool,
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
}

impl Started {
    fn begin(folder: &Path) -> Result<Self> {
        std::fs::create_dir_all(folder.join(home::LOGS)).at("create", &folder.join(home::LOGS))?;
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
    started.create(folder, "README.md", sample.readme)?;
    for (place, extension, files) in sample.files {
        files.iter().try_for_each(|(name, text)| {
            started.create(folder, &format!("{place}{name}{extension}"), text)
        })?;
    }
    Ok(sample.subject)
}

/// Creates what `folder` lacks to be a home.
pub(crate) fn init(folder: &Path, options: &InitOptions) -> Result<Started> {
    let usual = if options.sources.is_empty() { "contemplative" } else { "blank" };
    let (name, clauses) = phrasing::one_of(
        "template",
        options.template.as_deref().unwrap_or(usual),
        TEMPLATES,
        |(name, _)| name,
    )?;
    let choose = |choice: &String| phrasing::one_of("chat model", choice, &chat_setup::CHOICES, |name| name);
    let choice = options.chat.as_ref().map(choose).transpose()?;
    let find = |path: &PathBuf| {
        path.canonicalize().map_err(|cause| {
            Error::not_found(format!("cannot read {}: {cause}", path.display()))
                .with_hint("name a file or a folder of transcripts")
        })
    };
    let sources: Vec<PathBuf> = options.sources.iter().map(find).collect::<Result<_>>()?;
    let mut started = Started::begin(folder)?;
    started.sources = sources.iter().map(|path| home::shown_path(Path::new(&started.home), path)).collect();
    let sections: String = started
        .sources
        .iter()
        .map(|path| {
            format!("\n[[source]]\npath = {}\n", toml::Value::from(if path.is_empty() { "." } else { path }))
        })
        .collect();
    let model = format!("[models]\nembedding = \"{MULTILINGUAL_MODEL}\"");
    let mut template = include_str!("../../templates/stillhouse.toml").to_owned();
    if options.multilingual {
        let uncomment = |part: &str| if part.starts_with("# [models]") { &model } else { part }.to_owned();
        template = Vec::from_iter(phrasing::normalize(&template).split("\n\n").map(uncomment)).join("\n\n");
    }
    started.create(folder, settings::FILE, &format!("{template}{sections}"))?;
    if options.multilingual && Settings::read(folder)?.models.embedding != MULTILINGUAL_MODEL {
        return Err(Error::invalid(format!("{} exists, and init changes no file", settings::FILE))
            .with_hint(format!(
                "name the model in it yourself, on two lines: {}",
                model.replace('\n', " ")
            )));
    }
    if !started.kept.is_empty() && !sources.is_empty() {
        let named: Vec<_> = Settings::read(folder)?
            .source
            .iter()
            .filter_map(|source| source.place(folder).canonicalize().ok())
            .collect();
        if sources.iter().any(|source| !named.contains(source)) {
            return Err(Error::invalid(format!("{} exists, and init changes no file", settings::FILE))
                .with_hint(format!(
                    "add the source to it yourself, on two lines:{}",
                    sections.replace('\n', " ")
                )));
        }
    }
    let constitution: Vec<_> = layers::present(folder, &Default::default())?
        .into_iter()
        .filter(|path| Layer::of(path) == Some(Layer::Constitution))
        .collect();
    if constitution.is_empty() {
        started.create(folder, &format!("constitution/{name}.md"), clauses)?;
    }
    started.kept.extend(constitution);

    let root = PathBuf::from(&started.home);
    if choice == Some(chat_setup::FILES) {
        for skills in [".agents/skills", ".claude/skills"] {
            started.create(folder, &format!("{skills}/stillhouse-requests/SKILL.md"), ANSWERING_SKILL)?;
        }
    }
    started.chat = match choice {
        Some(choice) => chat_setup::choose(&root, choice)?,
        // Faults in the settings are for the commands that need them to report.
        None => Consent::read(&root).unwrap_or_default(),
    };
    started.offer = started.chat.is_none().then(chat_setup::offer);
    Ok(started)
}
