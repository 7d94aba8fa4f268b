//! The chat model as the engine asks it, with a count of what was sent.

use std::sync::atomic::{AtomicU64, Ordering};

use serde::Serialize;
use serde_json::Value;

use super::message::{Reply, Request, tokens_at_most};
use super::reply;
use super::server::Server;
use super::settings::ChatSettings;
use crate::engine::flow::{CallError, Calls, Model, Spec};
use crate::error::Result;

/// The cause of each call that a dry run counts and does not make.
const NOT_SENT: &str = "not sent in a dry run";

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
        let api = serde_json::json!(settings.api);
        let think = serde_json::json!(settings.think);
        Spec::new("chat", 1)
            .with("api", api)
            .with("name", &settings.model)
            .with("context", settings.context())
            .with("reply_tokens", settings.reply_tokens)
            .with("think", think)
    }

    fn call(&self, request: &Request) -> Result<Reply, CallError> {
        let tokens = tokens_at_most(&request.system) + tokens_at_most(&request.user);
        let room = self.settings.prompt_tokens();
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
