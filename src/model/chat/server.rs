//! The HTTP side: both APIs, time-outs, bounded concurrency and backoff.

use std::sync::OnceLock;
use std::time::Duration;

use crossbeam_channel::{Receiver, Sender, bounded};
use serde_json::{Value, json};
use ureq::tls::{RootCerts, TlsConfig};

use super::message::Request;
use super::reply;
use super::settings::{Api, ChatSettings, Think};
use crate::engine::flow::CallError;
use crate::error::{Error, Result};

const ATTEMPTS: u32 = 5;
const FIRST_WAIT: Duration = Duration::from_millis(400);
const LONGEST_WAIT: Duration = Duration::from_secs(60);
const CHECK_TIMEOUT: Duration = Duration::from_secs(10);
const MAX_BODY_BYTES: u64 = 16 << 20;
const SHOWN_ERROR_CHARS: usize = 300;
const TEMPERATURE: f64 = 0.2;

pub(super) struct Server {
    settings: ChatSettings,
    /// Holds one message for each call under way.
    slots: (Sender<()>, Receiver<()>),
    /// Once the server is known to be of no use, no further call waits for it.
    failure: OnceLock<Error>,
}

struct Response {
    status: u16,
    body: String,
    retry_after: Option<Duration>,
}

impl Response {
    fn cause(&self) -> String {
        let said = reply::error_in(&serde_json::from_str(&self.body).unwrap_or_default())
            .unwrap_or_else(|| self.body.trim().to_owned());
        format!("HTTP {}: {}", self.status, said.chars().take(SHOWN_ERROR_CHARS).collect::<String>())
    }
}

impl Server {
    pub fn new(settings: &ChatSettings) -> Self {
        Self {
            settings: settings.clone(),
            slots: bounded(settings.concurrency as usize),
            failure: OnceLock::new(),
        }
    }

    fn error(&self, problem: &str, hint: &str) -> Error {
        Error::model(format!("the chat server at {} {problem}", self.settings.url)).with_hint(hint)
    }

    fn key(&self) -> Result<Option<String>> {
        let read = |name: &String| {
            let key = std::env::var(name)
                .ok()
                .map(|key| key.trim().to_owned())
                .filter(|key| !key.is_empty() && key.bytes().all(|byte| byte.is_ascii_graphic()));
            key.ok_or_else(|| {
                Error::model("the variable that chat.api_key_env names is not set to a key")
                    .with_hint("export it, or remove that setting")
            })
        };
        self.settings.api_key_env.as_ref().map(read).transpose()
    }

    fn send(&self, route: &str, body: Option<&Value>, timeout: Duration) -> Result<Response> {
        let base = self.settings.url.trim_end_matches('/').trim_end_matches("/v1");
        let url = format!("{base}{route}");
        let key = self.key()?;
        // No proxy and no redirect: the prompts and the key go to the configured server alone.
        let config = ureq::Agent::config_builder()
            .tls_config(TlsConfig::builder().root_certs(RootCerts::PlatformVerifier).build())
            .proxy(None)
            .max_redirects(0)
            .http_status_as_error(false)
            .timeout_connect(Some(CHECK_TIMEOUT))
            .timeout_global(Some(timeout));
        let exchange = || -> Result<Response, ureq::Error> {
            let mut request =
                ureq::http::Request::builder().method(if body.is_some() { "POST" } else { "GET" }).uri(&url);
            if let Some(key) = &key {
                request = request.header("Authorization", format!("Bearer {key}"));
            }
            let agent = config.build().new_agent();
            let mut response = match body {
                Some(body) => {
                    agent.run(request.header("Content-Type", "application/json").body(body.to_string())?)?
                }
                None => agent.run(request.body(())?)?,
            };
            let retry_after = response
                .headers()
                .get("Retry-After")
                .and_then(|value| value.to_str().ok()?.parse().ok())
                .map(Duration::from_secs);
            let body =
                response.body_mut().with_config().limit(MAX_BODY_BYTES).lossy_utf8(true).read_to_string()?;
            // Servers quote a wrong key back in their errors.
            let body = key.iter().fold(body, |body, key| body.replace(key, "[key]"));
            Ok(Response { status: response.status().as_u16(), body, retry_after })
        };
        exchange().map_err(|cause| match cause {
            ureq::Error::Timeout(_) => self.error(
                &format!("timed out: it did not answer within {} s", timeout.as_secs()),
                "check on it, or raise chat.timeout_seconds",
            ),
            cause => self.error(
                &format!("cannot be reached: {cause}"),
                "start it, or correct chat.url in stillhouse.toml; replies so far are kept",
            ),
        })
    }

