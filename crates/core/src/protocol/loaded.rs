//! Splits the upstream's answer to a load, create or commit into the part that any reader may have,
//! and the part that opens storage.

use std::collections::BTreeMap;

use bytes::Bytes;
use serde::Deserialize;
use serde_json::Value;

use super::create::path_properties;
use super::json::Object;
use super::metadata::{Placement, null_as_default};
use super::split::Field;
use crate::catalog::Properties;
use crate::error::Result;

/// The fields that the gateway makes anew for each caller: the labels, and those through which an
/// upstream hands out its own access to storage.
const PER_CALLER_FIELDS: [&str; 4] = [
    "config",
    "storage-credentials",
    "remote-signing-config",
    "labels",
];

/// Settings for clients. The protocol has only strings, but some catalogs send a number, a boolean
/// or null among them.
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

/// An answer's `config` and `storage-credentials`, and the locations that they are for.
#[derive(Clone, Debug, Default)]
pub struct StorageSettings {
    pub config: Properties,
    pub credentials: Vec<Credential>,
    /// The table's location, and then those in its properties, spelt as the metadata has them.
    pub locations: Vec<String>,
    /// The answer's `remote-signing-config`. An upstream that sends one signs for the table.
    pub signing: Option<SigningConfig>,
}

/// What each request to an upstream's remote signer must carry.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default)]
pub struct SigningConfig {
    #[serde(deserialize_with = "null_as_default")]
    pub properties: Properties,
    #[serde(deserialize_with = "null_as_default")]
    pub headers: BTreeMap<String, Vec<String>>,
}

/// One element of `storage-credentials`.
#[derive(Clone, Debug, serde::Serialize)]
pub struct Credential {
    pub prefix: String,
    pub config: Properties,
}

impl StorageSettings {
    pub fn read(answer: &Object<'_>) -> Result<Self> {
        let config_of = |object: &Object<'_>| -> Result<Properties> {
            Ok(object.get::<Settings>("config")?.unwrap_or_default().0)
        };

        let mut credentials = Vec::new();
        for credential in answer.objects("storage-credentials")? {
            credentials.push(Credential {
                prefix: credential.require("prefix")?,
                config: config_of(&credential)?,
            });
        }

        let mut locations = Vec::new();
        if let Some(metadata) = answer.raw("metadata")
            && let Ok(placement) = serde_json::from_str::<Placement>(metadata)
        {
            locations.push(placement.location);
            locations.extend(path_properties(&placement.properties));
        }

        Ok(Self {
            config: config_of(answer)?,
            credentials,
            locations,
            // A load must not fail for a part that only remote signing needs.
            signing: answer.get("remote-signing-config").unwrap_or_default(),
        })
    }

    /// Returns `config`, and then the settings of each credential.
    pub fn maps(&self) -> impl Iterator<Item = &Properties> {
        std::iter::once(&self.config)
            .chain(self.credentials.iter().map(|credential| &credential.config))
    }
}

/// An answer that has a table's or a view's metadata.
pub struct Loaded<'a> {
    pub object: Object<'a>,
    /// The metadata file. There is none while a table is staged.
    pub metadata_location: Option<String>,
}

impl<'a> Loaded<'a> {
    pub fn read(body: &'a [u8]) -> Result<Self> {
        let object = Object::from_bytes(body, "the upstream's answer")?;
        if !object.require_raw("metadata")?.starts_with('{') {
            return Err(object.missing("metadata"));
        }
        Ok(Self {
            metadata_location: object.get("metadata-location")?,
            object,
        })
    }

    /// Returns the answer without its per-caller fields and its closing brace, so that a caller's
    /// own fields can follow. `body` must be what this was read from.
    pub fn shared_prefix(&self, body: &Bytes) -> Bytes {
        let is_kept = |field: &&Field<'_>| !PER_CALLER_FIELDS.contains(&&*field.key);
        let kept = || self.object.fields.iter().filter(is_kept);

        // The per-caller fields nearly always come last, and then nothing is copied.
        let mut leading = self.object.fields.iter().take_while(is_kept);
        if let Some(last) = leading.nth(kept().count() - 1) {
            let end = last.value.as_bytes().as_ptr_range().end.addr() - body.as_ptr().addr();
            return body.slice(..end);
        }

        let size = kept()
            .map(|field| field.raw_key.len() + field.value.len() + 2)
            .sum();
        let mut head = String::with_capacity(size);
        for field in kept() {
            let separator = if head.is_empty() { "{" } else { "," };
            head.extend([separator, field.raw_key, ":", field.value]);
        }
        head.into()
    }
}
