//! Instants, and the UTC days that they fall on.

use std::fmt;
use std::str::FromStr;

use jiff::Timestamp;
use jiff::civil::Date;
use jiff::tz::TimeZone;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use crate::error::Error;

const MICROS_PER_DAY: i64 = 86_400_000_000;

/// Microseconds since 1970, UTC. In JSON it is an ISO 8601 string.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Time(pub i64);

impl Time {
    #[expect(clippy::disallowed_methods, reason = "the one reading of the clock; no stage may call it")]
    pub fn now() -> Self {
        Self(Timestamp::now().as_microsecond())
    }

    pub fn day(self) -> Day {
        Day(self.0.div_euclid(MICROS_PER_DAY) as i32)
    }

    pub fn plus_days(self, days: i64) -> Self {
        Self(self.0 + days * MICROS_PER_DAY)
    }

    pub fn plus_seconds(self, seconds: i64) -> Self {
        Self(self.0 + seconds * 1_000_000)
    }

    pub fn is_same_second(self, other: Self) -> bool {
        self.0.div_euclid(1_000_000) == other.0.div_euclid(1_000_000)
    }

    pub fn seconds_since(self, earlier: Self) -> i64 {
        (self.0 - earlier.0) / 1_000_000
    }

    /// For serde, where JSON is read back: to the microsecond.
    pub fn write_exactly<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(&self.format("%Y-%m-%dT%H:%M:%S%.6fZ"))
    }

    pub fn read_exactly<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let time: Timestamp = String::deserialize(deserializer)?.parse().map_err(serde::de::Error::custom)?;
        Ok(Self(time.as_microsecond()))
    }

    pub fn format(self, pattern: &str) -> String {
        Timestamp::from_microsecond(self.0).unwrap_or_default().strftime(pattern).to_string()
    }
}

impl fmt::Display for Time {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.format("%Y-%m-%dT%H:%M:%SZ"))
    }
}

impl Serialize for Time {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        if serializer.is_human_readable() {
            serializer.collect_str(self)
        } else {
            self.0.serialize(serializer)
        }
    }
}

impl<'de> Deserialize<'de> for Time {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        i64::deserialize(deserializer).map(Self)
    }
}

/// A day in UTC, written `YYYY-MM-DD`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Day(i32);

impl Day {
    pub(crate) fn start(self) -> Time {
        Time(i64::from(self.0) * MICROS_PER_DAY)
    }

    /// Both ends are included, and either may be open.
    pub(crate) fn is_within(self, first: Option<Self>, last: Option<Self>) -> bool {
        first.is_none_or(|first| self >= first) && last.is_none_or(|last| self <= last)
    }

    pub(crate) fn days_since(self, earlier: Self) -> i32 {
        self.0 - earlier.0
    }
}

impl fmt::Display for Day {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.start().format("%Y-%m-%d"))
    }
}

impl FromStr for Day {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        let start = Date::strptime("%Y-%m-%d", text).and_then(|date| TimeZone::UTC.to_timestamp(date.into()));
        let start = start.ok().filter(|_| text.len() == 10);
        let start =
            start.ok_or_else(|| Error::invalid(format!("`{text}` is not a date of the form YYYY-MM-DD")))?;
        Ok(Time(start.as_microsecond()).day())
    }
}

impl Serialize for Day {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        if serializer.is_human_readable() {
            serializer.collect_str(self)
        } else {
            self.0.serialize(serializer)
        }
    }
}

impl<'de> Deserialize<'de> for Day {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        if deserializer.is_human_readable() {
            String::deserialize(deserializer)?.parse().map_err(serde::de::Error::custom)
        } else {
            i32::deserialize(deserializer).map(Self)
        }
    }
}
