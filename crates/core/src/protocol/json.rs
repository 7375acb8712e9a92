//! Splits JSON into slices of the original text, and decodes only what is asked for.
//!
//! The gateway and the upstream must not read one body in two ways. So an object that is looked
//! into may not repeat a key. It must also really be an object, since derived serde code, which
//! some upstreams use, takes an array too.

use std::collections::HashSet;
use std::fmt;

use serde::Serialize;
use serde::de::DeserializeOwned;

use super::split::{self, Field};
use crate::catalog::Properties;
use crate::error::{Error, Result};

/// A request body that is UTF-8 and nests no deeper than the limit.
#[derive(Clone, Debug)]
pub struct Body(bytes::Bytes);

impl Body {
    pub fn new(bytes: bytes::Bytes, max_depth: usize) -> Result<Self> {
        if nests_deeper(&bytes, max_depth) {
            return Err(Error::bad_request(format!(
                "The request body nests deeper than {max_depth} levels (icefront's limits.nesting)"
            )));
        }
        Ok(Self(bytes))
    }

    pub fn bytes(&self) -> &[u8] {
        &self.0
    }

    pub fn object(&self) -> Result<Object<'_>> {
        Object::from_bytes(&self.0, "the request body")
    }

    /// Decodes one of the gateway's own flat bodies, which are not passed on. An empty body counts
    /// as an object with no fields.
    pub fn decode<T: DeserializeOwned>(&self) -> Result<T> {
        let text = if self.0.is_empty() {
            "{}"
        } else {
            self.object()?.text
        };
        serde_json::from_str(text).map_err(|error| malformed("the request body", &error))
    }
}

/// Whether brackets outside strings nest deeper than `max_depth`. It does not validate the JSON.
fn nests_deeper(bytes: &[u8], max_depth: usize) -> bool {
    let mut depth = 0_usize;
    let mut in_string = false;
    let mut escaped = false;
    for byte in bytes {
        match byte {
            _ if escaped => escaped = false,
            b'\\' if in_string => escaped = true,
            b'"' => in_string = !in_string,
            b'{' | b'[' if !in_string => depth += 1,
            b'}' | b']' if !in_string => depth = depth.saturating_sub(1),
            _ => {}
        }
        if depth > max_depth {
            return true;
        }
    }
    false
}

/// Serializes one of the gateway's own values.
pub fn to_json(value: &(impl Serialize + ?Sized)) -> String {
    serde_json::to_string(value).expect("the gateway's own values have text keys")
}

fn malformed(what: &str, why: &dyn fmt::Display) -> Error {
    Error::bad_request(format!("Cannot read {what}: {why}"))
}

/// A JSON object, split one level deep.
#[derive(Debug)]
pub struct Object<'a> {
    /// The object's text, from its opening brace to its closing one.
    pub text: &'a str,
    pub fields: Vec<Field<'a>>,
    /// The object's name in errors.
    what: &'static str,
}

impl<'a> Object<'a> {
    pub fn from_bytes(bytes: &'a [u8], what: &'static str) -> Result<Self> {
        let text = std::str::from_utf8(bytes).map_err(|error| malformed(what, &error))?;
        Self::parse(text, what)
    }

    /// Splits an object, and refuses one that repeats a key. `what` names the object in errors.
    pub fn parse(text: &'a str, what: &'static str) -> Result<Self> {
        let fields = split::fields(text).map_err(|why| malformed(what, &why))?;
        if let Some(key) = first_repeated_key(&fields) {
            return Err(malformed(
                what,
                &format_args!("the key {key:?} appears twice"),
            ));
        }
        Ok(Self {
            text: text.trim_ascii(),
            fields,
            what,
        })
    }

