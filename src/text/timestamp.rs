//! Times as logs write them.

use jiff::Timestamp;
use jiff::civil::DateTime;
use jiff::tz::TimeZone;
use serde_json::Value;

use super::phrasing::abridge;
use crate::time::Time;

/// Numbers below this, in March 1973, are more likely dates or counters than epoch seconds.
const EARLIEST_EPOCH: f64 = 1e8;
/// Above this a number is in a finer unit than seconds.
const LATEST_EPOCH: f64 = 1e11;

/// The instant, or why there is none. A time without a zone is UTC.
pub(crate) fn parse(value: &Value) -> Result<Time, String> {
    let written = value.as_str().map_or_else(|| value.to_string(), |text| text.trim().to_owned());
    let parsed = match written.parse::<f64>() {
        Ok(number) if number >= EARLIEST_EPOCH => epoch(number),
        _ => calendar(&written),
    };
    // An earlier time is a placeholder, such as the year 1 that some languages write for "unset".
    parsed.map(|instant| Time(instant.as_microsecond())).filter(|time| time.0 >= 0).ok_or_else(|| {
        let shown = abridge(&written, 40);
        if starts_with_day_and_month(&written) {
            format!("day and month are ambiguous in the time `{shown}`; write it as YYYY-MM-DD")
        } else {
            format!("`{shown}` is not a time since 1970; write it as ISO 8601 or as epoch seconds")
        }
    })
}

fn epoch(number: f64) -> Option<Timestamp> {
    let per_second = [1.0, 1e3, 1e6, 1e9].into_iter().find(|unit| number / unit < LATEST_EPOCH)?;
    Timestamp::from_microsecond((number * (1e6 / per_second)).round() as i64).ok()
}

fn calendar(written: &str) -> Option<Timestamp> {
    if let Ok(instant) = written.parse() {
        return Some(instant);
    }
    let mut tidy =
        written.replacen(['/', '.'], "-", if written.as_bytes().get(4) == Some(&b'-') { 0 } else { 2 });
    for (zone, offset) in [(" UTC", "Z"), (" GMT", "Z"), (" Z", "Z"), (" +", "+"), (" -", "-")] {
        tidy = tidy.replace(zone, offset);
    }
    let zoneless = || tidy.parse::<DateTime>().and_then(|civil| TimeZone::UTC.to_timestamp(civil));
    let mail_style = |_| jiff::fmt::rfc2822::DateTimeParser::new().parse_timestamp(written);
    tidy.parse().or_else(|_| zoneless()).or_else(mail_style).ok()
}

fn starts_with_day_and_month(written: &str) -> bool {
    let mut parts = written.split(['/', '.', '-']);
    let mut short_number = || parts.next().is_some_and(|part| part.len() <= 2 && part.parse::<u8>().is_ok());
    short_number() && short_number() && parts.next().is_some()
}
