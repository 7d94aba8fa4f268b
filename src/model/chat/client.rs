//! The chat model as the engine asks it, with a count of what was sent.

use std::path::{Path, PathBuf};
use std::sync::OnceLock;
use std::sync::atomic::{AtomicU64, Ordering};

use crossbeam_channel::{Receiver, Sender, bounded};
use serde::Serialize;
use serde_json::Value;

use super::mailbox::{Mailbox, WAITING};
use super::message::{Reply, Request, tokens_at_most};
use super::program::Program;
use super::reply;
use super::server::Server;
use super::settings::{Api, ChatSettings};
use crate::engine::flow::{CallError, Calls, Model, Spec};
use crate::engine::record::Id;
use crate::error::{Error, Result};
use crate::event::Events;

/// The cause of each call that a dry run counts and does not make.
const NOT_SENT: &str = "not sent in a dry run";

/// What a command sent to the chat model, or in a dry run would send.
#[derive(Clone, Copy, Debug, Default, Serialize)]
#[non_exhaustive]
pub struct ChatUsage {
    /// Calls for which there was no recorded reply. A request in a file counts once its reply is taken in.
    pub calls: u64,
    /// A high estimate of the tokens in their prompts.
    pub tokens: u64,
    /// Claims that failed their checks and were left out.
    pub dropped_claims: u64,
}

/// How many of `calls` were made, and why each that failed did, without those that were only counted or written.
pub(crate) fn really_made(calls: Calls) -> (u64, Vec<String>) {
    let (unsent, failures): (Vec<_>, Vec<_>) =
        calls.failed.into_values().partition(|cause| cause == NOT_SENT || cause == WAITING);
    (calls.made.values().sum::<u64>() - unsent.len() as u64, failures)
}

impl ChatUsage {
    pub(crate) fn plus(self, more: Self) -> Self {
        Self {
            calls: self.calls + more.calls,
            tokens: self.tokens + more.tokens,
            dropped_claims: self.dropped_claims + more.dropped_claims,
        }
    }
}

/// On whose behalf, and on what terms, the model is asked.
pub(crate) struct Caller<'a> {
    pub home: &'a Path,
    /// The folder for requests in files.
    pub requests: PathBuf,
    pub events: &'a Events,
    /// Why nothing may be sent or run, where the user has not consented. Recorded replies still serve.
    pub refusal: Option<Error>,
    pub dry_run: bool,
}

enum Route {
    Server(Server),
    Program(Program),
    Files(Mailbox),
}

pub(crate) struct Chat {
    pub settings: ChatSettings,
    route: Route,
    dry_run: bool,
    /// Holds one message for each call under way.
    slots: (Sender<()>, Receiver<()>),
    /// Once the model is known to be out of reach, no further call waits for it.
    failure: OnceLock<Error>,
    calls: AtomicU64,
    tokens: AtomicU64,
}

impl Chat {
    /// Contacts and runs nothing until a call needs it.
    pub fn new(settings: &ChatSettings, caller: Caller) -> Self {
        let route = match settings.api {
            Api::Ollama | Api::Openai => Route::Server(Server::new(settings)),
            Api::Command => Route::Program(Program::new(settings, caller.home, caller.events)),
            Api::Files => Route::Files(Mailbox::new(&caller.requests)),
        };
        Self {
            settings: settings.clone(),
            route,
            dry_run: caller.dry_run,
            slots: bounded(settings.concurrency as usize),
            failure: caller.refusal.map_or_else(OnceLock::new, OnceLock::from),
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

    /// Fails unless the server answers and has the model, or the program is there. No program is run.
    pub fn check(&self) -> Result<()> {
        self.failure.get().cloned().map_or(Ok(()), Err)?;
        match &self.route {
            Route::Server(server) => server.check(),
            Route::Program(program) => program.find().map(drop),
            Route::Files(_) => Ok(()),
        }
    }

    /// The paths of the requests that this command has written, and that have no usable reply.
    pub fn requests(&self) -> Vec<String> {
        let Route::Files(mailbox) = &self.route else { return Vec::new() };
        mailbox.open_requests().iter().map(|path| path.display().to_string()).collect()
    }

    /// Clears away the files that a command for `tasks` has no more use for.
    pub fn tidy(&self, tasks: &[&str]) -> Result<()> {
        match &self.route {
            Route::Files(mailbox) if !self.dry_run => mailbox.tidy(tasks),
            _ => Ok(()),
        }
    }

    fn ask(&self, request: &Request) -> Result<Value, CallError> {
        self.failure.get().cloned().map_or(Ok(()), Err)?;
        let schema: Value = serde_json::from_str(&request.schema).unwrap_or_default();
        let content = match &self.route {
            Route::Server(server) => server.complete(request, &schema)?,
            Route::Program(program) => program.complete(request)?,
            Route::Files(mailbox) => return mailbox.exchange(request, &schema),
        };
        reply::object_in(&content, &schema).map_err(CallError::Failed)
    }

    fn ask_in_turn(&self, request: &Request) -> Result<Value, CallError> {
        // Neither can fail, since both ends of the channel live in `self`.
        let _ = self.slots.0.send(());
        let outcome = self.ask(request);
        if let Err(CallError::Fatal(error)) = &outcome {
            self.failure.get_or_init(|| error.clone());
        }
        let _ = self.slots.1.recv();
        outcome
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
        let spec = Spec::new("chat", 1)
            .with("api", api)
            .with("name", &settings.model)
            .with("context", settings.context())
            .with("reply_tokens", settings.reply_tokens())
            .with("think", think);
        if settings.api != Api::Command {
            return spec;
        }
        let program = serde_json::json!([settings.agent, settings.command]).to_string();
        spec.with("program", Id::derive("program", &[program.as_bytes()]))
    }

    fn call(&self, request: &Request) -> Result<Reply, CallError> {
        let tokens = tokens_at_most(&request.system) + tokens_at_most(&request.user);
        let room = self.settings.prompt_tokens();
        if tokens > room {
            return Err(CallError::Failed(format!(
                "a prompt may take {tokens} tokens, and the context leaves room for {room}; raise chat.context"
            )));
        }
        let outcome = if self.dry_run {
            Err(CallError::Failed(NOT_SENT.to_owned()))
        } else {
            self.ask_in_turn(request)
        };
        if !matches!(&outcome, Err(CallError::Failed(cause)) if cause == WAITING) {
            self.calls.fetch_add(1, Ordering::Relaxed);
            self.tokens.fetch_add(tokens as u64, Ordering::Relaxed);
        }
        Ok(Reply { json: outcome?.to_string(), about: request.about.clone() })
    }
}