    /// Returns a field's value as it was written. `null` counts as absent.
    pub fn raw(&self, key: &str) -> Option<&'a str> {
        self.fields
            .iter()
            .find(|field| field.key == key)
            .map(|field| field.value)
            .filter(|value| *value != "null")
    }

    /// Decodes a field that is a string, a number, a boolean, or a list of those.
    pub fn get<T: DeserializeOwned>(&self, key: &str) -> Result<Option<T>> {
        let decode = |raw| serde_json::from_str(raw).map_err(|error| self.bad_field(key, &error));
        self.raw(key).map(decode).transpose()
    }

    /// Returns a field's value as it was written, and fails if it is absent.
    pub(super) fn require_raw(&self, key: &str) -> Result<&'a str> {
        self.raw(key).ok_or_else(|| self.missing(key))
    }

    /// Decodes a field like [`Self::get`], and fails if it is absent.
    pub fn require<T: DeserializeOwned>(&self, key: &str) -> Result<T> {
        self.get(key)?.ok_or_else(|| self.missing(key))
    }

    /// Splits a field that is an object.
    pub fn object(&self, key: &'static str) -> Result<Option<Self>> {
        self.raw(key).map(|raw| Self::parse(raw, key)).transpose()
    }

    pub fn require_object(&self, key: &'static str) -> Result<Self> {
        self.object(key)?.ok_or_else(|| self.missing(key))
    }

    /// Returns the elements of an array, as they were written. An absent array has none.
    pub fn elements(&self, key: &str) -> Result<Vec<&'a str>> {
        let Some(raw) = self.raw(key) else {
            return Ok(Vec::new());
        };
        split::elements(raw).map_err(|error| self.bad_field(key, &error))
    }

    /// Splits each element of an array of objects.
    pub fn objects(&self, key: &'static str) -> Result<Vec<Self>> {
        self.elements(key)?
            .into_iter()
            .map(|raw| Self::parse(raw, key))
            .collect()
    }

    pub fn strings(&self, key: &str) -> Result<Vec<String>> {
        let decode = |raw| serde_json::from_str(raw).map_err(|error| self.bad_field(key, &error));
        self.elements(key)?.into_iter().map(decode).collect()
    }

    /// Decodes an object of strings. An absent one is empty.
    pub fn properties(&self, key: &'static str) -> Result<Properties> {
        let Some(object) = self.object(key)? else {
            return Ok(Properties::new());
        };
        let decode = |field: &Field<'_>| match serde_json::from_str(field.value) {
            Ok(value) => Ok((field.key.to_string(), value)),
            Err(_) => Err(object.bad_field(&field.key, &"it must be a string")),
        };
        object.fields.iter().map(decode).collect()
    }

    /// Makes the error for a required field that is absent.
    pub fn missing(&self, key: &str) -> Error {
        malformed(self.what, &format_args!("`{key}` is missing"))
    }

    fn bad_field(&self, key: &str, why: &dyn fmt::Display) -> Error {
        Error::bad_request(format!("Cannot read `{key}` in {}: {why}", self.what))
    }
}

fn first_repeated_key<'f>(fields: &'f [Field<'_>]) -> Option<&'f str> {
    /// Up to this many keys, comparing each pair is faster than making a set.
    const FEW: usize = 16;

    if fields.len() <= FEW {
        for (at, field) in fields.iter().enumerate() {
            if fields[..at].iter().any(|earlier| earlier.key == field.key) {
                return Some(&field.key);
            }
        }
        return None;
    }
    let mut seen = HashSet::with_capacity(fields.len());
    fields
        .iter()
        .map(|field| &*field.key)
        .find(|key| !seen.insert(*key))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_repeated_key_is_refused_however_it_is_escaped() {
        let many: String = (0..40)
            .flat_map(|n| ["\"k".to_owned(), n.to_string(), "\":0,".to_owned()])
            .collect();
        for filler in ["", &many] {
            let error =
                Object::parse(&format!(r#"{{{filler}"a":1,"\u0061":2}}"#), "it").unwrap_err();
            assert_eq!(
                error.message,
                r#"Cannot read it: the key "a" appears twice"#
            );
        }
    }

    #[test]
    fn only_one_whole_object_is_an_object() {
        for bad in [
            "[]",
            "1",
            "null",
            "{} {}",
            "{",
            r#"{"a":01}"#,
            r#"{"a":1,}"#,
            "{1:2}",
            "",
        ] {
            assert!(Object::parse(bad, "it").is_err(), "{bad}");
        }
    }

    #[test]
    fn brackets_in_strings_do_not_count_as_depth() {
        assert!(!nests_deeper(br#"{"a":"[[[\"[[[","b":[1]}"#, 2));
        assert!(nests_deeper(br#"{"a":"\\","b":[[1]]}"#, 2));
    }
}
