//! The user's consent to what a home's settings would run or contact.
//!
//! Settings can come with a repository, so consent is kept outside the home: in the user's config folder, one file a
//! home, with exactly what was allowed.

use std::path::{Path, PathBuf};

use serde::Serialize;
use serde_json::json;

use super::git::is_tracked;
use super::settings::{self, Settings};
use crate::disk;
use crate::engine::record::Id;
use crate::error::{Error, Result};
use crate::event::Events;
use crate::model::chat::settings::Api;
use crate::model::chat::{Caller, Chat, ChatSettings, Use};

/// Where a home's settings have requests go, and whether the user has to consent to that.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Consent {
    /// The program, the address or the folder.
    pub to: String,
    /// What is sent there, in words.
    pub sends: String,
    /// True for any program, and for an address off this machine in a file that git tracks.
    pub needed: bool,
    /// Whether the user has consented to this very program or address being sent that, for this home.
    pub given: bool,
}

/// What a model is sent for `stages`, in words.
pub(crate) fn what_is_sent(stages: &[Use]) -> String {
    let what = if stages.contains(&Use::Extract) {
        "the turns that you typed, with any pasted text that looks typed, a line on what the agent had just done, and a \
         shortlist of what it logged; for drafts, the layers, what you declined, and your AGENTS.md or CLAUDE.md"
    } else {
        "the few statements that a draft or a doubtful case rests on, and clauses of the constitution"
    };
    format!("{what}; credentials are masked, and the results of tools are left out")
}

/// The hash of a program that is named by its path from the home. A pull can put another under that name.
fn version_of_script(root: &Path, command: &[String]) -> Option<Id> {
    let path = Path::new(command.first()?);
    let is_from_home = path.is_relative() && path.components().count() > 1;
    let script = root.join(path);
    if !is_from_home || !script.is_file() {
        return None;
    }
    Some(Id::derive("program", &[&std::fs::read(script).ok()?]))
}

/// Says all that decides where requests go. Consent is to these very words.
fn destination(root: &Path, chat: &ChatSettings) -> String {
    match (chat.api, chat.agent, &chat.api_key_env) {
        (Api::Files, ..) => format!("files in {}", super::REQUESTS),
        (Api::Command, Some(agent), _) => format!("{} (the program `{}`)", agent.title(), agent.name()),
        (Api::Command, None, _) => {
            let version = version_of_script(root, &chat.command).map(|id| format!(", version {id}"));
            format!("the program {}{}", json!(chat.command), version.unwrap_or_default())
        }
        (_, _, Some(variable)) => format!("the server at {}, with the key in ${variable}", chat.url),
        (_, _, None) => format!("the server at {}", chat.url),
    }
}

fn file(root: &Path) -> Result<PathBuf> {
    let folder = dirs::config_dir().ok_or_else(|| {
        Error::not_found("there is no config folder to keep your consent in").with_hint("set HOME")
    })?;
    let name = Id::derive("home", &[root.as_os_str().as_encoded_bytes()]);
    Ok(folder.join(format!("stillhouse/consent/{name}.json")))
}

impl Consent {
    fn of(root: &Path, chat: &ChatSettings) -> Result<Self> {
        let needed = chat.api == Api::Command
            || chat.is_remote() && is_tracked(&root.join(settings::file_that_sets(root, "chat", "url")?));
        let asked =
            Self { to: destination(root, chat), sends: what_is_sent(chat.stages()), needed, given: false };
        let kept = file(root).ok().and_then(|file| std::fs::read_to_string(file).ok());
        Ok(Self { given: kept == Some(asked.entry(root)), ..asked })
    }

    fn entry(&self, root: &Path) -> String {
        format!("{:#}\n", json!({"home": root.to_string_lossy(), "to": self.to, "sends": self.sends}))
    }

    /// `None` for a home without a chat model.
    pub(crate) fn read(root: &Path) -> Result<Option<Self>> {
        Settings::read(root)?.chat.map(|chat| Self::of(root, &chat)).transpose()
    }

    pub(crate) fn is_lacking(&self) -> bool {
        self.needed && !self.given
    }

    /// Records it, in place of any earlier consent for the home.
    pub(crate) fn give(&self, root: &Path) -> Result<Self> {
        disk::replace(&file(root)?, self.entry(root).as_bytes())?;
        Ok(Self { given: true, ..self.clone() })
    }
}

pub(crate) fn withdraw(root: &Path) -> Result<()> {
    disk::remove_file(&file(root)?)
}

/// The model of `settings`, for the home at `root`. Without a consent that it needs, each call to it fails.
pub(crate) fn chat(root: &Path, settings: &ChatSettings, events: &Events, dry_run: bool) -> Chat {
    let refusal = |consent: Consent| {
        consent.is_lacking().then(|| {
            Error::invalid(format!("the settings name {}, and you have not consented to that", consent.to))
                .with_hint(format!(
                    "nothing was run or sent. It would get {}. To allow it for this home, run `stillhouse consent`",
                    consent.sends
                ))
        })
    };
    let refusal = if dry_run { None } else { Consent::of(root, settings).map_or_else(Some, refusal) };
    Chat::new(settings, Caller { home: root, requests: root.join(super::REQUESTS), events, refusal, dry_run })
}
