//! Encodes and decodes the names in paths and query strings.

use std::borrow::Cow;

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};

use crate::error::{Error, Result};

/// The character between the levels of a namespace.
pub const SEPARATOR: char = '\u{1f}';

const RESERVED: &AsciiSet = &NON_ALPHANUMERIC
    .remove(b'-')
    .remove(b'_')
    .remove(b'.')
    .remove(b'~');

/// Percent-encodes a path's segment or a query's value.
pub fn encode(text: &str) -> Cow<'_, str> {
    utf8_percent_encode(text, RESERVED).into()
}

/// Splits a path at its slashes. `str::split` would do, but showed in the profile of a load.
pub fn segments(path: &str) -> impl Iterator<Item = &str> {
    let ends = memchr::memchr_iter(b'/', path.as_bytes()).chain([path.len()]);
    let mut start = 0;
    ends.map(move |end| {
        let segment = &path[start..end];
        start = end + 1;
        segment
    })
}

/// Decodes percent escapes, once. A broken escape or broken UTF-8 is refused, not guessed at.
pub fn unescape(raw: &str) -> Result<String> {
    let starts_with_two_hex_digits = |escape: &str| {
        escape
            .as_bytes()
            .get(..2)
            .is_some_and(|two| two.iter().all(u8::is_ascii_hexdigit))
    };
    match percent_decode_str(raw).decode_utf8() {
        Ok(text) if raw.split('%').skip(1).all(starts_with_two_hex_digits) => Ok(text.into_owned()),
        _ => Err(Error::bad_request(format!(
            "{raw:?} is not percent-encoded UTF-8"
        ))),
    }
}

/// Decodes text in which a space may be written as `+`, as it is in a query's values and in the
/// names in Java's paths.
pub fn decode(raw: &str) -> Result<String> {
    if raw.contains(['%', '+']) {
        unescape(&raw.replace('+', " "))
    } else {
        Ok(raw.to_owned())
    }
}

/// Splits a decoded namespace into its levels. An empty one has none.
pub fn levels(namespace: &str) -> Vec<String> {
    if namespace.is_empty() {
        return Vec::new();
    }
    namespace.split(SEPARATOR).map(str::to_owned).collect()
}

/// A query string.
#[derive(Clone, Copy)]
pub struct Query<'a>(pub &'a str);

impl Query<'_> {
    /// Returns every value of a parameter that may be repeated.
    pub fn all(self, name: &str) -> Result<Vec<String>> {
        let pairs = self
            .0
            .split('&')
            .map(|pair| pair.split_once('=').unwrap_or((pair, "")));
        pairs
            .filter(|(key, _)| *key == name)
            .map(|(_, value)| decode(value))
            .collect()
    }

    /// Returns the value of a parameter that may be given once.
    pub fn get(self, name: &str) -> Result<Option<String>> {
        let mut values = self.all(name)?;
        if values.len() > 1 {
            return Err(Error::bad_request(format!(
                "The query parameter `{name}` is given twice"
            )));
        }
        Ok(values.pop())
    }

    pub fn parse<T: std::str::FromStr<Err: std::fmt::Display>>(
        self,
        name: &str,
    ) -> Result<Option<T>> {
        let invalid = |why| Error::bad_request(format!("Invalid query parameter `{name}`: {why}"));
        self.get(name)?
            .map(|text| text.parse().map_err(invalid))
            .transpose()
    }

    /// Reads a boolean that defaults to false. Any letter case will do, since PyIceberg writes
    /// `True`.
    pub fn flag(self, name: &str) -> Result<bool> {
        let value = self.get(name)?.map(|text| text.to_ascii_lowercase());
        match value.as_deref() {
            Some("true") => Ok(true),
            Some("false") | None => Ok(false),
            Some(other) => Err(Error::bad_request(format!(
                "`{name}` must be true or false, not {other:?}"
            ))),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_segment_is_decoded_once_as_each_client_writes_it() {
        assert_eq!(decode("a+b%20c%2Bd%2Fe%2525").unwrap(), "a b c+d/e%25");
        assert_eq!(levels(&decode("main%1Fsales").unwrap()), ["main", "sales"]);
        assert_eq!(levels(""), [""; 0]);
        for broken in ["%", "%2", "%zz", "%FF", "%é"] {
            assert!(decode(broken).is_err(), "{broken}");
        }
    }
}
