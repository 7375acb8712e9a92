//! The record of an operation, and its id.

use std::fmt;
use std::str::FromStr;
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;
use uuid::Uuid;

use crate::catalog::{ObjectId, OperationKey, PrincipalId, fold};
use crate::error::Error;
use crate::principals::Caller;
use crate::time::Millis;

const TARGET_SEPARATOR: &str = "\u{1f}";

/// What a snapshot is stamped with: the id of an opened operation, or else a label.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, ToSchema)]
#[schema(value_type = String, pattern = "^[A-Za-z0-9._:+-]{1,128}$")]
pub struct OperationId(Arc<str>);

impl OperationId {
    pub fn generate() -> Self {
        Uuid::now_v7().into()
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }
}

impl From<Uuid> for OperationId {
    fn from(id: Uuid) -> Self {
        Self(id.to_string().into())
    }
}

impl FromStr for OperationId {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        let allowed = |byte: u8| byte.is_ascii_alphanumeric() || b"._:+-".contains(&byte);
        if (1..=128).contains(&text.len()) && text.bytes().all(allowed) {
            Ok(Self(text.into()))
        } else {
            Err(Error::bad_request(
                "An operation id is 1 to 128 characters of A-Z a-z 0-9 . _ : + -",
            ))
        }
    }
}

impl fmt::Display for OperationId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

crate::text_enum! {
    OperationStatus {
        /// It holds its targets, even once its lease has run out.
        Open = "open",
        Closed = "closed",
        /// No one closed it, and its quarantine has passed.
        Expired = "expired",
    }
}

/// A job that an executor runs on an opener's behalf, with the datasets that it reads and changes.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Operation {
    pub key: OperationKey,
    pub id: OperationId,
    pub workspace: ObjectId,
    /// The principal that opened it, with the issuer's groups from its newest token that icefront
    /// has seen. Those count until that token ends, or until the end of the last lease that the
    /// opener itself asked for.
    pub opener: Caller,
    pub executor: PrincipalId,
    /// The datasets that it may change, each as catalog, schema and dataset name.
    pub targets: Vec<Vec<String>>,
    /// The objects that it reads, as its opener listed them. With none, the executor may read
    /// whatever the opener may.
    pub inputs: Vec<ObjectId>,
    pub once: bool,
    pub status: OperationStatus,
    pub opened_at: Millis,
    pub lease_until: Millis,
    pub ended_at: Option<Millis>,
}

/// The form in which targets are compared: the folded names, joined by a character that no name
/// has.
pub fn target_key(path: &[impl AsRef<str>]) -> String {
    let names: Vec<_> = path.iter().map(|name| fold(name.as_ref())).collect();
    names.join(TARGET_SEPARATOR)
}

/// The dataset's own name in a [`target_key`].
pub(crate) fn target_name(key: &str) -> &str {
    key.rsplit_once(TARGET_SEPARATOR)
        .map_or(key, |(_, name)| name)
}
