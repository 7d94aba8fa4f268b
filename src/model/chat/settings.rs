//! The `[chat]` section of the settings.

use serde::{Deserialize, Serialize};

use super::agent::Agent;

/// What a chat template adds around the messages.
const TEMPLATE_TOKENS: usize = 64;

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Api {
    Ollama,
    Openai,
    Command,
    Files,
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
    #[serde(skip_serializing_if = "Option::is_none")]
    pub agent: Option<Agent>,
    /// A program and its arguments.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub command: Vec<String>,
    stages: Option<Vec<Use>>,
    /// The name of the environment variable that holds the key.
    pub api_key_env: Option<String>,
    pub context: Option<u32>,
    reply_tokens: Option<u32>,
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
            agent: None,
            command: Vec::new(),
            stages: None,
            api_key_env: None,
            context: None,
            reply_tokens: None,
            think: Think::Switch(false),
            timeout_seconds: 600,
            concurrency: 2,
            pairs_per_day: 8,
        }
    }
}

impl ChatSettings {
    fn is_server(&self) -> bool {
        matches!(self.api, Api::Ollama | Api::Openai)
    }

    /// A server is sent no history unless the settings say so.
    pub fn stages(&self) -> &[Use] {
        self.stages.as_deref().unwrap_or(if self.is_server() {
            &[Use::Draft]
        } else {
            &[Use::Draft, Use::Extract]
        })
    }

    /// The OpenAI route cannot set the context, so it assumes the smallest that servers default to.
    pub fn context(&self) -> usize {
        self.context.unwrap_or(match self.api {
            Api::Ollama => 8192,
            Api::Openai => 4096,
            Api::Command | Api::Files => 32_000,
        }) as usize
    }

    /// Reading a history takes long replies, so there they get a fifth of the context.
    pub fn reply_tokens(&self) -> u32 {
        let share = (self.context() / 5).min(8000) as u32;
        let usual = if self.stages().contains(&Use::Extract) { share.max(1024) } else { 1024 };
        self.reply_tokens.unwrap_or(usual)
    }

    /// With the defaults that depend on other settings written out, as a recipe keeps them.
    pub fn spelled_out(&self) -> Self {
        Self { stages: Some(self.stages().to_vec()), reply_tokens: Some(self.reply_tokens()), ..self.clone() }
    }

    /// Whether it is a server whose address is not plainly this machine's.
    pub fn is_remote(&self) -> bool {
        let is_local = |address: ureq::http::Uri| {
            let host = address.host().unwrap_or_default().trim_matches(['[', ']']);
            host.eq_ignore_ascii_case("localhost")
                || host.parse().is_ok_and(|ip: std::net::IpAddr| ip.is_loopback())
        };
        self.is_server() && !self.url.parse().is_ok_and(is_local)
    }

    /// The most that a request's messages may take.
    pub fn prompt_tokens(&self) -> usize {
        self.context().saturating_sub(self.reply_tokens() as usize + TEMPLATE_TOKENS)
    }

    /// Each rule that the section must meet, with whether it does.
    pub fn rules(&self) -> [(bool, &'static str); 8] {
        let host = self.url.strip_prefix("http://").or_else(|| self.url.strip_prefix("https://"));
        let is_name = |name: &str| {
            !name.is_empty() && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_')
        };
        let programs = u8::from(self.agent.is_some()) + u8::from(!self.command.is_empty());
        [
            (!self.model.is_empty() || !self.is_server(), "chat.model must name the model"),
            (
                self.api != Api::Command || programs == 1,
                "chat.api = \"command\" needs either chat.agent or chat.command",
            ),
            (
                self.api == Api::Command || programs == 0,
                "chat.agent and chat.command need chat.api = \"command\"",
            ),
            (
                host.is_some_and(|host| !host.is_empty() && !host.contains(['@', '?', ' '])),
                "chat.url must be an http:// or https:// address without a password or a query",
            ),
            (
                self.api_key_env.as_deref().is_none_or(is_name),
                "chat.api_key_env must be the name of an environment variable, not the key",
            ),
            (
                self.reply_tokens() >= 16 && self.prompt_tokens() >= 512,
                "chat.context must be at least 576 more than chat.reply_tokens, and that at least 16",
            ),
            ((1..=86_400).contains(&self.timeout_seconds), "chat.timeout_seconds must be from 1 to 86400"),
            ((1..=64).contains(&self.concurrency), "chat.concurrency must be from 1 to 64"),
        ]
    }
}
