//! Offering the model that the user already has, and switching it on.

use std::path::Path;

use super::consent::{self, Consent};
use super::settings;
use crate::error::{Error, Result};
use crate::model::chat::Use;
use crate::model::chat::agent::Agent;

pub(crate) const FILES: &str = "files";
/// What `init --chat` takes.
pub(crate) const CHOICES: [&str; 4] = ["claude", "codex", "gemini", FILES];

/// For a home without a chat model: which agents are installed, what one would be sent, and how to opt in.
pub(crate) fn offer() -> String {
    let installed = Agent::installed();
    let sent = consent::what_is_sent(&[Use::Extract]);
    let titles: Vec<_> = installed.iter().map(|agent| agent.title()).collect();
    match installed.first() {
        Some(first) => format!(
            "Found {}. `stillhouse init --chat {}` has its model read this history, which finds better rules. \
             Its provider would get {sent}.",
            titles.join(" and "),
            first.name()
        ),
        None => format!(
            "Found no Claude Code, Codex or Gemini CLI on the PATH. `stillhouse init --chat {FILES}` lets any agent's model read \
             this history, which finds better rules. It would get {sent}."
        ),
    }
}

/// Makes `choice` this person's model for the home at `root`, and records their consent to it.
pub(crate) fn choose(root: &Path, choice: &str) -> Result<Option<Consent>> {
    if choice != FILES && !Agent::installed().iter().any(|agent| agent.name() == choice) {
        return Err(Error::not_found(format!("`{choice}` is not on the PATH"))
            .with_hint(format!("install it, or use `--chat {FILES}`")));
    }
    let mut local = settings::read_local(root)?;
    let mut section = toml_edit::Table::new();
    section["api"] = toml_edit::value(if choice == FILES { FILES } else { "command" });
    if choice != FILES {
        section["agent"] = toml_edit::value(choice);
    }
    let is_chosen = ["api", "agent"].iter().all(|key| {
        local.get("chat").and_then(|chat| chat.get(key)?.as_str())
            == section.get(key).and_then(|item| item.as_str())
    });
    if !is_chosen {
        // The other keys were for another model, but this one says how much the person wants sent.
        if let Some(stages) = local.get("chat").and_then(|chat| chat.get("stages")) {
            section["stages"] = stages.clone();
        }
        local["chat"] = section.into();
        settings::write_local(root, &local)?;
    }
    let consent = Consent::read(root)?;
    consent.map(|consent| if consent.needed { consent.give(root) } else { Ok(consent) }).transpose()
}
