//! Carries every key of a bucket through `object_store`, whose paths cannot hold some.
//!
//! A key such as `t/data//x.parquet` or `t/data/` has an empty segment. Such a segment is written
//! here as a marker and its bytes in hex, and the transport turns it back on the way out.

use std::borrow::Cow;

use anyhow::{Context, Result, ensure};
use icefront_core::protocol::path::encode;
use object_store::path::{Path, PathPart};

const MARKER: char = '\u{e000}';
const MARKER_IN_URL: &str = "%EE%80%80";

fn escape(key: &str) -> String {
    let escape_segment = |segment| {
        let is_plain = !str::is_empty(segment)
            && !segment.starts_with(MARKER)
            && PathPart::parse(segment).is_ok();
        if is_plain {
            Cow::Borrowed(segment)
        } else {
            format!("{MARKER}{}", hex::encode(segment)).into()
        }
    };
    let segments: Vec<_> = key.split('/').map(escape_segment).collect();
    segments.join("/")
}

fn unescape<'s>(segment: &'s str, marker: &str) -> Option<Cow<'s, str>> {
    let bytes = hex::decode(segment.strip_prefix(marker)?).ok()?;
    String::from_utf8(bytes).ok().map(Cow::Owned)
}

/// The path that stands for a key.
pub(crate) fn to_path(key: &str) -> Path {
    Path::parse(escape(key)).expect("each segment that a path cannot hold is escaped")
}

/// The key that a path stands for.
pub(crate) fn from_path(path: &Path) -> String {
    let marker = MARKER.to_string();
    let segments = path.as_ref().split('/');
    let segments: Vec<_> = segments
        .map(|segment| unescape(segment, &marker).unwrap_or(segment.into()))
        .collect();
    segments.join("/")
}

/// Puts the real segments back into the path of a request's URL.
pub(super) fn restore_in_url(path: &str) -> String {
    let restore = |segment| match unescape(segment, MARKER_IN_URL) {
        Some(real) => encode(&real).to_string(),
        None => segment.to_owned(),
    };
    let segments: Vec<_> = path.split('/').map(restore).collect();
    segments.join("/")
}

/// Escapes the keys in an answer to `ListObjectsV2`. Fails for any other answer, which must not
/// pass for an empty or a complete listing.
pub(super) fn escape_listing(answer: &[u8]) -> Result<String> {
    let answer = str::from_utf8(answer)?;
    let is_last_page = answer.contains("<IsTruncated>false<");
    ensure!(
        is_last_page || answer.contains("<NextContinuationToken>"),
        "it is neither the last page nor names the next"
    );

    let mut pieces = answer.split("<Key>");
    let mut escaped = pieces.next().unwrap_or_default().to_owned();
    for piece in pieces {
        let (key, rest) = piece.split_once("</Key>").context("a key does not end")?;
        let key = escape(&quick_xml::escape::unescape(key)?);
        escaped.extend(["<Key>", &quick_xml::escape::escape(key), "</Key>", rest]);
    }
    Ok(escaped)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_key_comes_back_from_its_path() {
        for key in [
            "t/data/x.parquet",
            "t/data//x.parquet",
            "t/data/",
            "t/../x",
            "t/a\nb",
            "t/\u{e000}61",
            "t/a%2Fb",
        ] {
            assert_eq!(from_path(&to_path(key)), key);
        }
        assert_eq!(restore_in_url("/t/%EE%80%80/x%20y"), "/t//x%20y");
    }

    #[test]
    fn only_a_listing_passes_for_one() {
        let listing = "<IsTruncated>false</IsTruncated><Key>a&amp;b//c</Key>";
        assert_eq!(
            escape_listing(listing.as_bytes()).unwrap(),
            "<IsTruncated>false</IsTruncated><Key>a&amp;b/\u{e000}/c</Key>"
        );
        for other in ["<html></html>", "<IsTruncated>true</IsTruncated>"] {
            assert!(escape_listing(other.as_bytes()).is_err(), "{other}");
        }
    }
}
