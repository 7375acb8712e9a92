use std::fmt;
use std::path::Path;

use secrecy::{ExposeSecret, SecretString};
use serde::de::{
    MapAccess, Visitor, {self},
};
use serde::{Deserialize, Deserializer, Serialize};

use super::text_file;

/// A setting that is never printed. It is written as a string, or as `{ file = "path" }`.
#[derive(Clone, Debug)]
pub struct Secret(SecretString);

impl Secret {
    pub fn expose(&self) -> &str {
        self.0.expose_secret()
    }
}

impl From<String> for Secret {
    fn from(text: String) -> Self {
        Self(text.into())
    }
}

/// As nothing, whatever it is.
impl Serialize for Secret {
    fn serialize<S: serde::Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
        to.serialize_none()
    }
}

impl<'de> Deserialize<'de> for Secret {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        from.deserialize_any(TextOrFile)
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

    /// The usual message would quote the number.
    fn visit_i64<E: de::Error>(self, _: i64) -> Result<Secret, E> {
        Err(E::custom(format_args!("expected {EXPECTED}")))
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Secret, A::Error> {
        match map.next_entry::<String, String>()? {
            Some((key, path)) if key == "file" => match text_file::read(Path::new(&path)) {
                Ok(text) => Ok(text.trim().to_owned().into()),
                Err(error) => Err(de::Error::custom(format_args!("{error:#}"))),
            },
            _ => Err(de::Error::custom(format_args!("expected {EXPECTED}"))),
        }
    }
}
