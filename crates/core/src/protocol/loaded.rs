//! The upstream's answer to a load, create or commit, split into what anyone may have and what opens storage.

use std::collections::BTreeMap;

use bytes::Bytes;
use serde::Deserialize;
use serde_json::Value;

use super::create::path_properties;
use super::json::Object;
use super::metadata::Placement;
use super::split::Field;
use crate::catalog::Properties;
use crate::error::Result;

/// The fields that are made for each caller: those through which an upstream hands out its own access, and the labels.
const CALLERS_FIELDS: [&str; 4] = [
    "config",
    "storage-credentials",
    "remote-signing-config",
    "labels",
];

/// Settings for clients. The protocol has only strings, and some catalogs send a number, a flag or null among them.
#[derive(Default, Deserialize)]
#[serde(from = "BTreeMap<String, Value>")]
pub struct Settings(pub Properties);

impl From<BTreeMap<String, Value>> for Settings {
    fn from(given: BTreeMap<String, Value>) -> Self {
        let as_text = |(key, value)| match value {
            Value::String(text) => Some((key, text)),
            Value::Bool(_) | Value::Number(_) => Some((key, value.to_string())),
            _ => None,
        };
        Self(given.into_iter().filter_map(as_text).collect())
    }
}

/// `config` and `storage-credentials`, and the locations that they are for.
#[derive(Clone, Debug, Default)]
pub struct StorageSettings {
    pub config: Properties,
    pub credentials: Vec<Credential>,
    /// The table's location, and then those in its properties, each spelt as the metadata has it.
    pub locations: Vec<String>,
}

#[derive(Clone, Debug, serde::Serialize)]
pub struct Credential {
    pub prefix: String,
    pub config: Properties,
}

impl StorageSettings {
    pub fn read(answer: &Object<'_>) -> Result<Self> {
        let config = |of: &Object<'_>| {
            of.get::<Settings>("config")
                .map(|given| given.unwrap_or_default().0)
        };
        let credential = |one: &Object<'_>| {
            Ok(Credential {
                prefix: one.require("prefix")?,
                config: config(one)?,
            })
        };
        let credentials = answer
            .objects("storage-credentials")?
            .iter()
            .map(credential)
            .collect::<Result<_>>()?;
        let placement = answer
            .raw("metadata")
            .and_then(|json| serde_json::from_str::<Placement>(json).ok());
        let locations = placement.iter().flat_map(|placement| {
            std::iter::once(placement.location.clone())
                .chain(path_properties(&placement.properties))
        });
        Ok(Self {
            config: config(answer)?,
            credentials,
            locations: locations.collect(),
        })
    }

    pub fn maps(&self) -> impl Iterator<Item = &Properties> {
        std::iter::once(&self.config)
            .chain(self.credentials.iter().map(|credential| &credential.config))
    }
}

pub struct Loaded<'a> {
    pub object: Object<'a>,
    /// Absent while a table is staged.
    pub metadata_location: Option<String>,
}

impl<'a> Loaded<'a> {
    pub fn read(body: &'a [u8]) -> Result<Self> {
        let object = Object::from_bytes(body, "the upstream's answer")?;
        object
            .raw("metadata")
            .filter(|raw| raw.starts_with('{'))
            .ok_or_else(|| object.missing("metadata"))?;
        Ok(Self {
            metadata_location: object.get("metadata-location")?,
            object,
        })
    }

    /// The answer without its storage fields, its labels and its closing brace, so that the caller's own can follow. `body`
    /// is what this was read from. Those fields nearly always come last, and then nothing is copied.
    pub fn head(&self, body: &Bytes) -> Bytes {
        let is_kept = |field: &&Field<'_>| !CALLERS_FIELDS.contains(&&*field.key);
        let kept = || self.object.fields.iter().filter(is_kept);
        if let Some(last) = self
            .object
            .fields
            .iter()
            .take_while(is_kept)
            .nth(kept().count() - 1)
        {
            return body
                .slice(..last.value.as_bytes().as_ptr_range().end.addr() - body.as_ptr().addr());
        }
        let mut head =
            String::with_capacity(kept().map(|f| f.raw_key.len() + f.value.len() + 2).sum());
        for field in kept() {
            head.extend([
                if head.is_empty() { "{" } else { "," },
                field.raw_key,
                ":",
                field.value,
            ]);
        }
        head.into()
    }
}
