use std::fmt;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::error::{Error, Result};

const MAX_BYTES: usize = 2048;

/// A place in storage, in one spelling, so that two ways to write it compare equal: `scheme://authority/a/b`.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Location(Arc<str>);

impl Location {
    pub fn parse(text: &str) -> Result<Self> {
        if text.len() > MAX_BYTES {
            return Err(Error::bad_request(format!(
                "A location has at most {MAX_BYTES} bytes"
            )));
        }
        let invalid = |why: &str| Error::bad_request(format!("Invalid location {text:?}: {why}"));
        let (scheme, rest) = match text.split_once(':') {
            _ if text.starts_with('/') => ("file".to_owned(), text),
            Some((scheme, rest)) if is_scheme(scheme) && rest.starts_with('/') => {
                (scheme.to_ascii_lowercase(), rest)
            }
            _ => return Err(invalid("it must be absolute, like s3://bucket/path")),
        };
        let scheme = match scheme.as_str() {
            "s3a" | "s3n" => "s3",
            "gcs" => "gs",
            "abfs" => "abfss",
            "wasb" => "wasbs",
            other => other,
        };
        let (authority, path) = match rest.strip_prefix("//") {
            Some(rest) => rest.split_at(rest.find('/').unwrap_or(rest.len())),
            None => ("", rest),
        };
        let authority = match authority.to_ascii_lowercase() {
            host if scheme == "file" && host == "localhost" => String::new(),
            host if host.is_empty() && scheme != "file" => {
                return Err(invalid("it names no bucket or host"));
            }
            host => host,
        };
        let path = path.trim_end_matches('/');
        if path
            .split('/')
            .skip(1)
            .any(|segment| matches!(segment, "" | "." | ".."))
        {
            return Err(invalid("it has an empty, `.` or `..` segment"));
        }
        if text.chars().any(|c| c.is_control() || c == '\\') {
            return Err(invalid("it holds a control character or a backslash"));
        }
        Ok(Self(format!("{scheme}://{authority}{path}").into()))
    }

    /// A location that a client chose. Stores and catalogs disagree on what `%`, `?` and `#` mean in one, so
    /// a comparison here would prove nothing about it.
    pub fn chosen(text: &str) -> Result<Self> {
        let location = Self::parse(text)?;
        if !Self::is_plain(text) {
            return Err(Error::bad_request(format!(
                "Invalid location {text:?}: choose one without %, ? and #"
            )));
        }
        Ok(location)
    }

    /// Each place that some store may take a file's address to mean: file systems join repeated slashes, and some
    /// stores decode escapes, or cut at `?` and `#`. A relative address means none. `None` if it could mean anywhere.
    pub fn readings_of(file: &str) -> Option<Vec<Self>> {
        let decoded = percent_encoding::percent_decode_str(file).decode_utf8_lossy();
        let mut readings = Vec::new();
        for text in [file, &decoded]
            .into_iter()
            .flat_map(|text| [text, text.split(['?', '#']).next().unwrap_or(text)])
        {
            let segments: Vec<_> = text
                .split(['/', '\\'])
                .filter(|segment| !segment.is_empty())
                .collect();
            let plain = match segments.split_first() {
                _ if segments
                    .iter()
                    .any(|segment| matches!(*segment, "." | "..")) =>
                {
                    return None;
                }
                _ if text.starts_with(['/', '\\']) => format!("/{}", segments.join("/")),
                Some((scheme, rest)) if scheme.eq_ignore_ascii_case("file:") => {
                    format!(
                        "/{}",
                        rest.strip_prefix(&["localhost"]).unwrap_or(rest).join("/")
                    )
                }
                Some((scheme, rest)) if scheme.ends_with(':') => {
                    format!("{scheme}//{}", rest.join("/"))
                }
                _ => continue,
            };
            readings.push(Self::parse(&plain).ok()?);
        }
        readings.dedup();
        Some(readings)
    }

    pub fn is_plain(text: &str) -> bool {
        !text.contains(['%', '?', '#'])
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }

    /// All that follows `scheme://`, which every spelling shares.
    pub fn without_scheme(&self) -> &str {
        self.0.split_once("://").map_or("", |(_, rest)| rest)
    }

