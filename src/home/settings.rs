//! `stillhouse.toml`, and one person's `local.toml` over it.

use std::path::{Path, PathBuf};

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::layers::Layer;
use super::provenance::policy::Quorum;
use super::sources::SourceSettings;
use crate::disk;
use crate::error::{Error, Result};
use crate::model::ModelFiles;
use crate::model::chat::{ChatSettings, Use};
use crate::text::{phrasing, text_file};

pub(crate) const FILE: &str = "stillhouse.toml";
pub(crate) const LOCAL_FILE: &str = ".stillhouse/local.toml";
const HINT: &str = "correct or remove it; docs/settings.md lists every setting";

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Settings {
    pub models: Models,
    pub classify: Classify,
    pub dedup: Dedup,
    pub knowledge: Knowledge,
    pub store: Storage,
    pub chat: Option<ChatSettings>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub source: Vec<SourceSettings>,
    #[serde(skip_serializing)]
    pub approvals: Quorum,
    #[serde(skip_serializing)]
    pub share: Share,
}

#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Share {
    pub quotations: bool,
    /// Signs the decisions that name no key.
    pub key: Option<PathBuf>,
}

impl Default for Share {
    fn default() -> Self {
        Self { quotations: true, key: None }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Models {
    pub embedding: String,
}

impl Default for Models {
    fn default() -> Self {
        Self { embedding: ModelFiles::default_name().to_owned() }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Classify {
    pub threshold: f64,
}

impl Default for Classify {
    fn default() -> Self {
        Self { threshold: 0.5 }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Dedup {
    pub threshold: f64,
    pub working_set: u32,
    pub active_patterns: u32,
}

impl Default for Dedup {
    fn default() -> Self {
        Self { threshold: 0.57, working_set: 5000, active_patterns: 2048 }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Knowledge {
    pub min_support: u32,
    #[serde(skip_serializing_if = "is_usual_confidence")]
    pub min_confidence: f64,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub narration: bool,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub across_projects: bool,
}

impl Default for Knowledge {
    fn default() -> Self {
        Self { min_support: 3, min_confidence: USUAL_CONFIDENCE, narration: false, across_projects: false }
    }
}

/// Recipes leave this value out, so it must never change. A later default has to be written into them.
const USUAL_CONFIDENCE: f64 = 0.5;

fn is_usual_confidence(confidence: &f64) -> bool {
    *confidence == USUAL_CONFIDENCE
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Storage {
    pub wait_seconds: u64,
    #[serde(skip_serializing_if = "ToolOutput::is_usual")]
    pub tool_output: ToolOutput,
}

/// How much of what tools print is stored of a transcript.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum ToolOutput {
    Needed,
    All,
    None,
}

impl ToolOutput {
    fn is_usual(&self) -> bool {
        *self == Self::Needed
    }
}

impl Default for Storage {
    fn default() -> Self {
        Self { wait_seconds: 120, tool_output: ToolOutput::Needed }
    }
}

impl Settings {
    pub fn read(root: &Path) -> Result<Self> {
        Self::with_local(root, &text_file::read(&root.join(FILE))?.unwrap_or_default())
    }

    /// The settings of the home at `root`, were `shared` the text of its `stillhouse.toml`.
    pub fn with_local(root: &Path, shared: &str) -> Result<Self> {
        let local = local_table(root)?;
        if local.is_empty() {
            return Self::parse(shared);
        }
        decode_shared(shared)?;
        let mut table: toml::Table = decode(FILE, shared)?;
        for (name, value) in local {
            match (table.get_mut(&name), value) {
                (Some(toml::Value::Array(theirs)), toml::Value::Array(own)) => theirs.extend(own),
                // The shared section describes another way to a model, and none of it would fit this one.
                (Some(toml::Value::Table(theirs)), toml::Value::Table(own)) if !own.contains_key("api") => {
                    theirs.extend(own)
                }
                (_, own) => drop(table.insert(name, own)),
            }
        }
        let files = format!("{FILE} with {LOCAL_FILE}");
        let settings: Self =
            table.try_into().map_err(|cause| Error::invalid(format!("{files}: {cause}")).with_hint(HINT))?;
        settings.checked(&files)
    }

    /// Without the settings that cannot change a result.
    pub fn of_recipe(&self) -> Self {
        let chat = self.chat.as_ref().filter(|chat| chat.stages().iter().any(|stage| *stage != Use::Draft));
        let chat = chat.map(ChatSettings::spelled_out);
        let Self { models, classify, dedup, knowledge, .. } = self.clone();
        Self { models, classify, dedup, knowledge, chat, ..Self::default() }
    }

    pub fn chat_for(&self, wanted: Use) -> Option<&ChatSettings> {
        self.chat.as_ref().filter(|chat| chat.stages().contains(&wanted))
    }

    pub fn parse(source: &str) -> Result<Self> {
        decode_shared(source)?.checked(FILE)
    }

    fn checked(self, files: &str) -> Result<Self> {
        match self.broken_rule() {
            Some(rule) => Err(Error::invalid(format!("{files}: {rule}")).with_hint(HINT)),
            None => Ok(self),
        }
    }

    fn broken_rule(&self) -> Option<&'static str> {
        let fraction = |value: f64| value > 0.0 && value <= 1.0;
        let checks = [
            (fraction(self.classify.threshold), "classify.threshold must be above 0 and at most 1"),
            (fraction(self.dedup.threshold), "dedup.threshold must be above 0 and at most 1"),
            (self.dedup.working_set >= 1, "dedup.working_set must be at least 1"),
            (self.knowledge.min_support >= 1, "knowledge.min_support must be at least 1"),
            (
                fraction(self.knowledge.min_confidence),
                "knowledge.min_confidence must be above 0 and at most 1",
            ),
            (
                !self.knowledge.narration || self.store.tool_output != ToolOutput::None,
                "knowledge.narration needs tool output, to tell the agent's words from what it repeats, \
                 so store.tool_output cannot be \"none\"",
            ),
            (self.approvals.is_valid(), "each number under [approvals] must be at least 1"),
            (!self.models.embedding.is_empty(), "models.embedding must name a hub model or a folder"),
        ];
        checks
            .into_iter()
            .chain(self.chat.iter().flat_map(ChatSettings::rules))
            .chain(self.source.iter().flat_map(SourceSettings::rules))
            .find(|(holds, _)| !holds)
            .map(|(_, rule)| rule)
    }
}

fn decode<T: DeserializeOwned>(file: &str, source: &str) -> Result<T> {
    toml::from_str(source).map_err(|cause| {
        let start = cause.span().map_or(0, |span| span.start);
        let line = source.bytes().take(start).filter(|byte| *byte == b'\n').count();
        let content = source.lines().nth(line).unwrap_or_default();
        // Only the key: the value may be a credential that the user put in the wrong place.
        let key = content
            .split_once('=')
            .map_or(String::new(), |(key, _)| format!(" at `{}`", phrasing::abridge(key.trim(), 60)));
        Error::invalid(format!("{file}, line {}{key}: {}", line + 1, cause.message())).with_hint(HINT)
    })
}

/// What `stillhouse.toml` alone sets.
fn decode_shared(source: &str) -> Result<Settings> {
    let settings: Settings = decode(FILE, source)?;
    if settings.share.key.is_some() {
        return Err(Error::invalid(format!("{FILE}: share.key is one person's, and cannot be set for all"))
            .with_hint(format!("move it to {LOCAL_FILE}")));
    }
    Ok(settings)
}

fn local_table(root: &Path) -> Result<toml::Table> {
    let source = text_file::read(&root.join(LOCAL_FILE))?.unwrap_or_default();
    // As settings first, so that a fault is reported with its line.
    decode::<Settings>(LOCAL_FILE, &source)?;
    let table: toml::Table = decode(LOCAL_FILE, &source)?;
    if table.contains_key("approvals") {
        return Err(Error::invalid(format!(
            "{LOCAL_FILE}: [approvals] holds for everyone, and cannot be set here"
        ))
        .with_hint(format!("remove it; change it in {FILE}, and `stillhouse share` proposes that")));
    }
    Ok(table)
}

/// `source` with these numbers under `[approvals]`.
pub(crate) fn with_quorum(source: &str, quorum: Quorum) -> Result<String> {
    assign(source, &Layer::ALL.map(|layer| format!("approvals.{}={}", layer.name(), quorum.of(layer))))
}

/// One person's settings, to be changed without losing their comments.
pub(crate) fn read_local(root: &Path) -> Result<toml_edit::DocumentMut> {
    let text = text_file::read(&root.join(LOCAL_FILE))?.unwrap_or_default();
    text.parse()
        .map_err(|cause| Error::invalid(format!("{LOCAL_FILE}: {cause}")).with_hint("correct or remove it"))
}

pub(crate) fn write_local(root: &Path, local: &toml_edit::DocumentMut) -> Result<()> {
    let path = root.join(LOCAL_FILE);
    let store = path.parent().unwrap_or(root);
    disk::create_private_folder(store)?;
    disk::replace(&store.join(".gitignore"), b"*\n")?;
    text_file::write(&path, &local.to_string())
}

/// The file that decides `section.key`.
pub(crate) fn file_that_sets(root: &Path, section: &str, key: &str) -> Result<&'static str> {
    let local = local_table(root)?;
    let is_local = local.get(section).is_some_and(|own| own.get(key).or(own.get("api")).is_some());
    Ok(if is_local { LOCAL_FILE } else { FILE })
}

/// Fails where one of `assignments` to the shared file would have no effect.
pub(crate) fn check_not_overridden(root: &Path, assignments: &[String]) -> Result<()> {
    for assignment in assignments {
        let name = assignment.split('=').next().and_then(|name| name.trim().split_once('.'));
        if name.is_some_and(|(section, _)| ["approvals", "share"].contains(&section)) {
            return Err(Error::invalid(format!("cannot set `{assignment}`: it has no part in a run"))
                .with_hint("docs/teams.md shows how to change it"));
        }
        if let Some((section, key)) = name
            && file_that_sets(root, section, key)? == LOCAL_FILE
        {
            return Err(Error::invalid(format!("cannot set `{assignment}`: {LOCAL_FILE} overrides it"))
                .with_hint("change it there"));
        }
    }
    Ok(())
}

/// `source` with each `section.key=value` set. Comments and everything else stay as they are.
pub(crate) fn assign(source: &str, assignments: &[String]) -> Result<String> {
    let mut document: toml_edit::DocumentMut =
        source.parse().map_err(|cause| Error::invalid(format!("{FILE}: {cause}")))?;
    for assignment in assignments {
        let refuse = |cause: &str| {
            Error::invalid(format!("cannot set `{assignment}`: {cause}"))
                .with_hint("docs/settings.md lists every setting")
        };
        let parts = assignment
            .split_once('=')
            .and_then(|(name, value)| Some((name.trim().split_once('.')?, value.trim())));
        let ((section, key), value) = parts.ok_or_else(|| refuse("write it as section.key=value"))?;
        let table = document
            .entry(section)
            .or_insert_with(toml_edit::table)
            .as_table_like_mut()
            .ok_or_else(|| refuse("that is not a section"))?;
        table.insert(
            key,
            toml_edit::value(value.parse::<toml_edit::Value>().unwrap_or_else(|_| value.into())),
        );
        let settings: Settings =
            toml::from_str(&document.to_string()).map_err(|cause| refuse(cause.message()))?;
        // Another assignment may yet complete a section, so only this one's own rule is checked here.
        settings
            .broken_rule()
            .filter(|rule| rule.starts_with(&format!("{section}.{key} ")))
            .map_or(Ok(()), |rule| Err(refuse(rule)))?;
    }
    Ok(document.to_string())
}
