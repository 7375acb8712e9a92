//! Wall-clock times: how icefront stores them, and every format in which it reads them.

use std::fmt;
use std::ops::{Add, Sub};
use std::str::FromStr;
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use chrono::{DateTime, NaiveDate, NaiveDateTime};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

/// A moment on the wall clock, in milliseconds since 1970. Replicas compare these, so their clocks
/// must agree.
#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize,
)]
pub struct Millis(pub i64);

impl Millis {
    /// The present moment, by this replica's clock.
    pub fn now() -> Self {
        let since_epoch = SystemTime::now().duration_since(UNIX_EPOCH);
        Self(millis(since_epoch.unwrap_or_default()))
    }

    pub fn from_seconds(seconds: i64) -> Self {
        Self(seconds.saturating_mul(1000))
    }

    /// How long after `earlier` this is; zero if it is not after it.
    pub fn since(self, earlier: Self) -> Duration {
        let difference = self.0.saturating_sub(earlier.0);
        Duration::from_millis(difference.try_into().unwrap_or(0))
    }

    pub fn has_passed(self) -> bool {
        self <= Self::now()
    }

    /// The earlier of two ends, where `None` means no end.
    pub fn earliest(first: Option<Self>, second: Option<Self>) -> Option<Self> {
        match (first, second) {
            (Some(first), Some(second)) => Some(first.min(second)),
            _ => first.or(second),
        }
    }
}

/// A duration in milliseconds, or the most that fit.
fn millis(duration: Duration) -> i64 {
    duration.as_millis().try_into().unwrap_or(i64::MAX)
}

impl Add<Duration> for Millis {
    type Output = Self;

    fn add(self, duration: Duration) -> Self {
        Self(self.0.saturating_add(millis(duration)))
    }
}

impl Sub<Duration> for Millis {
    type Output = Self;

    fn sub(self, duration: Duration) -> Self {
        Self(self.0.saturating_sub(millis(duration)))
    }
}

/// RFC 3339, in UTC.
impl fmt::Display for Millis {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        const END_OF_YEAR_9999: Millis = Millis(253_402_300_799_999);
        let since_epoch = (*self).min(END_OF_YEAR_9999).since(Self(0));
        humantime::format_rfc3339_millis(UNIX_EPOCH + since_epoch).fmt(f)
    }
}

/// A moment, in RFC 3339. One with no offset is in UTC, as are all in answers.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, ToSchema)]
#[serde(into = "String", try_from = "String")]
#[schema(value_type = String, format = DateTime)]
pub struct Time(pub Millis);

impl From<Millis> for Time {
    fn from(at: Millis) -> Self {
        Self(at)
    }
}

impl From<Time> for String {
    fn from(time: Time) -> Self {
        time.0.to_string()
    }
}

impl fmt::Display for Time {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

impl TryFrom<String> for Time {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        text.parse()
    }
}

impl FromStr for Time {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        if let Ok(at) = DateTime::parse_from_rfc3339(text) {
            return Ok(Self(Millis(at.timestamp_millis())));
        }

        // The same with no offset, which then means UTC.
        let at = humantime::parse_rfc3339_weak(text)
            .map_err(|_| format!("`{text}` is not a time, such as 2026-01-31T08:00:00Z"))?;
        let since_epoch = at.duration_since(UNIX_EPOCH).unwrap_or_default();
        Ok(Self(Millis(millis(since_epoch))))
    }
}

impl Time {
    /// Reads a bound of a search in the past: a time, a date, which means its start in UTC, or a
    /// duration such as `2h`, which means that long ago.
    pub fn parse_or_ago(text: &str) -> Result<Self, String> {
        if let Ok(ago) = humantime::parse_duration(text) {
            return Ok(Self(Millis::now() - ago));
        }
        if let Ok(start_of_day) = format!("{text}T00:00:00Z").parse() {
            return Ok(start_of_day);
        }
        text.parse()
    }
}

/// Reads a value of an Iceberg timestamp column, in UTC: RFC 3339, the same with no offset, or a
/// date. A space may stand for the `T`.
///
/// With no offset it is taken as UTC, which is how Iceberg counts such a timestamp too. Unlike a
/// [`Time`], it keeps nanoseconds.
pub fn parse_timestamp(text: &str) -> Option<NaiveDateTime> {
    let text = text.replacen(' ', "T", 1);
    if let Ok(with_offset) = DateTime::parse_from_rfc3339(&text) {
        return Some(with_offset.naive_utc());
    }
    if let Ok(without_offset) = text.parse::<NaiveDateTime>() {
        return Some(without_offset);
    }
    text.parse::<NaiveDate>().ok().map(NaiveDateTime::from)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_reader_takes_its_own_formats() {
        const EIGHT: Option<i64> = Some(1_769_846_400_000);
        const MIDNIGHT: Option<i64> = Some(1_769_817_600_000);
        // The text, and what it means as a time, as a bound, and as a column's value.
        let cases = [
            ("2026-01-31T08:00:00Z", [EIGHT; 3]),
            ("2026-01-31T09:00:00+01:00", [EIGHT; 3]),
            ("2026-01-31T08:00:00", [EIGHT; 3]),
            ("2026-01-31 08:00:00", [EIGHT; 3]),
            ("2026-01-31", [None, MIDNIGHT, MIDNIGHT]),
            ("1969-12-31T23:59:59Z", [Some(-1000); 3]),
            ("1969-12-31T23:59:59", [None, None, Some(-1000)]),
            ("2026-02-30T08:00:00Z", [None; 3]),
            ("yesterday", [None; 3]),
        ];
        for (text, expected) in cases {
            let time = text.parse::<Time>().ok().map(|time| time.0.0);
            let bound = Time::parse_or_ago(text).ok().map(|time| time.0.0);
            let value = parse_timestamp(text).map(|at| at.and_utc().timestamp_millis());
            assert_eq!([time, bound, value], expected, "{text}");
        }
    }

    #[test]
    fn a_duration_means_that_long_ago() {
        let Time(at) = Time::parse_or_ago("2h").unwrap();
        assert_eq!(Millis::now().since(at).as_secs() / 60, 120);
    }
}
