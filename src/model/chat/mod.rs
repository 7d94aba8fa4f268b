//! A chat model on a server that the user has configured.

pub(crate) mod reply;
mod server;
#[cfg(test)]
mod tests;

use std::sync::atomic::{AtomicU64, Ordering};

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::error::Result;
use crate::flow::{CallError, Calls, Model, Spec};
use crate::record::{Body, Id};
use server::Server;

/// The cause of each call that a dry run counts and does not make.
const NOT_SENT: &str = "not sent in a dry run";
/// What a chat template adds around the messages.
const TEMPLATE_TOKENS: usize = 64;

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Api {
    Ollama,
    Openai,
}

/// What the chat model is used for.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Use {
    Draft,
    Classify,
    Extract,
    Dedup,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(untagged, expecting = "expected true, false or a level such as \"low\"")]
pub(crate) enum Think {
    Switch(bool),
    Level(String),
}

/// The `[chat]` section of the settings.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct ChatSettings {
    pub api: Api,
    pub url: String,
    pub model: String,
    pub stages: Vec<Use>,
    /// The name of the environment variable that holds the key.
    pub api_key_env: Option<String>,
    pub context: Option<u32>,
    pub reply_tokens: u32,
    pub think: Think,
    pub timeout_seconds: u64,
    pub concurrency: u32,
    pub pairs_per_day: u32,
}

impl Default for ChatSettings {
    fn default() -> Self {
        Self {
            api: Api::Ollama,
            url: "http://127.0.0.1:11434".to_owned(),
            model: String::new(),
            stages: vec![Use::Draft],
            api_key_env: None,
            context: None,
            reply_tokens: 1024,
            think: Think::Switch(false),
            timeout_seconds: 600,
            concurrency: 2,
            pairs_per_day: 8,
        }
    }
}

impl ChatSettings {
    /// The OpenAI route cannot set the context, so it assumes the smallest that servers default to.
    pub fn context(&self) -> usize {
        self.context.unwrap_or(if self.api == Api::Ollama { 8192 } else { 4096 }) as usize
    }

    /// The most that a request's messages may take.
    pub fn prompt_tokens(&self) -> usize {
        self.context().saturating_sub(self.reply_tokens as usize + TEMPLATE_TOKENS)
    }

    /// Each rule that the section must meet, with whether it does.
    pub fn rules(&self) -> [(bool, &'static str); 6] {
        let host = self.url.strip_prefix("http://").or_else(|| self.url.strip_prefix("https://"));
        let is_name = |name: &str| {
            !name.is_empty() && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_')
        };
        [
            (!self.model.is_empty(), "chat.model must name the model"),
            (
                host.is_some_and(|host| !host.is_empty() && !host.contains(['@', '?', ' '])),
                "chat.url must be an http:// or https:// address without a password or a query",
            ),
            (
                self.api_key_env.as_deref().is_none_or(is_name),
                "chat.api_key_env must be the name of an environment variable, not the key",
            ),
            (
                self.reply_tokens >= 16 && self.prompt_tokens() >= 512,
                "chat.context must be at least 576 more than chat.reply_tokens, and that at least 16",
            ),
            ((1..=86_400).contains(&self.timeout_seconds), "chat.timeout_seconds must be from 1 to 86400"),
            ((1..=64).contains(&self.concurrency), "chat.concurrency must be from 1 to 64"),
        ]
    }
}

/// An estimate that errs on the high side: prose packs into tokens, and digits, marks and other scripts do not.
pub(crate) fn tokens_at_most(text: &str) -> usize {
    let prose = text.bytes().filter(|byte| byte.is_ascii_alphabetic() || *byte == b' ').count();
    (prose * 2).div_ceil(7) + text.len() - prose
}

#[derive(Clone, Serialize)]
pub(crate) struct Request {
    pub system: String,
    pub user: String,
    /// The JSON Schema of the reply, as text, since the order of its properties steers the model.
    pub schema: String,
    /// The hash of each text of evidence, by which a purge finds the reply.
    pub about: Vec<Id>,
    /// Raised to ask afresh where a recorded reply was of no use.
    pub attempt: u32,
}

#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct Reply {
    /// The JSON object in the model's answer.
    pub json: String,
    pub about: Vec<Id>,
}

impl Body for Reply {
    const KIND: &'static str = "reply";
    const IRREPLACEABLE: bool = true;
}

impl Reply {
    pub fn value(&self) -> Value {
        serde_json::from_str(&self.json).unwrap_or_default()
    }
}

/// What a command sent to the chat model, or in a dry run would send.
#[derive(Clone, Copy, Debug, Default, Serialize)]
#[non_exhaustive]
pub struct ChatUsage {
    /// Calls for which there was no recorded reply.
    pub calls: u64,
    /// A high estimate of the tokens in their prompts.
    pub tokens: u64,
    /// Claims that failed their checks and were left out.
    pub dropped_claims: u64,
}

/// How many of `calls` were made, and why each that failed did, without those that a dry run only counted.
pub(crate) fn really_made(calls: Calls) -> (u64, Vec<String>) {
    let (unsent, failures): (Vec<_>, Vec<_>) =
        calls.failed.into_values().partition(|cause| cause == NOT_SENT);
    (calls.made.values().sum::<u64>() - unsent.len() as u64, failures)
}

pub(crate) struct Chat {
    pub settings: ChatSettings,
    server: Server,
    dry_run: bool,
    calls: AtomicU64,
    tokens: AtomicU64,
}

impl Chat {
    /// Contacts nothing until a call needs it.
    pub fn new(settings: &ChatSettings, dry_run: bool) -> Self {
        Self {
            settings: settings.clone(),
            server: Server::new(settings),
            dry_run,
            calls: 0.into(),
            tokens: 0.into(),
        }
    }

    pub fn usage(&self, dropped_claims: u64) -> ChatUsage {
        ChatUsage {
            calls: self.calls.load(Ordering::Relaxed),
            tokens: self.tokens.load(Ordering::Relaxed),
            dropped_claims,
        }
    }

    /// Fails unless the server answers and has the model.
    pub fn check(&self) -> Result<()> {
        self.server.check()
    }
}

impl Model for Chat {
    type Request = Request;
    type Answer = Reply;

    /// The address is left out: the same model on another server gives the same kind of answer.
    fn spec(&self) -> Spec {
        let settings = &self.settings;
        let (api, think) = (serde_json::json!(settings.api), serde_json::json!(settings.think));
        Spec::new("chat", 1)
            .with("api", api)
            .with("name", &settings.model)
            .with("context", settings.context())
            .with("reply_tokens", settings.reply_tokens)
            .with("think", think)
    }

    fn call(&self, request: &Request) -> Result<Reply, CallError> {
        let (tokens, room) =
            (tokens_at_most(&request.system) + tokens_at_most(&request.user), self.settings.prompt_tokens());
        if tokens > room {
            return Err(CallError::Failed(format!(
                "a prompt may take {tokens} tokens, and the context leaves room for {room}; raise chat.context"
            )));
        }
        self.calls.fetch_add(1, Ordering::Relaxed);
        self.tokens.fetch_add(tokens as u64, Ordering::Relaxed);
        if self.dry_run {
            return Err(CallError::Failed(NOT_SENT.to_owned()));
        }
        let schema: Value = serde_json::from_str(&request.schema).unwrap_or_default();
        let content = self.server.complete(request, &schema)?;
        let json = reply::object_in(&content, &schema).map_err(CallError::Failed)?;
        Ok(Reply { json: json.to_string(), about: request.about.clone() })
    }
}
