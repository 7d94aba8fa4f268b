//! The `[chat]` section of the settings.

use serde::{Deserialize, Serialize};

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
