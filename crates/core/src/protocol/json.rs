//! Splits JSON into slices of the original text, and decodes only what is asked for.
//!
//! The gateway and the upstream must not read one body two ways. So an object that is looked into may not
//! repeat a key, and must be an object: derived serde code, which some upstreams use, also takes an array.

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

    /// For the gateway's own flat bodies, which are not passed on. No body is an object with no fields.
    pub fn decode<T: DeserializeOwned>(&self) -> Result<T> {
        let text = if self.0.is_empty() {
            "{}"
        } else {
            self.object()?.text
        };
        serde_json::from_str(text).map_err(|error| malformed("the request body", &error))
    }
}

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

pub fn to_json(value: &(impl Serialize + ?Sized)) -> String {
    serde_json::to_string(value).expect("the gateway's own values have text keys")
}

fn malformed(what: &str, why: &dyn fmt::Display) -> Error {
    Error::bad_request(format!("Cannot read {what}: {why}"))
}

/// A JSON object, split one level deep.
#[derive(Debug)]
pub struct Object<'a> {
    /// From its opening brace to its closing one.
    pub text: &'a str,
    pub fields: Vec<Field<'a>>,
    what: &'static str,
}

impl<'a> Object<'a> {
    pub fn from_bytes(bytes: &'a [u8], what: &'static str) -> Result<Self> {
        Self::parse(
            std::str::from_utf8(bytes).map_err(|error| malformed(what, &error))?,
            what,
        )
    }

    /// `what` names the object in errors.
    pub fn parse(text: &'a str, what: &'static str) -> Result<Self> {
        let fields = split::fields(text).map_err(|why| malformed(what, &why))?;
        if let Some(key) = first_repeat(&fields) {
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

    /// The value as it was written. `null` counts as absent.
    pub fn raw(&self, key: &str) -> Option<&'a str> {
        self.fields
            .iter()
            .find(|field| field.key == key)
            .map(|field| field.value)
            .filter(|value| *value != "null")
    }

    /// Decodes a string, number, flag, or list of those.
    pub fn get<T: DeserializeOwned>(&self, key: &str) -> Result<Option<T>> {
        let decode = |raw| serde_json::from_str(raw).map_err(|error| self.bad_field(key, &error));
        self.raw(key).map(decode).transpose()
    }

    pub fn require<T: DeserializeOwned>(&self, key: &str) -> Result<T> {
        self.get(key)?.ok_or_else(|| self.missing(key))
    }

    pub fn object(&self, key: &'static str) -> Result<Option<Self>> {
        self.raw(key).map(|raw| Self::parse(raw, key)).transpose()
    }

    pub fn require_object(&self, key: &'static str) -> Result<Self> {
        self.object(key)?.ok_or_else(|| self.missing(key))
    }

    /// The elements of an array, as they were written. An absent array has none.
    pub fn elements(&self, key: &str) -> Result<Vec<&'a str>> {
        let Some(raw) = self.raw(key) else {
            return Ok(Vec::new());
        };
        split::elements(raw).map_err(|error| self.bad_field(key, &error))
    }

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

    /// An object of strings. An absent one is empty.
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

    pub fn missing(&self, key: &str) -> Error {
        malformed(self.what, &format_args!("`{key}` is missing"))
    }

    fn bad_field(&self, key: &str, why: &dyn fmt::Display) -> Error {
        Error::bad_request(format!("Cannot read `{key}` in {}: {why}", self.what))
    }
}

fn first_repeat<'f>(fields: &'f [Field<'_>]) -> Option<&'f str> {
    let mut keys = fields.iter().map(|field| &*field.key);
    if fields.len() <= 16 {
        return keys
            .enumerate()
            .find(|(at, key)| fields[..*at].iter().any(|f| f.key == *key))
            .map(|(_, key)| key);
    }
    let mut seen = HashSet::with_capacity(fields.len());
    keys.find(|key| !seen.insert(*key))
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
