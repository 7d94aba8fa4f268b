//! The HTTP side: both APIs, time-outs, and backoff.

use std::sync::{Mutex, PoisonError};
use std::time::Duration;

use serde_json::{Value, json};
use ureq::tls::{RootCerts, TlsConfig};

use super::dialect::{self, Dialect};
use super::message::{MAX_REPLY_BYTES, Request, TEMPERATURE};
use super::reply;
use super::settings::{Api, ChatSettings};
use crate::engine::flow::CallError;
use crate::error::{Error, Result};
use crate::model::backoff;

const ATTEMPTS: u32 = 5;
const CHECK_TIMEOUT: Duration = Duration::from_secs(10);
const SHOWN_ERROR_CHARS: usize = 300;
/// Anthropic lists its models only for a client that names a version of its API. Others ignore the header.
const ANTHROPIC_VERSION: &str = "2023-06-01";

pub(super) struct Server {
    settings: ChatSettings,
    dialect: Mutex<Dialect>,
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
        Self { settings: settings.clone(), dialect: Mutex::default() }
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
        let base = match self.settings.api {
            Api::Ollama => self.settings.url.trim_end_matches('/').trim_end_matches("/v1").to_owned(),
            _ => dialect::base(&self.settings.url),
        };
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
                None => agent.run(request.header("anthropic-version", ANTHROPIC_VERSION).body(())?)?,
            };
            let retry_after = backoff::asked_by(response.headers());
            let body =
                response.body_mut().with_config().limit(MAX_REPLY_BYTES).lossy_utf8(true).read_to_string()?;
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
            429 | 503 | 529 => self.error(
                &format!("stayed busy ({})", response.cause()),
                "try again later; replies so far are kept",
            ),
            _ => self.error(&format!("answered {}", response.cause()), "check chat.url and chat.api"),
        }
    }

    pub fn check(&self) -> Result<()> {
        let (route, list, key) = match self.settings.api {
            Api::Ollama => ("/api/tags", "models", "name"),
            _ => ("/models", "data", "id"),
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
        let forms = [wanted.clone(), format!("{wanted}:latest"), format!("models/{wanted}")];
        if forms.iter().any(|form| names.contains(&form.as_str())) {
            return Ok(());
        }
        let has = if names.is_empty() { "none".to_owned() } else { names.join(", ") };
        Err(self.error(
            &format!("does not have the model `{wanted}`"),
            &format!("load it there, or set chat.model to one that it has: {has}"),
        ))
    }

    fn ollama_body(&self, request: &Request, schema: &Value) -> Value {
        let settings = &self.settings;
        let options = json!({
            "num_ctx": settings.context(), "num_predict": settings.reply_tokens(),
            "temperature": TEMPERATURE, "seed": request.seed(),
        });
        json!({
            "model": settings.model, "messages": request.messages(), "stream": false, "format": schema,
            "think": settings.think, "truncate": false, "shift": false, "options": options,
        })
    }

    /// Sends the request, and again in a plainer dialect for as long as the server refuses a part of it.
    fn post(&self, request: &Request, schema: &Value) -> Result<Response> {
        let timeout = Duration::from_secs(self.settings.timeout_seconds);
        if self.settings.api == Api::Ollama {
            return self.send("/api/chat", Some(&self.ollama_body(request, schema)), timeout);
        }
        let known = || self.dialect.lock().unwrap_or_else(PoisonError::into_inner);
        let mut dialect = *known();
        loop {
            let body = dialect.body(&self.settings, request, schema);
            let response = self.send("/chat/completions", Some(&body), timeout)?;
            match (response.status, dialect.after(&response.body)) {
                (400 | 422, Some(plainer)) => dialect = plainer,
                (200, _) => {
                    *known() = dialect;
                    return Ok(response);
                }
                _ => return Ok(response),
            }
        }
    }

    /// The text of the model's reply.
    pub fn complete(&self, request: &Request, schema: &Value) -> Result<String, CallError> {
        let mut attempt = 0;
        loop {
            let response = self.post(request, schema)?;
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
                429 | 502 | 503 | 504 | 529 if attempt < ATTEMPTS => {
                    backoff::wait(attempt, response.retry_after)
                }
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
