//! Lets in only the owner's browser, and only from the desk's own pages.

use std::sync::Arc;

use axum::extract::{Request, State};
use axum::http::header::{self, HeaderName};
use axum::http::{HeaderValue, StatusCode};
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};

use crate::error::{Error, ErrorKind, Result};

const HEADERS: [(&str, &str); 5] = [
    (
        "content-security-policy",
        "default-src 'none'; style-src 'self'; script-src 'self'; connect-src 'self'; img-src data:; form-action 'self'; \
         base-uri 'none'; frame-ancestors 'none'",
    ),
    ("x-content-type-options", "nosniff"),
    // With none at all, a browser would send its forms from the origin `null`.
    ("referrer-policy", "same-origin"),
    ("cross-origin-resource-policy", "same-origin"),
    ("cache-control", "no-store"),
];

pub(super) struct Guard {
    port: u16,
    token: String,
}

impl Guard {
    pub fn new(port: u16) -> Result<Self> {
        let mut random = [0; 24];
        getrandom::fill(&mut random)
            .map_err(|cause| Error::new(ErrorKind::Io, format!("cannot make a token: {cause}")))?;
        Ok(Self { port, token: hex::encode(random) })
    }

    pub fn address(&self) -> String {
        format!("http://127.0.0.1:{}/?token={}", self.port, self.token)
    }

    /// Browsers share cookies between ports, so two desks need two names.
    fn cookie_prefix(&self) -> String {
        format!("stillhouse-{}=", self.port)
    }

    /// Hashes compare in constant time.
    fn is_token(&self, given: &str) -> bool {
        blake3::hash(given.as_bytes()) == blake3::hash(self.token.as_bytes())
    }

    /// Whether the token was in the address, or why the request is turned away.
    fn check(&self, request: &Request) -> std::result::Result<bool, (StatusCode, &'static str)> {
        let values = |name: HeaderName| -> Vec<&str> {
            request.headers().get_all(name).iter().map(|value| value.to_str().unwrap_or_default()).collect()
        };
        let in_address = request
            .uri()
            .query()
            .unwrap_or_default()
            .split('&')
            .filter_map(|pair| pair.strip_prefix("token="))
            .any(|given| self.is_token(given));
        let mut cookies = values(header::COOKIE).into_iter().flat_map(|line| line.split(';'));
        if !in_address
            && !cookies.any(|cookie| {
                cookie.trim().strip_prefix(&self.cookie_prefix()).is_some_and(|given| self.is_token(given))
            })
        {
            return Err((
                StatusCode::UNAUTHORIZED,
                "Open the address that `stillhouse serve` printed; it holds the token.\n",
            ));
        }
        let is_own = |host: &str| {
            ["127.0.0.1", "localhost"]
                .iter()
                .any(|name| host == format!("{name}:{}", self.port) || self.port == 80 && host == *name)
        };
        match (values(header::HOST).as_slice(), values(header::ORIGIN).as_slice()) {
            // Any page can make a browser send the cookie, but none can keep it from naming that page's origin.
            ([host], []) if is_own(host) && (in_address || request.method().is_safe()) => Ok(in_address),
            ([host], [origin]) if is_own(host) && origin.strip_prefix("http://") == Some(host) => {
                Ok(in_address)
            }
            _ => Err((
                StatusCode::FORBIDDEN,
                "The Host or Origin is not this desk's. Use the address that `stillhouse serve` printed.\n",
            )),
        }
    }
}

pub(super) async fn admit(State(guard): State<Arc<Guard>>, request: Request, next: Next) -> Response {
    let checked = guard.check(&request);
    let mut response = match checked {
        Ok(_) => next.run(request).await,
        Err(refusal) => refusal.into_response(),
    };
    let headers = response.headers_mut();
    headers.extend(
        HEADERS.map(|(name, value)| (HeaderName::from_static(name), HeaderValue::from_static(value))),
    );
    let cookie = format!("{}{}; Path=/; HttpOnly; SameSite=Strict", guard.cookie_prefix(), guard.token);
    headers.extend(
        HeaderValue::from_str(&cookie)
            .ok()
            .filter(|_| checked == Ok(true))
            .map(|cookie| (header::SET_COOKIE, cookie)),
    );
    response
}