    fn refusal(&self, response: &Response) -> Error {
        let model = &self.settings.model;
        match response.status {
            401 | 403 => self.error(
                &format!("refused the key ({})", response.cause()),
                "set chat.api_key_env to the variable that holds it",
            ),
            404 => self.error(
                &format!("does not have the model `{model}`, or this API ({})", response.cause()),
                "load the model there, or correct chat.model and chat.api",
            ),
            429 | 503 => self.error(
                &format!("stayed busy ({})", response.cause()),
                "try again later; replies so far are kept",
            ),
            _ => self.error(&format!("answered {}", response.cause()), "check chat.url and chat.api"),
        }
    }

    pub fn check(&self) -> Result<()> {
        let (route, list, key) = match self.settings.api {
            Api::Ollama => ("/api/tags", "models", "name"),
            Api::Openai => ("/v1/models", "data", "id"),
        };
        let response =
            self.send(route, None, CHECK_TIMEOUT.min(Duration::from_secs(self.settings.timeout_seconds)))?;
        if response.status != 200 {
            return Err(self.refusal(&response));
        }
        let listing: Value = serde_json::from_str(&response.body).unwrap_or_default();
        let names: Vec<_> =
            listing[list].as_array().into_iter().flatten().filter_map(|model| model[key].as_str()).collect();
        let wanted = &self.settings.model;
        if names.iter().any(|name| name == wanted || name.strip_suffix(":latest") == Some(wanted)) {
            return Ok(());
        }
        let has = if names.is_empty() { "none".to_owned() } else { names.join(", ") };
        Err(self.error(
            &format!("does not have the model `{wanted}`"),
            &format!("load it there, or set chat.model to one that it has: {has}"),
        ))
    }

    fn body(&self, request: &Request, schema: &Value) -> (&'static str, Value) {
        let ChatSettings { api, model, reply_tokens, think, .. } = &self.settings;
        // Unseeded at first, so that a call that failed need not fail in the same way again.
        let seed = Some(request.attempt).filter(|attempt| *attempt > 0);
        let messages =
            json!([{"role": "system", "content": request.system}, {"role": "user", "content": request.user}]);
        if *api == Api::Ollama {
            let options = json!({
                "num_ctx": self.settings.context(), "num_predict": reply_tokens,
                "temperature": TEMPERATURE, "seed": seed,
            });
            let body = json!({
                "model": model, "messages": messages, "stream": false, "format": schema, "think": think,
                "truncate": false, "shift": false, "options": options,
            });
            return ("/api/chat", body);
        }
        let mut body = json!({
            "model": model, "messages": messages, "stream": false, "max_tokens": reply_tokens,
            "temperature": TEMPERATURE, "seed": seed,
            "response_format": {"type": "json_schema", "json_schema": {"name": "reply", "schema": schema}},
        });
        if let Think::Level(level) = think {
            body["reasoning_effort"] = json!(level);
        }
        ("/v1/chat/completions", body)
    }

    /// The text of the model's reply.
    pub fn complete(&self, request: &Request, schema: &Value) -> Result<String, CallError> {
        // Neither can fail, since both ends of the channel live in `self`.
        let _ = self.slots.0.send(());
        let outcome = self.complete_with_backoff(request, schema);
        if let Err(CallError::Fatal(error)) = &outcome {
            self.failure.get_or_init(|| error.clone());
        }
        let _ = self.slots.1.recv();
        outcome
    }

    fn complete_with_backoff(&self, request: &Request, schema: &Value) -> Result<String, CallError> {
        let (route, body) = self.body(request, schema);
        let mut attempt = 0;
        loop {
            self.failure.get().cloned().map_or(Ok(()), Err)?;
            let response =
                self.send(route, Some(&body), Duration::from_secs(self.settings.timeout_seconds))?;
            attempt += 1;
            match response.status {
                200 => {
                    return reply::content(
                        self.settings.api,
                        &response.body,
                        request.system.len() + request.user.len(),
                    )
                    .map_err(CallError::Failed);
                }
                429 | 502 | 503 | 504 if attempt < ATTEMPTS => std::thread::sleep(
                    response.retry_after.unwrap_or(FIRST_WAIT * (1 << (attempt - 1))).min(LONGEST_WAIT),
                ),
                400 | 413 if response.body.contains("context") => {
                    return Err(CallError::Failed(format!(
                        "the prompt does not fit the model's context ({}); set chat.context to what the server has",
                        response.cause()
                    )));
                }
                400 | 413 | 422 | 500 => {
                    return Err(CallError::Failed(format!("the chat server answered {}", response.cause())));
                }
                _ => return Err(self.refusal(&response).into()),
            }
        }
    }
}
