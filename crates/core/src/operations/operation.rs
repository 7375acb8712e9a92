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

/// What a snapshot is stamped with: the id of an opened operation, or else a label.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, ToSchema)]
#[schema(value_type = String, pattern = "^[A-Za-z0-9._:+-]{1,128}$")]
pub struct OperationId(Arc<str>);

impl OperationId {
    pub fn generate() -> Self {
        Self(Uuid::now_v7().to_string().into())
    }

    pub fn as_str(&self) -> &str {
        &self.0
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

/// An opener's notice that an executor will read and change some datasets on its behalf.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Operation {
    pub key: OperationKey,
    pub id: OperationId,
    pub workspace: ObjectId,
    /// With the issuer's groups in the newest token of its that icefront has seen. They count until that token ends, or
    /// the last lease that the opener itself asked for.
    pub opener: Caller,
    pub executor: PrincipalId,
    /// Each is catalog, schema and dataset name.
    pub targets: Vec<Vec<String>>,
    /// What its opener said that it reads. With none, the executor may read whatever the opener may.
    pub inputs: Vec<ObjectId>,
    pub once: bool,
    pub status: OperationStatus,
    pub opened_at: Millis,
    pub lease_until: Millis,
    pub ended_at: Option<Millis>,
}

/// The form in which targets are compared.
pub fn target_key(path: &[impl AsRef<str>]) -> String {
    path.iter()
        .map(|name| fold(name.as_ref()))
        .collect::<Vec<_>>()
        .join("\u{1f}")
}
