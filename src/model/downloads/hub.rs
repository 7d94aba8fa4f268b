//! Fetches one file from the model hub, under the variables that the hub's own client honours.

use std::time::Duration;

use ureq::config::RedirectAuthHeaders;
use ureq::tls::{RootCerts, TlsConfig};

use super::cache::Cache;
use crate::model::backoff;

const USUAL_ADDRESS: &str = "https://huggingface.co";
const ATTEMPTS: u32 = 4;

/// Why a file could not be had.
#[derive(Debug, thiserror::Error)]
pub(super) enum Refusal {
    #[error("HF_HUB_OFFLINE is set, and the file is not in the cache")]
    Offline,
    #[error("the hub has no such file or revision (HTTP 404)")]
    Missing,
    /// The hub does not say which of these it is to someone who may not see the model.
    #[error("the name is mistyped, or the model is private or gated (HTTP {0})")]
    Denied(u16),
    #[error("{0}, in each of {ATTEMPTS} attempts")]
    Busy(String, Option<Duration>),
    #[error("{0}")]
    Unreachable(String),
}

fn variable(name: &str) -> Option<String> {
    std::env::var(name).ok().map(|value| value.trim().to_owned()).filter(|value| !value.is_empty())
}

pub(super) struct Hub {
    pub address: String,
    pub token: Option<String>,
    is_offline: bool,
}

impl Hub {
    /// A model that `is_public` is fetched from the usual hub without the token, which may have expired.
    pub fn from_environment(is_public: bool) -> Self {
        let mirror = variable("HF_ENDPOINT").map(|address| address.trim_end_matches('/').to_owned());
        let is_on = |value: String| ["1", "on", "yes", "true"].contains(&value.to_lowercase().as_str());
        Self {
            token: variable("HF_TOKEN").filter(|_| mirror.is_some() || !is_public),
            address: mirror.unwrap_or_else(|| USUAL_ADDRESS.to_owned()),
            is_offline: variable("HF_HUB_OFFLINE").is_some_and(is_on),
        }
    }

    /// `folder` is the part of the address between the hub's and the file's.
    pub fn fetch(&self, cache: &Cache, folder: &str, file: &str) -> Result<Vec<u8>, Refusal> {
        if self.is_offline {
            return Err(Refusal::Offline);
        }
        let url = format!("{}/{folder}/{file}", self.address);
        for attempt in 1..ATTEMPTS {
            match self.attempt(cache, &url, file) {
                Err(Refusal::Busy(_, asked)) if cache.events.go_on().is_ok() => backoff::wait(attempt, asked),
                outcome => return outcome,
            }
        }
        self.attempt(cache, &url, file)
    }

    fn attempt(&self, cache: &Cache, url: &str, file: &str) -> Result<Vec<u8>, Refusal> {
        let config = ureq::Agent::config_builder()
            .tls_config(TlsConfig::builder().root_certs(RootCerts::PlatformVerifier).build())
            .http_status_as_error(false)
            // Large files are sent on to another host, which must not get the token.
            .redirect_auth_headers(RedirectAuthHeaders::SameHost)
            .timeout_connect(Some(Duration::from_secs(20)))
            .timeout_recv_response(Some(Duration::from_secs(300)))
            .timeout_recv_body(Some(Duration::from_secs(3600)));
        let mut request = config.build().new_agent().get(url);
        if let Some(token) = &self.token {
            request = request.header("Authorization", format!("Bearer {token}"));
        }
        let response = request.call().map_err(|cause| Refusal::Unreachable(cause.to_string()))?;
        match response.status().as_u16() {
            200 => {}
            404 => return Err(Refusal::Missing),
            status @ (401 | 403) => return Err(Refusal::Denied(status)),
            status @ (408 | 429 | 500..) => {
                return Err(Refusal::Busy(format!("HTTP {status}"), backoff::asked_by(response.headers())));
            }
            status => return Err(Refusal::Unreachable(format!("HTTP {status}"))),
        }
        let body = response.into_body();
        let size = body.content_length();
        cache
            .receive(&format!("fetch {file}"), body.into_reader(), size)
            .map_err(|cause| Refusal::Busy(format!("the download broke off ({cause})"), None))
    }
}
