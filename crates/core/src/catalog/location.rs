//! Storage locations, normalized so that they can be compared.

use std::fmt;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::error::{Error, Result};

const MAX_BYTES: usize = 2048;

/// A storage location in the normal form `scheme://authority/a/b`, so that two spellings of it
/// compare equal.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Location(Arc<str>);

impl Location {
    /// Normalizes an absolute URI or path. Refuses one that could mean more than one location.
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
        let scheme = canonical_scheme(&scheme);

        let (authority, path) = match rest.strip_prefix("//") {
            Some(rest) => split_authority(rest),
            None => ("", rest),
        };
        let mut authority = authority.to_ascii_lowercase();
        if scheme == "file" && authority == "localhost" {
            authority.clear();
        }
        if scheme != "file" && authority.is_empty() {
            return Err(invalid("it names no bucket or host"));
        }

        let path = path.trim_end_matches('/');
        let mut segments = path.split('/').skip(1);
        if segments.any(|segment| matches!(segment, "" | "." | "..")) {
            return Err(invalid("it has an empty, `.` or `..` segment"));
        }
        if text.chars().any(|c| c.is_control() || c == '\\') {
            return Err(invalid("it holds a control character or a backslash"));
        }
        Ok(Self(format!("{scheme}://{authority}{path}").into()))
    }

    /// Like [`Self::parse`], for a location that a client chose. Refuses `%`, `?` and `#`, since
    /// stores and catalogs disagree on what they mean, and a comparison here would prove nothing.
    pub fn parse_chosen(text: &str) -> Result<Self> {
        let location = Self::parse(text)?;
        if !Self::is_plain(text) {
            return Err(Error::bad_request(format!(
                "Invalid location {text:?}: choose one without %, ? and #"
            )));
        }
        Ok(location)
    }

    /// Reads the path of a file, which may have doubled slashes. Returns its location without
    /// them, and its key in its bucket as it is spelt.
    pub fn of_file(path: &str) -> Option<(Self, &str)> {
        let root = path.find("://").map_or(0, |at| at + "://".len());
        let (scheme, rest) = path.split_at(root);
        let (authority, key) = rest.split_once('/')?;
        let segments: Vec<_> = key.split('/').filter(|one| !one.is_empty()).collect();
        let location = Self::parse(&format!("{scheme}{authority}/{}", segments.join("/")));
        Some((location.ok()?, key))
    }

    /// Every location that some store may take a file's address to mean. A relative address means
    /// none. `None` if it could mean anywhere.
    ///
    /// File systems join repeated slashes, and some stores decode escapes, or cut at `?` and `#`.
    pub fn interpretations_of(file: &str) -> Option<Vec<Self>> {
        let decoded = percent_encoding::percent_decode_str(file).decode_utf8_lossy();
        let spellings = [file, without_query(file), &decoded, without_query(&decoded)];

        let mut readings = Vec::new();
        for text in spellings {
            let segments: Vec<_> = text
                .split(['/', '\\'])
                .filter(|segment| !segment.is_empty())
                .collect();
            if segments.contains(&".") || segments.contains(&"..") {
                return None;
            }

            let absolute = match segments.split_first() {
                _ if text.starts_with(['/', '\\']) => format!("/{}", segments.join("/")),
                Some((scheme, rest)) if scheme.eq_ignore_ascii_case("file:") => {
                    let path = rest.strip_prefix(&["localhost"]).unwrap_or(rest);
                    format!("/{}", path.join("/"))
                }
                Some((scheme, rest)) if scheme.ends_with(':') => {
                    format!("{scheme}//{}", rest.join("/"))
                }
                _ => continue,
            };
            readings.push(Self::parse(&absolute).ok()?);
        }
        readings.dedup();
        Some(readings)
    }

    /// Whether a text has none of the characters that [`Self::parse_chosen`] refuses.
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

    /// This location with the scheme as `other` spells it, and the bucket too if they share one.
    /// `None` if `other` is in another kind of store.
    pub fn in_spelling_of(&self, other: &str) -> Option<String> {
        if self.scheme() != Self::parse(other).ok()?.scheme() {
            return None;
        }

        let (scheme, rest) = other.split_once("://")?;
        let (their_bucket, _) = split_authority(rest);
        let (own_bucket, path) = split_authority(self.without_scheme());
        let bucket = if their_bucket.eq_ignore_ascii_case(own_bucket) {
            their_bucket
        } else {
            own_bucket
        };
        Some(format!("{scheme}://{bucket}{path}"))
    }

    fn scheme(&self) -> Option<&str> {
        self.0.split_once("://").map(|(scheme, _)| scheme)
    }

    /// Its scheme, its bucket or host, and its key there.
    pub fn parts(&self) -> (&str, &str, &str) {
        let (authority, path) = split_authority(self.without_scheme());
        let key = path.trim_start_matches('/');
        (self.scheme().unwrap_or_default(), authority, key)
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

    /// A bound for range scans, which sorts just before everything under this location.
    pub(crate) fn start_of_contents(&self) -> Self {
        Self(format!("{}/", self.0).into())
    }
}

/// The one name for a scheme that has several.
fn canonical_scheme(scheme: &str) -> &str {
    match scheme {
        "s3a" | "s3n" => "s3",
        "gcs" => "gs",
        "abfs" => "abfss",
        "wasb" => "wasbs",
        other => other,
    }
}

/// Splits `bucket/a/b` into `bucket` and `/a/b`.
fn split_authority(text: &str) -> (&str, &str) {
    text.split_at(text.find('/').unwrap_or(text.len()))
}

/// The text before the first `?` or `#`.
fn without_query(text: &str) -> &str {
    text.split(['?', '#']).next().unwrap_or(text)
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
            assert_eq!(at(own).in_spelling_of(other).as_deref(), spelt);
        }
    }

    #[test]
    fn a_files_key_keeps_the_doubled_slashes_that_its_location_drops() {
        let of_file = |path| Location::of_file(path).map(|(file, key)| (file.to_string(), key));
        let expected = ("s3://lake/t/data/x".to_owned(), "t/data//x");
        assert_eq!(of_file("s3a://lake/t/data//x"), Some(expected));
        for local in ["/t//x", "file:/t//x", "file:///t//x"] {
            assert_eq!(of_file(local).unwrap().0, "file:///t/x");
        }
        for bad in ["t/x", "s3://lake/t//../x", "s3:///t/x"] {
            assert_eq!(of_file(bad), None, "{bad}");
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
            assert!(Location::parse_chosen(bad).is_err(), "{bad}");
        }
    }
}
