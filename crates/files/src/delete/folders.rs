//! Opens the locations of a table that the upstream no longer has, and finds which hold files.

use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use icefront_core::catalog::Location;
use icefront_core::protocol::json::Object;
use icefront_core::protocol::loaded::StorageSettings;
use icefront_runtime::concurrency::blocking;
use icefront_upstream::Delegation;
use serde_json::json;

use super::raw::Folder;
use crate::TableFiles;
use crate::fault::{FileError, Result};
use crate::services::StoreAccess;
use crate::store::Buckets;

/// Access to a table's folders that outlasts the table.
#[derive(Default)]
pub struct FolderAccess {
    /// The keys that came with the table, while the upstream had it.
    keys: Option<Arc<dyn StoreAccess>>,
    /// Whether a create was staged upstream to get other access. It must then be abandoned.
    has_staged_create: bool,
}

impl TableFiles<'_> {
    /// The table's keys, if it is in an object store and the gateway gets any. Call this while the upstream
    /// still has the table.
    pub async fn folder_access(&self) -> FolderAccess {
        let locations = &self.permit.dataset().locations;
        let is_in_bucket = |location: &&Location| Buckets::check_known(location).is_ok();
        let Some(location) = locations.iter().find(is_in_bucket) else {
            return FolderAccess::default();
        };

        let access = self.locator.access(location).await.ok();
        FolderAccess {
            keys: access.filter(|access| access.has_keys()),
            has_staged_create: false,
        }
    }

    /// Whether a location is a folder of this machine that the gateway may use.
    pub fn is_allowed_local_folder(&self, location: &Location) -> bool {
        location
            .local_path()
            .is_some_and(|path| self.locator.allowed_root(path).is_ok())
    }

    /// The table's locations, less those that are proved empty. The upstream must not have the
    /// table.
    pub async fn locations_with_files(&self, mut access: FolderAccess) -> Vec<Location> {
        let mut with_files = Vec::new();
        for location in &self.permit.dataset().locations {
            let checking = async {
                let folder = self.open_folder(location, &mut access).await?;
                self.is_empty(&folder).await
            };
            let is_empty = self.store.allowance.in_time(checking).await;
            if !is_empty.unwrap_or(false) {
                with_files.push(location.clone());
            }
        }
        self.release_access(&access).await;
        with_files
    }

    /// Gets access to one location, so that its files can be listed and deleted.
    pub(super) async fn open_folder<'l>(
        &self,
        location: &'l Location,
        access: &mut FolderAccess,
    ) -> Result<Folder<'l>> {
        if let Some(path) = location.local_path() {
            return self.open_local_folder(path).await;
        }
        Buckets::check_known(location)?;
        let (_, _, prefix) = location.parts();
        if prefix.is_empty() {
            return Err(FileError::Invalid(
                "the location is a whole bucket".to_owned(),
            ));
        }

        if let Some(keys) = &access.keys {
            let folder = Folder::InBucket(location, self.locator.bucket(keys.as_ref(), location)?);
            match self.list_folder(&folder, None).await {
                Ok(_) => return Ok(folder),
                // The keys may be for the table's current location alone.
                Err(FileError::Invalid(_)) => {}
                Err(fault) if fault.is_refusal() => {}
                Err(fault) => return Err(fault),
            }
        }

        access.has_staged_create = true;
        let staged_access = self.access_by_staged_create(location).await?;
        let bucket = self.locator.bucket(staged_access.as_ref(), location)?;
        Ok(Folder::InBucket(location, bucket))
    }

    /// A local folder that does not exist opens as an empty one.
    pub(super) async fn open_local_folder(&self, path: &str) -> Result<Folder<'static>> {
        let root = self.locator.allowed_root(path)?.to_owned();
        let folder = PathBuf::from(path);
        match blocking(move || is_folder_below(&folder, &root)).await {
            Ok(false) => Err(FileError::Invalid(
                "the location is a link, or no folder below files.local".to_owned(),
            )),
            Err(error) if error.kind() != io::ErrorKind::NotFound => {
                Err(FileError::from_io(path, &error))
            }
            Ok(true) | Err(_) => Ok(Folder::Local(path.into())),
        }
    }

    /// Gets access to a location that has no table. An upstream gives access only with a table, and
    /// a staged create gets it without making anything.
    async fn access_by_staged_create(&self, location: &Location) -> Result<Arc<dyn StoreAccess>> {
        let settings = if self.files.upstream.supports_staged_creates() {
            self.stage_create(location).await?
        } else {
            StorageSettings::default()
        };
        let access = self.files.storage.access_from(self.permit, settings).await;
        access.map_err(FileError::from_service)
    }

    /// Stages the create of a table at `location`, and returns the storage settings it comes with.
    async fn stage_create(&self, location: &Location) -> Result<StorageSettings> {
        let column = json!({"id": 1, "name": "purged", "type": "int", "required": false});
        let body = json!({
            "name": self.permit.dataset().upstream_name(),
            "location": location,
            "stage-create": true,
            "schema": {"type": "struct", "fields": [column]},
        });
        let upstream = &self.files.upstream;
        let outcome = upstream
            .create(self.permit, body.to_string().into(), Delegation::ForGateway)
            .await;
        let reply = outcome.map_err(|failure| match failure.refusal_status() {
            Some(status) if failure.is_permanent() => FileError::Unreachable(format!(
                "the upstream refuses icefront access there, with {status}"
            )),
            _ => FileError::from_service(failure),
        })?;

        Object::from_bytes(&reply.body, "the upstream's answer")
            .and_then(|answer| StorageSettings::read(&answer))
            .map_err(FileError::from_service)
    }

    /// Abandons the create that was staged to get access, if there was one.
    pub(super) async fn release_access(&self, access: &FolderAccess) {
        if access.has_staged_create {
            let _ = self.files.upstream.abandon_stage(self.permit).await;
        }
    }
}

/// Whether `folder` is a folder and no link, and truly lies below `root`.
fn is_folder_below(folder: &Path, root: &Path) -> io::Result<bool> {
    if !folder.symlink_metadata()?.is_dir() {
        return Ok(false);
    }
    let folder = folder.canonicalize()?;
    let root = root.canonicalize()?;
    Ok(folder.starts_with(&root) && folder != root)
}
