//! Answers the routes at which clients refresh a table's storage keys.

use icefront_core::access::Access;
use icefront_core::catalog::{Ident, Kind, ObjectId};
use icefront_core::error::{ErrorKind, Result};
use icefront_core::grants::Privilege;
use icefront_upstream::Delegation;
use serde_json::json;

use super::Storage;
use super::origin::Origin;
use crate::authorize::Call;

/// A table by name, or by the id in its refresh address, which outlives the name.
pub enum TableRef {
    Named(Ident),
    Id(ObjectId),
}

impl Storage {
    /// A table's current keys, as the JSON of a `LoadCredentialsResponse`. With a `prefix`, it has
    /// only the entry for that.
    pub async fn credentials(
        &self,
        call: &Call,
        table: &TableRef,
        prefix: Option<&str>,
    ) -> Result<String> {
        let authorize = |access: &Access<'_>| match table {
            TableRef::Named(ident) => {
                let dataset = access.dataset(ident, Kind::Table)?;
                let permit = access.permit_to_read(dataset)?;
                match permit.restricted() {
                    None => Ok(permit),
                    Some(_) => permit.copy().ok_or_else(|| {
                        ErrorKind::Conflict.with(format!(
                            "Load {ident} first, so that its restricted copy is made"
                        ))
                    }),
                }
            }
            TableRef::Id(id) => access
                .storage_permit(*id, Privilege::ReadData)?
                .ok_or_else(|| Kind::Table.not_found(id.0)),
        };
        let permit = self.authorizer.read(call, authorize).await?;

        let mode = self.mode_for(&permit, Delegation::Keys);
        let storage = self.access(&permit, mode).await?;

        let mut entries = storage.credentials(&self.config.server, Origin::of(call));
        if let Some(prefix) = prefix {
            entries.retain(|entry| entry.prefix == prefix);
        }
        Ok(json!({"storage-credentials": entries}).to_string())
    }
}
