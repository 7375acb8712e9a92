//! The loader's part in a restricted load: the table behind a copy, and the answer with a copy.

use std::sync::Arc;

use icefront_core::access::Permit;
use icefront_core::catalog::Digest;
use icefront_core::error::{ErrorKind, Result};
use icefront_core::protocol::table_state::TableState;
use icefront_files::CopyVersion;
use icefront_index::TableVersion;
use uuid::Uuid;

use super::Loader;
use super::cache::Metadata;
use super::response::LoadResponse;
use crate::authorize::Call;
use crate::storage::StorageMode;

/// One version of a table's metadata, or of a copy's.
#[derive(Clone)]
pub(crate) struct CachedTable(Arc<Metadata>);

impl CachedTable {
    pub fn of_copy(version: &CopyVersion) -> Self {
        let mut head = version.to_answer();
        head.pop();
        let digest = Digest::of(&[version.metadata_location.as_bytes()]);
        Self(Arc::new(Metadata::own(head.into(), digest)))
    }

    /// It changes with every commit.
    pub fn version(&self) -> Option<Uuid> {
        self.0.digest.map(|digest| digest.as_uuid())
    }

    pub fn size(&self) -> usize {
        self.0.head.len()
    }

    /// It may have only the snapshots that refs point at.
    pub async fn state(&self) -> Result<TableState> {
        self.0.state().await
    }
}

impl Loader {
    /// A restricted table as it is now. It is for making a copy, and never for the permit's holder.
    pub(crate) async fn table_behind(&self, permit: &Permit) -> Result<CachedTable> {
        self.table_behind_at(permit, self.table_version(permit).await)
            .await
    }

    pub(super) async fn table_behind_at(
        &self,
        permit: &Permit,
        table_version: Option<TableVersion>,
    ) -> Result<CachedTable> {
        let refs_only = true;
        let current = self
            .current(permit, refs_only, StorageMode::NoAccess, table_version)
            .await;
        // The upstream's own words may name the table's files.
        let current = current.map_err(|error| {
            let message = format!(
                "The upstream catalog did not give {}",
                permit.display_name()
            );
            ErrorKind::Unavailable
                .with(message)
                .caused_by(error.blame(), error)
        })?;
        Ok(CachedTable(current.metadata))
    }

    /// Answers with a copy's metadata, and the caller's storage access to that copy.
    pub(crate) async fn respond_with_copy(
        &self,
        call: &Call,
        copy: &Permit,
        table: &CachedTable,
    ) -> Result<LoadResponse> {
        let mode = self.storage.mode_for(copy, call.delegation());
        let access = match self.storage.cached(copy, mode) {
            Some(access) => access,
            None => Box::pin(self.storage.access(copy, mode)).await?,
        };
        Ok(self.respond(call, copy, &table.0, &access))
    }
}