    /// This location with the scheme as `other` spells it, and the bucket too if they share one. `None` if `other` is
    /// in another kind of store.
    pub fn spelt_like(&self, other: &str) -> Option<String> {
        let scheme_of = |location: &Self| {
            location
                .0
                .split_once("://")
                .map(|(scheme, _)| scheme.to_owned())
        };
        if scheme_of(self) != scheme_of(&Self::parse(other).ok()?) {
            return None;
        }
        let (scheme, rest) = other.split_once("://")?;
        let their_bucket = rest.split('/').next()?;
        let own = self.without_scheme();
        let (own_bucket, path) = own.split_at(own.find('/').unwrap_or(own.len()));
        let bucket = if their_bucket.eq_ignore_ascii_case(own_bucket) {
            their_bucket
        } else {
            own_bucket
        };
        Some(format!("{scheme}://{bucket}{path}"))
    }

    /// Its path, if it is on the gateway's own machine.
    pub fn local_path(&self) -> Option<&str> {
        self.0.strip_prefix("file://")
    }

    /// Bucket and key prefix, if this is in S3.
    pub fn in_s3(&self) -> Option<(&str, &str)> {
        let rest = self.0.strip_prefix("s3://")?;
        Some(rest.split_once('/').unwrap_or((rest, "")))
    }

    /// Whether `other` is this location or lies under it, by whole segments.
    pub fn contains(&self, other: &Self) -> bool {
        other
            .0
            .strip_prefix(&*self.0)
            .is_some_and(|rest| rest.is_empty() || rest.starts_with('/'))
    }

    /// This location and each one above it, nearest first.
    pub(crate) fn ancestry(&self) -> impl Iterator<Item = Self> {
        let root = self.0.len() - self.without_scheme().len();
        let cuts = self
            .0
            .rmatch_indices('/')
            .map(|(at, _)| at)
            .filter(move |at| *at >= root);
        std::iter::once(self.clone()).chain(cuts.map(|at| Self(self.0[..at].into())))
    }

    /// Sorts just before everything that lies under this location.
    pub(crate) fn start_of_contents(&self) -> Self {
        Self(format!("{}/", self.0).into())
    }
}

fn is_scheme(text: &str) -> bool {
    !text.is_empty()
        && text
            .bytes()
            .all(|byte| byte.is_ascii_alphanumeric() || b"+-.".contains(&byte))
}

impl fmt::Display for Location {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn at(text: &str) -> Location {
        Location::parse(text).unwrap()
    }

    #[test]
    fn spellings_of_one_place_are_equal() {
        assert_eq!(at("S3A://Lake/a/b/"), at("s3://lake/a/b"));
        for spelling in ["/tmp/x", "file:/tmp/x", "file://localhost/tmp/x/"] {
            assert_eq!(at(spelling), at("file:///tmp/x"));
        }
    }

    #[test]
    fn a_location_takes_the_spelling_of_another_in_its_kind_of_store() {
        for (own, other, spelt) in [
            ("s3://lake/a", "s3a://lake/a/", Some("s3a://lake/a")),
            ("s3://lake", "s3n://other/b", Some("s3n://lake")),
            ("gs://lake/a", "gcs://lake/b", Some("gcs://lake/a")),
            (
                "abfss://c@acct.test/a",
                "abfs://c@Acct.test/a",
                Some("abfs://c@Acct.test/a"),
            ),
            ("s3://lake/a", "gs://lake/a", None),
        ] {
            assert_eq!(at(own).spelt_like(other).as_deref(), spelt);
        }
    }

    #[test]
    fn containment_goes_by_whole_segments() {
        assert!(at("s3://lake/a").contains(&at("s3://lake/a/b")));
        assert!(at("s3://lake").contains(&at("s3://lake/a")));
        assert!(!at("s3://lake/a").contains(&at("s3://lake/ab")));
        let above: Vec<_> = at("s3://lake/a/b").ancestry().collect();
        assert_eq!(
            above,
            [at("s3://lake/a/b"), at("s3://lake/a"), at("s3://lake")]
        );
    }

    #[test]
    fn a_location_that_could_mean_two_places_is_refused() {
        for bad in [
            "a/b",
            "s3:/a",
            "s3://l/a/../b",
            "s3://l/a//b",
            "s3://l/./b",
            "s3://l/a\\b",
            "s3://l/%2e%2e",
        ] {
            assert!(Location::chosen(bad).is_err(), "{bad}");
        }
    }
}
