//! How long to wait before a busy server is asked again.

use std::time::Duration;

use ureq::http::HeaderMap;

const FIRST_WAIT: Duration = Duration::from_millis(400);
const LONGEST_WAIT: Duration = Duration::from_secs(60);

/// The wait that a response asks for.
pub(super) fn asked_by(headers: &HeaderMap) -> Option<Duration> {
    headers.get("Retry-After")?.to_str().ok()?.parse().ok().map(Duration::from_secs)
}

/// Waits as `asked`, or else twice as long after each `attempt`, which is counted from 1.
pub(super) fn wait(attempt: u32, asked: Option<Duration>) {
    std::thread::sleep(asked.unwrap_or(FIRST_WAIT * (1 << (attempt - 1))).min(LONGEST_WAIT));
}
