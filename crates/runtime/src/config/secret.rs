//! A setting that is never printed, and that may be kept in a file of its own.

use std::fmt;
use std::path::PathBuf;

use secrecy::{ExposeSecret, SecretString};
use serde::de::{self, MapAccess, Visitor};
use serde::{Deserialize, Deserializer, Serialize};

use super::text_file;

/// A setting that is never printed. It is written as a string, or as `{ file = "path" }`.
#[derive(Clone, Debug)]
pub struct Secret {
    text: SecretString,
    file: Option<PathBuf>,
}

impl Secret {
    pub fn expose(&self) -> &str {
        self.text.expose_secret()
    }

    pub fn is_in_file(&self) -> bool {
        self.file.is_some()
    }

    /// The secret as its file has it now, since it may be rotated while icefront runs.
    pub fn current(&self) -> anyhow::Result<Self> {
        match &self.file {
            Some(file) => Self::read(file.clone()),
            None => Ok(self.clone()),
        }
    }

    fn read(file: PathBuf) -> anyhow::Result<Self> {
        Ok(Self {
            text: text_file::read(&file)?.trim().into(),
            file: Some(file),
        })
    }
}

impl From<String> for Secret {
    fn from(text: String) -> Self {
        Self {
            text: text.into(),
            file: None,
        }
    }
}

/// A secret is serialized as if it were unset.
impl Serialize for Secret {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_none()
    }
}

impl<'de> Deserialize<'de> for Secret {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(TextOrFile)
    }
}

struct TextOrFile;

const EXPECTED: &str = "a string in quotes, or { file = \"path\" }";

impl<'de> Visitor<'de> for TextOrFile {
    type Value = Secret;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(EXPECTED)
    }

    fn visit_str<E: de::Error>(self, text: &str) -> Result<Secret, E> {
        Ok(text.to_owned().into())
    }

    /// Refuses a number without quoting it, as serde's own message would.
    fn visit_i64<E: de::Error>(self, _: i64) -> Result<Secret, E> {
        Err(E::custom(format_args!("expected {EXPECTED}")))
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Secret, A::Error> {
        match map.next_entry::<String, String>()? {
            Some((key, path)) if key == "file" => Secret::read(path.into())
                .map_err(|error| de::Error::custom(format_args!("{error:#}"))),
            _ => Err(de::Error::custom(format_args!("expected {EXPECTED}"))),
        }
    }
}
